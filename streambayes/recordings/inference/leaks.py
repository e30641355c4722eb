"""Finds the columns that give the label away: a second label, the label as a code, or the rest of a one-hot label.

Such a column determines the label, or is determined by it, in nearly every row. A strong sensor can come close to that,
so a column that is not the label under other names must also stand where labels stand, or be named like one.
"""

from collections.abc import Container, Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from streambayes.line.intake.counters import words_of
from streambayes.recordings.inference.header import LABEL_NAMES
from streambayes.recordings.inference.roles import FEW_CODES

_EXCEPTIONS, _EXCEPTIONS_OF_MINORITY = 0.005, 0.1
"""The rows that may break a rule: as a share of all rows, and of those outside the commonest class."""
_EVIDENCE = 12
"""A rule must be as unlikely to hold by chance as exp(-12), since many columns are tried."""
_LABEL_WORDS = (LABEL_NAMES - {"y"}) | {"type", "kind", "grade", "result", "status", "code", "name", "cause"}
_LABEL_WORDS |= {"fault", "failure", "defect", "diagnosis"}


class Candidate(NamedTuple):
    """A feature in the labelled rows of a sample, with NaN for a gap. A category stands as its code."""

    name: str
    values: np.ndarray
    is_text: bool


def giveaways(
    before: Sequence[Candidate], after: Sequence[Candidate], label: str, classes: np.ndarray, kept: Container[str]
) -> list[str]:
    """Of the features before and after the label's column, those to leave out. `classes` has a code for each row."""
    features = [*before, *after]
    discrete = {each.name for each in features if each.is_text or _has_few_values(each.values, classes)}
    only_text = sum(each.is_text for each in features) == 1
    own_words = _LABEL_WORDS | set(words_of(label))

    def gives_away(feature: Candidate, at_an_edge: bool) -> bool:
        if feature.name not in discrete:
            return False
        named = not own_words.isdisjoint(words_of(feature.name))
        suspect = at_an_edge or named or (feature.is_text and only_text)
        return _gives_away(feature, classes, suspect, named)

    found = [each.name for each in features if gives_away(each, False)]
    left, right = (
        _exclusive_flags(each for each in side if each.name not in found or _is_flag(each))
        for side in (before[::-1], after)
    )
    for flags in (left, right, _exclusive_flags(left[:1] + right + left[1:])):
        if 1 < len(flags) < len(features) and _determines(_which_flag(flags), classes):
            found += [each.name for each in flags]
    for inwards in (before, before[::-1], after, after[::-1]):
        for feature in inwards:
            if feature.name not in found and not gives_away(feature, True):
                break
            found.append(feature.name)
    return [each.name for each in features if each.name in found and each.name not in kept]


def _gives_away(feature: Candidate, classes: np.ndarray, suspect: bool, named: bool) -> bool:
    """Gaps may be a value of their own, as in a fault type that is blank for no fault, or may just be gaps."""
    present = ~np.isnan(feature.values)
    for rows in [slice(None)] if present.all() else [slice(None), present]:
        values, labels = feature.values[rows], classes[rows]
        codes = np.unique(values, return_inverse=True)[1]
        finer, coarser = _determines(codes, labels), _determines(labels, codes)
        if finer and not (coarser or feature.is_text or named):
            # A count with a range for each class is a sensor. Fault codes have one code for "no fault".
            finer = any(len(np.unique(codes[labels == label])) == 1 for label in np.unique(labels))
        if (finer and coarser) or (suspect and (finer or coarser)):
            return True
    return False


def _determines(cause: np.ndarray, effect: np.ndarray) -> bool:
    """Whether each code in `cause` nearly always comes with one code in `effect`, and not by chance."""
    if not len(cause):
        return False
    width = int(effect.max()) + 1
    pairs, counts = np.unique(cause * width + effect, return_counts=True)
    order = np.lexsort((counts, pairs // width))
    usual = order[np.diff(pairs[order] // width, append=-1) != 0]  # For each cause, its commonest pair.
    shares = np.bincount(effect) / len(effect)
    exceptions, repeats = len(cause) - counts[usual].sum(), len(cause) - len(usual)
    evidence = -((counts[usual] - 1) * np.log(shares[pairs[usual] % width])).sum()
    allowed = repeats * min(_EXCEPTIONS, _EXCEPTIONS_OF_MINORITY * (1 - shares.max()))
    return bool(exceptions <= allowed and evidence >= _EVIDENCE)


def _has_few_values(values: np.ndarray, classes: np.ndarray) -> bool:
    most = max(FEW_CODES, int(classes.max()) + 2)
    return len(np.unique(values[: 4 * most])) <= most and 1 < len(np.unique(values)) <= most


def _is_flag(feature: Candidate) -> bool:
    return not feature.is_text and bool(np.isin(feature.values[~np.isnan(feature.values)], (0, 1)).all())


def _exclusive_flags(outwards: Iterable[Candidate]) -> list[Candidate]:
    """The columns of 0 and 1 next to the label, as far as two of them are seldom 1 in the same row."""
    flags: list[Candidate] = []
    raised = np.zeros(1)
    for feature in takewhile(_is_flag, outwards):
        raised = raised + (feature.values == 1)
        if np.mean(raised > 1) > 0.01:
            break
        flags.append(feature)
    return flags


def _which_flag(flags: Sequence[Candidate]) -> np.ndarray:
    """For each row, a code for the flags that are 1."""
    raised = np.packbits([each.values == 1 for each in flags], axis=0)
    return np.unique(raised, axis=1, return_inverse=True)[1]
