"""Least-cost decisions for any river classifier."""

from collections.abc import Mapping
from typing import Any

from river import base

from streambayes.line.deciding.costs import CostTable, cheapest


class LeastCost(base.Wrapper, base.Classifier):
    """Makes `predict_one` give the action of least expected cost. Probabilities and learning are the classifier's.

    `costs[true class][action]` is the cost of an action, which may be a class's bin or another, such as `reject`.
    `fallback` is the decision while there is no prediction, and for a predicted class that the table lacks. Without
    it such a class goes to the table's safest action that is no other class's bin, or else keeps its own name.

    >>> from streambayes import CategoricalBayes
    >>> costs = {"sound": {"sound": 0, "reject": 1}, "mouldy": {"sound": 20, "reject": 0}}
    >>> model = LeastCost(CategoricalBayes(), costs)
    >>> for label in ["sound"] * 9 + ["mouldy"]:
    ...     model.learn_one({"colour": "red"}, label)
    >>> model.classifier.predict_one({"colour": "red"}), model.predict_one({"colour": "red"})
    ('sound', 'reject')

    Elkan (2001), The foundations of cost-sensitive learning.
    """

    def __init__(
        self, classifier: base.Classifier, costs: Mapping[Any, Mapping[Any, float]], fallback: Any = None
    ) -> None:
        self.classifier = classifier
        self.costs = costs
        self.fallback = fallback
        self._table = CostTable(costs)

    @property
    def _wrapped_model(self) -> base.Classifier:
        return self.classifier

    @classmethod
    def _unit_test_params(cls) -> Any:
        from streambayes.models.gaussian import GaussianBayes

        yield {"classifier": GaussianBayes(), "costs": {False: {False: 0, True: 1}, True: {False: 3, True: 0}}}

    def learn_one(self, x: dict[Any, Any], y: Any, **kwargs: Any) -> None:
        self.classifier.learn_one(x, y, **kwargs)

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        return self.classifier.predict_proba_one(x, **kwargs)

    def predict_one(self, x: dict[Any, Any], **kwargs: Any) -> Any:
        proba = self.predict_proba_one(x, **kwargs)
        if not proba:
            return self.fallback
        table, prediction = self._table, max(proba, key=proba.__getitem__)
        if prediction not in table:
            return table.safe_action(prediction) if self.fallback is None else self.fallback
        costs = [table.row(label) for label in proba]
        least = cheapest(list(proba.values()), len(proba), costs, table.column(prediction) or 0)
        return next((label for label in proba if table.column(label) == least), self._spelled(least))

    def expected_costs_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """The expected cost of each action, or nothing while there is no prediction."""
        proba = self.predict_proba_one(x, **kwargs)
        terms = [[share * cost for cost in self._table.row(label)] for label, share in proba.items()]
        return {self._spelled(column): sum(costs) for column, costs in enumerate(zip(*terms, strict=True))}

    def _spelled(self, column: int) -> Any:
        """An action as the table's first row gives it."""
        return next(action for action in next(iter(self.costs.values())) if self._table.column(action) == column)
