"""Welford's update backwards. It is exact for a complete reading, unless that was an outlier long ago."""

import math

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, fma, larger, load, root, smaller, store, where_positive
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.triangles import panel, whiten
from streambayes.models.views.gaussians.density import Gaussians, residual
from streambayes.models.views.gaussians.shrinkage import build
from streambayes.models.views.gaussians.welford import fill

_DUST = 1e-9
"""What is left of a weight counts as nothing below this share of it."""


@kernel
def _key(sample: Sample, unit: int) -> float:
    """Tells one sample from another."""
    key = unit + 1.0
    for slot in range(sample.size):
        key += sample.numbers[slot] * math.sqrt(sample.columns[slot] + 2.0)
    return key


@kernel
def note_outlier(view: Gaussians, sample: Sample, unit: int, weight: float) -> None:
    """Right after learning: works the numbers that were really learned out of the step in `sample.residual`."""
    if len(view.outlier_keys):
        place = view.outlier_count % len(view.outlier_keys)
        view.outlier_count += 1
        view.outlier_keys[place] = _key(sample, unit)
        for slot in range(0, sample.size, WIDTH):
            seen = load(view.seen[unit], slot)
            beyond = load(sample.residual, slot) * root(larger(seen - weight, 0.0) / (weight * seen))
            store(view.outliers[place], slot, load(view.means[unit], slot) + where_positive(seen, beyond, 0.0))


@kernel
def _recall_outlier(view: Gaussians, sample: Sample, unit: int) -> bool:
    """Rewrites the residual as it was learned, if the ring still has the sample."""
    key = _key(sample, unit)
    for place in range(len(view.outlier_keys)):
        if view.outlier_keys[place] == key:
            for slot in range(0, sample.size, WIDTH):
                learned = load(view.outliers[place], slot) - load(view.means[unit], slot)
                store(sample.residual, slot, learned * load(sample.present, slot))
            view.outlier_keys[place] = 0.0
            return True
    return False


@kernel
def unlearn_numbers(view: Gaussians, sample: Sample, unit: int, weight: float, faded: float, clipped: bool) -> None:
    """The reading has `weight` left in the mean, and `faded` times that in the scatter."""
    size, scatter = sample.size, 0 if view.tied else unit
    build(view, sample, scatter)
    residual(view, sample, unit)
    clipped = clipped and not _recall_outlier(view, sample, unit)
    for slot in range(0, size, WIDTH):
        store(sample.shares, slot, load(sample.present, slot))
    if sample.gap_count and not view.diagonal:
        fill(view, sample, unit, scatter)

    mean, seen, spans, step = view.means[unit], view.seen[unit], view.spans[scatter], sample.residual
    # A number that was held back at `reach` added this share of its feature's matrix, and none can have added more.
    most = 1 / (1 + max(view.totals[scatter] - weight, 0.0) / (weight * view.reach**2))
    for slot in range(0, size, WIDTH):
        before = load(seen, slot)
        removed = smaller(load(sample.shares, slot) * weight, before)
        after = where_positive(before * (1 - _DUST) - removed, before - removed, 0.0)
        deviation = where_positive(after, load(step, slot) * root(removed * before / after), 0.0)
        if clipped:
            reach = root(most / load(view.precisions[scatter], slot))
            deviation = larger(0.0 - reach, smaller(reach, deviation))
        store(mean, slot, load(mean, slot) - where_positive(after, deviation * root(removed / before / after), 0.0))
        store(seen, slot, after)
        store(step, slot, deviation * math.sqrt(faded))
        span = load(spans, slot)
        store(spans, slot, where_positive(span * (1 - _DUST) - removed * faded, span - removed * faded, 0.0))
    view.weights[unit] = _left(view.weights[unit], weight)
    view.masses[scatter] = _left(view.masses[scatter], weight * faded)

    kept = 1.0
    if not view.diagonal and (sample.gap_count or view.reach < math.inf):
        kept = _possible_share(view, sample, scatter)
    squares = view.squares[scatter]
    for slot in range(0, size, WIDTH):
        left = fma(load(step, slot) * -kept, load(step, slot), load(squares, slot))
        store(squares, slot, where_positive(left - load(squares, slot) * 1e-14, left, 0.0))
    for column in range(0, 0 if view.diagonal else size, WIDTH):
        for row in range(min(column + WIDTH, size)):
            at, bound = panel(column) + row * WIDTH, root(load(squares, column)) * math.sqrt(squares[row])
            left = fma(load(step, column), -kept * step[row], load(view.scatters[scatter], at))
            store(view.scatters[scatter], at, larger(0.0 - bound, smaller(bound, left)))
    view.due = 0


@kernel
def _possible_share(view: Gaussians, sample: Sample, scatter: int) -> float:
    """How much of the step in `sample.residual` can leave the scatter, with no variance falling below 0.

    Where numbers were filled in or held back, the step is only a guess at the one that was added.
    """
    step, copy, strengths = sample.residual, sample.basis[0], (view.strength, view.strength_per_feature)
    for slot in range(0, sample.size, WIDTH):
        store(copy, slot, load(step, slot))
    view.strength, view.strength_per_feature = 1e-6 * view.strength, 0.0
    build(view, sample, scatter)
    view.strength, view.strength_per_feature = strengths
    for slot in range(0, sample.size, WIDTH):
        store(step, slot, load(copy, slot))
    length = whiten(view.factors[scatter], sample.size, step, sample.white)
    return 1.0 if length <= 1 else 1 / length if length < math.inf else 0.0


@kernel
def _left(weight: float, removed: float) -> float:
    return weight - removed if weight * (1 - _DUST) > removed else 0.0
