"""Finds the value that a sensor gives when it fails, such as 0 or -9999, though it gives it only now and then."""

import numpy as np

from streambayes.line.health.faults.cases import Frame

_FEWEST, _FAR = 8, 4.0


def error_codes(frame: Frame, latest: np.ndarray) -> dict[int, float]:
    """By column: a value that recurs exactly, is far from every class, and is written as such codes are.

    A large positive value may be a sensor's saturation on a foreign object, so it counts only if it is all nines.
    """
    codes, densities = {}, frame.densities
    for place, column in enumerate(frame.columns.tolist()):
        values, counts = np.unique(latest[:, column], return_counts=True, equal_nan=False)
        value = float(values[counts.argmax()])
        if counts.max() >= _FEWEST and value.is_integer() and (value <= 0 or set(f"{value:.0f}") == {"9"}):
            steps = (value - frame.centres[place]) / frame.spreads[place] - densities.means[:, place]
            if (abs(steps) > _FAR * np.sqrt(densities.covariances[:, place, place])).all():
                codes[column] = value
    return codes
