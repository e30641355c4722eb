"""What doubted labels say: that classes have exchanged names, something else that is consistent, or nothing."""

from typing import TYPE_CHECKING

import numpy as np

from streambayes.line.health.labels.contradictions import CLEAR
from streambayes.models import revising

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier


def load_libraries() -> None:
    """They take 0.3 s to import. A service does that at its start, and any other program at its first doubt."""
    import scipy.optimize
    import scipy.special  # noqa: F401


def _best_codes(chances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The exchange of names that fits the labels best. A class with no labels stays."""
    from scipy.optimize import linear_sum_assignment

    same = np.eye(chances.shape[1])
    return linear_sum_assignment(chances.T @ same[labels] + same, maximize=True)[1]


def renaming(chances: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
    """Each class's new code, if exchanging names removes nearly all contradictions."""
    codes, rows = _best_codes(chances, labels), np.arange(len(labels))
    unlikely = chances < CLEAR * chances.max(axis=1, keepdims=True)
    before, after = unlikely[rows, labels], unlikely[rows, np.argsort(codes)[labels]]
    moved = codes[labels] != labels
    # Reports of the model's mistakes alone also look exchanged, but few of those were predicted with confidence.
    if moved.any() and 3 * before[moved].sum() >= moved.sum() and 4 * after.sum() <= before.sum():
        return codes
    return None


def is_learnable(model: BayesClassifier, values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a new model, tested and trained on these labels, does clearly better than guessing the most frequent.

    Labels that slipped by a row do not pass, nor do those of a stuck key.
    """
    half = len(labels) // 2
    predicted = revising.tested_then_trained(model, values, labels)
    errors = np.count_nonzero(predicted[half:] != labels[half:])
    guessing = len(labels) - half - np.bincount(labels[half:]).max()
    return bool(errors < guessing - 3 * np.sqrt(guessing))


def is_no_known_mistake(chances: np.ndarray, values: np.ndarray, labels: np.ndarray, usual_errors: float) -> bool:
    """Whether a few dozen labels rule out a lab's usual mistakes.

    Swapped codes fit the model once the names are exchanged. Slipped or stuck labels have nothing to do with their
    readings, which an analysis of variance on each feature's ranks would show.
    """
    from scipy.special import fdtrc

    count, (classes, codes) = len(labels), np.unique(labels, return_inverse=True)
    errors = np.count_nonzero(_best_codes(chances, labels)[chances.argmax(axis=1)] != labels)
    if errors <= usual_errors * count + 2 * np.sqrt(usual_errors * count) + 1 or not 1 < len(classes) < count:
        return False
    ranks = np.array([np.searchsorted(np.sort(column), column) for column in values.T], float).reshape(-1, count)
    ranks -= ranks.mean(axis=1, keepdims=True)
    between = ((ranks @ np.eye(len(classes))[codes]) ** 2 / np.bincount(codes)).sum(axis=1)
    ratio = (between / np.maximum((ranks**2).sum(axis=1) - between, 1e-9)).max(initial=0)
    freedoms = len(classes) - 1, count - len(classes)
    return bool(fdtrc(*freedoms, ratio * freedoms[1] / freedoms[0]) * len(ranks) < 0.01)
