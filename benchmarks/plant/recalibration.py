"""Recalibration: learn the first half of a set, change sensors on purpose, and tell the line or not."""

import copy
import statistics
from collections.abc import Callable

import numpy as np

from benchmarks.plant.sensors import SETS
from benchmarks.plant.tables import table
from streambayes import Line
from streambayes.line.playback import Playback

BEFORE, AFTER, DRAWS = 500, 500, 4

Change = Callable[[np.ndarray, int, np.ndarray], np.ndarray]
"""Gives the changed readings, from the readings, a draw's sensor and every sensor's standard deviation."""


def _same(rows: np.ndarray, *_: object) -> np.ndarray:
    return rows


def _one_shifted(rows: np.ndarray, sensor: int, spreads: np.ndarray) -> np.ndarray:
    return rows + spreads * (np.arange(len(spreads)) == sensor)


def _other_units(rows: np.ndarray, sensor: int, _: np.ndarray) -> np.ndarray:
    return rows * np.where(np.arange(rows.shape[1]) == sensor, 25.4, 1.0)


def _new_camera(rows: np.ndarray, sensor: int, spreads: np.ndarray) -> np.ndarray:
    random, centres = np.random.default_rng(sensor), rows.mean(0)
    return centres + (rows - centres) * random.uniform(0.8, 1.25, len(spreads)) + random.normal(0, 0.5 * spreads)


def _dim(rows: np.ndarray, *_: object) -> np.ndarray:
    return 0.9 * rows


CASES: dict[str, tuple[Change, Change, bool]] = {  # Before the engineer comes, after, and whether one sensor is named.
    "nothing changes": (_same, _same, False),
    "one is 1 SD higher": (_same, _one_shifted, True),
    "one has other units": (_same, _other_units, True),
    "all have a new gain and offset": (_same, _new_camera, False),
    "a dim lamp is cleaned": (_dim, _same, False),
    "a dim lamp stays dim": (_dim, _dim, False),
}


def main() -> None:
    print(f"\nRecalibration: accuracy % over the next {AFTER} readings, told (not told)")
    print(f"{'':<32}", *(f"{name.removeprefix('river:'):>16}" for name in SETS))
    lines = {name: _trained(name) for name in SETS}
    for title, case in CASES.items():
        found = [[_accuracy(name, lines[name], *case, told) for told in (True, False)] for name in SETS]
        print(f"{title:<32}", *(f"{100 * a:9.1f} ({100 * b:4.1f})" for a, b in found), flush=True)


def _trained(name: str) -> Line:
    data, line = table(name), Line()
    half = len(data.labels) // 2
    data.play(Playback(line), data.numbers[:half], data.labels[:half])
    return line


def _accuracy(name: str, trained: Line, before: Change, after: Change, named: bool, told: bool) -> float:
    data, scores = table(name), []
    half, spreads = len(data.labels) // 2, data.numbers.std(0)
    for sensor in np.linspace(0, len(data.names) - 1, DRAWS).astype(int).tolist():
        line, rows = copy.deepcopy(trained), np.random.default_rng(sensor).permutation(range(half, len(data.labels)))
        early, late = rows[:BEFORE], rows[-AFTER:]
        data.play(Playback(line), before(data.numbers[early], sensor, spreads), np.full(BEFORE, -1))
        if told:
            line.recalibrated([data.names[sensor]] if named else ())
        predicted = data.play(Playback(line), after(data.numbers[late], sensor, spreads), np.full(AFTER, -1))
        scores.append(np.mean(predicted == data.labels[late]))
    return statistics.fmean(scores)


if __name__ == "__main__":
    main()
