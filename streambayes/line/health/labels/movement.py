"""Whether the readings behind suspect labels differ from earlier labelled ones. In a lab's mistake they do not."""

import math

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.structs import Struct, real

_MEMORY, _KNOWN = 1000.0, 50.0
"""In labels."""
_MOST = 60.0
"""More suspect readings than this count no more, so that a small change stays small."""
CLEARLY, SOMEWHAT = 6.0, 2.0
"""Of `shift`. By chance it passes the first about once in a thousand tests, and the second once in twenty."""


class Side(Struct):
    """A sign test for one feature: how often it lies above its mean."""

    seen = real()
    mean = real()
    usual = real()
    count = real()
    """Of the suspect readings."""
    above = real()


@kernel
def note_usual(sides: np.ndarray, row: np.ndarray) -> None:
    for column in range(len(sides)):
        side, value = sides[column], row[column]
        if value == value:
            side.seen += 1
            step = 1 / min(side.seen, _MEMORY)
            side.usual += step * ((value > side.mean) + 1e-100 - side.usual)
            side.mean += step * (value - side.mean)


@kernel
def note_suspect(sides: np.ndarray, row: np.ndarray) -> None:
    for column in range(len(sides)):
        side = sides[column]
        side.count += row[column] == row[column]
        side.above += row[column] > side.mean


def shift(sides: np.ndarray, independence: float) -> float:
    """The evidence in nats that some feature has shifted. Readings count less where their `independence` is below 1."""
    sides = sides[(sides["seen"] >= _KNOWN) & (sides["count"] > 0)]
    now, usual = (sides["above"] / sides["count"]).clip(1e-9, 1 - 1e-9), sides["usual"].clip(0.1, 0.9)
    divergence = now * np.log(now / usual) + (1 - now) * np.log((1 - now) / (1 - usual))
    divergence[np.abs(now - sides["usual"]) < 0.2] = 0
    evidence = np.minimum(sides["count"] * math.sqrt(independence), _MOST) * divergence
    return float(evidence.max(initial=0)) - math.log(max(len(sides), 1))
