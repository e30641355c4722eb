"""The speed of the models through river's interface, beside river and scikit-learn."""

import itertools
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from river import forest, naive_bayes
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

from benchmarks import sets
from benchmarks.harness import compare, simulated, timed
from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes, Line
from streambayes.compiled import blocks
from streambayes.line.playback import Playback
from streambayes.line.readings import Coded, Readings

Samples = list[tuple[dict[Any, Any], Any]]
PAIR = "predict_proba_one + learn_one"
BATCH = 1000
Forest = partial(forest.ARFClassifier, seed=1)


def main() -> None:
    single_samples()
    wide_readings()
    batches()
    growth()


def single_samples() -> None:
    """Each round starts a new model, so learning from nothing is part of the time."""
    _pairs(AdaptiveBayes, _samples(50, 2, 2))  # Loads the compiled code.
    for rows, features, classes, target in [
        *[(5000, 2, 2, 20), (5000, 16, 7, 20), (2000, 128, 6, 5)],
        *[(500, 16, 7, None), (3000, 5, 3, None), (2000, 40, 12, None), (2000, 16, 40, None)],
    ]:
        _beside(
            GaussianBayes, naive_bayes.GaussianNB, f"{features} x {classes}", _samples(rows, features, classes), target
        )
    _beside(GaussianBayes, naive_bayes.GaussianNB, "16 x 7, 10 % missing", _samples(3000, 16, 7, missing=0.1))

    _beside(AdaptiveBayes, Forest, "16 x 7", _samples(5000, 16, 7), 10)
    for features, classes in [(2, 2), (40, 12), (16, 40), (64, 6)]:
        _beside(AdaptiveBayes, Forest, f"{features} x {classes}", _samples(2000, features, classes))
    _beside(AdaptiveBayes, Forest, "16 x 7, 10 % missing", _samples(3000, 16, 7, missing=0.1))
    if sets.available():
        _beside(AdaptiveBayes, Forest, "dry_bean", sets.samples("dry_bean"), 7)
        nominal = partial(Forest, nominal_attributes=list(sets.readings("adult")[0].categorical))
        _beside(AdaptiveBayes, nominal, "adult", sets.samples("adult")[:5000])
        mushroom = [({"stalk-root": "?"} | x, y) for x, y in sets.samples("mushroom")]
        _beside(CategoricalBayes, naive_bayes.CategoricalNB, "mushroom", mushroom, 20)

    for features, classes in [(2, 2), (16, 7)]:
        samples = _samples(20_000, features, classes)
        ours, peer = (partial(_learning, kind, samples) for kind in (GaussianBayes, naive_bayes.GaussianNB))
        compare("learn_one", f"gaussian, {features} x {classes}", ours, peer, peer_name="river GaussianNB")


def wide_readings() -> None:
    for features, classes in [(128, 6), (256, 6), (600, 7), (2000, 6)]:
        samples, halves = (_samples(1500, features, classes, missing) for missing in (0.0, 0.5))
        case = f"{features} x {classes}"
        _beside(AdaptiveBayes, Forest, case, samples, 4)
        ours, whole = (partial(_pairs, AdaptiveBayes, each) for each in (halves, samples))
        compare(PAIR, f"adaptive, {case}, half absent", ours, whole, peer_name="none absent", target=1 / 3)
        print(f"Slowest sample at {case}: {max(map(_slowest, (samples, halves))) * 1e3:.1f} ms (target 10)", flush=True)
    Line(AdaptiveBayes()).classify({"a": 1.0}, "b")  # Loads the compiled code.
    blocks._MAPPED = range(0)  # tracemalloc does not see mapped memory.
    tracemalloc.start()
    line = Line(AdaptiveBayes())
    for x, y in samples:
        line.classify(x, y)
    print(f"A line of {case} holds {tracemalloc.get_traced_memory()[0] / 1e6:.1f} MB (target 20)")
    tracemalloc.stop()


def _slowest(samples: Samples) -> float:
    """Each sample's time is its least in three runs, which leaves out what other programs cause."""
    seconds = np.zeros((3, len(samples)))
    for run in seconds:
        model = AdaptiveBayes()
        for row, (x, y) in enumerate(samples):
            start = time.perf_counter()
            model.predict_proba_one(x)
            model.learn_one(x, y)
            run[row] = time.perf_counter() - start
    return seconds.min(0).max()


