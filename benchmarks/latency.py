"""How long a single prediction takes in process, at its slowest: 16 features, 7 classes, simulated readings.

Then the round trips through the pipe and through Mosquitto.
"""

import time
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

from benchmarks import round_trip
from benchmarks.harness import simulated
from streambayes import AdaptiveBayes, GaussianBayes, Line

FEATURES, CLASSES = 16, 7
WARM, TIMED = 5000, 100_000
WAITING = 100_000
TARGET = 100
"""Microseconds, at the 99.9th percentile."""

Reading = dict[str, float]


def main() -> None:
    numbers, codes = simulated(WARM + TIMED, FEATURES, CLASSES)
    names = [f"sensor{column}" for column in range(FEATURES)]
    rows = [(dict(zip(names, x, strict=True)), y) for x, y in zip(numbers.tolist(), codes.tolist(), strict=True)]
    for kind in (AdaptiveBayes, GaussianBayes):
        model = kind()
        _report("predict_proba_one", model.kind, _latencies(rows, model.predict_proba_one, model.learn_one))
        line = Line(kind())
        _report("Line.classify", model.kind, _latencies(rows, line.classify, line.classify))
        _report("Line.classify", f"{model.kind}, {WAITING:,} waiting", _waiting_latencies(rows, line))
    round_trip.main()


def _waiting_latencies(rows: list[tuple[Reading, int]], line: Line) -> np.ndarray:
    """Each timed reading waits for a label, and the oldest one that waits is labelled after it."""
    ids, labelled = count(), count()
    for x, _ in rows[-WAITING:]:
        line.submit(x, id=next(ids))
    line.flush()
    labels = [y for _, y in rows[-WAITING:] + rows]

    def label_oldest(x: Reading, y: int) -> None:
        oldest = next(labelled)
        line.label(oldest, labels[oldest])

    return _latencies(rows, lambda x: line.classify(x, id=next(ids)), label_oldest)


def _latencies(
    rows: list[tuple[Reading, int]], predict: Callable[[Reading], Any], learn: Callable[[Reading, int], Any]
) -> np.ndarray:
    """Wall-clock microseconds of each prediction. The model learns between them, and the garbage collector is on."""
    clock, taken = time.perf_counter_ns, []
    for x, y in rows:
        start = clock()
        predict(x)
        taken.append(clock() - start)
        learn(x, y)
    return np.array(taken[WARM:]) / 1000


def _report(interface: str, case: str, latencies: np.ndarray) -> None:
    median, high, highest = np.percentile(latencies, [50, 99, 99.9])
    print(
        f"{interface:<30} {case:<30} median {median:5.1f} us  99 % {high:5.1f} us  99.9 % {highest:6.1f} us"
        f"  target {TARGET} us {'met' if highest < TARGET else 'MISSED'}",
        flush=True,
    )


if __name__ == "__main__":
    main()
