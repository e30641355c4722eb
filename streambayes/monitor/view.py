"""What the page shows of one line, as data. The live page and the report both draw this."""

from typing import TYPE_CHECKING, Any

import numpy as np

from streambayes.line.health.alarms import KINDS
from streambayes.line.intake.values import label_text
from streambayes.line.scoring.curves import curves
from streambayes.line.scoring.estimates import Estimate, whole_run
from streambayes.line.scoring.scores import decisions_differ
from streambayes.line.scoring.strata import CHOSEN
from streambayes.monitor.class_map import class_map
from streambayes.monitor.sensors import sensors

if TYPE_CHECKING:
    from streambayes.line.line import Line

_LABELLED_POINTS = 20


def line_brief(line: Line) -> dict[str, Any]:
    """A line's entry in a list of them. It is cheap enough for thousands."""
    stages = line.stages
    board, teaching, unseen = stages.board, stages.teacher.teaching, stages.watch.log.unacknowledged()
    return {
        "readings": board.totals.readings,
        "scored": board.totals.scored,
        "accuracy": Estimate(whole_run(board.strata)).accuracy(),
        "active_alarms": len(unseen),
        "acknowledged_alarms": len(stages.watch.log.active) - len(unseen),
        "alarm_titles": list(dict.fromkeys(KINDS[alarm["kind"]].title for alarm in unseen)),
        "answered": line.answer_count > 0,
        "frozen": teaching.frozen > 0,
        "revision": teaching.revision,
    }


def line_view(line: Line) -> dict[str, Any]:
    """Ready for `msgspec.json.encode`, which writes what is not finite as null."""
    board, scores, log = line.stages.board, line.scores(), line.watch.log
    tracks = board.history.tracks(board.totals)
    readings, labels = (np.ptp(tracks["latest"][name][-_LABELLED_POINTS:]).item() for name in ("readings", "labels"))
    return {
        "model": line.model.kind,
        "window": line.settings.window,
        "scores": scores,
        # As the scores' keys spell them. A browser would round a long integer.
        "class_names": list(scores["per_class"]),
        "labelled": min(1.0, labels / readings) if readings else None,
        "history": curves(board, scores),
        "decisions_differ": decisions_differ(scores, line.settings),
        "alarms": [
            {"acknowledged": False, **alarm, "title": KINDS[alarm["kind"]].title} for alarm in line.watch.alarms
        ],
        "alarms_raised": log.total,
        "earlier_alarms": log.earlier,
        "kind_titles": {kind: KINDS[kind].title for stretch in log.earlier for kind in stretch["kinds"]},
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
