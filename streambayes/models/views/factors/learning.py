"""The factor view learns a reading, at a cost of features × directions."""

from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.lanes import WIDTH, fma, larger, load, root, spread, store, total, where_positive
from streambayes.models.kernels.projection import DIRECTIONS
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.vectors import dots, mix
from streambayes.models.views.factors.scoring import Factors, class_mean, clipped, fill

_REACH = 20.0
"""A number is learned as if it lay at most this many standard deviations from the mean."""
_YOUNG = 16
"""In samples. So few give no standard deviation to rely on."""
_SOON = 8


@inlined
def scrambled(direction: int, slot: int) -> float:
    """A fixed number from -0.5 to 0.5 that looks random."""
    bits = (slot * 64 + direction + 1) * 0x5BD1E995 & 0x7FFFFFFF
    bits = (bits ^ bits >> 15) * 0x2C1B3C6D & 0x7FFFFFFF
    return ((bits ^ bits >> 13) * 0x297A2D39 & 0x7FFFFFFF) * 2.0**-31 - 0.5


@kernel
def learn_deviation(view: Factors, sample: Sample, small: Sample, label: int, weight: float) -> None:
    """Welford's update, on a measured reading. A filled number counts by the share of it that the loadings explain."""
    mean, seen, step, size = view.means[label], view.seen[label], view.row, sample.size
    view.clock += 1
    view.age += 1
    if sample.gap_count:
        fill(view, sample, small, label)
    reach = _REACH if view.age > _YOUNG else 1e300
    counted = unscaled = spread(0.0)
    # Filled numbers only confirm the loadings, so they count less where they outnumber the measured ones.
    most = min(1.0, (sample.live_count - sample.gap_count) / max(sample.gap_count, 1)) ** 2
    for slot in range(0, size, WIDTH):
        present, scales, old = load(sample.present, slot), load(view.scales, slot), class_mean(view, label, slot)
        deviation, share = load(sample.numbers, slot) - old, present
        if 0 < sample.gap_count < sample.live_count:
            whiteners = load(view.whiteners, slot)
            unexplained = where_positive(whiteners, scales / whiteners, 1.0)
            deviation = where_positive(present, deviation, load(step, slot))
            share = larger(present, (1 - unexplained * unexplained) * most)
        before, added = load(seen, slot), share * weight
        deviation = where_positive(before, clipped(deviation, reach / scales), deviation)
        rate = where_positive(added, added / (before + added), 0.0)
        moved = where_positive(
            before, fma(rate, deviation, old), where_positive(present, load(sample.numbers, slot), old + deviation)
        )
        store(mean, slot, clipped(moved, 1e150))
        store(seen, slot, before + added)
        deviation = clipped(deviation * root(rate * before), 4e150)
        store(step, slot, deviation)
        store(view.squares, slot, fma(deviation, deviation, load(view.squares, slot)))
        store(view.spans, slot, load(view.spans, slot) + added)
        store(view.noise_spans, slot, load(view.noise_spans, slot) + added)
        counted = counted + share
        unscaled = unscaled + where_positive(scales, 0.0, where_positive(deviation * deviation, 1.0, 0.0))
    view.counts[label] += max(total(counted) / size, 0.1)
    if total(unscaled):
        _admit_features(view, sample, label, weight, total(unscaled))
    view.mass += weight
    if view.counts[label] <= 1:
        view.due = min(view.due, view.clock + _SOON)
    dots(view.probes, DIRECTIONS, step, size, small.line)
    for direction in range(DIRECTIONS):
        mix(view.sketch[direction], 1.0, step, max(-1e100, min(1e100, small.line[direction])), size)


@kernel
def _admit_features(view: Factors, sample: Sample, label: int, weight: float, count: float) -> None:
    """Meets features that deviate for the first time. Where they are many, the directions are found anew."""
    view.due = min(view.due, view.clock + _SOON)
    if 8 * count < sample.live_count:
        return
    view.age = view.due = view.judged = 0
    fade(view, sample.size, min(1.0, _YOUNG * weight / (view.mass + 1e-290)))
    for slot in range(sample.size):
        if not view.scales[slot] and view.row[slot] ** 2 > 1e-290:
            view.centre[slot], view.squares[slot] = sample.numbers[slot], view.row[slot] ** 2
            for direction in range(DIRECTIONS):
                view.probes[direction, slot] = scrambled(direction, slot) / abs(view.row[slot]) * weight**0.5


@kernel
def fade(view: Factors, size: int, kept: float) -> None:
    """Lessens the weight of the scatter. The means keep theirs."""
    view.mass *= kept
    mix(view.squares, kept, view.squares, 0.0, size)
    mix(view.spans, kept, view.spans, 0.0, size)
    mix(view.noise_spans, kept, view.spans, 0.0, size)
    for direction in range(DIRECTIONS):
        mix(view.sketch[direction], kept, view.spans, 0.0, size)


@kernel
def forget(view: Factors, label: int, slot: int) -> None:
    """Starts one feature afresh: its mean in one class, and its part of the shared covariance."""
    view.seen[label, slot] = view.squares[slot] = view.spans[slot] = view.noise_spans[slot] = 0.0
    view.scales[slot] = view.whiteners[slot] = 0.0
    for direction in range(DIRECTIONS):
        view.probes[direction, slot] = view.sketch[direction, slot] = 0.0
    view.due = 0
