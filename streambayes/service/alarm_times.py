"""The time of day of a station's alarms.

Lines have no clock, so the transport says what time it is when it takes their alarms. The times are stored beside the
lines, and no result depends on them.
"""

from collections.abc import Iterable, Sequence

from streambayes.line.health.log import Alarm

STATION = ""
"""Stands for the line of an alarm that is about the whole station."""
_FIELDS = {"raised": "time", "acknowledged": "acknowledged_time", "cleared": "cleared_time"}


class AlarmTimes(dict[str, dict[str, dict[str, float]]]):
    """Seconds since 1970: by the line's name, by the alarm, and by what happened to it."""

    def stamp(self, line: str, announced: Sequence[Alarm], kept: Iterable[Alarm], now: float) -> None:
        """Gives each announcement its `time`. An active alarm that is raised again keeps its first time."""
        times = self.get(line, {})
        for alarm in announced:
            alarm["time"] = round(now, 3)
            own = times.setdefault(_key(alarm), {})
            if "cleared" in own:
                own.clear()
            elif alarm["state"] == "raised":
                own.pop("acknowledged", None)
            own.setdefault(alarm["state"], alarm["time"])
        self[line] = {key: times[key] for key in map(_key, kept) if key in times}

    def of(self, line: str, alarm: Alarm) -> dict[str, float | None]:
        own = self.get(line, {}).get(_key(alarm), {})
        return {field: own.get(state) for state, field in _FIELDS.items()}


def _key(alarm: Alarm) -> str:
    """A station's own alarms have no number, and only the active ones are kept."""
    return str(alarm.get("number", alarm["kind"]))
