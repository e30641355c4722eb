"""Two small detectors, each kept in a row of floats: of a silence that is too long, and of a share that rose."""

import math

import numpy as np

from streambayes.compiled.jit import kernel

# The fields of a silence: a sensor's run of equal values, or the readings between two labels.
RUN, LONGEST, CHANGES, QUIET_FIELDS = range(4)

# The fields of a share: that of wrong predictions, or of foreign objects.
RISEN, SEEN, USUAL, VARIANCE, LATEST, EXCESS, LASTED, SHARE_FIELDS = range(8)

_ACCEPTED_AFTER = 100


@kernel
def patience(quiet: np.ndarray, least: float) -> float:
    """How long a silence must be for an alarm."""
    return max(least, 5 * quiet[LONGEST])


@kernel
def end_run(quiet: np.ndarray, least: float) -> None:
    """Long silences that keep coming back become a habit, step by step. One fault is soon forgotten."""
    quiet[CHANGES] += 1
    if quiet[RUN] > 0 or quiet[LONGEST] > 1:
        quiet[LONGEST] = max(0.9998 * quiet[LONGEST], min(quiet[RUN], patience(quiet, least)))
        quiet[RUN] = 0.0


@kernel
def judge_share(share: np.ndarray, hits: float, size: float, expected: float, slack: float) -> None:
    """Page's CUSUM over blocks of `size`, scaled by how much they usually differ. A rise under `slack` never counts."""
    now = hits / size
    share[LATEST] = now if share[SEEN] == 0 else (share[LATEST] + now) / 2
    usual = max(share[USUAL], expected)
    spread = math.sqrt(max(share[VARIANCE], usual * (1 - usual) / size))
    allowed, enough = max(slack, 0.8 * spread), max(6.5 * slack, 9.5 * spread)
    if share[RISEN]:
        share[LASTED] += 1
        share[EXCESS] = share[EXCESS] + 1 if share[LATEST] < usual + allowed else 0.0
        if share[LASTED] >= _ACCEPTED_AFTER:
            share[SEEN] = 0.0
        if share[EXCESS] >= 5 or share[SEEN] == 0:
            share[RISEN] = share[EXCESS] = share[LASTED] = 0.0
        return
    step = now - share[USUAL]
    if share[SEEN] >= 4:
        share[EXCESS] = max(0.0, share[EXCESS] + now - usual - allowed)
        if share[EXCESS] > enough:
            share[RISEN], share[EXCESS] = 1.0, 0.0
            return
        if share[EXCESS] > enough / 2:  # A rise may have begun, and must not become usual before it is told.
            return
        step = min(step, max(2 * slack, 2.5 * spread) + usual - share[USUAL])
    share[SEEN] += 1
    rate = max(2 / (share[SEEN] + 1), 0.01)  # Later blocks count for more, since a model begins by erring often.
    share[USUAL] += rate * step
    share[VARIANCE] = (1 - rate) * (share[VARIANCE] + rate * step * step)
