"""What the page shows of one line, as data. The live page and the report both draw this."""

from typing import TYPE_CHECKING, Any

import numpy as np

from streambayes.line.health.alarms import KINDS
from streambayes.line.intake.values import label_text
from streambayes.line.scoring.estimates import Estimate, whole_run
from streambayes.line.scoring.strata import CHOSEN
from streambayes.monitor.class_map import class_map
from streambayes.monitor.sensors import sensors

if TYPE_CHECKING:
    from streambayes.line.line import Line

_FEWEST_SCORED = 10
_LABELLED_POINTS = 20


def line_brief(line: Line) -> dict[str, Any]:
    """A line's entry in a list of them. It is cheap enough for thousands."""
    stages = line.stages
    board, teaching = stages.board, stages.teacher.teaching
    return {
        "readings": board.totals.readings,
        "scored": board.totals.scored,
        "accuracy": Estimate(whole_run(board.strata)).accuracy(),
        "active_alarms": len(stages.watch.log.active),
        "alarm_titles": list(dict.fromkeys(KINDS[kind].title for kind, _ in stages.watch.log.active)),
        "answered": bool(board.strata.decisions.any()),
        "frozen": teaching.frozen > 0,
        "revision": teaching.revision,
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
        "map": class_map(line.model, line.watch.view()),
        "sensors": sensors(line),
        "targets": _targets(line),
        "trade_off": line.trade_off(),
        "budget": _budget(line),
        "checkpoints": [checkpoint.revision for checkpoint in line.checkpoints()],
    }


def _targets(line: Line) -> dict[str, float]:
    """The least purity of each bin that has one."""
    policy = line.stages.policy
    bins = zip(policy.actions, policy.targets(), policy.owners(), strict=True)
    return {label_text(action): target for action, target, owner in bins if target and owner >= 0}


def _budget(line: Line) -> dict[str, float] | None:
    if line.settings.label_budget is None:
        return None
    asked = line.stages.board.strata.counts[CHOSEN:]
    return {
        "share": line.settings.label_budget,
        "asked": int(asked["readings"].sum()),
        "answered": int(asked["labelled"].sum()),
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
