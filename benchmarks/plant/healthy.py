"""What the sensor checks cost when nothing is wrong: each figure beside that of a line which never repairs."""

import copy
import statistics
from collections.abc import Callable
from unittest import mock

import numpy as np

from benchmarks import sets
from benchmarks.accuracy import played
from benchmarks.harness import simulated
from benchmarks.plant.sensors import SETS, Trial
from benchmarks.plant.tables import Table
from streambayes import AdaptiveBayes, Line, LineSettings
from streambayes.line.health.repairer import Repairer
from streambayes.line.health.repairs import NEVER
from streambayes.line.playback import Playback

ALL = (*sets.ELEVEN, "spambase", "pendigits", "strawberry", "milk_powder", *sets.MIXED)
CUTS = range(4, 37)
"""In fortieths of the rows."""


def main() -> None:
    print(f"\n{'No fault: points lost':<22}{'every label':>14}{'500 late':>14}   (target 0.2)")
    for name in ALL:
        losses = [_loss(lambda name=name, delay=delay: _accuracy(name, delay=delay)) for delay in (0, 500)]
        print(f"{name:<22}", *(f"{loss:13.2f}" for loss in losses), flush=True)
    guessing()
    holdouts()
    new_mixes()
    numbers, labels = simulated(1_000_000, 16, 7)
    playback = Playback(Line())
    Table([f"sensor{n}" for n in range(16)], numbers, labels, list(range(7))).play(playback, numbers, labels)
    print(f"Alarms in a million stationary simulated readings: {len(playback.line.watch.alarms)} (target 0)")


def guessing() -> None:
    raised = 0
    for name in ALL:
        for budget, delay in ((None, 0), (None, 500), (0.02, 0)):
            playback = Playback(Line(settings=LineSettings(label_budget=budget)), delay, 200 if budget else None)
            for readings in sets.readings(name):
                playback.push(readings)
            playback.finish()
            raised += playback.line.watch.log.raised["no_better_than_guessing"]
    print(f"Alarms of guessing, with every label, 500 late and a budget of 2 %: {raised} (target 0)", flush=True)


def holdouts() -> None:
    for name in sets.TIME_ORDERED:
        rows = sum(map(len, sets.readings(name)))
        losses = [_loss(lambda name=name, cut=rows * cut // 40: _accuracy(name, train=cut)) for cut in CUTS]
        mean = statistics.fmean(losses)
        print(
            f"Holdouts of {name}: {mean:+.2f} lost (target 0.5), from {min(losses):+.1f} to {max(losses):+.1f}",
            flush=True,
        )


def new_mixes() -> None:
    """With no labels, all classes but one become ten times rarer, or stop coming. Each class is that one in turn."""
    for name in SETS:
        trial, losses = Trial(name, 0.0), []
        numbers, labels = trial.set.numbers[trial.half :], trial.set.labels[trial.half :]
        for label in range(len(trial.set.classes)):
            for share in (0.1, 0.0):
                kept = np.flatnonzero((labels == label) | (np.random.default_rng(label).random(len(labels)) < share))
                rows = np.random.default_rng(0).permutation(np.resize(kept, max(len(kept), 600)))[:1500]

                def accuracy(
                    trial: Trial = trial, x: np.ndarray = numbers[rows], y: np.ndarray = labels[rows]
                ) -> float:
                    return (trial.set.play(Playback(copy.deepcopy(trial.line)), x, np.full(len(y), -1)) == y).mean()

                losses.append(_loss(accuracy))
        print(
            f"New mixes of {name}: {statistics.fmean(losses):+.2f} lost, {max(losses):+.2f} at most (target 0.5)",
            flush=True,
        )


def _accuracy(name: str, **timing: int) -> float:
    return played(name, AdaptiveBayes(), **timing)["accuracy"] or 0.0


def _loss(accuracy: Callable[[], float]) -> float:
    with mock.patch.object(Repairer, "review", lambda repairer, _: setattr(repairer._repairs, "due", NEVER)):
        plain = accuracy()
    return 100 * (plain - accuracy())


if __name__ == "__main__":
    main()
