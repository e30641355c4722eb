"""The factor view's statistics, and the distance of a reading from each class under them.

All classes share one covariance: a few *loadings*, which hold what the features have in common, plus each feature's own
noise. How much to inflate that noise decides the accuracy, and depends on the data. So the view keeps several
*candidates*, and weighs each, at each of eight temperatures, by how well it has predicted.
"""

import math

import numpy as np

from streambayes.compiled.functions import exp, log
from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.lanes import (
    WIDTH,
    Lanes,
    fma,
    larger,
    least,
    load,
    smaller,
    spread,
    store,
    total,
    where_positive,
)
from streambayes.compiled.structs import Struct, real, reals, whole
from streambayes.models.kernels.projection import DIRECTIONS
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.triangles import cell, factorise, whiten
from streambayes.models.kernels.vectors import combine, dots, multiply

INFLATIONS = (3.0, 30.0, 1000.0)
"""Of the noise, in each candidate but the last. That one has no loadings, and favours the features that tell most."""
CANDIDATES = len(INFLATIONS) + 1
_COOLING = 0.4
"""From one temperature to the next."""
_LOSS_KEPT = 1 - 1 / 500
_LEAST_CHANCE = 0.01
"""Bounds the loss from one wrong label."""
_SETTLED = 16
"""In samples. Fewer do not tell what a usual distance is."""


class Factors(Struct):
    clock = whole()
    age = whole()
    """Samples since many features were new."""
    due = whole()
    """The clock at which the directions move next."""
    seeded = whole()
    """Whether it has taken over what the model learned while it was narrow."""

    means = reals("held", "slots")
    seen = reals("held", "slots")
    """The weight behind each mean."""
    counts = reals("classes")
    """The samples of each class. One with missing values counts in part."""
    squares = reals("slots")
    """The diagonal of the scatter within classes."""
    spans = reals("slots")
    """The weight behind each of `squares`."""
    noise_spans = reals("slots")
    """The weight behind the part of `squares` that is noise, which fades faster."""
    mass = real()
    probes = reals("directions", "slots")
    """The directions, each over the features' standard deviations. They give a reading's coordinates."""
    sketch = reals("directions", "slots")
    """The scatter times each probe."""

    # As of the latest time that the directions moved.
    centre = reals("slots")
    pooled_variance = reals("slots")
    between = reals("slots")
    """The variance of the means."""
    scales = reals("slots")
    """One over each standard deviation, or 0 while there is none."""
    whiteners = reals("slots")
    """The same for the noise."""
    relevances = reals("slots")
    """Each squared deviation's weight in the last candidate."""
    loadings = reals("directions", "slots")
    """In units of the noise."""
    factors = reals("inflations", "triangle")
    """Of the loadings' Gram matrix plus each inflation."""

    losses = reals("candidates", "temperatures")
    powers = reals("candidates")
    """For each feature present, the weight of each candidate's log-distance in the evidence."""
    usual = real()
    """The mean log-distance of a sample from its own class."""
    deviation = real()
    judged = whole()
    """The samples behind these two."""

    imposed = whole(stored=False)
    """For a merge: `spare` holds the next probes, and `row` the next centre."""
    spare = reals("directions", "slots", stored=False)
    row = reals("slots", stored=False)
    noise = reals("slots", stored=False)
    gram = reals("triangle", stored=False)
    matrix = reals("triangle", stored=False)
    gap_factors = reals("inflations", "triangle", stored=False)
    """`factors` for the features that the latest reading has."""
    projections = reals("held", "directions", stored=False)
    """The loadings times the latest reading's deviation from each class."""
    logs = reals("candidates", "classes", stored=False)
    """The log of its squared distance for each feature."""
    best = whole(stored=False)


@inlined
def class_mean(view: Factors, label: int, slot: int) -> Lanes:
    """Where a class has not had a feature, it is taken to be average."""
    return where_positive(load(view.seen[label], slot), load(view.means[label], slot), load(view.centre, slot))


@inlined
def clipped(lanes: Lanes, limit: Lanes) -> Lanes:
    return larger(smaller(lanes, limit), 0.0 - limit)


@kernel
def factorise_gram(view: Factors, present: np.ndarray, size: int, small: Sample, factors: np.ndarray) -> None:
    """Writes each candidate's factor for the features present. `small` lends its scratch arrays."""
    for row in range(DIRECTIONS):
        multiply(view.row, view.loadings[row], present, size)
        dots(view.loadings, row + 1, view.row, size, small.line)
        for column in range(row + 1):
            view.gram[cell(row, column)] = small.line[column]
    for candidate in range(len(INFLATIONS)):
        for start in range(0, len(view.gram), WIDTH):
            store(view.matrix, start, load(view.gram, start))
        for row in range(DIRECTIONS):
            view.matrix[cell(row, row)] += INFLATIONS[candidate]
            small.white[row] = INFLATIONS[candidate]
        factorise(view.matrix, DIRECTIONS, small.white, factors[candidate], small.line)


