"""Judges one sensor over one block of readings: is it often missing, or has its level moved? It needs no labels.

A shift is measured twice: as the sensor's plain level, and as its distance from the usual level of each reading's
predicted class. A new mix of classes moves only the first. A fault in another sensor, which spoils the predictions,
moves only the second. A sensor is named when both have moved. The plain level alone is enough when no mix of classes
can explain it: when it lies beyond every class, or when the other sensors belie the predictions.
"""

import math

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH
from streambayes.compiled.structs import Struct, real, whole
from streambayes.line.health.detectors import Silence
from streambayes.line.health.tally import ALL_READINGS, BLOCK, FIRST_CLASS, FIRST_READINGS, OVERALL, UNPREDICTED, Tally


class Usual(Struct):
    weight = real()
    mean = real()
    scatter = real()
    inverse_spread = real()
    true_weight = real()
    """These two are about the readings that were labelled as the class, not those predicted as it."""
    true_mean = real()


class Sensor(Silence):
    """As a `Silence` it times the runs of equal values."""

    aside = whole()
    """Not 0 for an id, a counter or a clock: see `set_aside.KINDS`."""
    judged = whole()
    missing = whole()
    stuck = whole()
    excused = whole()
    """Whether the classes on the belt explain why it is stuck."""
    shifted = whole()
    numeric = whole()
    previous = real(math.nan)
    blocks = real()
    present = real()
    usually_present = real()
    accepted = whole()
    dependence = real(1.0)
    """How many readings in a row say as much as one independent reading."""

    # These describe the usual level, and start again when a new level becomes the usual one.
    learned = real()
    spread = real()
    class_spread = real()
    roughness = real()
    bar = real()
    level = real()
    residual = real()
    square = real()
    streak = real()
    age = real()
    """Blocks since it shifted."""
    vouched = real()
    """Labels since then which showed that sorting is right."""


_SMOOTHING = 0.3
_NOISE = math.sqrt(_SMOOTHING / (2 - _SMOOTHING) / BLOCK)
"""The standard deviation of a smoothed level, for independent readings of spread 1."""
_LEAST_BAR = 0.5
"""The smallest shift that is worth an alarm, in spreads within a class."""
_FIRST_BLOCKS, _ALL_BLOCKS = 3, 30
"""Judging starts after the first few blocks. The usual level is then frozen, or it would follow a slow drift."""
_ACCEPTED_AFTER = 100
"""A new level becomes the usual one after this many blocks, once this many labels have vouched for it."""
EXTREMES = 5


@kernel
def learn_class_level(values: np.ndarray, slot: int, sensors: np.ndarray, usual: np.ndarray) -> None:
    """Learns where a class lies from one of its first labelled readings."""
    for column in range(len(sensors)):
        weight, value = usual[column, slot].true_weight, values[column]
        if weight < ALL_READINGS and value == value and sensors[column].learned and not sensors[column].shifted:
            centre = usual[column, OVERALL].mean
            value = centre + _clip(value - centre, 10 * sensors[column].spread)
            usual[column, slot].true_weight = weight + 1
            usual[column, slot].true_mean += (value - usual[column, slot].true_mean) / (weight + 1)


@kernel
def predictions_misled(sensors: np.ndarray) -> bool:
    """Whether some sensor has kept its level although the predicted classes say that it should have moved."""
    for column in range(len(sensors)):
        residual, level = abs(sensors[column].residual), abs(sensors[column].level)
        if residual > 0.45 and level < 0.25 * residual * sensors[column].class_spread:
            return True
    return False


