"""The view of a wide model's numeric features: a mean for each class, and a shared covariance of low rank plus noise.

It also projects each reading for the Gaussian views, as `kernels.projection` describes, so it comes before them.
"""

from typing import TYPE_CHECKING

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH
from streambayes.models.kernels.novelty import assume_usual
from streambayes.models.kernels.projection import DIRECTIONS
from streambayes.models.kernels.sample import drop
from streambayes.models.kernels.triangles import triangle_size
from streambayes.models.kernels.workspace import Engine
from streambayes.models.views.factors.directions import move, seed
from streambayes.models.views.factors.learning import forget, learn_deviation
from streambayes.models.views.factors.merging import merge_factors
from streambayes.models.views.factors.scoring import (
    CANDIDATES,
    INFLATIONS,
    Factors,
    judge,
    measure,
    project,
    scaled_distance,
)
from streambayes.models.views.gaussians.density import gaussians_at
from streambayes.models.views.parts import Part
from streambayes.models.views.view import Shape, View

if TYPE_CHECKING:
    from streambayes.models.statistics import Statistics

_EXPERIENCED = 100
"""A model that becomes wide after this many samples leaves its Gaussian views half of their weight."""


@kernel
def _score(view: Factors, engine: Engine, index: int) -> None:
    sample, projection = engine.sample, engine.projection
    engine.silent[index] = not projection.wide or sample.gap_count == sample.live_count
    if not projection.wide:
        return
    coordinates = projection.coordinates
    measure(view, sample, coordinates, engine.classes, engine.evidence[index])
    project(view, sample, coordinates)
    projection.distance, coordinates.gap_count = scaled_distance(view), 0
    for direction in range(DIRECTIONS if 0 < sample.gap_count == sample.live_count else 0):
        drop(coordinates, direction)


@kernel
def _learn(view: Factors, engine: Engine, index: int) -> None:
    if not engine.projection.wide:
        return
    sample, small, gate, label = engine.sample, engine.projection.coordinates, engine.gate, engine.label
    for restart in range(gate.restart_count):
        if not gate.narrows[gate.restarts[restart]]:
            forget(view, label, gate.restarts[restart])
    if not engine.scored or gate.restart_count or engine.classes > engine.scored_classes:
        _score(view, engine, index)
    if view.counts[label] and not engine.silent[index]:
        judge(view, sample, small, engine.classes, label)
    learn_deviation(view, sample, small, label, engine.weight)


@kernel
def _unlearn(view: Factors, engine: Engine, index: int) -> None:
    """Out of the class's mean. The shared covariance is a sketch, from which nothing can be taken."""
    sample, label = engine.sample, engine.label
    if not engine.projection.wide:
        return
    for slot in range(sample.size):
        if sample.present[slot]:
            view.seen[label, slot] = left = max(0.0, view.seen[label, slot] - 1)
            view.means[label, slot] -= (sample.numbers[slot] - view.means[label, slot]) / left if left > 0.5 else 0.0
    view.counts[label], view.due = max(0.0, view.counts[label] - 1), min(view.due, view.clock + 1)


@kernel
def _refresh(view: Factors, engine: Engine, index: int) -> None:
    projection, stack, widening = engine.projection, engine.stack, not view.seeded
    if not projection.wide or view.clock < view.due:
        return
    if widening:
        steady = gaussians_at(engine.addresses[engine.steady])
        seed(view, steady, projection, engine.sample, engine.samples, engine.classes)
        assume_usual(engine.calibration)
        kept = view.clock / (view.clock + _EXPERIENCED)
        for other in range(stack.views):
            if engine.kinds[other] == engine.kinds[engine.steady]:
                stack.weights[other] *= kept
        stack.weights[index] = stack.first_weights[index] * (1 - kept / 2)
        for candidate in range(CANDIDATES):  # Beside views that are trusted, it starts with soft evidence.
            for lane in range(WIDTH):
                view.losses[candidate, lane] = kept * (WIDTH - lane + 2 * (candidate == CANDIDATES - 1))
    move(view, projection, engine.sample, engine.classes, widening)


def dense_covariance(view: Factors, slots: list[int]) -> np.ndarray:
    whiteners = view.whiteners[slots]
    loadings = view.loadings[:, slots] / np.where(whiteners > 0, whiteners, np.inf)
    covariance = loadings.T @ loadings
    np.fill_diagonal(covariance, np.where(view.squares[slots] > 0, view.pooled_variance[slots], 0.0))
    return covariance


class FactorView(View):
    struct = Factors
    score, learn, unlearn, refresh = _score, _learn, _unlearn, _refresh
    is_lasting = True

    def sizes(self, shape: Shape) -> dict[str, int]:
        sizes = {
            "slots": shape.wide,
            "held": shape.held,
            "classes": shape.classes,
            "directions": DIRECTIONS,
            "triangle": triangle_size(DIRECTIONS),
            "inflations": len(INFLATIONS),
            "candidates": CANDIDATES,
            "temperatures": WIDTH,
        }
        return sizes if shape.wide else dict.fromkeys(sizes, 0)

    def in_use(self, stats: Statistics) -> bool:
        return bool(stats.projection.wide)

    def is_sound(self, stats: Statistics) -> bool:
        return stats.views[self.name].seeded == stats.projection.wide

    def merge(self, result: Statistics, parts: list[Part]) -> None:
        if result.projection.wide:
            merge_factors(result, self.name, parts)
