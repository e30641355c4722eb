"""How the line's short loops are compiled. They keep the GIL, since letting go costs more than they do."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import float64, int32, int64

from streambayes.compiled.jit import SoleEntry

INT, INTS, INT_ROWS, SMALL_INT_ROWS = int64, int64[::1], int64[:, ::1], int32[:, ::1]
FLOAT, FLOATS, FLOAT_ROWS = float64, float64[::1], float64[:, ::1]


def loop(*signature: Any) -> Callable[[Callable[..., Any]], SoleEntry]:
    return partial(SoleEntry, signature=signature)
