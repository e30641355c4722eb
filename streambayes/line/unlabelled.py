"""Keeps some unlabelled readings from which a young model can learn its classes' shapes.

A reading is learned only once the sensor checks have had time to judge it, and only along with a label. So a fault is
found before it can reach the model, and a line that gets no labels does not change.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.structs import Struct, reals, records, whole
from streambayes.line.health.checks import Checks
from streambayes.line.predictions import BLIND, Outcome
from streambayes.line.teaching import Teaching
from streambayes.models.kernels.vectors import copy

_STRIDE = 5
_KEPT = 96
_QUARANTINE = 350
"""In readings. The sensor checks take up to 300."""
_WIDEST = 64
"""In features. A wider model has no covariance of its own for each class."""
_LEAST_CHANCE = 0.75
_ODDEST = 2 / 3
"""Twice as far from its class as is usual. A young model cannot yet call an object foreign, so this stands in."""
_FEW_LABELS = 5
"""With a label for one reading in this many, the labels are enough."""
_GROWN = 100
"""A class with this many labels learns from them alone. Sure readings would make it look too narrow in the end."""


class Guess(Struct):
    label = whole()
    reading = whole()
    revision = whole()


class Unlabelled(Struct):
    """A ring of readings, with the class that was predicted for each."""

    values = reals("unlabelled", "columns", default=np.nan)
    guesses = records(Guess, "unlabelled")
    first = whole()
    end = whole()
    classes = whole(stored=False)

    def resize(self, sizes: Mapping[str, int]) -> None:
        super().resize(sizes)
        self.classes = sizes["classes"]
        self.first = max(self.first, self.end - len(self.guesses))

    def restore(self, state: Mapping[str, Any]) -> None:
        """The readings that were kept for another kind of model are dropped."""
        if len(state["values"]) != len(self.values):
            return
        super().restore(state)
        labels = self.guesses["label"]
        if not 0 <= self.end - self.first <= len(labels) or ((labels < 0) | (labels >= max(self.classes, 1))).any():
            raise ValueError("the unlabelled readings do not fit their line")


def sizes(columns: int, stacked: bool) -> dict[str, int]:
    """A textbook model stays the exact model of its labelled readings."""
    return {"unlabelled": _KEPT if stacked and columns <= _WIDEST else 0}


@inlined
def keep(
    kept: Unlabelled, checks: Checks, teaching: Teaching, row: np.ndarray, outcome: Outcome, chance: float, odd: float
) -> None:
    """Takes a reading that was just predicted with this `chance`, and has no label yet."""
    if outcome.number % _STRIDE or not len(kept.guesses) or outcome.prediction < 0:
        return
    if teaching.contradictions.learned[outcome.prediction] >= _GROWN or checks.scored * _FEW_LABELS > outcome.number:
        return
    if _sensors_are_doubted(checks):
        kept.first = kept.end
    elif chance >= _LEAST_CHANCE and odd < _ODDEST and not outcome.foreign and outcome.reason != BLIND:
        place = kept.end % len(kept.guesses)
        guess = kept.guesses[place]
        guess.label, guess.reading, guess.revision = outcome.prediction, outcome.number, teaching.revision
        copy(kept.values[place], row)
        kept.end += 1
        kept.first = max(kept.first, kept.end - len(kept.guesses))


@kernel
def next_to_learn(kept: Unlabelled, checks: Checks, teaching: Teaching, readings: int) -> int:
    """Takes the oldest reading that may be learned now out of the ring, and returns its place, or -1."""
    while kept.first < kept.end:
        place = kept.first % len(kept.guesses)
        guess = kept.guesses[place]
        if readings - guess.reading < _QUARANTINE:
            break
        kept.first += 1
        current = guess.revision >= teaching.replaced_at and guess.reading > checks.repairs.changed_at
        if current and checks.scored * _FEW_LABELS <= readings and not _sensors_are_doubted(checks):
            return place
    return -1


@kernel
def _sensors_are_doubted(checks: Checks) -> bool:
    doubted = checks.repairs.active | checks.repairs.searching | checks.repairs.holding | checks.foreign.risen
    for sensor in checks.sensors:
        doubted |= sensor.stuck | sensor.shifted
    return doubted != 0
