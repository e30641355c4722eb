"""Why a line gives a reading its class and its decision."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streambayes.errors import InputError
from streambayes.line.health.checks import RECENT
from streambayes.line.health.wording import listed
from streambayes.line.intake.values import shown
from streambayes.line.line import Line
from streambayes.line.stages import Stages
from streambayes.models import explaining, revising


def explain(line: Line, x: Mapping[str, Any], against: object = None) -> dict[str, Any]:
    """Answers the reading, and weighs its features for the predicted class `against` another, or the runner-up.

    The line counts the reading like any other, so give a copy. The evidence is that of the values which the model
    was given, after the line's checks and repairs.
    """
    stages = line.stages
    model, repairs = stages.model, stages.watch.checks.repairs
    known, learned = model.features, _learned_categories(stages)
    if known and x.keys().isdisjoint(known):
        raise InputError(f"the reading has {listed([*x]) or 'no feature'}, but the model knows {listed(known)}")
    rival = None if against is None else _class_named(stages, against)
    repaired, late, idle = repairs.active, bool(stages.teacher.teaching.late), stages.idle
    answer = line.classify(x)
    given = stages.watch.checks.recent.values[(stages.board.totals.readings - 1) % RECENT]
    seen = (repairs.copy if repaired else given).tolist()
    columns = {name: column for name in known for column in model.columns.of(name) if seen[column] == seen[column]}
    for name, column in list(columns.items()):
        if model.columns.categorical[column] and seen[column] not in learned:
            del columns[name]
    found = {name: value for name, value in answer._asdict().items() if name != "ask"}
    found |= {
        "missing": [
            name
            for name in known
            if name not in columns
            and stages.intake.cell(name, x.get(name)) is None
            and name not in stages.intake.ignored
        ],
        "unknown": [name for name in x if name not in known and name not in stages.intake.ignored],
        "expected_costs": _expected_costs(stages, answer.proba),
        "novelty": None,
        "against": None,
        "log_odds": None,
        "prior_log_odds": None,
        "evidence": [],
        "views": [],
    }
    found["unused"] = {
        name: _why_unused(stages, name, answer.left_out, given)
        for name in x
        if name not in columns and name not in found["missing"] and name not in found["unknown"]
    }
    if answer.prediction is None:
        return found

    values = {column: value for column, value in enumerate(seen) if value == value}
    stats, predict = revising.predictor(model, late, idle)
    predict(values)
    classes = explaining.ranked(stats, model.classes)
    found["novelty"] = 1 - stats.engine.odder if model.takes_numbers else None
    favoured = explaining.favourites(stats, classes) if model.trust else {}
    found["views"] = [{"view": view, "trust": trust, "favours": favoured[view]} for view, trust in model.trust.items()]
    if rival == answer.prediction:
        raise InputError(f"{shown(against)} is the predicted class: give another to weigh it against")
    if rival is None and (rival := next((each for each in classes if each != answer.prediction), None)) is None:
        return found

    odds, means = explaining.log_odds(stats, predict, answer.prediction, rival), model.means
    pushes, alone = explaining.pushes(odds, values), explaining.pushes_alone(odds, values)
    evidence = [
        {
            "feature": name,
            "value": x[name],
            "corrected": seen[column] if seen[column] != given[column] else None,
            "means": {
                label: means[label][name] for label in (answer.prediction, rival) if name in means.get(label, ())
            },
            "log_odds": pushes[column],
            "alone": alone[column],
        }
        for name, column in columns.items()
    ]
    evidence.sort(key=lambda each: -max(abs(each["log_odds"]), abs(each["alone"])))
    return found | {"against": rival, "log_odds": odds(values), "prior_log_odds": odds({}), "evidence": evidence}


def _learned_categories(stages: Stages) -> set[int]:
    model = stages.model
    codes = (code for column in model.columns.texts.values() for code in model.columns.codes[column].values())
    return {code for code in codes if model.takes_categories and revising.has_learned(model, code)}


def _class_named(stages: Stages, name: Any) -> Any:
    classes = {stages.intake.class_key(label): label for label in stages.model.classes}
    if (key := stages.intake.class_key(name)) not in classes:
        raise InputError(f"the model has not learned the class {shown(name)}. It has {listed(stages.model.classes)}")
    return classes[key]


def _why_unused(stages: Stages, name: str, left_out: tuple[Any, ...], given: np.ndarray) -> str:
    columns = stages.model.columns.of(name)
    if name in stages.intake.ignored:
        return "ignored"
    if stages.watch.checks.sensors["aside"][columns].any():
        return "set aside"
    if name in left_out:
        return "left out as faulty"
    if np.isnan(given[columns]).all():
        return "invalid value"
    return "new category" if name in stages.model.columns.texts else "error code"


def _expected_costs(stages: Stages, chances: Mapping[Any, float]) -> dict[Any, float]:
    """Empty where the line uses no cost table."""
    table = stages.policy.table
    if table is None or not any(label in table for label in chances):
        return {}
    costs = np.array(list(chances.values())) @ np.array([table.row(label) for label in chances])
    return dict(zip(table.actions, costs.tolist(), strict=True))
