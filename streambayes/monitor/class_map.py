"""The data of the chart of classes and latest readings."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from streambayes.line.intake.values import label_text

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

_MOST_COVARIANCES = 50_000
"""Past this, the user picks from only the features that separate the classes best."""
_MOST_COMPARED = 40


def class_map(model: BayesClassifier, watched: dict[str, Any]) -> dict[str, Any] | None:
    """Each class's mean and covariance, and the latest readings. `None` until a number has been learned."""
    names, classes = list(model.numeric_features), list(model.classes)
    if not names or not classes:
        return None
    counts, by_class, matrices = model.counts, model.means, model.covariances
    means = np.array([[by_class[label].get(name, np.nan) for name in names] for label in classes], float)
    commonest = np.argsort([-counts[label] for label in classes], kind="stable")[:_MOST_COMPARED]
    with np.errstate(all="ignore"):
        ranked = _best_first(means[commonest], [matrices[classes[place]] for place in commonest])
    kept = sorted(ranked[: max(2, math.isqrt(_MOST_COVARIANCES // len(classes)))])
    columns = [model.columns.numbers[names[place]] for place in kept]
    codes = {label: code for code, label in enumerate(model.labels)}

    def points(rows: np.ndarray) -> list[list[float]]:
        return rows[:, columns].T.tolist()

    return {
        "features": [str(names[place]) for place in kept],
        "features_left_off": len(names) - len(kept),
        "suggested": [kept.index(place) for place in (ranked * 2)[:2]],
        "classes": [
            {
                "name": label_text(label),
                "code": codes[label],
                "mean": mean[kept].tolist(),
                "covariance": matrices[label][np.ix_(kept, kept)].tolist(),
            }
            for label, mean in zip(classes, means, strict=True)
        ],
        "readings": points(watched["readings"]),
        "predictions": watched["predictions"].tolist(),
        "foreign": points(watched["foreign"]),
    }


def _best_first(means: np.ndarray, covariances: Sequence[np.ndarray]) -> list[int]:
    """The feature that tells most pairs of classes apart to the eye, then the others by what they add to it.

    A pair counts for at most 1, so that one far class does not get the chart to itself.
    """
    one, other = np.triu_indices(len(means), 1)
    variances = np.array([matrix.diagonal() for matrix in covariances])
    blur = (np.ptp(means, axis=0) / 15) ** 2
    spreads = np.sqrt(variances[one] + variances[other] + blur)
    gaps = np.nan_to_num((means[one] - means[other]) / spreads)
    first = int(np.tanh(gaps**2 / 4).sum(axis=0).argmax())
    shared = np.array([matrix[first] for matrix in covariances])
    slopes = np.nan_to_num((shared[one] + shared[other]) / spreads / spreads[:, [first]])
    added = (gaps - slopes * gaps[:, [first]]) ** 2 / (1.5 - slopes**2)
    merits = np.tanh((gaps[:, [first]] ** 2 + added) / 4).sum(axis=0)
    merits[first] = np.inf
    return np.argsort(-merits, kind="stable").tolist()
