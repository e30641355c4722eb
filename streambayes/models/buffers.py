"""The buffers through which single samples reach the engine with next to no Python."""

import math
import struct
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from operator import getitem, itemgetter
from typing import Any

import numpy as np

from streambayes.models.columns import Columns
from streambayes.models.kernels.engine import run
from streambayes.models.statistics import NO_MEMOS, NO_WEIGHTS, Statistics
from streambayes.models.steps import HEAD, LEARN, PREDICT

UNUSUAL = (KeyError, TypeError, OverflowError, struct.error)
"""What `put(*pick(x))` raises for a sample that needs `Columns.row`."""


class SampleBuffers:
    """Buffers that match the model's current features and classes.

    `put` takes a row, then `predict()` or `learners[label]()` works on it.
    """

    __slots__ = ("blank", "chances", "holes", "labels", "learners", "made", "pick", "predict", "put", "values", "width")

    def __init__(self, stats: Statistics) -> None:
        stats.fit()
        columns = stats.columns
        self.values = np.zeros((1, len(columns.names)))
        self.made = np.zeros((1, HEAD + len(stats.labels)))
        self.put = partial(struct.Struct(f"{len(columns.names)}d").pack_into, self.values.reshape(-1).data, 0)
        self.pick = _picker(columns)
        self.blank = dict.fromkeys(columns.names, math.nan)
        self.width = len(self.blank)
        self.labels = stats.labels[:]
        self.chances = self.made[0, HEAD:].data

        def step(label: int, operations: int) -> Callable[[], int]:
            steps = np.array([[0, label, operations]], np.int64)
            return partial(run.unchecked, stats.engine.address, steps, self.values, NO_WEIGHTS, self.made, NO_MEMOS, 0)

        self.predict = step(0, PREDICT)
        self.learners = {label: step(code, LEARN) for label, code in stats.codes.items() if stats.engine.learned[code]}
        self.holes = len(self.learners) < len(self.labels)


def _picker(columns: Columns) -> Callable[[Mapping[Any, Any]], Any]:
    """From a sample with every feature and no new category to its row."""
    numbers = _getter(list(columns.numbers))
    if not columns.texts:
        return numbers
    in_use = {name: column for name, column in columns.texts.items() if name not in columns.numbers}
    texts, codes = _getter(list(in_use)), [columns.codes[column] for column in in_use.values()]
    if not columns.numbers:
        return lambda x: map(getitem, codes, texts(x))
    places = {column: place for place, column in enumerate([*columns.numbers.values(), *in_use.values()])}
    arrange = _getter([places.get(column, -1) for column in range(len(columns.names))])
    return lambda x: arrange((*numbers(x), *map(getitem, codes, texts(x)), math.nan))


def _getter(keys: Sequence[Hashable]) -> Callable[[Any], Any]:
    return itemgetter(*keys) if len(keys) > 1 else lambda source: [source[key] for key in keys]
