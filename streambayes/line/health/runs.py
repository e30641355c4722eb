"""Follows each sensor's runs of equal values and of missing ones, reading by reading."""

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.structs import whole
from streambayes.line.health.detectors import Silence, end_run, silence_limit

_FIRST_VALUES = 50
_LONG_RUN = 100.0
_SHORT_RUN, _FOR_EACH_REPEAT = 12.0, 10.0
"""A sensor that never repeats itself is stuck after a short run. One that does is given longer."""


class Gaps(Silence):
    """Times a sensor's runs of missing values. `changes` counts the values that it has had."""

    dead = whole()
    outside = whole()
    """How many values in a row were outside its valid range."""


@kernel
def follow_runs(sensors: np.ndarray, gaps: np.ndarray, values: np.ndarray) -> bool:
    """Sets and clears each sensor's `stuck` and `dead`, and returns whether any has changed."""
    moved = resting = changed = False
    for column in range(len(sensors)):
        value, sensor, gap = values[column], sensors[column], gaps[column]
        if value != value:
            gap.run, resting = gap.run + (gap.changes > 0), True
            continue
        end_run(gap, _LONG_RUN)
        if value == sensor.previous:
            sensor.run, resting = sensor.run + 1, True
        else:
            end_run(sensor, _LONG_RUN)
            sensor.previous, moved = value, True
            if sensor.stuck | sensor.excused:
                changed |= sensor.stuck > 0
                sensor.stuck = sensor.excused = 0
        if gap.dead | gap.outside:
            changed |= gap.dead > 0
            gap.dead = gap.outside = 0
    for column in range(len(sensors) if resting else 0):
        sensor, gap = sensors[column], gaps[column]
        if values[column] != values[column]:
            if not gap.dead and _is_too_long(gap, moved):
                gap.dead, changed = 1, True
        elif sensor.run and not sensor.stuck and _is_too_long(sensor, moved and sensor.dependence < 2):
            sensor.stuck, changed = 1, True
    return changed


@kernel
def _is_too_long(silence: Silence, quickly: bool) -> bool:
    """The short limit is not for a slow sensor, nor for a time when no sensor moves, as when the belt has stopped."""
    least = min(_LONG_RUN, _SHORT_RUN + _FOR_EACH_REPEAT * silence.longest) if quickly else _LONG_RUN
    return silence.changes >= _FIRST_VALUES and silence.run >= silence_limit(silence, least)
