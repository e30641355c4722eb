"""The alarm that most messages are refused, with their cause and the settings that would read them."""

from collections import Counter, deque
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from streambayes.formats.answers import KEPT_BYTES, Refusal
from streambayes.formats.messages import NoReading, Refused, RefusedLabel
from streambayes.formats.suggestions import is_heartbeat, suggested_flags
from streambayes.service.alarms import ServiceAlarms

if TYPE_CHECKING:
    from streambayes.service.registry import LineRegistry

KIND = "messages_refused"
RAISED_AT, RAISED_AT_FIRST, HIGHEST = 20, 10, 50
"""Of `excess`. A station that has no line yet is told sooner."""
_SAMPLES = 10
_ALIKE = 24
"""Causes that share this many first characters count as one."""


class RefusalWatch:
    """`excess` is a cumulative sum: a refused message adds one, and a message that is taken removes one, down to 0.

    It grows only while most are refused. Heartbeats, and labels that a working line does not take, do not count.
    """

    def __init__(self, alarms: ServiceAlarms) -> None:
        self.excess = 0
        self._alarms = alarms
        self._samples: deque[tuple[str, bytes]] = deque(maxlen=_SAMPLES)
        self._told = ""  # The start of the cause that the alarm gives.

    def note_refused(self, error: Refused, refusal: Refusal, number: int, registry: LineRegistry) -> None:
        """`number` counts the station's messages."""
        line = next(iter(registry.lines.values()), None)
        if isinstance(error, RefusedLabel) and line:
            return
        if isinstance(error, NoReading) and is_heartbeat(refusal.data, len(line.model.columns.numbers) if line else 0):
            return
        self.excess = min(self.excess + 1, HIGHEST)
        self._samples.append((refusal.cause, refusal.data if len(refusal.data) <= KEPT_BYTES else b""))
        if self.excess < (RAISED_AT if line else RAISED_AT_FIRST):
            return
        if KIND in self._alarms:
            if refusal.cause[:_ALIKE] == self._told or self._commonest()[1] < _SAMPLES:
                return
            self._alarms.close(KIND, number, "The messages are refused for another reason now.")
        cause = self._commonest()[0]
        self._alarms.open(KIND, number, self._message(cause, registry))
        self._told = cause[:_ALIKE]
        self._samples.clear()

    def note_taken(self, number: int) -> None:
        """To be called while `excess` is above 0."""
        self.excess -= 1
        if not self.excess:
            self._samples.clear()
            self._alarms.close(KIND, number, "Most messages are taken again.")

    def start_over(self, number: int) -> None:
        """After a change of the paths, what was refused before is no evidence."""
        self.excess = 0
        self._samples.clear()
        self._alarms.close(KIND, number, "The messages are read by other paths now.")

    def state(self) -> dict[str, Any]:
        return {"excess": self.excess, "samples": list(self._samples), "told": self._told}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.excess = min(max(int(state.get("excess", 0)), 0), HIGHEST)
        self._told = str(state.get("told", ""))
        self._samples.extend((str(cause), bytes(memoryview(data))) for cause, data in state.get("samples", ()))

    def _commonest(self) -> tuple[str, int]:
        """The latest cause of the commonest kind among the samples, and how many are of that kind."""
        counts = Counter(cause[:_ALIKE] for cause, _ in self._samples)
        cause = max((cause for cause, _ in reversed(self._samples)), key=lambda cause: counts[cause[:_ALIKE]])
        return cause, counts[cause[:_ALIKE]]

    def _message(self, cause: str, registry: LineRegistry) -> str:
        if flags := suggested_flags((data for _, data in self._samples), registry.shape):
            return f"Most messages are refused: {cause.partition('. ')[0]}. To read them as they come, try: {flags}"
        return f"Most messages are refused: {cause}."
