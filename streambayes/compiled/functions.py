"""Logarithms and exponentials of eight floats at once, to within a few units in the last place."""

import math

from streambayes.compiled.jit import inlined
from streambayes.compiled.lanes import Lanes, exponent, fma, larger, polynomial, power_of_two, rounded, where_positive

_LOG_2 = math.log(2)
_atanh_series = polynomial(*(2 / n for n in range(3, 20, 2)))
_exp_series = polynomial(*(1 / math.factorial(n) for n in range(1, 13)))


@inlined
def log(x: Lanes) -> Lanes:
    """For numbers from 0 to 1e307, by the series of `2 atanh((m - 1) / (m + 1))` for the mantissa `m`."""
    twos = exponent(larger(x, 1e-307) * math.sqrt(2))
    mantissa = larger(x, 1e-307) * power_of_two(0.0 - twos)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = fma(_atanh_series(ratio * ratio), ratio * ratio, 2.0)
    return where_positive(x, fma(twos, _LOG_2, series * ratio), -math.inf)


@inlined
def exp(x: Lanes) -> Lanes:
    """For numbers up to 700. Below -700, and for NaN, it gives 0."""
    twos = rounded(larger(x, -700.0) * (1 / _LOG_2))
    rest = fma(twos, -_LOG_2, x)
    series = fma(_exp_series(rest), rest, 1.0)
    return where_positive(x + 700, series * power_of_two(twos), 0.0)
