"""Moves the directions towards the principal ones, and estimates the loadings and the noise.

The view never holds the scatter `S`, only its product with the probes, `Y = S P`. That gives Nyström's approximation
`W Wᵀ = Y (Pᵀ Y)⁻¹ Yᵀ`, and what it leaves of the diagonal is the noise. The next directions are `Y` made orthonormal,
which is a step of subspace iteration. A move costs features × directions², so it follows a schedule counted in samples.
"""

import math

import numpy as np

from streambayes.compiled.functions import log
from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, fma, larger, load, root, smaller, spread, store, total, where_positive
from streambayes.models.kernels.projection import DIRECTIONS, Projection
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.triangles import cell, factorise
from streambayes.models.kernels.vectors import assign, combine, dot, dots, mix, multiply, subtract
from streambayes.models.views.factors.learning import fade, scrambled
from streambayes.models.views.factors.scoring import Factors, class_mean, clipped, factorise_gram
from streambayes.models.views.gaussians.density import Gaussians

_TINY = 1e-290
_MEMORY = 4000.0
"""In samples: the most that stand behind the scatter."""
_LONGEST_WAIT = 512
_NOISE_AGEING = 4
"""A sample's weight in the noise grows with this power of its number. What early directions missed must not linger."""
_LEAST_NOISE = 1e-7
"""As a share of the feature's variance."""
_SHARED_NOISE = 0.1
"""Each feature's share of noise is raised by this much of the typical one."""
_CHANCE = 1.5
"""A feature is relevant once its class means differ this many times more than by chance."""
_LEAST_RELEVANCE = 0.02


@kernel
def seed(
    view: Factors, steady: Gaussians, projection: Projection, sample: Sample, samples: np.ndarray, classes: int
) -> None:
    """Takes over from the steady view of a narrow model, and finds the directions of its pooled scatter."""
    size, small = projection.old_size, projection.coordinates
    small.size, view.seeded = DIRECTIONS, 1
    for label in range(classes):
        assign(view.means[label], steady.means[label], size)
        assign(view.seen[label], steady.seen[label], size)
        assign(projection.old_means[label], steady.means[label], size)
        mix(view.squares, 1.0, steady.squares[label], 1.0, size)
        mix(view.spans, 1.0, steady.spans[label], 1.0, size)
        view.mass += steady.masses[label]
        view.counts[label] = samples[label]
    assign(view.noise_spans, view.spans, size)
    view.clock = view.age = steady.clock
    view.powers[1] = 0.005
    _pool(view, sample, classes)
    for _ in range(3 if size else 0):
        _choose(view, projection, sample, classes)
        for direction in range(DIRECTIONS):
            assign(view.probes[direction], view.spare[direction], sample.size)
        for row in range(size):
            for column in range(size):
                view.row[column], at = 0.0, cell(row, column)
                for label in range(classes):
                    view.row[column] += steady.scatters[label, at]
            dots(view.probes, DIRECTIONS, view.row, size, small.line)
            for direction in range(DIRECTIONS):
                view.sketch[direction, row] = small.line[direction]


