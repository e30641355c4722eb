"""Which labels the model holds now, so that a correction takes out only what is in it."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

_SPANS = 256
_CORRECTIONS = 10_000
_ROLLED_BACK = -1
"""As a span's lesson: these labels came after the checkpoint that the line went back to."""


class Given(NamedTuple):
    """One of a reading's labels, with the lesson that it had when it came."""

    label: int
    serial: int
    lesson: int


class Ledger:
    """A label's outcome says how it was learned when it came. The ledger has what happened to it since."""

    def __init__(self) -> None:
        self._spans: list[list[int]] = []  # The first and last serial, and their lesson. Later entries count.
        self._replaced: OrderedDict[int, Given] = OrderedDict()  # By the serial of the correction.

    def note(self, first: int, last: int, lesson: int) -> None:
        """The lesson 0 means that the model lacks these labels. So do the oldest entries, once there are too many."""
        if self._spans and self._spans[-1][1:] == [first - 1, lesson]:
            first = self._spans.pop()[0]
        self._spans.append([first, last, lesson])
        if len(self._spans) > _SPANS:
            self._spans[:2] = [[0, max(self._spans[0][1], self._spans[1][1]), 0]]

    def note_correction(self, serial: int, replaced: Given) -> None:
        self._replaced[serial] = replaced
        if len(self._replaced) > _CORRECTIONS:
            self._replaced.popitem(last=False)

    def lesson(self, given: Given) -> int:
        return max(self._noted(given.serial, given.lesson), 0)

    def standing(self, given: Given) -> Given:
        """A reading's latest label, or the one before those corrections that were rolled back."""
        while given.serial in self._replaced and self._noted(given.serial, 0) == _ROLLED_BACK:
            given = self._replaced[given.serial]
        return given

    def _noted(self, serial: int, otherwise: int) -> int:
        return next((lesson for first, last, lesson in reversed(self._spans) if first <= serial <= last), otherwise)

    def state(self, serial: int) -> dict[str, Any]:
        """What belongs to the present model."""
        return {"serial": serial, "spans": [span.copy() for span in self._spans]}

    def restore(self, state: Mapping[str, Any], serial: int) -> None:
        """Goes back to a state. The labels that have come since, up to `serial`, are not in that model."""
        self._spans = [[int(first), int(last), int(lesson)] for first, last, lesson in state["spans"]]
        if serial > state["serial"]:
            self.note(state["serial"] + 1, serial, _ROLLED_BACK)

    def corrections(self) -> np.ndarray:
        """What a rollback leaves as it is."""
        return np.array([(serial, *given) for serial, given in self._replaced.items()], np.int64).reshape(-1, 4)

    def restore_corrections(self, rows: np.ndarray, classes: int) -> None:
        for serial, *fields in rows.tolist():
            given = Given(*fields)
            if not (0 <= given.label < classes and given.serial < serial):
                raise ValueError(f"a stored correction is damaged: {given}")
            self.note_correction(serial, given)
