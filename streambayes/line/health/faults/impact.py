"""What a fault or a repair costs, by the model's own probabilities."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from streambayes.line.health.faults.cases import Frame
from streambayes.models import revising

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

_EACH_CLASS, _FEWEST_HEALTHY, _FEWEST_LABELS = 40, 50, 5
_TOLD, _LOST = 0.5, 0.25
"""A class is lost if the model could tell it at least this well, and now has under this share of that skill."""
_CLEARLY = 0.02
_APART, _MOST_SURVEYED = 3.0, 8


class Impact(NamedTuple):
    accuracy: float
    accuracy_before: float
    lost: list[Any]
    """The classes that can no longer be told from the others."""


class Assessor:
    """The healthy readings give the accuracy. Rare classes are not among them, so each class is also simulated."""

    def __init__(self, model: BayesClassifier, frame: Frame, healthy: np.ndarray) -> None:
        self._model, self._frame, self._classes = model, frame, model.classes
        self._truth = truth = np.arange(len(self._classes)).repeat(_EACH_CLASS)
        self._codes = np.array([model.labels.index(label) for label in self._classes])[truth]
        self._shares = frame.densities.counts / frame.densities.counts.sum()
        self._healthy = healthy

    @cached_property
    def _simulated(self) -> np.ndarray:
        return _simulated(self._model, self._frame, self._truth)

    @cached_property
    def _skills(self) -> np.ndarray:
        return self._skills_on(self._simulated)

    def without(self, columns: Sequence[int]) -> Impact:
        return self._impact(lambda rows: _masked(rows, columns), columns)

    def is_better_used(self, column: int, left_out: Sequence[int], latest: np.ndarray, has_fallback: bool) -> bool:
        """Whether a shifted or noisy sensor does more good than harm, beside the others that are left out.

        With no fallback, one that still finds a class which would be lost is worth any number of false finds.
        """
        (level, spread), (usual_level, usual_spread) = (
            _level_and_spread(rows[:, column]) for rows in (latest, self._usual([column]))
        )
        noise = np.sqrt(max(0.0, spread**2 - usual_spread**2))

        def spoiled(rows: np.ndarray) -> np.ndarray:
            rows = _masked(rows, left_out)
            rows[:, column] += np.random.default_rng(0).normal(level - usual_level, noise, len(rows))
            return rows.clip(-1e150, 1e150)

        used, unused = self._impact(spoiled, [column]), self.without([*left_out, column])
        if set(unused.lost) - set(used.lost):
            return not has_fallback or used.accuracy > unused.accuracy - _CLEARLY
        return used.accuracy > unused.accuracy + _CLEARLY

    def essential(self) -> list[int]:
        """The columns whose loss alone loses a class. Only those in which some class stands apart are tried."""
        densities, columns = self._frame.densities, self._model.columns
        common, variances = densities.counts.argmax(), np.einsum("kjj->kj", densities.covariances)
        gaps = (abs(densities.means - densities.means[common]) / np.sqrt(variances[common])).max(0)
        numeric = [self._frame.columns[place] for place in np.argsort(-gaps, kind="stable") if gaps[place] > _APART]
        coded = [columns.texts[name] for name in self._model.importances if name in columns.texts]
        tried = numeric[:_MOST_SURVEYED] + coded[:_MOST_SURVEYED]
        return [column for column in tried if self._lost(_masked(self._simulated, [column]))]

    def _impact(self, change: Callable[[np.ndarray], np.ndarray], columns: Sequence[int]) -> Impact:
        rows = self._usual(columns)
        whole = revising.chances(self._model, rows)
        changed = revising.chances(self._model, change(rows)) if columns else whole
        right = whole[np.arange(len(whole)), changed.argmax(1)]
        now, before = (round(float(each.mean()), 6) for each in (right, whole.max(1)))
        return Impact(now, before, self._lost(change(self._simulated)) if columns else [])

    def _usual(self, columns: Sequence[int]) -> np.ndarray:
        """Ordinary readings that have these columns."""
        if len(self._healthy) >= _FEWEST_HEALTHY and not np.isnan(self._healthy[:, columns]).all(0).any():
            return self._healthy
        drawn = np.random.default_rng(0).choice(len(self._truth), 200, p=self._shares[self._truth] / _EACH_CLASS)
        return self._simulated[drawn]

    def _lost(self, rows: np.ndarray) -> list[Any]:
        counts, skills = self._frame.densities.counts, self._skills_on(rows)
        lost = (skills < _LOST) & (counts >= _FEWEST_LABELS)
        lost[counts.argmax()] = False  # The commonest class is what the lost ones are taken for.
        if lost.any():
            lost &= (self._skills >= _TOLD) & (skills < _LOST * self._skills)
        return [label for label, gone in zip(self._classes, lost, strict=True) if gone]

    def _skills_on(self, rows: np.ndarray) -> np.ndarray:
        """For each class, its mean probability on its own readings: 0 if that is its share, and 1 if it is certain."""
        own = revising.chances(self._model, rows)[np.arange(len(rows)), self._codes].reshape(-1, _EACH_CLASS).mean(1)
        return (own - self._shares) / np.maximum(1 - self._shares, 1e-9)


def _masked(rows: np.ndarray, columns: Sequence[int]) -> np.ndarray:
    masked = rows.copy()
    masked[:, columns] = np.nan
    return masked


def _level_and_spread(values: np.ndarray) -> tuple[float, float]:
    values = values[~np.isnan(values)]
    low, middle, high = np.quantile(values, [0.16, 0.5, 0.84]) if len(values) else (0.0, 0.0, 0.0)
    return middle, (high - low) / 2


def _simulated(model: BayesClassifier, frame: Frame, truth: np.ndarray) -> np.ndarray:
    random, columns = np.random.default_rng(0), model.columns
    rows = np.full((len(truth), len(columns.names)), np.nan)
    rows[:, frame.columns] = (frame.simulated(truth, random) * frame.spreads + frame.centres).clip(-1e150, 1e150)
    for name, table in sorted(model.tables.items(), key=lambda item: repr(item[0])):
        for place, counts in enumerate(table.values()):
            if counts:
                weights, codes = np.array(list(counts.values())), [columns.categories(name)[each] for each in counts]
                rows[truth == place, columns.texts[name]] = random.choice(codes, _EACH_CLASS, p=weights / weights.sum())
    return rows
