"""Sensor faults: learn the first half of a set with labels, then play up to 2,500 more readings with a fault."""

import copy
import statistics
from collections.abc import Callable, Iterator

import numpy as np
from river import forest

from benchmarks.plant.tables import Table, table
from streambayes import Line
from streambayes.line.playback import Playback

SETS = ("rice", "dry_bean", "river:ImageSegments", "pendigits", "steel_plates")
PLAYED, SETTLING, SENSORS = 2500, 300, 16
FOREST_SENSORS, FOREST_ROWS = 2, 700
"""The forest is slow, so it gets fewer of each."""

Fault = Callable[[np.ndarray, int, np.ndarray, np.random.Generator], None]
"""Changes the readings in place, given a sensor and every sensor's overall standard deviation."""


def _one(change: Callable[[np.ndarray, float, np.random.Generator], np.ndarray | float]) -> Fault:
    def fault(rows: np.ndarray, sensor: int, spreads: np.ndarray, random: np.random.Generator) -> None:
        rows[:, sensor] = change(rows[:, sensor], spreads[sensor], random)

    return fault


def _all(change: Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]) -> Fault:
    def fault(rows: np.ndarray, _: int, spreads: np.ndarray, random: np.random.Generator) -> None:
        rows[:] = change(rows, spreads, random)

    return fault


def _two(rows: np.ndarray, sensor: int, spreads: np.ndarray, random: np.random.Generator) -> None:
    other = (sensor + random.integers(1, rows.shape[1])) % rows.shape[1]
    FAULTS["one shifted by 1 SD"](rows, sensor, spreads, random)
    FAULTS["one with added noise of 1 SD"](rows, other, spreads, random)


def _ramp(rows: int) -> np.ndarray:
    return np.arange(rows) / PLAYED


FAULTS: dict[str, Fault] = {
    "one stuck at its last value": _one(lambda values, *_: values[0]),
    "one reads 0": _one(lambda *_: 0.0),
    "one shifted by 1 SD": _one(lambda values, spread, _: values + spread),
    "one with 5 % more gain": _one(lambda values, *_: values * 1.05),
    "one with added noise of 1 SD": _one(lambda values, spread, random: random.normal(values, spread)),
    "all shifted by 0.3 SD": _all(lambda rows, spreads, random: rows + random.normal(0, 0.3 * spreads)),
    "all with 5 % more gain": _all(lambda rows, *_: rows * 1.05),
}
FURTHER: dict[str, Fault] = {
    "two at once: shift and noise": _two,
    "one drifts by 1 SD in 2,500": _one(lambda values, spread, _: values + spread * _ramp(len(values))),
    "all dim by 10 % in 2,500": _all(lambda rows, *_: rows * (1 - 0.1 * _ramp(len(rows))[:, None])),
}


def main() -> None:
    for share in (0.0, 0.1):
        print(f"\nSensor faults with {share:.0%} of labels: accuracy % from {SETTLING} readings on (river's forest)")
        print(f"{'':<30}", *(f"{name.removeprefix('river:'):>16}" for name in SETS))
        trials = [Trial(name, share) for name in SETS]
        clean = [trial.ours(None) for trial in trials]
        _show("none", clean, [trial.forest(None) for trial in trials])
        losses = []
        for name, fault in (FAULTS | FURTHER).items():
            found = [trial.ours(fault, name) for trial in trials]
            losses += [100 * (a - b) for a, b in zip(clean, found, strict=True)] if name in FAULTS else []
            _show(name, found, [trial.forest(fault, name) for trial in trials])
        mean, worst = statistics.fmean(losses), max(losses)
        print(
            f"The first seven faults lose {mean:.2f} points on average (target 0.5) and {worst:.2f} at most (target 2)"
        )


def _show(name: str, ours: list[float], theirs: list[float]) -> None:
    print(f"{name:<30}", *(f"{100 * a:9.1f} ({100 * b:4.1f})" for a, b in zip(ours, theirs, strict=True)), flush=True)


class Trial:
    def __init__(self, name: str, share: float) -> None:
        self.set: Table = table(name)
        self.half = half = len(self.set.labels) // 2
        self.truth = self.set.labels[half : half + PLAYED]
        self.given = np.where(np.random.default_rng(1).random(len(self.truth)) < share, self.truth, -1)
        self.line = Line()
        self.set.play(Playback(self.line), self.set.numbers[:half], self.set.labels[:half])
        self._forest: forest.ARFClassifier | None = None

    def streams(self, fault: Fault | None, name: str, most: int = SENSORS) -> Iterator[np.ndarray]:
        """The readings under the fault: for each sensor in turn, or for a few draws of a fault of them all."""
        numbers = self.set.numbers
        count = (
            1 if fault is None or name.startswith("all w") or name.startswith("all d") else min(16, numbers.shape[1])
        )
        for sensor in range(count)[:: -(-count // (min(most, 4) if name.startswith("all") else most))]:
            rows = numbers[self.half : self.half + PLAYED].copy()
            if fault:
                fault(rows, sensor, numbers.std(0), np.random.default_rng(sensor))
            yield rows

    def ours(self, fault: Fault | None, name: str = "") -> float:
        runs = (
            self.set.play(Playback(copy.deepcopy(self.line)), rows, self.given) for rows in self.streams(fault, name)
        )
        return statistics.fmean((predicted == self.truth)[SETTLING:].mean() for predicted in runs)

    def forest(self, fault: Fault | None, name: str = "") -> float:
        if self._forest is None:
            self._forest = forest.ARFClassifier(seed=1)
            for row, label in zip(self.set.numbers[: self.half].tolist(), self.set.labels.tolist(), strict=False):
                self._forest.learn_one(dict(enumerate(row)), label)
        hits = []
        for rows in self.streams(fault, name, FOREST_SENSORS):
            model = copy.deepcopy(self._forest) if self.given.max() >= 0 else self._forest
            for row, values in enumerate(rows[: SETTLING + FOREST_ROWS].tolist()):
                if row >= SETTLING:
                    hits.append(model.predict_one(dict(enumerate(values))) == self.truth[row])
                if self.given[row] >= 0:
                    model.learn_one(dict(enumerate(values)), int(self.given[row]))
        return statistics.fmean(hits)


if __name__ == "__main__":
    main()
