"""The compiled checks behind the alarms. A reading is only counted and copied; the work is done once a block."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH
from streambayes.compiled.structs import Struct, own, real, reals, records, whole, wholes
from streambayes.line.health.detectors import Share, Silence, end_run, judge_shares, silence_limit
from streambayes.line.health.repairs import HEALTHY_KEPT, LEAST_THRESHOLD, Repairs
from streambayes.line.health.runs import Gaps, follow_runs
from streambayes.line.health.sensors import (
    EXTREMES,
    Sensor,
    Usual,
    judge_sensor,
    learn_class_level,
    predictions_misled,
)
from streambayes.line.health.tally import BLOCK, FIRST_CLASS, Tally, sum_block
from streambayes.line.intake.bounds import NO_ROOM
from streambayes.line.scoring.history import Totals
from streambayes.line.scoring.scoreboard import SCORED_BLOCK, Scoreboard, end_block
from streambayes.line.scoring.skill import judge_skill
from streambayes.models.kernels.vectors import copy

RECENT = 2 * BLOCK
KEPT_FOREIGN = 20
LEAST_LABEL_GAP = 1000.0
_EVERY_LABEL = 2000
"""After this many labels, a sample of them is enough to place a class."""


class Labelling(Silence):
    stopped = whole()
    late = whole()
    missed_share = real()


class Recent(Struct):
    """Rings of the latest readings and the latest foreign objects."""

    values = reals("recent", "columns", default=np.nan)
    classes = wholes("recent")
    """The code of each reading's prediction, or of its label if it was only learned."""
    flags = wholes("recent")
    """1 for a foreign object."""
    end = whole()
    """The place after the latest reading."""
    foreign = reals("kept_foreign", "columns", default=np.nan)


class Checks(Struct):
    changed = whole(stored=False)
    """Set when a flag behind an alarm has changed. The loop then stops, so that Python can put it into words."""
    recent = own(Recent)
    errors = own(Share)
    foreign = own(Share)
    errors_since = own(Share)
    """This and the next follow a share from the level at which its alarm was acknowledged."""
    foreign_since = own(Share)
    labelling = own(Labelling)
    sensors = records(Sensor, "columns")
    gaps = records(Gaps, "columns")
    repairs = own(Repairs)
    scored = whole()
    """The count of scored readings when the latest block ended."""
    usual = records(Usual, "columns", "slots")
    tally = own(Tally)
    extremes = reals("extremes", stored=False)

    def latest(self, column: int, count: int) -> np.ndarray:
        """A column's values in the latest readings, oldest first, without the missing ones."""
        values = self.recent.values[np.arange(self.recent.end - count, self.recent.end) % RECENT, column]
        return values[~np.isnan(values)]

    def accept_levels(self, columns: np.ndarray) -> None:
        """Their present levels become the usual ones, from the next block on."""
        self.sensors["accepted"][columns], self.sensors["shifted"][columns] = 1, 0

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        if not ((self.recent.classes >= -1) & (self.recent.classes + FIRST_CLASS < self.usual.shape[1])).all():
            raise ValueError("the latest readings name a class that the line lacks")


def sizes(classes: int) -> dict[str, int]:
    return {
        "recent": RECENT,
        "healthy": HEALTHY_KEPT,
        "kept_foreign": KEPT_FOREIGN,
        "slots": FIRST_CLASS + max(classes, 1),
        "extremes": EXTREMES,
        "lanes": WIDTH,
    }


@kernel
def check_values(checks: Checks, values: np.ndarray, reading: int) -> None:
    """Before the model sees a new reading: blanks the features that are set aside, and follows the sensors' runs."""
    sensors, repairs = checks.sensors, checks.repairs
    for column in range(len(sensors)):
        sensor = sensors[column]
        if values[column] == NO_ROOM and not sensor.numeric and not sensor.aside:
            sensor.aside = checks.changed = 1
        if sensor.aside:
            values[column] = np.nan
    if follow_runs(sensors, checks.gaps, values):
        repairs.searching, repairs.onset, repairs.due = 1, reading, 0


@kernel
def check_reading(checks: Checks, totals: Totals, values: np.ndarray, label: int, foreign: int) -> None:
    """Takes a reading that `totals` already counts, with its predicted class."""
    recent, place = checks.recent, (totals.readings - 1) % RECENT
    checks.labelling.run += 1
    recent.classes[place], recent.flags[place], recent.end = label, foreign, place + 1
    copy(recent.values[place], values)
    if foreign:
        copy(recent.foreign[(totals.foreign - 1) % KEPT_FOREIGN], values)
        checks.foreign.hits += 1
    if (place + 1) % BLOCK == 0:
        _judge_block(checks, totals, recent.values[place + 1 - BLOCK :], recent.classes[place + 1 - BLOCK :])


@kernel
def _judge_block(checks: Checks, totals: Totals, block: np.ndarray, classes: np.ndarray) -> None:
    changed = judge_shares(checks.foreign, checks.foreign_since, float(BLOCK), 0.012)
    labels = checks.labelling
    if labels.changes >= 30 and labels.run >= silence_limit(labels, LEAST_LABEL_GAP) and not labels.stopped:
        labels.stopped, changed = 1, True
    misled = predictions_misled(checks.sensors)
    repairs, scored, checks.scored = checks.repairs, totals.scored - checks.scored, totals.scored
    for column in range(len(checks.sensors)):
        if column % WIDTH == 0:
            sum_block(checks.tally, block, classes, column, checks.sensors, checks.usual)
        sensor, usual = checks.sensors[column], checks.usual[column]
        missing, shifted, streak = sensor.missing, sensor.shifted, sensor.streak
        suspect = (
            repairs.columns[column].unlearned_until
            > totals.readings - BLOCK
            > repairs.columns[column].unlearned_from - BLOCK
        )
        vouched = 0 if checks.errors.risen or repairs.columns[column].fault else scored
        judge_sensor(checks.tally, block, classes, column, sensor, usual, checks.extremes, misled, vouched, suspect)
        changed |= missing != sensor.missing or shifted != sensor.shifted or (sensor.blocks == 2 and not sensor.judged)
        if sensor.streak > streak == 0 and not repairs.searching and repairs.threshold < 2 * LEAST_THRESHOLD:
            repairs.searching, repairs.onset, repairs.due = 1, totals.readings - BLOCK, 0
    checks.changed |= changed


@kernel
def note_class(checks: Checks, totals: Totals, values: np.ndarray, label: int) -> None:
    if totals.labels < _EVERY_LABEL or totals.labels % 7 == 0:
        learn_class_level(values, FIRST_CLASS + label, checks.sensors, checks.usual)


@kernel
def check_score(checks: Checks, board: Scoreboard) -> None:
    """Judges the errors of the whole belt, so that a change in which items are inspected raises no alarm."""
    if board.totals.scored % SCORED_BLOCK == 0:
        errors, size = end_block(board)
        checks.errors.hits = errors * size
        checks.changed |= judge_shares(checks.errors, checks.errors_since, size, 0.03) | judge_skill(board.skill)


@kernel
def check_label(checks: Checks, missed: bool) -> None:
    labels = checks.labelling
    stopped, late = labels.stopped, labels.late
    end_run(labels, LEAST_LABEL_GAP)
    labels.stopped = 0
    if missed or labels.missed_share > 0.001:
        labels.missed_share += (missed - labels.missed_share) / 50
        labels.late = labels.missed_share > (0.02 if late else 0.2)
    checks.changed |= stopped != 0 or late != labels.late
