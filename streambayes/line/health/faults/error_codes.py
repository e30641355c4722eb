"""Finds the value that a sensor gives when it fails, such as 0 or -9999, though it gives it only now and then."""

from collections.abc import Callable

import numpy as np

from streambayes.line.health.faults.cases import Frame

_FEWEST, _FEWEST_RUNS = 8, 4
_FAR, _TYPICAL = 4.0, 0.5
"""In a class's standard deviations."""


def error_codes(frame_of: Callable[[], Frame], latest: np.ndarray, known: np.ndarray) -> np.ndarray:
    """By column: a value that recurs exactly, is far from every class, and is written as such codes are.

    A `known` code holds until it proves to be some class's typical value.
    """
    codes, candidates, ordered = known.copy(), np.full(len(known), np.nan), np.sort(latest, 0)
    for column in np.flatnonzero((ordered[_FEWEST - 1 :] == ordered[: 1 - _FEWEST]).any(0)).tolist():
        candidates[column] = _candidate(latest[:, column])
    if not (suspects := np.flatnonzero(~np.isnan(known) | ~np.isnan(candidates)).tolist()):
        return codes
    frame = frame_of()
    densities = frame.densities
    for place in frame.places(suspects):
        column = frame.columns[place]
        both = np.array([[known[column]], [candidates[column]]])
        steps = (both - frame.centres[place]) / frame.spreads[place] - densities.means[:, place]
        old, new = (abs(steps) / np.sqrt(densities.covariances[:, place, place])).min(1)
        if new > _FAR:
            codes[column] = both[1, 0]
        elif old < _TYPICAL:
            codes[column] = np.nan
    return codes


def _candidate(values: np.ndarray) -> float:
    """The commonest value if it looks like a code, or else NaN.

    A large positive value may be a sensor's saturation on a foreign object, so it counts only if it is all nines.
    A long run of zeros may be a sensor at rest, like a light meter at night, so 0 counts only if it comes and goes.
    """
    distinct, counts = np.unique(values, return_counts=True, equal_nan=False)
    value = float(distinct[counts.argmax()])
    if not value.is_integer():
        return np.nan
    if value == 0:
        return value if ((values[1:] == 0) & (values[:-1] != 0)).sum() >= _FEWEST_RUNS else np.nan
    return value if value < 0 or set(f"{value:.0f}") == {"9"} else np.nan
