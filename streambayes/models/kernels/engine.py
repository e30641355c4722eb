"""The one compiled loop behind every model and every interface: predict, then learn, a step at a time."""

import math

import numpy as np

from streambayes.compiled.jit import SoleEntry, hold_gil, kernel, release_gil
from streambayes.models.entry import LONG_RUN, SIGNATURE
from streambayes.models.kernels.learning import learn, refresh
from streambayes.models.kernels.predicting import assess, infer, report
from streambayes.models.kernels.stacking import read_memo, write_memo
from streambayes.models.kernels.workspace import Engine, engine_at
from streambayes.models.steps import LABEL, LARGEST, LEARN, OPERATIONS, PREDICT, REMEMBERED, ROW

UNCOUNTED = -1
"""As `idle`: the readings are not a stream, so no time passes between them."""
REFUSED = -2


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
        if not operations & (PREDICT | LEARN):
            continue
        if not _take(engine, values[row], LARGEST if operations & LEARN else math.inf):
            idle = REFUSED
            break
        if operations & REMEMBERED and not operations & PREDICT:
            engine.home, engine.inferred = memos[row, 0], UNCOUNTED
            read_memo(engine.stack, engine.classes, memos[row])
        elif not engine.fresh:
            assess(engine)
        if operations & PREDICT:
            infer(engine, max(idle, 0))
            report(engine, probabilities[row])
            idle += idle != UNCOUNTED
            if len(memos) and not operations & LEARN:
                memos[row, 0] = engine.home
                write_memo(engine.stack, engine.classes, memos[row])
        if operations & LEARN:
            if engine.stack.views:
                infer(engine, 0)
            learn(engine, steps[step, LABEL], weights[step] if len(weights) else 1.0, idle)
            refresh(engine)
            idle = 0
    if thread:
        hold_gil(thread)
    return idle


run = SoleEntry(_run, SIGNATURE)


@kernel
def _take(engine: Engine, values: np.ndarray, limit: float) -> bool:
    """Copies the reading in, and says whether it is free of absurd numbers."""
    reading = engine.reading
    same, sound = True, True
    for column in range(len(reading)):
        value, old = values[column], reading[column]
        same &= (value == old) | ((value != value) & (old != old))
        sound &= not ((abs(value) > limit) | (abs(value) == math.inf))
        reading[column] = value
    engine.fresh &= same & sound
    return sound
