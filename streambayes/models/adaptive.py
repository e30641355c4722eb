"""Several views of the same readings, weighed by what they foretell."""

import math

from streambayes.models.base import NumericBayes
from streambayes.models.design import Design, View
from streambayes.models.kernels.gaussians import Gaussians
from streambayes.models.kernels.tables import Priors, Tables

_ROBUST = {"freedom": 12.0, "reach": 20.0, "strength": 2.0, "strength_per_feature": 1.0, "nugget": 1e-3}
_FADING = _ROBUST | {"own_clock": 1, "floor": 0.1, "reference": 1}
_TIED = _ROBUST | {"tied": 1, "ridge": math.inf, "strength_per_feature": 0.25}
_DRIFTING = _FADING | {"mean_fading": 1 / 8, "scatter_fading": 1 / 25, "floor": 1e-9, "reference": 0}
_BORDERLINE = _FADING | {"mean_fading": 1 / 300, "scatter_fading": 1 / 300, "ease": 0.03, "ridge": 4.0}
_SHAPED = _FADING | {"mean_fading": 1 / 10, "scatter_fading": 1 / 200, "ease": 0.2, "freedom": 4.0}
_SHAPED |= {"components": 32, "tied": 1, "diagonal": 1}

DESIGN = Design(
    views=(
        View("steady", Gaussians, _ROBUST, weight=0.25, resting=1.0),
        View("drifting", Gaussians, _DRIFTING, weight=0.1),
        View("tied", Gaussians, _TIED, weight=0.25),
        View("borderline", Gaussians, _BORDERLINE, weight=0.2),
        View("shaped", Gaussians, _SHAPED, weight=0.2),
        View("categories", Tables, {}, weight=0.5, resting=1.0),
        View("borderline categories", Tables, {"focused": 1}, weight=0.5),
        View("class shares", Priors, {}, weight=0.8, resting=1.0),
        View("recent shares", Priors, {"fading": 1 / 30, "smoothing": 0.5}, heir="class shares"),
        View("last label", Priors, {"fading": 1 / 500, "smoothing": 0.5, "follows": 1}, heir="class shares"),
    ),
    stack={"drifting": 1, "shaped": 4, "shares": 7, "last_label": 9, "looseness": 0.05},
)


class AdaptiveBayes(NumericBayes):
    """A Bayes classifier for numbers and categories that follows drift and needs no tuning.

    It keeps several views of the stream, with long and short memories, and learns how far to trust each from the
    predictions that they make. It keeps absurd numbers out of its statistics. A bare model takes each reading to come
    right after the last one learned. Where labels come late or stop, as in a holdout of a time-ordered stream, its
    short memories go stale unnoticed: predict through a `Line`.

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
