"""A run of a line that starts from a few labels of each class."""

from typing import NamedTuple

import numpy as np

from benchmarks import sets
from benchmarks.plant.tables import Table, table
from streambayes import Line, LineSettings
from streambayes.line.playback import Playback
from streambayes.line.predictions import Predictions


class Run(NamedTuple):
    """A set's rows, with the `given` ones first. A set whose order does not matter is shuffled by the seed."""

    data: Table
    numbers: np.ndarray
    labels: np.ndarray
    given: int
    seed: int

    @property
    def truth(self) -> np.ndarray:
        return self.labels[self.given :]

    def line(self, **settings: object) -> Line:
        """A line that has learned the given rows."""
        line = Line(settings=LineSettings.model_validate(settings))
        first = self.data.readings(self.numbers[: self.given], self.labels[: self.given])
        Playback(line, train=self.given).push(first)
        return line

    def play(self, line: Line, share: float = 1.0) -> Predictions:
        """The other rows, of which a random share has labels."""
        labelled = np.random.default_rng([self.seed, 1]).random(len(self.truth)) < share
        return Playback(line).push(self.data.readings(self.numbers[self.given :], np.where(labelled, self.truth, -1)))

    def decided(self, answers: Predictions) -> np.ndarray:
        """The class of each reading's bin, or -1."""
        classes = self.data.classes
        owners = [classes.index(action) if action in classes else -1 for action in answers.actions]
        return np.array([*owners, -1])[answers.outcomes["decision"]]


def run(name: str, seed: int, of_each_class: int) -> Run:
    """The seed of a time-ordered set leaves out that many first rows, so that a line asks about other rows."""
    data = table(name)
    rows = len(data.labels)
    order = np.arange(seed, rows) if name in sets.TIME_ORDERED else np.random.default_rng(seed).permutation(rows)
    given = np.zeros(len(order), bool)
    for code in range(len(data.classes)):
        given[np.flatnonzero(data.labels[order] == code)[:of_each_class]] = True
    order = np.r_[order[given], order[~given]]
    return Run(data, data.numbers[order], data.labels[order], int(given.sum()), seed)
