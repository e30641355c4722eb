"""What a replay found, for the summary, the report and `--json`."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from streambayes.errors import InputError
from streambayes.line.line import Line
from streambayes.recordings.choices import listed
from streambayes.recordings.inference.roles import CATEGORICAL, NUMERIC
from streambayes.recordings.inference.schema import LABEL
from streambayes.recordings.recording import Recording

_AVERAGED = ("accuracy", "sensors_alone_accuracy", "balanced_accuracy", "kappa", "kappa_t", "kappa_m", "log_loss")


@dataclass
class ReplayResult:
    recording: Recording
    played: dict[str, dict[str, Line]]
    """By the model's kind and the line's name. Only a dump of messages can have several lines."""
    rows: int | None = None
    dead_letters: int = 0
    all_rows: dict[str, Any] = field(default_factory=dict)
    """Under a label budget, by the model's kind: the scores by all the recording's labels."""

    def lines(self) -> dict[str, Line]:
        """By the titles of their columns in a comparison."""
        return {
            kind if len(lines) == 1 else name if len(self.played) == 1 else f"{name}, {kind}": line
            for kind, lines in self.played.items()
            for name, line in lines.items()
        }

    def only_line(self) -> Line:
        [lines] = self.played.values()
        if len(lines) > 1:
            raise InputError(f"--save keeps one model, and there are the lines {listed(lines)}. Choose with --line")
        return next(iter(lines.values()))

    def roles(self) -> dict[str, list[str]]:
        if (columns := self.recording.columns) is None:
            models = [line.model for line in next(iter(self.played.values())).values()]
            numeric = dict.fromkeys(name for model in models for name in model.numeric_features)
            others = dict.fromkeys(name for model in models for name in model.features if name not in numeric)
            return {"Numeric": list(numeric), "Categorical": list(others)}
        return {
            "Label": columns.with_role(LABEL),
            "Numeric": columns.with_role(NUMERIC),
            "Categorical": columns.with_role(CATEGORICAL),
            "Left out": [f"{name} ({reason})" for name, reason in self._left_out().items()],
            "Missing cells": [f"{name} ({count:,})" for name, count in columns.missing.items()],
        }

    def as_json(self) -> dict[str, Any]:
        """The first model's scores, with those of each under `models` if there are several."""
        models = {kind: {"model": kind, **self._scores(lines)} for kind, lines in self.played.items()}
        for kind, scores in self.all_rows.items():
            models[kind]["all_rows"] = scores
        result = dict(next(iter(models.values())))
        if columns := self.recording.columns:
            result |= {
                "label": columns.label if columns.classes else None,
                "numeric": columns.with_role(NUMERIC),
                "categorical": columns.with_role(CATEGORICAL),
                "left_out": self._left_out(),
                "missing_cells": dict(columns.missing),
            }
        else:
            result["dead_letters"] = self.dead_letters
        return result | ({"models": models} if len(models) > 1 else {})

    def _left_out(self) -> dict[str, str]:
        roles = self.recording.columns.roles if self.recording.columns else {}
        return {name: role for name, role in roles.items() if role not in (LABEL, NUMERIC, CATEGORICAL)}

    def _scores(self, lines: dict[str, Line]) -> dict[str, Any]:
        each = {
            name: line.scores() | {"trade_off": line.trade_off(), "alarms": list(line.watch.alarms)}
            for name, line in lines.items()
        }
        if len(each) > 1:
            return _pooled(list(each.values())) | {"lines": each}
        [scores], [line] = each.values(), lines.values()
        if columns := self.recording.columns:
            used = (NUMERIC, CATEGORICAL) if line.model.takes_categories else (NUMERIC,)
            scores |= {"rows": self.rows, "features": columns.with_role(*used)}
        return scores


def _pooled(lines: list[dict[str, Any]]) -> dict[str, Any]:
    """Counts are summed, and each score is the mean over the lines, weighted by their scored readings."""
    pooled: dict[str, Any] = {key: sum(line[key] for line in lines) for key in ("rows", "scored", "labels")}
    for key in ("features", "classes"):
        pooled[key] = list(dict.fromkeys(name for line in lines for name in line[key]))
    for key in _AVERAGED:
        defined = [line for line in lines if line[key] is not None]
        weight = sum(line["scored"] for line in defined)
        pooled[key] = sum(line[key] * line["scored"] for line in defined) / weight if weight else None
    pooled["decisions"] = sum((Counter(line["decisions"]) for line in lines), Counter())
    pooled["confusion"] = confusion = defaultdict[str, Counter[str]](Counter)
    for line in lines:
        for label, row in line["confusion"].items():
            confusion[label].update(row)
    return pooled
