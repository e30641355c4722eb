"""What it costs to leave sensors out, by the model's own probabilities."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from streambayes.line.health.faults.cases import Frame
from streambayes.models import revising

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

_EACH_CLASS, _FEWEST_HEALTHY, _FEWEST_LABELS = 40, 50, 5
_TOLD, _LOST = 0.5, 0.25
"""A class is lost if the model could tell it at least this well, and now has under this share of that skill."""


class Impact(NamedTuple):
    accuracy: float
    accuracy_before: float
    lost: list[Any]
    """The classes that can no longer be told from the others."""


def impact(model: "BayesClassifier", frame: Frame, healthy: np.ndarray, left_out: Sequence[int]) -> Impact:
    """The healthy readings give the accuracy. Rare classes are not among them, so each class is also simulated."""
    classes, counts = model.classes, frame.densities.counts
    codes, shares = np.array([model.labels.index(label) for label in classes]), counts / counts.sum()
    truth = np.arange(len(classes)).repeat(_EACH_CLASS)
    whole, masked = _with_and_without(model, _simulated(model, frame, truth), left_out)
    own = [each[np.arange(len(truth)), codes[truth]].reshape(-1, _EACH_CLASS).mean(1) for each in (whole, masked)]
    skill, left = ((each - shares) / np.maximum(1 - shares, 1e-9) for each in own)
    lost = (skill >= _TOLD) & (left < _LOST * skill) & (counts >= _FEWEST_LABELS)
    if 0 < lost.sum() < len(lost) or len(lost) == 2:
        lost[counts.argmax()] = False  # The commonest class is what the lost ones are taken for.
    weights = shares[truth]
    if len(healthy) >= _FEWEST_HEALTHY and not np.isnan(healthy[:, left_out]).all(0).any():
        (whole, masked), weights = _with_and_without(model, healthy, left_out), np.ones(len(healthy))
    right = whole[np.arange(len(whole)), masked.argmax(1)]
    now, before = (round(float(np.average(each, weights=weights)), 6) for each in (right, whole.max(1)))
    return Impact(now, before, [label for label, gone in zip(classes, lost, strict=True) if gone])


def _with_and_without(model: "BayesClassifier", rows: np.ndarray, left_out: Sequence[int]) -> list[np.ndarray]:
    masked = rows.copy()
    masked[:, left_out] = np.nan
    return [revising.chances(model, each) for each in (rows, masked)]


def _simulated(model: "BayesClassifier", frame: Frame, truth: np.ndarray) -> np.ndarray:
    random, columns = np.random.default_rng(0), model.columns
    rows = np.full((len(truth), len(columns.names)), np.nan)
    rows[:, frame.columns] = (frame.simulated(truth, random) * frame.spreads + frame.centres).clip(-1e150, 1e150)
    for name, table in sorted(model.tables.items(), key=lambda item: repr(item[0])):
        for place, counts in enumerate(table.values()):
            if counts:
                weights, codes = np.array(list(counts.values())), [columns.categories(name)[each] for each in counts]
                rows[truth == place, columns.texts[name]] = random.choice(codes, _EACH_CLASS, p=weights / weights.sum())
    return rows
