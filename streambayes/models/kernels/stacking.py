"""Weights the views by how well they have predicted.

Each view gives each class a *doubt*: how far its log-likelihood falls short of the best class's, squashed so that no
view can veto. A class's log-probability is minus the weighted sum of its doubts. The weights are a logistic regression,
kept current by a Kalman filter, so views that repeat each other share their weight and the result stays calibrated.
"""

import math

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import (
    WIDTH,
    fma,
    least,
    load,
    rounded,
    smaller,
    spread,
    store,
    total,
    where_positive,
)
from streambayes.compiled.structs import Struct, real, reals, whole, wholes

GRAIN = 1000.0
"""Doubts are whole numbers of 1 / GRAIN, so that 16 bits hold one exactly while its reading waits for a label."""
_CEILING = 20.0
_PROCESS_NOISE = 0.002
"""How fast the weights may move again, for each informative sample."""
_LEAST_CURVATURE = 0.25
"""Keeps one confident mistake from throwing the weights far."""
_ERROR_MEMORY = 2000.0
_LABEL_HORIZON = 8.0
"""In usual gaps between labels: after this many, the latest labels count half."""
_DRIFT_HORIZON = 1000.0
"""In readings: after this many more, a model of a drifting stream is halfway back to Bayes' rule."""


class Stack(Struct):
    views = whole(stored=False)
    # The index of the view in each role.
    steady = whole(stored=False)
    drifting = whole(stored=False)
    shaped = whole(stored=False)
    shares = whole(stored=False)
    last_label = whole(stored=False)
    first_weights = reals("views", stored=False)
    first_variances = reals("views", stored=False)
    """Of each weight, before anything is learned."""
    heirs = wholes("views", stored=False)
    """The view that takes over each one's weight as soon as labels stop. Most are their own heirs."""
    resting = reals("views", stored=False)
    """The weights of Bayes' rule on the longest memories."""

    weights = reals("views")
    covariance = reals("views", "views")
    gap = real()
    """The usual number of readings between labels."""
    errors = reals("views")
    """The share of recent labels that each view got wrong on its own."""
    run = real()
    """How many labels in a row have repeated the one before."""
    returns = real()
    """How often the label has changed to a class that had come before."""

    doubts = reals("views", "classes", stored=False)
    covered = reals("classes", stored=False)
    """1 for the classes that `doubts` covers."""
    current = reals("views", stored=False)
    unordered = reals("classes", stored=False)
    contrast = reals("views", stored=False)
    gain = reals("views", stored=False)


@kernel
def doubt(stack: Stack, evidence: np.ndarray, silent: np.ndarray, learned: np.ndarray, classes: int) -> None:
    """Turns each view's log-likelihoods into doubts."""
    for view in range(stack.views):
        if silent[view]:
            for start in range(0, classes, WIDTH):
                store(stack.doubts[view], start, 0.0)
            continue
        logs, lowest = evidence[view], spread(math.inf)
        for start in range(0, classes, WIDTH):
            store(stack.covered, start, load(learned, start))
            lowest = smaller(where_positive(load(learned, start), 0.0 - load(logs, start), math.inf), lowest)
        best = -least(lowest)
        for start in range(0, classes, WIDTH):
            short = smaller(best - load(logs, start), 1e9)
            squashed = rounded(short * (GRAIN * _CEILING) / (short + _CEILING))
            store(stack.doubts[view], start, where_positive(load(learned, start), squashed, 0.0))


@kernel
def write_memo(stack: Stack, classes: int, memo: np.ndarray) -> None:
    """From `memo[1]` on: each doubt plus 1, by class and then by view. Classes that are not covered have zeros."""
    views, doubts = stack.views, stack.doubts
    for label in range(classes):
        for view in range(views):
            memo[1 + label * views + view] = int(doubts[view, label] + stack.covered[label])
    for at in range(1 + classes * views, len(memo)):
        memo[at] = 0


@kernel
def read_memo(stack: Stack, classes: int, memo: np.ndarray) -> None:
    views, doubts = stack.views, stack.doubts
    for label in range(classes):
        for view in range(views):
            doubts[view, label] = max(0, memo[1 + label * views + view] - 1)
            stack.covered[label] = memo[1 + label * views] > 0


@kernel
def _lead(errors: float, fewer: float) -> float:
    """0 if `fewer` is at most 1/16 below `errors`, 1 if it is 3/16 below or more, and linear between."""
    return max(0.0, min(1.0, 8 * (errors - fewer) / (errors + 0.005) - 0.5))


@kernel
def drift(stack: Stack) -> float:
    """From 0 to 1: how clearly the classes are moving."""
    return _lead(stack.errors[stack.steady], stack.errors[stack.drifting])


@kernel
def is_ordered(stack: Stack) -> bool:
    """Whether the order of the stream matters: the classes move, or come in runs."""
    return drift(stack) + _lead(stack.errors[stack.shares], stack.errors[stack.last_label]) > 0


@kernel
def _reversion(stack: Stack, idle: int, horizon: float) -> float:
    """From 0 to 1: how far to go back to Bayes' rule.

    Where the classes move, every short memory goes stale, slowly. Where only the labels come in runs, the weights were
    learned beside the latest labels and go stale with them, unless the classes' shapes need more than one Gaussian.
    """
    errors, moving = stack.errors, drift(stack)
    bell_shaped = 1 - _lead(0.8 * errors[stack.steady], errors[stack.shaped])
    in_runs = _lead(errors[stack.shares], errors[stack.last_label]) * bell_shaped
    return moving * _stale(idle, horizon + _DRIFT_HORIZON) + (1 - moving) * in_runs * _stale(idle, horizon)


