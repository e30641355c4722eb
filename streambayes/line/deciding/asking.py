"""Which readings the lab should label: mostly those nearest a border between classes, and some drawn by lot.

Each reading earns the budget's share of a label, and asking spends a whole one. So the line is within its budget at
every moment. The lots keep the estimates honest, and find the faults of which the model is sure.
"""

import math

import numpy as np

from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.structs import Struct, real, reals, whole
from streambayes.line.deciding.ranking import GRADES, position_of, rough_log2
from streambayes.line.predictions import ASKED_BY_LOT, ASKED_FOR_DOUBT, BLIND, NO_BUDGET, NOT_ASKED, Outcome

_BY_LOT = 0.2
"""The share of the budget that goes to a random sample."""
_MOST_SAVED = 8.0
"""In labels. It bounds a burst of requests."""
_MEMORY = 16.0
"""The margins are remembered for as many readings as earn this many labels."""


class Asker(Struct):
    budget = real(stored=False)
    readings = whole()
    saved = real()
    """Labels earned and not yet spent."""
    lots = whole()
    """Lots that were drawn and not yet paid for."""
    foreign_last = whole()
    margins = reals("margins")
    """The latest readings by the grade of their margin."""
    remembered = real()


def sizes(asking: bool) -> dict[str, int]:
    return {"margins": GRADES * asking}


@inlined
def choose(asker: Asker, outcome: Outcome, chances: np.ndarray, rarity: float) -> None:
    outcome.ask = NO_BUDGET
    if asker.budget:
        _spend(asker, outcome, chances, rarity)


@kernel
def _spend(asker: Asker, outcome: Outcome, chances: np.ndarray, rarity: float) -> None:
    asker.readings += 1
    asker.saved = min(asker.saved + asker.budget, _MOST_SAVED + asker.lots)
    asker.lots += _random(2 * asker.readings) < _BY_LOT * asker.budget
    rank = _rank(asker, outcome, chances, rarity)
    wanted = rank < 2 * asker.budget * (asker.saved - asker.lots)  # Savings lower the bar, so the budget gets spent.
    if wanted and asker.saved >= 1 + asker.lots:
        outcome.ask, asker.foreign_last = ASKED_FOR_DOUBT, outcome.foreign
    elif asker.lots and asker.saved >= 1:
        outcome.ask, asker.lots = ASKED_BY_LOT, asker.lots - 1
    else:
        outcome.ask = NOT_ASKED
    asker.saved -= outcome.ask != NOT_ASKED


@kernel
def _rank(asker: Asker, outcome: Outcome, chances: np.ndarray, rarity: float) -> float:
    """The share of the latest readings that had more to teach."""
    if outcome.reason == BLIND:
        return np.inf
    if outcome.prediction < 0 or (outcome.foreign and not asker.foreign_last):  # It may be of a new class.
        return 0.0
    second = 0.0
    for label in range(outcome.known):
        second = max(second, chances[label]) if label != outcome.prediction else second
    margin = rough_log2(chances[outcome.prediction]) - rough_log2(second)
    margin *= math.sqrt(math.sqrt(rarity))  # The model is less reliable far from what it has learned.
    grade, margins = int(position_of(4 * margin - 3)), asker.margins
    if asker.remembered * asker.budget > _MEMORY:
        asker.remembered *= 0.75
        for each in range(GRADES):
            margins[each] *= 0.75
    margins[grade] += 1
    asker.remembered += 1
    narrower = margins[grade] * _random(2 * asker.readings + 1)
    for each in range(grade):
        narrower += margins[each]
    return narrower / asker.remembered


@inlined
def _random(count: int) -> float:
    """From 0 to 1, by the SplitMix64 generator. A fixed stride could keep step with a pattern on the belt."""
    bits = np.uint64(count) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (bits >> np.uint64(11)) * 2.0**-53
