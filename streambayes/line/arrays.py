"""How the line's arrays grow with its model."""

import numpy as np


def widened(array: np.ndarray, *shape: int, fill: float = 0) -> np.ndarray:
    """A copy of a larger shape. A new line needs many, and `np.pad` is slow."""
    wider = np.full(shape, fill, array.dtype)
    wider[tuple(map(slice, array.shape))] = array
    return wider
