"""A Student t for each class, and how well readings fit them, sensor by sensor."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

FREEDOM = 8.0
_NUGGET = 1e-3
"""Each variance is raised by this share, so that the noise in collinear sensors decides nothing."""
_FARTHEST = 1e6


class Densities:
    """Means and covariances are in units in which each sensor has a spread of about 1."""

    def __init__(self, counts: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> None:
        self.counts, self.means, self.covariances = counts, means, covariances
        self.own_variances = np.einsum("kjj->kj", covariances)
        """As the classes had them, with no prior."""

    @classmethod
    def shrunk(cls, counts: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> Densities:
        """Each class leans to the pooled covariance, and that to its diagonal, by a few samples for each sensor.

        Leaning never makes a class narrower in any sensor.
        """
        size, eye = means.shape[1], np.eye(means.shape[1])
        pooled = np.einsum("k,kij->ij", counts / max(counts.sum(), 1e-290), covariances)
        pooled *= np.maximum(eye, counts.sum() / (counts.sum() + size + 1e-290))
        wider = np.sqrt(np.maximum(np.einsum("kjj->kj", covariances) / np.maximum(pooled.diagonal(), 1e-12), 1.0))
        pooled = pooled * wider[:, :, None] * wider[:, None]
        own = (counts / (counts + 2 * size + 2))[:, None, None]
        shrunk = cls(counts, means, (own * covariances + (1 - own) * pooled) * (1 + _NUGGET * eye) + 1e-6 * eye)
        shrunk.own_variances = np.einsum("kjj->kj", covariances)
        return shrunk

    def of(self, sensors: np.ndarray) -> Densities:
        return Densities(self.counts, self.means[:, sensors], self.covariances[:, sensors[:, None], sensors])

    @cached_property
    def precisions(self) -> np.ndarray:
        return np.linalg.inv(self.covariances)

    @cached_property
    def peaks(self) -> np.ndarray:
        return -0.5 * np.linalg.slogdet(self.covariances)[1]

    def fit(self, readings: np.ndarray) -> Fit:
        """The classes' shares are those that suit these readings, so a new mix of classes fits as well as the old."""
        gaps = np.isnan(readings)
        residuals = readings.clip(-_FARTHEST, _FARTHEST) - self.means[:, None]
        residuals[:, gaps] = 0.0
        pulls, peaks = residuals @ self.precisions, np.repeat(self.peaks[:, None], len(readings), 1)
        if gaps.any():
            self._marginalise(gaps, pulls, peaks)
        distances, sizes = np.maximum(np.einsum("knj,knj->kn", residuals, pulls), 0), (~gaps).sum(1)
        logs = peaks - 0.5 * (FREEDOM + sizes) * np.log1p(distances / FREEDOM)
        top = logs.max(0)
        likelihoods, shares = np.exp(logs - top), np.full(len(logs), 1 / len(logs))
        for _ in range(6):
            shares = (shares * (likelihoods @ (1 / (shares @ likelihoods))) + 0.1) / (len(readings) + 0.1 * len(logs))
        mixed = shares @ likelihoods
        chances = shares[:, None] * likelihoods / mixed
        return Fit(self, gaps, pulls, distances, peaks + np.log(shares)[:, None], chances, top + np.log(mixed))

    def _marginalise(self, gaps: np.ndarray, pulls: np.ndarray, peaks: np.ndarray) -> None:
        """Puts each missing value where the others expect it. Rows with equally many gaps are solved together."""
        counts = gaps.sum(1)
        for count in np.unique(counts[counts > 0]):
            rows = np.flatnonzero(counts == count)
            missing = gaps[rows].nonzero()[1].reshape(len(rows), count)
            for label, precision in enumerate(self.precisions):
                block = precision[missing[:, :, None], missing[:, None, :]]
                filled = np.linalg.solve(block, pulls[label, rows[:, None], missing][..., None])
                pulls[label, rows] -= (filled * precision[missing]).sum(1)
                peaks[label, rows] -= 0.5 * np.linalg.slogdet(block)[1]


class Fit(NamedTuple):
    """Arrays are by class, then by reading, then by sensor."""

    densities: Densities
    gaps: np.ndarray
    pulls: np.ndarray
    """The precision times the reading less the mean."""
    distances: np.ndarray
    """Squared."""
    peaks: np.ndarray
    """The log of the class's share times its density at its mean."""
    chances: np.ndarray
    logs: np.ndarray
    """Each reading's log-density, up to a constant."""

    @property
    def weights(self) -> np.ndarray:
        """What a reading counts for in a class: far ones count little."""
        return self.chances * (FREEDOM + (~self.gaps).sum(1)) / (FREEDOM + self.distances)

    def residuals(self) -> np.ndarray:
        """How far each value is from what the other sensors expect in the likeliest class, in standard deviations."""
        best = self.chances.argmax(0)
        spreads = np.sqrt(np.einsum("kjj->kj", self.densities.precisions))
        return np.where(self.gaps, np.nan, self.pulls[best, np.arange(len(best))] / spreads[best])

    def reliefs(self) -> np.ndarray:
        """For each sensor, how much better the readings fit without it, in nats for each reading."""
        diagonals = np.einsum("kjj->kj", self.densities.precisions)[:, None]
        powers, distances = 0.5 * (FREEDOM + (~self.gaps).sum(1)), self.distances[..., None]
        whole = (self.peaks - powers * np.log1p(self.distances / FREEDOM)).max(0)
        rest = np.maximum(distances - self.pulls**2 / diagonals, 0)
        without = self.peaks[..., None] - (powers[:, None] - 0.5) * np.log1p(rest / FREEDOM)
        best = (without - 0.5 * np.log(diagonals)).argmax(0)
        return np.where(self.gaps, 0.0, np.take_along_axis(without, best[None], 0)[0] - whole[:, None]).mean(0)
