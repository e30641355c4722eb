"""A data set as arrays that a scenario can change, and a way to play them."""

import functools
from typing import NamedTuple

import numpy as np

from benchmarks import sets
from streambayes.line.playback import Playback
from streambayes.line.predictions import Predictions
from streambayes.line.readings import Coded, Readings


class Table(NamedTuple):
    """The numeric features, and the labels as codes into `classes`."""

    names: list[str]
    numbers: np.ndarray
    labels: np.ndarray
    classes: list

    def readings(self, numbers: np.ndarray, labels: np.ndarray) -> Readings:
        """The code -1 is no label."""
        return Readings(self.names, numbers, {}, Coded(labels, self.classes))

    def predicted(self, answers: Predictions) -> np.ndarray:
        """The predictions as codes into `classes`, with -1 for none."""
        return np.array([*map(self.classes.index, answers.classes), -1])[answers.outcomes["prediction"]]

    def play(self, playback: Playback, numbers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return self.predicted(playback.push(self.readings(numbers, labels)))


@functools.cache
def table(name: str) -> Table:
    """In replay's order, so a set that is sorted by class is shuffled."""
    batches = sets.readings(name)
    labels = [batch.labels.values[code] for batch in batches for code in batch.labels.codes.tolist()]
    codes = {label: code for code, label in enumerate(dict.fromkeys(labels))}
    numbers = np.vstack([batch.numbers for batch in batches])
    return Table(list(batches[0].numeric), numbers, np.array([codes[label] for label in labels]), list(codes))
