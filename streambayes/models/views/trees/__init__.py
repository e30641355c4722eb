"""The view for sharp thresholds: a small forest over a window of the latest samples.

Each sample grows the trees at a leaf, and one tree after another is built anew from the window. So the forest follows
drift in bounded memory. While the stack finds it of no use it pauses, and only keeps its window.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from streambayes.compiled.functions import log
from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, load, store
from streambayes.models.kernels.projection import NARROW
from streambayes.models.kernels.stacking import reset_weight
from streambayes.models.kernels.workspace import Engine
from streambayes.models.views.parts import Part
from streambayes.models.views.trees.building import build
from streambayes.models.views.trees.forest import BITS, INDEX, TRIES, Forest, clear, descend, draw, grow, vote
from streambayes.models.views.trees.window import LARGEST, keep, rescale, take
from streambayes.models.views.view import Shape, View

if TYPE_CHECKING:
    from streambayes.models.statistics import Statistics

_BUILDS = 0.6
"""How often each tree is built while the window fills anew."""
_TRIAL = 256
"""In samples: how often it asks whether it is of use."""
_USEFUL = 0.3
"""It pauses when its weight is a standard deviation below this."""
_PAUSES = (2048, 65536)
"""Each pause lasts eight times the one before, within these limits."""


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
        clear(forest)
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
        forest.credit += min(1.0, _BUILDS * forest.trees / forest.held) if forest.used[forest.next_tree] else 1.0
    _pause_or_wake(forest, engine, index)


@kernel
def _pause_or_wake(forest: Forest, engine: Engine, index: int) -> None:
    """A pause also ends when the model starts to make many more mistakes."""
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
        forest.pause = forest.last_pause = max(_PAUSES[0], min(_PAUSES[1], 8 * forest.last_pause))
        forest.awake, forest.credit, forest.resting_miss = 0, 0.0, forest.recent_miss
        reset_weight(stack, index, 0.0)
        clear(forest)


@kernel
def _refresh(forest: Forest, engine: Engine, index: int) -> None:
    while forest.credit >= 1:
        build(forest, forest.next_tree, engine.classes)
        forest.credit, forest.next_tree = forest.credit - 1, (forest.next_tree + 1) % forest.trees


class TreeView(View):
    struct = Forest
    score, learn, refresh = _score, _learn, _refresh

    def sizes(self, shape: Shape) -> dict[str, int]:
        sizes = {
            name: self.settings[name] * bool(shape.numeric) for name in ("trees", "nodes", "window", "wide_window")
        }
        sizes |= {"narrow": min(shape.slots, NARROW), "wide": shape.wide, "slots": shape.slots}
        return sizes | {"classes": shape.classes, "tries": TRIES, "ends": 2}

    def in_use(self, stats: "Statistics") -> bool:
        return bool(stats.sample.size)

    def is_sound(self, stats: "Statistics") -> bool:
        forest: Forest = stats.views[self.name]
        rows, classes, labels = _rows(forest), stats.engine.classes, forest.labels[: forest.held]
        if not (
            sorted(forest.varied[: forest.size]) == np.flatnonzero(forest.scales[: stats.sample.size]).tolist()
            and forest.size == np.count_nonzero(forest.scales)
            and forest.wide in (0, stats.projection.wide)
            and 0 <= forest.next_tree < forest.trees
            and 0 <= forest.credit < 1
            and 0 <= forest.random < 1 << 32
            and ((labels >= 0) & (labels < classes)).all()
            and np.array_equal(np.bincount(labels, minlength=len(forest.by_class.rows)), forest.by_class.rows)
        ):
            return False
        if not forest.held:
            return not forest.next_row
        nodes = np.arange(max(1, forest.used.max()))[:, None]
        links = forest.links[: len(nodes)]
        children, features = links & INDEX, links >> BITS
        leaf = (links < 0) & (~links >> BITS < classes) & (~links & INDEX < forest.held)
        fork = (nodes < children) & (children + 1 < forest.used) & (features >= 0) & (features < stats.sample.size)
        return bool(
            (0 <= forest.next_row < forest.held == len(rows) or forest.next_row == forest.held < len(rows))
            and 0 <= forest.used.min() <= forest.used.max() <= forest.nodes
            and (leaf | fork | (nodes >= np.maximum(forest.used, 1))).all()
        )

    def merge(self, result: "Statistics", parts: list[Part]) -> None:
        """The window takes the latest rows of each class from both models in turn, and every tree is built anew."""
        forest: Forest = result.views[self.name]
        sample, size = result.sample, result.sample.size
        varied = np.flatnonzero(sample.live * sample.spreads > 1e-290)
        forest.wide, forest.size, forest.varied[: len(varied)] = result.projection.wide, len(varied), varied
        forest.origins[:], forest.scales[varied] = sample.centres, 1 / sample.spreads[varied]
        found = []
        for part in parts[:2]:
            other: Forest = part.stats.views[self.name]
            forest.clock += other.clock
            forest.usual_weight += (other.usual_weight - forest.usual_weight) * other.clock / max(forest.clock, 1)
            latest, own = (other.next_row - 1 - np.arange(other.held)) % max(other.held, 1), other.varied[: other.size]
            rows, slots = np.zeros((other.held, size)), part.slots[own]
            with np.errstate(over="ignore"):
                numbers = (_rows(other)[np.ix_(latest, own)] / other.scales[own] + other.origins[own]).clip(
                    -1e300, 1e300
                )
                rows[:, slots] = ((numbers - forest.origins[slots]) * forest.scales[slots]).clip(-LARGEST, LARGEST)
            labels = other.labels[latest]
            ages = np.zeros(other.held)
            for label in np.unique(labels):
                ages[labels == label] = np.linspace(0, 1, np.count_nonzero(labels == label), endpoint=False)
            found.append((ages, rows, part.classes[labels]))
        ages, rows, labels = map(np.concatenate, zip(*found, strict=True))
        kept = np.argsort(ages, kind="stable")[: len(_rows(forest))][::-1]
        if len(kept):
            _rows(forest)[: len(kept), :size], forest.labels[: len(kept)] = rows[kept], labels[kept]
            forest.by_class.rows[:] = np.bincount(labels[kept], minlength=len(forest.by_class.rows))
            forest.held, forest.next_row, forest.links[0] = len(kept), len(kept) % len(_rows(forest)), -1
            forest.credit = forest.trees if forest.size else 0


def _rows(forest: Forest) -> np.ndarray:
    return forest.wide_rows if forest.wide else forest.narrow_rows
