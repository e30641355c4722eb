"""Two kinds of fish: learn 2500 samples of two features with one Gaussian a class, and test 500 more.

The tutorial divides each class's sums by all n samples, not by the class's own k. That slip lives here alone, as
`published`: no model offers it.
"""

from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from streambayes.errors import InputError
from streambayes.line.intake.limits import LARGEST_NUMBER
from streambayes.models.gaussian import GaussianBayes
from streambayes.recordings.readers.matlab import read_matlab

TRAIN, TEST = 2500, 500
CLASSES = (1, -1)
FEATURES = ("first", "second")
_LARGEST_FILE = 64 << 20


class _Gaussian(NamedTuple):
    prior: float
    mean: np.ndarray
    covariance: np.ndarray


def read_samples(path: Path | None) -> tuple[np.ndarray, np.ndarray]:
    """The features and labels in a file of the tutorial's shape, or in the simulated stand-in."""
    source = resources.files("streambayes.experiments") / "fish.mat" if path is None else path
    with source.open("rb") as file:
        data = file.read(_LARGEST_FILE + 1)
    remedy = f"For other data use: streambayes replay {path} --train N --model gaussian --prior-strength 0"
    if len(data) > _LARGEST_FILE:
        raise InputError(f"{path} is far larger than the experiment's {TRAIN + TEST} samples. {remedy}")
    samples = read_matlab(data, str(source))
    numbers, labels = samples.numbers, samples.labels
    if labels is None:
        numbers, labels = numbers[:, :-1], numbers[:, -1]
    if numbers.shape != (TRAIN + TEST, len(FEATURES)):
        raise InputError(
            f"{path} has {len(numbers):,} samples of {numbers.shape[1]} features, and the experiment needs"
            f" {TRAIN + TEST} samples of {len(FEATURES)} features and a label. {remedy}"
        )
    for row, (label, values) in enumerate(zip(labels.tolist(), numbers.tolist(), strict=True), 1):
        if label not in CLASSES:
            raise InputError(f"{path}: sample {row} has the label {label!r}, not +1 or -1. {remedy}")
        if not all(abs(value) <= LARGEST_NUMBER for value in values):
            raise InputError(f"{path}: sample {row} has a missing or absurd number. {remedy}")
    for label in CLASSES:
        rows = numbers[:TRAIN][labels[:TRAIN] == label]
        if len(rows) <= len(FEATURES) or not np.ptp(rows, axis=0).all() or abs(np.corrcoef(rows.T)[0, 1]) > 1 - 1e-12:
            raise InputError(
                f"{path}: the class {label:+} has too little spread in the first {TRAIN} samples. {remedy}"
            )
    return numbers, labels.astype(int)


def run(numbers: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    """Both results from one pass over the samples, each beside the same result from whole arrays."""
    readings = [dict(zip(FEATURES, row, strict=True)) for row in numbers.tolist()]
    model = GaussianBayes(prior_strength=0)
    for reading, label in zip(readings[:TRAIN], labels.tolist(), strict=False):
        model.learn_one(reading, label)

    test, truth = numbers[TRAIN:], labels[TRAIN:]
    classes = [numbers[:TRAIN][labels[:TRAIN] == label] for label in CLASSES]
    return {
        "textbook": _result(
            streamed=np.array([model.predict_one(reading) for reading in readings[TRAIN:]]),
            batch=_predictions([_from_arrays(rows, divisor=len(rows)) for rows in classes], test),
            truth=truth,
        ),
        "published": _result(
            streamed=_predictions([_published(model, label) for label in CLASSES], test),
            batch=_predictions([_from_arrays(rows, divisor=TRAIN) for rows in classes], test),
            truth=truth,
        ),
    }


def _published(model: GaussianBayes, label: int) -> _Gaussian:
    """What the tutorial's arithmetic gives, in terms of the true mean and scatter that the model has streamed."""
    count = model.counts[label]
    mean = np.array([model.means[label][name] for name in FEATURES])
    order = [model.numeric_features.index(name) for name in FEATURES]
    scatter = model.scatters[label][np.ix_(order, order)]
    slipped = mean * count / TRAIN
    return _Gaussian(count / TRAIN, slipped, (scatter + count * np.outer(mean - slipped, mean - slipped)) / TRAIN)


def _from_arrays(rows: np.ndarray, divisor: int) -> _Gaussian:
    mean = rows.sum(axis=0) / divisor
    return _Gaussian(len(rows) / TRAIN, mean, (rows - mean).T @ (rows - mean) / divisor)


def _predictions(gaussians: Sequence[_Gaussian], rows: np.ndarray) -> np.ndarray:
    scores = []
    for prior, mean, covariance in gaussians:
        distances = ((rows - mean) @ np.linalg.inv(covariance) * (rows - mean)).sum(axis=1)
        scores.append(np.log(prior) - (np.linalg.slogdet(covariance).logabsdet + distances) / 2)
    return np.array(CLASSES)[np.argmax(scores, axis=0)]


def _result(streamed: np.ndarray, batch: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    return {
        "accuracy": float(np.mean(streamed == truth)),
        "agrees_with_batch": int(np.sum(streamed == batch)),
        "predictions": streamed.tolist(),
    }
