"""The window of samples that the trees are built from."""

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, larger, load, smaller, store, where_positive
from streambayes.models.kernels.sample import Sample
from streambayes.models.views.trees.forest import Forest, clear, rows_of

LARGEST = 1e38
"""Single precision holds this."""
_LOOSEST = 1000.0
"""A feature gets a new origin and scale once its centre or its spread is this many times off."""
_RESERVED = 4
"""One row in this many is kept for the classes in equal parts, however long ago they last came."""


@kernel
def take(forest: Forest, sample: Sample) -> None:
    """Copies the reading in. A missing number counts as the feature's centre."""
    for slot in range(0, sample.size, WIDTH):
        numbers = where_positive(load(sample.present, slot), load(sample.numbers, slot), load(sample.centres, slot))
        offset = larger(smaller(numbers - load(forest.origins, slot), 1e300), -1e300)
        store(forest.reading, slot, larger(smaller(offset * load(forest.scales, slot), LARGEST), -LARGEST))


@kernel
def rescale(forest: Forest, sample: Sample) -> None:
    """Gives a scale to each feature that varies for the first time, and a new one where the old no longer fits."""
    rows, origins, scales = rows_of(forest), forest.origins, forest.scales
    for slot in range(sample.size):
        centre, spread, scale = sample.centres[slot], sample.spreads[slot], scales[slot]
        if not scale:
            step = sample.numbers[slot] - sample.first[slot]
            if sample.present[slot] and abs(step) > 1e-290:
                origins[slot], scales[slot] = sample.first[slot], 1 / step
                forest.varied[forest.size] = slot
                forest.size += 1
        elif spread > 1e-290 and (
            abs(centre - origins[slot]) > _LOOSEST * spread or not 1e-20 < abs(spread * scale) < 1e20
        ):
            for row in range(forest.held):
                moved = (rows[row, slot] / scale + origins[slot] - centre) / spread
                rows[row, slot] = max(-LARGEST, min(LARGEST, moved))
            origins[slot], scales[slot] = centre, 1 / spread
            clear(forest, 0)


@kernel
def keep(forest: Forest, size: int, label: int, classes: int) -> int:
    """Puts the reading in the window, in place of the oldest row that may go, and returns its row."""
    rows, counts, row = rows_of(forest), forest.by_class.rows, forest.next_row
    if forest.held < len(rows):
        forest.held += 1
    else:
        while counts[forest.labels[row]] * _RESERVED * classes < len(rows):
            row = (row + 1) % len(rows)
        counts[forest.labels[row]] -= 1
    for slot in range(0, size, WIDTH):
        store(rows[row], slot, load(forest.reading, slot))
    forest.labels[row], forest.next_row = label, (row + 1) % len(rows)
    counts[label] += 1
    return row
