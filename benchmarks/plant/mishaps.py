"""Accuracy under a plant's mishaps, beside river's forest. Both get the same readings and labels."""

import statistics
from typing import NamedTuple

import numpy as np
from river import forest

from benchmarks import sets
from benchmarks.plant.sensors import PLAYED, SETS
from benchmarks.plant.tables import Table, table
from streambayes import Line
from streambayes.line.playback import Playback

SEEDS = 5
SHEET = 100


class Mishap(NamedTuple):
    """Faults of the sensors begin at half time, and so does the scoring."""

    labelled: tuple[float, float] = (1.0, 1.0)
    """The share of the rows that get a label, before half time and after."""
    delay: int = 0
    wrong: float = 0.0
    """The share of the labels that name another class, at random."""
    slipped: bool = False
    """Whether the last labels before half time belong to the row before."""
    stuck: bool = False
    dimming: float = 0.0
    """The share of its value that every sensor loses, evenly over the scored rows."""


MISHAPS = {
    "none": Mishap(),
    "2 % of labels": Mishap((0.02, 0.02)),
    "labels 500 late": Mishap(delay=500),
    "10 % of labels wrong": Mishap(wrong=0.1),
    "a sensor sticks": Mishap(stuck=True),
    "the lamp dims by 10 %": Mishap(dimming=0.1),
    "labels drop to 2 %": Mishap((1.0, 0.02)),
    "  after a slipped sheet": Mishap((1.0, 0.02), slipped=True),
    "  and a sensor sticks": Mishap((1.0, 0.02), stuck=True),
    "  and the lamp dims": Mishap((1.0, 0.02), dimming=0.1),
    "10 %, late, wrong, and stuck": Mishap((0.1, 0.1), delay=500, wrong=0.1, stuck=True),
}


class Stream(NamedTuple):
    numbers: np.ndarray
    given: np.ndarray
    """The labels that come, with -1 for none."""
    truth: np.ndarray
    """Of the scored rows, which are the last."""
    delay: int


def main() -> None:
    print(f"\nMishaps: accuracy % after half time, mean of {SEEDS} seeds (river's ARFClassifier)")
    print(f"{'':<30}", *(f"{name.removeprefix('river:'):>16}" for name in (*SETS, "mean")))
    for title, mishap in MISHAPS.items():
        cells = []
        for data in map(table, SETS):
            streams = [stream(data, mishap, seed) for seed in range(SEEDS)]
            mine = statistics.fmean(ours(data, each) for each in streams)
            cells.append((mine, statistics.fmean(peer(each, seed) for seed, each in enumerate(streams))))
        cells.append(tuple(np.mean(cells, axis=0)))
        print(f"{title:<30}", *(f"{100 * a:9.1f} ({100 * b:4.1f})" for a, b in cells), flush=True)


def stream(data: Table, mishap: Mishap, seed: int) -> Stream:
    """The seed chooses the order of the rows, the labels that come or are wrong, and the sensor that sticks."""
    random, half = np.random.default_rng(seed), len(data.labels) // 2
    order = random.permutation(len(data.labels))[: half + PLAYED]
    numbers, truth, rows = data.numbers[order], data.labels[order], len(order)
    comes, errs, sensor = random.random(rows), random.random(rows), random.integers(numbers.shape[1])
    others = (truth + random.integers(1, len(data.classes), rows)) % len(data.classes)
    given = np.where(errs < mishap.wrong, others, truth)
    if mishap.slipped:
        given[half - SHEET : half] = truth[half - SHEET - 1 : half - 1]
    given[comes >= np.where(np.arange(rows) < half, *mishap.labelled)] = -1
    if mishap.stuck:
        numbers[half:, sensor] = numbers[half, sensor]
    numbers[half:] *= 1 - np.linspace(0, mishap.dimming, rows - half)[:, None]
    return Stream(numbers, given, truth[half:], mishap.delay)


def ours(data: Table, run: Stream) -> float:
    predicted = data.play(Playback(Line(), run.delay), run.numbers, run.given)
    return float(np.mean(predicted[-len(run.truth) :] == run.truth))


def peer(run: Stream, seed: int) -> float:
    """As in `Playback`, a row's label comes just before the row `delay` later is predicted."""
    model, lag, predicted = forest.ARFClassifier(seed=seed), max(run.delay - 1, 0), []
    samples, given = [dict(enumerate(row)) for row in run.numbers.tolist()], run.given.tolist()
    for row, x in enumerate(samples):
        if row >= len(samples) - len(run.truth):
            predicted.append(model.predict_one(x))
        if row >= lag and given[row - lag] >= 0:
            model.learn_one(samples[row - lag], given[row - lag])
    return float(np.mean(np.array(predicted) == run.truth))


if __name__ == "__main__" and sets.available():
    main()
