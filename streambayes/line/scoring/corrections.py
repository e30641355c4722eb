"""Replaces a label in every count behind the scores."""

import math
from typing import Any

import numpy as np

from streambayes.line.predictions import NO_BUDGET
from streambayes.line.scoring.scoreboard import SCORED_BLOCK, SMALLEST_PROBABILITY, Scoreboard
from streambayes.line.scoring.strata import DRAWN, POOL

_GUESSES = {"right": "prediction", "majority": "majority", "repeat_last": "last"}
"""For each total of right guesses, the field of an outcome that holds the guess."""


def rescore(board: Scoreboard, outcome: Any, chances: np.ndarray, label: int) -> None:
    """`outcome` still has the first label."""
    old, totals = outcome["label"], board.totals
    board.seen[old] -= outcome["lesson"] != 0
    board.seen[label] += 1
    if board.seen[board.majority] < board.seen.max():
        board.majority = int(board.seen.argmax())
    if not outcome["scored"]:
        return

    def gain(guess: str) -> int:
        return int(outcome[guess] == label) - int(outcome[guess] == old)

    def move(counts: np.ndarray) -> None:
        counts[old] -= 1
        counts[label] += 1

    move(board.confusion[:, outcome["prediction"]])
    if outcome["decision"] >= 0:
        move(board.sent[:, outcome["decision"]])
    old_loss, loss = (-math.log(max(chances[code], SMALLEST_PROBABILITY)) for code in (old, label))
    board.loss = max(0.0, board.loss + loss - old_loss)
    board.alone_right += gain("sensors_alone")
    for name, guess in _GUESSES.items():
        setattr(totals, name, getattr(totals, name) + gain(guess))
    for points in (board.history.overall, board.history.lowest, board.history.latest):
        ages = points["scored"] - outcome["scored"]
        points["right"][ages >= 0] += gain("prediction")
        for name, guess in _GUESSES.items():
            points[f"recent_{name}"][(ages >= 0) & (ages < points["recent"])] += gain(guess)

    window, age = board.window, totals.scored - outcome["scored"]
    if 0 <= age < min(window.written, len(window.ring)):
        scored = window.ring[(window.written - 1 - age) % len(window.ring)]
        scored["label"], scored["loss"] = label, loss
        scored["majority_hit"], scored["last_hit"] = outcome["majority"] == label, outcome["last"] == label
        for name, guess in _GUESSES.items():
            setattr(totals, f"recent_{name}", getattr(totals, f"recent_{name}") + gain(guess))

    strata, group = board.strata, outcome["ask"] - NO_BUDGET
    while group >= 0:
        place, group = (group, outcome["decision"] + 1), POOL if group == DRAWN else -1
        move(strata.labels[place])
        strata.counts["right"][place] += gain("prediction")
        for earlier, since in zip(strata.earlier, (len(window.ring), 0), strict=True):
            earlier["right"][place] += gain("prediction") * (age >= strata.labels_since + since)
        strata.blocks["surplus"][place] += gain("prediction") * (age >= totals.scored % SCORED_BLOCK)
