"""Builds one tree from the window, as an extremely randomised tree (Geurts, Ernst and Wehenkel 2006)."""

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, fma, gathered, load, spread, store, where_positive
from streambayes.models.views.trees.forest import BITS, TRIES, Forest, cut_between, draw, rows_of, set_leaf

_JUDGES = 192
"""A split is chosen on about this many of the node's rows, at most."""
_SEARCH = 64
"""The rows in which to look for a second value of a feature."""


@kernel
def build(forest: Forest, tree: int, classes: int) -> None:
    """Goes level by level, and leaves a quarter of the nodes for growth."""
    rows, order, ranges, labels = rows_of(forest), forest.order, forest.ranges, forest.labels
    for place in range(forest.held):
        order[place] = place
    ranges[0, 0], ranges[0, 1], node, used = 0, forest.held, 0, 1
    while node < used:
        start, end = ranges[node, 0], ranges[node, 1]
        latest, margin, pure = order[start], 0, True
        for place in range(start, end):
            if labels[order[place]] != labels[latest]:
                pure = False
                break
        choice = -1
        if not pure and used + 2 <= forest.nodes * 3 // 4:
            for _ in range(2 if forest.size > TRIES and forest.active == forest.trees else 1):
                choice = _choose(forest, start, end, classes, choice)
        if choice >= 0:
            feature, threshold, middle = forest.features[choice], forest.cuts[choice], start
            for place in range(start, end):
                row = order[place]
                order[place], order[middle] = order[middle], row
                middle += rows[row, feature] <= threshold
            forest.thresholds[node, tree], forest.links[node, tree] = threshold, feature << BITS | used
            ranges[used, 0], ranges[used, 1], ranges[used + 1, 0], ranges[used + 1, 1] = start, middle, middle, end
            used += 2
        else:
            for place in range(start, start if pure else end):  # Boyer and Moore's majority vote.
                latest = latest if margin else order[place]
                margin += 1 if labels[order[place]] == labels[latest] else -1
            set_leaf(forest, tree, node, labels[latest] << BITS | latest, end - start if pure else margin)
        node += 1
    forest.used[tree] = used


@kernel
def _choose(forest: Forest, start: int, end: int, classes: int, best: int) -> int:
    """Draws `TRIES` splits, and returns the one with the least Gini impurity, or -1 if none parts the rows.

    The `best` of an earlier call, if there is one, competes again.
    """
    rows, order, features, values = rows_of(forest), forest.order, forest.features, forest.values
    counts, above = forest.by_class.counts, forest.by_class.above
    size, stride = end - start, 1 + (end - start) // _JUDGES
    if best >= 0:
        features[0], forest.cuts[0] = features[best], forest.cuts[best]
    for attempt in range(best >= 0, TRIES):
        features[attempt], forest.cuts[attempt] = 0, np.inf
        for _ in range(4):  # A feature may have one value in all these rows.
            feature, first = forest.varied[draw(forest, forest.size)], draw(forest, size)
            a = b = rows[order[start + first], feature]
            place = first + 1 + draw(forest, size - 1)
            for _ in range(min(size, _SEARCH)):
                place -= size * (place >= size)
                b, place = rows[order[start + place], feature], place + 1
                if a != b:
                    break
            if a != b:
                features[attempt], forest.cuts[attempt] = feature, cut_between(forest, a, b)
                break
    for label in range(classes):
        counts[label] = 0.0
        store(above, label * WIDTH, 0.0)
    cuts, judges, higher = load(forest.cuts, 0), 0.0, spread(0.0)
    for place in range(start + draw(forest, stride), end, stride):
        row = order[place]
        label = forest.labels[row]
        sides = where_positive(gathered(rows[row], features) - cuts, 1.0, 0.0)
        store(above, label * WIDTH, load(above, label * WIDTH) + sides)
        counts[label] += 1
        judges, higher = judges + 1, higher + sides
    upper = lower = spread(0.0)
    for label in range(classes):
        ups = load(above, label * WIDTH)
        upper, lower = fma(ups, ups, upper), fma(counts[label] - ups, counts[label] - ups, lower)
    store(values, 0, upper / (higher + 1e-9) + lower / (judges - higher + 1e-9))
    choice = -1
    for attempt in range(TRIES):
        if forest.cuts[attempt] < np.inf and (choice < 0 or values[attempt] > values[choice]):
            choice = attempt
    return choice
