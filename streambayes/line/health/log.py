"""The log of a line's alarms."""

from collections import deque
from collections.abc import Mapping
from typing import Any

from streambayes.line.health.alarms import KINDS

KEPT = 100
_UNTAKEN = 10_000

Alarm = dict[str, Any]


class AlarmLog:
    """Each alarm is announced when it is raised and when it clears."""

    def __init__(self) -> None:
        self.active: dict[tuple[str, str | None], Alarm] = {}
        self.ended: deque[Alarm] = deque(maxlen=KEPT)
        self.raised = dict.fromkeys(KINDS, 0)
        self.untaken: list[Alarm] = []

    def open(self, kind: str, feature: str | None, reading: int, message: str) -> None:
        self.active[kind, feature] = {"kind": kind, "feature": feature, "reading": reading, "message": message}
        self.raised[kind] += 1
        self._announce({**self.active[kind, feature], "state": "raised"})

    def reword(self, kind: str, feature: str | None, reading: int, message: str) -> None:
        """Announces an active alarm again, when the line has acted on it."""
        alarm = self.active[kind, feature] = self.active[kind, feature] | {"message": message}
        self._announce({**alarm, "reading": reading, "state": "raised"})

    def close(self, kind: str, feature: str | None, reading: int, message: str) -> None:
        alarm = self.active.pop((kind, feature))
        self.ended.append({**alarm, "cleared": reading, "outcome": message})
        self._announce({**alarm, "reading": reading, "message": message, "state": "cleared"})

    def latest(self) -> list[Alarm]:
        """The active alarms and the last to have ended, in the order raised. `cleared` is a reading, or `None`."""
        active = [{**alarm, "cleared": None, "outcome": None} for alarm in self.active.values()]
        return sorted([*map(dict, self.ended), *active], key=lambda alarm: alarm["reading"])

    def state(self) -> dict[str, Any]:
        return {
            "active": list(self.active.values()),
            "ended": list(self.ended),
            "raised": dict(self.raised),
            "untaken": list(self.untaken),
        }

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> AlarmLog:
        log = cls()
        log.active = {(alarm["kind"], alarm["feature"]): alarm for alarm in map(_checked, state["active"])}
        log.ended.extend(map(_checked, state["ended"]))
        log.raised = {kind: int(state["raised"].get(kind, 0)) for kind in KINDS}
        log.untaken = [_checked(alarm) for alarm in state["untaken"]]
        return log

    def _announce(self, alarm: Alarm) -> None:
        self.untaken.append(alarm)
        del self.untaken[:-_UNTAKEN]


def _checked(alarm: Alarm) -> Alarm:
    if alarm["kind"] not in KINDS or not isinstance(alarm["reading"], int) or not isinstance(alarm["message"], str):
        raise ValueError(f"a stored alarm is damaged: {alarm!r:.200}")
    return dict(alarm)
