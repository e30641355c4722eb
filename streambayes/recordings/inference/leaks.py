"""Finds the columns that give the label away: a second label, the label as a code, or the rest of a one-hot label.

Such a column determines the label, or is determined by it, in nearly every row. So may a sensor, such as a metal
detector. The values cannot tell these apart, so the column's name and position decide.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from streambayes.line.intake.counters import words_of
from streambayes.recordings.inference.label import FAULT_WORDS, RESULT_WORDS, speaks_of_a_label
from streambayes.recordings.inference.roles import FEW_CODES

_STRICT, _LOOSE = (0.005, 0.1), (1, 0.3)
"""The rows that may break a rule: as a share of all rows, and of those outside the commonest class.

The loose limits are for a column that is plainly named as a label, such as a second opinion."""
_EVIDENCE = 12
"""A rule must be as unlikely to hold by chance as exp(-12), since many columns are tried."""
_LABEL_WORDS = RESULT_WORDS | {"type", "kind", "code", "name", "cause", "group", "y"}
_SENSOR = re.compile(
    r"sensor|detect\w*|switch|probe|trigger|gate|barrier|beam|inductive|capacitive|magnet\w*|metal|optical|nir|xray|uv"
    r"|colou?r|odou?r|shape|size|count|weight|density|volt\w*|temp\w*|pressure|speed|light"
)


class Candidate(NamedTuple):
    """A feature in the labelled rows of a sample, with NaN for a gap. A category stands as its code."""

    name: str
    values: np.ndarray
    is_text: bool


def giveaways(
    before: Sequence[Candidate], after: Sequence[Candidate], label: str, classes: np.ndarray
) -> dict[str, bool]:
    """The features before and after the label's column that follow the label, which has a code in `classes`.

    Each has True if it is to be left out, and False if it is more likely a sensor.
    """
    features = [*before, *after]
    verdicts = {each.name: _verdict(each, label, classes, False) for each in features}
    sides = [before[::-1], after, before, after[::-1]]
    left, right, *ends = (
        _exclusive_flags(each for each in side if not verdicts[each.name] or _is_flag(each)) for side in sides
    )
    for flags in (left, right, _exclusive_flags(left[:1] + right + left[1:]), *ends):
        if 1 < len(flags) < len(features) and _determines(_which_flag(flags), classes):
            verdicts |= dict.fromkeys(
                (each.name for each in flags), not all(_is_a_sensor(each, label) for each in flags)
            )
    for inwards in sides:
        for feature in inwards:
            if not verdicts[feature.name] and (verdict := _verdict(feature, label, classes, True)) is not None:
                verdicts[feature.name] = verdict
            if not verdicts[feature.name]:
                break
    return {name: verdict for name, verdict in verdicts.items() if verdict is not None}


def _verdict(feature: Candidate, label: str, classes: np.ndarray, at_an_edge: bool) -> bool | None:
    """True for a giveaway, False for a sensor that follows the label, and `None` for any other feature."""
    words = words_of(feature.name)
    if not (feature.is_text or words[-1] == "code" or _has_few_values(feature.values, classes)):
        return None
    named = not (_LABEL_WORDS | set(words_of(label))).isdisjoint(words)
    second = speaks_of_a_label(feature.name.rstrip("0123456789")) and (words[0] == "class" or "label" in words)
    present = ~np.isnan(feature.values)
    # Gaps may be a value of their own, as in a fault type that is blank for no fault, or may just be gaps.
    choices: list[slice | np.ndarray] = [slice(None)] if present.all() else [slice(None), present]
    for rows in choices:
        codes, labels = np.unique(feature.values[rows], return_inverse=True)[1], classes[rows]
        finer, coarser = _determines(codes, labels, _LOOSE if second else _STRICT), _determines(labels, codes)
        if not (finer or (coarser and (named or at_an_edge))):
            continue
        if _is_a_sensor(feature, label) and RESULT_WORDS.isdisjoint(words):
            return False
        if named or feature.is_text or (finer and coarser):
            return True
        if finer:  # Fault codes have one code for "no fault". A count with a range for each class is a sensor.
            return at_an_edge and any(len(np.unique(codes[labels == each])) == 1 for each in np.unique(labels))
        return not FAULT_WORDS.isdisjoint(words_of(label))  # "Failed" beside the kind of fault.
    return None


def _is_a_sensor(feature: Candidate, label: str) -> bool:
    """Whether it has decimals, or a sensor's word in its name that the label's name lacks."""
    measured = bool((feature.values > np.floor(feature.values)).any())
    return measured or any(map(_SENSOR.fullmatch, set(words_of(feature.name)) - set(words_of(label))))


def _determines(cause: np.ndarray, effect: np.ndarray, limits: tuple[float, float] = _STRICT) -> bool:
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
    allowed = repeats * min(limits[0], limits[1] * (1 - shares.max()))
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
