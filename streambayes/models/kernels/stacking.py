"""Weighs the views by what they have foretold.

Each view gives each class a *doubt*: how far its log-likelihood falls short of the best class's, squashed so that no
view can veto. A class's log-probability is minus the weighted sum of its doubts. The weights are a logistic regression,
kept current by a Kalman filter, so views that repeat each other share their weight and the result stays calibrated.
"""

import math

import numpy as np

from streambayes.models.compiled.jit import kernel
from streambayes.models.compiled.lanes import WIDTH, fma, larger, load, spread, store, total
from streambayes.models.compiled.structs import Struct, real, reals, whole

GRAIN = 1000.0
"""A memo holds `1 + GRAIN * doubt` as a 16-bit integer, and 0 for a class that was not yet known."""


class Stack(Struct):
    views = whole(stored=False)
    ceiling = real(20.0, stored=False)
    drift = real(0.001, stored=False)
    firmness = real(0.25, stored=False)
    least = real(0.0, stored=False)
    patience = real(8.0, stored=False)
    handover = real(1.0, stored=False)
    start = reals("views", stored=False)
    looseness = reals("views", stored=False)
    heirs = reals("views", stored=False)
    """For each view, the one that takes over its weight when labels stop."""

    weights = reals("views")
    covariance = reals("views", "views")
    gap = real()
    """The usual number of readings between labels."""

    current = reals("views", stored=False)
    contrast = reals("views", stored=False)
    gain = reals("views", stored=False)


@kernel
def record(stack: Stack, evidence: np.ndarray, learned: np.ndarray, classes: int, doubts: np.ndarray) -> None:
    """Turns each view's log-likelihoods into doubts, by class and then by view."""
    views, ceiling = stack.views, stack.ceiling
    for view in range(views):
        logs, best = evidence[view], -math.inf
        for label in range(classes):
            best = max(best, logs[label] if learned[label] else best)
        for label in range(classes):
            short = min(1e9, best - logs[label])
            doubts[label * views + view] = int(1.5 + GRAIN * ceiling * short / (ceiling + short)) * learned[label]


@kernel
def blend(stack: Stack, doubts: np.ndarray, classes: int, idle: int, logs: np.ndarray) -> None:
    """Writes each class's log-probability, up to a constant. `idle` readings have come since the last label."""
    views, weights = stack.views, stack.weights
    if idle:
        weights = stack.current
        stale = 1 - 1 / (1 + (idle / (stack.patience * (1 + stack.gap))) ** 2)
        short = 0.0
        every = 1e-9
        for view in range(views):
            weights[view] = stack.weights[view]
            every += abs(weights[view])
            if stack.heirs[view] != view and view != 4:
                short += abs(weights[view])
        for view in range(views):
            moved = stale * stack.weights[view]
            if view == 4:
                moved *= min(1.0, stack.handover * short / every)
            weights[view] -= moved
            if stack.heirs[view] >= 0:
                weights[int(stack.heirs[view])] += moved
    for label in range(classes):
        doubt = 0.0
        for view in range(views):
            doubt += weights[view] * doubts[label * views + view]
        logs[label] = doubt * (-1 / GRAIN) if doubts[label * views] else -math.inf


@kernel
def reweigh(stack: Stack, doubts: np.ndarray, chances: np.ndarray, classes: int, label: int, weight: float) -> None:
    """One Kalman step on the true class against the rest, from the doubts that were really held."""
    views, contrast, gain, weights = stack.views, stack.contrast, stack.gain, stack.weights
    miss = 1 - chances[label]
    if miss < 1e-3:
        return
    for view in range(views):
        rivals = 0.0
        for other in range(classes):
            rivals += chances[other] * (doubts[other * views + view] - doubts[label * views + view])
        contrast[view] = rivals / (miss * GRAIN)
    spread_out = spread(0.0)
    for start in range(0, views, WIDTH):
        lanes = spread(0.0)
        for view in range(views):
            lanes = fma(contrast[view], load(stack.covariance[view], start), lanes)
        store(gain, start, lanes)
        spread_out = fma(lanes, load(contrast, start), spread_out)
    curvature = weight * miss * max(1 - miss, stack.firmness)
    damping = 1 / (1 + curvature * total(spread_out))
    drift = stack.drift * curvature
    drift = drift / (1 + drift)
    for start in range(0, views, WIDTH):
        lanes = load(gain, start)
        moved = fma(weight * miss * damping, lanes, load(weights, start))
        store(weights, start, larger(moved, stack.least))
        for view in range(views):
            row = stack.covariance[view]
            store(row, start, (load(row, start) - lanes * gain[view] * (curvature * damping)) * (1 - drift))
    for view in range(views):
        stack.covariance[view, view] += drift * stack.looseness[view]
