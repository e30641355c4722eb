"""Judges one sensor over one block of readings: is it missing, stuck or shifted? None of this needs a label.

A shift is measured twice: as the sensor's plain level, and as its distance from the usual level of each reading's
predicted class. A new mix of classes moves only the first. A fault in another sensor, which spoils the predictions,
moves only the second. A sensor is named when both have moved. The plain level alone is enough when no mix of classes
can explain it: when it lies beyond every class, or when the other sensors belie the predictions.
"""

import math

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.line.health.detectors import CHANGES, QUIET_FIELDS, RUN, end_run, patience

BLOCK = 100
"""How many readings are judged together."""

# The columns of `recent`, which has a row for each of the latest readings.
SLOT = 0
"""Where the reading's predicted class is in `usual`."""
FLAGGED = 1
VALUES = 2

# `usual[column, slot]` holds what a sensor usually reads: in all, with no prediction, and for each predicted class.
OVERALL, UNPREDICTED, FIRST_CLASS = range(3)
# The two TRUE fields are about the readings that were labelled as that class, not those predicted as it.
WEIGHT, MEAN, SCATTER, INVERSE_SPREAD, TRUE_WEIGHT, TRUE_MEAN, USUAL_FIELDS = range(7)

# The fields of `sensors[column]`, after those that time its runs of equal values.
MISSING, STUCK, SHIFTED, NUMERIC, PREVIOUS, BLOCKS, PRESENT, USUALLY_PRESENT = range(QUIET_FIELDS, QUIET_FIELDS + 8)
# From LEARNED on they describe the usual level, and start again when a new level becomes the usual one.
LEARNED, SPREAD, CLASS_SPREAD, ROUGHNESS, BAR = range(USUALLY_PRESENT + 1, USUALLY_PRESENT + 6)
LEVEL, RESIDUAL, SQUARE, STREAK, AGE, SENSOR_FIELDS = range(BAR + 1, BAR + 7)

_SMOOTHING = 0.3
_NOISE = math.sqrt(_SMOOTHING / (2 - _SMOOTHING) / BLOCK)
"""The standard deviation of a smoothed level, for independent readings of spread 1."""
_LEAST_BAR = 0.5
"""The smallest shift that is worth an alarm, in spreads within a class."""
_FIRST_BLOCKS, _ALL_BLOCKS = 3, 30
"""Judging starts after the first few blocks. The usual level is then frozen, or it would follow a slow drift."""
_FIRST_READINGS, _ALL_READINGS = 20, 200
"""The same for one class."""
_ACCEPTED_AFTER = 100
_EXTREMES = 5


@kernel
def note_class(values: np.ndarray, slot: int, sensors: np.ndarray, usual: np.ndarray) -> None:
    """Learns where a class lies from one of its first labelled readings."""
    for column in range(len(sensors)):
        weight, value = usual[column, slot, TRUE_WEIGHT], values[column]
        if weight < _ALL_READINGS and value == value and sensors[column, LEARNED] and not sensors[column, SHIFTED]:
            centre = usual[column, OVERALL, MEAN]
            value = centre + _clip(value - centre, 10 * sensors[column, SPREAD])
            usual[column, slot, TRUE_WEIGHT] = weight + 1
            usual[column, slot, TRUE_MEAN] += (value - usual[column, slot, TRUE_MEAN]) / (weight + 1)


@kernel
def predictions_misled(sensors: np.ndarray) -> bool:
    """Whether some sensor has kept its level although the predicted classes say that it should have moved."""
    for column in range(len(sensors)):
        residual, level = abs(sensors[column, RESIDUAL]), abs(sensors[column, LEVEL])
        if residual > 0.45 and level < 0.25 * residual * sensors[column, CLASS_SPREAD]:
            return True
    return False


