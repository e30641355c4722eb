"""The alarm that most messages are refused, with their cause and the settings that would read them."""

import shlex
from collections import Counter, deque
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from streambayes.formats.answers import KEPT_BYTES, Refusal
from streambayes.formats.messages import NoReading, Refused, RefusedLabel, address
from streambayes.formats.suggestions import is_heartbeat, suggested_flags, unread_label
from streambayes.formats.text import printable
from streambayes.line.intake.values import read_id
from streambayes.service.alarms import ServiceAlarms

if TYPE_CHECKING:
    from streambayes.service.registry import LineRegistry

KIND = "messages_refused"
RAISED_AT, RAISED_AT_FIRST, HIGHEST = 20, 10, 50.0
"""Of `excess`. A station that has no line yet is told sooner."""
_SAMPLES = 10
_ALIKE = 24
"""Causes that share this many first characters count as one."""
_UNREAD = "The lab's results are refused: they name items that wait, but have no label where --y-field says."
_READING_AGAINST_LABEL = 1 / 1024


class RefusalWatch:
    """`excess` is a cumulative sum: a refused message adds one, and a message that is taken removes one, down to 0.

    It grows only while most are refused. Heartbeats, and labels that a working line does not take, do not count.
    While the latest refusal is a lab's result, it is labels that remove one: a reading removes almost nothing.
    """

    def __init__(self, alarms: ServiceAlarms) -> None:
        self.excess = 0.0
        self._of_labels = False
        self._alarms = alarms
        self._samples: deque[tuple[str, bytes]] = deque(maxlen=_SAMPLES)
        self._told = ""  # The start of the cause that the alarm gives.

    def note_refused(self, error: Refused, refusal: Refusal, number: int, registry: LineRegistry) -> None:
        """`number` counts the station's messages."""
        line = next(iter(registry.lines.values()), None)
        if isinstance(error, RefusedLabel) and line:
            return
        cause = refusal.cause
        if isinstance(error, NoReading):
            if flag := _label_flag(refusal.data, registry):
                cause = f"{_UNREAD} To read them as they come, try: {flag}"
            elif is_heartbeat(refusal.data, len(line.model.columns.numbers) if line else 0):
                return
        self.excess, self._of_labels = min(self.excess + 1, HIGHEST), cause.startswith(_UNREAD)
        self._samples.append((cause, refusal.data if len(refusal.data) <= KEPT_BYTES else b""))
        if self.excess < (RAISED_AT if line else RAISED_AT_FIRST):
            return
        if KIND in self._alarms:
            if cause[:_ALIKE] == self._told or self._commonest()[1] < _SAMPLES:
                return
            self._alarms.close(KIND, number, "The messages are refused for another reason now.")
        cause = self._commonest()[0]
        self._alarms.open(KIND, number, self._message(cause, registry))
        self._told = cause[:_ALIKE]
        self._samples.clear()

    def note_taken(self, number: int, has_label: bool) -> None:
        """To be called while `excess` is above 0."""
        self.excess = max(self.excess - (_READING_AGAINST_LABEL if self._of_labels and not has_label else 1), 0.0)
        if not self.excess:
            self._samples.clear()
            self._alarms.close(KIND, number, "Most messages are taken again.")

    def start_over(self, number: int) -> None:
        """After a change of the paths, what was refused before is no evidence."""
        self.excess = 0.0
        self._samples.clear()
        self._alarms.close(KIND, number, "The messages are read by other paths now.")

    def state(self) -> dict[str, Any]:
        return {"excess": self.excess, "samples": list(self._samples), "told": self._told, "of_labels": self._of_labels}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.excess = min(max(0.0, float(state.get("excess", 0))), HIGHEST)
        self._of_labels = bool(state.get("of_labels"))
        self._told = str(state.get("told", ""))
        self._samples.extend((str(cause), bytes(memoryview(data))) for cause, data in state.get("samples", ()))

    def _commonest(self) -> tuple[str, int]:
        """The latest cause of the commonest kind among the samples, and how many are of that kind."""
        counts = Counter(cause[:_ALIKE] for cause, _ in self._samples)
        cause = max((cause for cause, _ in reversed(self._samples)), key=lambda cause: counts[cause[:_ALIKE]])
        return cause, counts[cause[:_ALIKE]]

    def _message(self, cause: str, registry: LineRegistry) -> str:
        if cause.startswith(_UNREAD):
            return cause
        if flags := suggested_flags((data for _, data in self._samples), registry.shape):
            return f"Most messages are refused: {cause.partition('. ')[0]}. To read them as they come, try: {flags}"
        return f"Most messages are refused: {cause}."


def _label_flag(data: bytes, registry: LineRegistry) -> str | None:
    """The flag that would make this message the label of a waiting reading."""
    if found := unread_label(data, registry.shape.settings):
        id, line = address(*found[1:])
        if line and (line, read_id(id) or "") in registry.waiting:
            return f"--y-field {shlex.quote(printable(found[0]))}"
    return None
