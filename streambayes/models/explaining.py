"""A prediction in words."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from streambayes.models.statistics import Statistics

Predict = Callable[[dict[Any, Any]], dict[Any, float]]


def explain(stats: Statistics, predict: Predict, x: dict[Any, Any], trust: dict[str, float]) -> str:
    chances = predict(x)
    if not chances:
        return "Nothing is learned yet."
    ranked = sorted(chances, key=lambda label: -stats.engine.logs[stats.codes[label]])  # Chances can round to 0.
    parts = [_table(("Class", "Probability"), [(label, f"{chances[label]:.1%}") for label in ranked])]
    if trust:
        codes = [stats.codes[label] for label in ranked]
        favourites = dict(zip(stats.views, np.argmax(stats.engine.evidence[:, codes], axis=1), strict=True))
        views = [(name, f"{share:.0%}", ranked[favourites[name]]) for name, share in trust.items()]
        parts.append(_table(("View", "Trust", "Favours"), views))
    if len(ranked) > 1:
        # A feature's push is what the log-odds of the two likeliest classes lose without it.
        codes = [stats.codes[label] for label in ranked[:2]]
        odds = _log_odds(stats, *codes)
        x, pushes = dict(x), {}
        for name in x:
            predict(x | {name: None})
            pushes[name] = _less(odds, _log_odds(stats, *codes))
        names = sorted(pushes, key=lambda name: -abs(pushes[name]))
        heading = f"Log-odds for {_shown(ranked[0])} over {_shown(ranked[1])}"
        shown = {name: format(push, "+.2f" if abs(push) < 1e6 else "+.2e") for name, push in pushes.items()}
        parts.append(_table(("Feature", "Value", heading), [(name, x[name], shown[name]) for name in names]))
    return "\n\n".join(parts)


def _log_odds(stats: Statistics, first: int, second: int) -> float:
    return _less(stats.engine.logs.item(first), stats.engine.logs.item(second))


def _less(first: float, second: float) -> float:
    """The difference, which is 0 between like infinities too."""
    return 0.0 if first == second else first - second


def _shown(value: object) -> str:
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else ascii(text)


def _table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [list(heading), *([_shown(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in cells)