@kernel
def judge_sensor(
    block: np.ndarray, column: int, sensor: np.ndarray, usual: np.ndarray, ends: np.ndarray, misled: bool
) -> None:
    """Sets and clears the sensor's three flags. A sensor that has never had a value is left as it is."""
    centre, reach = usual[OVERALL, MEAN], 6 * sensor[SPREAD]
    previous = sensor[PREVIOUS]
    present = known = young = repeats = 0
    level = residual = square = bias = 0.0
    for row in range(BLOCK):
        value = block[row, VALUES + column]
        if value != value:
            continue
        present += 1
        if value == previous:
            repeats += 1
            sensor[RUN] += 1
        else:
            end_run(sensor, float(BLOCK))
        previous = value
        level += _clip(value - centre, reach)
        slot = np.uint64(block[row, SLOT])
        young += usual[slot, WEIGHT] < _ALL_READINGS
        if usual[slot, WEIGHT] >= _FIRST_READINGS:
            known += 1
            distance = _clip((value - usual[slot, MEAN]) * usual[slot, INVERSE_SPREAD], 2.5)
            residual += distance
            square += distance * distance
            if usual[slot, TRUE_WEIGHT] >= _FIRST_READINGS:
                bias += (usual[slot, MEAN] - usual[slot, TRUE_MEAN]) * usual[slot, INVERSE_SPREAD]
    if present == 0 and sensor[BLOCKS] == 0:
        return
    sensor[PREVIOUS] = previous
    _judge_presence(sensor, present / BLOCK)
    if not sensor[NUMERIC]:
        return
    sensor[STUCK] = sensor[CHANGES] >= 50 and sensor[RUN] >= patience(sensor, float(BLOCK))
    if present < BLOCK // 5 or (repeats >= present - 1 and sensor[SPREAD] > 0 and sensor[BAR] == _LEAST_BAR):
        return
    calm = True
    if sensor[LEARNED] >= _FIRST_BLOCKS:
        known = max(known, present // 2)
        if abs(residual + bias) < abs(residual):
            residual += bias  # Once the model expects mostly one class, what it predicts as that class is all of it.
        calm = _judge_level(sensor, usual, level / present, residual / known, square / known, misled)
    if sensor[AGE] >= _ACCEPTED_AFTER:
        _forget(sensor, usual)
        calm = True
    wanders = sensor[BAR] > _LEAST_BAR
    everything = wanders or sensor[LEARNED] < _ALL_BLOCKS
    if wanders or (calm and (everything or young > 0)):
        _learn(block, column, sensor, usual, ends, everything)


@kernel
def _clip(value: float, reach: float) -> float:
    value = value if value < reach else reach
    return value if value > -reach else -reach


@kernel
def _judge_presence(sensor: np.ndarray, share: float) -> None:
    sensor[BLOCKS] += 1
    if sensor[BLOCKS] <= 2:  # The first block may have begun before the sensor did.
        sensor[PRESENT] = sensor[USUALLY_PRESENT] = max(share, sensor[PRESENT])
    sensor[PRESENT] += _SMOOTHING * (share - sensor[PRESENT])
    usually = sensor[USUALLY_PRESENT]
    allowed = max(0.35 * usually, 3.5 * math.sqrt(usually * (1 - usually) / BLOCK), 0.05)
    sensor[MISSING] = usually - sensor[PRESENT] > (allowed / 2 if sensor[MISSING] else allowed)
    if usually - share < allowed and not sensor[MISSING]:
        sensor[USUALLY_PRESENT] += (share - usually) / min(sensor[BLOCKS], 1000.0)


@kernel
def _judge_level(
    sensor: np.ndarray, usual: np.ndarray, level: float, residual: float, square: float, misled: bool
) -> bool:
    """Returns whether the block was ordinary enough to learn from."""
    sensor[LEVEL] += _SMOOTHING * (level - sensor[LEVEL])
    sensor[RESIDUAL] += _SMOOTHING * (residual - sensor[RESIDUAL])
    sensor[SQUARE] += _SMOOTHING * (square - sensor[SQUARE])
    mixed = 0.0 if misled else _reach_of_mix(usual, 1.0 if sensor[LEVEL] > 0 else -1.0)
    strength = _strength(sensor, sensor[LEVEL], sensor[RESIDUAL], sensor[SQUARE], mixed)
    contrary = strength < 0.5 if sensor[SHIFTED] else strength >= 1
    sensor[STREAK] = sensor[STREAK] + 1 if contrary else 0.0
    if sensor[STREAK] >= 3:
        sensor[SHIFTED] = 1 - sensor[SHIFTED]
        sensor[STREAK] = 0.0
    sensor[AGE] = sensor[AGE] + 1 if sensor[SHIFTED] else 0.0
    return not sensor[SHIFTED] and max(strength, _strength(sensor, level, residual, square, mixed)) < 0.8


@kernel
def _reach_of_mix(usual: np.ndarray, sign: float) -> float:
    """How far a new mix of classes could move the level, upwards or downwards."""
    farthest = 0.0
    for slot in range(FIRST_CLASS, len(usual)):
        field = TRUE_MEAN if usual[slot, TRUE_WEIGHT] > min(usual[slot, WEIGHT], _FIRST_READINGS) else MEAN
        if field == TRUE_MEAN or usual[slot, WEIGHT] > 0:
            farthest = max(farthest, sign * (usual[slot, field] - usual[OVERALL, MEAN]))
    return farthest


@kernel
def _strength(sensor: np.ndarray, level: float, residual: float, square: float, mixed: float) -> float:
    """The evidence of a shift, where 1 is enough. A level of up to `mixed` might be due to the classes."""
    bar, spread, within = sensor[BAR], sensor[SPREAD], sensor[CLASS_SPREAD]
    if spread == 0:
        return abs(residual)
    noise = 4 * _NOISE * spread
    moved = abs(level) / max(bar * within, noise)
    unexplained = max(abs(residual) / (0.8 * bar), abs(level) / max(mixed + 0.4 * bar * within, bar * spread))
    if bar == _LEAST_BAR:
        # A shift can send the readings to a class whose level it mimics. They then fit that class badly.
        unexplained = max(unexplained, min(square - 1.2, abs(level) / (bar * spread)))
        # When the level has moved far, less is enough: a mix leaves the residuals both small and of their usual width.
        misfit = (residual if level > 0 else -residual) + square - 1
        unexplained = max(unexplained, min(misfit / 0.7, abs(level) / (0.8 * spread)))
    if abs(level - residual * within) < noise and square - residual * residual < 1.25:
        # Between classes that lie far apart, the plain level is too noisy to do more than agree. A shift moves all
        # readings alike, whereas wrong predictions move only some, and so widen the residuals.
        moved = max(moved, abs(residual) / (1.3 * bar))
    return min(moved, unexplained)


@kernel
def _forget(sensor: np.ndarray, usual: np.ndarray) -> None:
    sensor[SHIFTED] = 0.0
    for field in range(LEARNED, SENSOR_FIELDS):
        sensor[field] = 0.0
    for slot in range(len(usual)):
        for field in range(USUAL_FIELDS):
            usual[slot, field] = 0.0


@kernel
def _inner_end(block: np.ndarray, column: int, sign: float, ends: np.ndarray) -> float:
    """The block's fifth largest value, or with a sign of -1 its fifth smallest."""
    for place in range(_EXTREMES):
        ends[place] = -math.inf
    for row in range(BLOCK):
        value = sign * block[row, VALUES + column]
        if value > ends[_EXTREMES - 1]:
            for place in range(_EXTREMES):
                if value > ends[place]:
                    value, ends[place] = ends[place], value
    return sign * ends[_EXTREMES - 1]


@kernel
def _learn(
    block: np.ndarray, column: int, sensor: np.ndarray, usual: np.ndarray, ends: np.ndarray, everything: bool
) -> None:
    """Adds the block to the usual levels: to all of them, or only to those of the classes that were seldom seen."""
    low, high = _inner_end(block, column, -1.0, ends), _inner_end(block, column, 1.0, ends)
    low, high = low - 3 * (high - low), high + 3 * (high - low)
    before = 0.0
    for row in range(BLOCK):
        value, slot = block[row, VALUES + column], int(block[row, SLOT])
        if value != value or not (everything or usual[slot, WEIGHT] < _ALL_READINGS):
            continue
        value = min(max(value, low), high)
        residual = _add(usual[slot], value)
        if everything:
            _add(usual[OVERALL], value)
            sensor[ROUGHNESS] += (residual - before) * (residual - before) / 2
            before = residual
    if everything:
        sensor[LEARNED] += 1
        _measure(sensor, usual)
    within = sensor[CLASS_SPREAD]
    for slot in range(len(usual)):
        if usual[slot, WEIGHT] > 0:
            variance = (usual[slot, SCATTER] + _FIRST_READINGS * within * within) / (
                usual[slot, WEIGHT] + _FIRST_READINGS
            )
            usual[slot, INVERSE_SPREAD] = 1 / max(math.sqrt(variance), 0.3 * within, 1e-150)


@kernel
def _add(moments: np.ndarray, value: float) -> float:
    """Welford's update. Returns the value's distance from the new mean."""
    moments[WEIGHT] += 1
    step = value - moments[MEAN]
    moments[MEAN] += step / moments[WEIGHT]
    moments[SCATTER] += step * (value - moments[MEAN])
    return value - moments[MEAN]


@kernel
def _measure(sensor: np.ndarray, usual: np.ndarray) -> None:
    """Sets the spreads, and the bar. It is higher for a sensor that wanders, as a room's temperature does."""
    scatter = weight = 0.0
    for slot in range(UNPREDICTED, len(usual)):
        scatter += usual[slot, SCATTER]
        weight += usual[slot, WEIGHT]
    sensor[SPREAD] = math.sqrt(usual[OVERALL, SCATTER] / usual[OVERALL, WEIGHT])
    sensor[CLASS_SPREAD] = max(math.sqrt(scatter / weight), 0.01 * sensor[SPREAD])
    sensor[BAR] = _LEAST_BAR
    if 0 < sensor[ROUGHNESS] < scatter:
        # With a correlation r between neighbours, a level's variance is (1 + r) / (1 - r) times as large.
        inflation = 2 * scatter / sensor[ROUGHNESS] - 1
        sensor[BAR] = min(max(_LEAST_BAR, 6 * _NOISE * math.sqrt(inflation)), 3.0)
