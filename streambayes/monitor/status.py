"""What a running service tells about itself. Only the service's own thread calls this."""

import time
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from streambayes.line.health.log import KEPT
from streambayes.monitor.view import line_brief, line_view

if TYPE_CHECKING:
    from streambayes.line.line import Line
    from streambayes.service.station import Station

_SAMPLES = 600
_CAUSES = 10


@dataclass(frozen=True)
class Service:
    """A service as of one beat. `stations` and `lag` are by partition."""

    stations: Mapping[int, Station] = field(default_factory=dict)
    ready: bool = False
    lag: Mapping[int, int] | None = None
    partitioned: bool = False

    def lines(self) -> Iterator[tuple[int, str, Line]]:
        for partition in sorted(self.stations):
            for name, line in self.stations[partition].lines.items():
                yield partition, name, line


class Clock:
    """Lines count readings, not seconds. This notes what the time was: for the throughput, and for each alarm."""

    def __init__(self) -> None:
        self.times: deque[float] = deque(maxlen=_SAMPLES)
        self.rates: deque[float] = deque(maxlen=_SAMPLES)
        self._before = time.monotonic()
        self._readings: dict[int, int] = {}
        self._sightings: dict[tuple[int, str], list[tuple[int, int, float | None]]] = {}

    def sample(self, service: Service) -> None:
        now, wall = time.monotonic(), time.time()
        readings = {partition: station.counters.readings for partition, station in service.stations.items()}
        if self._readings:
            taken = sum(max(0, count - self._readings.get(partition, count)) for partition, count in readings.items())
            self.times.append(wall)
            self.rates.append(taken / (now - self._before))
        sightings = {}
        for partition, name, line in service.lines():
            seen, raised = self._sightings.get((partition, name), []), sum(line.watch.log.raised.values())
            if not seen or raised < seen[-1][0]:
                seen = [(raised, line.watch.totals.readings, None)]
            elif raised > seen[-1][0]:
                seen = [*seen, (raised, line.watch.totals.readings, wall)]
                if len(seen) > KEPT:
                    seen = [(*seen[1][:2], None), *seen[2:]]
            sightings[partition, name] = seen
        self._before, self._readings, self._sightings = now, readings, sightings

    def time_of(self, partition: int, name: str, reading: int) -> float | None:
        """When the alarm at this reading was raised. `None` if that was before this process held the line."""
        return next(
            (wall for _, readings, wall in self._sightings.get((partition, name), []) if readings >= reading), None
        )


def status(service: Service, clock: Clock, line: str | None = None, partition: int | None = None) -> dict[str, Any]:
    """Every line in brief, and one with its `view`: the one asked for, or else the first."""
    held = list(service.lines())
    briefs = [{"name": name, "partition": number, **line_brief(each)} for number, name, each in held]
    if held:
        matches = (at for at, (number, name, _) in enumerate(held) if name == line and partition in (None, number))
        chosen = next(matches, 0)
        number, name, each = held[chosen]
        view = briefs[chosen]["view"] = line_view(each)
        for alarm in view["alarms"]:
            alarm["time"] = clock.time_of(number, name, alarm["reading"])
    stations = list(service.stations.values())
    counts = [station.counts() for station in stations]
    share = max(1, _CAUSES // max(1, len(stations)))
    return {
        "ready": service.ready,
        "partitions": sorted(service.stations) if service.partitioned else None,
        **{
            name: sum(count[name] for count in counts)
            for name in ("messages", "readings", "labels", "waiting", "dead_letters")
        },
        "causes": [cause for station in stations for cause in list(station.counters.causes)[::-1][:share]],
        "lag": None if service.lag is None else sum(service.lag.values()),
        "throughput": {"time": list(clock.times), "readings_per_second": list(clock.rates)},
        "lines": briefs,
    }
