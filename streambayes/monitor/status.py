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

_CAUSES = 10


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


def status(service: Service, line: str | None = None, partition: int | None = None) -> dict[str, Any]:
    """Every line in brief, and the first that fits `line` and `partition` with its `view`."""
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
        "commands": [],
        "causes": [cause for station in stations for cause in list(station.counters.causes)[::-1][:share]],
        "lag": None if service.lag is None else sum(service.lag.values()),
        "throughput": {"time": clock.times(), "readings_per_second": clock.rates(clock.rises("readings"))},
        "lines": _lines(service, line, partition),
    }


def _lines(service: Service, asked: str | None, partition: int | None) -> list[dict[str, Any]]:
    held, clock = list(service.lines()), service.clock
    paces = [clock.pace(number, name) for number, name, _ in held]
    briefs = [
        {"name": name, "partition": number, **line_brief(line)}
        | {"readings_per_second": rate, "quiet_seconds": int(pace.quiet_seconds), "silent": pace.silent}
        for (number, name, line), pace, rate in zip(held, paces, clock.latest_rates(paces), strict=True)
    ]
    served = {brief["name"] for brief in briefs if brief["answered"]}
    for brief in briefs:  # A loaded model is put in every partition, also in those that never get its readings.
        brief["spare"] = brief["name"] in served and not brief["answered"]
    for (number, name, line), pace, brief in zip(held, paces, briefs, strict=True):
        if asked in (None, name) and (partition == number or (partition is None and not brief["spare"])):
            view = brief["view"] = line_view(line) | {"readings_per_second": clock.rates(pace.rises)}
            for alarm in view["alarms"]:
                alarm |= service.stations[number].alarm_times.of(name, alarm)
            break
    return briefs
