"""Whether the readings behind suspect labels differ from earlier labelled ones. In a lab's mistake they do not."""

import math

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, load_or, smaller, store_within, where_equal, where_positive
from streambayes.compiled.structs import Struct, real, reals

_MEMORY, _KNOWN = 1000.0, 50.0
"""In labels."""
_MOST = 60.0
"""More suspect readings than this count no more, so that a small change stays small."""
CLEARLY, SOMEWHAT = 6.0, 2.0
"""Of `Sides.shift`. By chance it passes the first about once in a thousand tests, and the second once in twenty."""


class Sides(Struct):
    """A sign test for each feature: how often it lies above its mean."""

    seen = reals("columns")
    mean = reals("columns")
    usual = reals("columns")
    count = reals("columns")
    """Of the suspect readings."""
    above = reals("columns")
    shift = real(stored=False)
    """As of the latest doubted label: the evidence in nats that some feature has shifted."""


@kernel
def note_usual(sides: Sides, row: np.ndarray) -> None:
    for start in range(0, len(sides.seen), WIDTH):
        values, mean, usual = (
            load_or(row, start, 0.0),
            load_or(sides.mean, start, 0.0),
            load_or(sides.usual, start, 0.0),
        )
        seen = load_or(sides.seen, start, 1.0) + where_equal(values, values, 1.0, 0.0)
        step, above = 1 / smaller(seen, _MEMORY), where_positive(values - mean, 1.0, 1e-100)
        store_within(sides.seen, start, seen)
        store_within(sides.usual, start, where_equal(values, values, usual + step * (above - usual), usual))
        store_within(sides.mean, start, where_equal(values, values, mean + step * (values - mean), mean))


@kernel
def note_suspect(sides: Sides, row: np.ndarray) -> None:
    for start in range(0, len(sides.seen), WIDTH):
        values = load_or(row, start, 0.0)
        above = where_positive(values - load_or(sides.mean, start, 0.0), 1.0, 0.0)
        store_within(sides.count, start, load_or(sides.count, start, 0.0) + where_equal(values, values, 1.0, 0.0))
        store_within(sides.above, start, load_or(sides.above, start, 0.0) + above)


@kernel
def measure_shift(sides: Sides, independence: float) -> None:
    """Readings count less where their `independence` is below 1."""
    tested = evidence = 0.0
    for column in range(len(sides.seen)):
        count, before = sides.count[column], sides.usual[column]
        if sides.seen[column] < _KNOWN or not count:
            continue
        tested += 1
        now, usual = min(max(sides.above[column] / count, 1e-9), 1 - 1e-9), min(max(before, 0.1), 0.9)
        if abs(now - before) >= 0.2:
            divergence = now * math.log(now / usual) + (1 - now) * math.log((1 - now) / (1 - usual))
            evidence = max(evidence, min(count * math.sqrt(independence), _MOST) * divergence)
    sides.shift = evidence - math.log(max(tested, 1.0))
