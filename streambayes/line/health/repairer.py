"""Decides, whenever the loop asks, which sensors to leave out or correct, and when to take them back.

A search begins when the readings stop fitting. For its first `_SURE` readings they may be a burst of odd items, so a
suspect sensor is only kept out of learning. From then on the diagnosis is put in force, and is checked now and then.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from streambayes.line.health import adoption
from streambayes.line.health.checks import RECENT, Checks
from streambayes.line.health.faults import announced, cases
from streambayes.line.health.faults.corrections import Correction
from streambayes.line.health.faults.diagnosis import WANDERING, Case, Diagnosis
from streambayes.line.health.faults.error_codes import error_codes
from streambayes.line.health.faults.impact import Assessor
from streambayes.line.health.repairs import DEAD, LEAST_THRESHOLD, NEVER, NOISY, SHIFTED, SOUND, STUCK
from streambayes.line.scoring.history import Totals
from streambayes.line.settings import LineSettings
from streambayes.models import revising

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

_FEWEST, _SURE = 12, 100
_LONGEST_WAIT = 2000
_SETTLED = 1000
"""After this many readings, a correction that still fits is no longer refined."""
_ERRORS_BORNE, _MANY_LABELS = 10, 3000
"""A shifted sensor is corrected once leaving it out has cost this many errors, or after this many labels."""
_VARYING = 0.05
"""A sensor that changes in a smaller share of its readings is too far from a bell curve to be diagnosed."""
_HISTORY = 200
_ALIKE = 0.02
"""A correction that differs from the present one by less than this share of its squared size only refines it."""
_ANNOUNCED_FOR = 2000
"""For this many readings after a recalibration, a shift counts as its result."""
_EARLY_LOOKS = 1, 4, _FEWEST, 25, 50, _SURE, RECENT
"""The ages at which an expected shift is diagnosed. It need not outlast a burst of odd items first."""


class Repairer:
    def __init__(self, model: BayesClassifier, checks: Checks, totals: Totals, settings: LineSettings) -> None:
        self._model, self._checks, self._totals, self._settings = model, checks, totals, settings
        self._repairs = checks.repairs
        self.lost: list[Any] = []
        """The classes that cannot be told now."""
        self.adopted = False
        """Whether the latest review has handed a correction to the model."""
        self.left_out: dict[int, tuple[Any, ...]] = {}
        """The sets of names that answers still refer to, by number. It is replaced, never changed."""

    @property
    def correction(self) -> Correction:
        return Correction(self._repairs.columns["gain"].copy(), self._repairs.columns["offset"].copy())

    @property
    def corrected(self) -> np.ndarray:
        columns = self._repairs.columns
        return ((columns["gain"] != 1) | (columns["offset"] != 0)).nonzero()[0]

    def start(self) -> None:
        """Call it once the checks are sized and restored."""
        repairs, names = self._repairs, self._model.columns.names
        if not repairs.first_labels.any():
            repairs.first_labels[[self._model.labels.index(label) for label in self._model.classes]] = 1
        faults = repairs.columns["fault"]
        for column in np.flatnonzero(faults).tolist():
            if names[column] in self._settings.ignore:
                faults[column], repairs.due, repairs.left_out = SOUND, 0, repairs.left_out + 1
        self._name_left_out()
        if self._settings.fallback is None:
            repairs.surveyed = 0
        self._survey()

    def note_replacement(self) -> None:
        """Another model may know other classes, and may not have adopted the same corrections."""
        self._repairs.healthy[:], self._repairs.healthy_count, self._repairs.first_labels[:] = np.nan, 0, 0
        self._repairs.surveyed = 0
        self.start()

    def note_recalibration(self, named: list[int]) -> None:
        """Ends the repairs of these sensors, and expects a shift in them."""
        repairs, columns, now = self._repairs, self._repairs.columns, self._totals.readings
        before, (gain, offset) = columns["fault"].copy(), self.correction
        gain[named], offset[named] = 1.0, 0.0
        repairs.trial_from = NEVER
        self._correct(Correction(gain, offset), now)
        self._take_back({column for column in named if columns[column]["unlearned_until"] == NEVER or before[column]})
        columns["borne"][named] = columns["erring"][named] = 0
        columns["announced_until"][named] = now + _ANNOUNCED_FOR
        # The runs go on, so a sensor that is still stuck or dead is found again at its next reading.
        sensors = self._checks.sensors
        sensors["stuck"][named] = sensors["missing"][named] = self._checks.gaps["dead"][named] = 0
        sensors["present"][named] = sensors["usually_present"][named]
        for field in ("shifted", "level", "residual", "streak"):
            sensors[field][named] = 0
        repairs.searching = repairs.holding = repairs.refuted = repairs.credit = 0
        repairs.excess, repairs.threshold, repairs.usual = 0.0, LEAST_THRESHOLD, 0.5
        repairs.onset = repairs.announced_at = repairs.changed_at = now
        repairs.due, self.lost = now + _EARLY_LOOKS[0], []
        with np.errstate(all="ignore"):
            self._settle(before)

    def _announced(self) -> list[int]:
        """The sensors in which a shift is expected. A search that began in time may finish."""
        repairs = self._repairs
        time = repairs.onset if repairs.searching else self._totals.readings
        return np.flatnonzero(repairs.columns["announced_until"] > time).tolist()

    def forget_answered(self) -> None:
        if len(self.left_out) > 1:
            self.left_out = {self._repairs.left_out: self.left_out[self._repairs.left_out]}

    def review(self, may_adopt: bool) -> None:
        repairs, now = self._repairs, self._totals.readings
        self.adopted, self.lost = False, []
        self._survey()
        moved = (self._checks.sensors["shifted"] > 0) & (repairs.columns["fault"] == SOUND)
        self._checks.accept_levels(np.flatnonzero(moved & (repairs.columns["announced_until"] > now)))
        if repairs.due > now:
            return
        before, repairs.holding = repairs.columns["fault"].copy(), 0
        with np.errstate(all="ignore"):
            self._judge_trial(may_adopt)
            span = min(self._age(), RECENT)
            latest = self._checks.recent.values[np.arange(now - span, now) % RECENT]
            failed = self._failed()
            if 0 < span < _FEWEST and repairs.corrected_from == repairs.announced_at == now - span:
                self._recall_correction(latest)
            explained = self._diagnose(latest, failed) if span >= _FEWEST else True
            for column, fault in failed.items():
                run = (self._checks.sensors if fault == STUCK else self._checks.gaps)[column]["run"]
                self._leave_out(column, fault, now - int(run) - 1)
            if span >= _SURE:
                repairs.columns["erring"] = (latest == repairs.columns["code"]).any(0)
            repairs.columns["erring"] &= repairs.columns["fault"] == SOUND
            self._settle(before)
        self._schedule(span, explained)
        if self._announced():
            repairs.due = min([repairs.due, *(now + look - span for look in _EARLY_LOOKS if look > span)])

    def _age(self) -> int:
        """How many of the latest readings came since the search began, or else since the latest recalibration."""
        repairs = self._repairs
        return self._totals.readings - max(repairs.onset if repairs.searching else 0, repairs.announced_at)

    def _recall_correction(self, latest: np.ndarray) -> None:
        """Goes back to the correction that a recalibration ended, if the very first readings still need it."""
        columns = self._repairs.columns
        earlier = Correction(columns["earlier_gain"].copy(), columns["earlier_offset"].copy())
        differs = (earlier.gain != columns["gain"]) | (earlier.offset != columns["offset"])
        if differs.any() and self._announced():
            frame = self._frame(np.flatnonzero(differs).tolist())
            readings = np.where((columns["fault"] > 0) | (latest == columns["code"]), np.nan, latest)
            if announced.fits_better(frame, readings, earlier, self.correction):
                self._correct(earlier, self._repairs.announced_at)

    def _survey(self) -> None:
        """Finds the sensors without which a reading must go to the fallback."""
        repairs = self._repairs
        if self._settings.fallback is not None and not repairs.surveyed:
            repairs.columns["essential"], repairs.surveyed = 0, 1
            if len(self._model.classes) > 1:
                with np.errstate(all="ignore"):
                    repairs.columns["essential"][self._assessor([]).essential()] = 1

    def _assessor(self, suspects: list[int]) -> Assessor:
        return Assessor(self._model, self._frame(suspects), self._healthy())

    def _frame(self, suspects: list[int]) -> cases.Frame:
        """Of all numeric sensors, whether or not they have values now."""
        rows = np.zeros((RECENT, len(self._repairs.columns)))
        return cases.Frame(self._model, cases.examined(self._numeric(), rows, rows[:0], suspects))

    def _usable(self) -> list[int]:
        names, aside = self._model.columns.names, self._checks.sensors["aside"]
        ordered = self._model.columns.by_name(False) + self._model.columns.by_name(True)
        return [column for column in ordered if not aside[column] and names[column] not in self._settings.ignore]

    def _numeric(self) -> list[int]:
        return [column for column in self._usable() if not self._model.columns.categorical[column]]

    def _healthy(self) -> np.ndarray:
        return self._repairs.healthy[: self._repairs.healthy_count]

    def _frame_for(self, latest: np.ndarray, columns: list[int], suspects: list[int]) -> cases.Frame:
        return cases.Frame(self._model, cases.examined(columns, latest, self._healthy(), suspects))

    def _case(self, latest: np.ndarray, columns: list[int], suspects: list[int]) -> tuple[cases.Frame, Case | None]:
        frame, sensors = self._frame_for(latest, columns, suspects), self._checks.sensors
        dependence = np.where(sensors["roughness"] > 0, sensors["dependence"], np.nan)
        return frame, cases.case_of(frame, latest, self._healthy(), dependence)

    def _failed(self) -> dict[int, int]:
        """The sensors that are dead, or stuck with no excuse."""
        sensors, columns, now = self._checks.sensors, self._model.columns, self._totals.readings
        usable = [column for column in self._usable() if columns.in_use(columns.names[column]) == column]
        failed = {column: DEAD for column in usable if self._checks.gaps[column]["dead"]}
        stuck = [column for column in usable if sensors[column]["stuck"] and column not in failed]
        for column in [column for column in stuck if columns.categorical[column]]:
            stuck.remove(column)
            sensors[column]["excused"] = 1
            if self._model.takes_categories and not revising.has_learned(self._model, int(sensors[column]["previous"])):
                failed[column] = DEAD  # Such as "ERR": a category that was never learned tells nothing.
        if stuck:
            span = int(min(sensors["run"][stuck].min(), RECENT))
            latest = self.correction(self._checks.recent.values[np.arange(now - span, now) % RECENT])
            frame, case = self._case(latest, self._numeric(), stuck)
            if case:
                sensors["excused"][frame.columns] = excused = case.held_by_classes()
                stuck = [column for column in stuck if column not in frame.columns[excused | case.resting()]]
            else:
                stuck = [column for column in stuck if sensors[column]["dependence"] <= WANDERING]
        return failed | dict.fromkeys(stuck, STUCK)

    def _diagnose(self, latest: np.ndarray, failed: dict[int, int]) -> bool:
        """Returns whether the readings are explained. A sensor that gives only its error code is added to `failed`."""
        repairs, faults = self._repairs, self._repairs.columns["fault"]
        suspects, onset = np.flatnonzero(faults).tolist(), self._totals.readings - len(latest)
        history = self._checks.gaps["changes"] - self._checks.sensors["run"]
        varies = (self._checks.sensors["changes"] >= _VARYING * history) | (history < _HISTORY) | (faults > 0)
        numeric = [column for column in self._numeric() if varies[column] and column not in failed]
        if self._model.classes:
            known = repairs.columns["code"]
            codes = error_codes(lambda: self._frame_for(latest, self._numeric(), suspects), latest, known)
            repairs.columns["since"][np.isnan(known) & ~np.isnan(codes) & (faults == SOUND)] = onset
            known[:] = codes
        coded = latest == repairs.columns["code"]
        failed |= dict.fromkeys(np.flatnonzero(coded[-_FEWEST:].all(0)).tolist(), STUCK)
        latest = np.where(coded, np.nan, latest)
        named = self._announced()
        if len(numeric) > cases.WIDEST and len(named) > cases.WIDEST // 2:
            named = numeric  # Too many to examine, so they are corrected together.
        frame, case = self._case(latest, numeric, suspects + named * (len(named) <= cases.WIDEST // 2))
        if case is None:
            self._take_back(set(suspects) - failed.keys())
            return True
        places = frame.places(suspects)
        expected = None
        if named and case.wanders.mean() < 0.5 and not repairs.refuted and not self._is_settled():
            expected = announced.diagnose(case, frame.places(named), places, frame.inside(self.correction))
        if len(latest) < _SURE:
            if expected and expected.correction:
                self._put_in_force(expected.correction, case, frame, numeric, latest)
            found = case.after(frame.inside(self.correction)).diagnose(places, may_correct=False)
            for column in frame.columns[found.left_out].tolist():
                self._keep_from_learning(column, onset)
            repairs.holding = not found.explained
            return found.explained
        found = expected or self._chosen(case, frame, places)
        if found.explained:
            correction = found.correction or Correction.none(case.size)
            self._act_on(found.left_out, case.after(correction), frame, latest, list(failed))
            self._put_in_force(correction, case, frame, numeric, latest)
        elif not repairs.searching or self._totals.readings - repairs.onset >= 2 * RECENT:
            self._correct(Correction.none(len(faults)), onset)
        for column in np.flatnonzero((faults == SOUND) & (repairs.columns["unlearned_until"] == NEVER)).tolist():
            repairs.columns[column]["unlearned_until"] = self._totals.readings
        return found.explained

    def _put_in_force(
        self, correction: Correction, case: Case, frame: cases.Frame, numeric: list[int], latest: np.ndarray
    ) -> None:
        repairs, now, width = self._repairs, self._totals.readings, len(self._repairs.columns)
        whole = frame.outside(correction, width)
        if len(numeric) > cases.WIDEST and np.mean(correction.offset != 0) > 0.5:
            means = self._model.class_means(range(width))
            means[:, np.setdiff1d(range(width), numeric)] = np.nan
            whole = cases.extended(correction, case, frame, means, latest)
        present = frame.inside(self.correction)(case.latest)
        refined = np.nansum((correction(case.latest) - present) ** 2) < _ALIKE * np.nansum((present - case.latest) ** 2)
        self._correct(whole, repairs.corrected_from if refined else now - len(latest))
        if len(latest) <= _SURE and len(self.corrected) and self.was_announced():  # The rough fits are not on trial.
            repairs.trial_from, repairs.tried, repairs.wrong = now, 0, 0

    def _act_on(self, places: list[int], case: Case, frame: cases.Frame, latest: np.ndarray, failed: list[int]) -> None:
        """Leaves out the faulty sensors, but for those that still do more good than harm, and takes back the rest."""
        columns, sensors, onset = self._repairs.columns, self._checks.sensors, self._totals.readings - len(latest)
        faulty, borne = frame.columns[places].tolist(), {}
        for column, place in zip(faulty, places, strict=True):
            if sensors[column]["run"] >= len(latest) / 3:
                self._leave_out(column, STUCK, onset)
            elif columns[column]["fault"] not in (SHIFTED, NOISY):
                fault = columns[column]["borne"] or (SHIFTED if case.is_offset(place, places) else NOISY)
                others = [each for each in faulty + failed if each != column and each not in borne]
                if self._assessor(faulty).is_better_used(column, others, latest, self._settings.fallback is not None):
                    borne[column] = fault
                else:
                    self._leave_out(column, fault, onset)
        columns["borne"] = [borne.get(column, SOUND) for column in range(len(columns))]
        self._take_back(set(np.flatnonzero(columns["fault"]).tolist()) - set(faulty + failed) | borne.keys())

    def _chosen(self, case: Case, frame: cases.Frame, suspects: list[int]) -> Diagnosis:
        """A correction that still fits is refined, not replaced. Labels let a shifted sensor be corrected."""
        repairs = self._repairs
        present = frame.inside(self.correction)
        corrected = case.after(present)
        if self._is_settled():
            kept = corrected.diagnose(suspects, may_correct=False)
            if kept.explained and case.is_helped_by(present) and not corrected.shifted(kept.left_out):
                return Diagnosis(kept.left_out, present)
        found = case.diagnose(suspects, may_correct=not repairs.refuted)
        if found.explained and not found.left_out and found.correction is None and not case.is_helped_by(present):
            repairs.refuted = 0
            return found
        if len(self.corrected):
            kept = corrected.diagnose(suspects, may_correct=False)
            needless = (
                found.explained
                and not found.correction
                and found.left_out
                and set(found.left_out) <= set(kept.left_out)
            )
            if kept.explained and not needless and not corrected.shifted(kept.left_out):
                better = found.correction if found.correction and not repairs.searching else None
                refined = present.towards(better, 0.3) if better else found.correction or present
                if len(kept.left_out) <= len(found.left_out) or not found.explained:
                    return Diagnosis(kept.left_out, refined)
        labels, sensors = self._totals.labels - repairs.labels_before, self._checks.sensors[frame.columns]
        labelled = labels >= _MANY_LABELS or labels * (repairs.expected_before - repairs.expected) >= _ERRORS_BORNE
        known = repairs.columns[frame.columns]
        wanted = (known["fault"] == SHIFTED) & (sensors["run"] < _FEWEST) & (labelled | (known["adopted"] > 0))
        shifted = [place for place in found.left_out if wanted[place] and not case.wanders[place]]
        if shifted and found.correction is None and not repairs.refuted:
            return case.with_corrected(shifted, found.left_out) or found
        return found

    def _is_settled(self) -> bool:
        repairs = self._repairs
        age = self._totals.readings - repairs.corrected_from
        return len(self.corrected) > 0 and not repairs.searching and age > _SETTLED

    def _keep_from_learning(self, column: int, onset: int) -> None:
        repair = self._repairs.columns[column]
        if repair["unlearned_until"] != NEVER:
            repair["since"] = onset
        repair["unlearned_from"], repair["unlearned_until"] = min(repair["unlearned_from"], onset), NEVER

    def _leave_out(self, column: int, fault: int, onset: int) -> None:
        if fault != DEAD:
            self._keep_from_learning(column, onset)
        elif not self._repairs.columns[column]["fault"]:
            self._repairs.columns[column]["since"] = onset
        self._repairs.columns[column]["fault"] = fault

    def _take_back(self, columns: set[int]) -> None:
        for column in columns:
            repair = self._repairs.columns[column]
            repair["unlearned_until"] = min(repair["unlearned_until"], self._totals.readings)
            if repair["fault"] in (SHIFTED, NOISY) or not self._is_unknown_to_a_class(column):
                repair["fault"] = SOUND

    def _is_unknown_to_a_class(self, column: int) -> bool:
        """Whether a class that came during its fault has still to learn it. Its values would then mislead."""
        model, repairs = self._model, self._repairs
        newer = (
            repairs.first_labels[[model.labels.index(label) for label in model.classes]]
            > repairs.columns[column]["since"] + 1
        )
        unknown = np.isnan(model.class_means([column])[:, 0])
        return bool((newer & unknown).any() and not unknown.all())

    def _correct(self, correction: Correction, onset: int) -> None:
        repairs, columns = self._repairs, self._repairs.columns
        present, wanted = self.correction, not correction.is_none
        if not wanted and not len(self.corrected):
            return
        if not wanted or repairs.trial_from == NEVER or (onset > repairs.trial_from and repairs.searching):
            if onset > repairs.corrected_from + _FEWEST:  # A shorter time is not worth the place of the one before.
                columns["earlier_gain"], columns["earlier_offset"] = present
            repairs.changed_at = self._totals.readings
            repairs.corrected_from, repairs.tried, repairs.wrong = onset, 0, 0
            repairs.trial_from = self._totals.readings if wanted else NEVER
        columns["gain"], columns["offset"] = correction

    def _judge_trial(self, may_adopt: bool) -> None:
        repairs, confirmed = self._repairs, adoption.verdict(self._checks)
        if confirmed is not False and len(self.corrected) and self.was_announced():
            young = self._totals.readings - repairs.corrected_from <= RECENT
            lasted = self._is_settled() and adoption.is_unopposed(self._checks)
            confirmed = True if lasted or (confirmed and not young) else None
        if confirmed is False:
            self._repairs.refuted = 1
            self._correct(Correction.none(len(self._repairs.columns)), self._repairs.corrected_from)
        elif confirmed and may_adopt:
            adoption.adopt(self._model, self._checks, self.correction, self.corrected)
            self.adopted = True

    def was_announced(self) -> bool:
        """Whether the correction began while a shift was expected in all the sensors that it changes."""
        repairs = self._repairs
        return bool((repairs.columns["announced_until"][self.corrected] > repairs.corrected_from).all())

    def _settle(self, before: np.ndarray) -> None:
        """Works out what follows from the repairs as they now stand."""
        repairs, faults = self._repairs, self._repairs.columns["fault"]
        left_out = np.flatnonzero(faults).tolist()
        repairs.active = bool(left_out) or len(self.corrected) > 0 or not np.isnan(repairs.columns["code"]).all()
        touched = max(repairs.columns["unlearned_until"].max(initial=0), repairs.corrected_from)
        repairs.last_touched = NEVER if repairs.active else touched - 1
        if ((before == SOUND) & (faults != SOUND) & (faults != DEAD)).any():
            repairs.changed_at = self._totals.readings
        if ((before > 0) != (faults > 0)).any():
            repairs.left_out, repairs.labels_before = repairs.left_out + 1, self._totals.labels
            self._name_left_out()
        if (left_out or len(self.corrected)) and self._model.classes:
            repairs.expected, repairs.expected_before, self.lost = self._assessor(left_out).without(left_out)
        repairs.blind = bool(self.lost)

    def _name_left_out(self) -> None:
        names = self._model.columns.names
        left_out = sorted((names[column] for column in np.flatnonzero(self._repairs.columns["fault"])), key=repr)
        self.left_out = self.left_out | {self._repairs.left_out: tuple(left_out)}

    def _schedule(self, span: int, explained: bool) -> None:
        repairs, now = self._repairs, self._totals.readings
        in_force = len(self.corrected) or any(repairs.columns[name].any() for name in ("fault", "borne", "erring"))
        if repairs.searching:
            age = now - repairs.onset
            unsettled = repairs.excess > repairs.threshold / 2 or not explained
            if age < RECENT or (unsettled and age < 2 * RECENT):
                repairs.due = now + (next((each - age for each in (_FEWEST, _SURE) if age < each), _SURE))
                return
            if unsettled:  # The readings are odd, and nothing mends them. So the test is made less keen for a while.
                repairs.usual = max(0.01, min(repairs.usual, repairs.lately))
            if not (in_force and explained):
                repairs.threshold = min(2 * repairs.threshold, 16 * LEAST_THRESHOLD)
            repairs.searching, repairs.excess, repairs.onset = 0, 0.0, now
        began = repairs.columns["since"][repairs.columns["fault"] > 0].max(initial=repairs.corrected_from)
        repairs.due = now + int(np.clip((now - began) // 8, RECENT, _LONGEST_WAIT)) if in_force else NEVER
