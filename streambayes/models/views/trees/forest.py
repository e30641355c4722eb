"""Small randomised trees over a window of the latest samples: their storage, their votes and their growth at a leaf.

A node sends a reading to its first child, or to the node after that if the feature is above the threshold. A leaf has
one class, and a *margin*: by how many samples that class leads.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.lanes import WIDTH
from streambayes.compiled.structs import Struct, own, real, reals, setting, state_of, whole, wholes
from streambayes.migrations import is_absent

TRIES = WIDTH
"""The features that compete at a time for a split."""
BITS = 12
"""A node's or a row's index takes this many. It shares a word with a feature or a class, which has the higher bits."""
INDEX = (1 << BITS) - 1
_HALF_VOTE = 2.0
"""The margin at which a leaf counts half."""
_CROPPED = ("thresholds", "links", "narrow_rows", "wide_rows", "labels")


class ByClass(Struct):
    """These stand apart so that a new class does not make the whole forest move in memory."""

    rows = wholes("classes")
    """How many the window has."""
    counts = reals("classes", stored=False)
    above = reals("classes", "tries", stored=False)
    """While a split is chosen: the rows above each candidate."""


class Forest(Struct):
    trees = setting(32)
    nodes = setting(1024)
    """The most in each tree."""
    window = setting(2048)
    wide_window = setting(512)
    smoothing = setting(0.03)
    """Added to each class's share of the votes."""

    narrow_rows = wholes("window", "narrow", dtype=np.float32)
    wide_rows = wholes("wide_window", "wide", dtype=np.float32)
    labels = wholes("window", dtype=np.int32)
    by_class = own(ByClass)
    held = whole()
    """Rows in use."""
    next_row = whole()
    origins = reals("slots")
    """A row holds each number less its origin, times its scale. So single precision serves in any unit."""
    scales = reals("slots")
    varied = wholes("slots")
    """The slots that have a scale. Only these are split on."""
    size = whole()
    """How many there are."""
    wide = whole()
    usual_weight = real()

    active = whole()
    """The trees in use. There are more of them the more weight they have."""
    used = wholes("trees")
    """Each tree's nodes, or 0 while it waits to be built."""
    thresholds = wholes("nodes", "trees", dtype=np.float32)
    """In a leaf, the margin."""
    links = wholes("nodes", "trees", dtype=np.int32)
    """The feature and the first child. A leaf has its class and the row of its latest sample, with all bits flipped."""
    credit = real()
    """How many trees may be built."""
    next_tree = whole()
    random = whole()

    clock = whole()
    awake = whole()
    """Samples since it last woke."""
    pause = whole()
    """Samples until it wakes, or 0."""
    last_pause = whole()
    mean_weight = real()
    """Its weight in the stack, of late."""
    recent_miss = real()
    resting_miss = real()
    """`recent_miss` as the pause began."""

    reading = wholes("slots", stored=False, dtype=np.float32)
    reached = wholes("trees", stored=False)
    """The leaf of each tree that the reading is in."""
    pending = wholes("trees", stored=False)
    order = wholes("window", stored=False, dtype=np.int16)
    """While a tree is built: the rows, with those of each node together."""
    ranges = wholes("nodes", "ends", stored=False)
    """Where each node's rows start and end in `order`."""
    features = wholes("tries", stored=False)
    cuts = reals("tries", stored=False)
    values = reals("tries", stored=False)

    @property
    def rows(self) -> np.ndarray:
        """What `rows_of` gives a kernel."""
        return self.wide_rows if self.wide else self.narrow_rows

    def state(self) -> dict[str, Any]:
        """Without the rows and nodes that are not in use."""
        state = {
            name: state_of(getattr(self, name))
            for name, field in self._fields.items()
            if field.stored and name not in _CROPPED
        }
        used = np.arange(self.used.max(initial=1))[:, None] < np.maximum(self.used, 1)
        for name in ("thresholds", "links"):
            state[name] = np.where(used, getattr(self, name)[: len(used)], 0)
        for name, held in (("narrow_rows", not self.wide), ("wide_rows", self.wide), ("labels", True)):
            state[name] = getattr(self, name)[: self.held * held].copy()
        return state

    def restore(self, state: Mapping[str, Any]) -> None:
        if is_absent(state):
            return
        whole = dict(state)
        for name in _CROPPED:
            whole[name] = np.zeros_like(getattr(self, name), state[name].dtype)
            whole[name][: len(state[name])] = state[name]
        super().restore(whole)


