"""The reading in hand, with its numbers gathered from columns into slots.

A numeric feature gets the next slot when it is first learned, and features that come together go by name. So no result
depends on the order of a dict, or on columns that were registered and never learned.
"""

import math

import numpy as np

from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.lanes import (
    WIDTH,
    any_positive,
    counting,
    gathered,
    load,
    spread,
    store,
    where_equal,
    where_positive,
)
from streambayes.compiled.structs import Struct, reals, whole, wholes


class Sample(Struct):
    size = whole()
    """Slots in use."""
    columns = wholes("slots")
    first = reals("slots")
    """The first value learned."""
    live = reals("slots")
    """1 once a feature has varied. Until then it carries no evidence."""
    live_count = whole()
    centres = reals("tracked")
    """Each feature's robust mean over all classes, of late. `squashing` keeps these five."""
    spreads = reals("tracked")
    """The mean absolute deviation from it."""
    counts = reals("tracked")
    anchors = reals("tracked")
    """The centre that squashing uses."""
    scales = reals("tracked")
    gains = reals("slots", default=1.0)
    """With `offsets`: from the values that come now to the units that the model has learned in."""
    offsets = reals("slots")
    recalibrations = whole()

    numeric = wholes("numeric", stored=False)
    """The numeric columns, by name."""
    categorical = wholes("categorical", stored=False)

    numbers = reals("slots", stored=False)
    squashed = reals("tracked", stored=False)
    present = reals("slots", stored=False)
    """1 where the reading has a number. Elsewhere this and `numbers` are 0."""
    gaps = wholes("slots", stored=False)
    """The live slots that the reading lacks."""
    gap_count = whole(stored=False)

    # Scratch, which the views share.
    residual = reals("slots", stored=False)
    sums = reals("two", "lanes", "lanes", stored=False)
    """Rows of lanes, which `totals` sums for eight classes at once."""
    white = reals("slots", stored=False)
    shares = reals("slots", stored=False)
    line = reals("slots", stored=False)
    carry = reals("carry", stored=False)
    triangle = reals("triangle", stored=False)
    basis = reals("rank", "rank", stored=False)
    inverses = reals("rank", stored=False)
    """One over the squared length of each row of `basis`."""
    fills = reals("rank", "rank", stored=False)


@kernel
def gather(sample: Sample, values: np.ndarray) -> None:
    gaps = spread(0.0)
    for slot in range(0, sample.size, WIDTH):
        numbers = gathered(values, sample.columns[slot:]) * load(sample.gains, slot) + load(sample.offsets, slot)
        used = where_positive(sample.size - counting(slot), 1.0, 0.0)
        present = where_equal(numbers, numbers, used, 0.0)
        store(sample.numbers, slot, where_positive(present, numbers, 0.0))
        store(sample.present, slot, present)
        gaps = gaps + (used - present)
    sample.gap_count = 0
    for slot in range(sample.size if any_positive(gaps) else 0):
        if not sample.present[slot]:
            drop(sample, slot)


@kernel
def has_number(sample: Sample) -> bool:
    present = 0.0
    for slot in range(sample.size):
        present += sample.present[slot]
    return present > 0


@inlined
def drop(sample: Sample, slot: int) -> None:
    """Treats a number as missing."""
    sample.numbers[slot] = sample.present[slot] = 0.0
    if sample.live[slot]:
        sample.gaps[sample.gap_count] = slot
        sample.gap_count += 1


@kernel
def place(sample: Sample, values: np.ndarray, placed: np.ndarray) -> None:
    """Gives a slot to each feature that the reading is the first to bring. `placed` is by column."""
    for column in sample.numeric:
        if not placed[column] and not math.isnan(values[column]):
            placed[column] = 1
            sample.columns[sample.size] = column
            sample.first[sample.size] = values[column]
            sample.size += 1


@kernel
def wake(sample: Sample) -> bool:
    """Notes the features that vary for the first time, and says whether there are any."""
    before = sample.live_count
    for slot in range(sample.size):
        if not sample.live[slot] and sample.present[slot] and sample.numbers[slot] != sample.first[slot]:
            sample.live[slot] = 1.0
            sample.live_count += 1
    return sample.live_count > before
