"""One Gaussian for each class."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

from streambayes.models.arguments import checked_number, checked_priors, fading
from streambayes.models.base import NumericBayes
from streambayes.models.design import Design, Roles
from streambayes.models.views import GaussianView, SharesView


class GaussianBayes(NumericBayes):
    """A Bayes classifier with a running mean and a Welford covariance for each class.

    Parameters
    ----------
    covariance
        `"full"` is quadratic discriminant analysis, `"tied"` linear discriminant analysis, `"diagonal"` naive Bayes.
    prior_strength
        How many samples' worth each class leans towards the pooled covariance. The density is then a Student t.
        0 is the maximum-likelihood Gaussian, and None picks a strength from the features and their correlations.
    half_life
        After this many further samples, of any class, a sample counts half. None forgets nothing.
    priors
        A fixed share for each class, in place of the counts.

    Examples
    --------
    >>> model = GaussianBayes()
    >>> for length, fish in [(1, "sprat"), (2, "sprat"), (3, "sprat"), (11, "bass"), (12, "bass"), (13, "bass")]:
    ...     model.learn_one({"length": length}, fish)
    >>> model.predict_one({"length": 10})
    'bass'
    >>> model.means
    {'sprat': {'length': 2.0}, 'bass': {'length': 12.0}}

    References
    ----------
    [^1]: West, D. H. D. (1979). Updating mean and variance estimates: an improved method. CACM 22(9).
    """

    kind = "gaussian"

    def __init__(
        self,
        covariance: str = "full",
        prior_strength: float | None = None,
        half_life: float | None = None,
        priors: Mapping[Hashable, float] | None = None,
    ) -> None:
        if covariance not in ("full", "diagonal", "tied"):
            raise ValueError(f"covariance is {covariance!r}: give 'full', 'diagonal' or 'tied'")
        self.covariance = covariance
        self.prior_strength = prior_strength
        self.half_life = half_life
        self.priors = checked_priors(priors)
        super().__init__()

    def _design(self) -> Design:
        rate, tied = fading(self.half_life), self.covariance == "tied"
        settings: dict[str, Any] = {"diagonal": self.covariance == "diagonal", "tied": tied}
        settings |= {"mean_fading": rate, "scatter_fading": rate, "ridge": math.inf if tied else 2.0}
        if self.prior_strength is None:
            settings |= {"strength": 2.0, "strength_per_feature": 1.0 if self.covariance == "full" else 0.25}
            settings |= {"loosens": self.covariance != "diagonal"}
        elif strength := checked_number("prior_strength", self.prior_strength):
            settings |= {"strength": strength}
        else:
            settings |= {"freedom": math.inf}
        views = GaussianView("numbers", **settings), SharesView("class shares", fading=rate)
        return Design(views, Roles(steady="numbers", shares="class shares"), fixed_priors=self.priors)
