"""The repairs in force on a line's sensors, and the cheap test on each reading that asks for a diagnosis.

A row keeps its values as they came until its label does. So a late label is not learned with a value that has since
been found faulty.
"""

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.pointers import address_of
from streambayes.compiled.structs import Struct, real, reals, records, whole, wholes

SOUND, STUCK, DEAD, SHIFTED, NOISY = range(5)
HEALTHY_KEPT = 200
NEVER = 2**62
LEAST_THRESHOLD = 5.5
"""A healthy line reaches it about once in 80,000 readings, and a gross fault after 13."""
_SLACK = 0.14
_RECOVERY = 5e-5
_PACE = 4
TRIAL_LABELS = 50


class Repair(Struct):
    """For one column. Times are counts of readings."""

    fault = whole(SOUND)
    """Why the sensor is left out."""
    borne = whole(SOUND)
    """A fault with which it is still used, since sorting would be worse without it."""
    essential = whole()
    """Whether some class cannot be told without it."""
    code = real(np.nan)
    """Its error code, which counts as missing."""
    erring = whole()
    since = whole()
    unlearned_from = whole(NEVER)
    unlearned_until = whole()
    adopted = whole()
    """Whether the model has ever adopted a correction of it. The next shift may well be the way back."""
    announced_until = whole()
    """Until then a shift is expected, since someone has said that the sensor was recalibrated."""
    gain = real(1.0)
    offset = real()
    earlier_gain = real(1.0)
    """These two correct the readings from before `Repairs.corrected_from`."""
    earlier_offset = real()


class Repairs(Struct):
    columns = records(Repair, "columns")
    active = whole()
    """Whether a sensor is left out or corrected now."""
    last_touched = whole(-1)
    """Readings up to this one may need a repair when their labels come."""
    corrected_from = whole()
    changed_at = whole()
    """When a sensor was last left out, or a correction begun or ended."""
    announced_at = whole()
    """When someone last said that sensors were recalibrated. No diagnosis looks further back."""
    blind = whole()
    """Whether some class cannot be told with the sensors that are left."""
    surveyed = whole()
    """Whether `essential` is up to date. It is kept only on a line with a fallback."""
    left_out = whole()
    """The number of the present set of sensors that are left out."""
    first_labels = wholes("classes")
    """The reading at which each class had its first label, plus 1."""

    # The test: a CUSUM of how much less typical the readings are than `usual`.
    excess = real()
    threshold = real(LEAST_THRESHOLD)
    usual = real(0.5)
    lately = real(0.5)
    searching = whole()
    onset = whole()
    holding = whole()
    """Whether many sensors look wrong, and it is too early to say why. The latest values are then not learned."""
    due = whole(NEVER)
    """The reading at which the next diagnosis is made."""

    healthy = reals("healthy", "columns", default=np.nan)
    """A ring of readings from times when all was well. Once full, it moves on only as fast as the model learns."""
    healthy_count = whole()
    credit = whole()

    # The trial of a correction by the labels.
    trial_from = whole(NEVER)
    tried = whole()
    wrong = whole()
    expected = real()
    """The accuracy that is expected with the repairs."""
    expected_before = real()
    labels_before = whole()
    refuted = whole()

    copy = reals("columns", stored=False)


@kernel
def to_predict(repairs: Repairs, values: np.ndarray) -> int:
    """The address of the values that the model is to see."""
    if not repairs.active:
        return address_of(values, 0)
    for column in range(len(repairs.columns)):
        repair = repairs.columns[column]
        coded = values[column] == repair.code
        repairs.copy[column] = (
            np.nan if repair.fault or coded else _corrected(values[column], repair.gain, repair.offset)
        )
        if coded and not (repair.erring or repair.fault or repairs.searching):
            repairs.due = 0
    return address_of(repairs.copy, 0)


