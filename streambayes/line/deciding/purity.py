"""Holds each bin at its least purity, with the highest yield.

A *candidate* is a reading that would go to a bin if purity did not matter. A bin takes the surest of its candidates,
down to the threshold at which the expected share of strays meets its allowance. The probabilities of all candidates
say where that is, and the labels calibrate them. Each bin also keeps an account of what it took: while that holds more
strays than the target allows, or may hold them, the allowance is smaller.
"""

import math

import numpy as np

from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.structs import Struct, real, reals, records, whole
from streambayes.line.deciding.calibration import LEVERS, Curve, refit, stray_rate
from streambayes.line.deciding.policy import Rules, intended
from streambayes.line.deciding.ranking import GRADES, Grade, sureness
from streambayes.line.predictions import ASKED_FOR_DOUBT, BY_COST, BY_PREDICTION, BY_PURITY, Outcome

_REVIEW_EVERY = 16
"""In a bin's candidates."""
_MEMORY = 1000.0
"""The candidates, and the labels, that a bin remembers."""
_ACCOUNT_MEMORY = 100.0
"""In allowed strays."""
_FADE = 0.9
_HALVING_DEBT = 25.0
"""With this many strays too many, the allowance is halved."""
_MARGIN = 1.0
"""The account assumes this many standard deviations more strays than it expects in the unlabelled readings."""
_WORSE, _BETTER = 3.5, 1.5
"""The log-likelihood ratios at which the strays have tripled or fallen to a third, and old labels count half."""
_LEAST_SHARE = 0.08
"""A bin that can take less of its candidates is closed: too few labels would come to check them."""
_PATIENCE, _RELIEF = 500, 24
"""A target is out of reach when the bin has turned away this many candidates, less `_RELIEF` for each that it took.
So it also counts when the bin is open, but the new candidates are too doubtful for its threshold."""
_IMPURE = 6.5
"""The log-likelihood ratio at which a bin has four times the strays that its target allows."""
_CHECKED, _UNCHECKED, _FEW_TESTS = 2.0, 10.0, 0.05
"""A target counts as checked once the bin's labelled items could hold two allowed strays. Before that it raises an
alarm, if all its items could hold ten and under this share of them have labels."""
NAMES_CHECKED_EVERY = 1000
"""In readings. From the first time on, a target for a class that the model lacks raises an alarm."""
CLOSED = float(GRADES)


class Bin(Struct):
    target = real()
    """0 for an action that is not held."""
    threshold = real(CLOSED)
    candidates = whole()

    taken = real()
    """The account: the readings taken, and the known strays among them. `Purity.unchecked` has the rest."""
    strays = real()
    fadings = whole()
    """How often the account has faded."""

    floor = real()
    """The share of strays among sure candidates that the curve does not explain."""
    worse = real()
    """Two CUSUMs of the labels against the curve."""
    better = real()

    best = real()
    """The estimated purity of the surest candidates."""
    turned_away = whole()
    unreachable = whole()

    sent = whole()
    """The readings taken since the target was set, and those of them that have labels."""
    tested = whole()
    unproven = whole()
    excess = real()
    """A CUSUM of those labels against the target."""
    impure = whole()


class Purity(Struct):
    """Every line keeps `ranking`, so that replay can show the trade-off and a target can be set later.

    The other arrays have a row for each action only while the line has `min_purity`.
    """

    ranking = records(Grade, "actions", "sureness")
    bins = records(Bin, "held_bins")
    curves = records(Curve, "held_bins")
    recent = records(Grade, "held_bins", "sureness")
    unchecked = reals("held_bins", "sureness")
    """The readings in the account that have no label."""
    shared = records(Curve, "holding")
    all_recent = records(Grade, "holding", "sureness")
    rates = reals("sureness", stored=False)

    def pool_evidence(self) -> None:
        """For a running line that gets its first target: the shared curve starts from all bins' labels so far."""
        for name in ("labelled", "strays"):
            self.all_recent[0][name] = np.cumsum(self.ranking[name], axis=0)[-1]

    def hold(self, targets: list[float]) -> None:
        """A bin whose target is new starts from the whole run's evidence, with an empty account."""
        if not len(self.bins):
            return
        for action in np.flatnonzero(self.bins["target"] != targets).tolist():
            fadings = self.bins[action]["fadings"] + 10_000  # Labels of earlier readings get no weight in the account.
            self.bins[action], self.recent[action], self.unchecked[action] = Bin.blank(), self.ranking[action], 0
            self.bins[action]["target"], self.bins[action]["fadings"] = targets[action], fadings


def sizes(actions: int, holding: bool) -> dict[str, int]:
    return {"sureness": GRADES, "held_bins": actions * holding, "holding": int(holding)}


