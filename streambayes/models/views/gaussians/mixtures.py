"""A view with several means for each class, for classes that are not bell-shaped."""

import numpy as np

from streambayes.compiled.functions import log
from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.lanes import (
    WIDTH,
    Lanes,
    counting,
    fma,
    least,
    load,
    smaller,
    spread,
    store,
    total,
    where_equal,
    where_positive,
)
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.vectors import multiply
from streambayes.models.views.gaussians.density import FAR, Gaussians, inputs

_ABREAST = 4 * WIDTH
_FAR_OUT = 4.0
"""A squared distance for each feature."""
_FAR_UNITS = 4
"""The units that a far reading may start. A mistake may start any unit, and takes these last."""
_IDLE_TIME = 1000.0
"""In samples of any class. A unit that nothing joins has faded to half by then, and is free below 0.5."""


@kernel
def weigh_mixtures(view: Gaussians, sample: Sample, classes: int, evidence: np.ndarray) -> None:
    """Writes each class's log-density, a weighted sum of Student t's, up to a constant that the classes share.

    The t's exponent is rounded down to a power of two, so that squaring takes the place of logarithms.
    """
    power, squarings = 2, 1
    while 2 * power <= 0.5 * (view.freedom + sample.live_count - sample.gap_count):
        power, squarings = 2 * power, squarings + 1
    _scale(view, sample)
    for label in range(classes):
        nearest = _measure(view, sample, label)
        density = weight = spread(0.0)
        for start in range(0, view.components, 2 * WIDTH):
            first = (view.freedom + nearest) / (load(view.unit_distances, start) + view.freedom)
            second = (view.freedom + nearest) / (load(view.unit_distances, start + WIDTH) + view.freedom)
            for _ in range(squarings):
                first, second = first * first, second * second
            weights = view.weights[label * view.components + start :]
            density = fma(second, load(weights, WIDTH), fma(first, load(weights, 0), density))
            weight = weight + load(weights, 0) + load(weights, WIDTH)
        evidence[label], view.distances[label] = total(density) / total(weight), nearest
    for start in range(0, classes, WIDTH):
        store(evidence, start, log(load(evidence, start)) - log(load(view.distances, start) + view.freedom) * power)


@inlined
def _scale(view: Gaussians, sample: Sample) -> None:
    """Writes to `sample.line` what `_measure` multiplies each square by."""
    multiply(sample.line, view.precisions[0], sample.present, sample.size)


@inlined
def _measure(view: Gaussians, sample: Sample, label: int) -> float:
    """Writes the squared distance from each of a class's units, in standard deviations, and returns the least."""
    means, scales, numbers = view.abreast[label], sample.line, inputs(view, sample)
    nearest, weights = spread(FAR), view.weights[label * view.components :]
    for start in range(0, view.components, _ABREAST):
        a = b = c = d = spread(0.0)
        for slot in range(sample.size):
            row, number, scale = means[slot][start:], numbers[slot], scales[slot]
            a, b = _add_square(a, load(row, 0) - number, scale), _add_square(b, load(row, WIDTH) - number, scale)
            c = _add_square(c, load(row, 2 * WIDTH) - number, scale)
            d = _add_square(d, load(row, 3 * WIDTH) - number, scale)
        a, b = _note(view, weights, start, a), _note(view, weights, start + WIDTH, b)
        c, d = _note(view, weights, start + 2 * WIDTH, c), _note(view, weights, start + 3 * WIDTH, d)
        nearest = smaller(smaller(smaller(a, b), smaller(c, d)), nearest)
    return least(nearest)


@inlined
def _add_square(summed: Lanes, step: Lanes, scale: float) -> Lanes:
    return fma(step * scale, step, summed)


@inlined
def _note(view: Gaussians, weights: np.ndarray, start: int, squares: Lanes) -> Lanes:
    distances = where_positive(load(weights, start), smaller(squares * view.totals[0], 0.5 * FAR), FAR)
    store(view.unit_distances, start, distances)
    return distances


@kernel
def choose_unit(view: Gaussians, sample: Sample, label: int, mistaken: bool) -> int:
    """A mistaken or far reading starts a unit if one is free. Any other joins the nearest."""
    _scale(view, sample)
    first, nearest = label * view.components, _measure(view, sample, label)
    far_out = nearest > _FAR_OUT * (sample.live_count - sample.gap_count)
    faintest, units, free = spread(0.5), spread(0.0), view.components if mistaken else _FAR_UNITS * far_out
    for start in range(0, free, WIDTH):
        idle = (view.clock - load(view.unit_times, first + start)) / _IDLE_TIME
        weights = where_positive(free - counting(start), load(view.weights, first + start) / (1 + idle * idle), 1.0)
        faintest, units = smaller(weights, faintest), where_positive(weights - faintest, units, counting(start))
    if least(faintest) < 0.5:
        lightest = first - int(least(where_equal(faintest, least(faintest), 0.0 - units, 0.0)))
        view.weights[lightest] = 0.0
        for slot in range(0, sample.size, WIDTH):
            store(view.seen[lightest], slot, 0.0)
        return lightest
    found = spread(view.components)
    for start in range(0, view.components, WIDTH):
        found = smaller(where_equal(load(view.unit_distances, start), nearest, counting(start), found), found)
    return first + int(least(found)) % view.components


@kernel
def transpose_means(view: Gaussians, sample: Sample, first: int, end: int) -> None:
    """Copies the means of some units to `abreast`."""
    for unit in range(first, end):
        means, component = view.abreast[unit // view.components], unit % view.components
        for slot in range(sample.size):
            means[slot, component] = view.means[unit, slot]
