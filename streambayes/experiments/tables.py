"""Frequency tables on 15 rows of four binary features."""

import math
from typing import Any

import numpy as np

from streambayes.models.categorical import CategoricalBayes

ROWS = {
    0: ("0110", "0100", "0010", "0110", "0100"),
    1: ("1000", "1000", "1001", "0001", "0001"),
    2: ("1111", "1011", "1101", "0111", "1111"),
}
QUERY = "0110"


def run() -> dict[str, Any]:
    plain, smoothed = CategoricalBayes(alpha=0), CategoricalBayes(alpha=1)
    samples = [(row, label) for label, rows in ROWS.items() for row in rows]
    for row, label in samples:
        plain.learn_one(_reading(row), label)
        smoothed.learn_one(_reading(row), label)
    predictions = {row: plain.predict_one(_reading(row)) for row, _ in samples}
    return {
        "rows": len(samples),
        "training_errors": sum(predictions[row] != label for row, label in samples),
        "agrees_with_batch": sum(predictions[row] == _batch_prediction(row) for row, _ in samples),
        "query": QUERY,
        "prediction": plain.predict_one(_reading(QUERY)),
        "likelihoods": {label: _likelihood(plain, label) for label in ROWS},
        "smoothed_probabilities": smoothed.predict_proba_one(_reading(QUERY)),
    }


def _reading(row: str) -> dict[str, str]:
    return {f"x{place}": bit for place, bit in enumerate(row, 1)}


def _likelihood(model: CategoricalBayes, label: int) -> float:
    counts = [model.tables[feature][label].get(bit, 0.0) for feature, bit in _reading(QUERY).items()]
    return math.prod(count / model.counts[label] for count in counts)


def _batch_prediction(row: str) -> int:
    """The classes have equal priors, so the likeliest wins."""
    bits = np.array([[list(each) for each in rows] for rows in ROWS.values()])
    return int((bits == np.array(list(row))).mean(axis=1).prod(axis=1).argmax())
