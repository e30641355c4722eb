"""The scores that follow from counts, ready for JSON. A score that is undefined is `None`."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from streambayes.line.deciding.costs import CostTable
from streambayes.line.intake.values import ClassNames, Label, label_text
from streambayes.line.scoring.scoreboard import ScoreCounts
from streambayes.line.settings import LineSettings

_Z = NormalDist().inv_cdf(0.975)


def scores_of(
    counts: ScoreCounts, classes: Sequence[Label], actions: Sequence[Label], table: CostTable | None
) -> dict[str, Any]:
    names = [label_text(label) for label in classes]
    right, true, predicted = _margins(counts)
    scored, hits = sum(true), sum(right)
    recalls = [hit / count for hit, count in zip(right, true, strict=True) if count]
    chance_hits = sum(a * b for a, b in zip(true, predicted, strict=True)) / max(scored, 1)
    bins = _bins(counts.sent, actions)
    by_class = np.array(list(bins.values()), np.int64).reshape(len(bins), len(names)).T
    return {
        "scored": scored,
        **shares_of(counts, classes),
        "accuracy_interval": wilson(hits / scored, scored) if scored else None,
        "balanced_accuracy": _share(sum(recalls), len(recalls)),
        "kappa": _share(hits - chance_hits, scored - chance_hits),
        "kappa_t": _share(hits - counts.last_hits, scored - counts.last_hits),
        "kappa_m": _share(hits - counts.majority_hits, scored - counts.majority_hits),
        "log_loss": _share(counts.loss, scored),
        "confusion": {
            name: dict(zip(names, row, strict=True)) for name, row in zip(names, counts.confusion.tolist(), strict=True)
        },
        "decision_confusion": {
            name: dict(zip(bins, row, strict=True)) for name, row in zip(names, by_class.tolist(), strict=True)
        },
        "actions": _action_scores(bins, by_class.sum(axis=1).tolist(), classes),
        "mean_cost": None if table is None else _mean_cost(counts.sent, classes, actions, table),
    }


def shares_of(counts: ScoreCounts, classes: Sequence[Label]) -> dict[str, Any]:
    """The scores that hold no table of class by class, and so are quick to give."""
    right, true, predicted = _margins(counts)
    scored = sum(true)
    return {
        "accuracy": _share(sum(right), scored),
        "baselines": {
            "majority": _share(counts.majority_hits, scored),
            "repeat_last": _share(counts.last_hits, scored),
        },
        "per_class": {
            label_text(label): {"precision": _share(hit, guessed), "recall": _share(hit, count), "count": count}
            for label, hit, guessed, count in zip(classes, right, predicted, true, strict=True)
        },
    }


def decisions_differ(scores: Mapping[str, Any], settings: LineSettings) -> bool:
    """Whether a line's settings can make a decision differ from the prediction, or one has differed."""
    if settings.costs or settings.min_purity or settings.foreign_action is not None:
        return True
    return not scores["decisions"].keys() <= scores["per_class"].keys() or any(
        count != scores["decision_confusion"][true].get(predicted, 0)
        for true, row in scores["confusion"].items()
        for predicted, count in row.items()
    )


def _margins(counts: ScoreCounts) -> tuple[list[int], list[int], list[int]]:
    """For each class: how often it was rightly predicted, was the label, and was predicted."""
    confusion = counts.confusion
    return confusion.diagonal().tolist(), confusion.sum(axis=1).tolist(), confusion.sum(axis=0).tolist()


def _bins(sent: np.ndarray, actions: Sequence[Label]) -> dict[str, np.ndarray]:
    """By the action's name, how many readings of each class it got."""
    bins: dict[str, np.ndarray] = {}
    for name, counts in zip(map(label_text, actions), sent.T, strict=True):
        bins[name] = bins[name] + counts if name in bins else counts  # The class true and a setting's "true" are one.
    return bins


def _action_scores(bins: dict[str, np.ndarray], true: list[int], classes: Sequence[Label]) -> dict[str, Any]:
    """Purity and yield are those of the class whose bin the action is, so an action such as `reject` has neither."""
    key = ClassNames(classes).key
    owners = {key(label): code for code, label in enumerate(classes)}
    scored, scores = sum(true), {}
    for name, counts in bins.items():
        owner, received = owners.get(key(name)), int(counts.sum())
        scores[name] = {
            "purity": None if owner is None else _share(int(counts[owner]), received),
            "yield": None if owner is None else _share(int(counts[owner]), true[owner]),
            "share": _share(received, scored),
        }
    return scores


def _mean_cost(sent: np.ndarray, classes: Sequence[Label], actions: Sequence[Label], table: CostTable) -> float | None:
    """Over the readings whose true class and action the table has a cell for."""
    cells = [(code, column) for code, action in enumerate(actions) if (column := table.column(action)) is not None]
    cost, count = 0.0, 0
    for label, counts in zip(classes, sent.tolist(), strict=True):
        if label in table:
            row = table.row(label)
            cost += sum(counts[code] * row[column] for code, column in cells)
            count += sum(counts[code] for code, _ in cells)
    return _share(cost, count)


def wilson(share: float, size: float) -> list[float]:
    """Wilson's 95 % interval, which stays honest with few readings and near 100 %."""
    centre, total = share * size + _Z**2 / 2, size + _Z**2
    reach = _Z * math.sqrt(max(size * share * (1 - share), 0.0) + _Z**2 / 4)
    return [min(max((centre - reach) / total, 0.0), share), max(min((centre + reach) / total, 1.0), share)]


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
