"""A model's statistics, by the names of its classes and features."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from streambayes.models.kernels.triangles import cells
from streambayes.models.statistics import Statistics
from streambayes.models.views.factors import dense_covariance

T = TypeVar("T")


def _locked(read: Callable[[Any], T]) -> Callable[[Any], T]:
    """Keeps other threads from teaching the model while it is read."""

    @functools.wraps(read)
    def locked(model: "Readable") -> T:
        with model._stats.lock:
            model._stats.fit()
            return read(model)

    return locked


class Readable:
    """Each property is a copy, taken from the view that forgets least. What a kind of model lacks is empty."""

    _stats: Statistics

    @property
    def takes_numbers(self) -> bool:
        return self._stats.columns.takes_numbers

    @property
    def takes_categories(self) -> bool:
        return self._stats.columns.takes_categories

    @property
    @_locked
    def classes(self) -> list[Any]:
        """The classes learned, in the order in which they came."""
        return list(self._learned())

    @property
    @_locked
    def features(self) -> list[Any]:
        """The features learned, numeric and categorical."""
        learned = {*self._slots(), *self._categorical()}
        return [name for name in dict.fromkeys(self._stats.columns.names) if name in learned]

    @property
    @_locked
    def numeric_features(self) -> list[Any]:
        """The order of the rows and columns of `scatters` and `covariances`."""
        return list(self._slots())

    @property
    @_locked
    def counts(self) -> dict[Any, float]:
        """The weight of each class, less what has been forgotten."""
        return {label: self._stats.shares.counts.item(0, code) for label, code in self._learned().items()}

    @property
    @_locked
    def means(self) -> dict[Any, dict[Any, float]]:
        """`means[class][feature]`, for the features that the class has had."""
        slots, view = self._slots(), self._numbers()
        return {
            label: {name: view.means.item(code, slot) for name, slot in slots.items() if view.seen[code, slot]}
            for label, code in self._learned().items()
            if view
        }

    @property
    @_locked
    def covariances(self) -> dict[Any, np.ndarray]:
        """Each class's maximum-likelihood covariance, without the prior. Tied classes share the pooled one.

        So do the classes of a wide model, in which it is an estimate of low rank plus a diagonal.
        """
        slots = list(self._slots().values())
        if self._stats.projection.wide:
            return dict.fromkeys(self._learned(), dense_covariance(self._stats.factors, slots))
        covariances = {}
        if view := self._stats.steady:
            at = cells(self._stats.sample.size)[np.ix_(slots, slots)]
            for label, code in self._learned().items():
                scatter = 0 if view.tied else code
                matrix = np.diag(view.squares[scatter, slots]) if view.diagonal else view.scatters[scatter][at]
                scale = np.sqrt(np.maximum(view.spans[scatter, slots], 1e-290))
                covariances[label] = matrix / scale / scale[:, None]
        return covariances

    @property
    @_locked
    def scatters(self) -> dict[Any, np.ndarray]:
        """Each class's covariance times its count."""
        counts = self.counts
        return {label: covariance * counts[label] for label, covariance in self.covariances.items()}

    @property
    @_locked
    def tables(self) -> dict[Any, dict[Any, dict[Any, float]]]:
        """`tables[feature][class][category]`, for the categories that the class has had."""
        tables = {}
        for name, column in self._categorical().items():
            view, codes = self._stats.categories, self._stats.columns.codes[column]
            counts = (view.counts[list(codes.values())] / view.unit).T.tolist()
            tables[name] = {
                label: {category: count for category, count in zip(codes, counts[code], strict=True) if count}
                for label, code in self._learned().items()
            }
        return tables

    @property
    @_locked
    def trust(self) -> dict[str, float]:
        """Each view's share of the weight, among those that have features to look at. Empty without a choice."""
        stats = self._stats
        weights = zip(stats.design.views, stats.stack.weights[: stats.stacked].tolist(), strict=False)
        return _shares({view.name: weight for view, weight in weights if view.in_use(stats)})

    @property
    @_locked
    def importances(self) -> dict[Any, float]:
        """What each feature alone tells about the class (mutual information), as shares, largest first."""
        stats, classes = self._stats, list(self._learned().values())
        information = {}
        for name, slot in self._slots().items():
            view = self._numbers()
            ratio = view.between.item(slot) / view.pooled_variance.item(slot) if stats.sample.live[slot] else 0.0
            information[name] = float(np.minimum(0.5 * np.log1p(ratio), np.log(len(classes))))
        for name, column in self._categorical().items():
            joint = stats.categories.counts[np.ix_(list(stats.columns.codes[column].values()), classes)]
            joint = joint / max(joint.sum(), 1e-290)
            information[name] = _entropy(joint.sum(0)) + _entropy(joint.sum(1)) - _entropy(joint)
        return _shares(dict(sorted(information.items(), key=lambda item: -item[1])))

    def _numbers(self) -> Any:
        return self._stats.factors if self._stats.projection.wide else self._stats.steady

    def _learned(self) -> dict[Any, int]:
        return {self._stats.labels[code]: code for code in np.flatnonzero(self._stats.engine.learned).tolist()}

    def _slots(self) -> dict[Any, int]:
        columns = self._stats.sample.columns[: self._stats.sample.size].tolist()
        return {self._stats.columns.names[columns[slot]]: slot for slot in np.argsort(columns).tolist()}

    def _categorical(self) -> dict[Any, int]:
        stats = self._stats
        texts, numeric = stats.columns.texts.items(), self._slots()
        return {name: column for name, column in texts if stats.categories.distinct[column] and name not in numeric}


def _entropy(shares: np.ndarray) -> float:
    return -float(shares[shares > 0] @ np.log(shares[shares > 0]))


def _shares(amounts: dict[Any, float]) -> dict[Any, float]:
    whole = sum(max(amount, 0.0) for amount in amounts.values()) or 1.0
    return {name: max(amount, 0.0) / whole for name, amount in amounts.items()}
