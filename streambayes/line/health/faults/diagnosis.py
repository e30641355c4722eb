"""Chooses what to do about readings that no longer fit: nothing, leave some sensors out, or correct them all."""

import copy
from typing import NamedTuple

import numpy as np

from streambayes.line.health.faults import corrections
from streambayes.line.health.faults.corrections import Correction, Fitted
from streambayes.line.health.faults.densities import Densities, Fit

MOST_LEFT_OUT, _MOST_OF_MANY = 3, 8
"""Or a third of the sensors, up to the second number. It is never more than half of them."""
_FAR = 3.0
_SURE = 5.0
"""Standard errors."""
_LEAST_SHIFT, _LEAST_NOISE = 0.5, 0.5
"""In standard deviations given the other sensors, and as a share of their variance."""
WANDERING = 8.0
"""A sensor with more `dependence` than this goes far astray by itself. Only `_ABSURD` values are a fault in it."""
_ABSURD = 7.0
_NORMAL_MEDIAN = 0.6745
_TAKEN_OVER, _NEW_MIX = 0.6, 0.35
"""A class's share of the readings, and the share of them that would have to change class."""


class Diagnosis(NamedTuple):
    left_out: list[int]
    correction: Correction | None = None
    explained: bool = True
    """Whether the readings fit as usual after this repair."""


