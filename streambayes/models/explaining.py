"""A prediction in words."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from streambayes.models.statistics import Statistics

Predict = Callable[[dict[Any, Any]], dict[Any, float]]
LogOdds = Callable[[dict[Any, Any]], float]


def explain(stats: Statistics, predict: Predict, x: dict[Any, Any], trust: dict[str, float]) -> str:
    chances = predict(x)
    if not chances:
        return "Nothing is learned yet."
    classes = ranked(stats, chances)
    parts = [_table(("Class", "Probability"), [(label, f"{chances[label]:.1%}") for label in classes])]
    if trust:
        favoured = favourites(stats, classes)
        views = [(name, f"{share:.0%}", favoured[name]) for name, share in trust.items()]
        parts.append(_table(("View", "Trust", "Favours"), views))
    if len(classes) > 1:
        x = dict(x)
        found = pushes(log_odds(stats, predict, *classes[:2]), x)
        names = sorted(found, key=lambda name: -abs(found[name]))
        heading = f"Log-odds for {_shown(classes[0])} over {_shown(classes[1])}"
        rows = [(name, x[name], signed(found[name])) for name in names]
        parts.append(_table(("Feature", "Value", heading), rows))
    return "\n\n".join(parts)


def ranked(stats: Statistics, classes: Iterable[Any]) -> list[Any]:
    """By the latest prediction, the likeliest first. Chances can round to 0, so it goes by their logarithms."""
    return sorted(classes, key=lambda label: -stats.engine.logs[stats.codes[label]])


def favourites(stats: Statistics, classes: Sequence[Any]) -> dict[str, Any]:
    """The class that each view favoured in the latest prediction."""
    best = np.argmax(stats.engine.evidence[:, [stats.codes[label] for label in classes]], axis=1)
    return {view: classes[place] for view, place in zip(stats.views, best, strict=True)}


def log_odds(stats: Statistics, predict: Callable[[dict[Any, Any]], object], first: Any, second: Any) -> LogOdds:
    """The function that gives a reading's log-odds for one class over another."""

    def of(x: dict[Any, Any]) -> float:
        predict(x)
        return _less(stats.engine.logs.item(stats.codes[first]), stats.engine.logs.item(stats.codes[second]))

    return of


def pushes(odds: LogOdds, x: dict[Any, Any]) -> dict[Any, float]:
    """What the log-odds lose without each feature."""
    whole = odds(x)
    return {name: _less(whole, odds(x | {name: None})) for name in x}


def pushes_alone(odds: LogOdds, x: dict[Any, Any]) -> dict[Any, float]:
    """What the log-odds gain from each feature when all the others are missing."""
    none = odds({})
    return {name: _less(odds({name: value}), none) for name, value in x.items()}


def signed(odds: float) -> str:
    return format(odds, "+.2f" if abs(odds) < 1e6 else "+.2e")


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
