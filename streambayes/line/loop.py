"""The line's compiled loop. It takes each step through every stage before the next, so batching changes nothing."""

import numpy as np
from numba import float64, int16, int64

from streambayes.compiled.jit import SoleEntry, hold_gil, kernel, release_gil
from streambayes.compiled.pointers import address_of, caller, table_finder
from streambayes.compiled.spans import SpanType
from streambayes.compiled.structs import Struct, finder, own, whole, wholes
from streambayes.line.deciding.asking import Asker, choose
from streambayes.line.deciding.policy import Rules, decide
from streambayes.line.deciding.purity import NAMES_CHECKED_EVERY, Purity, check_candidate, sift
from streambayes.line.health.checks import Checks, check_label, check_reading, check_score, check_values, note_class
from streambayes.line.health.labels.contradictions import GROWN, note_learned
from streambayes.line.health.labels.selection import note_reading
from streambayes.line.health.repairs import (
    ask_for_survey,
    is_blind,
    repair_to_learn,
    screen,
    to_predict,
    try_correction,
)
from streambayes.line.intake.bounds import Bounds, clean
from streambayes.line.predictions import OUTCOME_WORDS, Outcome
from streambayes.line.scoring.scoreboard import Scoreboard, count_label, count_reading, score
from streambayes.line.steps import CORRECTED, IF_ASKED, MISSED, SCORE
from streambayes.line.teaching import DOUBTED, Teaching, admit_label
from streambayes.line.unlabelled import Unlabelled, keep, next_to_learn
from streambayes.models.entry import LONG_RUN, SIGNATURE, Result, result_at
from streambayes.models.steps import LABEL, LATE, LEARN, ONE_SIDED, OPERATIONS, PREDICT, REMEMBERED, ROW, UNLABELLED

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
    purity = own(Purity)
    asker = own(Asker)
    board = own(Scoreboard)
    checks = own(Checks)
    teaching = own(Teaching)
    unlabelled = own(Unlabelled)


_state_at, _outcome_at = finder(LineState), finder(Outcome)
_floats_at, _memos_at, _call = table_finder(float64), table_finder(int16), caller(SIGNATURE)


def _run(address: int, steps: np.ndarray, rows: np.ndarray, start: int) -> int:
    """Takes the steps from `start` on, and returns where it stopped: at their end, or where Python is needed."""
    state = _state_at(address)
    slow = len(steps) - start >= LONG_RUN or state.link.values * state.link.classes >= _LARGE_MODEL
    thread = release_gil() if slow else 0
    step = start
    while step < len(steps) and not state.checks.changed and not state.teaching.calls:
        _take(state, rows[steps[step, ROW]], steps[step, LABEL], steps[step, OPERATIONS])
        step += 1
    if thread:
        hold_gil(thread)
    return step


run = SoleEntry(_run, (int64, SpanType(int64, 2), SpanType(float64, 2), int64))


@kernel
def _take(state: LineState, row: np.ndarray, label: int, operations: int) -> None:
    link, board, checks, teaching = state.link, state.board, state.checks, state.teaching
    outcome = _outcome_at(address_of(row, link.values))
    chances = row[link.values + OUTCOME_WORDS :]
    if operations & IF_ASKED and outcome.ask <= 0:
        return
    if operations & CORRECTED:
        if outcome.scored and outcome.lesson != DOUBTED:
            check_candidate(state.purity, state.rules, outcome, chances, outcome.label, -1)
        _teach(state, row, outcome, label, operations)
        if outcome.scored and outcome.lesson != DOUBTED:
            check_candidate(state.purity, state.rules, outcome, chances, label, 1)
        return
    repairs, is_new = checks.repairs, operations & PREDICT or operations & (LEARN | REMEMBERED) == LEARN
    if operations & (PREDICT | LEARN):
        board.invalid_values += clean(state.bounds, row, checks.gaps)
    if is_new:
        check_values(checks, row, board.totals.readings)
    if operations & PREDICT:
        needs_memo = not operations & LEARN or teaching.contradictions.evidence > 0
        result = _ask_model(
            link, to_predict(repairs, row), row, chances, label, PREDICT | LATE * teaching.late, needs_memo
        )
        outcome.revision, outcome.rarity = teaching.revision, result.rarity
        if teaching.stacked and result.prediction >= 0:
            note_reading(teaching.selection, chances, result.prediction)
        outcome.prediction, outcome.known = result.prediction, result.known
        outcome.sensors_alone = result.sensors_alone
        outcome.left_out = repairs.left_out
        blind = not result.informed or (state.rules.fallback >= 0 and is_blind(repairs, row))
        decide(state.rules, outcome, chances, 0.0 if state.bounds.outside else result.rarity, bool(blind))
        choose(state.asker, outcome, chances, result.rarity)
        checks.changed |= sift(state.purity, state.rules, outcome, chances, teaching.contradictions.learned)
    if is_new:
        screen(repairs, row, result_at(link.result).typicality if operations & PREDICT else 0.5, board.totals.readings)
        count_reading(board, outcome, chances)
        outcome.number = board.totals.readings
        checks.changed |= len(state.purity.bins) > 0 and outcome.number % NAMES_CHECKED_EVERY == 0
        check_reading(checks, board.totals, row, outcome.prediction if operations & PREDICT else label, outcome.foreign)
    if operations & (PREDICT | LEARN) == PREDICT and outcome.prediction >= 0:
        keep(state.unlabelled, checks, teaching, row, outcome, chances[outcome.prediction], result_at(link.result).odd)
    if operations & LEARN:
        repair_to_learn(repairs, row, outcome.number - 1, label, board.totals.readings)
        _teach(state, row, outcome, label, operations)
    if operations & SCORE and outcome.prediction >= 0:
        score(board, outcome, chances, label)
        outcome.scored = board.totals.scored
        if outcome.lesson != DOUBTED:
            check_candidate(state.purity, state.rules, outcome, chances, label, 1)
        try_correction(repairs, outcome.number - 1, outcome.prediction == label)
        check_score(checks, board)
    if operations & (SCORE | LEARN):
        count_label(board, label, outcome.lesson != 0)
        checks.changed |= outcome.lesson != 0 and ask_for_survey(repairs, board.seen[label])
    if operations & (SCORE | LEARN | MISSED):
        check_label(checks, operations & MISSED != 0)
    checks.changed |= repairs.due <= board.totals.readings


