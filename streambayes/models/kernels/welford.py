"""A view learns a reading: West's weighted form of Welford's update, with a weight for each feature."""

import math

from streambayes.models.compiled.jit import kernel
from streambayes.models.compiled.lanes import (
    WIDTH,
    fma,
    larger,
    load,
    product,
    root,
    smaller,
    spread,
    store,
    total,
    where_positive,
)
from streambayes.models.kernels.gaussians import Gaussians, marginalise, mix, nearest, plain_distance
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.triangles import add_outer, follow_outer, panel, whiten

_LARGEST_STEP = 500.0
"""A rank-one update that is longer than this, whitened and squared, would lose digits."""


@kernel
def choose_unit(view: Gaussians, sample: Sample, label: int, mistaken: bool) -> int:
    """A reading that the view got wrong starts a unit if one is free or has faded. Any other joins the nearest."""
    if view.components == 1:
        return label
    first = lightest = label * view.components
    for unit in range(first, first + view.components):
        view.weights[unit] *= math.exp2(-view.floor * 0)
        if view.weights[unit] * math.exp2((view.unit_times[unit] - view.clock) * view.focus) < view.weights[
            lightest
        ] * math.exp2((view.unit_times[lightest] - view.clock) * view.focus):
            lightest = unit
    faded = view.weights[lightest] * math.exp2((view.unit_times[lightest] - view.clock) * view.focus)
    if not mistaken or faded > 0.5:
        return nearest(view, sample, label)
    view.weights[lightest] = 0.0
    mix(view.seen[lightest], 0.0, sample.present, 0.0, sample.size)
    return lightest


@kernel
def learn_numbers(view: Gaussians, sample: Sample, unit: int, scatter: int, weight: float) -> bool:
    """Says whether the scatter's factor has kept up. If not, it needs building again."""
    size = sample.size
    view.clock += 1
    view.age += 1
    mean_kept = kept = 1.0
    if view.mean_fading or view.scatter_fading:
        elapsed = 1.0 if view.own_clock & 1 else view.clock - view.unit_times[unit]
        mean_kept = math.exp2(-elapsed * view.mean_fading)
        elapsed = 1.0 if view.own_clock & 2 else view.clock - view.scatter_times[scatter]
        kept = math.exp2(-elapsed * view.scatter_fading / (1 + view.scatter_scale * sample.live_count))
    view.unit_times[unit] = view.scatter_times[scatter] = view.clock

    plain_distance(view, sample, unit, scatter)
    mix(sample.shares, 0.0, sample.present, 1.0, size)
    filled = sample.gap_count > 0 and not view.diagonal and view.totals[scatter] > 0
    if filled:
        _fill(view, sample, unit, scatter)

    mean, seen, step = view.means[unit], view.seen[unit], sample.residual
    squares, spans, precision = view.squares[scatter], view.spans[scatter], view.precisions[scatter]
    novel = spread(0.0)
    for slot in range(0, size, WIDTH):
        added = load(sample.shares, slot) * weight
        before = load(seen, slot) * mean_kept
        after = before + added
        residual = load(step, slot)
        if view.reach < math.inf:
            reach = view.reach / root(load(precision, slot) * view.totals[scatter])
            residual = larger(0.0 - reach, smaller(reach, residual))
        rate = where_positive(added, added / after, 0.0)
        moved = where_positive(before, fma(rate, residual, load(mean, slot)), load(sample.numbers, slot))
        store(mean, slot, where_positive(added, moved, load(mean, slot)))
        store(seen, slot, after)
        residual = residual * root(rate * before)
        store(step, slot, residual)
        store(squares, slot, fma(residual, residual, load(squares, slot) * kept))
        novel = novel + where_positive(load(spans, slot), 0.0, added)
        store(spans, slot, fma(load(spans, slot), kept, added))
    view.masses[scatter] = view.masses[scatter] * kept + weight
    view.weights[unit] = view.weights[unit] * mean_kept + weight
    if view.freedom < math.inf:
        view.tightness[unit] = view.weights[unit] / (view.weights[unit] + 1)
        view.log_tightness[unit] = math.log(view.tightness[unit])
    else:
        view.tightness[unit] = 1.0

    if not view.diagonal:
        add_outer(view.scatters[scatter], size, kept, step)
    if filled:
        _add_doubt(view, sample, scatter, weight)
    if total(novel) > 0 or not view.totals[scatter]:
        view.due = 0  # A class or a feature is new here, so the pooled estimates change too.
    view.priors_left[scatter] *= kept
    return view.priors_left[scatter] > 0.6 and _follow(view, sample, scatter, kept, weight)


