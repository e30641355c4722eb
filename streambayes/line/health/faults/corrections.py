"""The gain and offset of each sensor that make readings fit the classes best, by expectation-maximisation."""

from typing import NamedTuple

import numpy as np

from streambayes.line.health.faults.densities import Densities, Fit

_ROUNDS = 25
_COMMON_GAINS = np.exp(np.linspace(-0.9, 0.9, 19))


class Correction(NamedTuple):
    """A value `x` becomes `gain * x + offset`."""

    gain: np.ndarray
    offset: np.ndarray

    @classmethod
    def none(cls, size: int) -> Correction:
        return cls(np.ones(size), np.zeros(size))

    @property
    def is_none(self) -> bool:
        return bool((self.gain == 1).all() and not self.offset.any())

    def __call__(self, readings: np.ndarray) -> np.ndarray:
        return self.gain * readings + self.offset

    def then(self, later: Correction) -> Correction:
        return Correction(later.gain * self.gain, later(self.offset))

    def towards(self, other: Correction, share: float) -> Correction:
        return Correction(*(own + share * (theirs - own) for own, theirs in zip(self, other, strict=True)))

    def inverse(self) -> Correction:
        return Correction(1 / self.gain, -self.offset / self.gain)


class Fitted(NamedTuple):
    correction: Correction
    fit: Fit
    log_likelihood: float
    """Of all the readings together."""


def fitted(densities: Densities, readings: np.ndarray, correction: Correction) -> Fitted:
    fit = densities.fit(correction(readings))
    return Fitted(correction, fit, fit.logs.sum() + (~fit.gaps).sum(0) @ np.log(correction.gain))


def improved(densities: Densities, readings: np.ndarray, start: Fitted, freedoms: np.ndarray) -> Fitted:
    """Climbs from `start`. Each column of `freedoms` is a way in which the gains and then the offsets may change."""
    best, size = start, readings.shape[1]
    values = np.nan_to_num(readings).clip(-1e6, 1e6)
    for _ in range(_ROUNDS):
        (gain, offset), fit = best.correction, best.fit
        weights, present = fit.weights, (~fit.gaps).sum(0)
        pulls = np.einsum("kn,knj->nj", weights, fit.pulls)
        slope = np.concatenate([present / gain - (pulls * values).sum(0), -pulls.sum(0)])
        terms = np.hstack([values, ~fit.gaps])
        moments = (weights[:, None] * terms.T) @ terms
        curvature = (moments * np.tile(densities.precisions, (1, 2, 2))).sum(0)
        curvature[range(size), range(size)] += present / gain**2
        inner = freedoms.T @ curvature @ freedoms
        step = freedoms @ np.linalg.solve(inner + 1e-6 * np.eye(len(inner)), freedoms.T @ slope)
        step /= max(1.0, 2 * np.max(-step[:size] / gain))
        found = fitted(densities, readings, Correction(gain + step[:size], offset + step[size:]))
        done = found.log_likelihood < best.log_likelihood + 0.25
        best = max(best, found, key=lambda each: each.log_likelihood)
        if done:
            break
    return best


def offsets(densities: Densities, readings: np.ndarray, start: Fitted) -> Fitted:
    """Starts both from `start` and from the change in the overall mean, since a large shift misleads the classes."""
    size = readings.shape[1]
    gain = start.correction.gain
    shifted = Correction(gain, densities.counts @ densities.means / densities.counts.sum() - gain * centre(readings))
    starts = start, fitted(densities, readings, shifted)
    found = [improved(densities, readings, each, np.eye(2 * size)[:, size:]) for each in starts]
    return max(found, key=lambda each: each.log_likelihood)


def common_gain(densities: Densities, readings: np.ndarray, zeros: np.ndarray) -> Fitted:
    """One factor on all sensors, as from a lamp. `zeros` has the value at which each reads nothing."""

    def scaled(gain: float) -> Correction:
        return Correction(np.full(len(zeros), gain), zeros * (1 - gain))

    few = readings[:: len(readings) // 24 + 1]
    gain = max(_COMMON_GAINS, key=lambda gain: fitted(densities, few, scaled(gain)).log_likelihood)
    freedom = np.concatenate([np.ones(len(zeros)), -zeros])[:, None]
    return improved(densities, readings, fitted(densities, readings, scaled(gain)), freedom)


def gains_and_offsets(densities: Densities, readings: np.ndarray, start: Fitted, healthy: np.ndarray) -> Fitted:
    """Starts from `start`, or from the healthy readings' centres and spreads if those fit better."""
    centres = centre(readings), centre(healthy)
    now, before = (centre(abs(rows - middle)) for rows, middle in zip((readings, healthy), centres, strict=True))
    gain = np.where((now > 0) & (before > 0), before / now, 1.0).clip(0.01, 100)
    matched = fitted(densities, readings, Correction(gain, centres[1] - gain * centres[0]))
    start = max(start, matched, key=lambda each: each.log_likelihood)
    return improved(densities, readings, start, np.eye(2 * readings.shape[1]))


def of_some(densities: Densities, readings: np.ndarray, healthy: np.ndarray, sensors: np.ndarray) -> Fitted:
    """Changes only the `sensors` that are true: their offsets, and their gains too if that is clearly better."""
    offset = np.where(sensors, centre(healthy) - centre(readings), 0.0)
    start, freedoms = Correction(np.ones(len(sensors)), offset), np.eye(2 * len(sensors))[:, np.tile(sensors, 2)]
    moved = improved(densities, readings, fitted(densities, readings, start), freedoms[:, sensors.sum() :])
    free = improved(densities, readings, moved, freedoms)
    return free if free.log_likelihood > moved.log_likelihood + 5 * sensors.sum() else moved


def centre(readings: np.ndarray) -> np.ndarray:
    return np.nansum(readings.clip(-1e6, 1e6), 0) / np.maximum((~np.isnan(readings)).sum(0), 1)