@inlined
def rows_of(forest: Forest) -> np.ndarray:
    return forest.wide_rows if forest.wide else forest.narrow_rows


@inlined
def draw(forest: Forest, limit: int) -> int:
    """A random whole number below `limit`, from a linear congruential generator."""
    forest.random = (forest.random * 1664525 + 1013904223) & 0xFFFFFFFF
    return forest.random * limit >> 32


@inlined
def cut_between(forest: Forest, a: float, b: float) -> float:
    """A random threshold that parts two different numbers."""
    threshold = np.float64(np.float32(a + (np.float64(b) - a) * (draw(forest, 1024) + 0.5) / 1024))
    return threshold if threshold < max(a, b) else min(a, b)


@inlined
def set_leaf(forest: Forest, tree: int, node: int, leaf: int, margin: float) -> None:
    forest.links[node, tree], forest.thresholds[node, tree] = ~leaf, margin


@kernel
def descend(forest: Forest) -> None:
    """Finds the leaves that the reading is in. All trees go down in step, so that their waits for memory overlap."""
    reached, pending, reading = forest.reached, forest.pending, forest.reading
    links, thresholds, count = forest.links, forest.thresholds, 0
    for root in range(forest.active):
        reached[root], pending[count] = 0, root
        count += links[0, root] >= 0
    while count:
        end, count = count, 0
        for place in range(end):
            tree = pending[place]
            node = reached[tree]
            link = links[node, tree]
            child = (link & INDEX) + (reading[link >> BITS] > thresholds[node, tree])
            reached[tree], pending[count] = child, tree
            count += links[child, tree] >= 0


@kernel
def vote(forest: Forest, votes: np.ndarray) -> None:
    """Adds each tree's share. A leaf with a small margin counts less."""
    for tree in range(forest.active):
        node = forest.reached[tree]
        margin = forest.thresholds[node, tree]
        votes[~forest.links[node, tree] >> BITS] += margin / ((margin + _HALF_VOTE) * forest.active)


@kernel
def grow(forest: Forest, row: int, spreads: np.ndarray) -> None:
    """Adds a row to the leaves that it is in. A leaf of another class splits between it and that class's latest."""
    rows, label = rows_of(forest), forest.labels[row]
    for tree in range(forest.active):
        node, used, own = forest.reached[tree], forest.used[tree], label << BITS | row
        leaf, margin = ~forest.links[node, tree], forest.thresholds[node, tree]
        if not used:
            continue
        if leaf >> BITS == label or not margin:
            set_leaf(forest, tree, node, own, margin + 1)
            continue
        other, feature, widest = leaf & INDEX, 0, 0.0
        if used + 2 <= forest.nodes and forest.labels[other] == leaf >> BITS:
            for _ in range(TRIES):
                slot = forest.varied[draw(forest, forest.size)]
                width = (
                    abs(np.float64(rows[row, slot]) - rows[other, slot])
                    / (abs(spreads[slot] * forest.scales[slot]) + 1e-290)
                    * (draw(forest, 64) + 1)
                )
                if width > widest:
                    feature, widest = slot, width
        if widest:
            new, old = np.float64(rows[row, feature]), np.float64(rows[other, feature])
            set_leaf(forest, tree, used + (new > old), own, 1.0)
            set_leaf(forest, tree, used + (new < old), leaf, margin)
            # The surer the leaf was, the less of it goes to what may be a wrong label.
            forest.thresholds[node, tree] = cut_between(forest, new, new + (old - new) / min(margin, 16))
            forest.links[node, tree], forest.used[tree] = feature << BITS | used, used + 2
        else:
            forest.thresholds[node, tree] = margin - 1


@kernel
def clear(forest: Forest, first: int) -> None:
    """Empties the trees from `first` on, and keeps the window."""
    for tree in range(first, forest.trees):
        forest.used[tree] = 0
        set_leaf(forest, tree, 0, 0, 0.0)