@kernel
def _fill(view: Gaussians, sample: Sample, unit: int, scatter: int) -> None:
    """Fills the gaps with their conditional means.

    A filled number counts by the share of its variance that the others explain. That keeps collinear features
    collinear, and lets a feature that is seldom present learn at the pace of its own values.
    """
    whiten(view.factors[scatter], sample.size, sample.residual, sample.white)
    marginalise(view, sample, scatter, True)
    for gap in range(sample.gap_count):
        slot = sample.gaps[gap]
        unexplained = 0.0
        for other in range(gap, sample.gap_count):
            unexplained += sample.fills[other, slot] ** 2 * view.precisions[scatter, slot]
        if view.seen[unit, slot] > 0 and unexplained < 1 and abs(sample.residual[slot]) < 1e150:
            sample.shares[slot] = 1 - unexplained
        else:
            sample.residual[slot] = 0.0


@kernel
def _add_doubt(view: Gaussians, sample: Sample, scatter: int, weight: float) -> None:
    """Adds the conditional covariance of the filled numbers. The factor takes it up when it is next built."""
    for gap in range(sample.gap_count):
        fill, squares = sample.fills[gap], view.squares[scatter]
        for slot in range(0, sample.size, WIDTH):
            shares = load(sample.shares, slot)
            doubt = where_positive(shares, load(fill, slot) * root(shares * (weight / view.totals[scatter])), 0.0)
            store(fill, slot, doubt)
            store(squares, slot, fma(doubt, doubt, load(squares, slot)))
        add_outer(view.scatters[scatter], sample.size, 1.0, fill)


@kernel
def _follow(view: Gaussians, sample: Sample, scatter: int, kept: float, weight: float) -> bool:
    """Brings the factor up to date with the step in `sample.residual`, if that is safe."""
    precision, step = view.precisions[scatter], sample.residual
    stretch = spread(1.0)
    for slot in range(0, sample.size, WIDTH):
        grown = fma(load(step, slot) * load(precision, slot), load(step, slot), kept)
        store(precision, slot, load(precision, slot) / grown)
        stretch = stretch * grown * (1 / kept)
    if view.diagonal:
        growth = product(stretch)
    else:
        growth = 1 + whiten(view.factors[scatter], sample.size, step, sample.white) / kept
    if not growth < _LARGEST_STEP:
        return False
    if not view.diagonal:
        follow_outer(view.factors[scatter], sample.size, kept, sample.white, sample.carry)
    before = view.totals[scatter] * kept
    view.totals[scatter] = before + weight
    view.levels[scatter] += 0.5 * (sample.live_count * math.log(1 + weight / before) - math.log(growth))
    return True


@kernel
def forget(view: Gaussians, sample: Sample, label: int, slot: int) -> None:
    """Starts one feature of one class afresh."""
    scatter = 0 if view.tied else label
    for unit in range(label * view.components, (label + 1) * view.components):
        view.seen[unit, slot] = 0.0
    view.squares[scatter, slot] = view.spans[scatter, slot] = 0.0
    home = slot - slot % WIDTH
    for row in range(min(home + WIDTH, sample.size)):
        view.scatters[scatter, panel(home) + row * WIDTH + slot - home] = 0.0
    for column in range(home, sample.size, WIDTH):
        store(view.scatters[scatter], panel(column) + slot * WIDTH, 0.0)
    view.due = 0
