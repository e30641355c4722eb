"""Keeps absurd numbers out of the statistics, and still follows a sensor that has really moved.

The yardstick of a feature is the widest range of any one class, without its lowest and highest number, so one glitch
cannot stretch it. A number that lies `FENCE` yardsticks outside its class's range counts as missing. But where one
class lies far from the commonest in some feature, a number well beyond it on that side is evidence for that class,
unless the other features rule it out.

A feature starts afresh in a class when, for `PERSISTENCE` readings of that class,
- every number was beyond the fence, and they varied, as an error code would not: the sensor has moved; or
- the numbers varied over a mere sliver of the range: glitches came before the yardstick, or the unit changed.

A class with fewer than `GROWN` readings sets no yardstick, and its second absurd number in a row is admitted. Before
there is a yardstick, the absurd numbers are the customary error codes.
"""

import math

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, any_positive, larger, load, spread, where_positive
from streambayes.compiled.structs import Struct, reals, whole, wholes
from streambayes.models.kernels.sample import Sample, drop

FENCE = 200.0
PERSISTENCE = 16
GROWN = 8
_YOUNG = 4 * PERSISTENCE
_SLIVER = 1 / (3 * FENCE)
_HAIR = 1e-7
"""An old class's range may hold real spikes. Its long memories restart only if the recent range is below this share."""


class Gate(Struct):
    counts = wholes("classes", "slots")
    strikes = wholes("classes", "slots")
    lowest = reals("classes", "slots")
    low = reals("classes", "slots")
    """The second lowest."""
    high = reals("classes", "slots")
    highest = reals("classes", "slots")
    lately_lowest = reals("classes", "slots")
    lately_highest = reals("classes", "slots")
    struck = reals("slots")
    """The latest number that was beyond the fence."""
    yardsticks = reals("slots")
    floors = reals("slots")
    """The fence over all classes, for readings whose class is not known."""
    ceilings = reals("slots")

    restarts = wholes("slots", stored=False)
    """The slots to start afresh in the class of the latest reading."""
    narrows = reals("slots", stored=False)
    """By slot: 0 to restart every view, or the recent range, to restart the short memories that are far wider."""
    restart_count = whole(stored=False)


@kernel
def screen(gate: Gate, sample: Sample, classes: int) -> bool:
    """Drops or pulls in the numbers that are far beyond every class, and says whether there were any."""
    numbers, floors, ceilings, found = sample.numbers, gate.floors, gate.ceilings, False
    outside = spread(0.0)
    for slot in range(0, sample.size, WIDTH):
        lanes, margins = load(numbers, slot), load(gate.yardsticks, slot) * (FENCE - 1)
        beyond = larger(load(floors, slot) + margins - lanes, lanes - (load(ceilings, slot) - margins))
        outside = larger(where_positive(margins, beyond, 0.0), outside)
    for slot in range(sample.size if any_positive(outside) else 0):
        number, margin = numbers[slot], (FENCE - 1) * gate.yardsticks[slot]
        if floors[slot] + margin <= number <= ceilings[slot] - margin or not margin or not sample.present[slot]:
            continue
        label = _class_on_that_side(gate, sample, classes, slot, 1.0 if number > floors[slot] + margin else -1.0)
        if label >= 0:
            numbers[slot], found = (gate.low[label, slot] + gate.high[label, slot]) / 2, True
        elif not floors[slot] <= number <= ceilings[slot]:
            drop(sample, slot)
            found = True
    return found


@kernel
def _class_on_that_side(gate: Gate, sample: Sample, classes: int, slot: int, side: float) -> int:
    """The outermost class in this feature, if it stands apart there and fits the other features. Else -1."""
    low, high, counts = gate.low, gate.high, gate.counts
    common = outer = 0
    for label in range(classes):
        if counts[label, slot] > counts[common, slot]:
            common = label
        if counts[label, slot] >= 3 and (counts[outer, slot] < 3 or side * (high[label, slot] - high[outer, slot]) > 0):
            outer = label
    gap = low[outer, slot] - high[common, slot] if side > 0 else low[common, slot] - high[outer, slot]
    if counts[outer, slot] < 3 or not gap > high[common, slot] - low[common, slot]:
        return -1
    for other in range(sample.size):
        if other != slot and sample.present[other] and counts[outer, other] and counts[common, other] >= 3:
            lowest, highest = gate.lowest[outer, other], gate.highest[outer, other]
            room = 0.5 * max(highest - lowest, high[common, other] - low[common, other])
            number, fence = sample.numbers[other], FENCE * gate.yardsticks[other]
            ordinary = gate.floors[other] + fence <= number <= gate.ceilings[other] - fence
            if ordinary and not lowest - room <= number <= highest + room:
                return -1
    return outer


