"""Checks a forest that was loaded, since its kernels check no index."""

from typing import TYPE_CHECKING

import numpy as np

from streambayes.models.views.trees.forest import BITS, INDEX, Forest

if TYPE_CHECKING:
    from streambayes.models.statistics import Statistics


def is_sound(forest: Forest, stats: Statistics) -> bool:
    rows, classes, labels = forest.rows, stats.engine.classes, forest.labels[: forest.held]
    if not (
        sorted(forest.varied[: forest.size]) == np.flatnonzero(forest.scales[: stats.sample.size]).tolist()
        and forest.size == np.count_nonzero(forest.scales)
        and forest.wide in (0, stats.projection.wide)
        and 0 <= forest.next_tree < max(forest.active, 1) <= forest.trees
        and forest.active >= bool(forest.held or forest.credit)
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
