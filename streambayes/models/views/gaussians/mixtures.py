"""A view with several means for each class, for classes that are not bell-shaped."""

import numpy as np

from streambayes.compiled.functions import log
from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.lanes import (
    WIDTH,
    fma,
    least,
    load,
    smaller,
    spread,
    store,
    total,
    where_positive,
)
from streambayes.models.kernels.sample import Sample
from streambayes.models.views.gaussians.density import FAR, Gaussians, inputs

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
    power = 2
    while 2 * power <= 0.5 * (view.freedom + sample.live_count - sample.gap_count):
        power *= 2
    for label in range(classes):
        nearest = _measure(view, sample, label)
        density = weight = spread(0.0)
        for start in range(0, view.components, WIDTH):
            share = (view.freedom + nearest) / (load(view.unit_distances, start) + view.freedom)
            reached = 1
            while reached < power:
                share, reached = share * share, reached * 2
            weights = load(view.weights, label * view.components + start)
            density, weight = fma(share, weights, density), weight + weights
        evidence[label], view.distances[label] = total(density) / total(weight), nearest
    for start in range(0, classes, WIDTH):
        store(evidence, start, log(load(evidence, start)) - log(load(view.distances, start) + view.freedom) * power)


@inlined
def _measure(view: Gaussians, sample: Sample, label: int) -> float:
    """Writes the squared distance from each of a class's units, in standard deviations, and returns the least."""
    means, precision, numbers, present = view.abreast[label], view.precisions[0], inputs(view, sample), sample.present
    nearest, components = spread(FAR), view.components
    for start in range(0, view.components, 2 * WIDTH):
        first = second = spread(0.0)
        for slot in range(sample.size):
            at, scale = slot * components + start, precision[slot] * present[slot]
            near, far = load(means, at) - numbers[slot], load(means, at + WIDTH) - numbers[slot]
            first, second = fma(near * scale, near, first), fma(far * scale, far, second)
        for at, squares in ((start, first), (start + WIDTH, second)):
            weights = load(view.weights, label * view.components + at)
            distances = where_positive(weights, smaller(squares * view.totals[0], 0.5 * FAR), FAR)
            store(view.unit_distances, at, distances)
            nearest = smaller(nearest, distances)
    return least(nearest)


@kernel
def choose_unit(view: Gaussians, sample: Sample, label: int, mistaken: bool) -> int:
    """A mistaken or far reading starts a unit if one is free. Any other joins the nearest."""
    first, nearest = label * view.components, _measure(view, sample, label)
    far_out = nearest > _FAR_OUT * (sample.live_count - sample.gap_count)
    lightest, faintest = first, 0.5
    for unit in range(first + (view.components if mistaken else _FAR_UNITS * far_out) - 1, first - 1, -1):
        weight = view.weights[unit] / (1 + ((view.clock - view.unit_times[unit]) / _IDLE_TIME) ** 2)
        if weight < faintest:
            lightest, faintest = unit, weight
    if faintest < 0.5:
        view.weights[lightest] = 0.0
        for slot in range(0, sample.size, WIDTH):
            store(view.seen[lightest], slot, 0.0)
        return lightest
    for component in range(view.components):
        if view.unit_distances[component] == nearest:
            return first + component
    return first


@kernel
def transpose_means(view: Gaussians, sample: Sample, first: int, end: int) -> None:
    """Copies the means of some units to `abreast`."""
    for unit in range(first, end):
        means, component = view.abreast[unit // view.components], unit % view.components
        for slot in range(sample.size):
            means[slot, component] = view.means[unit, slot]
