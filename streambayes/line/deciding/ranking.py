"""Each bin's candidates, counted by how sure the model was of them: the evidence for trading yield against purity."""

import math

import numpy as np

from streambayes.compiled.jit import inlined
from streambayes.compiled.structs import Struct, real

GRADES = 48
_LOWEST, _KNEE, _DENSITY = -3.0, 6.0, 14.0
"""Grades begin at odds of 2 ** `_LOWEST`. They widen with the log-odds, and reach the precision of a float."""


class Grade(Struct):
    readings = real()
    labelled = real()
    strays = real()
    """The labelled readings that belong in another bin."""


@inlined
def rough_log2(number: float) -> float:
    """Exact at powers of two and linear between. It takes a fraction of the time of a logarithm."""
    return np.float64(number).view(np.int64) * 2.0**-52 - 1023.0


@inlined
def position_of(log_odds: float) -> float:
    """From 0 to below `GRADES`, for odds as a power of two. The whole part is the grade."""
    above = log_odds - _LOWEST
    return min(_DENSITY * rough_log2(1 + above * (1 / _KNEE)), GRADES - 0.5) if above > 0 else 0.0


@inlined
def sureness(chance: float) -> float:
    return position_of(rough_log2(chance) - rough_log2(max(1 - chance, 0.0)))


def stray_log_odds() -> np.ndarray:
    """For the middle of each grade: the log-odds of a stray, before any label has corrected them.

    They are the model's own up to odds of 1,000 to 1. Beyond that no model's probabilities hold, so they flatten.
    """
    octaves = (np.arange(GRADES) + 0.5) / _DENSITY
    stretch = 2 ** np.floor(octaves) * (1 + octaves % 1)
    sure, knee = ((stretch - 1) * _KNEE + _LOWEST) * math.log(2), math.log(1000)
    return -np.minimum(sure, knee + 2 * np.log1p(np.maximum(sure - knee, 0) / 2))
