"""Keeps absurd numbers out of the statistics, and still follows a sensor that has really moved.

The yardstick of a feature is the widest range that any one class has shown, without its lowest and highest number, so
one glitch cannot stretch it. A number that lies `FENCE` yardsticks outside its class's range counts as missing. When a
class brings nothing else for `PATIENCE` readings, the feature starts afresh in that class. A class with fewer than
`GROWN` readings has no range to speak of yet: it sets no yardstick, and its second such number in a row is admitted.
"""

import math

from streambayes.models.compiled.jit import kernel
from streambayes.models.compiled.structs import Struct, reals, whole, wholes
from streambayes.models.kernels.sample import Sample, drop

FENCE = 200.0
PATIENCE = 16
GROWN = 8


class Gate(Struct):
    counts = reals("classes", "slots")
    strikes = reals("classes", "slots")
    lowest = reals("classes", "slots")
    low = reals("classes", "slots")
    """The second lowest."""
    high = reals("classes", "slots")
    highest = reals("classes", "slots")
    yardsticks = reals("slots")
    floors = reals("slots")
    """The fence round all classes, for readings whose class is not known."""
    ceilings = reals("slots")

    restarts = wholes("restarts", stored=False)
    """The features to start afresh after the latest reading, each as `class * slots in use + slot`."""
    restart_count = whole(stored=False)


@kernel
def screen(gate: Gate, sample: Sample) -> bool:
    """Drops the numbers that are absurd for every class, and says whether there were any."""
    gaps = sample.gap_count
    numbers, floors, ceilings = sample.numbers, gate.floors, gate.ceilings
    for slot in range(sample.size):
        if not floors[slot] <= numbers[slot] <= ceilings[slot] and gate.yardsticks[slot] and sample.present[slot]:
            drop(sample, slot)
    return sample.gap_count > gaps


@kernel
def admit(gate: Gate, sample: Sample, label: int, classes: int) -> bool:
    """Drops the numbers that are absurd for their class, says whether there were any, and notes the rest."""
    gate.restart_count = 0
    dropped = False
    low, high, counts, strikes = gate.low[label], gate.high[label], gate.counts[label], gate.strikes[label]
    for slot in range(sample.size):
        if not sample.present[slot]:
            continue
        if counts[slot] >= GROWN and low[slot] <= sample.numbers[slot] <= high[slot]:
            counts[slot] += 1
            strikes[slot] = 0
        elif not _admit_outlying(gate, sample, label, classes, slot):
            drop(sample, slot)
            dropped = True
    return dropped


@kernel
def _admit_outlying(gate: Gate, sample: Sample, label: int, classes: int, slot: int) -> bool:
    number, fence, at = sample.numbers[slot], FENCE * gate.yardsticks[slot], (label, slot)
    if fence and gate.counts[at] and not gate.lowest[at] - fence <= number <= gate.highest[at] + fence:
        gate.strikes[at] += 1
        if gate.strikes[at] < (PATIENCE if gate.counts[at] >= GROWN else 2):
            return False
        if gate.counts[at] >= GROWN:
            _restart(gate, sample, label, slot)
    if not gate.counts[at]:
        gate.lowest[at] = gate.low[at] = math.inf
        gate.highest[at] = gate.high[at] = -math.inf
    gate.counts[at] += 1
    gate.strikes[at] = 0
    gate.low[at] = min(gate.low[at], max(gate.lowest[at], number))
    gate.high[at] = max(gate.high[at], min(gate.highest[at], number))
    gate.lowest[at] = min(gate.lowest[at], number)
    gate.highest[at] = max(gate.highest[at], number)

    if gate.counts[at] >= GROWN:
        gate.yardsticks[slot] = max(gate.yardsticks[slot], gate.high[at] - gate.low[at])
    fence = FENCE * gate.yardsticks[slot]
    gate.floors[slot] = gate.ceilings[slot] = number
    for other in range(classes):
        if gate.counts[other, slot] >= GROWN and 0 < 3 * fence < gate.highest[other, slot] - gate.lowest[other, slot]:
            _restart(gate, sample, other, slot)  # It took a glitch before there was a yardstick.
        if gate.counts[other, slot]:
            gate.floors[slot] = min(gate.floors[slot], gate.lowest[other, slot] - fence)
            gate.ceilings[slot] = max(gate.ceilings[slot], gate.highest[other, slot] + fence)
    return gate.counts[at] > 0


@kernel
def _restart(gate: Gate, sample: Sample, label: int, slot: int) -> None:
    gate.counts[label, slot] = 0
    gate.restarts[gate.restart_count] = label * sample.size + slot
    gate.restart_count += 1