@kernel
def admit(gate: Gate, sample: Sample, label: int, classes: int) -> bool:
    """Drops the numbers that are absurd for their class, says whether there were any, and notes the rest."""
    gate.restart_count = 0
    dropped = False
    low, high, counts, strikes = gate.low[label], gate.high[label], gate.counts[label], gate.strikes[label]
    least, most = gate.lately_lowest[label], gate.lately_highest[label]
    for slot in range(sample.size):
        number = sample.numbers[slot]
        if not sample.present[slot]:
            continue
        if not counts[slot] % PERSISTENCE and not strikes[slot]:
            lately, width = most[slot] - least[slot], gate.highest[label, slot] - gate.lowest[label, slot]
            if counts[slot] and 0 < lately < _SLIVER * width:
                _restart(gate, label, slot, lately if counts[slot] > _YOUNG and lately > _HAIR * width else 0.0)
            least[slot], most[slot] = math.inf, -math.inf
        if counts[slot] >= GROWN and low[slot] <= number <= high[slot]:
            counts[slot] += 1
        elif not _admit_outlying(gate, number, label, classes, slot):
            drop(sample, slot)
            dropped = True
            continue
        strikes[slot], least[slot], most[slot] = 0, min(least[slot], number), max(most[slot], number)
    return dropped


@kernel
def _admit_outlying(gate: Gate, number: float, label: int, classes: int, slot: int) -> bool:
    fence, at = FENCE * gate.yardsticks[slot], (label, slot)
    if fence and gate.counts[at] and not gate.lowest[at] - fence <= number <= gate.highest[at] + fence:
        gate.strikes[at] += number != gate.struck[slot]
        gate.struck[slot] = number
        if gate.strikes[at] < (PERSISTENCE if gate.counts[at] >= GROWN else 2):
            return False
        if gate.counts[at] >= GROWN:
            _restart(gate, label, slot, 0.0)
    elif not fence and gate.counts[at] < GROWN and not gate.strikes[at] and _is_error_code(abs(number)):
        gate.strikes[at] = 1
        return False
    if not gate.counts[at]:
        gate.lowest[at] = gate.low[at] = gate.lately_lowest[at] = math.inf
        gate.highest[at] = gate.high[at] = gate.lately_highest[at] = -math.inf
    gate.counts[at] += 1
    gate.low[at] = min(gate.low[at], max(gate.lowest[at], number))
    gate.high[at] = max(gate.high[at], min(gate.highest[at], number))
    gate.lowest[at] = min(gate.lowest[at], number)
    gate.highest[at] = max(gate.highest[at], number)

    yardstick, floor, ceiling = 0.0, number, number
    for other in range(classes):
        if gate.counts[other, slot] >= GROWN:
            yardstick = max(yardstick, gate.high[other, slot] - gate.low[other, slot])
        if gate.counts[other, slot]:
            floor, ceiling = min(floor, gate.lowest[other, slot]), max(ceiling, gate.highest[other, slot])
    if yardstick:
        gate.yardsticks[slot] = yardstick
    gate.floors[slot] = floor - FENCE * gate.yardsticks[slot]
    gate.ceilings[slot] = ceiling + FENCE * gate.yardsticks[slot]
    return True


@kernel
def _is_error_code(size: float) -> bool:
    """The limit of an integer of 12 bits or more, three or more nines, or the limit of a 32-bit float."""
    binary, decimal = 4096.0, 1000.0
    while binary < min(size, 2.0**32):
        binary *= 2
    while decimal < min(size, 1e10):
        decimal *= 10
    return size == binary - 1 or size == binary or size == decimal - 1 or size == decimal - 0.1 or 9e37 < size < 4e38


@kernel
def _restart(gate: Gate, label: int, slot: int, narrow: float) -> None:
    gate.narrows[slot] = narrow
    if not narrow:
        gate.counts[label, slot] = 0
    gate.restarts[gate.restart_count] = slot
    gate.restart_count += 1
