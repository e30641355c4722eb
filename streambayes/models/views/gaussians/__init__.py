"""Views of the numeric features: Gaussians for each class."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.lanes import WIDTH, store
from streambayes.models.kernels.projection import DIRECTIONS
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.triangles import triangle_size
from streambayes.models.kernels.workspace import Engine
from streambayes.models.steps import CLIPPED
from streambayes.models.views.gaussians.density import Gaussians, gaussians_at, weigh
from streambayes.models.views.gaussians.merging import merge_gaussians
from streambayes.models.views.gaussians.mixtures import choose_unit, measure, transpose_means, weigh_mixtures
from streambayes.models.views.gaussians.projecting import follow_projection
from streambayes.models.views.gaussians.shrinkage import build, pool
from streambayes.models.views.gaussians.unlearning import note_outlier, unlearn_numbers
from streambayes.models.views.gaussians.welford import forget, learn_numbers
from streambayes.models.views.parts import Part
from streambayes.models.views.view import Shape, View

if TYPE_CHECKING:
    from streambayes.models.statistics import Statistics


_OUTLIERS = 32


@inlined
def _projected(view: Gaussians, engine: Engine) -> bool:
    return engine.projection.wide > 0 and not view.wide


@inlined
def _sample(view: Gaussians, engine: Engine) -> Sample:
    return engine.projection.coordinates if _projected(view, engine) else engine.sample


@kernel
def _score(view: Gaussians, engine: Engine, index: int) -> None:
    sample, evidence = _sample(view, engine), engine.evidence[index]
    if view.wide and not (engine.projection.wide and view.clock):
        engine.silent[index] = 1
    elif sample.live_count == sample.gap_count:
        for start in range(0, engine.classes, WIDTH):
            store(evidence, start, 0.0)
            store(view.distances, start, 0.0)
    elif view.components > 1:
        weigh_mixtures(view, sample, engine.classes, evidence)
    else:
        weigh(view, sample, engine.classes, evidence)


@kernel
def _learn(view: Gaussians, engine: Engine, index: int) -> None:
    if view.wide and not engine.projection.wide:
        return
    sample, gate, label, projected = _sample(view, engine), engine.gate, engine.label, _projected(view, engine)
    for restart in range(0 if projected else gate.restart_count):
        forget(view, sample, label, gate.restarts[restart], gate.narrows[gate.restarts[restart]])
    if not view.clock or view.one < min(engine.weight, 1.0):
        view.one, view.due = min(engine.weight, 1.0), 0
    unit = label
    if view.components > 1:
        if projected or not engine.scored or label >= engine.scored_classes or sample.live_count == sample.gap_count:
            measure(view, sample, label, label + 1)
        unit = choose_unit(view, sample, label, not engine.foreseen or engine.stack.doubts[index, label] > 0)
    weight = engine.weight * (view.ease + engine.miss if view.ease else 1.0)
    if learn_numbers(view, sample, unit, 0 if view.tied else label, weight):
        engine.result.receipt |= CLIPPED << index
        note_outlier(view, sample, unit, weight)
    if view.components > 1:
        transpose_means(view, sample, unit, unit + 1)
    if engine.woken and not projected:
        view.age = view.due = 0


@kernel
def _unlearn(view: Gaussians, engine: Engine, index: int) -> None:
    """A projected scatter keeps the reading, since the directions have moved since."""
    if not (engine.lasting[index] or (view.ease and view.components == 1)):
        return
    sample, label, scatter = _sample(view, engine), engine.label, 0 if view.tied else engine.label
    if view.own_clock:  # It has aged with the samples of this class, whose count since then is a guess.
        age = engine.age * engine.samples[label] / engine.clock
        weight = math.exp2(-age * view.mean_fading)
        in_scatter = math.exp2(-age * view.scatter_fading / (1 + sample.live_count / 8))
    else:
        learned_at = view.clock - engine.age
        weight = math.exp2(min(0.0, learned_at - view.unit_times[label]) * view.mean_fading)
        in_scatter = math.exp2(min(0.0, learned_at - view.scatter_times[scatter]) * view.scatter_fading)
    if weight > 1e-9:
        in_scatter *= (not _projected(view, engine)) / weight
        weight *= view.ease + engine.miss if view.ease else 1.0
        unlearn_numbers(view, sample, label, weight, in_scatter, engine.result.receipt & CLIPPED << index != 0)


@kernel
def _refresh(view: Gaussians, engine: Engine, index: int) -> None:
    """Builds the factors that are due, and those that rank-one updates could not keep accurate."""
    if view.wide and not engine.projection.wide:
        return
    sample = _sample(view, engine)
    if engine.projection.moved and not view.wide:
        follow_projection(view, engine.projection, engine.sample, engine.classes)
    due = view.clock >= max(view.due, 1)
    if due:
        pool(view, sample, engine.classes, gaussians_at(engine.addresses[view.reference]))
        if view.components > 1:
            transpose_means(view, sample, 0, engine.classes * view.components)
    if due or view.unbuilt:
        for scatter in range(1 if view.tied else engine.classes):
            if (due or not view.priors_left[scatter]) and (view.tied or engine.learned[scatter]):
                build(view, sample, scatter)
        view.unbuilt = 0


class GaussianView(View):
    struct, links = Gaussians, ("reference",)
    score, learn, unlearn, refresh = _score, _learn, _unlearn, _refresh

    @property
    def is_lasting(self) -> bool:
        special = any(self.settings[name] for name in ("own_clock", "ease", "squashed", "wide"))
        return self.settings["components"] == 1 and not special

    @property
    def _unlearns(self) -> bool:
        return self.is_lasting or (self.settings["ease"] > 0 and self.settings["components"] == 1)

    def sizes(self, shape: Shape) -> dict[str, int]:
        if self.settings["wide"] and not shape.wide:
            return dict.fromkeys(
                ("classes", "slots", "triangle", "scatters", "components", "units", "mixtures", "outliers"), 0
            )
        components, classes = self.settings["components"], shape.held
        return {
            "classes": shape.classes,
            "slots": shape.wide if self.settings["wide"] else shape.narrow,
            "triangle": triangle_size(self.matrix_width(shape)),
            "scatters": 1 if self.settings["tied"] else classes,
            "components": components,
            "outliers": _OUTLIERS if self.settings["reach"] < math.inf and self._unlearns else 0,
            "units": classes * components,
            "mixtures": classes if components > 1 else 0,
        }

    def matrix_width(self, shape: Shape) -> int:
        return 0 if self.settings["diagonal"] else shape.narrow

    def in_use(self, stats: Statistics) -> bool:
        return bool(stats.projection.wide if self.settings["wide"] else stats.sample.size)

    def merge(self, result: Statistics, parts: list[Part]) -> None:
        if result.projection.wide and not self.settings["wide"]:
            parts = [replace(part, slots=np.arange(DIRECTIONS)) for part in parts[:2]]
            merge_gaussians(result, self.name, parts, DIRECTIONS)
        elif self.in_use(result) or not self.settings["wide"]:
            merge_gaussians(result, self.name, parts, result.sample.size)
