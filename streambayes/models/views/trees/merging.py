"""Merges two forests through their windows."""

from typing import TYPE_CHECKING

import numpy as np

from streambayes.models.views.parts import Part
from streambayes.models.views.trees.forest import Forest
from streambayes.models.views.trees.window import LARGEST

if TYPE_CHECKING:
    from streambayes.models.statistics import Statistics


def merge_forests(result: Statistics, name: str, parts: list[Part]) -> None:
    """The window takes the latest rows of each class from both models in turn, and every tree is built anew."""
    forest: Forest = result.views[name]
    sample, size = result.sample, result.sample.size
    varied = np.flatnonzero(sample.live * sample.spreads > 1e-290)
    forest.wide, forest.size, forest.varied[: len(varied)] = result.projection.wide, len(varied), varied
    forest.origins[:], forest.scales[varied] = sample.centres, 1 / sample.spreads[varied]
    found = []
    for part in parts[:2]:
        other: Forest = part.stats.views[name]
        forest.clock += other.clock
        forest.usual_weight += (other.usual_weight - forest.usual_weight) * other.clock / max(forest.clock, 1)
        latest, own = (other.next_row - 1 - np.arange(other.held)) % max(other.held, 1), other.varied[: other.size]
        rows, slots = np.zeros((other.held, size)), part.slots[own]
        with np.errstate(over="ignore"):
            numbers = (other.rows[np.ix_(latest, own)] / other.scales[own] + other.origins[own]).clip(-1e300, 1e300)
            rows[:, slots] = ((numbers - forest.origins[slots]) * forest.scales[slots]).clip(-LARGEST, LARGEST)
        labels = other.labels[latest]
        ages = np.zeros(other.held)
        for label in np.unique(labels):
            ages[labels == label] = np.linspace(0, 1, np.count_nonzero(labels == label), endpoint=False)
        found.append((ages, rows, part.classes[labels]))
    ages, rows, labels = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(ages, kind="stable")
    kept = order[result.engine.learned[labels[order]] > 0][: len(forest.rows)][::-1]
    if len(kept):
        forest.rows[: len(kept), :size], forest.labels[: len(kept)] = rows[kept], labels[kept]
        forest.by_class.rows[:] = np.bincount(labels[kept], minlength=len(forest.by_class.rows))
        forest.held, forest.next_row, forest.links[0] = len(kept), len(kept) % len(forest.rows), -1
        forest.active = forest.trees
        forest.credit = forest.trees if forest.size else 0
