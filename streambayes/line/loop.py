"""The line's compiled loop. It takes each step through every stage before the next, so batching changes nothing."""

import numpy as np
from numba import float64, int16, int64

from streambayes.compiled.jit import SoleEntry, hold_gil, kernel, release_gil
from streambayes.compiled.pointers import address_of, caller, table_finder
from streambayes.compiled.structs import Struct, finder, own, whole, wholes
from streambayes.line.deciding.policy import Rules, decide
from streambayes.line.health.checks import Checks, check_label, check_reading, check_score, note_class
from streambayes.line.intake.bounds import Bounds, clean
from streambayes.line.predictions import NO_BUDGET, OUTCOME_WORDS, Outcome
from streambayes.line.scoring.scoreboard import Scoreboard, count_label, count_reading, score
from streambayes.line.steps import MISSED, SCORE
from streambayes.models.entry import LONG_RUN, SIGNATURE, Result, result_at
from streambayes.models.steps import LABEL, LEARN, OPERATIONS, PREDICT, REMEMBERED, ROW

_LARGE_MODEL = 512
"""Features times classes. From here on a few steps can take seconds, so the loop always lets other threads run."""


class Link(Struct):
    """How the loop calls the model."""

    entry = whole(stored=False)
    engine = whole(stored=False)
    result = whole(stored=False)
    values = whole(stored=False)
    classes = whole(stored=False)
    memos = whole(stored=False)
    step = wholes("one", "step", stored=False)

    idle = whole()
    """Readings since the latest label."""


class LineState(Struct):
    """Each stage's numbers. They are stored under these names."""

    link = own(Link)
    bounds = own(Bounds)
    rules = own(Rules)
    board = own(Scoreboard)
    checks = own(Checks)


_state_at, _outcome_at = finder(LineState), finder(Outcome)
_floats_at, _memos_at, _call = table_finder(float64), table_finder(int16), caller(SIGNATURE)


def _run(address: int, steps: np.ndarray, rows: np.ndarray, start: int) -> int:
    """Takes the steps from `start` on, and returns where it stopped: at their end, or after an alarm has changed."""
    state = _state_at(address)
    slow = len(steps) - start >= LONG_RUN or state.link.values * state.link.classes >= _LARGE_MODEL
    thread = release_gil() if slow else 0
    step = start
    while step < len(steps) and not state.checks.changed:
        _take(state, rows[steps[step, ROW]], steps[step, LABEL], steps[step, OPERATIONS])
        step += 1
    if thread:
        hold_gil(thread)
    return step


run = SoleEntry(_run, (int64, int64[:, ::1], float64[:, ::1], int64))


@kernel
def _take(state: LineState, row: np.ndarray, label: int, operations: int) -> None:
    link, board, checks = state.link, state.board, state.checks
    outcome = _outcome_at(address_of(row, link.values))
    chances = row[link.values + OUTCOME_WORDS :]
    if operations & (PREDICT | LEARN):
        board.invalid_values += clean(state.bounds, row)
    if operations & PREDICT:
        result = _ask_model(link, row, label, PREDICT, not operations & LEARN)
        outcome.prediction, outcome.known = result.prediction, result.known
        outcome.sensors_alone = result.sensors_alone
        decide(state.rules, outcome, chances, result.rarity, not result.informed)
        outcome.ask = NO_BUDGET
    if operations & PREDICT or operations & (LEARN | REMEMBERED) == LEARN:
        count_reading(board, outcome, chances)
        check_reading(checks, board.totals, row, outcome.prediction if operations & PREDICT else label, outcome.foreign)
    if operations & LEARN:
        _ask_model(link, row, label, LEARN if operations & PREDICT else operations, True)
        note_class(checks, board.totals, row, label)
    if operations & SCORE and outcome.prediction >= 0:
        score(board, outcome, chances, label)
        check_score(checks, board.totals, board.strata)
    if operations & (SCORE | LEARN):
        count_label(board, label)
    if operations & (SCORE | LEARN | MISSED):
        check_label(checks, operations & MISSED != 0)


@kernel
def _ask_model(link: Link, row: np.ndarray, label: int, operations: int, with_memo: bool) -> Result:
    link.step[0, LABEL], link.step[0, OPERATIONS] = label, operations
    chances = address_of(row, link.values + OUTCOME_WORDS)
    link.idle = _call(
        link.entry,
        (
            link.engine,
            link.step,
            _floats_at(address_of(row, 0), 1, link.values),
            row[:0],
            _floats_at(chances, 1, link.classes),
            _memos_at(chances + 8 * link.classes, with_memo, link.memos),
            link.idle,
        ),
    )
    return result_at(link.result)
