"""Which labels the model holds now, so that a correction takes out only what is in it."""

from collections.abc import Mapping
from typing import Any

_SPANS = 256


class Ledger:
    """A label's outcome says how it was learned when it came. The ledger has what happened to it since."""

    def __init__(self) -> None:
        self._spans: list[list[int]] = []  # The first and last serial, and their lesson. Later entries count.

    def note(self, first: int, last: int, lesson: int) -> None:
        """The lesson 0 means that the model lacks these labels. So do the oldest entries, once there are too many."""
        if self._spans and self._spans[-1][1:] == [first - 1, lesson]:
            first = self._spans.pop()[0]
        self._spans.append([first, last, lesson])
        if len(self._spans) > _SPANS:
            self._spans[:2] = [[0, max(self._spans[0][1], self._spans[1][1]), 0]]

    def lesson(self, serial: int, first_lesson: int) -> int:
        return next((lesson for first, last, lesson in reversed(self._spans) if first <= serial <= last), first_lesson)

    def state(self, serial: int) -> dict[str, Any]:
        return {"serial": serial, "spans": [span.copy() for span in self._spans]}

    def restore(self, state: Mapping[str, Any], serial: int) -> None:
        """Goes back to a state. The labels that have come since, up to `serial`, are not in that model."""
        self._spans = [[int(first), int(last), int(lesson)] for first, last, lesson in state["spans"]]
        if serial > state["serial"]:
            self.note(state["serial"] + 1, serial, 0)
