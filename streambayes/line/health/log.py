"""The log of a line's alarms."""

from collections import Counter, deque
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from streambayes.line.health.alarms import KINDS
from streambayes.migrations import is_absent

KEPT = 100
STRETCHES = 32
_UNTAKEN = 10_000

Alarm = dict[str, Any]


class AlarmLog:
    """Each alarm is announced when it is raised, when it is acknowledged and when it clears."""

    def __init__(self) -> None:
        self.active: dict[tuple[str, str | None], Alarm] = {}
        self.ended: deque[Alarm] = deque()
        self.earlier: list[dict[str, Any]] = []
        """The alarms that are no longer kept, in stretches: the `first` and `last` reading, a `count`, and `kinds`."""
        self.raised = dict.fromkeys(KINDS, 0)
        self.untaken: list[Alarm] = []

    @property
    def total(self) -> int:
        return sum(self.raised.values())

    def open(self, kind: str, feature: str | None, reading: int, message: str) -> None:
        self.raised[kind] += 1
        alarm = {"kind": kind, "feature": feature, "reading": reading, "message": message, "number": self.total}
        self.active[kind, feature] = alarm
        self._announce(alarm, "raised")

    def reword(self, kind: str, feature: str | None, reading: int, message: str) -> None:
        """Announces an active alarm again, when it has got worse or the line has acted on it. It must be seen anew."""
        alarm = self.active[kind, feature] = self.active[kind, feature] | {"message": message}
        alarm.pop("acknowledged", None)
        self._announce(alarm | {"reading": reading}, "raised")

    def acknowledge(self, kind: str, feature: str | None, reading: int) -> None:
        self._announce(self.active[kind, feature] | {"reading": reading}, "acknowledged")
        self.active[kind, feature] = self.active[kind, feature] | {"acknowledged": True}

    def close(self, kind: str, feature: str | None, reading: int, message: str) -> None:
        alarm = self.active.pop((kind, feature))
        self.ended.append({**alarm, "cleared": reading, "outcome": message})
        if len(self.ended) > KEPT:
            oldest = self.ended.popleft()
            self._summarise(oldest["reading"], oldest["cleared"], {oldest["kind"]: 1})
        self._announce(alarm | {"reading": reading, "message": message}, "cleared")

    def unacknowledged(self) -> list[Alarm]:
        """The active alarms that still need attention."""
        return [alarm for alarm in self.active.values() if "acknowledged" not in alarm]

    def latest(self) -> list[Alarm]:
        """The active alarms and the last to have ended, in the order raised. `cleared` is a reading, or `None`."""
        active = [{**alarm, "cleared": None, "outcome": None} for alarm in self.active.values()]
        return sorted([*map(dict, self.ended), *active], key=lambda alarm: alarm["number"])

    def state(self) -> dict[str, Any]:
        return {
            "active": list(self.active.values()),
            "ended": list(self.ended),
            "earlier": list(self.earlier),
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
        if is_absent(state["earlier"]):
            log._number_alarms()
        else:
            for stretch in state["earlier"]:
                log._summarise(int(stretch["first"]), int(stretch["last"]), stretch["kinds"])
        return log

    def _number_alarms(self) -> None:
        """For a log of a format that had no numbers, and only counted the alarms that it no longer kept."""
        kept = sorted([*self.ended, *self.active.values()], key=lambda alarm: alarm["reading"])
        for number, alarm in enumerate(kept, self.total - len(kept) + 1):
            alarm["number"] = number
        if gone := Counter(self.raised) - Counter(alarm["kind"] for alarm in kept):
            self._summarise(0, self.ended[0]["cleared"], gone)

    def _summarise(self, first: int, last: int, kinds: Mapping[str, int]) -> None:
        """When there are too many stretches, the two neighbours that span least become one."""
        stretch = {"first": first, "last": last, "count": sum(kinds.values()), "kinds": dict(kinds)}
        earlier = self.earlier = sorted([*self.earlier, stretch], key=lambda each: each["first"])
        if len(earlier) > STRETCHES:
            spans = [max(one["last"], other["last"]) - one["first"] for one, other in pairwise(earlier)]
            place = spans.index(min(spans))
            one, other = earlier.pop(place), earlier.pop(place)
            both = Counter(one["kinds"]) + Counter(other["kinds"])
            self._summarise(one["first"], max(one["last"], other["last"]), both)

    def _announce(self, alarm: Alarm, state: str) -> None:
        self.untaken.append(alarm | {"state": state})
        del self.untaken[:-_UNTAKEN]


def _checked(alarm: Alarm) -> Alarm:
    if alarm["kind"] not in KINDS or not isinstance(alarm["reading"], int) or not isinstance(alarm["message"], str):
        raise ValueError(f"a stored alarm is damaged: {alarm!r:.200}")
    return dict(alarm)
