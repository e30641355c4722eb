"""What a line answers: one reading's answer, and a batch of them in columns."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streambayes.line.intake.values import Label
from streambayes.line.steps import DECISION, FOREIGN
from streambayes.models.steps import HEAD, KNOWN, PREDICTION


class Answer(NamedTuple):
    prediction: Label | None
    """`None` until something is learned."""
    proba: dict[Label, float]
    decision: Label | None
    foreign: bool


class Predictions:
    """A row for each reading, in order. Each column is worked out when it is first read.

    Iterating gives each row's `Answer`. The code -1 stands for `None`.
    """

    def __init__(self, made: np.ndarray, classes: Sequence[Label], actions: Sequence[Label]) -> None:
        self._made = made
        self.classes = classes
        self.actions = actions

    def __len__(self) -> int:
        return len(self._made)

    def __iter__(self) -> Iterator[Answer]:
        return map(self._answer, self._made.tolist())

    def __getitem__(self, row: int) -> Answer:
        return self._answer(self._made[row].tolist())

    def _answer(self, row: list[float]) -> Answer:
        prediction, decision = int(row[PREDICTION]), int(row[DECISION])
        return Answer(
            None if prediction < 0 else self.classes[prediction],
            dict(zip(self.classes, row[HEAD : HEAD + int(row[KNOWN])], strict=False)),
            None if decision < 0 else self.actions[decision],
            row[FOREIGN] > 0,
        )

    @cached_property
    def prediction(self) -> list[Label | None]:
        return _decoded(self.prediction_codes, self.classes)

    @cached_property
    def decision(self) -> list[Label | None]:
        return _decoded(self.decision_codes, self.actions)

    @cached_property
    def foreign(self) -> list[bool]:
        return self.foreign_flags.tolist()

    @cached_property
    def proba(self) -> list[dict[Label, float]]:
        """Each row has the classes that were known when it was predicted."""
        rows = zip(self.probabilities.tolist(), self.known.tolist(), strict=True)
        return [dict(zip(self.classes, row[:known], strict=False)) for row, known in rows]

    @property
    def probabilities(self) -> np.ndarray:
        """A column for each of `classes`, with zeros from a row's `known` on."""
        return self._made[:, HEAD:]

    @cached_property
    def known(self) -> np.ndarray:
        return self._made[:, KNOWN].astype(np.int64)

    @cached_property
    def prediction_codes(self) -> np.ndarray:
        return self._made[:, PREDICTION].astype(np.int64)

    @cached_property
    def decision_codes(self) -> np.ndarray:
        return self._made[:, DECISION].astype(np.int64)

    @cached_property
    def foreign_flags(self) -> np.ndarray:
        return self._made[:, FOREIGN] > 0


def _decoded(codes: np.ndarray, names: Sequence[Label]) -> list[Label | None]:
    return list(map([*names, None].__getitem__, codes.tolist()))
