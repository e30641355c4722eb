"""One view of the numeric features: Gaussians for each class, and the density of a reading under them.

A class has one mean, or in a mixture several. Each mean is called a unit. A class's units share one scatter, and in a
tied view all classes do. A scatter's *matrix* is the scatter plus the prior's: a covariance times a total weight.
"""

import math

import numpy as np

from streambayes.compiled.functions import log
from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.lanes import (
    WIDTH,
    Lanes,
    counting,
    fma,
    load,
    load_or,
    smaller,
    spread,
    store,
    total,
    where_positive,
)
from streambayes.compiled.structs import Struct, finder, real, reals, setting, whole
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.triangles import whiten
from streambayes.models.views.gaussians.marginals import marginalise

FAR = 1e300
"""Squared distances stop here, so that they never turn into NaN."""
_GAUSSIAN_FREEDOM = 1e7
"""Beyond this a t is a Gaussian, and rounding would swamp both its peak and its fall."""


class Gaussians(Struct):
    diagonal = setting(False)
    tied = setting(False)
    components = setting(1)
    """Units for each class: 1, or a multiple of 32 in a view that is diagonal and tied."""
    mean_fading = setting(0.0)
    """Halvings for each sample."""
    scatter_fading = setting(0.0)
    own_clock = setting(False)
    """Whether a unit or scatter ages only with the samples that it learns, a wide scatter more slowly."""
    strength = setting(0.0)
    """The prior's weight is `strength + strength_per_feature * features`."""
    strength_per_feature = setting(0.0)
    ridge = setting(1.0)
    """The pooled covariance leans to its diagonal by this many samples for each feature."""
    loosens = setting(False)
    """Whether the pull towards the diagonal weakens where many features say nearly the same, as in a spectrum."""
    floor = setting(0.0)
    """This share of the pooled variance of the view `reference` is added to the prior's."""
    reference = setting(0)
    nugget = setting(0.0)
    """Each variance is raised by this share, so that the noise in collinear features decides nothing."""
    freedom = setting(0.0)
    """Fixed degrees of freedom, or infinity for a Gaussian. With 0 they are the posterior's."""
    reach = setting(math.inf)
    """A number is learned as if it lay at most this many standard deviations from the mean."""
    ease = setting(0.0)
    """If set, a sample counts by this plus the chance that the model gave to other classes."""

    squashed = setting(False)
    """Whether it takes the numbers with their tails pulled in. Projected coordinates are never squashed."""
    wide = setting(False)
    """Whether this diagonal view works only in a wide model, on all features. Other views then get the projection."""

    clock = whole()
    age = whole()
    """Samples since the features last changed."""
    due = whole()
    """The clock at which the prior and the factors are rebuilt."""
    one = real(1.0)
    """The weight that counts as one sample against the prior: 1, or the heaviest so far if all were lighter."""
    pull = real(1.0)
    """The share of that pull which is left."""
    pooled = reals("triangle")
    pooled_variance = reals("slots")
    between = reals("slots")
    """The variance of the means."""

    means = reals("units", "slots")
    seen = reals("units", "slots")
    """The weight behind each mean."""
    weights = reals("units")
    unit_times = reals("units")
    abreast = reals("mixtures", "slots", "components")
    """A mixture's means again, with a class's units side by side."""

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
    """The log-density at the mean, for a complete reading and a mean that is known exactly."""
    priors_left = reals("scatters")
    """The share of the prior that has not faded since the factor was built. 0 asks for it to be built."""

    outliers = reals("outliers", "slots")
    """A ring of the latest samples that were held back at `reach`, as they were learned. A correction needs them."""
    outlier_keys = reals("outliers")
    outlier_count = whole()

    unbuilt = whole(stored=False)
    """Whether some factor asks to be built."""
    distances = reals("classes", stored=False)
    """The latest reading's squared Mahalanobis distance from each class."""
    left = reals("classes", stored=False)
    """While the prior is pooled: the share of each scatter that has not faded."""
    volumes = reals("classes", stored=False)
    """The product of the variances of the latest reading's gaps, which saves a logarithm for each."""
    unit_distances = reals("mixtures", "components", stored=False)


gaussians_at = finder(Gaussians)