@kernel
def move(view: Factors, projection: Projection, sample: Sample, classes: int, from_features: bool) -> None:
    """Also tells `projection` how the coordinates change. With `from_features`, the old ones are the features."""
    size, small = sample.size, projection.coordinates
    if not from_features:
        projection.old_size = DIRECTIONS
        _project_means(view, size, classes, projection.old_means)
    if view.imposed:
        assign(sample.shares, view.row, size)
    fade(view, size, min(1.0, _MEMORY / max(1.0, _samples(view, classes, size))))
    _split(view, small, size)
    _pool(view, sample, classes)
    if view.imposed:
        assign(view.centre, sample.shares, size)
    else:
        _choose(view, projection, sample, classes)

    wait = 1 + min(
        view.age * view.age // (6 * view.age + 1500), _LONGEST_WAIT
    )  # At first none, then a sixth of the age.
    noise_kept = ((view.age + 1) / (view.age + 1 + wait)) ** _NOISE_AGEING
    mass, factor, overlaps = view.mass + _TINY, view.gap_factors[0], small.residual
    ranks, small.live_count = (view.clock - classes) / 2, 0
    for row in range(DIRECTIONS):
        probe = view.spare[row]
        assign(view.probes[row], probe, size)
        dots(view.loadings, DIRECTIONS, probe, size, overlaps)
        multiply(view.row, probe, view.noise, size)
        dots(view.spare, DIRECTIONS, view.row, size, projection.unexplained[row])
        mix(projection.unexplained[row], 1 / mass, overlaps, 0.0, DIRECTIONS)
        combine(view.loadings, DIRECTIONS, overlaps, size, view.sketch[row])
        mix(view.sketch[row], 1.0, view.row, noise_kept, size)
        if from_features:
            assign(projection.mapping[row], probe, projection.old_size)
            mix(projection.unexplained[row], 0.0, overlaps, 0.0, DIRECTIONS)
        for column in range(0 if from_features else DIRECTIONS):
            projection.mapping[row, column] = 0.0
            for loading in range(column, DIRECTIONS):
                projection.mapping[row, column] += overlaps[loading] * factor[cell(column, loading)]
        small.live[row] = row < ranks and dot(probe, view.sketch[row], size) > 1e-10 * mass
        small.live_count += small.live[row] > 0
    _project_means(view, size, classes, projection.new_means)
    _whiten(view, sample, classes, noise_kept)
    factorise_gram(view, sample.live, size, small, view.factors)
    projection.moved, projection.mass, view.imposed = 1, view.mass, 0
    view.due = view.clock + wait


@kernel
def _samples(view: Factors, classes: int, size: int) -> float:
    """The scatter's weight, in samples of average weight."""
    heaviest = spread(_TINY)
    for slot in range(0, size, WIDTH):
        seen = spread(0.0)
        for label in range(classes):
            seen = seen + load(view.seen[label], slot)
        heaviest = larger(heaviest, seen)
    return view.mass / (total(heaviest) / WIDTH) * view.clock


@kernel
def _project_means(view: Factors, size: int, classes: int, means: np.ndarray) -> None:
    for label in range(classes):
        for slot in range(0, size, WIDTH):
            store(view.row, slot, class_mean(view, label, slot) - load(view.centre, slot))
        dots(view.probes, DIRECTIONS, view.row, size, means[label])
        for slot in range(0, DIRECTIONS, WIDTH):
            store(means[label], slot, clipped(load(means[label], slot), 1e30))


@kernel
def _split(view: Factors, small: Sample, size: int) -> None:
    """Splits the scatter into `loadings` and `noise`, both in the features' own units."""
    factor, trace = view.gap_factors[0], _TINY
    for row in range(DIRECTIONS):
        dots(view.probes, row + 1, view.sketch[row], size, small.line)
        for column in range(row + 1):
            view.matrix[cell(row, column)] = small.line[column]
        trace += abs(small.line[row])
    for row in range(DIRECTIONS):
        small.white[row] = 1e-13 * trace
        view.matrix[cell(row, row)] += 1e-13 * trace
    factorise(view.matrix, DIRECTIONS, small.white, factor, small.line)
    assign(view.noise, view.squares, size)
    for row in range(DIRECTIONS):
        for column in range(row + 1):
            small.line[column] = factor[cell(column, row)]
        loading = view.loadings[row]
        combine(view.sketch, row + 1, small.line, size, loading)
        for slot in range(0, size, WIDTH):  # Rounding must not let the loadings explain more than there is.
            noise = load(view.noise, slot)
            lanes = clipped(load(loading, slot), root(noise))
            store(loading, slot, lanes)
            store(view.noise, slot, larger(noise - lanes * lanes, 0.0))