@kernel
def measure(view: Factors, sample: Sample, small: Sample, classes: int, evidence: np.ndarray) -> None:
    """Writes `logs`, `best`, and each class's evidence. Missing features are marginalised exactly."""
    dimensions, factors = max(1, sample.live_count - sample.gap_count), view.factors
    if sample.gap_count:
        factors = view.gap_factors
        factorise_gram(view, sample.present, sample.size, small, factors)
    for label in range(classes):
        squares = relevant = spread(0.0)
        for slot in range(0, sample.size, WIDTH):
            offset = clipped(load(sample.numbers, slot) - class_mean(view, label, slot), 4e150)
            offset = offset * load(sample.present, slot)
            white, scaled = (
                clipped(offset * load(view.whiteners, slot), 1e50),
                clipped(offset * load(view.scales, slot), 1e50),
            )
            store(view.row, slot, white)
            squares, relevant = fma(white, white, squares), fma(scaled * load(view.relevances, slot), scaled, relevant)
        dots(view.loadings, DIRECTIONS, view.row, sample.size, view.projections[label])
        share = view.counts[label] / (view.counts[label] + 1) / dimensions  # A mean of few samples is itself off.
        for candidate in range(len(INFLATIONS)):
            common = whiten(factors[candidate], DIRECTIONS, view.projections[label], small.white)
            view.logs[candidate, label] = max(1e-15 * total(squares), total(squares) - common) * share
        view.logs[CANDIDATES - 1, label] = total(relevant) * share
    for start in range(0, classes, WIDTH):
        summed = spread(0.0)
        for candidate in range(CANDIDATES):
            logs = log(load(view.logs[candidate], start) + 1e-12)
            store(view.logs[candidate], start, logs)
            summed = fma(logs, -view.powers[candidate] * dimensions, summed)
        store(evidence, start, where_positive(load(view.counts, start), summed, -math.inf))
    view.best = 0
    for label in range(classes):
        view.best = label if evidence[label] > evidence[view.best] else view.best


@kernel
def fill(view: Factors, sample: Sample, small: Sample, label: int) -> None:
    """Writes to `row` each feature's expected deviation from a class, given the features that were measured."""
    factor = view.gap_factors[0]
    whiten(factor, DIRECTIONS, view.projections[label], small.white)
    for row in range(DIRECTIONS):
        small.line[row] = 0.0
        for column in range(row, DIRECTIONS):
            small.line[row] += factor[cell(row, column)] * small.white[column]
    combine(view.loadings, DIRECTIONS, small.line, sample.size, view.row)
    for slot in range(0, sample.size, WIDTH):
        whiteners = load(view.whiteners, slot)
        store(view.row, slot, where_positive(whiteners, clipped(load(view.row, slot) / whiteners, 4e150), 0.0))


@kernel
def project(view: Factors, sample: Sample, coordinates: Sample) -> None:
    """Writes a measured reading's coordinates. Missing values are filled in as for the likeliest class."""
    if sample.gap_count:
        fill(view, sample, coordinates, view.best)
    for slot in range(0, sample.size, WIDTH):
        filled = class_mean(view, view.best, slot)
        if sample.gap_count:
            filled = filled + load(view.row, slot)
        numbers = where_positive(load(sample.present, slot), load(sample.numbers, slot), filled)
        store(view.row, slot, clipped(numbers - load(view.centre, slot), 4e150))
    dots(view.probes, DIRECTIONS, view.row, sample.size, coordinates.numbers)
    for slot in range(0, DIRECTIONS, WIDTH):
        store(coordinates.numbers, slot, clipped(load(coordinates.numbers, slot), 1e30))
        store(coordinates.present, slot, 1.0)


@kernel
def judge(view: Factors, sample: Sample, small: Sample, classes: int, label: int) -> None:
    """Charges each candidate its log loss on a measured reading, and notes how far that was from its class."""
    dimensions, temperatures, lowest = sample.live_count - sample.gap_count, small.line, math.inf
    for lane in range(WIDTH):
        temperatures[lane] = temperatures[lane - 1] * _COOLING if lane else 1.0
    for candidate in range(CANDIDATES):
        odds, logs = spread(0.0), view.logs[candidate]
        for other in range(classes):
            if view.counts[other]:
                odds = odds + exp(smaller(load(temperatures, 0) * ((logs[label] - logs[other]) * dimensions), 50.0))
        losses = load(view.losses[candidate], 0) * _LOSS_KEPT - log(1 / odds + _LEAST_CHANCE)
        store(view.losses[candidate], 0, losses)
        lowest = min(lowest, least(losses))
    weight = 0.0
    for candidate in range(CANDIDATES):
        weights = exp(lowest - load(view.losses[candidate], 0))
        view.powers[candidate] = total(weights * load(temperatures, 0))
        weight += total(weights)
    for candidate in range(CANDIDATES):
        view.powers[candidate] /= weight

    rate, excess = max(8 / (view.judged + 8), 1 / 500), view.logs[0, label] - view.usual
    view.judged += 1
    view.usual += rate * excess
    view.deviation += rate * (abs(excess) - view.deviation)


@inlined
def scaled_distance(view: Factors) -> float:
    """A measured reading's squared distance from the likeliest class, spread about 1 as in a narrow model."""
    if view.judged < _SETTLED:
        return 0.0
    return math.exp(min(50.0, 0.4 * (view.logs[0, view.best] - view.usual) / (view.deviation + 1e-9)))
