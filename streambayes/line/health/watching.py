"""The compiled loop of the watch. A reading is only counted and copied; the work is done once a block."""

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.line.compiling import FLOAT, FLOAT_ROWS, INT, INT_ROWS, INTS, loop
from streambayes.line.health.detectors import (
    CHANGES,
    QUIET_FIELDS,
    RISEN,
    RUN,
    SHARE_FIELDS,
    end_run,
    judge_share,
    patience,
)
from streambayes.line.health.sensors import (
    BLOCK,
    BLOCKS,
    FIRST_CLASS,
    FLAGGED,
    MISSING,
    SHIFTED,
    SLOT,
    STUCK,
    VALUES,
    judge_sensor,
    note_class,
    predictions_misled,
)
from streambayes.line.scoring.history import (
    FOREIGNERS,
    LABELS,
    LAST_RIGHT,
    MAJORITY_RIGHT,
    NEXT_MARK,
    READINGS,
    RIGHT,
    SCORED,
    mark,
)
from streambayes.line.steps import FOREIGN, LAST, MAJORITY, MISSED, SCORE
from streambayes.models.steps import LABEL, LEARN, OPERATIONS, PREDICT, PREDICTION, REMEMBERED, ROW

RECENT = 2 * BLOCK
KEPT_FOREIGN = 20
"""`recent` is a ring of the latest readings, followed by a ring of the latest foreign objects."""
SCORED_BLOCK = 50
LEAST_LABEL_GAP = 1000
_EVERY_LABEL = 2000
"""After this many labels, a sample of them is enough to place a class."""

# The rows of `gauges`: two shares, the silence of the labels, and room for the judges to work in.
ERRORS, STRANGERS, LABELLING, SCRATCH, GAUGES = range(5)
HITS, EXPECTED, GAUGE_FIELDS = range(SHARE_FIELDS, SHARE_FIELDS + 3)
STOPPED, LATE, MISSED_SHARE = range(QUIET_FIELDS, QUIET_FIELDS + 3)

DONE = -1


@loop(INT_ROWS, FLOAT_ROWS, FLOAT_ROWS, INTS, INT[:, :, ::1], FLOAT_ROWS, FLOAT_ROWS, FLOAT_ROWS, FLOAT[:, :, ::1])
def watch_steps(
    steps: np.ndarray,
    values: np.ndarray,
    made: np.ndarray,
    totals: np.ndarray,
    tracks: np.ndarray,
    gauges: np.ndarray,
    recent: np.ndarray,
    sensors: np.ndarray,
    usual: np.ndarray,
) -> tuple[int, int]:
    """Stops when a flag changes or `usual` is too short. Returns the steps taken, or DONE, and the slots needed.

    A reading that is only learned counts like any other, with its label in place of a prediction.
    """
    for step in range(len(steps)):
        row, operations = steps[step, ROW], steps[step, OPERATIONS]
        changed = False
        taught = FIRST_CLASS + (steps[step, LABEL] if operations & LEARN else -1)
        slot = FIRST_CLASS + int(made[row, PREDICTION]) if operations & PREDICT else taught
        if max(slot, taught) >= usual.shape[1]:
            return step, max(slot, taught) + 1
        if operations & PREDICT or operations & (LEARN | REMEMBERED) == LEARN:
            foreign = made[row, FOREIGN] if operations & PREDICT else 0.0
            if totals[READINGS] == totals[NEXT_MARK]:
                mark(totals, tracks)
            place = totals[READINGS] % RECENT
            totals[READINGS] += 1
            gauges[LABELLING, RUN] += 1
            recent[place, SLOT], recent[place, FLAGGED] = slot, foreign
            for column in range(len(sensors)):
                recent[place, VALUES + column] = values[row, column]
            if foreign:
                for column in range(recent.shape[1]):
                    recent[RECENT + totals[FOREIGNERS] % KEPT_FOREIGN, column] = recent[place, column]
                totals[FOREIGNERS] += 1
                gauges[STRANGERS, HITS] += 1
            if (place + 1) % BLOCK == 0:
                changed = _judge_block(recent[place + 1 - BLOCK :], gauges, sensors, usual)
        if operations & LEARN and (totals[LABELS] < _EVERY_LABEL or totals[LABELS] % 7 == 0):
            note_class(values[row], taught, sensors, usual)
        if operations & (SCORE | LEARN | MISSED):
            totals[LABELS] += 1
            changed |= _note_label(gauges[LABELLING], operations & MISSED != 0)
        if operations & SCORE and made[row, PREDICTION] >= 0:
            label = steps[step, LABEL]
            right = made[row, PREDICTION] == label
            totals[SCORED] += 1
            totals[RIGHT] += right
            totals[MAJORITY_RIGHT] += made[row, MAJORITY] == label
            totals[LAST_RIGHT] += made[row, LAST] == label
            gauges[ERRORS, HITS] += not right
            if totals[SCORED] % SCORED_BLOCK == 0:
                changed |= _judge_gauge(gauges[ERRORS], float(SCORED_BLOCK), 0.03)
        if changed:
            return step + 1, 0
    return DONE, 0


@kernel
def _judge_block(block: np.ndarray, gauges: np.ndarray, sensors: np.ndarray, usual: np.ndarray) -> bool:
    changed = _judge_gauge(gauges[STRANGERS], float(BLOCK), 0.012)
    labels = gauges[LABELLING]
    if labels[CHANGES] >= 30 and labels[RUN] >= patience(labels, float(LEAST_LABEL_GAP)) and not labels[STOPPED]:
        labels[STOPPED] = 1.0
        changed = True
    misled = predictions_misled(sensors)
    for column in range(len(sensors)):
        sensor = sensors[column]
        missing, stuck, shifted = sensor[MISSING], sensor[STUCK], sensor[SHIFTED]
        judge_sensor(block, column, sensor, usual[column], gauges[SCRATCH], misled)
        changed |= sensor[BLOCKS] == 1  # It may take the place of a column of text with its name.
        changed |= missing != sensor[MISSING] or stuck != sensor[STUCK] or shifted != sensor[SHIFTED]
    return changed


@kernel
def _judge_gauge(gauge: np.ndarray, size: float, slack: float) -> bool:
    before = gauge[RISEN]
    judge_share(gauge, gauge[HITS], size, gauge[EXPECTED], slack)
    gauge[HITS] = 0.0
    return gauge[RISEN] != before


@kernel
def _note_label(labels: np.ndarray, missed: bool) -> bool:
    stopped, late = labels[STOPPED], labels[LATE]
    end_run(labels, float(LEAST_LABEL_GAP))
    labels[STOPPED] = 0.0
    if missed or labels[MISSED_SHARE] > 0.001:
        labels[MISSED_SHARE] += (missed - labels[MISSED_SHARE]) / 50
        labels[LATE] = labels[MISSED_SHARE] > (0.02 if late else 0.2)
    return stopped != 0 or late != labels[LATE]