@kernel
def _teach(state: LineState, row: np.ndarray, outcome: Outcome, label: int, operations: int) -> None:
    """Has the label checked against its reading's prediction, and learned unless it is doubted."""
    link, teaching, totals = state.link, state.teaching, state.board.totals
    chances, revision, rarity = row[link.values + OUTCOME_WORDS :], outcome.revision, outcome.rarity
    remembered = 0 if operations & PREDICT else operations & REMEMBERED
    if not outcome.known or revision < teaching.replaced_at or outcome.number < state.checks.repairs.changed_at:
        # There is no prediction, or it was made by another model or with a sensor that has since been repaired.
        chances, revision, remembered, idle = teaching.chances, teaching.revision, 0, link.idle
        rarity = _ask_model(link, address_of(row, 0), row, chances, label, PREDICT | LATE, True).rarity
        link.idle = idle
    outcome.label, teaching.contradictions.rarity = label, rarity
    memo = _memos_at(address_of(row, link.values + OUTCOME_WORDS + link.classes), 1, link.memos)[0]
    lesson = admit_label(teaching, row, outcome, chances, memo, revision)
    if lesson:
        if operations & ONE_SIDED and teaching.contradictions.learned[label] >= GROWN:
            lesson = outcome.lesson = lesson | ONE_SIDED * teaching.stacked
        outcome.lesson |= _ask_model(
            link, address_of(row, 0), row, teaching.selection.mix, label, lesson | remembered, True
        ).receipt
        note_learned(teaching.contradictions, outcome, teaching.revision)
        named = len(state.rules.offered) + len(state.purity.bins) > 0  # Whether some setting may name this class.
        state.checks.changed |= named and teaching.contradictions.learned[label] == 1
        note_class(state.checks, totals, row, label)
        _teach_unlabelled(state, row, chances)
        teaching.calls = totals.readings + teaching.serial >= teaching.checkpoint_due
        teaching.attention |= teaching.calls


@kernel
def _teach_unlabelled(state: LineState, row: np.ndarray, chances: np.ndarray) -> None:
    kept = state.unlabelled
    for _ in range(kept.end - kept.first):
        place = next_to_learn(kept, state.checks, state.teaching, state.board.totals.readings)
        if place < 0:
            break
        values, guess = address_of(kept.values[place], 0), kept.guesses[place].label
        _ask_model(state.link, values, row, chances, guess, UNLABELLED, False)


@kernel
def _ask_model(
    link: Link, values: int, row: np.ndarray, chances: np.ndarray, label: int, operations: int, memo: bool
) -> Result:
    link.step[0, LABEL], link.step[0, OPERATIONS] = label, operations
    link.idle = _call(
        link.entry,
        (
            link.engine,
            link.step,
            _floats_at(values, 1, link.values),
            row[:0],
            _floats_at(address_of(chances, 0), 1, link.classes),
            _memos_at(address_of(row, link.values + OUTCOME_WORDS + link.classes), memo, link.memos),
            link.idle,
        ),
    )
    return result_at(link.result)
