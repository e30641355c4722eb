"""The prior, which is free of units, and the building of factors under it.

Each scatter leans towards the pooled covariance, and the pooled covariance towards its diagonal. Building costs O(d³),
so it happens on a schedule counted in samples, and rank-one updates carry the factors in between.
"""

import math

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, fma, larger, load, root, smaller, spread, store, where_positive
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.triangles import cell, factorise, panel
from streambayes.models.views.gaussians.density import Gaussians, peak

_TINY = 1e-290
_SURE = 8.0
_WIDEST = 100.0
"""Once a weight of `_SURE` is behind a class's own variance, its prior is at most this many times that."""
_FEW = 16
"""The pull towards the diagonal weakens once this many features say no more than one would."""


@kernel
def pool(view: Gaussians, sample: Sample, classes: int, reference: Gaussians) -> None:
    """Works out the prior from the statistics as they stand, and when to do so next."""
    scatters, units = 1 if view.tied else classes, classes * view.components
    scale, mass = sample.line, 0.0
    # A class fades only when it is next learned. Here it counts as if it had.
    left = view.left
    for scatter in range(scatters):
        left[scatter] = 1.0
        if not view.own_clock:
            left[scatter] = math.exp2((view.scatter_times[scatter] - view.clock) * view.scatter_fading)
        mass += view.masses[scatter] * left[scatter]
    for slot in range(0, sample.size, WIDTH):
        weight = centre = between = squares = span = spread(0.0)
        for unit in range(units):
            weight = weight + load(view.seen[unit], slot)
            centre = fma(load(view.seen[unit], slot), load(view.means[unit], slot), centre)
        weight = larger(weight, _TINY)
        centre = centre / weight
        for unit in range(units):
            seen = load(view.seen[unit], slot)
            mean = where_positive(seen, load(view.means[unit], slot), centre)
            store(view.means[unit], slot, mean)
            between = fma(seen / weight * (mean - centre), mean - centre, between)
        for scatter in range(scatters):
            squares = fma(left[scatter], load(view.squares[scatter], slot), squares)
            span = fma(left[scatter], load(view.spans[scatter], slot), span)
        span = larger(span, _TINY)
        # Where no class has varied within itself, only the gaps between classes give a scale.
        variance = where_positive(squares, squares / span, between / (4 + 4 * span / view.one))
        variance = fma(view.floor, load(reference.pooled_variance, slot), variance)
        store(view.pooled_variance, slot, larger(variance, _TINY))
        store(view.between, slot, between)
        store(scale, slot, 1 / root(span))

    if view.loosens and sample.live_count > _FEW:
        view.pull = _pull(view, sample, scatters, mass / view.one - classes)
    correlated = mass / (mass + view.ridge * view.pull * sample.live_count * view.one)
    for column in range(0, 0 if view.diagonal else sample.size, WIDTH):
        for row in range(min(column + WIDTH, sample.size)):
            at = panel(column) + row * WIDTH
            summed = spread(0.0)
            for scatter in range(scatters):
                summed = fma(left[scatter], load(view.scatters[scatter], at), summed)
            store(view.pooled, at, summed * scale[row] * load(scale, column) * correlated)
    view.due = view.clock + 1 + min(view.age // 4, 256 + 4 * scatters * sample.size)


@kernel
def _pull(view: Gaussians, sample: Sample, scatters: int, freedom: float) -> float:
    """From how many features each one repeats: the sum of its squared correlations, less what chance gives."""
    left, scales, repeats = view.left, sample.white, 0.0
    for row in range(sample.size):
        squares = _TINY
        for scatter in range(scatters):
            squares += left[scatter] * view.squares[scatter, row]
        scales[row] = sample.live[row] / math.sqrt(squares)
        for column in range(row):
            summed, at = 0.0, cell(row, column)
            for scatter in range(scatters):
                summed += left[scatter] * view.scatters[scatter, at]
            repeats += 2 * min(1.0, (summed * scales[row] * scales[column]) ** 2)
    repeats = (repeats / sample.live_count - (sample.live_count - 1) / max(freedom, 1.0)) / (1 - 1 / max(freedom, 2.0))
    return (_FEW / max(_FEW, 1 + repeats)) ** 3


@kernel
def build(view: Gaussians, sample: Sample, scatter: int) -> None:
    """Builds one scatter's factor under the current prior."""
    size = sample.size
    strength = max(view.strength + view.strength_per_feature * sample.live_count, 1e-100) * view.one
    strength *= view.pull if view.tied else 1.0
    weight = view.masses[scatter] + strength
    scale, lean, diagonal, pivots = sample.shares, sample.line, sample.white, sample.residual
    for slot in range(0, size, WIDTH):
        live, span = load(sample.live, slot), load(view.spans[scatter], slot)
        # A class that has never seen a feature takes it to be spread as it is over all classes.
        prior = load(view.pooled_variance, slot) + where_positive(span, 0.0, load(view.between, slot))
        squares, wide = load(view.squares[scatter], slot), prior
        if view.own_clock:  # Another class that is far wider must not swamp a short memory.
            widest = where_positive(
                span - _SURE * view.one, where_positive(squares, squares / span * _WIDEST, prior), prior
            )
            prior = smaller(prior, widest)
        store(lean, slot, root(prior / wide))
        variance = fma(strength / (span + strength), prior, squares / (span + strength)) * (1 + view.nugget)
        entry = smaller(larger(variance, larger(prior * 1e-18, _TINY)) * weight, 1e306)
        store(diagonal, slot, entry)
        store(pivots, slot, live * entry * 1e-13)
        store(view.precisions[scatter], slot, where_positive(live, 1 / entry, 0.0))
        store(scale, slot, live * root(weight / (span + strength)))

    log_determinant = 0.0
    if view.diagonal:
        for slot in range(size):
            log_determinant += math.log(diagonal[slot]) if sample.live[slot] else 0.0
    else:
        for column in range(0, size, WIDTH):
            for row in range(min(column + WIDTH, size)):
                at = panel(column) + row * WIDTH
                prior = load(view.pooled, at) * lean[row] * load(lean, column)
                entries = fma(strength, prior, load(view.scatters[scatter], at))
                store(sample.triangle, at, entries * scale[row] * load(scale, column))
                if row >= column:
                    sample.triangle[at + row - column] = diagonal[row]
        log_determinant = factorise(sample.triangle, size, pivots, view.factors[scatter], sample.line)

    view.totals[scatter] = weight
    view.priors_left[scatter] = 1.0
    view.freedoms[scatter] = view.freedom if view.freedom else weight / view.one + 1
    view.levels[scatter] = 0.5 * (sample.live_count * math.log(weight) - log_determinant)
    if not view.freedom:
        view.levels[scatter] += peak(weight / view.one + 1, sample.live_count)
