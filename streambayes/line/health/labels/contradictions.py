"""Notices when labels suddenly contradict a settled model.

A label *contradicts* a prediction that gave it far less than the likeliest class's probability, in one of three grades.
Page's CUSUM weighs the usual share of each grade against a burst. `doubt.py` takes over once the evidence is enough.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.pointers import address_of
from streambayes.compiled.structs import Struct, own, real, reals, records, whole, wholes
from streambayes.line.health.labels.anchor import Anchor, hold_weights, relative_chance
from streambayes.line.health.labels.movement import Sides, measure_shift, note_suspect, note_usual
from streambayes.line.predictions import Outcome
from streambayes.models.kernels.vectors import copy

GRADES = MILD, CLEAR, FLAT = 0.4, 0.05, 0.003
"""The label's probability over the likeliest class's."""
SETTLED = 100
"""In labels. Until then the usual share of contradictions is not known."""
GROWN = 20
"""In labels of one class. Until then the model is expected to miss that class."""
SUSPECTS = 24
LEAST_RATE = 0.003
_MOST_RATE = 0.3
"""Of contradictions. A model that usually has more is not settled."""
_BURST = 0.1
"""The share of the labels that each grade gains in the burst which the CUSUM looks for."""
_ENOUGH = 14.0
"""In nats. Independent labels reach it by chance less than once in a million."""
_LEAST_TRUST = 0.02
_MEMORY = 1000.0


class Suspect(Struct):
    """A label that contradicted, and was learned."""

    label = whole()
    serial = whole()
    number = whole()
    lesson = whole()
    rarity = real()


class Contradictions(Struct):
    seen = real()
    rates = reals("grades")
    """The usual share of labels that contradict in each grade."""
    repeats = real()
    """The share of labels that repeat the one before."""
    previous = whole(-1)
    learned = reals("classes")
    """How many labels of each class the model has had."""
    grown_at = wholes("classes")
    """The revision at which each class had `GROWN` labels."""

    evidence = real()
    usual = reals("grades")
    """`rates` when the evidence was last 0."""
    independence = real()
    """When the evidence was last 0: 1 if labels came in random order, and near 0 if they came in long runs."""
    anchor = own(Anchor)
    sides = own(Sides)
    doubting = whole()
    suspected = whole()
    """How many labels have contradicted since the evidence was last 0. The latest are in the two rings."""
    suspects = records(Suspect, "suspects")
    values = reals("suspects", "columns", default=np.nan)

    rows = wholes("suspects", stored=False)
    """The address of each suspect's row, until Python has looked up its id."""
    unnamed = whole(stored=False)
    rarity = real(stored=False)
    """Of the latest label's reading."""
    contradicts = whole(stored=False)
    """Whether the latest label did."""

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        labels = self.suspects["label"][: self.suspected]
        if self.suspected < 0 or not ((labels >= 0) & (labels < len(self.learned))).all():
            raise ValueError("a suspect label names a class that the line lacks")


@kernel
def weigh_label(
    check: Contradictions, row: np.ndarray, outcome: Outcome, chances: np.ndarray, memo: np.ndarray, revision: int
) -> None:
    """Takes the label in `outcome`, with the probabilities and the memo that its reading was given at `revision`."""
    label, top = outcome.label, 0.0
    for other in range(len(check.learned)):
        top = max(top, chances[other])
    grown, ratio = check.learned[label] >= GROWN and revision >= check.grown_at[label], chances[label] / top
    if check.evidence and check.anchor.held:
        ratio = min(ratio, relative_chance(check.anchor, memo, label))
    grade = (ratio < MILD) + (ratio < CLEAR) + (ratio < FLAT) - 1
    repeated, check.previous, check.contradicts = label == check.previous, label, grown and grade >= 0
    if grown and not check.doubting:
        _weigh(check, row, outcome, grade)
        check.seen += 1
        step = max(2 / (check.seen + 1), 1 / _MEMORY)  # Later labels count for more: a model begins by erring often.
        for each in range(len(GRADES)):
            check.rates[each] += step * ((each == grade) + 1e-100 - check.rates[each])
        check.repeats += step * (repeated + 1e-100 - check.repeats)
    turns = outcome.serial * 0.6180339887  # Gives a sample with no period.
    if check.evidence or check.doubting:
        note_suspect(check.sides, row)
        if check.doubting:
            measure_shift(check.sides, check.independence)
    elif check.seen < _MEMORY or turns - int(turns) < 0.25:
        note_usual(check.sides, row)


@kernel
def _weigh(check: Contradictions, row: np.ndarray, outcome: Outcome, grade: int) -> None:
    rates, rest = check.usual, 1 - len(GRADES) * _BURST
    for each in range(0 if check.evidence else len(GRADES)):
        rates[each] = check.rates[each]
    if grade < 0 or check.seen < SETTLED or rates[0] + rates[1] + rates[2] > _MOST_RATE:
        check.evidence = max(0.0, check.evidence + math.log(rest))
        check.suspected *= check.evidence > 0
        return
    if not check.evidence:
        check.independence, check.suspected = _independence(check), 0
        if check.seen * check.independence < SETTLED / 2:
            return
        hold_weights(check.anchor)
        for column in range(len(check.sides.count)):
            check.sides.count[column] = check.sides.above[column] = 0.0
    check.evidence = max(1e-9, check.evidence + math.log(rest + _BURST / max(rates[grade], LEAST_RATE)))
    # Where classes move or come in runs, the model's own mistakes come in bursts.
    trust = check.independence**3 * (1 - 0.7 * check.anchor.drift)
    check.doubting = check.evidence * max(trust, _LEAST_TRUST) >= _ENOUGH
    _note_suspect(check, row, outcome)


@kernel
def _independence(check: Contradictions) -> float:
    count = squares = 0.0
    for learned in check.learned:
        count, squares = count + learned, squares + learned * learned
    return min(1.0, 1.05 * (1 - check.repeats) / max(1 - squares / (count * count), 1e-9))


@kernel
def _note_suspect(check: Contradictions, row: np.ndarray, outcome: Outcome) -> None:
    place = check.suspected % SUSPECTS
    check.suspected += 1
    suspect = check.suspects[place]
    suspect.label, suspect.serial, suspect.number = outcome.label, outcome.serial, outcome.number
    suspect.lesson, suspect.rarity = 0, check.rarity
    copy(check.values[place], row)
    check.rows[place], check.unnamed = address_of(row, 0), 1


@kernel
def note_learned(check: Contradictions, outcome: Outcome, revision: int) -> None:
    check.learned[outcome.label] += 1
    if check.learned[outcome.label] == GROWN:
        check.grown_at[outcome.label] = revision
    if check.suspected:
        suspect = check.suspects[(check.suspected - 1) % SUSPECTS]
        if suspect.serial == outcome.serial:
            suspect.lesson = outcome.lesson
