"""The one compiled loop behind every model and every interface: predict, then learn, a step at a time.

A model is a list of views, each of which gives every class a log-likelihood or a log-prior. Without a stack they add up
by Bayes' rule. Predicting changes nothing that is stored.
"""

import math

import numpy as np
from numba import float64, int16, int64

from streambayes.models.compiled.jit import SoleEntry, hold_gil, kernel, release_gil
from streambayes.models.compiled.structs import Struct, finder, part, real, reals, whole, wholes
from streambayes.models.kernels.gaussians import FAR, gaussians_at, plain_distance, weigh
from streambayes.models.kernels.glitches import Gate, admit, screen
from streambayes.models.kernels.novelty import BINS, Calibration, calibrate, oddness, share_odder
from streambayes.models.kernels.sample import Sample, gather, place, wake
from streambayes.models.kernels.shrinkage import build, pool
from streambayes.models.kernels.stacking import GRAIN, Stack, blend, record, reweigh
from streambayes.models.kernels.tables import (
    learn_categories,
    learn_class,
    priors_at,
    tables_at,
    weigh_categories,
    weigh_classes,
)
from streambayes.models.kernels.welford import choose_unit, forget, learn_numbers
from streambayes.models.steps import (
    HEAD,
    KNOWN,
    LABEL,
    LEARN,
    ODDNESS,
    PREDICT,
    PREDICTION,
    RARITY,
    REMEMBERED,
    ROW,
    TODO,
)

LARGEST = 1e150
"""A larger number cannot be learned: its square would overflow."""
REFUSED = -2
UNCOUNTED = -1
"""As `idle`: the readings are not a stream, so no time passes."""
_LONG_RUN = 256


class Engine(Struct):
    sample = part(Sample)
    calibration = part(Calibration)
    gate = part(Gate)
    stack = part(Stack)
    gaussians = wholes("gaussians", stored=False)
    """The addresses of the views."""
    tables = wholes("tables", stored=False)
    priors = wholes("priors", stored=False)
    fixed_priors = reals("fixed", stored=False)
    """Log-priors by class, which stand in for the counts. Empty if there are none."""

    clock = whole()
    classes = whole()
    """One more than the highest class code learned."""
    previous = whole()
    """The latest class learned."""
    learned = wholes("classes")
    """By class: 1 once it is learned."""
    samples = reals("classes")
    placed = wholes("columns")

    # The latest reading that was assessed, and what came of it. Learning it needs no second look.
    fresh = whole(stored=False)
    reading = reals("width", stored=False)
    evidence = reals("views", "classes", stored=False)
    memo = wholes("memo", stored=False)
    """The bin of the oddness plus 1, or 0 if there is none. Then the stack's doubts."""
    odd = real(stored=False)
    odder = real(stored=False)
    logs = reals("classes", stored=False)
    chances = reals("classes", stored=False)
    lab = reals("lab", stored=False)


engine_at = finder(Engine)


def _run(
    address: int,
    steps: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    made: np.ndarray,
    memos: np.ndarray,
    idle: int,
) -> int:
    """Takes the steps and returns the new `idle`, or stops before a reading with an absurd number and returns REFUSED.

    `weights` has one for each step, or is empty. `memos` may have no rows.
    """
    engine = engine_at(address)
    thread = release_gil() if len(steps) >= _LONG_RUN else 0
    if not len(steps):
        _rebuild(engine)
    for step in range(len(steps)):
        row, label, todo = steps[step, ROW], steps[step, LABEL], steps[step, TODO]
        if not todo & (PREDICT | LEARN):
            continue
        if not _take(engine, values[row], LARGEST if todo & LEARN else math.inf):
            idle = REFUSED
            break
        if not engine.fresh and (todo & PREDICT or not todo & REMEMBERED):
            _assess(engine)
        width = 1 + engine.classes * engine.stack.views
        if todo & PREDICT:
            _predict(engine, max(idle, 0), made[row])
            idle += idle >= 0
            for at in range(memos.shape[1] if len(memos) else 0):
                memos[row, at] = engine.memo[at] if at < width else 0
        elif todo & REMEMBERED:
            for at in range(width):
                engine.memo[at] = memos[row, at]
        if todo & LEARN:
            _learn(engine, label, weights[step] if len(weights) else 1.0, idle)
            idle = 0
    if thread:
        hold_gil(thread)
    return idle


_GIVEN = [kind.copy(readonly=True) for kind in (int64[:, ::1], float64[:, ::1], float64[::1])]
run = SoleEntry(_run, (int64, *_GIVEN, float64[:, ::1], int16[:, ::1], int64))


@kernel
def _take(engine: Engine, values: np.ndarray, limit: float) -> bool:
    """Copies the reading in, unless a number in it is absurd."""
    reading = engine.reading
    same, sound = True, True
    for column in range(len(reading)):
        value, old = values[column], reading[column]
        same &= (value == old) | ((value != value) & (old != old))
        sound &= not ((abs(value) > limit) | (abs(value) == math.inf))
        reading[column] = value
    engine.fresh &= same & sound
    return sound


