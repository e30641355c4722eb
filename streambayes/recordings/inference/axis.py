"""Tells a header of numbers, such as a spectrum's wavelengths, from a reading."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from streambayes.line.intake.values import read_value

_PLAIN_DIGITS = str.maketrans(",", ".", " '’")


def is_axis(cells: Sequence[str], below: Iterable[Sequence[str]]) -> bool:
    """Whether the cells rise or fall throughout, and differ from the rows below.

    They lie far from those rows, or they alone are evenly spaced, or they are many and alone are in order.
    """
    if len(cells) < 3 or not is_monotonic(cells):
        return False
    axis, table = _numbers(cells), np.array([_numbers(row) for row in islice(below, 50)])
    if len(table) < 3:
        return False
    low, high = np.fmin.reduce(table), np.fmax.reduce(table)
    far = np.mean(np.maximum(low - axis, axis - high) > 3 * (high - low)) > 0.8
    rising = np.mean(np.diff(table) * (axis[1] - axis[0]) > 0, axis=1)
    alone_in_order = len(axis) >= 8 and rising.max() < 1 and np.median(rising) < 0.8
    return bool(far or alone_in_order) or (len(axis) > 3 and _is_even(axis) and not any(map(_is_even, table)))


def is_monotonic(cells: Sequence[str]) -> bool:
    steps = np.diff(_numbers(cells))
    return len(steps) > 0 and bool((steps > 0).all() or (steps < 0).all())


def _is_even(numbers: np.ndarray) -> bool:
    """Whether each step is like the one before. A spectrometer's many pixels are only roughly so."""
    steps = np.diff(numbers)
    return bool(steps[0] and np.allclose(steps[1:], steps[:-1], rtol=0.1 if len(steps) > 7 else 1e-6, atol=0))


def _numbers(cells: Sequence[str]) -> np.ndarray:
    """NaN for a cell that is not a plain number."""
    values = [read_value(unicodedata.normalize("NFKC", cell).translate(_PLAIN_DIGITS)) for cell in cells]
    return np.array([value if isinstance(value, float) and abs(value) < 1e100 else np.nan for value in values])
