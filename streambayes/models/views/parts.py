"""The models that go into a merge."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from streambayes.models.statistics import Statistics


@dataclass
class Part:
    """One model's statistics, and where each of its classes, slots, columns and categories lies in the result."""

    stats: "Statistics"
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