def _samples(rows: int, features: int, classes: int, missing: float = 0.0) -> Samples:
    numbers, labels = simulated(rows, features, classes)
    names = [f"sensor{column}" for column in range(features)]
    present = np.random.default_rng(1).random(numbers.shape) >= missing
    return [
        (dict(itertools.compress(zip(names, x, strict=True), kept)), y)
        for x, kept, y in zip(numbers.tolist(), present.tolist(), labels.tolist(), strict=True)
    ]


def _beside(kind: Any, rival: Any, case: str, samples: Samples, target: float | None = None) -> None:
    ours, peer = partial(_pairs, kind, samples), partial(_pairs, rival, samples)
    name = f"river {type(rival()).__name__}"
    compare(PAIR, f"{kind.kind}, {case}, {len(samples):,} rows", ours, peer, peer_name=name, target=target)


def _pairs(kind: Callable[[], Any], samples: Samples) -> float:
    def work() -> None:
        model = kind()
        for x, y in samples:
            model.predict_proba_one(x)
            model.learn_one(x, y)

    return timed(work, len(samples))


def _learning(kind: Callable[[], Any], samples: Samples) -> float:
    def work() -> None:
        model = kind()
        for x, y in samples:
            model.learn_one(x, y)

    return timed(work, len(samples))


def batches() -> None:
    """A batch is predicted, then learned. QDA cannot add a batch, so it is fitted to the latest alone."""
    numbers, labels = simulated(50 * BATCH, 16, 7)
    arrays = list(zip(np.split(numbers, 50), np.split(labels, 50), strict=True))
    frames = [(pd.DataFrame(x).add_prefix("sensor"), pd.Series(y)) for x, y in arrays]

    def seconds(parts: list[Any], predict: Callable[..., Any], learn: Callable[..., Any]) -> float:
        learn(*parts[0])
        return timed(lambda: [(predict(x), learn(x, y)) for x, y in parts[1:]], BATCH * (len(parts) - 1))

    def ours(parts: list[Any], covariance: str) -> float:
        model = GaussianBayes(covariance)
        return seconds(parts, model.predict_proba_many, model.learn_many)

    def naive(parts: list[Any]) -> float:
        model = GaussianNB()
        return seconds(parts, model.predict_proba, partial(model.partial_fit, classes=np.arange(7)))

    def quadratic(parts: list[Any]) -> float:
        model = QuadraticDiscriminantAnalysis()
        return seconds(parts, model.predict_proba, model.fit)

    for form, parts in [("NumPy", arrays), ("pandas", frames)]:
        for covariance, peer, name in [("diagonal", naive, "GaussianNB"), ("full", quadratic, "QDA")]:
            compare(
                "predict_proba_many + learn_many",
                f"{covariance}, 16 x 7, {form}",
                partial(ours, parts, covariance),
                partial(peer, parts),
                peer_name=f"scikit-learn {name}",
                target=2,
                rounds=5,
            )


def growth() -> None:
    """What a labelled reading costs in a line's compiled loop, once the model has settled."""
    print(f"\n{'features x classes':<20}{'gaussian':>12}{'adaptive':>12}{'adaptive, memory':>20}")
    for features, classes in [(2, 2), (16, 2), (16, 7), (16, 40), (64, 7), (128, 6), (256, 6)]:
        numbers, labels = simulated(20_000, features, classes)
        names = [f"sensor{column}" for column in range(features)]
        readings = Readings(names, numbers, {}, Coded(labels, range(classes)))
        cells = []
        for model in (GaussianBayes(), AdaptiveBayes()):
            playback = Playback(Line(model))
            playback.push(readings)
            cells.append(f"{timed(partial(playback.push, readings), len(readings)) * 1e6:9.1f} us")
        print(f"{f'{features} x {classes}':<20}{''.join(cells)}{model.nbytes / 1e6:17.2f} MB", flush=True)


if __name__ == "__main__":
    main()
