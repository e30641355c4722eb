"""What a line does to its model apart from the usual step. Readings are rows, and classes are codes."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from streambayes.models import merging
from streambayes.models.columns import Columns
from streambayes.models.kernels.engine import UNCOUNTED
from streambayes.models.kernels.stacking import Stack
from streambayes.models.kinds import restore_model
from streambayes.models.statistics import Statistics
from streambayes.models.steps import (
    BELT_SHARES,
    LABEL,
    LATE,
    LEARN,
    ONE_SIDED,
    OPERATIONS,
    PREDICT,
    RECEIPT,
    ROW,
    UNLEARN,
)

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier


def samples(model: BayesClassifier) -> np.ndarray:
    """How many samples of each class it has learned."""
    model._stats.fit()
    return model._stats.engine.samples[: len(model.labels)].copy()


def has_learned(model: BayesClassifier, category: int) -> bool:
    return bool(model._stats.categories.learned[category])


def stack(model: BayesClassifier) -> Stack:
    """The views' weights, for a caller that may change them."""
    model._stats.engine.fresh = 0
    return model._stats.stack


def learn(model: BayesClassifier, values: np.ndarray, labels: np.ndarray) -> None:
    model._stats.run(_steps(labels, LEARN), values)


def unlearn(model: BayesClassifier, values: np.ndarray, label: int, lesson: int, age: int) -> None:
    """`lesson` has the operations and the receipt with which it was learned, `age` samples ago."""
    operations = UNLEARN | lesson & (BELT_SHARES | ONE_SIDED | RECEIPT)
    model._stats.run(_steps(np.array([label]), operations), values[None].copy(), idle=age)


def chances(model: BayesClassifier, values: np.ndarray) -> np.ndarray:
    return _run(model._stats, np.zeros(len(values), np.int64), PREDICT | LATE, values)


def predictor(model: BayesClassifier, late: bool, idle: int) -> tuple[Statistics, Callable[[dict[int, Any]], None]]:
    """For `explaining`: predicts values by column, always as a line would `idle` readings after its latest label."""
    stats, steps = model._stats, _steps(np.zeros(1, np.int64), PREDICT | LATE * late)

    def predict(values: dict[int, Any]) -> None:
        row = np.full((1, len(stats.columns.names)), np.nan)
        row[0, list(values)] = np.array(list(values.values()), float)
        stats.run(steps, row, np.empty((1, len(stats.labels))), idle=idle)

    return stats, predict


def tested_then_trained(model: BayesClassifier, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The predictions of a new model of the same kind."""
    new = _registered(Statistics(model._stats.design), model.columns, model.labels)
    return _run(new, labels, PREDICT | LEARN, values).argmax(axis=1)


def recalibrate(model: BayesClassifier, columns: Sequence[int], gains: np.ndarray, offsets: np.ndarray) -> None:
    """From now on a value `x` of these columns means what `gain * x + offset` meant until now."""
    stats, sample = model._stats, model._stats.sample
    slots = {column: slot for slot, column in enumerate(sample.columns[: sample.size].tolist())}
    for column, gain, offset in zip(columns, gains, offsets, strict=True):
        if (slot := slots.get(column)) is not None:
            sample.offsets[slot] += sample.gains[slot] * offset
            sample.gains[slot] *= gain
    sample.recalibrations += 1
    stats.engine.fresh = 0


def rename(model: BayesClassifier, codes: Sequence[int]) -> None:
    """Gives what each class has learned to the class in `codes`."""
    state = model.state()
    state["statistics"]["labels"] = [model.labels[code] for code in codes]
    _adopt(model._stats, _recoded(restore_model(state)._stats, model.columns, model.labels))


def adopt(model: BayesClassifier, other: BayesClassifier) -> bool:
    """Makes `model` take over what `other` has learned under the same codes, if their kinds and settings match."""
    if alike := model._stats.design == other._stats.design:
        _adopt(model._stats, other._stats)
    return alike


def aligned(state: dict[str, Any], columns: Columns, labels: Sequence[Hashable]) -> BayesClassifier:
    """The model of a `state`, with exactly these columns and class codes, which include its own."""
    model = restore_model(state)
    _registered(model._stats, columns, labels)
    if model.labels != list(labels) or _places(model.columns) != _places(columns):
        model._stats = _recoded(model._stats, columns, labels)
    return model


def _places(columns: Columns) -> tuple[Any, ...]:
    return columns.numbers, columns.texts, columns.codes


def _registered(stats: Statistics, columns: Columns, labels: Sequence[Hashable]) -> Statistics:
    places = [stats.columns.add(*column) for column in zip(columns.names, columns.categorical, strict=True)]
    state = columns.state()
    for column, category in zip(state["owners"].tolist(), state["categories"], strict=True):
        stats.columns.code(places[column], category)
    for label in labels:
        stats.label_code(label)
    stats.fit()
    return stats


def _recoded(stats: Statistics, columns: Columns, labels: Sequence[Hashable]) -> Statistics:
    """A merge with nothing, since each view knows how to move its statistics to other codes."""
    result = _registered(Statistics(stats.design), columns, labels)
    merging.merge(result, stats, Statistics(stats.design), None)
    return result


def _adopt(stats: Statistics, other: Statistics) -> None:
    """Takes over statistics with the same codes. Whoever holds the columns, the labels or the lock keeps them."""
    with stats.lock:
        vars(stats).update(vars(other), columns=stats.columns, labels=stats.labels, lock=stats.lock)


def _steps(labels: np.ndarray, operations: int) -> np.ndarray:
    steps = np.empty((len(labels), 3), np.int64)
    steps[:, ROW], steps[:, LABEL], steps[:, OPERATIONS] = np.arange(len(labels)), labels, operations
    return steps


def _run(stats: Statistics, labels: np.ndarray, operations: int, values: np.ndarray) -> np.ndarray:
    probabilities = np.empty((len(values), len(stats.labels)))
    stats.run(_steps(labels, operations), values, probabilities, idle=UNCOUNTED)
    return probabilities
