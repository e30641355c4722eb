"""Replaces a label in every count behind the scores."""

import math
from typing import Any

import numpy as np

from streambayes.line.predictions import NO_BUDGET, OUTCOME_FIELDS
from streambayes.line.scoring.scoreboard import SCORED_BLOCK, SMALLEST_PROBABILITY, Scoreboard
from streambayes.line.scoring.strata import DRAWN, POOL

_GUESSES = {"right": "prediction", "majority": "majority", "repeat_last": "last"}
"""For each total of right guesses, the field of an outcome that holds the guess."""


def rescore(board: Scoreboard, record: Any, chances: np.ndarray, label: int) -> None:
    """`record` is the reading's outcome, which still has the first label."""
    outcome = dict(zip(OUTCOME_FIELDS, record.item(), strict=True))
    old, totals = outcome["label"], board.totals
    board.seen[old] -= outcome["lesson"] != 0
    board.seen[label] += 1
    if board.seen[board.majority] < board.seen[commonest := int(board.seen.argmax())]:
        board.majority = commonest
    if not outcome["scored"]:
        return

    def gain(guess: str) -> int:
        return (outcome[guess] == label) - (outcome[guess] == old)

    def move(counts: np.ndarray) -> None:
        counts[old] -= 1
        counts[label] += 1

    move(board.confusion[:, outcome["prediction"]])
    if outcome["decision"] >= 0:
        move(board.sent[:, outcome["decision"]])
    old_loss, loss = (-math.log(max(chances[code], SMALLEST_PROBABILITY)) for code in (old, label))
    board.loss = max(0.0, board.loss + loss - old_loss)
    board.alone_right += gain("sensors_alone")
    gains = {name: gain(guess) for name, guess in _GUESSES.items() if gain(guess)}
    for name, more in gains.items():
        setattr(totals, name, getattr(totals, name) + more)
    for points in (board.history.overall, board.history.lowest, board.history.latest):
        _mend_points(points, outcome["scored"], gains)

    window, age = board.window, totals.scored - outcome["scored"]
    if 0 <= age < min(window.written, len(window.ring)):
        scored = window.ring[(window.written - 1 - age) % len(window.ring)]
        scored["label"], scored["loss"] = label, loss
        scored["majority_hit"], scored["last_hit"] = outcome["majority"] == label, outcome["last"] == label
        for name, more in gains.items():
            setattr(totals, f"recent_{name}", getattr(totals, f"recent_{name}") + more)

    strata, group, right = board.strata, outcome["ask"] - NO_BUDGET, gain("prediction")
    while group >= 0:
        place, group = (group, outcome["decision"] + 1), POOL if group == DRAWN else -1
        move(strata.labels[place])
        strata.counts["right"][place] += right
        for earlier, since in enumerate((len(window.ring), 0)):
            if age >= strata.labels_since + since:
                strata.earlier["right"][earlier, *place] += right
        if age >= totals.scored % SCORED_BLOCK:
            strata.blocks["surplus"][place] += right


def _mend_points(points: np.ndarray, scored: int, gains: dict[str, int]) -> None:
    """The points after the reading that was `scored` at that place, and the windows that held it."""
    ages = points["scored"] - scored
    if (later := ages >= 0).any():
        points["right"] += later * gains.get("right", 0)
        held = later & (ages < points["recent"])
        for name, more in gains.items():
            points[f"recent_{name}"][held] += more
