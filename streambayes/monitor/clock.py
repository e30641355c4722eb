"""Lines count readings, not seconds. The monitor's clock notes how fast each count rises, and when it last did."""

import math
import time
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from operator import itemgetter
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
_OVERLAP = 3.0
"""At a changeover, the old line's readings may go on for this many seconds after the new line's first."""
_SHORTEST_RUN = 15.0
"""In seconds. Lines that start together are not taken for a changeover."""
_DAY = 86_400.0


class Pace:
    """Follows one count."""

    def __init__(self, count: int, now: float) -> None:
        self.rises = np.zeros(SAMPLES, np.uint32)
        """A ring, with a place for each sample."""
        self.quiet_seconds = 0.0
        self.count, self.risen_at, self._pause = count, now, 0.0

    def note(self, count: int, now: float, place: int) -> None:
        self.rises[place] = max(count - self.count, 0)
        if count != self.count:
            self._pause = min(max(self.quiet_seconds, _FADING * self._pause), _ALWAYS_SILENT / _PAUSES)
            self.count, self.risen_at = count, now
        self.quiet_seconds = now - self.risen_at

    @property
    def silent(self) -> bool:
        return self.quiet_seconds >= max(_SOON_SILENT, _PAUSES * self._pause)


class LinePace(Pace):
    """Follows a line's answers. A line *rests* while its silence is expected, and is then not `silent`."""

    def __init__(self, count: int, now: float, resting: bool) -> None:
        super().__init__(count, now)
        self.resting = resting
        self.began = -math.inf
        """When it last came out of a rest. A new line does so with its first reading."""
        self.relieving = False
        """Whether it may yet prove to have taken another line's place then."""

    def follow(self, count: int, rests_at: int | None, now: float, place: int) -> None:
        """`rests_at` is the count at which the station expects its silence."""
        if self.resting and count != self.count:
            self.began, self.relieving = now, True
        self.note(count, now, place)
        self.resting = rests_at == count and (self.resting or self.silent)

    @property
    def silent(self) -> bool:
        return super().silent and not self.resting


class Clock:
    """What a station had counted before this process took it is no part of any pace."""

    def __init__(self) -> None:
        self.stations: dict[int, Station] = {}
        self._counters: dict[tuple[int, str], Pace] = {}
        """By partition and the count's name."""
        self._lines: dict[tuple[int, str], LinePace] = {}
        """By partition and the line's name."""
        self._samples, self._before = 0, 0.0
        self._times, self._seconds = np.zeros(SAMPLES), np.zeros(SAMPLES)

    def sample(self, stations: Mapping[int, Station], now: float) -> None:
        place = self._samples % SAMPLES
        self._times[place], self._seconds[place] = time.time(), now - self._before if self._samples else 0

        counters, lines = {}, {}
        for partition, station in stations.items():
            held = self.stations.get(partition) is station
            for name in ("messages", "readings", "dead_letters"):
                count = getattr(station.counters, name)
                counters[partition, name] = self._counters[partition, name] if held else Pace(count, now)
                counters[partition, name].note(count, now, place)
            for name, line in station.lines.items():
                if count := line.answer_count:
                    key, rests_at = (partition, name), station.counters.rests.get(name)
                    if held:
                        lines[key] = self._lines.get(key) or LinePace(0, now, True)
                    else:
                        lines[key] = LinePace(count, now, rests_at == count)
                    lines[key].follow(count, rests_at, now, place)
        self._counters, self._lines = counters, lines
        self.stations, self._samples, self._before = dict(stations), self._samples + 1, now
        self._note_rests(now)

    def _note_rests(self, now: float) -> None:
        """A line that begins takes the place of the one that stopped last. After a day, any silence is expected."""
        awake = {key: pace for key, pace in self._lines.items() if not pace.resting}
        ended = [key for key, pace in awake.items() if pace.quiet_seconds >= _DAY]
        stops = sorted(
            (pace.risen_at, key) for key, pace in awake.items() if pace.risen_at - pace.began >= _SHORTEST_RUN
        )
        for new in (pace for pace in awake.values() if pace.relieving):
            last = bisect_right(stops, new.began + _OVERLAP, key=itemgetter(0)) - 1
            if last < 0:
                new.relieving = False
            elif awake[stops[last][1]].silent:  # Until then it may only be pausing.
                ended.append(stops.pop(last)[1])
                new.relieving = False
        for partition, name in ended:
            self.stations[partition].rest(name)
            self._lines[partition, name].resting = True

    def pace(self, partition: int, line: str) -> LinePace:
        """A line that had answered no reading at the latest sample has a blank one."""
        return self._lines.get((partition, line)) or LinePace(0, 0, False)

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

    def latest_rates(self, paces: Sequence[Pace]) -> list[float | None]:
        places = self._places(_LATEST)
        seconds = self._seconds[places].sum()
        if not (seconds and paces):
            return [None] * len(paces)
        return (np.array([pace.rises[places] for pace in paces]).sum(axis=1) / seconds).round(2).tolist()