@kernel
def _assess(engine: Engine) -> None:
    """Asks every view about the reading."""
    sample, classes, evidence = engine.sample, engine.classes, engine.evidence
    gather(sample, engine.reading)
    absurd = engine.stack.views > 0 and screen(engine.gate, sample)
    dimensions = sample.live_count - sample.gap_count
    distance = 0.0
    for index in range(len(engine.gaussians)):
        view = gaussians_at(engine.gaussians[index])
        best = -math.inf
        near = 0.0
        which = 0
        for label in range(classes):
            found = weigh(view, sample, label) if dimensions and engine.learned[label] else 0.0
            evidence[index, label] = found
            if found > best and engine.learned[label]:
                best, near, which = found, view.distance, label
        if index == 0:
            distance = near
        if len(engine.lab):
            engine.lab[index] = near
            engine.lab[8 + index] = best
            if index == 0:
                engine.lab[7] = plain_distance(view, sample, which, which) * view.totals[which]
    index = len(engine.gaussians)
    for address in engine.tables:
        weigh_categories(tables_at(address), sample, engine.reading, classes, evidence[index])
        index += 1
    for address in engine.priors:
        weigh_classes(priors_at(address), engine.previous, classes, evidence[index])
        index += 1
    if len(engine.fixed_priors):
        for label in range(classes):
            evidence[index - 1, label] = engine.fixed_priors[label]
    if engine.stack.views:
        record(engine.stack, evidence, engine.learned, classes, engine.memo[1:])

    engine.odd = oddness(FAR if absurd else distance, max(dimensions, 1))
    engine.memo[0] = 1 + int(engine.odd * BINS) if dimensions else 0
    engine.fresh = 1


@kernel
def _predict(engine: Engine, idle: int, made: np.ndarray) -> None:
    classes, chances = engine.classes, engine.chances
    made[PREDICTION] = _infer(engine, idle)
    made[KNOWN] = classes
    for label in range(len(made) - HEAD):
        made[HEAD + label] = chances[label] if label < classes else 0.0
    engine.odder = share_odder(engine.calibration, engine.odd) if engine.odd else 1.0
    made[RARITY] = (engine.odder * engine.calibration.learned + 1) / (engine.calibration.learned + 1)
    made[ODDNESS] = engine.odd


@kernel
def _infer(engine: Engine, idle: int) -> int:
    """Writes each class's chance and returns the likeliest. Evidence that rules out every class is set aside."""
    classes, logs, chances, evidence = engine.classes, engine.logs, engine.chances, engine.evidence
    best, top = -1, -math.inf
    for first_view in range(len(evidence) + 1):
        if engine.stack.views:
            blend(engine.stack, engine.memo[1:], classes, idle, logs)
        else:
            for label in range(classes):
                logs[label] = 0.0 if engine.learned[label] else -math.inf
                for view in range(first_view, len(evidence)):
                    logs[label] += evidence[view, label]
        for label in range(classes):
            if logs[label] > top:
                best, top = label, logs[label]
        if best >= 0:
            break
    summed = 0.0
    for label in range(classes):
        chances[label] = math.exp(logs[label] - top) if logs[label] - top > -700 else 0.0
        summed += chances[label]
    for label in range(classes):
        chances[label] /= summed
    return best


@kernel
def _learn(engine: Engine, label: int, weight: float, idle: int) -> None:
    sample, stack, memo = engine.sample, engine.stack, engine.memo
    foreseen = stack.views > 0 and label < engine.classes and memo[1 + label * stack.views] > 0
    if foreseen:
        _infer(engine, 0)
        reweigh(stack, memo[1:], engine.chances, engine.classes, label, weight)
        stack.gap += 0.05 * (min(idle, 4 * stack.gap + 4) - stack.gap)
    engine.fresh = 0
    engine.clock += 1
    engine.learned[label] = 1
    engine.classes = max(engine.classes, label + 1)

    if sample.size < len(sample.numeric):
        place(sample, engine.reading, engine.placed)
    gather(sample, engine.reading)
    absurd = stack.views > 0 and admit(engine.gate, sample, label, engine.classes)
    woken = sample.live_count < sample.size and wake(sample)
    if memo[0] and not absurd:
        # The first readings of a class look odd only because it is new.
        ripeness = min(1.0, (engine.samples[label] + 1) / (sample.live_count + 20))
        calibrate(engine.calibration, memo[0] - 1, ripeness * ripeness * ripeness)
    engine.samples[label] += 1

    for index in range(len(engine.gaussians)):
        view = gaussians_at(engine.gaussians[index])
        for restart in range(engine.gate.restart_count):
            forget(
                view, sample, engine.gate.restarts[restart] // sample.size, engine.gate.restarts[restart] % sample.size
            )
        unit = choose_unit(view, sample, label, not foreseen or memo[1 + label * stack.views + index] > 1)
        if not learn_numbers(view, sample, unit, 0 if view.tied else label, weight):
            view.priors_left[0 if view.tied else label] = 0.0
            view.unbuilt = 1
        if woken:
            view.age = view.due = 0
    index = len(engine.gaussians)
    for address in engine.tables:
        tables, share = tables_at(address), 1.0
        if tables.focus and foreseen:
            odds = 0.0
            for other in range(engine.classes):
                if other != label and memo[1 + other * stack.views]:
                    odds += math.exp(
                        (memo[1 + label * stack.views + index] - memo[1 + other * stack.views + index]) / GRAIN
                    )
            share = odds / (1 + odds)
        learn_categories(tables, sample, engine.reading, label, weight * share)
        index += 1
    for address in engine.priors:
        learn_class(priors_at(address), engine.previous, engine.classes, label, weight)
    engine.previous = label
    _rebuild(engine)


@kernel
def _rebuild(engine: Engine) -> None:
    """Builds the factors that are due, or that could not keep up."""
    for address in engine.gaussians:
        view = gaussians_at(address)
        due = view.clock >= view.due
        if due:
            pool(view, engine.sample, engine.classes, gaussians_at(engine.gaussians[0]))
        if due or view.unbuilt:
            for scatter in range(min(1, engine.classes) if view.tied else engine.classes):
                if (due or not view.priors_left[scatter]) and (view.tied or engine.learned[scatter]):
                    build(view, engine.sample, scatter)
            view.unbuilt = 0
