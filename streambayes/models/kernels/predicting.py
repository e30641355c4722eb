"""From a reading to each class's chance. Nothing here changes what is stored.

A model is a list of views, each of which gives every class a log-likelihood or a log-prior. Without a stack they add up
by Bayes' rule.
"""

import math

import numpy as np

from streambayes.compiled.functions import exp
from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.lanes import (
    WIDTH,
    counting,
    larger,
    least,
    load,
    spread,
    store,
    total,
    where_equal,
    where_positive,
)
from streambayes.models.kernels.crowding import crowding
from streambayes.models.kernels.glitches import screen
from streambayes.models.kernels.novelty import BINS, oddness, rarity, share_odder
from streambayes.models.kernels.sample import gather, has_number
from streambayes.models.kernels.squashing import squash
from streambayes.models.kernels.stacking import blend, blend_unordered, doubt, drift
from streambayes.models.kernels.workspace import Engine
from streambayes.models.views import score_view
from streambayes.models.views.gaussians.density import FAR, gaussians_at

_ESTABLISHED = 10.0


@kernel
def assess(engine: Engine) -> None:
    """Has every view score the reading, and measures how odd it is."""
    sample, stack, classes, evidence = engine.sample, engine.stack, engine.classes, engine.evidence
    gather(sample, engine.reading)
    engine.screened = absurd = stack.views > 0 and screen(engine.gate, sample, classes)
    if stack.views and not engine.projection.wide:
        squash(sample)
    dimensions = sample.live_count - sample.gap_count
    engine.varying, engine.telling, engine.usable = sample.live_count, dimensions, dimensions > 0 or has_number(sample)
    for index in range(len(engine.kinds)):
        engine.silent[index] = 0
        score_view(engine.kinds[index], engine.addresses[index], engine, index)
    engine.result.informed = engine.telling > 0 or (engine.usable and not engine.varying)
    for label in range(len(engine.fixed_priors)):
        evidence[engine.shares, label] = engine.fixed_priors[label]
    doubt(stack, evidence, engine.silent, engine.learned, classes)

    distance = FAR if absurd else 0.0
    if dimensions and not absurd:
        distance = _distance(engine, engine.steady)
        drifted = drift(stack) if stack.views else 0.0
        if drifted:  # On a drifting stream, a class may also be where the short memory has it.
            distance += drifted * min(0.0, _distance(engine, stack.drifting) - distance)
        if engine.projection.wide:
            coordinates = max(engine.projection.coordinates.live_count, 1)
            distance = min(FAR, max(distance / coordinates, engine.projection.distance) * dimensions)
        elif stack.views:
            distance *= crowding(sample, gaussians_at(engine.addresses[engine.steady]), dimensions)
    engine.odd = oddness(distance, max(dimensions, 1))
    engine.home = 1 + int(engine.odd * BINS) if dimensions else 0
    engine.fresh, engine.inferred = 1, -1


@kernel
def _distance(engine: Engine, view: int) -> float:
    """The squared distance from the class in which a view finds the reading densest, or in a stack the nearest.

    A class of very few samples among many, such as a misspelt label, is vague enough to absorb anything: it is skipped.
    """
    distances, merits = gaussians_at(engine.addresses[view]).distances, engine.logs
    fewest = max(1.0, min(_ESTABLISHED, 0.05 * engine.clock / engine.classes))
    for start in range(0, engine.classes, WIDTH):
        merit = 0.0 - load(distances, start) if engine.stack.views else load(engine.evidence[view], start)
        store(merits, start, where_positive(fewest - load(engine.samples, start), -math.inf, merit))
    best, _ = _highest(engine, merits)
    return distances[best] if best >= 0 else FAR


@inlined
def _highest(engine: Engine, logs: np.ndarray) -> tuple[int, float]:
    """The first learned class with the highest log, or -1 if all are ruled out, and that log."""
    tops, codes = spread(-math.inf), spread(-1.0)
    for start in range(0, engine.classes, WIDTH):
        found = where_positive(load(engine.learned, start), load(logs, start), -math.inf)
        tops, codes = larger(found, tops), where_positive(found - tops, counting(start), codes)
    top = -least(0.0 - tops)
    return int(least(where_equal(tops, top, codes, math.inf))), top


@kernel
def infer(engine: Engine, idle: int) -> None:
    """Works out each class's chance. Evidence that rules out every class is set aside."""
    if engine.inferred == idle:
        return
    classes, logs, chances, evidence = engine.classes, engine.logs, engine.chances, engine.evidence
    top = 0.0
    for first_view in range(len(evidence) + 1):
        if engine.stack.views:
            blend(engine.stack, classes, idle, logs)
        else:
            for start in range(0, classes, WIDTH):
                summed = spread(0.0)
                for view in range(first_view, len(evidence)):
                    summed = summed + load(evidence[view], start)
                store(logs, start, where_positive(load(engine.learned, start), summed, -math.inf))
        engine.best, top = _highest(engine, logs)
        if engine.best >= 0:
            break
    summed = spread(0.0)
    for start in range(0, classes, WIDTH):
        store(chances, start, exp(load(logs, start) - top))
        summed = summed + load(chances, start)
    for start in range(0, classes, WIDTH):
        store(chances, start, load(chances, start) / total(summed))
    engine.inferred = idle


@kernel
def report(engine: Engine, probabilities: np.ndarray) -> None:
    classes, chances, calibration, result = engine.classes, engine.chances, engine.calibration, engine.result
    result.prediction, result.known, result.odd = engine.best, classes, engine.odd
    result.sensors_alone = engine.best
    if engine.stack.views:
        blend_unordered(engine.stack, classes, engine.inferred)
        result.sensors_alone, _ = _highest(engine, engine.stack.unordered)
    for label in range(len(probabilities)):  # Its caller reads these at once, and would wait for a masked store.
        probabilities[label] = chances[label] if label < classes else 0.0
    engine.odder = share_odder(calibration, engine.odd) if engine.odd else 1.0
    result.typicality, result.rarity = engine.odder, rarity(calibration, engine.odd, engine.odder)