@kernel
def judge_sensor(
    tally: Tally,
    block: np.ndarray,
    classes: np.ndarray,
    column: int,
    sensor: Sensor,
    usual: np.ndarray,
    ends: np.ndarray,
    misled: bool,
    vouched: int,
    suspect: bool,
) -> None:
    """Sets and clears `missing` and `shifted`. A sensor that has never had a value is left as it is."""
    lane = column % WIDTH
    present, repeats, level = int(tally.present[lane]), tally.repeats[lane], tally.level[lane]
    residual, square, bias = tally.residual[lane], tally.square[lane], tally.bias[lane]
    if present == 0 and sensor.blocks == 0:
        return
    _judge_presence(sensor, present / BLOCK)
    if not sensor.numeric:
        return
    if present < BLOCK // 5 or (repeats >= present - 1 and sensor.spread > 0 and sensor.bar == _LEAST_BAR):
        return
    calm = True
    if sensor.learned >= _FIRST_BLOCKS:
        known = max(int(tally.known[lane]), present // 2)
        if abs(residual + bias) < abs(residual):
            residual += bias  # If one class dominates the predictions, its usual level is that of all readings.
        calm = _judge_level(sensor, usual, level / present, residual / known, square / known, misled)
    sensor.vouched = sensor.vouched + vouched if sensor.shifted else 0.0
    if sensor.age >= _ACCEPTED_AFTER and sensor.vouched >= _ACCEPTED_AFTER:
        sensor.accepted = 1
    if sensor.accepted and sensor.learned > 1:
        _forget(sensor, usual)
        calm = True
    wanders = sensor.bar > _LEAST_BAR
    everything = wanders or sensor.learned < _ALL_BLOCKS
    if not suspect and (wanders or (calm and (everything or tally.young[lane] > 0))):
        _learn(block, classes, column, sensor, usual, ends, everything)


@kernel
def _clip(value: float, reach: float) -> float:
    value = value if value < reach else reach
    return value if value > -reach else -reach


@kernel
def _judge_presence(sensor: Sensor, share: float) -> None:
    sensor.blocks += 1
    if sensor.blocks <= 2:  # The first block may have begun before the sensor did.
        sensor.present = sensor.usually_present = max(share, sensor.present)
    sensor.present += _SMOOTHING * (share - sensor.present)
    usually = sensor.usually_present
    allowed = max(0.35 * usually, 3.5 * math.sqrt(usually * (1 - usually) / BLOCK), 0.05)
    sensor.missing = usually - sensor.present > (allowed / 2 if sensor.missing else allowed)
    if usually - share < allowed and not sensor.missing:
        sensor.usually_present += (share - usually) / min(sensor.blocks, 1000.0)


@kernel
def _judge_level(sensor: Sensor, usual: np.ndarray, level: float, residual: float, square: float, misled: bool) -> bool:
    """Returns whether the block was ordinary enough to learn from."""
    sensor.level += _SMOOTHING * (level - sensor.level)
    sensor.residual += _SMOOTHING * (residual - sensor.residual)
    sensor.square += _SMOOTHING * (square - sensor.square)
    mixed = 0.0 if misled else _reach_of_mix(usual, 1.0 if sensor.level > 0 else -1.0)
    strength = _strength(sensor, sensor.level, sensor.residual, sensor.square, mixed)
    contrary = strength < 0.5 if sensor.shifted else strength >= 1
    sensor.streak = sensor.streak + 1 if contrary else 0.0
    if sensor.streak >= 3:
        sensor.shifted = 1 - sensor.shifted
        sensor.streak = 0.0
    sensor.age = sensor.age + 1 if sensor.shifted else 0.0
    return not sensor.shifted and max(strength, _strength(sensor, level, residual, square, mixed)) < 0.8


@kernel
def _reach_of_mix(usual: np.ndarray, sign: float) -> float:
    """How far a new mix of classes could move the level, upwards or downwards."""
    farthest = 0.0
    for slot in range(FIRST_CLASS, len(usual)):
        each = usual[slot]
        labelled = each.true_weight > min(each.weight, FIRST_READINGS)
        if labelled or each.weight > 0:
            farthest = max(farthest, sign * ((each.true_mean if labelled else each.mean) - usual[OVERALL].mean))
    return farthest


@kernel
def _strength(sensor: Sensor, level: float, residual: float, square: float, mixed: float) -> float:
    """A score for a shift, with 1 as the threshold. A new mix of classes can explain a level of up to `mixed`."""
    bar, spread, within = sensor.bar, sensor.spread, sensor.class_spread
    if spread == 0:
        return abs(residual)
    noise = 4 * _NOISE * spread
    moved = abs(level) / max(bar * within, noise)
    unexplained = max(abs(residual) / (0.8 * bar), abs(level) / max(mixed + 0.4 * bar * within, bar * spread))
    if bar == _LEAST_BAR:
        # A shift can send the readings to a class whose level it mimics. They then fit that class badly.
        unexplained = max(unexplained, min(square - 1.2, abs(level) / (bar * spread)))
        # A large change of level needs less evidence from the residuals, which a new mix would leave as usual.
        misfit = (residual if level > 0 else -residual) + square - 1
        unexplained = max(unexplained, min(misfit / 0.7, abs(level) / (0.8 * spread)))
    if abs(level - residual * within) < noise and square - residual * residual < 1.25:
        # Between classes that lie far apart, the plain level is too noisy to do more than agree. A shift moves all
        # readings alike, whereas wrong predictions move only some, and so widen the residuals.
        moved = max(moved, abs(residual) / (1.3 * bar))
    return min(moved, unexplained)


@kernel
def _forget(sensor: Sensor, usual: np.ndarray) -> None:
    sensor.shifted = 0
    sensor.learned = sensor.spread = sensor.class_spread = sensor.roughness = sensor.bar = 0.0
    sensor.level = sensor.residual = sensor.square = sensor.streak = sensor.age = 0.0
    for each in usual:
        each.weight = each.mean = each.scatter = each.inverse_spread = each.true_weight = each.true_mean = 0.0


@kernel
def _inner_end(block: np.ndarray, column: int, sign: float, ends: np.ndarray) -> float:
    """The block's fifth largest value, or with a sign of -1 its fifth smallest."""
    for place in range(EXTREMES):
        ends[place] = -math.inf
    for row in range(BLOCK):
        value = sign * block[row, column]
        if value > ends[EXTREMES - 1]:
            for place in range(EXTREMES):
                if value > ends[place]:
                    value, ends[place] = ends[place], value
    return sign * ends[EXTREMES - 1]


@kernel
def _learn(
    block: np.ndarray,
    classes: np.ndarray,
    column: int,
    sensor: Sensor,
    usual: np.ndarray,
    ends: np.ndarray,
    everything: bool,
) -> None:
    """Adds the block to the usual levels: to all of them, or only to those of the classes that were seldom seen."""
    low, high = _inner_end(block, column, -1.0, ends), _inner_end(block, column, 1.0, ends)
    low, high = low - 3 * (high - low), high + 3 * (high - low)
    before = squares = steps = 0.0
    for row in range(BLOCK):
        value, slot = block[row, column], FIRST_CLASS + classes[row]
        if value != value or not (everything or usual[slot].weight < ALL_READINGS):
            continue
        value = min(max(value, low), high)
        residual = _add(usual[slot], value)
        if everything:
            _add(usual[OVERALL], value)
            squares, steps = squares + residual * residual, steps + (residual - before) * (residual - before) / 2
            before = residual
    if everything:
        sensor.learned += 1
        sensor.roughness += steps
        if steps > 0:  # A geometric mean over the blocks, so that one strange block does not settle it.
            sensor.dependence *= (max(1.0, 2 * squares / steps - 1) / sensor.dependence) ** (
                1 / min(sensor.learned, 100)
            )
        sensor.accepted &= sensor.learned <= 1
        _measure(sensor, usual)
    within = sensor.class_spread
    for slot in range(len(usual)):
        if usual[slot].weight > 0:
            variance = (usual[slot].scatter + FIRST_READINGS * within * within) / (usual[slot].weight + FIRST_READINGS)
            usual[slot].inverse_spread = 1 / max(math.sqrt(variance), 0.3 * within, 1e-150)


@kernel
def _add(moments: Usual, value: float) -> float:
    """Welford's update. Returns the value's distance from the new mean."""
    moments.weight += 1
    step = value - moments.mean
    moments.mean += step / moments.weight
    moments.scatter += step * (value - moments.mean)
    return value - moments.mean


@kernel
def _measure(sensor: Sensor, usual: np.ndarray) -> None:
    """Sets the spreads and the alarm's threshold, `bar`. That is higher where values are autocorrelated."""
    scatter = weight = 0.0
    for slot in range(UNPREDICTED, len(usual)):
        scatter += usual[slot].scatter
        weight += usual[slot].weight
    sensor.spread = math.sqrt(usual[OVERALL].scatter / usual[OVERALL].weight)
    sensor.class_spread = max(math.sqrt(scatter / weight), 0.01 * sensor.spread)
    sensor.bar = _LEAST_BAR
    if 0 < sensor.roughness < scatter:
        # With a correlation r between neighbours, a level's variance is (1 + r) / (1 - r) times as large.
        inflation = 2 * scatter / sensor.roughness - 1
        sensor.bar = min(max(_LEAST_BAR, 6 * _NOISE * math.sqrt(inflation)), 3.0)
