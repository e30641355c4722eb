"""The one compiled loop behind every model and every interface: predict, then learn, a step at a time."""

import sys

import numpy as np

from streambayes.compiled.jit import SoleEntry, hold_gil, kernel, release_gil
from streambayes.compiled.lanes import WIDTH, absolute, any_positive, larger, load_or, spread, store_within, where_equal
from streambayes.models.entry import LONG_RUN, SIGNATURE
from streambayes.models.kernels.learning import learn, refresh
from streambayes.models.kernels.predicting import assess, infer, report
from streambayes.models.kernels.stacking import is_ordered, read_memo, write_memo
from streambayes.models.kernels.succession import has_jumped
from streambayes.models.kernels.unlabelled import learn_unlabelled
from streambayes.models.kernels.unlearning import unlearn
from streambayes.models.kernels.workspace import Engine, engine_at
from streambayes.models.steps import (
    BELT_SHARES,
    LABEL,
    LARGEST,
    LATE,
    LEARN,
    ONE_SIDED,
    OPERATIONS,
    PREDICT,
    RECEIPT,
    REMEMBERED,
    ROW,
    UNLABELLED,
    UNLEARN,
)

UNCOUNTED = -1
"""As `idle`: the readings are not a stream, so no time passes between them."""
REFUSED = -2
_FINITE = sys.float_info.max
_LONG_AGO = 1 << 40


def _run(
    address: int,
    steps: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    probabilities: np.ndarray,
    memos: np.ndarray,
    idle: int,
) -> int:
    """Takes the steps and returns the new `idle`, or stops before a reading with an absurd number and returns REFUSED.

    `weights` has one for each step, or is empty. `memos` may have no rows. A row's memo starts with `Engine.home`.
    """
    engine = engine_at(address)
    thread = release_gil() if len(steps) >= LONG_RUN else 0
    if engine.outdated:
        refresh(engine)
    for step in range(len(steps)):
        row, operations = steps[step, ROW], steps[step, OPERATIONS]
        if not operations & (PREDICT | LEARN | UNLEARN | UNLABELLED):
            continue
        if not _take(engine, values[row], LARGEST if operations & LEARN else _FINITE):
            idle = REFUSED
            break
        if operations & UNLABELLED:
            learn_unlabelled(engine, steps[step, LABEL])
        elif operations & REMEMBERED and not operations & PREDICT:
            engine.home, engine.inferred = memos[row, 0], UNCOUNTED
            read_memo(engine.stack, engine.classes, memos[row])
        elif not engine.fresh:
            assess(engine)
        if operations & PREDICT:
            jumped = idle <= 0 and not operations & LATE and engine.stack.views > 0 and is_ordered(engine.stack)
            infer(engine, _LONG_AGO if jumped and has_jumped(engine.succession, engine.sample) else max(idle, 0))
            report(engine, probabilities[row])
            idle += idle != UNCOUNTED
            if len(memos) and not operations & LEARN:
                memos[row, 0] = engine.home
                write_memo(engine.stack, engine.classes, memos[row])
        engine.result.receipt = operations & RECEIPT
        engine.belt_shares, one_sided = operations & BELT_SHARES, operations & ONE_SIDED != 0
        if operations & LEARN:
            for label in range(probabilities.shape[1] if engine.belt_shares else 0):
                engine.mix[label] = probabilities[row, label]
            if engine.stack.views:
                infer(engine, 0)
            learn(engine, steps[step, LABEL], weights[step] if len(weights) else 1.0, idle, one_sided)
            idle *= one_sided
        elif operations & UNLEARN:
            unlearn(engine, steps[step, LABEL], idle, one_sided)
        if operations & (LEARN | UNLEARN | UNLABELLED):
            refresh(engine)
    if thread:
        hold_gil(thread)
    return idle


run = SoleEntry(_run, SIGNATURE)


@kernel
def _take(engine: Engine, values: np.ndarray, limit: float) -> bool:
    """Copies the reading in, and says whether it is free of absurd numbers."""
    reading, changed, absurd = engine.reading, spread(0.0), spread(0.0)
    for start in range(0, len(reading), WIDTH):
        value, old = load_or(values[: len(reading)], start, 0.0), load_or(reading, start, 0.0)
        either_present = where_equal(value, value, 1.0, where_equal(old, old, 1.0, 0.0))
        changed, absurd = where_equal(value, old, changed, changed + either_present), larger(absolute(value), absurd)
        store_within(reading, start, value)
    sound = not any_positive(absurd - limit)
    engine.fresh &= sound and not any_positive(changed)
    return sound
