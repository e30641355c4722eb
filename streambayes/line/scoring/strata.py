"""All readings and their labels, counted by decision and by how they were chosen for the lab.

Within one of these strata the labelled readings are a fair sample, even if some decisions are inspected more than
others. `estimates.py` works out the scores of the whole belt from them.
"""

import numpy as np

from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.structs import Struct, real, records, whole, wholes
from streambayes.line.predictions import NO_BUDGET, Outcome

GROUPS = 4
UNBUDGETED, POOL, CHOSEN, DRAWN = range(GROUPS)
"""A reading's group is `outcome.ask - NO_BUDGET`. Those that were `DRAWN` from the `POOL` at random count in both."""


class Stratum(Struct):
    readings = whole()
    expected_right = real()
    """The sum of the predicted class's probability."""
    expected_own = real()
    """The same for the class whose bin the decision is."""
    labelled = whole()
    labelled_right = real()
    """`expected_right` of the labelled readings."""
    labelled_own = real()
    right = whole()


class Block(Struct):
    """What the accuracy alarm keeps of a stratum."""

    readings = whole()
    """This and the next three are the stratum's sums when the block began."""
    expected = real()
    labelled = whole()
    surplus = real()
    """The right predictions, less those that were expected."""
    lately = real()
    """The latest readings, and their expected right predictions."""
    lately_expected = real()


class Strata(Struct):
    """A slot is a decision's code plus 1, so that slot 0 holds the readings with no decision.

    A line that has never had a label budget has only the first group.
    """

    decisions = wholes("slots_of_actions")
    """Also counts the readings that had no prediction."""
    counts = records(Stratum, "groups", "slots_of_actions")
    labels = wholes("groups", "slots_of_actions", "classes")
    owners = wholes("slots_of_actions", stored=False)
    """The class whose bin each slot is, or -1."""

    earlier = records(Stratum, "two", "groups", "slots_of_actions")
    """`counts` at the last two times that a window of labels was full, the older first."""
    labels_since = whole()
    blocks = records(Block, "groups", "slots_of_actions")


def sizes(actions: int, asking: bool) -> dict[str, int]:
    return {"slots_of_actions": actions + 1, "groups": GROUPS if asking else 1, "two": 2}


@inlined
def _own_chance(strata: Strata, outcome: Outcome, chances: np.ndarray) -> float:
    owner = strata.owners[outcome.decision + 1]
    return chances[owner] if owner >= 0 else 0.0


@inlined
def count_decision(strata: Strata, outcome: Outcome, chances: np.ndarray) -> None:
    slot, group = outcome.decision + 1, outcome.ask - NO_BUDGET
    strata.decisions[slot] += outcome.revision > 0  # A reading that is only learned has none.
    while outcome.prediction >= 0 and group >= 0:
        stratum = strata.counts[group, slot]
        stratum.readings += 1
        stratum.expected_right += chances[outcome.prediction]
        stratum.expected_own += _own_chance(strata, outcome, chances)
        group = POOL if group == DRAWN else -1


@inlined
def count_scored(strata: Strata, outcome: Outcome, chances: np.ndarray, label: int, window: int) -> None:
    slot, group = outcome.decision + 1, outcome.ask - NO_BUDGET
    while group >= 0:
        stratum = strata.counts[group, slot]
        stratum.labelled += 1
        stratum.labelled_right += chances[outcome.prediction]
        stratum.labelled_own += _own_chance(strata, outcome, chances)
        stratum.right += outcome.prediction == label
        strata.labels[group, slot, label] += 1
        group = POOL if group == DRAWN else -1
    strata.labels_since += 1
    if strata.labels_since >= window:
        strata.labels_since = 0
        for group in range(len(strata.counts)):
            for slot in range(len(strata.decisions)):
                strata.earlier[0, group, slot] = strata.earlier[1, group, slot]
                strata.earlier[1, group, slot] = strata.counts[group, slot]


@kernel
def estimate_block(strata: Strata, size: int) -> tuple[float, float]:
    """The belt's share of errors over the last `size` labels, and the size of a random sample that would tell as much.

    Each stratum has the errors that its probabilities expect, corrected by its labels in the block, or else by all
    that it has had. Labels may come in a batch, with few readings between them: the earlier readings then stand in.
    """
    groups, slots = min(len(strata.counts), DRAWN), len(strata.decisions)
    new = held = 0.0
    for group in range(groups):
        for slot in range(slots):
            new += strata.counts[group, slot].readings - strata.blocks[group, slot].readings
            held += strata.blocks[group, slot].lately
    kept = max(0.0, 1 - new / max(size, held / 4))
    readings = right = squares = 0.0
    for group in range(groups):
        for slot in range(slots):
            stratum, block = strata.counts[group, slot], strata.blocks[group, slot]
            block.lately = kept * block.lately + (stratum.readings - block.readings)
            block.lately_expected = kept * block.lately_expected + (stratum.expected_right - block.expected)
            labelled, surplus = stratum.labelled - block.labelled, stratum.right - stratum.labelled_right
            correction = (surplus - block.surplus) / labelled if labelled > 0 else surplus / (stratum.labelled + 1)
            readings += block.lately
            right += block.lately_expected + block.lately * correction
            squares += block.lately * block.lately / max(labelled, 1)
            block.readings, block.expected = stratum.readings, stratum.expected_right
            block.labelled, block.surplus = stratum.labelled, surplus
    if not readings:
        return 0.0, 1.0
    return min(1.0, max(0.0, 1 - right / readings)), readings * readings / squares
