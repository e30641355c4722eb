"""One view of the numeric features: Gaussians for each class, and the density of a reading under them.

A class has `components` means, called units, that share one scatter. In a tied view all classes share one scatter.
A scatter's matrix is the scatter plus the prior's, and its covariance is that matrix over its total weight.
"""

import math

import numpy as np

from streambayes.models.compiled.jit import kernel
from streambayes.models.compiled.lanes import WIDTH, fma, load, spread, store, total
from streambayes.models.compiled.structs import Struct, finder, real, reals, whole
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.triangles import panel, whiten

FAR = 1e300
"""Squared distances stop here, so that they never turn into NaN."""


class Gaussians(Struct):
    diagonal = whole(stored=False)
    tied = whole(stored=False)
    components = whole(1, stored=False)
    consulted = whole(1, stored=False)
    mean_fading = real(stored=False)
    """Halvings for each sample."""
    scatter_fading = real(stored=False)
    scatter_scale = real(stored=False)
    own_clock = whole(stored=False)
    """Whether a unit or scatter ages only with the samples that it learns."""
    strength = real(stored=False)
    """The prior's weight is `strength + strength_per_feature * features`."""
    strength_per_feature = real(stored=False)
    ridge = real(1.0, stored=False)
    """The pooled covariance leans to its diagonal by this many samples for each feature."""
    floor = real(stored=False)
    """This share of the first view's pooled variance is added to the prior's."""
    freedom = real(stored=False)
    """Fixed degrees of freedom, or infinity for a Gaussian. With 0 they are the posterior's."""
    reach = real(math.inf, stored=False)
    """A number is learned as if it lay at most this many standard deviations from the mean."""
    focus = real(stored=False)

    clock = whole()
    age = whole()
    """Samples since the features last changed."""
    due = whole()
    """The clock at which the prior and the factors are rebuilt."""
    pooled = reals("triangle")
    pooled_variance = reals("slots")
    between = reals("slots")
    """The variance of the means."""

    means = reals("units", "slots")
    seen = reals("units", "slots")
    """The weight behind each mean."""
    weights = reals("units")
    unit_times = reals("units")
    tightness = reals("units")
    """`n / (n + 1)`: a mean of few samples widens the prediction."""
    log_tightness = reals("units")

    scatters = reals("scatters", "triangle")
    squares = reals("scatters", "slots")
    """The diagonal of each scatter."""
    spans = reals("scatters", "slots")
    """The weight behind each of `squares`."""
    masses = reals("scatters")
    scatter_times = reals("scatters")

    factors = reals("scatters", "triangle")
    precisions = reals("scatters", "slots")
    """One over the diagonal of each matrix, or 0 for a feature that has not varied."""
    totals = reals("scatters")
    freedoms = reals("scatters")
    levels = reals("scatters")
    """The log-density at the mean, for a complete reading and a tightness of 1."""
    priors_left = reals("scatters")
    """The share of the prior that has not faded since the factor was built."""

    unbuilt = whole(stored=False)
    """Whether some factor has no `priors_left`, and waits to be built."""
    distances = reals("components", stored=False)
    distance = real(stored=False)
    """The squared Mahalanobis distance behind the latest density."""


gaussians_at = finder(Gaussians)


@kernel
def weigh(view: Gaussians, sample: Sample, label: int) -> float:
    """The log-density of the reading in a class, up to a constant that the classes share."""
    if view.components == 1:
        return density(view, sample, label, 0 if view.tied else label)
    best = -math.inf
    nearest(view, sample, label)
    weight = 0.0
    for c in range(view.components):
        weight += view.weights[label * view.components + c]
    distance = 0.0
    for _ in range(view.consulted):
        pick = 0
        for c in range(view.components):
            if view.distances[c] < view.distances[pick]:
                pick = c
        if view.distances[pick] == math.inf:
            break
        view.distances[pick] = math.inf
        unit = label * view.components + pick
        found = density(view, sample, unit, 0 if view.tied else label) + math.log(view.weights[unit] / weight)
        if found > best:
            distance = view.distance
        best = max(best, found) + math.log1p(math.exp(-abs(best - found)))
    view.distance = distance
    return best


