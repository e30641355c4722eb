"""Alarms about a whole station, and not about one of its lines."""

from collections.abc import Mapping
from typing import Any

from streambayes.line.health.log import Alarm

TITLES = {
    "messages_refused": "Most messages refused",
    "labels_unmatched": "Labels without a reading",
    "labels_ambiguous": "Labels taken twice",
}
"""Each kind of alarm. The log, the metrics and the page take the kinds from here."""
_UNTAKEN = 1000


class ServiceAlarms:
    """The records are like a line's, with `line` and `feature` null. `reading` counts the station's messages.

    >>> alarms = ServiceAlarms()
    >>> alarms.open("messages_refused", 20, "Check the gateway.")
    >>> alarms.close("messages_refused", 90, "All is well.")
    >>> [alarm["state"] for alarm in alarms.take()], alarms.active()
    (['raised', 'cleared'], [])
    """

    def __init__(self) -> None:
        self.raised = dict.fromkeys(TITLES, 0)
        """How often each kind has been raised."""
        self._active: dict[str, Alarm] = {}
        self._untaken: list[Alarm] = []

    def __contains__(self, kind: str) -> bool:
        return kind in self._active

    def open(self, kind: str, reading: int, message: str) -> None:
        """Does nothing if the alarm is active."""
        if kind not in self._active:
            self.raised[kind] += 1
            self._active[kind] = {"line": None, "kind": kind, "feature": None, "reading": reading, "message": message}
            self._announce(self._active[kind] | {"state": "raised"})

    def close(self, kind: str, reading: int, message: str) -> None:
        """Does nothing unless the alarm is active."""
        if alarm := self._active.pop(kind, None):
            self._announce(alarm | {"reading": reading, "message": message, "state": "cleared"})

    def active(self) -> list[Alarm]:
        return list(map(dict, self._active.values()))

    def take(self) -> list[Alarm]:
        """The alarms raised or cleared since this was last called."""
        untaken, self._untaken = self._untaken, []
        return untaken

    def state(self) -> dict[str, Any]:
        return {"active": self.active(), "raised": dict(self.raised), "untaken": list(self._untaken)}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._active = {alarm["kind"]: alarm for alarm in map(_checked, state.get("active", ()))}
        self.raised = {kind: int(state.get("raised", {}).get(kind, 0)) for kind in TITLES}
        self._untaken = list(map(_checked, state.get("untaken", ())))

    def _announce(self, alarm: Alarm) -> None:
        self._untaken.append(alarm)
        del self._untaken[:-_UNTAKEN]


def _checked(alarm: Alarm) -> Alarm:
    if alarm["kind"] not in TITLES or not isinstance(alarm["reading"], int) or not isinstance(alarm["message"], str):
        raise ValueError(f"a stored alarm is damaged: {alarm!r:.200}")
    return dict(alarm)
