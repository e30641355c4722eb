"""Wrong labels, one-sided labels, corrections, checkpoints, a bare model's holdouts and a shared waiting budget."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks import sets
from benchmarks.plant.tables import Table, table
from streambayes import AdaptiveBayes, GaussianBayes, Line
from streambayes.errors import InputError
from streambayes.line.playback import Playback
from streambayes.line.teacher import Teacher
from streambayes.line.waiting.store import Waiting

SETS = ("rice", "dry_bean", "river:ImageSegments", "pendigits")


def _exchanged(labels: np.ndarray) -> np.ndarray:
    """The two most frequent classes exchange their codes."""
    first, second = np.argsort(-np.bincount(labels), kind="stable")[:2]
    return np.where(labels == first, second, np.where(labels == second, first, labels))


MISTAKES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "slipped": lambda labels: np.roll(labels, 1),
    "all swapped": lambda labels: (labels + 1) % (labels.max() + 1),
    "two swapped": _exchanged,
    "stuck": lambda labels: np.zeros_like(labels),
}


def main() -> None:
    for part in (bursts, lasting_swaps, drifting, one_sided, corrections, holdouts, rollbacks, fair_waiting):
        part()


def _accuracy_after(data: Table, labels: np.ndarray, delay: int = 0) -> float:
    """Plays the set with these labels, and scores its second half against the true ones."""
    half = len(labels) // 2
    predicted = data.play(Playback(Line(), delay), data.numbers, labels)
    return 100 * float(np.mean(predicted[half:] == data.labels[half:]))


def bursts() -> None:
    print("\nPoints lost to the last 30 / 100 labels of the first half being wrong (target: at most 1)")
    print(f"{'':<22}{'later labels':<20}{'undisturbed':>12}", *(f"{kind:>14}" for kind in MISTAKES))
    for name in SETS:
        data = table(name)
        rows, half = np.arange(len(data.labels)), len(data.labels) // 2
        for later, share, delay in (("none", 0, 0), ("1 %", 0.01, 0), ("1 %, all 200 late", 0.01, 200)):
            given = np.where((rows < half) | (np.random.default_rng(0).random(len(rows)) < share), data.labels, -1)
            clean, cells = _accuracy_after(data, given, delay), []
            for mistake in MISTAKES.values():
                spoiled = [np.where((rows < half) & (rows >= half - n), mistake(data.labels), given) for n in (30, 100)]
                cells.append(" / ".join(f"{clean - _accuracy_after(data, each, delay):4.1f}" for each in spoiled))
            print(f"{name:<22}{later:<20}{clean:12.1f}", *(f"{cell:>14}" for cell in cells), flush=True)


def lasting_swaps() -> None:
    print("\nA lasting swap at half time: labels until it is followed (target 500), and accuracy % after 500")
    for name in SETS:
        data, cells = table(name), []
        half = len(data.labels) // 2
        for kind in ("", "all swapped", "two swapped"):
            labels, line = data.labels.copy(), Line()
            labels[half:] = (MISTAKES[kind](labels) if kind else labels)[half:]
            right = (data.play(Playback(line), data.numbers, labels) == labels)[half + 500 : half + 1000]
            ends = [alarm["cleared"] for alarm in line.watch.alarms if alarm["kind"] == "labels_doubted"]
            followed = f"{max(ends) - half}, " if ends and all(ends) else "never, " if kind else ""
            cells.append(f"{kind or 'undisturbed'} {followed}{100 * right.mean():.1f}")
        print(f"{name:<22}", *cells, sep="   ", flush=True)


@contextlib.contextmanager
def _without_doubts() -> Iterator[None]:
    """Every burst is put down to readings that have moved, so every label is learned at once."""
    with mock.patch.object(Teacher, "_have_moved", return_value=True):
        yield


def drifting() -> None:
    print("\nDrifting sets: accuracy %, the points that doubting costs (target: at most 0.3), and doubted labels")
    for name in sets.TIME_ORDERED:
        data, cells = table(name), []
        for case, share, delay in (("at once", 1, 0), ("500 late", 1, 500), ("10 %", 0.1, 0)):
            labels = np.where(np.random.default_rng(0).random(len(data.labels)) < share, data.labels, -1)
            line = Line()
            ours = np.mean(data.play(Playback(line, delay), data.numbers, labels) == data.labels)
            with _without_doubts():
                plain = np.mean(data.play(Playback(Line(), delay), data.numbers, labels) == data.labels)
            cells.append(f"{case} {100 * ours:.2f} ({100 * (plain - ours):.2f}, {line.counts()['doubted_labels']})")
        print(f"{name:<22}", *cells, sep="   ", flush=True)


def one_sided() -> None:
    print("\nAfter good training, only one class is reported: accuracy % (target: no lower than gaussian)")
    for name, trained in (("adult", 3000), ("rice", 1000), ("dry_bean", 3000)):
        samples = sets.samples(name)
        truth = np.array([y for _, y in samples[trained:]])
        by_count = pd.Series(truth).value_counts().index
        for which, reported in (("rarer", by_count[1]), ("commonest", by_count[0])):
            cells = []
            for title, model, label in (
                ("no labels", AdaptiveBayes(), None),
                ("adaptive", AdaptiveBayes(), reported),
                ("gaussian", GaussianBayes(), reported),
            ):
                line = Line(model)
                for row, (x, y) in enumerate(samples):
                    line.submit(x, y if row < trained or y == label else None)
                cells.append(f"{title} {100 * np.mean(np.array(line.flush().prediction[trained:]) == truth):.1f}")
            print(f"{name:<10}{which:<12}", *cells, sep="   ", flush=True)


def corrections() -> None:
    print("\nA fifth of the first half's labels are wrong, and then corrected: accuracy % on the second half")
    for name in SETS:
        samples, cells = sets.samples(name), []
        half, random = len(samples) // 2, np.random.default_rng(0)
        others = np.where(random.random(half) < 0.2, random.integers(half, size=half), np.arange(half))
        for title, sources, mended in (("right", range(half), 0), ("wrong", others, 0), ("corrected", others, half)):
            line = Line()
            for row, source in enumerate(sources):
                line.submit(samples[row][0], samples[source][1], row)
            for row in range(mended):
                with contextlib.suppress(InputError):  # The same class again.
                    line.submit_label(row, samples[row][1])
            for x, _ in samples[half:]:
                line.submit(x)
            right = [said == y for said, (_, y) in zip(line.flush().prediction, samples, strict=True)][half:]
            cells.append(f"{title} {100 * np.mean(right):.1f}")
        print(f"{name:<22}", *cells, sep="   ", flush=True)


def holdouts() -> None:
    print("\nBare models over 33 cuts: mean accuracy % (target: adaptive at most 1 point below gaussian)")
    for name in sets.TIME_ORDERED:
        _, numbers, labels, _ = table(name)
        means = []
        for model in (AdaptiveBayes(), GaussianBayes()):
            learned, found = 0, []
            for cut in (len(labels) * step // 40 for step in range(4, 37)):
                model.learn_many(numbers[learned:cut], labels[learned:cut])
                found.append(np.mean(model.predict_many(numbers[cut:]) == labels[cut:]))
                learned = cut
            means.append(100 * np.mean(found))
        print(f"{name:<22}adaptive {means[0]:.1f}   gaussian {means[1]:.1f}", flush=True)


def rollbacks() -> None:
    data, line = table("dry_bean"), Line()
    data.play(Playback(line), data.numbers, data.labels)
    checkpoint, then = line.checkpoints()[-2], Line()
    data.play(Playback(then), data.numbers[: checkpoint.rows], data.labels[: checkpoint.rows])
    kept = [each.labels for each in line.checkpoints()]
    line.rollback(checkpoint.revision)
    readings = data.readings(data.numbers[-2000:], np.full(2000, -1))
    ours, expected = (Playback(each).push(readings).probabilities for each in (line, then))
    same = np.count_nonzero((ours == expected).all(axis=1))
    print(
        f"\ndry_bean keeps checkpoints at {kept} labels. After a rollback {same} of 2000 answers are its checkpoint's"
    )


def fair_waiting() -> None:
    waiting = Waiting()
    quiet, busy = (Line(name=name, waiting=waiting) for name in ("quiet", "busy"))
    samples: Any = sets.samples("dry_bean")
    for line, count in ((quiet, 1000), (busy, 300_000)):
        for x, y in samples[:100]:
            line.submit(x, y)
        for row in range(count):
            line.submit(samples[row % len(samples)][0], id=row)
    lost = [line.counts()["evicted"] for line in (quiet, busy)]
    print(f"A quiet line lost {lost[0]} of its 1,000 waiting readings, and a busy one {lost[1]:,} of its 300,000")


if __name__ == "__main__":
    main()
