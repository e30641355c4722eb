"""Logarithms and exponentials of eight floats at once, to within a few units in the last place."""

import math

from streambayes.compiled.jit import inlined
from streambayes.compiled.lanes import Lanes, exponent, fma, larger, power_of_two, rounded, where_positive

_LOG_2 = math.log(2)
_ODD_RECIPROCALS = tuple(2 / n for n in range(19, 0, -2))
_INVERSE_FACTORIALS = tuple(1 / math.factorial(n) for n in range(12, -1, -1))


@inlined
def log(x: Lanes) -> Lanes:
    """For numbers from 0 to 1e307, by the series of `2 atanh((m - 1) / (m + 1))` for the mantissa `m`."""
    twos = exponent(larger(x, 1e-307) * math.sqrt(2))
    mantissa = larger(x, 1e-307) * power_of_two(0.0 - twos)
    ratio = (mantissa - 1) / (mantissa + 1)
    square, series = ratio * ratio, ratio * 0.0
    for coefficient in _ODD_RECIPROCALS:
        series = fma(series, square, coefficient)
    return where_positive(x, fma(twos, _LOG_2, series * ratio), -math.inf)


@inlined
def exp(x: Lanes) -> Lanes:
    """For numbers up to 700. Below -700, and for NaN, it gives 0."""
    twos = rounded(larger(x, -700.0) * (1 / _LOG_2))
    rest = fma(twos, -_LOG_2, x)
    series = twos * 0.0
    for coefficient in _INVERSE_FACTORIALS:
        series = fma(series, rest, coefficient)
    return where_positive(x + 700, series * power_of_two(twos), 0.0)