@inlined
def sift(purity: Purity, rules: Rules, outcome: Outcome, chances: np.ndarray, learned: np.ndarray) -> bool:
    """Sends a candidate that is too doubtful to the fallback. Returns whether an alarm has changed.

    `learned` has the model's count of labelled readings for each class.
    """
    action = outcome.decision
    if not _is_candidate(outcome) or rules.owners[action] < 0:
        return False
    position = sureness(chances[rules.owners[action]])
    if not outcome.foreign:
        purity.ranking[action, int(position)].readings += 1
    if not len(purity.bins) or not purity.bins[action].target:
        return False
    return _hold(purity, rules, outcome, position, learned)


@kernel
def _hold(purity: Purity, rules: Rules, outcome: Outcome, position: float, learned: np.ndarray) -> bool:
    action = outcome.decision
    held = purity.bins[action]
    if not outcome.foreign:
        purity.recent[action, int(position)].readings += 1
        if held.candidates < _REVIEW_EVERY or held.candidates % _REVIEW_EVERY == 0:
            _review(purity, action, learned)
        held.candidates += 1
        held.turned_away = max(0, min(_PATIENCE, held.turned_away + (1 if position < held.threshold else -_RELIEF)))
    if outcome.foreign or position < held.threshold:
        outcome.decision, outcome.reason = rules.fallback, BY_PURITY
    else:
        held.taken, held.sent = held.taken + 1, held.sent + 1
        purity.unchecked[action, int(position)] += 1
        outcome.fadings = held.fadings
    return _set_alarms(held)


@kernel
def _set_alarms(held: Bin) -> bool:
    """Returns whether one has changed."""
    before, allowed = (held.unreachable, held.unproven, held.impure), 1 - held.target
    held.unreachable = held.turned_away > 0 if held.unreachable else held.turned_away >= _PATIENCE
    seldom_tested = held.sent * allowed >= _UNCHECKED and held.tested < _FEW_TESTS * held.sent
    held.unproven = held.tested * allowed < _CHECKED and (held.unproven != 0 or seldom_tested)
    if held.unreachable:  # No more labels can come to clear the bin.
        held.excess = 0.0
    held.impure = held.excess > 0 if held.impure else held.excess >= _IMPURE
    return before != (held.unreachable, held.unproven, held.impure)


@inlined
def _is_candidate(outcome: Outcome) -> bool:
    return outcome.reason == BY_PREDICTION or outcome.reason == BY_COST


@inlined
def check_candidate(purity: Purity, rules: Rules, outcome: Outcome, chances: np.ndarray, label: int, sign: int) -> None:
    """Takes a scored reading's label as evidence. With the `sign` -1, takes it back for a correction."""
    action = intended(rules, outcome, chances) if outcome.reason == BY_PURITY else outcome.decision
    candidate = _is_candidate(outcome) or outcome.reason == BY_PURITY
    if not candidate or outcome.foreign or action < 0 or rules.owners[action] < 0:
        return
    grade, stray = int(sureness(chances[rules.owners[action]])), label != rules.owners[action]
    _count(purity.ranking[action, grade], stray, sign)
    if len(purity.bins) and purity.bins[action].target:
        _check_held(purity, outcome, action, grade, stray, sign)


@kernel
def _check_held(purity: Purity, outcome: Outcome, action: int, grade: int, stray: bool, sign: int) -> None:
    held = purity.bins[action]
    _count(purity.recent[action, grade], stray, sign)
    _count(purity.all_recent[0, grade], stray, sign)
    rate = min(1.0, stray_rate(purity.curves[action], grade) + held.floor)
    if outcome.fadings >= 0:
        weight = sign * _FADE ** float(max(held.fadings - outcome.fadings, 0))
        purity.unchecked[action, grade] = max(0.0, purity.unchecked[action, grade] - weight)
        held.strays += weight * stray
        if weight:
            allowed = max(1 - held.target, rate if outcome.ask == ASKED_FOR_DOUBT else 0.0)
            evidence = sign * (stray * math.log(4) - math.log(1 + 3 * allowed))
            held.tested, held.excess = held.tested + sign, max(0.0, min(held.excess + evidence, _IMPURE + 1))
    held.worse = max(0.0, held.worse + sign * (stray * math.log(3) - math.log(1 + 2 * rate)))
    held.better = max(0.0, held.better - sign * (stray * math.log(3) + math.log(1 - 2 * rate / 3)))
    if sign > 0 and (held.worse > _WORSE or held.better > _BETTER):
        held.worse = held.better = 0.0
        _fade_labels(purity.recent[action], 0.5)
        _fade_labels(purity.all_recent[0], 0.5 ** (1 / outcome.known))


