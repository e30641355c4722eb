"""Takes absurd numbers, and those outside their valid range, out of a row."""

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.structs import Struct, reals


class Bounds(Struct):
    lowest = reals("columns", stored=False)
    highest = reals("columns", stored=False)


@kernel
def clean(bounds: Bounds, values: np.ndarray) -> int:
    """Makes them missing, and returns how many there were."""
    lowest, highest, invalid = bounds.lowest, bounds.highest, 0
    for column in range(len(lowest)):
        if values[column] < lowest[column] or values[column] > highest[column]:
            values[column] = np.nan
            invalid += 1
    return invalid
