"""Takes absurd numbers, and those outside their valid range, out of a row."""

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, any_positive, larger, load_or, spread
from streambayes.compiled.structs import Struct, reals, whole, wholes

NO_ROOM = -1.0
"""In place of the code of a category that was not registered, since its feature is full or is set aside."""
_LONG_RUN = 100


class Bounds(Struct):
    lowest = reals("columns", stored=False)
    highest = reals("columns", stored=False)
    ranged = wholes("columns", stored=False)
    outside = whole(stored=False)
    """Whether the latest row broke one of the user's ranges. A sensor that always does so is faulty, and is excused."""


@kernel
def clean(bounds: Bounds, values: np.ndarray, gaps: np.ndarray) -> int:
    """Makes them missing, and returns how many there were."""
    lowest, highest, invalid = bounds.lowest, bounds.highest, 0
    bounds.outside = 0
    beyond = spread(0.0)
    for start in range(0, len(lowest), WIDTH):
        lanes = load_or(values, start, 0.0)
        beyond = larger(load_or(lowest, start, np.nan) - lanes, beyond)
        beyond = larger(lanes - load_or(highest, start, np.nan), beyond)
    for column in range(len(lowest) if any_positive(beyond) else 0):
        if values[column] < lowest[column] or values[column] > highest[column]:
            values[column] = np.nan
            invalid += 1
            bounds.outside |= bounds.ranged[column] and gaps[column].outside < _LONG_RUN
            gaps[column].outside += 1
    return invalid
