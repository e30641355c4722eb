"""A frequency table for each class and feature."""

from collections.abc import Hashable, Mapping

from streambayes.models.arguments import checked_number, checked_priors, fading
from streambayes.models.base import BayesClassifier
from streambayes.models.design import Design, Roles
from streambayes.models.views import SharesView, TableView


class CategoricalBayes(BayesClassifier):
    """Naive Bayes over categories. Every value is one, numbers too, and one never learned carries no evidence.

    Parameters
    ----------
    alpha
        The count added to every cell of a table. With 0, a sample that rules out every class gets the priors.
    half_life
        After this many further samples, of any class, a sample counts half. None forgets nothing.
    priors
        A fixed share for each class, in place of the counts.

    Examples
    --------
    >>> model = CategoricalBayes()
    >>> for colour, fruit in [("red", "cherry"), ("red", "cherry"), ("green", "lime")]:
    ...     model.learn_one({"colour": colour}, fruit)
    >>> model.predict_one({"colour": "green"})
    'lime'
    >>> model.tables
    {'colour': {'cherry': {'red': 2.0}, 'lime': {'green': 1.0}}}

    References
    ----------
    [^1]: Duda, R. O., Hart, P. E. and Stork, D. G. (2001). Pattern Classification, second edition. Wiley.
    """

    kind = "categorical"

    def __init__(
        self, alpha: float = 1.0, half_life: float | None = None, priors: Mapping[Hashable, float] | None = None
    ) -> None:
        self.alpha = alpha
        self.half_life = half_life
        self.priors = checked_priors(priors)
        super().__init__()

    def _design(self) -> Design:
        rate = fading(self.half_life)
        tables = TableView("categories", alpha=checked_number("alpha", self.alpha), fading=rate)
        views = tables, SharesView("class shares", fading=rate)
        return Design(views, Roles(categories="categories", shares="class shares"), fixed_priors=self.priors)
