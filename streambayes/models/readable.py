"""A model's statistics, by the names of its classes and features."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from streambayes.models.kernels.triangles import cells
from streambayes.models.statistics import Statistics
from streambayes.models.views.factors import dense_covariance


def _locked[T](read: Callable[[Any], T]) -> Callable[[Any], T]:
    """Keeps other threads from teaching the model while it is read."""

    @functools.wraps(read)
    def locked(model: Readable) -> T:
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
        names = list(self._slots())
        means = self.class_means([self._stats.columns.numbers[name] for name in names]).tolist()
        return {
            label: {name: mean for name, mean in zip(names, row, strict=True) if mean == mean}
            for label, row in zip(self._learned(), means, strict=True)
            if self._stats.steady
        }

    @property
    @_locked
    def covariances(self) -> dict[Any, np.ndarray]:
        """Each class's maximum-likelihood covariance, without the prior. Tied classes share the pooled one.

        So do the classes of a wide model, in which it is an estimate of low rank plus a diagonal.
        """
        if not self._stats.steady:
            return {}
        return dict(zip(self._learned(), self._covariances(np.array(list(self._slots().values()), int)), strict=True))

    def class_means(self, columns: Sequence[int]) -> np.ndarray:
        """A row for each of `classes`, with NaN where a class has never had a column."""
        self._stats.fit()
        stats, classes = self._stats, list(self._learned().values())
        places, slots = self._slots_of(columns)
        means = np.full((len(classes), len(columns)), np.nan)
        if len(slots):
            at, view = np.ix_(np.array(classes), slots), self._numbers()
            as_read = (view.means[at] - stats.sample.offsets[slots]) / stats.sample.gains[slots]
            means[:, places] = np.where(view.seen[at] > 0, as_read, np.nan)
        return means

    def moments(self, columns: Sequence[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each of `classes`: its samples, and its means and covariance in some columns."""
        self._stats.fit()
        places, slots = self._slots_of(columns)
        covariances = np.zeros((len(self._learned()), len(columns), len(columns)))
        if len(slots):
            covariances[:, places[:, None], places] = self._covariances(slots)
        return self._stats.engine.samples[list(self._learned().values())], self.class_means(columns), covariances

    def _covariances(self, slots: np.ndarray) -> list[np.ndarray]:
        view, gains, matrices = self._stats.steady, self._stats.sample.gains[slots], []
        if self._stats.projection.wide:
            return [dense_covariance(self._stats.factors, slots.tolist()) / gains / gains[:, None]] * len(
                self._learned()
            )
        at = cells(self._stats.sample.size)[np.ix_(slots, slots)]
        for code in self._learned().values():
            scatter = 0 if view.tied else code
            matrix = np.diag(view.squares[scatter, slots]) if view.diagonal else view.scatters[scatter][at]
            scale = np.sqrt(np.maximum(view.spans[scatter, slots], 1e-290)) * gains
            matrices.append(matrix / scale / scale[:, None])
        return matrices

    def _slots_of(self, columns: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Which of the columns have a slot, and those slots."""
        sample = self._stats.sample
        slots = np.full(len(self._stats.columns.names), -1)
        slots[sample.columns[: sample.size]] = np.arange(sample.size)
        slots = slots[np.array(columns, int)]
        return np.flatnonzero(slots >= 0), slots[slots >= 0]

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
        return {
            name: column
            for name, column in texts
            if stats.categories.distinct[column] and not (name in numeric and stats.columns.is_numeric(name))
        }


def _entropy(shares: np.ndarray) -> float:
    return -float(shares[shares > 0] @ np.log(shares[shares > 0]))


def _shares(amounts: dict[Any, float]) -> dict[Any, float]:
    whole = sum(max(amount, 0.0) for amount in amounts.values()) or 1.0
    return {name: max(amount, 0.0) / whole for name, amount in amounts.items()}
