"""The models that go into a merge."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from streambayes.models.statistics import Statistics

_LONGEST_STEP = 1e152
"""The square of a longer one, added to others, would overflow."""


@dataclass
class Part:
    """One model's statistics, and where each of its classes, slots, columns and categories lies in the result."""

    stats: Statistics
    classes: np.ndarray
    slots: np.ndarray
    columns: np.ndarray
    categories: np.ndarray
    since: int | None = None
    """For the common ancestor: the samples that the second model has learned since."""

    def sign(self, fading: float = 0.0) -> float:
        """The factor with which its sums enter the result. The common ancestor's is negative."""
        return 1.0 if self.since is None else -math.exp2(-self.since * fading)


def add(total: np.ndarray, added: np.ndarray, sign: float, *places: np.ndarray) -> None:
    """Adds the used corner of an array to where it lies in `total`. A count never falls below 0."""
    at = np.ix_(*places)
    total[at] = np.maximum(0, total[at] + sign * added[tuple(slice(len(axis)) for axis in places)])


def pooled_mean(seens: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From rows of signed weights and means: their weight, their mean, and the steps whose squares join the scatter."""
    origin = means[seens.argmax(0), np.arange(means.shape[1])]
    seen = np.maximum(seens.sum(0), 0)
    mean = origin + (seens * (means - origin)).sum(0) / np.where(seen > 0, seen, math.inf)
    return seen, mean, np.clip(np.sqrt(abs(seens)) * (means - mean), -_LONGEST_STEP, _LONGEST_STEP)
