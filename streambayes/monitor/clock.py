"""Lines count readings, not seconds. The monitor's clock notes how fast each count rises, and when it last did."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from streambayes.service.station import Station

SAMPLES = 600
"""They are a second apart, or more while the loop is busy."""
_LATEST = 5
_SOON_SILENT, _ALWAYS_SILENT, _PAUSES = 15.0, 120.0, 5
"""A line is silent after this many of its longest recent pauses, but within these two times in seconds."""
_FADING = 0.95


class Pace:
    """Follows one count."""

    def __init__(self, count: int, now: float) -> None:
        self.rises = np.zeros(SAMPLES, np.uint32)
        """A ring, with a place for each sample."""
        self.quiet_seconds = 0.0
        self._count, self._risen_at, self._pause = count, now, 0.0

    def note(self, count: int, now: float, place: int) -> None:
        self.rises[place] = max(count - self._count, 0)
        if count != self._count:
            self._pause = min(max(self.quiet_seconds, _FADING * self._pause), _ALWAYS_SILENT / _PAUSES)
            self._count, self._risen_at = count, now
        self.quiet_seconds = now - self._risen_at

    @property
    def silent(self) -> bool:
        return self.quiet_seconds >= max(_SOON_SILENT, _PAUSES * self._pause)


class Clock:
    """What a station had counted before this process took it is no part of any pace."""

    def __init__(self) -> None:
        self.stations: dict[int, Station] = {}
        self._counters: dict[tuple[int, str], Pace] = {}
        """By partition and the count's name."""
        self._lines: dict[tuple[int, str], Pace] = {}
        """By partition and the line's name."""
        self._samples, self._before = 0, 0.0
        self._times, self._seconds = np.zeros(SAMPLES), np.zeros(SAMPLES)

    def sample(self, stations: Mapping[int, Station], now: float) -> None:
        place = self._samples % SAMPLES
        self._times[place], self._seconds[place] = time.time(), now - self._before if self._samples else 0

        def followed(paces: dict[tuple[int, str], Pace], partition: int, name: str, count: int) -> Pace:
            held = self.stations.get(partition) is stations[partition]
            pace = (paces.get((partition, name)) or Pace(0, now)) if held else Pace(count, now)
            pace.note(count, now, place)
            return pace

        self._counters = {
            (partition, name): followed(self._counters, partition, name, getattr(station.counters, name))
            for partition, station in stations.items()
            for name in ("messages", "readings", "dead_letters")
        }
        self._lines = {
            (partition, name): followed(self._lines, partition, name, line.watch.totals.readings)
            for partition, station in stations.items()
            for name, line in station.lines.items()
            if (partition, name) in self._lines or line.stages.board.strata.decisions.any()
        }
        self.stations, self._samples, self._before = dict(stations), self._samples + 1, now

    def pace(self, partition: int, line: str) -> Pace:
        """A line that had answered no reading at the latest sample has a blank one."""
        return self._lines.get((partition, line)) or Pace(0, 0)

    def _places(self, most: int = SAMPLES) -> np.ndarray:
        """Of the latest samples, oldest first."""
        return np.arange(max(self._samples - most, 1), self._samples) % SAMPLES

    def rises(self, name: str) -> np.ndarray:
        """Of one of the stations' counts, over all partitions."""
        return sum((pace.rises for (_, each), pace in self._counters.items() if each == name), np.zeros(SAMPLES))

    def times(self) -> list[float]:
        return self._times[self._places()].round(3).tolist()

    def rates(self, rises: np.ndarray) -> list[float]:
        """A second, at each of `times`."""
        places = self._places()
        return (rises[places] / np.maximum(self._seconds[places], 1e-3)).round(2).tolist()

    def latest_rates(self, paces: list[Pace]) -> list[float | None]:
        places = self._places(_LATEST)
        seconds = self._seconds[places].sum()
        if not (seconds and paces):
            return [None] * len(paces)
        return (np.array([pace.rises[places] for pace in paces]).sum(axis=1) / seconds).round(2).tolist()
