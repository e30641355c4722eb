"""How many of a grade's readings are strays: a Bayesian logistic regression on the model's own log-odds.

One curve is fitted to the labels of all bins. It is the prior of each bin's curve, so a bin with few labels follows the
others. Platt (1999), Probabilistic outputs for support vector machines.
"""

import math

import numpy as np

from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.structs import Struct, real
from streambayes.line.deciding.ranking import GRADES, stray_log_odds

_CENTRE = -2.5
"""Level and slope are taken at these log-odds, near most strays, so that they are nearly independent."""
LEVERS = stray_log_odds() - _CENTRE
_LEVEL, _SLOPE = 0.0, 0.96
_LEVEL_VARIANCE, _SLOPE_VARIANCE = 0.4**2, 0.2**2
_BIN_LEVEL_VARIANCE, _BIN_SLOPE_VARIANCE = 0.2**2, 0.07**2


class Curve(Struct):
    level = real(_LEVEL)
    slope = real(_SLOPE)
    level_variance = real(_LEVEL_VARIANCE)
    covariance = real()
    slope_variance = real(_SLOPE_VARIANCE)


@inlined
def stray_rate(curve: Curve, grade: int) -> float:
    return 1 / (1 + math.exp(-(_CENTRE + curve.level + curve.slope * LEVERS[grade])))


@kernel
def refit(curve: Curve, grades: np.ndarray, shared: Curve, all_grades: np.ndarray) -> None:
    """Moves both curves one step towards their labels. Those change slowly, so a step now and then keeps up."""
    _step(shared, all_grades, _LEVEL, _SLOPE, _LEVEL_VARIANCE, _SLOPE_VARIANCE)
    variances = shared.level_variance + _BIN_LEVEL_VARIANCE, shared.slope_variance + _BIN_SLOPE_VARIANCE
    _step(curve, grades, shared.level, shared.slope, *variances)


@kernel
def _step(curve: Curve, grades: np.ndarray, level: float, slope: float, of_level: float, of_slope: float) -> None:
    """Newton's method, under a normal prior with these means and variances."""
    by_level, by_slope = (level - curve.level) / of_level, (slope - curve.slope) / of_slope
    levels, both, slopes = 1 / of_level, 0.0, 1 / of_slope
    for grade in range(GRADES):
        labelled, lever = grades[grade].labelled, LEVERS[grade]
        if labelled > 0:
            rate = stray_rate(curve, grade)
            excess, weight = grades[grade].strays - labelled * rate, labelled * rate * (1 - rate)
            by_level, by_slope = by_level + excess, by_slope + excess * lever
            levels, both, slopes = levels + weight, both + weight * lever, slopes + weight * lever * lever
    determinant = levels * slopes - both * both
    curve.level_variance, curve.slope_variance = slopes / determinant, levels / determinant
    curve.covariance = -both / determinant
    level_step = curve.level_variance * by_level + curve.covariance * by_slope
    slope_step = curve.covariance * by_level + curve.slope_variance * by_slope
    damping = max(1.0, abs(level_step) + 4 * abs(slope_step))
    curve.level += level_step / damping
    curve.slope += slope_step / damping