@kernel
def _pool(view: Factors, sample: Sample, classes: int) -> None:
    """Works out each feature's centre and its variances within and between classes."""
    for slot in range(0, sample.size, WIDTH):
        weight, centre, between = spread(_TINY), spread(0.0), spread(0.0)
        for label in range(classes):
            weight = weight + load(view.seen[label], slot)
        for label in range(classes):
            centre = fma(load(view.seen[label], slot) / weight, load(view.means[label], slot), centre)
        for label in range(classes):
            offset = load(view.means[label], slot) - centre
            between = fma(load(view.seen[label], slot) / weight * offset, offset, between)
        squares, noise, span = load(view.squares, slot), load(view.noise, slot), load(view.spans, slot) + _TINY
        variance = (squares - noise) / span + noise / (load(view.noise_spans, slot) + _TINY)
        # Where no class has varied within itself, only the gaps between classes give a scale.
        variance = smaller(where_positive(squares, variance, between / (4 + 4 * span)), 1e302)
        store(view.centre, slot, centre)
        store(view.between, slot, between)
        store(view.pooled_variance, slot, larger(variance, _TINY))
        store(view.scales, slot, where_positive(variance * load(sample.live, slot) - _TINY, 1 / root(variance), 0.0))


@kernel
def _choose(view: Factors, projection: Projection, sample: Sample, classes: int) -> None:
    """Writes the next probes to `spare`. They follow the scatter within classes plus that between them."""
    size, overlaps, samples = sample.size, projection.coordinates.line, _TINY
    _project_means(view, size, classes, projection.new_means)
    for label in range(classes):
        samples += view.counts[label]
    for row in range(DIRECTIONS):
        direction = view.spare[row]
        for slot in range(size):  # A trace of every direction fills in for those that the data lacks.
            direction[slot] = 1e-9 * scrambled(row, slot) if view.scales[slot] else 0.0
        for slot in range(0, size, WIDTH):
            lanes = load(view.sketch[row], slot) / (view.mass + _TINY)
            for label in range(classes):
                offset = class_mean(view, label, slot) - load(view.centre, slot)
                lanes = fma(offset, projection.new_means[label, row] * view.counts[label] / samples, lanes)
            store(direction, slot, clipped(lanes * load(view.scales, slot), 1e100) + load(direction, slot))
        length = 0.0
        for _ in range(2):  # Gram-Schmidt needs a second pass to be accurate.
            before = dot(direction, direction, size)
            dots(view.spare, row, direction, size, overlaps)
            subtract(direction, view.spare, row, overlaps, size)
            length = dot(direction, direction, size)
            length = length if length > 1e-26 * before else 0.0
            mix(direction, 1 / math.sqrt(length) if length else 0.0, view.scales, 0.0, size)
            if length > 0.25 * before:
                break
    for row in range(DIRECTIONS):
        multiply(view.spare[row], view.spare[row], view.scales, size)


@kernel
def _whiten(view: Factors, sample: Sample, classes: int, kept: float) -> None:
    """Puts the loadings in units of the noise, and lets that noise fade."""
    size, logs, count, samples = sample.size, spread(0.0), spread(_TINY), 0.0
    for label in range(classes):
        samples += view.counts[label]
    for slot in range(0, size, WIDTH):
        noise, scales, spans = load(view.noise, slot), load(view.scales, slot), load(view.noise_spans, slot)
        share = where_positive(load(view.squares, slot), noise * scales * scales / (spans + _TINY), 1.0) + _LEAST_NOISE
        store(view.row, slot, share)
        logs, count = logs + where_positive(scales, log(share), 0.0), count + where_positive(scales, 1.0, 0.0)
        store(view.squares, slot, load(view.squares, slot) - (1 - kept) * noise)
        store(view.noise_spans, slot, spans * kept)
    typical = math.exp(total(logs) / total(count))
    for slot in range(0, size, WIDTH):
        scales = load(view.scales, slot)
        whiteners = scales / root(smaller(load(view.row, slot) + _SHARED_NOISE * typical, 1.0))
        store(view.whiteners, slot, whiteners)
        store(view.row, slot, whiteners / root(load(view.spans, slot) + _TINY))
        chance = _CHANCE * (classes - 1) / (load(view.between, slot) * scales * scales * samples + _TINY)
        store(view.relevances, slot, larger(1 - chance, _LEAST_RELEVANCE))
    for row in range(DIRECTIONS):
        for slot in range(0, size, WIDTH):
            loading = load(view.loadings[row], slot)
            store(view.loadings[row], slot, where_positive(loading * loading, loading * load(view.row, slot), 0.0))
