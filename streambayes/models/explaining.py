"""A prediction in words."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from streambayes.models.core import Core

Predict = Callable[[dict[Any, Any]], dict[Any, float]]


def explain(core: Core, predict: Predict, x: dict[Any, Any], trust: dict[str, float]) -> str:
    chances = predict(x)
    if not chances:
        return "Nothing is learned yet."
    ranked = sorted(chances, key=lambda label: -chances[label])
    parts = [_table(("Class", "Probability"), [(label, f"{chances[label]:.1%}") for label in ranked])]
    if trust:
        codes = [core.codes[label] for label in ranked]
        favourites = dict(zip(core.views, np.argmax(core.engine.evidence[:, codes], axis=1), strict=True))
        views = [(name, f"{share:.0%}", ranked[favourites[name]]) for name, share in trust.items()]
        parts.append(_table(("View", "Trust", "Favours"), views))
    if len(ranked) > 1:
        # A feature's push is what the log-odds of the two likeliest classes lose without it.
        codes = [core.codes[label] for label in ranked[:2]]
        odds = _log_odds(core, *codes)
        pushes = {}
        for name in x:
            predict(x | {name: None})
            pushes[name] = odds - _log_odds(core, *codes)
        names = sorted(pushes, key=lambda name: -abs(pushes[name]))
        heading = f"Log-odds for {_shown(ranked[0])} over {_shown(ranked[1])}"
        parts.append(_table(("Feature", "Value", heading), [(name, x[name], f"{pushes[name]:+.2f}") for name in names]))
    return "\n\n".join(parts)


def _log_odds(core: Core, first: int, second: int) -> float:
    logs = np.clip(core.engine.logs[[first, second]], -1e300, math.inf)
    return float(logs[0] - logs[1])


def _shown(value: object) -> str:
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else ascii(text)


def _table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [list(heading), *([_shown(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
