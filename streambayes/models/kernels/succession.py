"""Tells from a reading itself whether it can have come right after the last one learned.

Predicting never changes a model, so a bare model cannot count the readings since its latest label. But on a stream
that is ordered in time, each reading lies close to the one before. One that is far off is answered as a line would
answer it long after the labels have stopped.
"""

import math

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, absolute, fma, larger, load, spread, store, total
from streambayes.compiled.structs import Struct, real, reals
from streambayes.models.kernels.sample import Sample

_MEMORY, _WARM = 500.0, 50.0
"""In samples."""
_FAR = 3.0
"""In standard deviations of the usual distance."""
_HALF = 4.0
"""A feature counts half at this many of its usual steps, and never more than 1."""


class Succession(Struct):
    latest = reals("tracked")
    present = reals("tracked")
    steps = reals("tracked")
    """How far each feature moves on average from one sample to the next."""
    count = real()
    mean = real()
    """Of `_distance` from one sample to the next."""
    square = real()


@kernel
def _distance(succession: Succession, sample: Sample) -> float:
    """From 0 to 1."""
    summed = count = spread(0.0)
    for slot in range(0, sample.size, WIDTH):
        both = load(sample.present, slot) * load(succession.present, slot) * load(sample.live, slot)
        step = load(sample.numbers, slot) - load(succession.latest, slot)
        step = absolute(step) * both
        summed, count = summed + step / fma(_HALF, load(succession.steps, slot), step + 1e-290), count + both
    return total(summed) / max(total(count), 1.0)


@kernel
def has_jumped(succession: Succession, sample: Sample) -> bool:
    if succession.count < _WARM:
        return False
    deviation = math.sqrt(max(0.0, succession.square - succession.mean * succession.mean))
    return _distance(succession, sample) > succession.mean + _FAR * deviation


@kernel
def follow(succession: Succession, sample: Sample) -> None:
    succession.count += 1
    distance, rate = _distance(succession, sample), max(2 / (succession.count + 1), 1 / _MEMORY)
    succession.mean += rate * (distance - succession.mean)
    succession.square += rate * (distance * distance - succession.square)
    for slot in range(0, sample.size, WIDTH):
        numbers, present, steps = load(sample.numbers, slot), load(sample.present, slot), load(succession.steps, slot)
        step = numbers - load(succession.latest, slot)
        step = larger(absolute(step), 1e-290)
        store(succession.steps, slot, fma(present * load(succession.present, slot) * rate, step - steps, steps))
        store(succession.latest, slot, numbers)
        store(succession.present, slot, present)
