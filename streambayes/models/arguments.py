"""The settings and weights that a model accepts."""

import math
import sys
from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from streambayes.models.columns import plain
from streambayes.models.steps import HEAVIEST, LIGHTEST


def checked_weight(w: object) -> float:
    if not isinstance(w, Real) or not (w == 0 or LIGHTEST <= plain(w) <= HEAVIEST):
        raise ValueError(f"the weight is {w!r:.60}: give 0, or a number from {LIGHTEST:g} to {HEAVIEST:g}")
    return float(w)


def checked_weights(weights: Any, size: int) -> np.ndarray:
    """One weight for each sample, from one for all or one for each."""
    try:
        given = np.asarray(weights)
        casting: Any = "unsafe" if given.dtype == object else "same_kind"
        spread = np.broadcast_to(given, size).astype(np.float64, casting=casting)
    except TypeError, ValueError, OverflowError:
        raise ValueError(f"the weight must be a number, or one for each of the {size} samples") from None
    if (counted := spread[spread != 0]).size:
        checked_weight(counted.min().item())
        checked_weight(counted.max().item())
    return spread


def checked_number(name: str, value: object, zero_allowed: bool = True) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= plain(value) <= sys.float_info.max:
        raise ValueError(f"{name} is {value!r:.60}: give a finite number that is not negative")
    if not value and not zero_allowed:
        raise ValueError(f"{name} is 0: give a number above 0")
    return float(value)


def fading(half_life: float | None) -> float:
    """The halvings for each sample."""
    return 0.0 if half_life in (None, math.inf) else 1 / checked_number("half_life", half_life, zero_allowed=False)


def checked_priors(priors: Mapping[Hashable, float] | None) -> dict[Hashable, float] | None:
    if priors is None:
        return None
    if not isinstance(priors, Mapping):
        raise ValueError(f"priors is {priors!r}: give a share for each class, such as {{'salmon': 0.7, 'bass': 0.3}}")
    checked = {label: checked_number(f"the prior of {label!r}", share) for label, share in priors.items()}
    if not any(checked.values()):
        raise ValueError("priors gives no class a share above 0")
    return checked
