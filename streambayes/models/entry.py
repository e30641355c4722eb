"""What a compiled caller needs to know of the engine's entry. It can call that by address, and so compiles apart."""

from numba import float64, int16, int64

from streambayes.compiled.spans import SpanType
from streambayes.compiled.structs import Struct, finder, real, whole

LONG_RUN = 256
"""From this many steps on, a compiled loop lets other threads run."""

_STEPS, _ROWS = SpanType(int64, 2), SpanType(float64, 2)
SIGNATURE = (int64, _STEPS, _ROWS, SpanType(float64, 1), _ROWS, SpanType(int16, 2), int64)
"""The engine's address, steps, values, weights, probabilities, memos, and the readings since the latest label."""


class Result(Struct):
    """The latest prediction."""

    prediction = whole(stored=False)
    """The likeliest class's code, or -1 while nothing is learned."""
    sensors_alone = whole(stored=False)
    """The same without the views that use the order of the labels."""
    known = whole(stored=False)
    """How many class codes the probabilities cover."""
    informed = whole(stored=False)
    """Whether the reading has a usable value in some learned feature that tells anything."""
    typicality = real(stored=False)
    """The share of the learned readings that were odder."""
    odd = real(stored=False)
    """The distance from the nearest class, from 0 to 1. The usual distance is 0.5."""
    rarity = real(stored=False)
    """The chance that an ordinary reading is at least this odd."""
    receipt = whole(stored=False)
    """The `RECEIPT` of the latest sample learned, or of the one to unlearn."""


result_at = finder(Result)
