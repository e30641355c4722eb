"""What a running service tells about itself. Only the service's own thread calls this."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from streambayes.monitor.clock import Clock
from streambayes.monitor.view import line_brief, line_view
from streambayes.service.alarm_times import STATION
from streambayes.service.alarms import TITLES

if TYPE_CHECKING:
    from streambayes.line.line import Line
    from streambayes.service.station import Station

_CAUSES, _COMMANDS = 10, 20


@dataclass(frozen=True)
class Service:
    """A service as of one beat. `stations` and `lag` are by partition."""

    stations: Mapping[int, Station] = field(default_factory=dict)
    ready: bool = False
    lag: Mapping[int, int] | None = None
    partitioned: bool = False
    clock: Clock = field(default_factory=Clock)

    def lines(self) -> Iterator[tuple[int, str, Line]]:
        for partition in sorted(self.stations):
            for name, line in self.stations[partition].lines.items():
                yield partition, name, line

    def spares(self) -> set[tuple[int, str]]:
        """A loaded model or a seed puts a line in every partition, also in those that never get its readings.

        These are the copies that have answered nothing. If none has answered, the first stands for the line.
        """
        idle = [(partition, name) for partition, name, line in self.lines() if not line.answer_count]
        served = {name for _, name, line in self.lines() if line.answer_count}
        firsts = {name: partition for partition, name in reversed(idle) if name not in served}
        return {(partition, name) for partition, name in idle if firsts.get(name) != partition}


def status(service: Service, line: str | None = None, partition: int | None = None) -> dict[str, Any]:
    """Every line in brief, and one that fits `line` and `partition` with its `view`: the first, of those at work."""
    stations, clock = list(service.stations.values()), service.clock
    counts = [station.counts() for station in stations]
    share = max(1, _CAUSES // max(1, len(stations)))
    return {
        "ready": service.ready,
        "partitions": sorted(service.stations) if service.partitioned else None,
        **{
            name: sum(count[name] for count in counts)
            for name in ("messages", "readings", "labels", "waiting", "dead_letters")
        },
        "lately": {name: int(clock.rises(name).sum()) for name in ("messages", "dead_letters")},
        "alarms": [
            {**alarm, "partition": number, "title": TITLES[alarm["kind"]], **station.alarm_times.of(STATION, alarm)}
            for number, station in sorted(service.stations.items())
            for alarm in station.alarms.active()
        ],
        "commands": _commands(service),
        "labels_topic": _labels_topic(stations),
        "causes": [cause for station in stations for cause in list(station.counters.causes)[::-1][:share]],
        "lag": None if service.lag is None else sum(service.lag.values()),
        "throughput": {"time": clock.times(), "readings_per_second": clock.rates(clock.rises("readings"))},
        "lines": _lines(service, line, partition),
    }


def _commands(service: Service) -> list[dict[str, Any]]:
    """The newest first. The partitions that report the same of a command share an entry."""
    found: dict[tuple[Any, ...], dict[str, Any]] = {}
    for number, station in sorted(service.stations.items()):
        for report in reversed(station.commands):
            key = tuple(map(report.get, ("id", "time", "command", "line", "outcome", "message")))
            entry = found.setdefault(key, {**report, "partitions": []})
            entry["partitions"] = sorted({*entry["partitions"], number})
            entry["revision"] = max(entry["revision"] or 0, report["revision"] or 0) or None
    return sorted(found.values(), key=lambda entry: -entry.get("time", 0))[:_COMMANDS]


def _labels_topic(stations: list[Station]) -> dict[str, int] | None:
    """Every partition sees the whole topic, and takes its own labels."""
    tallies = [station.labels_topic for station in stations if station.labels_topic]
    if not tallies:
        return None
    seen, taken, pending = ([tally[name] for tally in tallies] for name in ("seen", "taken", "pending"))
    return {"seen": max(seen), "taken": sum(taken), "pending": max(pending)}


def _lines(service: Service, asked: str | None, partition: int | None) -> list[dict[str, Any]]:
    held, clock, spares = list(service.lines()), service.clock, service.spares()
    paces = [clock.pace(number, name) for number, name, _ in held]
    briefs: list[dict[str, Any]] = [
        {"name": name, "partition": number, "spare": (number, name) in spares, **line_brief(line)}
        | {"readings_per_second": rate, "quiet_seconds": int(pace.quiet_seconds)}
        | {"silent": pace.silent, "resting": pace.resting}
        for (number, name, line), pace, rate in zip(held, paces, clock.latest_rates(paces), strict=True)
    ]
    fitting = [brief for brief in briefs if asked in (None, brief["name"]) and partition in (None, brief["partition"])]
    if shown := min(fitting, key=lambda each: (each["spare"], not each["answered"], each["resting"]), default=None):
        station, name = service.stations[shown["partition"]], shown["name"]
        rates = clock.rates(clock.pace(shown["partition"], name).rises)
        view = shown["view"] = line_view(station.lines[name]) | {"readings_per_second": rates}
        for alarm in view["alarms"]:
            alarm |= station.alarm_times.of(name, alarm)
    return briefs