@kernel
def _stale(idle: int, horizon: float) -> float:
    """Rises from 0 to 1 as `idle` readings pass without a label, and is 0.5 at `horizon`."""
    return 1 / (1 + (horizon / idle) ** 4)


@kernel
def blend(stack: Stack, classes: int, idle: int, logs: np.ndarray) -> None:
    """Writes each class's log-probability, up to a constant. `idle` readings have come since the last label."""
    views, weights = stack.views, stack.weights
    if idle:
        weights, horizon = stack.current, _LABEL_HORIZON * (1 + stack.gap)
        stale, reversion = _stale(idle, horizon), _reversion(stack, idle, horizon)
        for view in range(views):
            weights[view] = stack.weights[view]
        for view in range(views):
            heir = stack.heirs[view]
            if heir != view:
                weights[heir] += stale * weights[view]
                weights[view] -= stale * weights[view]
        for view in range(views):
            weights[view] += reversion * (stack.resting[view] - weights[view])
    for start in range(0, classes, WIDTH):
        summed = spread(0.0)
        for view in range(views):
            summed = fma(weights[view], load(stack.doubts[view], start), summed)
        store(logs, start, where_positive(load(stack.covered, start), summed * (-1 / GRAIN), -math.inf))


@kernel
def blend_unordered(stack: Stack, classes: int, idle: int) -> None:
    """After `blend`: writes to `unordered` as it would without the views that use the order of the labels.

    Those are the views that have an heir. A negative weight on the class shares would use it too, since the class whose
    turn comes next has the lowest count.
    """
    weights = stack.current if idle else stack.weights
    for start in range(0, classes, WIDTH):
        summed = spread(0.0)
        for view in range(stack.views):
            if stack.heirs[view] == view and (view != stack.shares or weights[view] > 0):
                summed = fma(weights[view], load(stack.doubts[view], start), summed)
        store(stack.unordered, start, 0.0 - summed)


@kernel
def note_label(stack: Stack, repeated: bool, known: bool, classes: int, idle: int) -> float:
    """Tracks the gaps between labels and their runs, and returns how far this one may move the weights.

    Where each class comes in one block, as in an export or a calibration, the last label looks like a perfect guide and
    is none. So the weights learn only once classes have come back, and little from deep inside a run.
    """
    stack.gap += 0.05 * (min(idle, 4 * stack.gap + 4) - stack.gap)
    stack.run = stack.run + 1 if repeated else 0.0
    stack.returns += known and not repeated
    return max(0.0, 1 - classes / max(1.0, stack.returns)) / (1 + stack.run / 100)


@kernel
def reweigh(stack: Stack, chances: np.ndarray, classes: int, label: int, weight: float) -> None:
    """One Kalman step on the true class against the rest, from the doubts that were really held."""
    views, doubts, contrast, gain, weights = stack.views, stack.doubts, stack.contrast, stack.gain, stack.weights
    for view in range(views):
        stack.errors[view] += ((doubts[view, label] > 0) - stack.errors[view]) * (1 / _ERROR_MEMORY)
    miss = 1 - chances[label]
    if miss < 1e-3 or not weight:
        return
    for view in range(views):
        rivals = spread(0.0)
        for start in range(0, classes, WIDTH):
            rivals = fma(load(chances, start), load(doubts[view], start) - doubts[view, label], rivals)
        contrast[view] = total(rivals) * (1 / (miss * GRAIN))
    variance = spread(0.0)
    for start in range(0, views, WIDTH):
        lanes = spread(0.0)
        for view in range(views):
            lanes = fma(contrast[view], load(stack.covariance[view], start), lanes)
        store(gain, start, lanes)
        variance = fma(lanes, load(contrast, start), variance)
    curvature = weight * miss * max(1 - miss, _LEAST_CURVATURE)
    damping = 1 / (1 + curvature * total(variance))
    kept = 1 / (1 + _PROCESS_NOISE * curvature)
    for start in range(0, views, WIDTH):
        lanes = load(gain, start)
        store(weights, start, fma(weight * miss * damping, lanes, load(weights, start)))
        for view in range(views):
            row = stack.covariance[view]
            store(row, start, (load(row, start) - lanes * gain[view] * (curvature * damping)) * kept)
    for view in range(views):
        stack.covariance[view, view] += (1 - kept) * stack.first_variances[view]


@kernel
def reset_weight(stack: Stack, view: int, weight: float) -> None:
    """Forgets what was learned about one weight. The views that it overlaps with take over its old value."""
    covariance, gain = stack.covariance, stack.gain
    for other in range(stack.views):
        gain[other] = covariance[other, view] / covariance[view, view]
    old, variance = stack.weights[view], covariance[view, view]
    for row in range(stack.views):
        stack.weights[row] -= gain[row] * old
        for column in range(stack.views):
            kept = row != view and column != view
            covariance[row, column] = covariance[row, column] - gain[row] * gain[column] * variance if kept else 0.0
    stack.weights[view], covariance[view, view] = weight, stack.first_variances[view]
