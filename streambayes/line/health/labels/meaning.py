"""What long-doubted labels say: that classes have exchanged names, something else that is consistent, or nothing."""

from typing import TYPE_CHECKING

import numpy as np

from streambayes.line.health.labels.contradictions import CLEAR
from streambayes.models import revising

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier


def renaming(chances: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
    """Each class's new code, if exchanging names removes nearly all contradictions."""
    from scipy.optimize import linear_sum_assignment

    classes, rows = chances.shape[1], np.arange(len(labels))
    together = chances.T @ np.eye(classes)[labels]
    _, codes = linear_sum_assignment(together + np.eye(classes), maximize=True)  # A class with no labels stays.
    unlikely = chances < CLEAR * chances.max(axis=1, keepdims=True)
    before, after = unlikely[rows, labels], unlikely[rows, np.argsort(codes)[labels]]
    moved = codes[labels] != labels
    # Reports of the model's mistakes alone also look exchanged, but few of those were predicted with confidence.
    if moved.any() and 3 * before[moved].sum() >= moved.sum() and 4 * after.sum() <= before.sum():
        return codes
    return None


def is_learnable(model: "BayesClassifier", values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a new model, tested and trained on these labels, does clearly better than guessing the most frequent.

    Labels that slipped by a row do not pass, nor do those of a stuck key.
    """
    half = len(labels) // 2
    predicted = revising.tested_then_trained(model, values, labels)
    errors = np.count_nonzero(predicted[half:] != labels[half:])
    guessing = len(labels) - half - np.bincount(labels[half:]).max()
    return bool(errors < guessing - 3 * np.sqrt(guessing))
