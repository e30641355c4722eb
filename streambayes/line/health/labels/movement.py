"""Whether the readings behind suspect labels differ from earlier labelled ones. In a lab's mistake they do not."""

import math

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, load_or, smaller, store_within, where_equal, where_positive
from streambayes.compiled.structs import Struct, reals

_MEMORY, _KNOWN = 1000.0, 50.0
"""In labels."""
_MOST = 60.0
"""More suspect readings than this count no more, so that a small change stays small."""
CLEARLY, SOMEWHAT = 6.0, 2.0
"""Of `shift`. By chance it passes the first about once in a thousand tests, and the second once in twenty."""


class Sides(Struct):
    """A sign test for each feature: how often it lies above its mean."""

    seen = reals("columns")
    mean = reals("columns")
    usual = reals("columns")
    count = reals("columns")
    """Of the suspect readings."""
    above = reals("columns")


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


def shift(sides: Sides, independence: float) -> float:
    """The evidence in nats that some feature has shifted. Readings count less where their `independence` is below 1."""
    tested = (sides.seen >= _KNOWN) & (sides.count > 0)
    count, before = sides.count[tested], sides.usual[tested]
    now, usual = (sides.above[tested] / count).clip(1e-9, 1 - 1e-9), before.clip(0.1, 0.9)
    divergence = now * np.log(now / usual) + (1 - now) * np.log((1 - now) / (1 - usual))
    divergence[np.abs(now - before) < 0.2] = 0
    evidence = np.minimum(count * math.sqrt(independence), _MOST) * divergence
    return float(evidence.max(initial=0)) - math.log(max(len(count), 1))
