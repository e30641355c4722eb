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
    totals,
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
    measure(view, sample, 0, classes)
    densities, masses = sample.sums[0], sample.sums[1]
    for first in range(0, classes, WIDTH):
        for lane in range(min(WIDTH, classes - first)):
            density, mass = _sum_units(view, first + lane, squarings)
            store(densities[lane], 0, density)
            store(masses[lane], 0, mass)
        density = where_positive(classes - counting(first), totals(densities) / totals(masses), 0.0)
        store(evidence, first, log(density) - log(load(view.distances, first) + view.freedom) * power)


@inlined
def _sum_units(view: Gaussians, label: int, squarings: int) -> tuple[Lanes, Lanes]:
    """The weighted densities of a class's units over that of the nearest, and their weights."""
    distances, nearest = view.unit_distances[label], view.freedom + view.distances[label]
    density = mass = spread(0.0)
    for start in range(0, view.components, _ABREAST):
        row, weights = distances[start:], view.weights[label * view.components + start :]
        a, b = nearest / (load(row, 0) + view.freedom), nearest / (load(row, WIDTH) + view.freedom)
        c, d = nearest / (load(row, 2 * WIDTH) + view.freedom), nearest / (load(row, 3 * WIDTH) + view.freedom)
        for _ in range(squarings):
            a, b, c, d = a * a, b * b, c * c, d * d
        density = fma(b, load(weights, WIDTH), fma(a, load(weights, 0), density))
        density = fma(d, load(weights, 3 * WIDTH), fma(c, load(weights, 2 * WIDTH), density))
        mass = mass + load(weights, 0) + load(weights, WIDTH) + load(weights, 2 * WIDTH) + load(weights, 3 * WIDTH)
    return density, mass


@kernel
def measure(view: Gaussians, sample: Sample, first: int, end: int) -> None:
    """For some classes, writes the squared distance from each unit in standard deviations, and the least of them."""
    scales, numbers = sample.line, inputs(view, sample)
    multiply(scales, view.precisions[0], sample.present, sample.size)
    for label in range(first, end):
        means, nearest = view.abreast[label], spread(FAR)
        for start in range(0, view.components, _ABREAST):
            a = b = c = d = spread(0.0)
            for slot in range(sample.size):
                row, number, scale = means[slot][start:], numbers[slot], scales[slot]
                a, b = _add_square(a, number - load(row, 0), scale), _add_square(b, number - load(row, WIDTH), scale)
                c = _add_square(c, number - load(row, 2 * WIDTH), scale)
                d = _add_square(d, number - load(row, 3 * WIDTH), scale)
            a, b = _note(view, label, start, a), _note(view, label, start + WIDTH, b)
            c, d = _note(view, label, start + 2 * WIDTH, c), _note(view, label, start + 3 * WIDTH, d)
            nearest = smaller(smaller(smaller(a, b), smaller(c, d)), nearest)
        view.distances[label] = least(nearest)


@inlined
def _add_square(summed: Lanes, step: Lanes, scale: float) -> Lanes:
    return fma(step * scale, step, summed)


@inlined
def _note(view: Gaussians, label: int, start: int, squares: Lanes) -> Lanes:
    weights = load(view.weights, label * view.components + start)
    distances = where_positive(weights, smaller(squares * view.totals[0], 0.5 * FAR), FAR)
    store(view.unit_distances[label], start, distances)
    return distances


@kernel
def choose_unit(view: Gaussians, sample: Sample, label: int, mistaken: bool) -> int:
    """A mistaken or far reading starts a unit if one is free. Any other joins the nearest. The class is measured."""
    first, nearest = label * view.components, view.distances[label]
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
        found = smaller(where_equal(load(view.unit_distances[label], start), nearest, counting(start), found), found)
    return first + int(least(found)) % view.components


@kernel
def transpose_means(view: Gaussians, sample: Sample, first: int, end: int) -> None:
    """Copies the means of some units to `abreast`."""
    for unit in range(first, end):
        means, component = view.abreast[unit // view.components], unit % view.components
        for slot in range(sample.size):
            means[slot, component] = view.means[unit, slot]
