"""What the page shows of one line, as data. The live page and the report both draw this."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from streambayes.line.health.alarms import KINDS
from streambayes.line.intake.values import label_text
from streambayes.line.scoring.estimates import Estimate, whole_run

if TYPE_CHECKING:
    from streambayes.line.line import Line
    from streambayes.models.base import BayesClassifier

_MOST_COVARIANCES = 50_000
"""Past this, the user picks from only the features that separate the classes best."""
_MOST_COMPARED = 40
_FEWEST_SCORED = 10
_LABELLED_POINTS = 20


def line_brief(line: Line) -> dict[str, Any]:
    """A line's entry in a list of them. It is cheap enough for thousands."""
    board = line.stages.board
    return {
        "readings": board.totals.readings,
        "scored": board.totals.scored,
        "accuracy": Estimate(whole_run(board.strata)).accuracy(),
        "active_alarms": len(line.watch.log.active),
    }


def line_view(line: Line) -> dict[str, Any]:
    """Ready for `msgspec.json.encode`, which writes what is not finite as null."""
    board, scores = line.stages.board, line.scores()
    tracks = board.history.tracks(board.totals)
    readings, labels = (np.ptp(tracks["latest"][name][-_LABELLED_POINTS:]).item() for name in ("readings", "labels"))
    low, high = scores["estimated"]["accuracy_interval"] or (1, 0)
    selective = scores["scored"] > 0 and not low <= scores["accuracy"] <= high
    return {
        "model": line.model.kind,
        "window": line.settings.window,
        "scores": scores,
        # As the scores' keys spell them. A browser would round a long integer.
        "class_names": list(scores["per_class"]),
        "labelled": min(1.0, labels / readings) if readings else None,
        "history": {name: _curves(track, line.settings.window, selective) for name, track in tracks.items()},
        "alarms": [{**alarm, "title": KINDS[alarm["kind"]].title} for alarm in line.watch.alarms],
        "map": _class_map(line.model, line.watch.view()),
    }


def _curves(track: dict[str, list[int]], window: int, selective: bool) -> dict[str, Any]:
    """Accuracies at each point. The recent ones look back a window, or less in a short run, to the nearest point.

    Where the labels are `selective`, the line's own accuracy is the estimate that its alarm makes.
    """
    scored = np.array(track["scored"])
    span = min(window, max(5 * _FEWEST_SCORED, scored[-1] // 5))
    start = np.maximum(np.searchsorted(scored, scored - span, side="right") - 1, 0)
    fresh = np.diff(scored, prepend=-1) > 0
    fresh[-1] |= fresh[-2:].any()

    def share(name: str, since: np.ndarray | None) -> list[float]:
        hits, count = np.array(track[name]), scored
        if selective and name == "right":
            hits, count = np.array(track["judged_right"]), np.array(track["judged"])
        if since is not None:
            hits, count = hits - hits[since], count - count[since]
        shown = (count >= min(window, _FEWEST_SCORED)) & (fresh | (since is None))
        return np.where(shown, hits / np.maximum(count, 1), np.nan).tolist()

    return {
        "readings": list(track["readings"]),
        "span": int(span),
        "overall": share("right", None),
        "recent": share("right", start),
        "majority": share("majority", start),
        "repeat_last": share("repeat_last", start),
    }


def _class_map(model: BayesClassifier, watched: dict[str, Any]) -> dict[str, Any] | None:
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
