"""The buffers through which single samples reach the engine with next to no Python."""

import math
import struct
from collections.abc import Callable
from functools import partial

import numpy as np

from streambayes.models.kernels.engine import run
from streambayes.models.statistics import NO_MEMOS, NO_WEIGHTS, Statistics
from streambayes.models.steps import LEARN, PREDICT


class SampleBuffers:
    """Buffers that match the model's current features and classes.

    `put` takes a row, then `predict()` or `learners[label]()` works on it.
    """

    __slots__ = (
        "blank",
        "chances",
        "holes",
        "labels",
        "learners",
        "pick",
        "predict",
        "put",
        "results",
        "values",
        "width",
    )

    def __init__(self, stats: Statistics) -> None:
        stats.fit()
        columns = stats.columns
        self.values = np.zeros((1, len(columns.names)))
        self.results = np.zeros((1, len(stats.labels)))
        self.put = partial(struct.Struct(f"{len(columns.names)}d").pack_into, self.values.reshape(-1).data, 0)
        self.pick = columns.picker()
        self.blank = dict.fromkeys(columns.names, math.nan)
        self.width = len(self.blank)
        self.labels = stats.labels[:]
        self.chances = self.results[0].data

        def step(label: int, operations: int) -> Callable[[], int]:
            steps = np.array([[0, label, operations]], np.int64)
            return partial(
                run.unchecked, stats.engine.address, steps, self.values, NO_WEIGHTS, self.results, NO_MEMOS, 0
            )

        self.predict = step(0, PREDICT)
        self.learners = {label: step(code, LEARN) for label, code in stats.codes.items() if stats.engine.learned[code]}
        self.holes = len(self.learners) < len(self.labels)
