"""Small randomised trees over a window of the latest samples: their storage, their votes and their growth at a leaf.

A node sends a reading to its first child, or to the node after that if the feature is above the threshold. A leaf is
its own first child and has an infinite threshold, so all trees can be walked in step.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from streambayes.compiled.jit import expanded, inlined, kernel
from streambayes.compiled.lanes import WIDTH
from streambayes.compiled.structs import Struct, own, real, reals, setting, state_of, whole, wholes
from streambayes.migrations import is_absent

TRIES = WIDTH
"""The features that compete for each split."""
BITS = 12
"""A node's or a row's index takes this many. It shares a word with a feature or a class, which has the higher bits."""
INDEX = (1 << BITS) - 1
MOST = 255
_NODES = ("thresholds", "links", "leaves", "margins")
_ROWS = ("narrow_rows", "wide_rows")


class ByClass(Struct):
    """These stand apart so that a new class does not make the whole forest move in memory."""

    rows = wholes("classes")
    """How many the window has."""
    counts = reals("classes", stored=False)
    above = reals("classes", "tries", stored=False)
    """While a split is chosen: the rows above each candidate."""


class Forest(Struct):
    trees = setting(16)
    nodes = setting(768)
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

    used = wholes("trees")
    """Each tree's nodes, or 0 while it waits to be built."""
    thresholds = wholes("nodes", "trees", dtype=np.float32)
    links = wholes("nodes", "trees", dtype=np.int32)
    """The feature and the first child."""
    leaves = wholes("nodes", "trees", dtype=np.int32)
    """The class, and the row of its latest sample."""
    margins = wholes("nodes", "trees", dtype=np.uint8)
    """By how many samples that class leads."""
    credit = real()
    """How many trees may be built."""
    next_tree = whole()
    random = whole()

    clock = whole()
    awake = whole()
    """Samples since it last woke."""
    pause = whole()
    """Samples until it wakes, or 0."""
    recent_miss = real()
    resting_miss = real()
    """`recent_miss` as the pause began."""

    reading = wholes("slots", stored=False, dtype=np.float32)
    reached = wholes("trees", stored=False)
    """The leaf of each tree that the reading is in."""
    order = wholes("window", stored=False, dtype=np.int16)
    """While a tree is built: the rows, with those of each node together."""
    ranges = wholes("nodes", "ends", stored=False)
    """Where each node's rows start and end in `order`."""
    features = wholes("tries", stored=False)
    cuts = reals("tries", stored=False)
    values = reals("tries", stored=False)

    def state(self) -> dict[str, Any]:
        """Without the rows and nodes that are not in use."""
        used = dict.fromkeys(_NODES, self.used.max(initial=1)) | dict.fromkeys((*_ROWS, "labels"), self.held)
        return {
            name: value[: used.get(name)].copy()
            if isinstance(value := getattr(self, name), np.ndarray)
            else state_of(value)
            for name, field in self._fields.items()
            if field.stored
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        if is_absent(state):
            return
        whole = dict(state)
        for name in (*_NODES, *_ROWS, "labels"):
            whole[name] = np.zeros_like(getattr(self, name), state[name].dtype)
            whole[name][: len(state[name])] = state[name]
        super().restore(whole)


@expanded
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
    threshold = np.float32(a + (np.float64(b) - a) * (draw(forest, 1024) + 0.5) / 1024)
    return np.float64(threshold) if threshold < max(a, b) else min(a, b)


@inlined
def set_leaf(forest: Forest, tree: int, node: int, leaf: int, margin: int) -> None:
    forest.thresholds[node, tree], forest.links[node, tree] = math.inf, node
    forest.leaves[node, tree], forest.margins[node, tree] = leaf, min(margin, MOST)


@kernel
def descend(forest: Forest) -> None:
    """Finds the leaves that the reading is in."""
    reached, reading, links, thresholds = forest.reached, forest.reading, forest.links, forest.thresholds
    for tree in range(forest.trees):
        reached[tree] = 0
    moving = 1
    while moving:
        moving = 0
        for tree in range(np.uint64(forest.trees)):
            node = np.uint64(reached[tree])
            link = links[node, tree]
            reached[tree] = (link & INDEX) + (reading[np.uint64(link >> BITS)] > thresholds[node, tree])
            moving |= reached[tree] - np.int64(node)


@kernel
def vote(forest: Forest, votes: np.ndarray) -> None:
    """Adds each tree's share. A leaf with a small margin counts less."""
    for tree in range(forest.trees):
        node = forest.reached[tree]
        margin = forest.margins[node, tree]
        votes[forest.leaves[node, tree] >> BITS] += margin / ((margin + 1.0) * forest.trees)


@kernel
def grow(forest: Forest, row: int, spreads: np.ndarray) -> None:
    """Adds a row to the leaves that it is in. A leaf of another class splits between it and that class's latest."""
    rows, label = rows_of(forest), forest.labels[row]
    for tree in range(forest.trees):
        node, used, own = forest.reached[tree], forest.used[tree], label << BITS | row
        leaf, margin = forest.leaves[node, tree], forest.margins[node, tree]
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
            above = np.int64(rows[row, feature] > rows[other, feature])
            set_leaf(forest, tree, used + above, own, 1)
            set_leaf(forest, tree, used + 1 - above, leaf, margin)
            forest.thresholds[node, tree] = cut_between(forest, rows[row, feature], rows[other, feature])
            forest.links[node, tree], forest.used[tree] = feature << BITS | used, used + 2
        else:
            forest.margins[node, tree] = margin - 1


@kernel
def clear(forest: Forest) -> None:
    """Empties every tree, and keeps the window."""
    for tree in range(forest.trees):
        forest.used[tree] = forest.links[0, tree] = forest.leaves[0, tree] = forest.margins[0, tree] = 0
        forest.thresholds[0, tree] = math.inf