@kernel
def nearest(view: Gaussians, sample: Sample, label: int) -> int:
    """The class's unit whose mean is nearest in standardised units."""
    best = label * view.components
    least = math.inf
    for unit in range(label * view.components, (label + 1) * view.components):
        distance = math.inf
        if view.weights[unit] > 0:
            distance = min(FAR, plain_distance(view, sample, unit, 0 if view.tied else label))
            if distance < least:
                best, least = unit, distance
        view.distances[unit - label * view.components] = distance
    return best


@kernel
def plain_distance(view: Gaussians, sample: Sample, unit: int, scatter: int) -> float:
    """Writes the reading's residual, and returns its squared length by the diagonal of the matrix."""
    mean, precision = view.means[unit], view.precisions[scatter]
    squares = spread(0.0)
    for slot in range(0, sample.size, WIDTH):
        residual = (load(sample.numbers, slot) - load(mean, slot)) * load(sample.present, slot)
        store(sample.residual, slot, residual)
        squares = fma(residual * load(precision, slot), residual, squares)
    return total(squares)


@kernel
def density(view: Gaussians, sample: Sample, unit: int, scatter: int) -> float:
    """The exact marginal log-density of the features that are present."""
    distance = plain_distance(view, sample, unit, scatter)
    if not view.diagonal:
        distance = whiten(view.factors[scatter], sample.size, sample.residual, sample.white)
    level, freedom = view.levels[scatter], view.freedoms[scatter]
    dimensions = sample.live_count - sample.gap_count
    if sample.gap_count:
        level -= 0.5 * marginalise(view, sample, scatter, False)
        if not view.diagonal:
            distance = dot(sample.white, sample.white, sample.size)
        if not view.freedom:
            level += peak(freedom, dimensions) - peak(freedom, sample.live_count)
    distance *= view.totals[scatter] * view.tightness[unit]
    view.distance = distance = distance if distance < FAR else FAR
    level += 0.5 * dimensions * view.log_tightness[unit]
    if freedom == math.inf:
        return level - 0.5 * distance
    return level - 0.5 * (freedom + dimensions) * math.log(1 + distance / freedom)


@kernel
def peak(freedom: float, dimensions: int) -> float:
    """The log of how much higher a Student t peaks than a Gaussian."""
    half = 0.5 * min(freedom, 1e7)
    return math.lgamma(half + 0.5 * dimensions) - math.lgamma(half) - 0.5 * dimensions * math.log(half)


@kernel
def marginalise(view: Gaussians, sample: Sample, scatter: int, filling: bool) -> float:
    """Takes from `sample.white` all that the missing features could explain, by Gram-Schmidt.

    Returns what leaving them out adds to the log-determinant of the covariance. With `filling`, the residual gets their
    conditional means, and the outer products of `sample.fills` sum to their conditional matrix.
    """
    size, change = sample.size, 0.0
    for gap in range(sample.gap_count):
        slot = sample.gaps[gap]
        length = view.precisions[scatter, slot]
        if not view.diagonal:
            factor, basis, fill = view.factors[scatter], sample.basis[gap], sample.fills[gap]
            for column in range(0, size, WIDTH):
                store(basis, column, load(factor, panel(column) + slot * WIDTH) if slot < column + WIDTH else spread(0))
                store(fill, column, 0.0)
            fill[slot] = 1.0
            for earlier in range(gap):
                overlap = dot(basis, sample.basis[earlier], size)
                mix(basis, 1.0, sample.basis[earlier], -overlap, size)
                if filling:
                    mix(fill, 1.0, sample.fills[earlier], -overlap, size)
            length = max(1 / FAR, dot(basis, basis, size))
            mix(basis, 0.0, basis, 1 / math.sqrt(length), size)
            overlap = dot(basis, sample.white, size)
            mix(sample.white, 1.0, basis, -overlap, size)
            if filling:
                mix(fill, 0.0, fill, 1 / math.sqrt(length), size)
                mix(sample.residual, 1.0, fill, -overlap, size)
        change += math.log(length * view.totals[scatter])
    return change


@kernel
def dot(a: np.ndarray, b: np.ndarray, size: int) -> float:
    products = spread(0.0)
    for start in range(0, size, WIDTH):
        products = fma(load(a, start), load(b, start), products)
    return total(products)


@kernel
def mix(target: np.ndarray, kept: float, other: np.ndarray, added: float, size: int) -> None:
    """`target = kept * target + added * other`."""
    for start in range(0, size, WIDTH):
        store(target, start, fma(added, load(other, start), load(target, start) * kept))
