"""The running counts behind a line's scores, overall and over the latest scored readings."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.structs import Struct, own, real, records, restore_array, state_of, whole, wholes
from streambayes.line.predictions import NO_BUDGET, UNCOUNTED, Outcome
from streambayes.line.scoring.history import History, Totals, mark, note_if_lowest
from streambayes.line.scoring.skill import Skill
from streambayes.line.scoring.strata import Strata, count_decision, count_scored, estimate_block

SMALLEST_PROBABILITY = 1e-15
"""Log loss clips here, as river's does."""
SCORED_BLOCK = 50
"""The alarms judge this many scored readings at a time."""


class ScoreCounts(NamedTuple):
    """What the scores of some readings are worked out from."""

    confusion: np.ndarray
    """True class by predicted class."""
    sent: np.ndarray
    """True class by action."""
    loss: float
    majority_hits: int
    last_hits: int


class Scored(Struct):
    loss = real()
    label = whole(dtype=np.int32)
    prediction = whole(dtype=np.int32)
    decision = whole(dtype=np.int32)
    majority_hit = whole(dtype=np.int8)
    last_hit = whole(dtype=np.int8)
    ask = whole(UNCOUNTED, dtype=np.int8)
    judged_right = whole(dtype=np.int8)
    """For the last reading of a block, what the block added to `Totals.judged_right`, in whole numbers."""


WINDOW_BYTES = Scored.blank().itemsize
"""For each reading in the window."""


class Window(Struct):
    """The latest scored readings. A stored window can be restored into one of another size."""

    ring = records(Scored, "window")
    written = whole()

    def oldest_first(self) -> np.ndarray:
        size = len(self.ring)
        return self.ring.take(np.arange(max(self.written - size, 0), self.written) % size)

    def state(self) -> dict[str, Any]:
        return state_of(self.oldest_first())

    def restore(self, state: Mapping[str, Any]) -> None:
        stored = np.full(len(state["loss"]), Scored.blank())
        restore_array(stored, state, "the window")
        self.written = min(len(stored), len(self.ring))
        self.ring[: self.written] = stored[len(stored) - self.written :]


class Scoreboard(Struct):
    totals = own(Totals)
    history = own(History)
    window = own(Window)
    strata = own(Strata)
    skill = own(Skill)

    invalid_values = whole()
    reused_ids = whole()
    unknown_labels = whole()

    alone_scored = whole()
    """The scored readings that also have a prediction from the sensors alone. Those of an older format have none."""
    alone_right = whole()

    loss = real()
    confusion = wholes("classes", "classes")
    sent = wholes("classes", "actions")
    seen = wholes("classes")
    """The count of each label that the model was given. The baselines know no others."""
    majority = whole(-1)
    last = whole(-1)

    def start_from(self, counts: Sequence[float]) -> None:
        """Until a label comes, the baselines guess the commonest class of a model that has learned these `counts`."""
        self.majority = self.last = int(np.argmax(counts))

    def _count_window(self) -> None:
        """A restored window may have another size than the stored one."""
        totals, scored = self.totals, self.window.ring[: self.window.written]
        totals.recent, totals.recent_right = len(scored), (scored["label"] == scored["prediction"]).sum()
        totals.recent_majority, totals.recent_repeat_last = scored["majority_hit"].sum(), scored["last_hit"].sum()
        totals.recent_judged_right = scored["judged_right"].sum()

    def overall(self) -> ScoreCounts:
        return ScoreCounts(self.confusion, self.sent, self.loss, self.totals.majority, self.totals.repeat_last)

    def sensors_alone_accuracy(self) -> float | None:
        return self.alone_right / self.alone_scored if self.alone_scored else None

    def recent(self) -> ScoreCounts:
        scored = self.window.oldest_first()
        confusion, sent = np.zeros_like(self.confusion), np.zeros_like(self.sent)
        np.add.at(confusion, (scored["label"], scored["prediction"]), 1)
        decided = scored[scored["decision"] >= 0]
        np.add.at(sent, (decided["label"], decided["decision"]), 1)
        hits = int(scored["majority_hit"].sum()), int(scored["last_hit"].sum())
        return ScoreCounts(confusion, sent, float(scored["loss"].copy().sum()), *hits)

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        (classes, actions), scored = self.sent.shape, self.window.ring[: self.window.written]
        ends = {"label": (0, classes), "prediction": (0, classes), "decision": (-1, actions)}
        ends["ask"] = UNCOUNTED, NO_BUDGET + len(self.strata.counts)
        coded = all(((scored[name] >= low) & (scored[name] < end)).all() for name, (low, end) in ends.items())
        if not (coded and -1 <= self.majority < classes and -1 <= self.last < classes):
            raise ValueError("the scores name a class or an action that the line lacks")
        if not all(0 <= count < 2**55 for count in self.totals.state().values()):
            raise ValueError("the line's counts are out of range")
        self._count_window()


