"""Several views of the same readings, weighted by how well each predicts."""

import math
from typing import Any

from streambayes.models.base import NumericBayes
from streambayes.models.design import Design, Roles
from streambayes.models.views import FactorView, GaussianView, SharesView, TableView, TreeView

_Settings = dict[str, Any]
_ROBUST: _Settings = {"freedom": 12.0, "reach": 20.0, "strength": 2.0, "strength_per_feature": 1.0, "nugget": 1e-3}
_FADING: _Settings = _ROBUST | {"own_clock": True, "floor": 0.1, "reference": "drifting"}
_TIED: _Settings = _ROBUST | {"tied": True, "ridge": math.inf, "strength_per_feature": 0.25}
_DRIFTING: _Settings = _FADING | {"mean_fading": 1 / 8, "scatter_fading": 1 / 25, "floor": 1e-9, "reference": "steady"}
_BORDERLINE: _Settings = _FADING | {"mean_fading": 1 / 300, "scatter_fading": 1 / 300, "ease": 0.03, "ridge": 4.0}
_SHAPED: _Settings = _FADING | {"mean_fading": 1 / 10, "scatter_fading": 1 / 200, "ease": 0.2, "freedom": 4.0}
_SHAPED |= {"components": 32, "tied": True, "diagonal": True}
_WIDE: _Settings = _TIED | {"wide": True, "diagonal": True, "own_clock": True, "strength_per_feature": 0.0}
_WIDE |= {"mean_fading": 1 / 16, "scatter_fading": 1 / 25}

DESIGN = Design(
    views=(
        FactorView("factors", weight=1.0, resting=0.7),
        GaussianView("steady", weight=0.25, resting=1.0, **_ROBUST),
        GaussianView("drifting", weight=0.1, **_DRIFTING),
        GaussianView("tied", weight=0.25, **_TIED),
        GaussianView("borderline", weight=0.2, squashed=True, **_BORDERLINE),
        GaussianView("shaped", weight=0.2, **_SHAPED),
        GaussianView("drifting features", **_WIDE),
        TreeView("trees", variance=0.4),
        TableView("categories", weight=0.5, resting=1.0),
        TableView("borderline categories", weight=0.5, focused=True),
        SharesView("class shares", weight=0.8, resting=1.0),
        SharesView("recent shares", heir="class shares", fading=1 / 30, smoothing=0.5),
        SharesView("last label", heir="class shares", fading=1 / 500, smoothing=0.5, follows=True),
    ),
    roles=Roles(
        factors="factors",
        steady="steady",
        drifting="drifting",
        shaped="shaped",
        categories="categories",
        shares="class shares",
        last_label="last label",
    ),
    has_stack=True,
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
        super().__init__()

    def _design(self) -> Design:
        return DESIGN
