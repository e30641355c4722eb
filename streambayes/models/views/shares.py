"""Views of the labels alone: how often each class came."""

import math
from typing import TYPE_CHECKING

import numpy as np

from streambayes.compiled.functions import log
from streambayes.compiled.jit import inlined
from streambayes.compiled.lanes import WIDTH, load, store
from streambayes.compiled.structs import Struct, reals, setting
from streambayes.models.kernels.workspace import Engine
from streambayes.models.views.parts import Part, add
from streambayes.models.views.view import Shape, View

if TYPE_CHECKING:
    from streambayes.models.statistics import Statistics


class Shares(Struct):
    fading = setting(0.0)
    """Halvings for each sample."""
    smoothing = setting(0.0)
    follows = setting(False)
    """Whether there is a row of counts for each label that came just before."""

    counts = reals("rows", "classes")


@inlined
def _score(view: Shares, engine: Engine, index: int) -> None:
    counts, evidence = view.counts[engine.previous if view.follows else 0], engine.evidence[index]
    for start in range(0, engine.classes, WIDTH):
        store(evidence, start, log(load(counts, start) + view.smoothing))


@inlined
def _learn(view: Shares, engine: Engine, index: int) -> None:
    counts = view.counts[engine.previous if view.follows else 0]
    if view.fading:
        kept = math.exp2(-view.fading)
        for start in range(0, engine.classes, WIDTH):
            store(counts, start, load(counts, start) * kept)
    if engine.belt_shares and not view.follows:
        for start in range(0, engine.classes, WIDTH):
            store(counts, start, load(counts, start) + load(engine.mix, start) * engine.weight)
    else:
        counts[engine.label] += engine.weight


@inlined
def _unlearn(view: Shares, engine: Engine, index: int) -> None:
    if engine.lasting[index] and not engine.belt_shares:
        left = view.counts[0, engine.label] - math.exp2(-engine.age * view.fading)
        view.counts[0, engine.label] = max(0.0, left) * (engine.samples[engine.label] > 1)


class SharesView(View):
    struct = Shares
    score, learn, unlearn = _score, _learn, _unlearn

    @property
    def is_lasting(self) -> bool:
        return self.heir is None and not self.settings["follows"]

    def sizes(self, shape: Shape) -> dict[str, int]:
        return {"classes": shape.classes, "rows": shape.classes if self.settings["follows"] else 1}

    def merge(self, result: Statistics, parts: list[Part]) -> None:
        view = result.views[self.name]
        for part in parts:
            if len(part.classes) and (part.since is None or not view.follows):
                rows = part.classes if view.follows else np.zeros(1, int)
                add(view.counts, part.stats.views[self.name].counts, part.sign(view.fading), rows, part.classes)
