"""Two small detectors: of a silence that is too long, and of a share that rose."""

import math

from streambayes.compiled.jit import kernel
from streambayes.compiled.structs import Struct, real, whole

_FIRST_BLOCKS = 4


class Silence(Struct):
    """Times a sensor's runs of equal values, or the readings between two labels."""

    run = real()
    longest = real()
    changes = real()


class Share(Struct):
    """Follows the share of wrong predictions, or of foreign objects, block by block."""

    expected = real(stored=False)
    """A share up to this is no rise."""
    hits = real()
    """In the block so far."""
    risen = whole()
    seen = real()
    """The blocks behind `usual` and `variance`."""
    usual = real()
    variance = real()
    latest = real()
    excess = real()
    """The CUSUM, or while risen the ordinary blocks in a row."""

    def start_from(self, other: Share | None) -> None:
        """Takes the latest level of `other` as the usual one. With `None`, it rests."""
        self.risen, self.excess, self.seen = 0, 0.0, _FIRST_BLOCKS if other else 0
        if other:
            self.usual, self.latest, self.variance = other.latest, other.latest, other.variance


@kernel
def silence_limit(silence: Silence, least: float) -> float:
    """How long a silence must be for an alarm."""
    return max(least, 5 * silence.longest)


@kernel
def end_run(silence: Silence, least: float) -> None:
    """Long silences that keep coming back raise the limit, step by step. A single one is soon forgotten."""
    silence.changes += 1
    if silence.run > 0 or silence.longest > 1:
        silence.longest = max(0.9998 * silence.longest, min(silence.run, silence_limit(silence, least)))
        silence.run = 0.0


@kernel
def judge_shares(share: Share, since: Share, size: float, slack: float) -> bool:
    """Gives the block to `since` too, unless that rests."""
    since.hits = share.hits
    return (since.seen > 0 and _judge_share(since, size, slack)) | _judge_share(share, size, slack)


@kernel
def _judge_share(share: Share, size: float, slack: float) -> bool:
    """Ends a block of `size`, and returns whether `risen` has changed.

    This is Page's CUSUM, scaled by how much blocks usually differ. A rise under `slack` never counts.
    """
    now, share.hits = share.hits / size, 0.0
    share.latest = now if share.seen == 0 else (share.latest + now) / 2
    usual = max(share.usual, share.expected)
    spread = math.sqrt(max(share.variance, usual * (1 - usual) / size))
    allowed, enough = max(slack, 0.8 * spread), max(6.5 * slack, 9.5 * spread)
    if share.risen:
        share.excess = share.excess + 1 if share.latest < usual + allowed else 0.0
        if share.excess >= 5:
            share.risen, share.excess = 0, 0.0
        return not share.risen
    step = now - share.usual
    if share.seen >= _FIRST_BLOCKS:
        share.excess = max(0.0, share.excess + now - usual - allowed)
        if share.excess > enough:
            share.risen, share.excess = 1, 0.0
            return True
        if share.excess > enough / 2:  # A rise may have begun, and must not become usual before it is reported.
            return False
        step = min(step, max(2 * slack, 2.5 * spread) + usual - share.usual)
    share.seen += 1
    rate = max(2 / (share.seen + 1), 0.01)  # Later blocks count for more, since a model begins by erring often.
    share.usual += rate * step
    share.variance = (1 - rate) * (share.variance + rate * step * step)
    return False
