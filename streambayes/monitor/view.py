"""What the page shows of one line, as data. The live page and the report both draw this."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from streambayes.line.alarms import KINDS

if TYPE_CHECKING:
    from streambayes.line.line import Line
    from streambayes.models.base import BayesClassifier

_MOST_COVARIANCES = 50_000
"""Past this, the user picks from only the features that separate the classes best."""
_FEWEST_SCORED = 10


def line_brief(line: "Line") -> dict[str, Any]:
    """A line's entry in a list of them. It is cheap enough for thousands."""
    totals = line.watch.totals
    return {
        "readings": totals["readings"],
        "scored": totals["scored"],
        "accuracy": totals["right"] / totals["scored"] if totals["scored"] else None,
        "active_alarms": len(line.watch.log.active),
    }


def line_view(line: "Line") -> dict[str, Any]:
    """Ready for `msgspec.json.encode`, which writes what is not finite as null."""
    watched = line.watch.view()
    latest = watched["latest"]
    readings = latest["readings"][-1] - latest["readings"][0]
    return {
        "model": line.model.kind,
        "window": line.settings.window,
        "scores": line.scores(),
        "labelled": min(1.0, (latest["labels"][-1] - latest["labels"][0]) / readings) if readings else None,
        "history": {track: _curves(watched[track], line.settings.window) for track in ("whole", "latest")},
        "alarms": [{**alarm, "title": KINDS[alarm["kind"]]} for alarm in line.watch.alarms],
        "map": _class_map(line.model, watched),
    }


def _curves(track: dict[str, list[int]], window: int) -> dict[str, list[float]]:
    """Accuracies at each point. The recent ones look back a window, or less in a short run, to the nearest point."""
    scored = np.array(track["scored"])
    span = min(window, max(5 * _FEWEST_SCORED, scored[-1] // 5))
    start = np.maximum(np.searchsorted(scored, scored - span, side="right") - 1, 0)
    fresh = np.diff(scored, prepend=-1) > 0
    fresh[-1] |= fresh[-2:].any()

    def share(name: str, since: np.ndarray | None) -> list[float]:
        hits = np.array(track[name])
        hits, count = (hits, scored) if since is None else (hits - hits[since], scored - scored[since])
        shown = (count >= min(window, _FEWEST_SCORED)) & (fresh | (since is None))
        return np.where(shown, hits / np.maximum(count, 1), np.nan).tolist()

    return {
        "readings": list(track["readings"]),
        "overall": share("right", None),
        "recent": share("right", start),
        "majority": share("majority", start),
        "repeat_last": share("repeat_last", start),
    }


def _class_map(model: "BayesClassifier", watched: dict[str, Any]) -> dict[str, Any] | None:
    """Each class's mean and covariance, and the latest readings. `None` until a number has been learned."""
    names, classes = list(model.numeric_features), list(model.classes)
    if not names or not classes:
        return None
    counts, by_class, matrices = model.counts, model.means, model.covariances
    weights = np.array([counts[label] for label in classes], float)
    means = np.array([[by_class[label].get(name, np.nan) for name in names] for label in classes], float)
    with np.errstate(all="ignore"):
        weights /= weights.sum()
        within = sum(weight * np.nan_to_num(matrices[label]) for weight, label in zip(weights, classes, strict=True))
        offsets = np.nan_to_num(means - weights @ np.nan_to_num(means))
        ranked = _best_first(np.asarray(within), offsets.T * weights @ offsets)
    kept = sorted(ranked[: max(2, math.isqrt(_MOST_COVARIANCES // len(classes)))])
    columns = [model.columns.numbers[names[place]] for place in kept]
    codes = {label: code for code, label in enumerate(model.labels)}

    def points(rows: np.ndarray) -> list[list[float]]:
        return [rows[:, column].tolist() if column < rows.shape[1] else [] for column in columns]

    return {
        "features": [str(names[place]) for place in kept],
        "features_left_off": len(names) - len(kept),
        "suggested": [kept.index(place) for place in (ranked * 2)[:2]],
        "classes": [
            {
                "name": str(label),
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


def _best_first(within: np.ndarray, between: np.ndarray) -> list[int]:
    """By Fisher's ratio: the feature that separates the classes best, then the others by what they add to it."""
    spread = np.sqrt(np.diag(within) + 0.01 * np.diag(between))
    within, between = (np.nan_to_num(matrix / spread / spread[:, None]) for matrix in (within, between))
    alone = np.diag(between)
    first = int(alone.argmax())
    slope = within[first]
    added = (alone - 2 * slope * between[first] + slope**2 * alone[first]) / (1.2 - slope**2)
    added[spread == 0] = -1
    added[first] = np.inf
    return np.argsort(-added, kind="stable").tolist()
