"""A view learns a reading: West's weighted form of Welford's update, with a weight for each feature."""

import math

from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.lanes import (
    WIDTH,
    Lanes,
    absolute,
    any_positive,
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
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.triangles import add_outer, follow_outer, panel, whiten
from streambayes.models.views.gaussians.density import Gaussians, inputs, plain_length, residual
from streambayes.models.views.gaussians.marginals import marginalise

_LARGEST_STEP = 500.0
"""A rank-one update that is longer than this, whitened and squared, would lose digits."""
_ALL_BUT_ROUNDING = 1 - 1e-9
"""A share that is only rounding would give a feature with no variance yet a tiny one."""
_SETTLED = 16.0
"""Once it has this many samples for each feature, a factor under a prior skips the update for an ordinary one."""


@kernel
def learn_numbers(view: Gaussians, sample: Sample, unit: int, scatter: int, weight: float) -> bool:
    """Says whether some number was held back at `reach`."""
    size = sample.size
    view.clock += 1
    view.age += 1
    mean_kept = kept = 1.0
    if view.own_clock:
        mean_kept = math.exp2(-view.mean_fading)
        kept = math.exp2(-view.scatter_fading / (1 + sample.live_count / 8))
    elif view.mean_fading:
        mean_kept = math.exp2((view.unit_times[unit] - view.clock) * view.mean_fading)
        kept = math.exp2((view.scatter_times[scatter] - view.clock) * view.scatter_fading)
    view.unit_times[unit] = view.scatter_times[scatter] = view.clock

    residual(view, sample, unit)
    for slot in range(0, size, WIDTH):
        store(sample.shares, slot, load(sample.present, slot))
    filled = sample.gap_count > 0 and not view.diagonal and view.totals[scatter] > 0
    if filled:
        fill(view, sample, unit, scatter)

    mean, seen, step = view.means[unit], view.seen[unit], sample.residual
    squares, spans, precision = view.squares[scatter], view.spans[scatter], view.precisions[scatter]
    novel = beyond = spread(0.0)
    for slot in range(0, size, WIDTH):
        added = load(sample.shares, slot) * weight
        before = load(seen, slot) * mean_kept
        after = before + added
        deviation = load(step, slot)
        scale = load(precision, slot) * view.totals[scatter]
        if any_positive(deviation * scale * deviation - 0.99 * view.reach * view.reach):
            reach = view.reach / root(scale)
            beyond = beyond + where_positive(absolute(deviation) - reach, before, 0.0)
            deviation = larger(0.0 - reach, smaller(reach, deviation))
        rate = where_positive(added, added / after, 0.0)
        moved = where_positive(before, fma(rate, deviation, load(mean, slot)), load(inputs(view, sample), slot))
        store(mean, slot, where_positive(added, moved, load(mean, slot)))
        store(seen, slot, after)
        deviation = _bounded(deviation * root(rate * before))
        store(step, slot, deviation)
        store(squares, slot, fma(deviation, deviation, load(squares, slot) * kept))
        novel = novel + where_positive(load(spans, slot), 0.0, added)
        store(spans, slot, fma(load(spans, slot), kept, added))
    view.masses[scatter] = view.masses[scatter] * kept + weight
    view.weights[unit] = view.weights[unit] * mean_kept + weight

    if not view.diagonal:
        add_outer(view.scatters[scatter], size, kept, step)
    if filled:
        _add_uncertainty(view, sample, scatter, weight)
    if total(novel) > 0 or not view.totals[scatter]:
        view.due = 0  # A class or a feature is new here, so the pooled estimates change too.
    view.priors_left[scatter] *= kept
    if view.priors_left[scatter] < 0.5 or not _follow(view, sample, scatter, kept, weight):
        view.priors_left[scatter], view.unbuilt = 0.0, 1
    return total(beyond) > 0


@inlined
def _bounded(step: Lanes) -> Lanes:
    """Keeps the square of the largest number finite, however heavy its weight."""
    return larger(smaller(step, 4e150), -4e150)


@kernel
def fill(view: Gaussians, sample: Sample, unit: int, scatter: int) -> None:
    """Fills the gaps with their conditional means.

    A filled number counts by the share of its variance that the others explain. That keeps collinear features
    collinear, and lets a feature that is seldom present learn at the pace of its own values.
    """
    whiten(view.factors[scatter], sample.size, sample.residual, sample.white)
    marginalise(view.factors[scatter], sample, True, False)
    for gap in range(sample.gap_count):
        slot = sample.gaps[gap]
        unexplained = 0.0
        for other in range(gap, sample.gap_count):
            unexplained += sample.fills[other, slot] ** 2 * view.precisions[scatter, slot]
        most = 1.0 if view.squares[scatter, slot] > 0 else _ALL_BUT_ROUNDING
        if view.seen[unit, slot] > 0 and unexplained < most and abs(sample.residual[slot]) < 1e150:
            sample.shares[slot] = 1 - unexplained
        else:
            sample.residual[slot] = 0.0
    for slot in range(0, sample.size, WIDTH):  # An overflow in the gaps must not reach the numbers that are there.
        own = load(inputs(view, sample), slot) - load(view.means[unit], slot)
        store(sample.residual, slot, where_positive(load(sample.present, slot), own, load(sample.residual, slot)))


@kernel
def _add_uncertainty(view: Gaussians, sample: Sample, scatter: int, weight: float) -> None:
    """Adds the conditional covariance of the filled numbers. The factor takes it up when it is next built."""
    for gap in range(sample.gap_count):
        fill, squares = sample.fills[gap], view.squares[scatter]
        for slot in range(0, sample.size, WIDTH):
            shares = load(sample.shares, slot)
            uncertainty = where_positive(
                shares, _bounded(load(fill, slot) * root(shares * (weight / view.totals[scatter]))), 0.0
            )
            store(fill, slot, uncertainty)
            store(squares, slot, fma(uncertainty, uncertainty, load(squares, slot)))
        add_outer(view.scatters[scatter], sample.size, 1.0, fill)


@kernel
def _follow(view: Gaussians, sample: Sample, scatter: int, kept: float, weight: float) -> bool:
    """Brings the factor up to date with the step in `sample.residual`, if that is safe."""
    precision, step = view.precisions[scatter], sample.residual
    settled = view.freedom < math.inf and weight * _SETTLED * (sample.live_count + WIDTH) < view.totals[scatter]
    if settled and plain_length(view, sample, scatter) < 2 / _SETTLED:
        return True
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
def forget(view: Gaussians, sample: Sample, label: int, slot: int, narrow: float) -> None:
    """Starts one feature of one class afresh. Given a `narrow` range, it does so only in a short memory far wider."""
    scatter = 0 if view.tied else label
    wider = view.squares[scatter, slot] > (5 * narrow) ** 2 * view.spans[scatter, slot]
    if narrow and not (wider and view.own_clock and not view.tied):
        return
    for unit in range(label * view.components, (label + 1) * view.components):
        view.seen[unit, slot] = 0.0
    view.squares[scatter, slot] = view.spans[scatter, slot] = 0.0
    view.due = 0
    if view.diagonal:
        return
    home = slot - slot % WIDTH
    for row in range(min(home + WIDTH, sample.size)):
        view.scatters[scatter, panel(home) + row * WIDTH + slot - home] = 0.0
    for column in range(home, sample.size, WIDTH):
        store(view.scatters[scatter], panel(column) + slot * WIDTH, 0.0)
