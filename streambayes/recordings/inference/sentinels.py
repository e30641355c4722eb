"""Sentinels: numbers such as -9999, which a logger writes in place of a missing value."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence

import numpy as np

_NINES = [float("9" * whole + "." + "9" * decimals) for whole in range(3, 11) for decimals in range(5)]
_INTEGER_LIMITS = [2**bits - less for bits in (15, 16, 31, 32) for less in (0, 1)]
_CUSTOMARY = np.array([*_NINES, *_INTEGER_LIMITS, 999.25, 6999, 7777, 7999, 8888])
"""With either sign. The numbers from 1e30 to 1e39 are customary too."""
_TWO_NINES = (99, 99.9, 99.99)
_FAR, _VERY_FAR = 3, 10
"""Distances from a column's other values, in multiples of their spread."""


class Sentinels:
    """Makes sentinels missing, batch by batch. The result does not depend on how the rows are cut into batches.

    A customary sentinel counts wherever it lies far outside the sample and the rows before it. Any other number must
    recur in the sample, and say nothing of the class: frozen goods may really be at -18.
    """

    def __init__(self, sample: np.ndarray, classes: np.ndarray, kept: Container[str]) -> None:
        self.found: defaultdict[float, Counter[str]] = defaultdict(Counter)
        """For each sentinel, how often each column had it."""
        self._kept = kept
        ordinary = np.where(_are_customary(sample) | np.isinf(sample), np.nan, sample)
        self._recurring: dict[int, list[float]] = {}
        for at, value in _recurring(ordinary, classes):
            self._recurring.setdefault(at, []).append(value)
        self._negative = [value for values in self._recurring.values() for value in values if value < 0]
        """A negative sentinel of one column is looked for in all."""
        ordinary[np.isin(ordinary, self._negative)] = np.nan
        for at, values in self._recurring.items():
            ordinary[np.isin(ordinary[:, at], values), at] = np.nan
        self._low, self._high = _extremes(ordinary)
        self._sample, self._spreads = ordinary, dict[int, float]()

    def blank(self, names: Sequence[str], numbers: np.ndarray) -> None:
        """`numbers` has the sample's columns first, and is changed in place."""
        low, high = _extremes(numbers)
        self._low = np.append(self._low, [np.inf] * (len(names) - len(self._low)))
        self._high = np.append(self._high, [-np.inf] * (len(names) - len(self._high)))
        for at in np.flatnonzero((low < self._low[: len(low)]) | (high > self._high[: len(low)])).tolist():
            if names[at] in self._kept:
                continue
            column = numbers[:, at]
            packed = column.copy()  # NumPy compares these many times faster.
            outside = np.flatnonzero((packed < self._low[at]) | (packed > self._high[at]))
            missing = outside[self._sentinels_in(column[outside], at)]
            for value, count in zip(*np.unique(column[missing], return_counts=True), strict=True):
                self.found[float(value)][names[at]] += int(count)
            column[missing] = np.nan

    def _sentinels_in(self, values: np.ndarray, at: int) -> np.ndarray:
        """Judges each value by the column's range up to it, and widens that range by the ordinary ones."""
        recurring = np.isin(values, self._recurring.get(at, ()))
        suspect = _are_customary(values) | np.isin(values, self._negative)
        ordinary = np.where(suspect | recurring | np.isinf(values), np.nan, values)
        low = np.fmin.accumulate(np.fmin(ordinary, self._low[at]))
        high = np.fmax.accumulate(np.fmax(ordinary, self._high[at]))
        self._low[at], self._high[at] = low[-1], high[-1]
        spread = self._spread(at) if suspect.any() else np.nan
        below = (values < 0) & ((low >= 0) | (values < low - spread))
        above = (values > 0) & (values > high + _FAR * spread)
        return (recurring & ((values < low) | (values > high))) | (suspect & (below | above))

    def _spread(self, at: int) -> float:
        """Of a column's distinct values in the sample, without the outermost. NaN if it has fewer than two."""
        if at not in self._spreads:
            values = np.unique(self._sample[:, at : at + 1])
            values = values[~np.isnan(values)]
            trimmed = len(values) // 50
            self._spreads[at] = float(values[-1 - trimmed]) - float(values[trimmed]) if len(values) > 1 else np.nan
        return self._spreads[at]


def _are_customary(numbers: np.ndarray) -> np.ndarray:
    sizes = np.abs(numbers)
    customary = sizes >= _CUSTOMARY.min()
    large = sizes[customary]
    customary[customary] = np.isin(large, _CUSTOMARY) | ((large >= 1e30) & (large <= 1e39))
    return customary


def _recurring(sample: np.ndarray, classes: np.ndarray) -> list[tuple[int, float]]:
    """The columns whose lowest or highest value is a sentinel, each with that value."""
    found = []
    for ends in _extremes(sample):
        for at in np.flatnonzero((sample == ends).sum(axis=0) >= 3).tolist():
            value, column = float(ends[at]), sample[:, at]
            others = column[(column != value) & ~np.isnan(column)]
            low, high = (float(others.min()), float(others.max())) if len(others) else (value, value)
            evident = value < 0 <= low or abs(value) in _TWO_NINES
            far = max(low - value, value - high) > (_FAR if evident else _VERY_FAR) * (high - low)
            if far and value and len(np.unique(others)) >= 5 and not _marks_classes(column == value, classes, evident):
                found.append((at, value))
    return found


def _marks_classes(rows: np.ndarray, classes: np.ndarray, evident: bool) -> bool:
    """Whether these rows have other classes than the rest, beyond chance.

    A sensor may fail during a run of one class. So an `evident` sentinel must also be in most rows of a class.
    """
    inside, outside = (np.bincount(classes[each] + 1, minlength=classes.max() + 2)[1:] for each in (rows, ~rows))
    if not inside.any() or not outside.any():
        return not evident
    distance = np.abs(inside / inside.sum() - outside / outside.sum()).sum() / 2
    chance = np.sqrt(outside / outside.sum() / inside.sum()).sum() / 2
    return bool(distance > 0.2 + chance and (not evident or (inside > outside).any()))


def _extremes(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's lowest and highest number. NumPy reduces long rows much faster, so 64 are joined into one."""
    whole, width = len(numbers) // 64 * 64, numbers.shape[1]

    def extreme(pick: np.ufunc, start: float) -> np.ndarray:
        joined = pick.reduce(numbers[:whole].reshape(whole // 64, 64 * width), initial=start).reshape(64, width)
        return pick.reduce(np.concatenate([joined, numbers[whole:]]))

    return extreme(np.fmin, np.inf), extreme(np.fmax, -np.inf)
