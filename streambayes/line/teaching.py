"""The compiled part of teaching: whether and how the model learns a label. `teacher.py` does what is rare."""

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.structs import Struct, own, reals, whole
from streambayes.line.health.labels.contradictions import GRADES, GROWN, SUSPECTS, Contradictions, weigh_label
from streambayes.line.health.labels.selection import SPANS, Selection, select
from streambayes.line.predictions import ASKED_FOR_DOUBT, Outcome
from streambayes.models.steps import LEARN

DOUBTED = -1
"""As an outcome's lesson."""

SIZES = {"suspects": SUSPECTS, "spans": SPANS, "grades": len(GRADES)}


class Teaching(Struct):
    revision = whole(1)
    replaced_at = whole()
    """The revision of the latest model that did not follow from the one before by learning."""
    serial = whole()
    """Counts the labels and corrections that were to be learned."""
    frozen = whole()
    late = whole()
    """Whether the model had changed between the latest label's reading and that label."""
    checkpoint_due = whole()
    """A count of readings plus `serial`."""
    contradictions = own(Contradictions)
    selection = own(Selection)

    stacked = whole(stored=False)
    """Whether the model weighs views. The textbook models keep the plain counts of their labels."""
    calls = whole(stored=False)
    """Set when the latest label needs Python. The loop then stops."""
    attention = whole(stored=False)
    """Set with `calls`, and when Python has a suspect's id to look up after the run."""
    chances = reals("classes", stored=False)
    """For a reading that must be predicted when its label comes."""


@kernel
def admit_label(
    teaching: Teaching, row: np.ndarray, outcome: Outcome, chances: np.ndarray, memo: np.ndarray, revision: int
) -> int:
    """The operations with which to learn the label in `outcome`, or 0. Its `chances` date from `revision`."""
    check = teaching.contradictions
    teaching.serial += 1
    outcome.serial, outcome.lesson = teaching.serial, 0
    if teaching.frozen and not check.doubting:
        return 0
    weigh_label(check, row, outcome, chances, memo, revision)
    teaching.attention |= check.unnamed | check.doubting
    if check.doubting:
        teaching.calls, outcome.lesson = 1, DOUBTED
        return 0
    outcome.lesson, late = LEARN, revision != teaching.revision
    if teaching.stacked and chances[0] >= 0:  # They are NaN once a correction has emptied the model.
        how = select(teaching.selection, chances, outcome.label, outcome.ask == ASKED_FOR_DOUBT, late)
        outcome.lesson |= how if check.learned[outcome.label] >= GROWN else 0
    teaching.late = late
    teaching.revision += 1
    return outcome.lesson