@kernel
def is_blind(repairs: Repairs, values: np.ndarray) -> bool:
    """Whether some class cannot be told with the sensors that this reading has."""
    blind = repairs.blind > 0
    for column in range(len(repairs.columns)):
        repair, value = repairs.columns[column], values[column]
        blind |= (repair.essential > 0) & ((value != value) | (value == repair.code))
    return blind


@kernel
def ask_for_survey(repairs: Repairs, labels: int) -> bool:
    """Does so when a class has had 8, 32, 128 and so on labels."""
    if repairs.surveyed and labels & (labels - 1) == 0 and labels & 0xAAAAAAA8:
        repairs.surveyed = 0
        return True
    return False


@kernel
def repair_to_learn(repairs: Repairs, values: np.ndarray, reading: int, label: int, now: int) -> None:
    """In place. A class that first came during a fault may be its real cause, so it learns all values."""
    repairs.credit = min(repairs.credit + 1, HEALTHY_KEPT)
    if not repairs.first_labels[label]:
        repairs.first_labels[label] = now + 1
    if repairs.holding and reading >= repairs.onset >= repairs.first_labels[label]:
        for column in range(len(repairs.columns)):
            values[column] = np.nan
    if reading > repairs.last_touched:
        return
    for column in range(len(repairs.columns)):
        repair, value = repairs.columns[column], values[column]
        excused = repairs.first_labels[label] > repair.since and repair.fault != STUCK and repair.since > 0
        coded = value == repair.code and not (excused and value == 0)
        if coded or (repair.unlearned_from <= reading < repair.unlearned_until and not excused):
            value = np.nan
        elif reading < repairs.corrected_from:
            value = _corrected(value, repair.earlier_gain, repair.earlier_offset)
        else:
            value = _corrected(value, repair.gain, repair.offset)
        values[column] = value


@kernel
def _corrected(value: float, gain: float, offset: float) -> float:
    value = gain * value + offset
    return value if abs(value) <= 1e150 else np.nan


@kernel
def screen(repairs: Repairs, values: np.ndarray, typicality: float, reading: int) -> None:
    """`typicality` is the share of learned readings that were odder than this one, as repaired."""
    repairs.lately += (typicality - repairs.lately) / 50
    step = (1 - _SLACK - typicality / repairs.usual) / 2
    repairs.excess = min(max(0.0, repairs.excess + step), 2 * repairs.threshold)
    if repairs.searching:
        return
    repairs.usual = min(0.5, repairs.usual + _RECOVERY * LEAST_THRESHOLD / repairs.threshold)
    repairs.threshold = max(LEAST_THRESHOLD, 0.9999 * repairs.threshold)
    if repairs.excess > repairs.threshold:
        repairs.searching, repairs.due = 1, 0
    elif not repairs.excess:
        repairs.onset = reading + 1
    wanted = repairs.healthy_count < HEALTHY_KEPT or (repairs.credit > 0 and reading % _PACE == 0)
    if wanted and repairs.excess < repairs.threshold / 2 and repairs.trial_from == NEVER and not _has_doubts(repairs):
        kept = repairs.healthy[repairs.healthy_count % HEALTHY_KEPT]
        for column in range(len(kept)):
            kept[column] = np.nan if values[column] == repairs.columns[column].code else values[column]
        repairs.healthy_count += 1
        repairs.credit = max(repairs.credit - 1, 0)


@kernel
def _has_doubts(repairs: Repairs) -> bool:
    """Whether a sensor that is left out gives values."""
    found = False
    for column in range(len(repairs.columns) if repairs.active else 0):
        found |= repairs.columns[column].fault != SOUND and repairs.columns[column].fault != DEAD
    return found


@kernel
def try_correction(repairs: Repairs, reading: int, right: bool) -> None:
    if reading >= repairs.trial_from:
        repairs.tried += 1
        repairs.wrong += not right
        if repairs.tried % TRIAL_LABELS == 0:
            repairs.due = 0
