"""Frequency tables: of each category in each class, and of the classes themselves."""

import math

import numpy as np

from streambayes.compiled.functions import log
from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.lanes import WIDTH, load, store, where_positive
from streambayes.compiled.structs import Struct, finder, real, reals, whole
from streambayes.models.kernels.sample import Sample


class Tables(Struct):
    """A count is its entry over `unit`. To forget, the unit grows, so a sample touches only its own categories."""

    alpha = real(1.0, stored=False)
    fading = real(stored=False)
    """Halvings for each sample."""
    focused = whole(stored=False)
    """Whether a sample counts only by the chance that this table gave to other classes."""

    unit = real(1.0)
    counts = reals("categories", "classes")
    totals = reals("columns", "classes")
    learned = reals("categories")
    distinct = reals("columns")

    products = reals("classes", stored=False)


class Priors(Struct):
    """Counts of the classes: one row of them, or a row for each label that came just before."""

    fading = real(stored=False)
    smoothing = real(stored=False)
    follows = whole(stored=False)

    counts = reals("rows", "classes")


tables_at = finder(Tables)
priors_at = finder(Priors)


@kernel
def weigh_categories(view: Tables, sample: Sample, values: np.ndarray, classes: int, evidence: np.ndarray) -> None:
    """Writes each class's log-likelihood. A category that was never learned carries no evidence."""
    alpha, products = view.alpha * view.unit, view.products
    for start in range(0, classes, WIDTH):
        store(evidence, start, 0.0)
        store(products, start, 1.0)
    taken = 0
    for column in sample.categorical:
        if 0 <= values[column] < len(view.learned) and view.learned[int(values[column])]:
            counts, totals, distinct = view.counts[int(values[column])], view.totals[column], view.distinct[column]
            for start in range(0, classes, WIDTH):
                weight = load(totals, start) + alpha * distinct
                share = where_positive(weight, (load(counts, start) + alpha) / weight, 1 / distinct)
                store(products, start, load(products, start) * share)
            taken += 1
            if taken % 12 == 0:  # One logarithm serves as many shares as cannot underflow.
                _settle(products, classes, evidence)
    if taken % 12:
        _settle(products, classes, evidence)


@kernel
def _settle(products: np.ndarray, classes: int, evidence: np.ndarray) -> None:
    for start in range(0, classes, WIDTH):
        store(evidence, start, load(evidence, start) + log(load(products, start)))
        store(products, start, 1.0)


@kernel
def learn_categories(view: Tables, sample: Sample, values: np.ndarray, label: int, weight: float) -> None:
    if view.fading:
        view.unit *= math.exp2(min(view.fading, 300.0))
    if view.unit > 1e100:
        for start in range(0, view.counts.size, WIDTH):
            store(view.counts, start, load(view.counts, start) / view.unit)
        for start in range(0, view.totals.size, WIDTH):
            store(view.totals, start, load(view.totals, start) / view.unit)
        view.unit = 1.0
    for column in sample.categorical:
        if 0 <= values[column] < len(view.learned):
            category = int(values[column])
            view.distinct[column] += 1 - view.learned[category]
            view.learned[category] = 1.0
            view.counts[category, label] += weight * view.unit
            view.totals[column, label] += weight * view.unit


@inlined
def weigh_classes(view: Priors, previous: int, classes: int, evidence: np.ndarray) -> None:
    """Writes each class's log-prior, up to a constant."""
    counts = view.counts[previous if view.follows else 0]
    for start in range(0, classes, WIDTH):
        store(evidence, start, log(load(counts, start) + view.smoothing))


@inlined
def learn_class(view: Priors, previous: int, classes: int, label: int, weight: float) -> None:
    counts = view.counts[previous if view.follows else 0]
    if view.fading:
        kept = math.exp2(-view.fading)
        for start in range(0, classes, WIDTH):
            store(counts, start, load(counts, start) * kept)
    counts[label] += weight
