"""Views of the categorical features: how often each category came in each class."""

import math
from typing import TYPE_CHECKING

import numpy as np

from streambayes.compiled.functions import log
from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, load, store, where_positive
from streambayes.compiled.structs import Struct, real, reals, setting
from streambayes.models.kernels.stacking import GRAIN, Stack
from streambayes.models.kernels.workspace import Engine
from streambayes.models.views.parts import Part, add
from streambayes.models.views.view import Shape, View

if TYPE_CHECKING:
    from streambayes.models.statistics import Statistics


class Tables(Struct):
    """A count is its entry over `unit`. To forget, the unit grows, so a sample touches only its own categories."""

    alpha = setting(1.0)
    fading = setting(0.0)
    """Halvings for each sample."""
    focused = setting(False)
    """Whether a sample counts only by the chance that this table gave to other classes."""

    unit = real(1.0)
    counts = reals("categories", "classes")
    totals = reals("columns", "classes")
    learned = reals("categories")
    distinct = reals("columns")

    products = reals("classes", stored=False)


@kernel
def _score(view: Tables, engine: Engine, index: int) -> None:
    """Writes each class's log-likelihood. A category that was never learned carries no evidence."""
    sample, values, classes, evidence = engine.sample, engine.reading, engine.classes, engine.evidence[index]
    if not len(sample.categorical):
        engine.silent[index] = 1
        return
    alpha, products = view.alpha * view.unit, view.products
    for start in range(0, classes, WIDTH):
        store(evidence, start, 0.0)
        store(products, start, 1.0)
    taken = 0
    for column in sample.categorical:
        engine.varying |= view.distinct[column] > 1
        if 0 <= values[column] < len(view.learned) and view.learned[int(values[column])]:
            counts, totals, distinct = view.counts[int(values[column])], view.totals[column], view.distinct[column]
            for start in range(0, classes, WIDTH):
                weight = load(totals, start) + alpha * distinct
                share = where_positive(weight, (load(counts, start) + alpha) / weight, 1 / distinct)
                store(products, start, load(products, start) * share)
            taken += 1
            engine.telling |= distinct > 1
            if taken % 12 == 0:  # A product of 12 shares does not underflow, so they need only one logarithm.
                _add_logs(products, classes, evidence)
    engine.usable |= taken > 0
    if taken % 12:
        _add_logs(products, classes, evidence)


@kernel
def _add_logs(products: np.ndarray, classes: int, evidence: np.ndarray) -> None:
    for start in range(0, classes, WIDTH):
        store(evidence, start, load(evidence, start) + log(load(products, start)))
        store(products, start, 1.0)


@kernel
def _learn(view: Tables, engine: Engine, index: int) -> None:
    sample, values, label, weight = engine.sample, engine.reading, engine.label, engine.weight
    if view.focused and engine.foreseen and len(sample.categorical):
        weight *= _own_miss(engine.stack, index, engine.scored_classes, label)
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


@kernel
def _unlearn(view: Tables, engine: Engine, index: int) -> None:
    values, label, weight = engine.reading, engine.label, math.exp2(-engine.age * view.fading) * view.unit
    for column in engine.sample.categorical:
        if engine.lasting[index] and 0 <= values[column] < len(view.learned):
            removed = min(weight, view.counts[int(values[column]), label])
            view.counts[int(values[column]), label] -= removed
            view.totals[column, label] = max(0.0, view.totals[column, label] - removed)


@kernel
def _own_miss(stack: Stack, view: int, classes: int, label: int) -> float:
    """The probability that one view gave to the other classes."""
    odds = 0.0
    for other in range(classes):
        if other != label and stack.covered[other]:
            odds += math.exp((stack.doubts[view, label] - stack.doubts[view, other]) / GRAIN)
    return odds / (1 + odds)


class TableView(View):
    struct = Tables
    score, learn, unlearn = _score, _learn, _unlearn

    @property
    def is_lasting(self) -> bool:
        return not self.settings["focused"]

    def sizes(self, shape: Shape) -> dict[str, int]:
        return {"classes": shape.classes, "columns": shape.columns, "categories": shape.categories}

    def in_use(self, stats: Statistics) -> bool:
        return bool(stats.views[self.name].learned.any())

    def merge(self, result: Statistics, parts: list[Part]) -> None:
        view = result.views[self.name]
        for part in parts:
            other = part.stats.views[self.name]
            sign = part.sign(view.fading) / other.unit
            add(view.counts, other.counts, sign, part.categories, part.classes)
            add(view.totals, other.totals, sign, part.columns, part.classes)
            new = other.learned[: len(part.categories)] > view.learned[part.categories]
            view.learned[part.categories[new]] = 1
            np.add.at(view.distinct, part.columns[part.stats.columns.state()["owners"][new]], 1)
