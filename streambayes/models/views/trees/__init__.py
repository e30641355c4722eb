"""The view for sharp thresholds: a small forest over a window of the latest samples.

Each sample grows the trees at a leaf, and one tree after another is built anew from the window. So the forest follows
drift in bounded memory. While the stack finds it of no use it pauses, and only keeps its window.
"""

import math
from typing import TYPE_CHECKING

from streambayes.compiled.functions import log
from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, load, store
from streambayes.models.kernels.projection import NARROW
from streambayes.models.kernels.stacking import reset_weight
from streambayes.models.kernels.workspace import Engine
from streambayes.models.views.parts import Part
from streambayes.models.views.trees.building import build
from streambayes.models.views.trees.checking import is_sound
from streambayes.models.views.trees.forest import TRIES, Forest, clear, descend, draw, grow, vote
from streambayes.models.views.trees.merging import merge_forests
from streambayes.models.views.trees.window import keep, rescale, take
from streambayes.models.views.view import Shape, View

if TYPE_CHECKING:
    from streambayes.models.statistics import Statistics

_BUILDS = 0.6
"""How often each tree is built while the window fills anew."""
_TRIAL = 256
"""In samples: how often it asks whether it is of use."""
_REVIEW = 64
"""In samples: how often it sets the number of trees."""
_FEWEST = 8
_FULL = 0.55
"""The weight at which all trees are in use."""
_USEFUL = 0.25
"""It pauses when its weight is a standard deviation below this."""
_PAUSES = (512, 65536)
"""Each pause lasts four times the one before, within these limits."""


@kernel
def _score(forest: Forest, engine: Engine, index: int) -> None:
    sample, evidence = engine.sample, engine.evidence[index]
    if forest.pause or not forest.held or sample.gap_count == sample.live_count:
        engine.silent[index] = 1
        return
    take(forest, sample)
    descend(forest)
    for start in range(0, engine.classes, WIDTH):
        store(evidence, start, forest.smoothing)
    vote(forest, evidence)
    for start in range(0, engine.classes, WIDTH):
        store(evidence, start, log(load(evidence, start)))


@kernel
def _learn(forest: Forest, engine: Engine, index: int) -> None:
    sample = engine.sample
    if not sample.size:
        return
    if forest.wide != engine.projection.wide:
        forest.wide, forest.held, forest.next_row = 1, 0, 0
        for label in range(engine.classes):
            forest.by_class.rows[label] = 0
    if not forest.held:
        clear(forest, 0)
        forest.active = max(forest.active, _FEWEST)
    forest.clock += 1
    forest.usual_weight += (engine.weight - forest.usual_weight) / min(forest.clock, forest.window)
    light = engine.weight < forest.usual_weight and draw(forest, 1024) >= 1024 * engine.weight / forest.usual_weight
    if light or 0 < sample.gap_count == sample.live_count:
        return
    descended = engine.scored and not engine.silent[index] and forest.held > 0
    if forest.size < sample.live_count or not forest.clock % (_TRIAL if forest.clock > _TRIAL else 32):
        rescale(forest, sample)
        descended = False
    if not descended:
        take(forest, sample)
    row = keep(forest, sample.size, engine.label, engine.classes)
    if forest.size and not forest.pause:
        if not descended:
            descend(forest)
        grow(forest, row, sample.spreads)
        forest.credit += min(1.0, _BUILDS * forest.active / forest.held) if forest.used[forest.next_tree] else 1.0
    _pause_or_wake(forest, engine, index)


@kernel
def _pause_or_wake(forest: Forest, engine: Engine, index: int) -> None:
    """Fits the effort to the weight. A pause ends early when the model starts to make many more mistakes."""
    stack = engine.stack
    forest.recent_miss += (engine.miss - forest.recent_miss) / min(forest.clock, _TRIAL)
    if forest.pause:
        forest.pause -= 1
        if forest.recent_miss > 1.25 * forest.resting_miss + 0.05:
            forest.pause = forest.last_pause = 0
        if not forest.pause:
            reset_weight(stack, index, 0.0)
        return
    forest.awake += 1
    weight = stack.weights[index]
    forest.mean_weight += (weight - forest.mean_weight) / min(forest.awake, forest.window)
    hoped = max(weight, forest.mean_weight) + math.sqrt(stack.covariance[index, index])
    if not forest.awake % _TRIAL and hoped < _USEFUL:
        forest.pause = forest.last_pause = max(_PAUSES[0], min(_PAUSES[1], 4 * forest.last_pause))
        forest.awake, forest.credit, forest.resting_miss = 0, 0.0, forest.recent_miss
        reset_weight(stack, index, 0.0)
        clear(forest, 0)
        forest.active, forest.next_tree = _FEWEST, 0
    elif not forest.awake % _REVIEW:
        before, share = forest.active, min(1.0, max(0.0, weight / _FULL))
        forest.active = max(_FEWEST, int(forest.trees * share * share))
        clear(forest, forest.active)
        forest.next_tree = before if before < forest.active else forest.next_tree % forest.active


@kernel
def _refresh(forest: Forest, engine: Engine, index: int) -> None:
    while forest.credit >= 1:
        build(forest, forest.next_tree, engine.classes)
        forest.credit, forest.next_tree = forest.credit - 1, (forest.next_tree + 1) % forest.active


class TreeView(View):
    struct = Forest
    score, learn, refresh = _score, _learn, _refresh

    def sizes(self, shape: Shape) -> dict[str, int]:
        sizes = {
            name: self.settings[name] * bool(shape.numeric) for name in ("trees", "nodes", "window", "wide_window")
        }
        sizes |= {"narrow": min(shape.slots, NARROW), "wide": shape.wide, "slots": shape.slots}
        return sizes | {"classes": shape.classes, "tries": TRIES, "ends": 2}

    def in_use(self, stats: Statistics) -> bool:
        return bool(stats.sample.size)

    def is_sound(self, stats: Statistics) -> bool:
        return is_sound(stats.views[self.name], stats)

    def merge(self, result: Statistics, parts: list[Part]) -> None:
        merge_forests(result, self.name, parts)
