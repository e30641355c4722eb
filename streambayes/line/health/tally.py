"""Sums up a block of readings against the sensors' usual levels, eight sensors at a time."""

import math

import numpy as np

from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.lanes import (
    WIDTH,
    Lanes,
    larger,
    load,
    load_or,
    smaller,
    spread,
    store,
    where_equal,
    where_positive,
)
from streambayes.compiled.structs import Struct, reals

BLOCK = 100
"""How many readings are judged together."""
OVERALL, UNPREDICTED, FIRST_CLASS = range(3)
"""A sensor has a `Usual` for all readings, for those with no prediction, and for each predicted class."""
FIRST_READINGS, ALL_READINGS = 20, 200
"""A class's level counts after the first few readings. It is frozen in the end, or it would follow a slow drift."""


class Tally(Struct):
    """Scratch, with a lane for each sensor."""

    present = reals("lanes", stored=False)
    repeats = reals("lanes", stored=False)
    level = reals("lanes", stored=False)
    """The sum of the distances from the overall mean."""
    young = reals("lanes", stored=False)
    """The values whose class has not had `ALL_READINGS`."""
    known = reals("lanes", stored=False)
    """Those whose class has had `FIRST_READINGS`. The next three are sums over these, in the class's spreads."""
    residual = reals("lanes", stored=False)
    square = reals("lanes", stored=False)
    bias = reals("lanes", stored=False)
    """How far the readings that were predicted as the class lie from those that were labelled as it."""

    # The sensors' usual levels, side by side.
    reaches = reals("lanes", stored=False)
    weights = reals("slots", "lanes", stored=False)
    means = reals("slots", "lanes", stored=False)
    scales = reals("slots", "lanes", stored=False)
    biases = reals("slots", "lanes", stored=False)


@kernel
def sum_block(
    tally: Tally, block: np.ndarray, classes: np.ndarray, first: int, sensors: np.ndarray, usual: np.ndarray
) -> None:
    """Takes the columns from `first` on."""
    for lane in range(min(WIDTH, len(sensors) - first)):
        tally.reaches[lane] = 6 * sensors[first + lane].spread
        for slot in range(len(tally.means)):
            each, at = usual[first + lane, slot], (slot, lane)
            tally.weights[at], tally.means[at], tally.scales[at] = each.weight, each.mean, each.inverse_spread
            labelled = each.true_weight >= FIRST_READINGS
            tally.biases[at] = (each.mean - each.true_mean) * each.inverse_spread if labelled else 0.0
    previous = spread(math.nan)
    present = repeats = level = young = known = residual = square = bias = spread(0.0)
    for row in range(BLOCK):
        values, slot = load_or(block[row], first, math.nan), FIRST_CLASS + classes[row]
        given, weights = where_equal(values, values, 1.0, 0.0), load(tally.weights[slot], 0)
        present, repeats = present + given, repeats + where_equal(values, previous, 1.0, 0.0)
        previous = where_positive(given, values, previous)
        level = level + _clipped(values - load(tally.means[OVERALL], 0), load(tally.reaches, 0), given)
        young = young + where_positive(ALL_READINGS - weights, given, 0.0)
        counted = where_positive(FIRST_READINGS - weights, 0.0, given)
        distance = _clipped((values - load(tally.means[slot], 0)) * load(tally.scales[slot], 0), spread(2.5), counted)
        known, residual, square = known + counted, residual + distance, square + distance * distance
        bias = bias + where_positive(counted, load(tally.biases[slot], 0), 0.0)
    store(tally.present, 0, present)
    store(tally.repeats, 0, repeats)
    store(tally.level, 0, level)
    store(tally.young, 0, young)
    store(tally.known, 0, known)
    store(tally.residual, 0, residual)
    store(tally.square, 0, square)
    store(tally.bias, 0, bias)


@inlined
def _clipped(values: Lanes, reach: Lanes, counted: Lanes) -> Lanes:
    return where_positive(counted, larger(smaller(values, reach), 0.0 - reach), 0.0)
