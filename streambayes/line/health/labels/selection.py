"""Notices when the labelled readings are no fair sample of the belt, as when only confirmed defects are reported.

The test compares the mean probabilities of the labelled readings with those of all readings, so a poor model does not
set it off. While it holds, the class shares are learned from all readings. The parts of the model that compare classes
learn only as many labels of each class as the belt's mix allows; the others teach just what their class looks like.
"""

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.structs import Struct, real, reals, records, whole
from streambayes.models.steps import BELT_SHARES, ONE_SIDED

SPANS = 2
_FAST, _SLOW = 24.0, 512.0
"""The memories of the two tests, in labels. The fast one finds a strong bias soon, and the slow one a weak one."""
_ON, _OFF = 4.0**2, 2.0**2
"""Squared standard errors."""
_BACKLOG = 8.0
_CALMING = 256.0
_TINY = 1e-100
"""Keeps fading sums away from denormal numbers, which are slow."""
_EXPECTED = 3.0
"""A class is short of labels only if a fair sample would have had this many."""


class Tally(Struct):
    """Fading sums for one class."""

    belt = real()
    """Of its probability over all readings."""
    squares = real()
    sampled = real()
    """Of its probability over the labelled readings."""
    labels = real()


class Span(Struct):
    readings = real()
    labels = real()
    squared_weights = real()
    owed = real(1.0)
    """The fading of the belt's sums waits for new readings, since a lab's sheet brings many labels at once."""
    biased = whole()


class Selection(Struct):
    coming = reals("classes")
    """Sums over the readings since the latest label."""
    coming_squares = reals("classes")
    readings = real()
    previous = whole(-1)
    repeats = real()
    """The share of predictions that repeat the one before."""
    backlog = real()
    """Roughly how many more readings than labels have come of late."""
    unrest = real()
    """How far the belt's own mix has changed of late. Labels that come late may differ from it by as much."""
    spans = records(Span, "spans")
    tallies = records(Tally, "spans", "classes")
    credits = reals("classes")
    """A label teaches the whole model once its class has a credit of 1."""
    mix = reals("classes", stored=False)
    """The classes' shares on the belt."""


@kernel
def note_reading(selection: Selection, chances: np.ndarray, prediction: int) -> None:
    coming, squares = selection.coming, selection.coming_squares
    for label in range(len(coming)):
        coming[label] += chances[label]
        squares[label] += chances[label] * chances[label]
    selection.readings += 1
    selection.repeats += ((prediction == selection.previous) + _TINY - selection.repeats) * (1 / _SLOW)
    selection.previous = prediction


@kernel
def select(selection: Selection, chances: np.ndarray, label: int, asked: bool, late: bool) -> int:
    """The operations that say how to learn a label. One that the line `asked` for is left out of the tests."""
    selection.backlog = max(0.0, (1 - 1 / _SLOW) * selection.backlog + selection.readings - 1)
    for span in range(SPANS):
        _add_readings(selection, span)
        if not asked:
            _add_label(selection, span, chances, label)
    selection.readings = 0.0
    for other in range(len(selection.coming)):
        selection.coming[other] = selection.coming_squares[other] = 0.0
    fast, slow = selection.spans[0], selection.spans[1]
    if selection.backlog < _BACKLOG or not fast.readings > 0:
        fast.biased = slow.biased = 0
        return 0
    selection.unrest *= 1 - 1 / _CALMING
    for other in range(len(selection.mix)):
        selection.mix[other] = selection.tallies[0, other].belt / fast.readings
        change = abs(selection.mix[other] - selection.tallies[1, other].belt / slow.readings)
        selection.unrest = max(selection.unrest, change)
    if asked:
        return BELT_SHARES
    for span in range(SPANS):
        selection.spans[span].biased = _bias(selection, span, late) > (_OFF if selection.spans[span].biased else _ON)
    if not (fast.biased or slow.biased):
        return 0
    selection.credits[label] += _allowed_share(selection, 0 if fast.biased else 1, label)
    if selection.credits[label] < 1:
        return BELT_SHARES | ONE_SIDED
    selection.credits[label] -= 1
    return BELT_SHARES


@kernel
def _add_readings(selection: Selection, index: int) -> None:
    span, tallies = selection.spans[index], selection.tallies[index]
    span.owed = max(span.owed * _kept(index), _TINY)
    if selection.readings:
        for label in range(len(tallies)):
            tally = tallies[label]
            tally.belt = _unless_tiny(tally.belt * span.owed + selection.coming[label])
            tally.squares = _unless_tiny(tally.squares * span.owed + selection.coming_squares[label])
        span.readings, span.owed = span.readings * span.owed + selection.readings, 1.0


@kernel
def _add_label(selection: Selection, index: int, chances: np.ndarray, label: int) -> None:
    span, tallies, kept = selection.spans[index], selection.tallies[index], _kept(index)
    for other in range(len(tallies)):
        tally = tallies[other]
        tally.sampled = _unless_tiny(tally.sampled * kept + chances[other])
        tally.labels = _unless_tiny(tally.labels * kept)
    tallies[label].labels += 1
    span.labels, span.squared_weights = span.labels * kept + 1, span.squared_weights * kept * kept + 1


@kernel
def _unless_tiny(total: float) -> float:
    """A class's sums stay 0 until it is learned, so they do not show when it was registered."""
    return 0.0 if total < _TINY else total


@kernel
def _kept(span: int) -> float:
    return 1 - 1 / (_SLOW if span else _FAST)


@kernel
def _bias(selection: Selection, index: int, late: bool) -> float:
    """The largest difference in a class's mean probability, in squared standard errors."""
    span, chance, largest = selection.spans[index], 0.0, 0.0
    noise = span.squared_weights / (span.labels * span.labels) + max(0.0, 0.5 / span.readings - 0.5 / span.labels)
    for tally in selection.tallies[index]:
        belt, sampled = tally.belt / span.readings, tally.sampled / span.labels
        variance = max(0.0, tally.squares / span.readings - belt * belt) + 2 * noise  # A rare class's mean is skewed.
        difference = max(0.0, abs(sampled - belt) - selection.unrest * late)
        largest, chance = max(largest, difference * difference / variance), chance + belt * belt
    in_runs = min(0.999, max(0.0, (selection.repeats - chance) / max(1 - chance, 0.01)))
    return largest / noise * (1 - in_runs) / (1 + in_runs)


@kernel
def _allowed_share(selection: Selection, index: int, label: int) -> float:
    """The share of a class's labels that is in proportion to those of the class that is labelled least."""
    span, tallies = selection.spans[index], selection.tallies[index]
    own = least = tallies[label].labels / (tallies[label].belt + 1e-9)
    for tally in tallies:
        if tally.belt * span.labels >= _EXPECTED * span.readings:
            least = min(least, tally.labels / tally.belt)
    return least / own