@inlined
def _count(grade: Grade, stray: bool, sign: int) -> None:
    grade.labelled = max(0.0, grade.labelled + sign)
    grade.strays = min(grade.labelled, max(0.0, grade.strays + sign * stray))


@kernel
def _review(purity: Purity, action: int, learned: np.ndarray) -> None:
    """Sets a bin's threshold anew."""
    held, curve, grades, rates = purity.bins[action], purity.curves[action], purity.recent[action], purity.rates
    allowed = 1 - held.target
    candidates = _forget(purity, action)
    refit(curve, grades, purity.shared[0], purity.all_recent[0])
    labelled = strays = expected = 0.0
    for grade in range(GRADES):
        rates[grade] = stray_rate(curve, grade)
        if rates[grade] < allowed:
            labelled, strays = labelled + grades[grade].labelled, strays + grades[grade].strays
            expected += grades[grade].labelled * rates[grade]
    held.floor = max(0.0, strays - expected - math.sqrt(expected + 0.25)) / (labelled + 1 / allowed)
    known = 0.0
    for count in learned:
        known += count
    unforeseen = 0.12 / (known + 1)  # A young model has not seen all that can come, however sure it is.
    for grade in range(GRADES):
        rates[grade] = min(1.0, rates[grade] + held.floor + unforeseen)

    allowance = allowed / (1 + _debt(held, curve, purity.unchecked[action], rates) / _HALVING_DEBT)
    held.threshold = CLOSED
    taken = strays = slack = 0.0
    for grade in range(GRADES - 1, -1, -1):
        taken, strays = taken + grades[grade].readings, strays + grades[grade].readings * rates[grade]
        if taken < _LEAST_SHARE * candidates:
            continue
        if held.threshold == CLOSED:  # A debt alone closes no bin, since only what it takes can repay it.
            held.best = 1 - max(strays / taken, _seen_strays(grades, candidates, strays / taken))
            allowance = max(allowance, min(allowed, 1.1 * strays / taken))
        before, slack = slack, allowance * taken - strays
        if slack < 0:
            held.threshold -= before / (before - slack)
            break
        held.threshold = grade


@kernel
def _seen_strays(grades: np.ndarray, candidates: float, expected: float) -> float:
    """Their share in the labels of the surest fifth, where the `expected` share counts for 20 labels."""
    readings, labelled, strays = 0.0, 20.0, 20 * expected
    for grade in range(GRADES - 1, -1, -1):
        if readings < candidates / 5:
            readings += grades[grade].readings
            labelled, strays = labelled + grades[grade].labelled, strays + grades[grade].strays
    return strays / labelled


@kernel
def _debt(held: Bin, curve: Curve, unchecked: np.ndarray, rates: np.ndarray) -> float:
    """The strays that the bin may hold beyond its target. Credit lapses: a pure lot does not excuse the next one."""
    expected = lever = 0.0
    for grade in range(GRADES):
        expected += unchecked[grade] * rates[grade]
        lever += unchecked[grade] * rates[grade] * LEVERS[grade]
    variance = expected * (1 + expected * curve.level_variance + 2 * lever * curve.covariance)
    variance += lever * lever * curve.slope_variance
    debt = held.strays + expected + _MARGIN * math.sqrt(max(variance, 0.0)) - (1 - held.target) * held.taken
    held.strays -= min(debt, 0.0)
    return max(debt, 0.0)


@kernel
def _forget(purity: Purity, action: int) -> float:
    """Fades each memory that is full. Returns the candidates that the bin remembers."""
    held, grades = purity.bins[action], purity.recent[action]
    candidates = labels = all_labels = 0.0
    for grade in range(GRADES):
        candidates, labels = candidates + grades[grade].readings, labels + grades[grade].labelled
        all_labels += purity.all_recent[0, grade].labelled
    if labels > _MEMORY:
        _fade_labels(grades, _FADE * _MEMORY / labels)
    if all_labels > _MEMORY:
        _fade_labels(purity.all_recent[0], _FADE * _MEMORY / all_labels)
    if held.taken * (1 - held.target) > _ACCOUNT_MEMORY:
        held.taken, held.strays, held.fadings = _FADE * held.taken, _FADE * held.strays, held.fadings + 1
        for grade in range(GRADES):
            purity.unchecked[action, grade] *= _FADE
    if candidates <= _MEMORY:
        return candidates
    for grade in range(GRADES):
        grades[grade].readings *= _FADE * _MEMORY / candidates
    return _FADE * _MEMORY


@kernel
def _fade_labels(grades: np.ndarray, kept: float) -> None:
    for grade in range(GRADES):
        grades[grade].labelled *= kept
        grades[grade].strays *= kept
