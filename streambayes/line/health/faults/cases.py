"""From a model and rows of readings to the case that a diagnosis works on, and back."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from streambayes.line.health.faults.corrections import Correction
from streambayes.line.health.faults.densities import Densities
from streambayes.line.health.faults.diagnosis import Case

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

WIDEST = 64
"""Of more sensors than this, half as many are examined at even steps, and as many again that look suspect."""
_FEWEST_LABELS, _FEWEST_VALUES, _FEWEST_HEALTHY = 20, 10, 50


class Frame:
    """Some of a model's numeric columns, each in units of its spread over all classes."""

    def __init__(self, model: BayesClassifier, columns: Sequence[int]) -> None:
        counts, means, covariances = model.moments(columns)
        known = counts[:, None] * ~np.isnan(means)
        shares = known / np.maximum(known.sum(0), 1e-290)
        centres = np.nansum(shares * means, 0)
        steps = np.nan_to_num(means - centres)
        spreads = np.sqrt((shares * (np.einsum("kjj->kj", covariances) + steps**2)).sum(0))
        varies = np.flatnonzero((spreads > 1e-12 * abs(centres)) & (spreads > 1e-140) & (spreads < 1e150))
        self.columns, self.centres, self.spreads = np.array(columns, int)[varies], centres[varies], spreads[varies]
        covariances = covariances[:, varies[:, None], varies] / self.spreads / self.spreads[:, None]
        covariances += np.eye(len(varies)) * np.isnan(means[:, varies, None])  # A class that never had the sensor.
        self.densities = Densities.shrunk(np.maximum(counts, 1e-3), steps[:, varies] / self.spreads, covariances)

    def scaled(self, rows: np.ndarray) -> np.ndarray:
        return ((rows[:, self.columns] - self.centres) / self.spreads).clip(-1e6, 1e6)

    def places(self, columns: Sequence[int]) -> list[int]:
        return np.flatnonzero(np.isin(self.columns, columns)).tolist()

    def inside(self, correction: Correction) -> Correction:
        """A correction of whole rows, in these units."""
        gain, offset = correction.gain[self.columns], correction.offset[self.columns]
        return Correction(gain, (offset + (gain - 1) * self.centres) / self.spreads)

    def outside(self, correction: Correction, width: int) -> Correction:
        """The reverse. Rounding keeps the last digits of the linear algebra out of the predictions."""
        gain, offset = (each.astype(np.float32).astype(float) for each in correction)
        whole = Correction.none(width)
        whole.gain[self.columns], whole.offset[self.columns] = gain, offset * self.spreads + (1 - gain) * self.centres
        return whole

    def simulated(self, classes: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """A reading for each of `classes`, which are places among the learned ones. It is in these units."""
        noise = random.normal(size=(len(classes), len(self.columns), 1))
        return self.densities.means[classes] + (np.linalg.cholesky(self.densities.covariances)[classes] @ noise)[..., 0]


def examined(columns: list[int], latest: np.ndarray, healthy: np.ndarray, suspects: Sequence[int]) -> list[int]:
    """Those of `columns` that a diagnosis looks at."""
    counts = (~np.isnan(latest)).sum(0)
    columns = [column for column in columns if counts[column] >= _FEWEST_VALUES]
    if len(columns) <= WIDEST:
        return columns
    anchors = np.linspace(0, len(columns) - 1, WIDEST // 2).round().astype(int)
    suspicion = _suspicion(latest[:, columns], healthy[:, columns], anchors)
    suspicion[anchors] = suspicion[np.isin(columns, suspects)] = np.inf
    return [columns[place] for place in np.sort(np.argsort(-suspicion, kind="stable")[:WIDEST])]


def _suspicion(latest: np.ndarray, healthy: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """How much worse than usual the anchors predict each sensor, by a regression on the healthy readings."""
    if len(healthy) < _FEWEST_HEALTHY:
        return np.zeros(latest.shape[1])
    present = np.maximum((~np.isnan(healthy)).sum(0), 1)
    centres = np.nansum(healthy, 0) / present
    spreads = np.maximum(np.nansum(abs(healthy - centres), 0) / present, 1e-140)
    now, before = (np.nan_to_num((rows - centres) / spreads).clip(-1e3, 1e3) for rows in (latest, healthy))
    given = before[:, anchors]
    slopes = np.linalg.solve(given.T @ given + 1e-3 * np.eye(len(anchors)), given.T @ before)
    errors = [abs(rows - rows[:, anchors] @ slopes).mean(0) for rows in (now, before)]
    return errors[0] / np.maximum(errors[1], 1e-9)


def case_of(frame: Frame, latest: np.ndarray, healthy: np.ndarray, dependence: np.ndarray) -> Case | None:
    """`None` while the model knows too little. A loaded model has no healthy readings, so they are simulated.

    `dependence` is NaN for a sensor that has never varied while all was well. The latest readings then give it.
    """
    counts = frame.densities.counts
    if not len(frame.columns) or counts.sum() < _FEWEST_LABELS:
        return None
    usual = frame.scaled(healthy)
    if len(usual) < _FEWEST_HEALTHY:
        random = np.random.default_rng(0)
        usual = frame.simulated(random.choice(len(counts), 200, p=counts / counts.sum()), random)
    zeros, scaled, known = -frame.centres / frame.spreads, frame.scaled(latest), dependence[frame.columns]
    return Case(
        frame.densities, scaled, usual, zeros, np.fmax(np.where(np.isnan(known), _dependence(scaled), known), 1)
    )


def _dependence(rows: np.ndarray) -> np.ndarray:
    """From the variance and the steps between readings. It is NaN for a sensor that keeps one value."""
    centred = rows - np.nansum(rows, 0) / (~np.isnan(rows)).sum(0)
    steps = np.diff(rows, axis=0)
    roughness = np.nansum(steps**2, 0) / (~np.isnan(steps)).sum(0) / 2
    variance = np.nansum(centred**2, 0) / (~np.isnan(rows)).sum(0)
    return np.where(roughness > 0, 2 * variance / roughness - 1, np.nan)


def extended(correction: Correction, case: Case, frame: Frame, means: np.ndarray, latest: np.ndarray) -> Correction:
    """For a line that is wider than its frame: the frame's typical gain for all, and each sensor's own offset.

    `means` has a row for each class. Like `latest` and the result, it is for whole rows.
    """
    weights = case.densities.fit(correction(case.latest)).weights
    gain, present = np.median(correction.gain), ~np.isnan(latest)
    wanted = ((weights @ present) * means).sum(0)
    offsets = (wanted - gain * weights.sum(0) @ np.nan_to_num(latest)) / np.maximum(weights.sum(0) @ present, 1e-290)
    known = np.isfinite(offsets) & present.any(0)
    return Correction(np.where(known, gain, 1.0), np.where(known, offsets, 0.0))
