"""The running counts behind a line's scores, overall and over the latest scored readings."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from streambayes.line.arrays import widened
from streambayes.line.compiling import FLOAT_ROWS, FLOATS, INT_ROWS, INTS, SMALL_INT_ROWS, loop
from streambayes.line.steps import DECISION, FOREIGN, LAST, MAJORITY, SCORE
from streambayes.models.steps import HEAD, LABEL, LEARN, OPERATIONS, PREDICT, PREDICTION, REMEMBERED, ROW

SMALLEST_PROBABILITY = 1e-15
"""Log loss clips here, as river's does."""

# The places in `totals`.
ROWS, LABELS, SCORED, FOREIGNS, _MAJORITY_HITS, _LAST_HITS, _MAJORITY, _LAST, _RECENT = range(9)
# The columns of the window.
_TRUE, _PREDICTED, _ACTION, _HITS = range(4)
WINDOW_BYTES = 24
"""For each reading in the window."""


class ScoreCounts(NamedTuple):
    """What the scores of some readings are worked out from."""

    confusion: np.ndarray
    """True class by predicted class."""
    sent: np.ndarray
    """True class by action."""
    loss: float
    majority_hits: int
    last_hits: int


class Scoreboard:
    def __init__(self, window: int) -> None:
        self.totals = np.zeros(9, np.int64)
        self.totals[[_MAJORITY, _LAST]] = -1
        self._loss = np.zeros(1)
        self._seen = np.zeros(0, np.int64)
        self._confusion = np.zeros((0, 0), np.int64)
        self._sent = np.zeros((0, 0), np.int64)
        self._outcomes = np.zeros((window, 4), np.int32)  # A ring, which has been written `totals[_RECENT]` times.
        self._losses = np.zeros(window)

    def cover(self, classes: int, actions: int) -> None:
        if self._sent.shape != (classes, actions):
            self._seen = widened(self._seen, classes)
            self._confusion = widened(self._confusion, classes, classes)
            self._sent = widened(self._sent, classes, actions)

    def record(self, steps: np.ndarray, made: np.ndarray) -> None:
        """Note the baselines' guesses beside each prediction, and score each label against what was noted."""
        _record.unchecked(
            steps, made, self.totals, self._loss, self._seen, self._confusion, self._sent, self._outcomes, self._losses
        )

    def overall(self) -> ScoreCounts:
        hits = self.totals[[_MAJORITY_HITS, _LAST_HITS]].tolist()
        return ScoreCounts(self._confusion, self._sent, float(self._loss[0]), *hits)

    def recent(self) -> ScoreCounts:
        outcomes, losses = self._window()
        confusion, sent = np.zeros_like(self._confusion), np.zeros_like(self._sent)
        np.add.at(confusion, (outcomes[:, _TRUE], outcomes[:, _PREDICTED]), 1)
        np.add.at(sent, (outcomes[:, _TRUE], outcomes[:, _ACTION]), 1)
        hits = outcomes[:, _HITS]
        return ScoreCounts(confusion, sent, float(losses.sum()), int((hits & 1).sum()), int((hits >> 1).sum()))

    def _window(self) -> tuple[np.ndarray, np.ndarray]:
        """Oldest first."""
        written, size = int(self.totals[_RECENT]), len(self._losses)
        order = np.arange(max(written - size, 0), written) % size
        return self._outcomes[order], self._losses[order]

    def state(self) -> dict[str, Any]:
        outcomes, losses = self._window()
        return {
            "totals": self.totals[:_RECENT].copy(),
            "loss": float(self._loss[0]),
            "seen": self._seen.copy(),
            "confusion": self._confusion.copy(),
            "sent": self._sent.copy(),
            "outcomes": outcomes,
            "losses": losses,
        }

    @classmethod
    def restore(cls, state: Mapping[str, Any], window: int, classes: int, actions: int) -> Self:
        """The stored counts, with as much of their window as the new one holds."""
        board = cls(window)
        board.cover(classes, actions)
        kept = len(state["losses"][-window:])
        for target, stored in (
            (board.totals[:_RECENT], state["totals"]),
            (board._seen, state["seen"]),
            (board._confusion, state["confusion"]),
            (board._sent, state["sent"]),
            (board._outcomes[:kept], state["outcomes"][-window:]),
            (board._losses[:kept], state["losses"][-window:]),
        ):
            if np.shape(stored) != target.shape:
                raise ValueError("the scores do not fit the model's classes")
            target[...] = stored
        board._loss[0], board.totals[_RECENT] = float(state["loss"]), kept
        outcomes, guesses = board._outcomes[:kept], board.totals[[_MAJORITY, _LAST]]
        coded = (outcomes >= 0).all() and (outcomes < (classes, classes, actions, 4)).all()
        if not coded or guesses.min() < -1 or guesses.max() >= classes:
            raise ValueError("the scores name a class or an action that the line lacks")
        return board


@loop(INT_ROWS, FLOAT_ROWS, INTS, FLOATS, INTS, INT_ROWS, INT_ROWS, SMALL_INT_ROWS, FLOATS)
def _record(
    steps: np.ndarray,
    made: np.ndarray,
    totals: np.ndarray,
    loss: np.ndarray,
    seen: np.ndarray,
    confusion: np.ndarray,
    sent: np.ndarray,
    outcomes: np.ndarray,
    losses: np.ndarray,
) -> None:
    slot = totals[_RECENT] % len(losses)
    for step in range(len(steps)):
        row, label, operations = steps[step, ROW], steps[step, LABEL], steps[step, OPERATIONS]
        if operations & PREDICT:
            made[row, MAJORITY] = totals[_MAJORITY]
            made[row, LAST] = totals[_LAST]
            totals[FOREIGNS] += made[row, FOREIGN] > 0
        if operations & PREDICT or (operations & LEARN and not operations & REMEMBERED):
            totals[ROWS] += 1
        if not operations & (SCORE | LEARN):
            continue
        prediction, action = int(made[row, PREDICTION]), int(made[row, DECISION])
        if operations & SCORE and prediction >= 0:
            surprise = -math.log(max(made[row, HEAD + label], SMALLEST_PROBABILITY))
            majority_hit, last_hit = made[row, MAJORITY] == label, made[row, LAST] == label
            confusion[label, prediction] += 1
            sent[label, action] += 1
            loss[0] += surprise
            totals[SCORED] += 1
            totals[_MAJORITY_HITS] += majority_hit
            totals[_LAST_HITS] += last_hit
            totals[_RECENT] += 1
            outcomes[slot, _TRUE] = label
            outcomes[slot, _PREDICTED] = prediction
            outcomes[slot, _ACTION] = action
            outcomes[slot, _HITS] = majority_hit + 2 * last_hit
            losses[slot] = surprise
            slot = slot + 1 if slot + 1 < len(losses) else 0
        totals[LABELS] += 1
        seen[label] += 1
        if totals[_MAJORITY] < 0 or seen[label] > seen[totals[_MAJORITY]]:
            totals[_MAJORITY] = label
        totals[_LAST] = label