@kernel
def weigh(view: Gaussians, sample: Sample, classes: int, evidence: np.ndarray) -> None:
    """Writes each class's exact marginal log-density of the features present, up to a constant that they share."""
    dimensions = sample.live_count - sample.gap_count
    if sample.gap_count:
        _measure_with_gaps(view, sample, classes, evidence)
    else:
        for label in range(classes):
            view.distances[label] = _length(view, sample, label)
    for start in range(0, classes, WIDTH):
        levels = load(evidence, start) if sample.gap_count else _by_class(view, view.levels, start)
        distances = load(view.distances, start) * _by_class(view, view.totals, start)
        if view.freedom == math.inf:
            fall = distances = smaller(distances, FAR)
        else:
            weights = load_or(view.weights, start, 1.0)
            tightness = weights / (weights + view.one)  # A mean of few samples widens the prediction.
            tails = smaller(_by_class(view, view.freedoms, start), _GAUSSIAN_FREEDOM)
            distances = smaller(distances * tightness, FAR)
            fall = (tails + dimensions) * log(distances / tails + 1) - log(tightness) * dimensions
        store(view.distances, start, where_positive(classes - counting(start), distances, 0.0))
        store(evidence, start, fma(fall, -0.5, levels))


@inlined
def _by_class(view: Gaussians, by_scatter: np.ndarray, start: int) -> Lanes:
    return spread(by_scatter[0]) if view.tied else load_or(by_scatter, start, 1.0)


@inlined
def _length(view: Gaussians, sample: Sample, label: int) -> float:
    """The squared length of the reading's residual, by the class's matrix."""
    scatter = 0 if view.tied else label
    residual(view, sample, label)
    if view.diagonal:
        return plain_length(view, sample, scatter)
    return whiten(view.factors[scatter], sample.size, sample.residual, sample.white)


@kernel
def _measure_with_gaps(view: Gaussians, sample: Sample, classes: int, levels: np.ndarray) -> None:
    """Writes each class's squared length and level for the features that are present."""
    dimensions, marginalised, volumes = sample.live_count - sample.gap_count, False, view.volumes
    for label in range(classes):
        scatter = 0 if view.tied else label
        length, level, volume = _length(view, sample, label), view.levels[scatter], 1.0
        if view.weights[label]:
            # In a posterior t, the fewer features also change the height of the peak.
            half = 1.0 if view.freedom else 0.5 * min(view.freedoms[scatter], _GAUSSIAN_FREEDOM)
            if not view.freedom:
                level += math.lgamma(half + 0.5 * dimensions) - math.lgamma(half + 0.5 * sample.live_count)
            if not view.diagonal:
                length = marginalise(view.factors[scatter], sample, False, view.tied > 0 and marginalised)
                marginalised = True
            share = half / view.totals[scatter]
            for gap in range(sample.gap_count):
                scale = 1 / view.precisions[scatter, sample.gaps[gap]] if view.diagonal else sample.inverses[gap]
                if 1e-100 < scale * share < 1e100 and 1e-100 < volume < 1e100:
                    volume *= scale * share
                else:
                    level += 0.5 * (math.log(scale) + math.log(share))
        levels[label], view.distances[label], volumes[label] = level, length, volume
    for start in range(0, classes, WIDTH):
        volume_logs = where_positive(classes - counting(start), log(load(volumes, start)), 0.0)
        store(levels, start, fma(volume_logs, 0.5, load(levels, start)))


@inlined
def inputs(view: Gaussians, sample: Sample) -> np.ndarray:
    return sample.squashed if view.squashed and len(sample.squashed) else sample.numbers


@inlined
def residual(view: Gaussians, sample: Sample, unit: int) -> None:
    """Writes the reading less the unit's mean."""
    mean, numbers, present, written = view.means[unit], inputs(view, sample), sample.present, sample.residual
    for slot in range(0, sample.size, WIDTH):
        store(written, slot, (load(numbers, slot) - load(mean, slot)) * load(present, slot))


@inlined
def plain_length(view: Gaussians, sample: Sample, scatter: int) -> float:
    """The residual's squared length, by the diagonal of the matrix."""
    precision, lanes, squares = view.precisions[scatter], sample.residual, spread(0.0)
    for slot in range(0, sample.size, WIDTH):
        squares = fma(load(lanes, slot) * load(precision, slot), load(lanes, slot), squares)
    return total(squares)


@kernel
def peak(freedom: float, dimensions: int) -> float:
    """The log of how much higher a Student t peaks than a Gaussian."""
    half = 0.5 * min(freedom, _GAUSSIAN_FREEDOM)
    return math.lgamma(half + 0.5 * dimensions) - math.lgamma(half) - 0.5 * dimensions * math.log(half)
