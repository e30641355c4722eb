"""Several views of the same readings, weighed by what they foretell."""

import math

from streambayes.models.base import NumericBayes
from streambayes.models.core import Design, View
from streambayes.models.kernels.gaussians import Gaussians
from streambayes.models.kernels.tables import Priors, Tables

_ROBUST = {"freedom": 8.0, "reach": 8.0, "strength": 2.0, "strength_per_feature": 1.0}
_SHORT = _ROBUST | {"floor": 1e-3, "own_clock": 3, "scatter_scale": 0.125, "scatter_fading": 1 / 50}

DESIGN = Design(
    views=(
        View("steady", Gaussians, _ROBUST, 0.3, 0.05),
        View("tied", Gaussians, _ROBUST | {"tied": 1, "ridge": math.inf, "strength_per_feature": 0.25}, 0.3, 0.05),
        View("drifting", Gaussians, _SHORT | {"mean_fading": 1 / 8}, 0.1, 0.05, "steady"),
        View("jumpy", Gaussians, _SHORT | {"mean_fading": 1}, 0.05, 0.05, "steady"),
        View(
            "shaped",
            Gaussians,
            _SHORT
            | {"mean_fading": 1 / 50, "scatter_fading": 1 / 200, "components": 8, "consulted": 2, "focus": 1 / 300},
            0.2,
            0.05,
            "steady",
        ),
        View("categories", Tables, {}, 0.5, 0.05),
        View("hard cases", Tables, {"focus": 1}, 0.5, 0.05),
        View("class shares", Priors, {}, 0.7, 0.05),
        View("recent shares", Priors, {"fading": 1 / 30, "smoothing": 0.5}, 0.1, 0.05, "class shares"),
        View("last label", Priors, {"fading": 1 / 500, "smoothing": 0.5, "follows": 1}, 0.1, 0.05, "class shares"),
    ),
    stack={},
)


class AdaptiveBayes(NumericBayes):
    """A Bayes classifier for numbers and categories that follows drift and needs no tuning.

    Examples
    --------
    >>> model = AdaptiveBayes()
    >>> for length, colour, fish in [(9, "grey", "sprat"), (41, "pink", "salmon"), (11, "grey", "sprat")]:
    ...     model.learn_one({"length": length, "colour": colour}, fish)
    >>> model.predict_one({"length": 38, "colour": "pink"})
    'salmon'

    References
    ----------
    [^1]: Wolpert, D. H. (1992). Stacked generalization. Neural Networks 5(2).
    """

    kind = "adaptive"

    def __init__(self) -> None:
        super().__init__(DESIGN)
