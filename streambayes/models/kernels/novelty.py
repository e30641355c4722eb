"""How odd a reading is, and how many of the learned readings were odder."""

import math

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, counting, fma, larger, load, smaller, spread, store, total, where_positive
from streambayes.compiled.structs import Struct, real, reals

BINS = 256
_GROUP = 16
SIZES = {"bins": BINS, "groups": BINS // _GROUP}
_LEAST_EDGE = BINS * 2 // 3
"""The tail starts at 2 standard deviations for each feature, or farther out."""
_TAIL_POWER = 6
_MEMORY = 20_000.0
"""The histogram is halved whenever it holds this much, so that it follows the stream."""
_ASSUMED = 100.0
"""The most samples that an assumed histogram counts as."""


class Calibration(Struct):
    """A histogram of oddness, with the sum of each group of bins."""

    bins = reals("bins")
    groups = reals("groups")
    held = real()
    learned = real()
    """The weight ever added."""


@kernel
def oddness(squared_distance: float, dimensions: int) -> float:
    """A distance for each dimension, mapped to [0, 1) with 1 at 0.5."""
    distance = math.sqrt(squared_distance / dimensions)
    return distance / (1 + distance) if distance < 1e9 else 1 - 1e-9


@kernel
def share_odder(calibration: Calibration, odd: float) -> float:
    if not calibration.held:
        return 1.0
    home, odder = int(odd * BINS), spread(0.0)
    group = home // _GROUP
    for start in range(group * _GROUP, (group + 1) * _GROUP, WIDTH):
        odder = fma(load(calibration.bins, start), larger(smaller(counting(start + 1) - odd * BINS, 1.0), 0.0), odder)
    for start in range(0, BINS // _GROUP, WIDTH):
        odder = odder + where_positive(counting(start - group), load(calibration.groups, start), 0.0)
    return min(1.0, total(odder) / calibration.held)


@kernel
def rarity(calibration: Calibration, odd: float, odder: float) -> float:
    """The chance that an ordinary reading is at least this odd.

    Counting alone cannot go below 1 / (readings learned + 1). So beyond the oddest few, a power law takes over.
    """
    beyond, tail = odder * calibration.learned, 1.0
    if beyond < 1 and odd > 0.5:
        edge, above, wanted = BINS, 0.0, min(0.1, 1 / max(calibration.learned, 1.0)) * calibration.held
        while edge > _LEAST_EDGE and above <= wanted:
            edge -= 1
            above += calibration.bins[edge]
        ratio = (edge + 1) / (BINS - edge - 0.5) * (1 - odd) / odd
        tail = min(1.0, ratio**_TAIL_POWER) if calibration.held else 1.0
    return (beyond * tail + tail) / (calibration.learned + 1)


@kernel
def calibrate(calibration: Calibration, home: int, weight: float) -> None:
    calibration.bins[home] += weight
    calibration.groups[home // _GROUP] += weight
    calibration.held += weight
    calibration.learned += weight
    if calibration.held > _MEMORY:
        calibration.held *= 0.5
        for counts in (calibration.bins, calibration.groups):
            for start in range(0, counts.size, WIDTH):
                store(counts, start, load(counts, start) * 0.5)


@kernel
def assume_usual(calibration: Calibration) -> None:
    """For a model that becomes wide, whose oddness is a new measure: takes its squared distances to be log-normal."""
    weight = min(calibration.learned, _ASSUMED)
    calibration.held = calibration.learned = 0.0
    for home in range(BINS):
        calibration.bins[home] = calibration.groups[home // _GROUP] = 0.0
    for home in range(1, BINS if weight else 0):
        odd = (home + 0.5) / BINS
        score = 4 * math.log(odd / (1 - odd))  # The log of the squared distance has a standard deviation of 0.5.
        density = math.exp(-0.5 * score * score) / math.sqrt(2 * math.pi) * 4 / (odd * (1 - odd))
        calibrate(calibration, home, weight * density / BINS if abs(score) < 5 else 0.0)
