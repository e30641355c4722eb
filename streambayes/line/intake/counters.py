"""Tells an id, a counter or a clock from a sensor, by a column's name and first values. It needs NumPy alone."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

TIMESTAMP, ROW_NUMBER, ID = "a timestamp", "a row number", "an id"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR = r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"^(?:[a-z]{{3,9}},? )?(?:\d{{4}}[-/._](?:\d\d?|{_MONTH})[-/._]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?{_YEAR}"
    rf"|\d\d?\.?[-/ ]?{_MONTH}[-/ ,]*\d\d(?:\d\d)?|{_MONTH}[- ]+\d\d?,?[- ]+\d\d(?:\d\d)?|\d\d?:\d\d:\d\d"
    rf"|{_YEAR}\d{{4}}[-t_ ]\d{{4,6}}|\d{{4}}年.*)(?:$|[^0-9])"
)
_SHORT_DATE = re.compile(
    rf"^(?:[a-z]{{3,9}},? )?(?:\d\d?[-/.] ?\d\d?[-/.] ?\d\d(?:$|[ ,t])|\d\d?:\d\d(?:$|[^0-9])"
    rf"|(?:{_YEAR}[-/]w?\d\d|\d\d?[- ]{_MONTH}|{_MONTH}[- ]\d\d(?:\d\d)?)$)"
)
"""Ratios, versions and recipes are written so too: 1:10, 1.2.10, 10-26-26."""
_DIGITS_DATE = re.compile(rf"{_YEAR}(?:0[1-9]|1[012])(?:0[1-9]|[12]\d|3[01])(?:\d{{4}}|\d{{6}})?")
_FEW_DATES = 20
_TIME_WORDS = {"time", "timestamp", "date", "datetime", "ts", "epoch", "stamp", "utc", "unix", "when", "zeit", "datum"}
_CLOCK_WORDS = _TIME_WORDS | {"t", "elapsed", "seconds", "secs", "millis", "created", "updated"}
_CLOCK_NAMES = _CLOCK_WORDS | {"s", "sec", "ms", "us", "ns", "min", "h", "at", "in", "since", "start"}
_ID_WORDS = {"id", "uuid", "guid", "rowid"}
_KEY_WORDS = {"index", "idx", "row", "serial", "seq", "sequence", "key", "#", "unnamed", "barcode"}
_NUMBER_WORDS = {"no", "nr", "num", "number", "0"}
_ITEM_WORDS = {"sample", "reading", "record", "item", "frame", "obs", "observation", "case", "offset"}
_CALENDARS = [(6e8 * scale, 2.2e9 * scale) for scale in (1, 1e3, 1e6, 1e9)]
"""Since 1970, in seconds down to nanoseconds."""
_NAMED_CALENDARS = [(25e3, 75e3), (19e6, 21e6), (19e12, 21e12), (7e5, 8e5)]
"""A spreadsheet's days, 20240131, 20240131120000 and MATLAB's days."""


def counter_kind(name: str, values: np.ndarray | Sequence[str]) -> str | None:
    """`TIMESTAMP`, `ROW_NUMBER` or `ID`; or `None` for a sensor.

    `values` are in the order in which they came: an array of floats, with NaN for a gap, or texts with no gaps.

    >>> counter_kind("n", np.arange(50.0)), counter_kind("when", ["2024-01-31"]), counter_kind("colour", ["red"])
    ('a row number', 'a timestamp', None)
    """
    if isinstance(values, np.ndarray):
        return _kind_of_numbers(name, values)
    if are_dates(name, values):
        return TIMESTAMP
    return ID if names_an_id(name) or mostly_distinct(len(set(values)), len(values)) else None


def may_count(names: Sequence[str], table: np.ndarray) -> np.ndarray:
    """For each column of numbers, whether `counter_kind` is worth asking. It rules out most sensors at little cost."""
    steps, values = np.diff(table, axis=0), (~np.isnan(table)).sum(0)
    steady = np.minimum((steps > 0).sum(0), (steps < 0).sum(0)) <= len(table) / 100
    span = np.fmax.reduce(table) - np.fmin.reduce(table) + 1
    dense = (span >= 0.9 * values) & (span <= 1.5 * values)
    return steady | dense | np.array([_has_a_telling_word(name) for name in names], bool)


@functools.lru_cache(maxsize=4096)
def _has_a_telling_word(name: str) -> bool:
    words = words_of(name)
    return not _TIME_WORDS.isdisjoint(words) or words[-1] in _ID_WORDS or _names_a_count(words, True)


def counts_within_classes(numbers: np.ndarray, classes: np.ndarray, rows: np.ndarray) -> bool:
    """Whether whole numbers count the rows of each class, or of each run of one class.

    Each number has its class's code and its row's position. They may be a sample of the rows, in any order.
    """
    present = np.isfinite(numbers)
    if present.sum() < 10 or (numbers[present] != numbers[present].round()).any():
        return False
    numbers, classes, rows = numbers[present], classes[present], rows[present]
    by_row, by_class = np.argsort(rows), np.lexsort((numbers, classes))
    for order, step in ((by_row, np.diff(rows[by_row])), (by_class, 1)):
        steps, within = np.diff(numbers[order]), np.diff(classes[order]) == 0
        restarts = 2 * (steps[~within] < 0).sum() > (~within).sum()
        if restarts and within.mean() >= 0.8 and np.mean((steps == step)[within]) >= 0.95:
            return True
    return False


def names_an_id(name: str) -> bool:
    return words_of(name)[-1] in _ID_WORDS


def mostly_distinct(distinct: int, rows: int) -> bool:
    """Whether so many different texts in so many rows are too many for categories."""
    return distinct >= min(max(20, 0.9 * rows), max(100, rows / 2))


def are_dates(name: str, texts: Sequence[str]) -> bool:
    """Whether most are dates or times. A few short dates that keep coming back are categories."""
    counts = Counter(texts)

    def mostly(pattern: re.Pattern[str]) -> bool:
        return 2 * sum(count for text, count in counts.items() if pattern.match(text.lower())) > len(texts)

    if mostly(_DATE):
        return True
    if not mostly(_SHORT_DATE):
        return False
    runs = sum(1 for _ in groupby(texts))
    return len(counts) > _FEW_DATES or runs == len(counts) or not _TIME_WORDS.isdisjoint(words_of(name))


def _kind_of_numbers(name: str, numbers: np.ndarray) -> str | None:
    numbers = numbers[np.isfinite(numbers)]
    if len(numbers) < 2:
        return None
    words, low, high = words_of(name), numbers.min(), numbers.max()
    distinct = len(np.unique(numbers))
    steady = max(np.mean(numbers[1:] >= numbers[:-1]), np.mean(numbers[1:] <= numbers[:-1])) >= 0.99
    timely = not _TIME_WORDS.isdisjoint(words)
    dated = steady or _TIME_WORDS.issuperset(words) or "time" not in words
    if timely and dated and any(start <= low and high <= end for start, end in _CALENDARS + _NAMED_CALENDARS):
        return TIMESTAMP
    if steady and distinct >= 10 and (any(start <= low and high <= end for start, end in _CALENDARS) or _days(numbers)):
        return TIMESTAMP
    if steady and distinct >= max(5, len(numbers) / 10) and _is_clock(name, numbers):
        return TIMESTAMP
    if (numbers != np.round(numbers)).any():
        return None
    if names_an_id(name):
        return ID
    span = high - low + 1
    if low >= 0 and distinct >= 0.95 * len(numbers) and _names_a_count(words, bool(steady or span <= 2 * distinct)):
        return ROW_NUMBER if span <= 2 * distinct else ID
    if distinct >= 10 and np.mean(np.diff(numbers) == 1) >= 0.9 and _names_a_count(words, True):
        return ID  # A counter that wraps round, or starts again.
    from_the_top = 0 <= low <= 1
    unbroken = span == distinct >= (10 if from_the_top else 20)
    dense = unbroken or (distinct >= 30 and span <= 1.5 * distinct and (steady or from_the_top))
    return ROW_NUMBER if dense and distinct >= 0.98 * len(numbers) else None


def _days(numbers: np.ndarray) -> bool:
    """Whether each is a date such as 20240131, or a spreadsheet's day of this century with a time in whole seconds."""
    if numbers.min() >= 36526 and numbers.max() <= 73050:
        seconds = numbers * 86400
        return bool((abs(seconds - seconds.round()) < 0.01).all() and (numbers != numbers.round(4)).any())
    if numbers.min() < 19e6 or numbers.max() > 21e12:
        return False
    return all(_DIGITS_DATE.fullmatch(str(int(number))) for number in numbers.tolist())


def _is_clock(name: str, numbers: np.ndarray) -> bool:
    """Under a name such as cycle_time or T_inlet, rising numbers are a clock if they tick evenly or start near 0."""
    words = ["time"] if name == "X_Value" else words_of(name)  # As LabVIEW calls its clock.
    if _TIME_WORDS.isdisjoint(words) and words[0] not in _CLOCK_WORDS:
        return False
    steps = np.diff(numbers)
    ticks = not _TIME_WORDS.isdisjoint(words) and np.mean(np.isclose(steps, np.median(steps), atol=0)) >= 0.9
    return ticks or (_CLOCK_NAMES.issuperset(words) and name != "T") or 0 <= numbers.min() <= numbers.max() / 10


def _names_a_count(words: list[str], counts: bool) -> bool:
    """True for Serial No, and false for no_of_pixels or row_sum. A vague name also needs numbers that count."""
    if (_KEY_WORDS | _NUMBER_WORDS | _ITEM_WORDS).issuperset(words):
        return counts or len(words) > 1 or words[0] in _KEY_WORDS
    if words[-1] in ("index", "idx", "number", "num"):
        return counts
    return words[-1] in _KEY_WORDS | {"no", "nr"}


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]