@kernel
def count_reading(board: Scoreboard, outcome: Outcome, chances: np.ndarray) -> None:
    """Also notes what the baselines would guess now."""
    totals = board.totals
    if totals.readings == board.history.next_mark:
        mark(board.history, totals)
    totals.readings += 1
    totals.foreign += outcome.foreign
    outcome.majority, outcome.last = board.majority, board.last
    count_decision(board.strata, outcome, chances)


@kernel
def score(board: Scoreboard, outcome: Outcome, chances: np.ndarray, label: int) -> None:
    totals, window = board.totals, board.window
    scored = window.ring[window.written % len(window.ring)]
    if window.written >= len(window.ring):
        _count_recent(totals, scored, -1)
    window.written += 1
    scored.loss = -math.log(max(chances[label], SMALLEST_PROBABILITY))
    scored.label, scored.prediction, scored.decision = label, outcome.prediction, outcome.decision
    scored.majority_hit, scored.last_hit = outcome.majority == label, outcome.last == label
    scored.ask, scored.judged_right = outcome.ask, 0
    _count_recent(totals, scored, 1)
    count_scored(board.strata, outcome, chances, label, len(window.ring))
    board.confusion[label, outcome.prediction] += 1
    if outcome.decision >= 0:
        board.sent[label, outcome.decision] += 1
    board.loss += scored.loss
    totals.scored += 1
    totals.right += outcome.prediction == label
    totals.majority += scored.majority_hit
    totals.repeat_last += scored.last_hit
    board.alone_scored += outcome.sensors_alone >= 0
    board.alone_right += outcome.sensors_alone == label
    skill = board.skill
    skill.labels[label] += 1
    skill.predictions[outcome.prediction] += 1
    skill.right += outcome.prediction == label
    skill.loss += scored.loss
    if window.written >= len(window.ring):
        note_if_lowest(board.history, totals)


@inlined
def _count_recent(totals: Totals, scored: Scored, sign: int) -> None:
    totals.recent += sign
    totals.recent_right += sign * (scored.label == scored.prediction)
    totals.recent_judged_right += sign * scored.judged_right
    totals.recent_majority += sign * scored.majority_hit
    totals.recent_repeat_last += sign * scored.last_hit


@inlined
def end_block(board: Scoreboard) -> tuple[float, float]:
    """Counts the block that has just been scored, and returns what `estimate_block` says of it."""
    totals, window = board.totals, board.window
    errors, size = estimate_block(board.strata, SCORED_BLOCK)
    before, right = totals.judged_right, SCORED_BLOCK * (1 - errors)
    totals.judged += SCORED_BLOCK
    totals.judged_right += right
    board.skill.estimated_right += right
    added = int(totals.judged_right + 0.5) - int(before + 0.5)
    window.ring[(window.written - 1) % len(window.ring)].judged_right = added
    totals.recent_judged_right += added
    return errors, size


@kernel
def count_label(board: Scoreboard, label: int, taught: bool) -> None:
    """A label that only tests the model, in a holdout or on a frozen line, is kept from the baselines too."""
    board.totals.labels += 1
    if not taught:
        return
    board.seen[label] += 1
    if board.majority < 0 or board.seen[label] > board.seen[board.majority]:
        board.majority = label
    board.last = label