class Case:
    """The latest readings, and some from a time when all was well. Both are in the units of the densities.

    `dependence` gives, for each sensor, how many readings in a row say as much as one independent reading.
    """

    def __init__(
        self, densities: Densities, latest: np.ndarray, healthy: np.ndarray, zeros: np.ndarray, dependence: np.ndarray
    ) -> None:
        self.densities, self.latest, self.healthy = densities, latest, healthy
        self.zeros, self.dependence = zeros, dependence
        # A model that has seen few independent values of a sensor does not yet know its range.
        self._margin = _ABSURD * np.maximum(1.0, 20 * dependence / densities.counts.sum())
        self.wanders = dependence > WANDERING
        self.size = latest.shape[1]
        self._most = min(max(MOST_LEFT_OUT, min(self.size // 3, _MOST_OF_MANY)), self.size // 2)
        self._known: dict[tuple[int, ...], tuple[np.ndarray, Densities, Fit]] = {}
        self._fits: dict[tuple[int, ...], Fit] = {}

    def after(self, correction: Correction) -> Case:
        """The same case with the latest readings corrected."""
        if correction.is_none:
            return self
        case = copy.copy(self)
        case.latest, case._fits = correction(self.latest), {}
        return case

    def diagnose(self, suspects: list[int], may_correct: bool = True) -> Diagnosis:
        """`suspects` were left out before, and need less evidence to stay out."""
        alone = self._isolate(suspects)
        plain = alone.explained and not self.shifted(alone.left_out)
        known = len(alone.left_out) < 2 or set(alone.left_out) <= set(suspects)
        if not may_correct or self.wanders.mean() >= 0.5 or (plain and known):
            return alone
        correction = self.correction([], alone.left_out if plain else [])
        if correction is None:
            return alone
        rest = self.after(correction)._isolate(suspects)
        if len(rest.left_out) + self.wanders.sum() >= self.size:
            return alone
        if rest.left_out and (correction := self.correction(rest.left_out, [])) is None:
            return alone
        if rest.explained and not (plain and rest.left_out) and self._agreed(correction, rest.left_out):
            shares = (
                each.chances.mean(1) for each in (self.densities.fit(correction(self.latest)), self._without([])[2])
            )
            if not alone.explained or abs(next(shares) - next(shares)).sum() / 2 < _NEW_MIX:
                return Diagnosis(rest.left_out, correction)
        return alone

    def with_corrected(self, sensors: list[int], left_out: list[int]) -> Diagnosis | None:
        """Corrects some of the sensors that are left out, if they then agree with the others."""
        others = [each for each in left_out if each not in sensors]
        correction = self.corrected_alone(sensors, others)
        return Diagnosis(others, correction) if self.after(correction)._worst(others, sensors) is None else None

    def corrected_alone(self, sensors: list[int], left_out: list[int]) -> Correction:
        """The best correction that changes only these sensors."""
        kept, densities, _ = self._without(left_out)
        some = corrections.of_some(densities, self.latest[:, kept], self.healthy[:, kept], np.isin(kept, sensors))
        return self._widened(some.correction, kept)

    def is_offset(self, sensor: int, left_out: list[int]) -> bool:
        """Whether a sensor errs to one side, rather than to both."""
        others = [each for each in left_out if each != sensor]
        signs = np.sign(self._fit(others).residuals()[:, self._without(others)[0] == sensor])
        now, before = self.latest[:, [sensor]], self.healthy[:, [sensor]]
        moved = abs(corrections.centre(now) - corrections.centre(before)).item() > 0.4 * np.nanstd(now)
        return self.wanders[sensor] or moved or abs(np.nansum(signs)) > 0.35 * (~np.isnan(now)).sum()

    def held_by_classes(self) -> np.ndarray:
        """For each sensor, whether the classes that are present explain why it keeps one value.

        They do if they always give it that value. For a sensor with few distinct values it is enough that they
        nearly always do, or that the value is typical of a class which has taken over the belt.
        """
        squares, variances = (self.densities.means - _median(self.latest)) ** 2, self.densities.own_variances
        always, discrete = variances + squares < 1e-9, (np.diff(np.sort(self.healthy, 0), axis=0) == 0).mean(0) > 0.5
        if not (always.any() or discrete.any()):
            return discrete
        shares, usual = self.densities.fit(self.latest).chances.mean(1), self._without([])[2].chances.mean(1)
        top = shares.argmax()
        taken_over = shares[top] > _TAKEN_OVER > usual[top]
        errors = shares @ (variances + squares)
        return (always[top] & (shares[top] > 0.9)) | discrete & (
            (errors < 0.02) | (taken_over & (squares[top] <= variances[top]))
        )

    def resting(self) -> np.ndarray:
        """For each sensor, whether it is a slow one at an ordinary value, like a light meter at night."""
        return self.wanders & (self._beyond(_median(self.latest)) < 0.5)

    def is_helped_by(self, correction: Correction) -> bool:
        both = (
            corrections.fitted(self.densities, self.latest, each) for each in (correction, Correction.none(self.size))
        )
        return not correction.is_none and _likelihood(next(both)) > _likelihood(next(both)) + _SURE

    def _beyond(self, values: np.ndarray) -> np.ndarray:
        """How far values lie outside the classes' means, where 1 is absurd."""
        return np.maximum(values - self.densities.means.max(0), self.densities.means.min(0) - values) / self._margin

    def _without(self, left_out: list[int]) -> tuple[np.ndarray, Densities, Fit]:
        """The other sensors that do not wander, their densities, and the fit of the healthy readings."""
        key = tuple(sorted(left_out))
        if key not in self._known:
            kept = np.setdiff1d(np.flatnonzero(~self.wanders), left_out)
            densities = self.densities.of(kept)
            self._known[key] = kept, densities, densities.fit(self.healthy[:, kept])
        return self._known[key]

    def _fit(self, left_out: list[int]) -> Fit:
        """Of the latest readings in the same sensors."""
        if (key := tuple(sorted(left_out))) not in self._fits:
            kept, densities, _ = self._without(left_out)
            self._fits[key] = densities.fit(self.latest[:, kept])
        return self._fits[key]

    def _isolate(self, suspects: list[int]) -> Diagnosis:
        """Leaves out the worst sensor until the others agree, and then tries each again beside those."""
        absurd = (self._beyond(self.latest) > 1).sum(0) > 0.75 * (~np.isnan(self.latest)).sum(0)
        left_out = np.flatnonzero(absurd & self.wanders).tolist()
        while (worst := self._worst(left_out, suspects)) is not None:
            if len(left_out) > min(self._most, self.size - 2):
                return Diagnosis([], None, False)
            left_out.append(worst)
        for sensor in [each for each in left_out[:-1] if not self.wanders[each]]:
            others = [each for each in left_out if each != sensor]
            if self._worst(others, suspects) is None:
                left_out = others
        return Diagnosis(left_out) if len(left_out) <= self._most else Diagnosis([], None, False)

    def _worst(self, left_out: list[int], suspects: list[int]) -> int | None:
        (kept, _, usual), fit = self._without(left_out), self._fit(left_out)
        faulty = _evidence(fit, usual, self.dependence[kept]) >= np.where(np.isin(kept, suspects), 0.6, 1.0)
        if not faulty.any():
            return None
        return int(kept[np.where(faulty, fit.reliefs() - usual.reliefs(), -np.inf).argmax()])

    def shifted(self, left_out: list[int]) -> bool:
        """Whether the other sensors have moved together, by Hotelling's test on the pull towards the classes."""
        kept, densities, usual = self._without(left_out)
        if not len(kept):
            return False
        fit = self._fit(left_out)
        pulls = [np.einsum("kn,knj->nj", each.weights, each.pulls) for each in (fit, usual)]
        curvature = np.einsum("k,kij->ij", fit.weights.mean(1), densities.precisions)
        now, before = (each.mean(0) for each in pulls)
        shift = min(each @ np.linalg.solve(curvature, each) for each in (now, now - before))
        noise = np.median(self.dependence[kept]) * (1 / len(self.latest) + 1 / len(self.healthy)) + _doubt(fit)
        return shift > max(0.25, noise * (len(kept) + _SURE * np.sqrt(2 * len(kept))))

    def correction(self, left_out: list[int], few: list[int]) -> Correction | None:
        """The simplest that fits about as well as any: one gain for all, an offset for each, or both for each.

        It is `None` if changing only the sensors in `few` is better still.
        """
        kept, densities, usual = self._without(left_out)
        latest, healthy, size = self.latest[:, kept], self.healthy[:, kept], len(kept)
        unchanged = corrections.fitted(densities, latest, Correction.none(size))
        scaled = corrections.common_gain(densities, latest, self.zeros[kept])
        moved = corrections.offsets(densities, latest, unchanged)
        free = corrections.gains_and_offsets(densities, latest, max(scaled, moved, key=_likelihood), healthy)

        # Real classes are not t's, so even healthy readings ask for some correction. That part is taken out.
        base = Fitted(Correction.none(size), usual, usual.logs.sum())
        usual_moved = corrections.improved(densities, healthy, base, np.eye(2 * size)[:, size:])
        usual_free = corrections.improved(densities, healthy, usual_moved, np.eye(2 * size))
        choices = [(scaled, base, 1), (moved, usual_moved, size), (free, usual_free, 2 * size)]
        if few:
            choices.append((corrections.of_some(densities, latest, healthy, np.isin(kept, few)), base, 2 * len(few)))
        merits = [
            _likelihood(found) - 2 * (_likelihood(bias) - _likelihood(base)) * len(latest) / len(healthy) - 1.5 * count
            for found, bias, count in choices
        ]
        if (best := int(np.argmax(merits))) == 3:
            return None
        found, bias, _ = choices[best]
        return self._widened(found.correction.then(bias.correction.inverse()), kept)

    def _widened(self, correction: Correction, kept: np.ndarray) -> Correction:
        whole = Correction.none(self.size)
        whole.gain[kept], whole.offset[kept] = correction
        return whole

    def _agreed(self, correction: Correction, left_out: list[int]) -> bool:
        """One class alone cannot tell an offset from another class, so several must be there, unless it is a gain."""
        kept, densities, _ = self._without(left_out)
        readings = correction(self.latest)[:, kept]
        if len(kept) >= 4 and np.ptp(correction.gain[kept]) == 0 and correction.gain[kept[0]] != 1:
            return True
        fit = densities.fit(readings)
        gain = np.inf
        for label in np.argsort(-fit.chances.sum(1))[:3]:
            one = Densities(densities.counts[[label]], densities.means[[label]], densities.covariances[[label]])
            alone = corrections.offsets(one, readings, corrections.fitted(one, readings, Correction.none(len(kept))))
            gain = min(gain, fit.logs.sum() - alone.log_likelihood)
        return gain > max(0.1 * len(readings), 10 * np.median(self.dependence[kept]))


def _likelihood(fitted: Fitted) -> float:
    return fitted.log_likelihood


def _evidence(fit: Fit, usual: Fit, dependence: np.ndarray) -> np.ndarray:
    """For each sensor, the evidence of a fault, where 1 is enough. Far readings count only if most are far."""
    before = usual.residuals()
    far = _FAR * np.maximum(1.0, np.sort(np.nan_to_num(abs(before)), 0)[len(before) * 2 // 3])
    every = fit.residuals()
    odd = (abs(every) > 2 * far).any(1)
    now = every[~odd] if odd.mean() < 0.5 else every
    (count, mean, square), (usual_count, usual_mean, usual_square) = _moments(now, far), _moments(before, far)
    noise = np.sqrt(dependence * (1 / count + 1 / usual_count) + _doubt(fit))
    variance = np.maximum(usual_square, 1.0)
    # The medians keep a minority of odd readings, such as a new class, from counting as a fault.
    middle, width = 1.2 * abs(_median(now)), _median(abs(now)) / np.maximum(_median(abs(before)), _NORMAL_MEDIAN)
    mean, square = mean.clip(-middle, middle), np.minimum(square, variance * width**2 / 1.2)
    shift = np.minimum(abs(mean), abs(mean - usual_mean)) / np.sqrt(variance) / np.maximum(_LEAST_SHIFT, _SURE * noise)
    spread = (square / variance - 1) / np.maximum(_LEAST_NOISE, _SURE * 1.3 * noise)
    present = np.maximum((~fit.gaps).sum(0), 1)
    outside = (abs(every) > far * np.sqrt(dependence)).sum(0)
    mostly_far = np.where(outside >= 10, outside / present / (0.5 + 1 / np.sqrt(present)), 0.0)
    return np.maximum(mostly_far, np.maximum(shift, spread))


def _moments(residuals: np.ndarray, far: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    near = abs(residuals) <= far
    count, residuals = np.maximum(near.sum(0), 1), np.where(near, residuals, 0.0)
    return count, residuals.sum(0) / count, (residuals**2).sum(0) / count


def _median(residuals: np.ndarray) -> np.ndarray:
    middles = np.maximum((~np.isnan(residuals)).sum(0) - 1, 0) // 2
    return np.nan_to_num(np.take_along_axis(np.sort(residuals, 0), middles[None], 0)[0])


def _doubt(fit: Fit) -> float:
    """The variance that the errors in the classes' own means give to a mean residual."""
    return float(fit.chances.mean(1) ** 2 @ (1 / fit.densities.counts))
