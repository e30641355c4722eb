"""A batch of readings in columns, as recordings and simulators give them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streambayes.line.intake.values import Label


class Coded(NamedTuple):
    """A column of labels or categories: `values[codes[row]]`, where the code -1 means missing."""

    codes: np.ndarray
    values: Sequence[Label]


@dataclass(frozen=True)
class Readings:
    """`numbers` has a row for each reading and a column for each name in `numeric`; NaN means missing."""

    numeric: Sequence[str]
    numbers: np.ndarray
    categorical: Mapping[str, Coded]
    labels: Coded

    def __len__(self) -> int:
        return len(self.numbers)
