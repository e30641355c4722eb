"""Views of the numeric features: Gaussians for each class."""

from typing import TYPE_CHECKING

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, store
from streambayes.models.kernels.triangles import triangle_size
from streambayes.models.kernels.workspace import Engine
from streambayes.models.views.gaussians.density import Gaussians, gaussians_at, weigh
from streambayes.models.views.gaussians.merging import merge_gaussians
from streambayes.models.views.gaussians.mixtures import choose_unit, transpose_means, weigh_mixtures
from streambayes.models.views.gaussians.shrinkage import build, pool
from streambayes.models.views.gaussians.welford import forget, learn_numbers
from streambayes.models.views.parts import Part
from streambayes.models.views.view import Shape, View

if TYPE_CHECKING:
    from streambayes.models.statistics import Statistics


@kernel
def _score(view: Gaussians, engine: Engine, index: int) -> None:
    sample, evidence = engine.sample, engine.evidence[index]
    if sample.live_count == sample.gap_count:
        for start in range(0, engine.classes, WIDTH):
            store(evidence, start, 0.0)
    elif view.components > 1:
        weigh_mixtures(view, sample, engine.classes, evidence)
    else:
        weigh(view, sample, engine.classes, evidence)


@kernel
def _learn(view: Gaussians, engine: Engine, index: int) -> None:
    sample, gate, label = engine.sample, engine.gate, engine.label
    for restart in range(gate.restart_count):
        forget(view, sample, label, gate.restarts[restart], gate.narrows[gate.restarts[restart]])
    if not view.clock or view.one < min(engine.weight, 1.0):
        view.one, view.due = min(engine.weight, 1.0), 0
    unit = label
    if view.components > 1:
        unit = choose_unit(view, sample, label, not engine.foreseen or engine.stack.doubts[index, label] > 0)
    weight = engine.weight * (view.ease + engine.miss if view.ease else 1.0)
    learn_numbers(view, sample, unit, 0 if view.tied else label, weight)
    if view.components > 1:
        transpose_means(view, sample, unit, unit + 1)
    if engine.woken:
        view.age = view.due = 0


@kernel
def _refresh(view: Gaussians, engine: Engine, index: int) -> None:
    """Builds the factors that are due, and those that rank-one updates could not keep accurate."""
    due = view.clock >= max(view.due, 1)
    if due:
        pool(view, engine.sample, engine.classes, gaussians_at(engine.addresses[view.reference]))
        if view.components > 1:
            transpose_means(view, engine.sample, 0, engine.classes * view.components)
    if due or view.unbuilt:
        for scatter in range(1 if view.tied else engine.classes):
            if (due or not view.priors_left[scatter]) and (view.tied or engine.learned[scatter]):
                build(view, engine.sample, scatter)
        view.unbuilt = 0


class GaussianView(View):
    struct, reads, links = Gaussians, "numbers", ("reference",)
    score, learn, refresh = _score, _learn, _refresh

    def sizes(self, shape: Shape) -> dict[str, int]:
        components, classes = self.settings["components"], shape.labels + shape.labels % 2
        return {
            "classes": shape.classes,
            "slots": shape.slots,
            "triangle": triangle_size(self.matrix_width(shape)),
            "scatters": 1 if self.settings["tied"] else classes,
            "components": components,
            "units": classes * components,
            "mixtures": classes if components > 1 else 0,
        }

    def matrix_width(self, shape: Shape) -> int:
        return 0 if self.settings["diagonal"] else shape.slots

    def merge(self, result: "Statistics", parts: list[Part]) -> None:
        merge_gaussians(result, self.name, parts)
