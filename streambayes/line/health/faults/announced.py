"""The diagnosis after someone has said that some sensors were recalibrated. A shift in those is then no fault."""

import numpy as np

from streambayes.line.health.faults import corrections
from streambayes.line.health.faults.cases import Frame
from streambayes.line.health.faults.corrections import Correction
from streambayes.line.health.faults.diagnosis import Case, Diagnosis

_CLEARLY = 5.0
"""In nats."""
_OTHER_UNITS = 2.0
"""A spread that has changed by this factor is too far off to climb from."""


def diagnose(case: Case, named: list[int], suspects: list[int], present: Correction) -> Diagnosis | None:
    """Corrects the `named` sensors if they no longer fit. It is `None` if no gain and offset make them fit.

    The other sensors keep their part of the `present` correction.
    """
    named = [sensor for sensor in named if not case.wanders[sensor]]
    is_named = np.isin(range(case.size), named)
    base = Correction(np.where(is_named, 1.0, present.gain), np.where(is_named, 0.0, present.offset))
    start = case.after(base)
    alone = start.diagnose(suspects, may_correct=False)
    plain = alone.explained and not start.shifted(alone.left_out)
    moved = [sensor for sensor in alone.left_out if is_named[sensor]]
    if plain and not moved and not (is_named.any() and _is_better(case, present, base)):
        return Diagnosis(alone.left_out, base)
    left_out = [sensor for sensor in suspects if not is_named[sensor]]
    for _ in range(2):  # The second time, without the sensors that have another fault.
        found = _fitted(start, named, moved if plain else [], left_out)
        if found is None:
            return None
        rest = start.after(found).diagnose(suspects, may_correct=False)
        if not rest.explained:
            return None
        if set(rest.left_out) <= set(left_out):
            return None if start.after(found).shifted(rest.left_out) else Diagnosis(rest.left_out, base.then(found))
        left_out = rest.left_out
    return None


def fits_better(frame: Frame, latest: np.ndarray, one: Correction, other: Correction) -> bool:
    """Whether readings clearly fit better with `one` correction of whole rows. A single reading can be enough."""
    first, second = (
        corrections.fitted(frame.densities, frame.scaled(latest), frame.inside(each)) for each in (one, other)
    )
    return first.log_likelihood > second.log_likelihood + _CLEARLY


def _is_better(case: Case, one: Correction, other: Correction) -> bool:
    return case.after(other).is_helped_by(other.inverse().then(one))


def _fitted(case: Case, named: list[int], moved: list[int], left_out: list[int]) -> Correction | None:
    """Changes as few of the named sensors as will do: only those that have plainly `moved`, or else all."""
    named, moved = ([sensor for sensor in each if sensor not in left_out] for each in (named, moved))
    if not named:
        return None
    rough = _in_the_old_units(case, named)
    case = case.after(rough)
    are_all = len({*named, *left_out, *np.flatnonzero(case.wanders).tolist()}) == case.size
    if are_all and (whole := case.correction(left_out, moved)) is not None:
        return rough.then(whole)
    few = case.with_corrected(moved, left_out) if moved else None
    return rough.then((few and few.correction) or case.corrected_alone(named, left_out))


def _in_the_old_units(case: Case, named: list[int]) -> Correction:
    """Gives the old centre and spread to the sensors whose spread is far from it, as after a change of units."""
    centres = corrections.centre(case.latest), corrections.centre(case.healthy)
    now, before = (
        corrections.centre(abs(rows - middle))
        for rows, middle in zip((case.latest, case.healthy), centres, strict=True)
    )
    gain = np.where((now > 0) & (before > 0), before / now, 1.0)
    far = np.isin(range(case.size), named) & (abs(np.log(gain)) > np.log(_OTHER_UNITS))
    far &= abs(centres[0] - centres[1]) > 3 * before  # A run of one class narrows a sensor, but stays in its range.
    return Correction(np.where(far, gain, 1.0), np.where(far, centres[1] - gain * centres[0], 0.0))
