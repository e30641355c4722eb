"""What a column is for, judged by its name and its first rows."""

import re

import numpy as np
import polars as pl

from streambayes.recordings.inference.numerals import Cells

NUMERIC, CATEGORICAL, EMPTY = "numeric", "categorical", "always empty"
TIMESTAMP, ROW_NUMBER, ID, NESTED = "a timestamp", "a row number", "an id", "not a single value"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR = r"(?:19|20)\d\d"
_DATE = (
    rf"^(?:[a-z]{{3,9}},? )?(?:\d{{4}}[-/._](?:\d\d?|{_MONTH})[-/._]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?{_YEAR}"
    rf"|\d\d?\.?[-/ ]?{_MONTH}[-/ ,]*\d\d(?:\d\d)?|{_MONTH}[- ]+\d\d?,?[- ]+\d\d(?:\d\d)?|\d\d?:\d\d:\d\d"
    rf"|{_YEAR}\d{{4}}[-t_ ]\d{{4,6}}|\d{{4}}年.*)(?:$|[^0-9])"
)
_SHORT_DATE = (
    rf"^(?:[a-z]{{3,9}},? )?(?:\d\d?[-/.] ?\d\d?[-/.] ?\d\d(?:$|[ ,t])|\d\d?:\d\d(?:$|[^0-9])"
    rf"|(?:{_YEAR}[-/]w?\d\d|\d\d?[- ]{_MONTH}|{_MONTH}[- ]\d\d(?:\d\d)?)$)"
)
"""Ratios, versions and recipes are written so too: 1:10, 1.2.10, 10-26-26."""
_TOP_LEVEL = r"^(?:\d+ ?\+|(?:\d+[- ]?(?:or )?)?more)$"
"""The last of a few levels, as in 0, 1, 2, 3+."""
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
FEW_CODES = 20
"""A column that is mostly text may hold this many different whole numbers, and still be categories."""


def role_of_text(name: str, cells: Cells, kept: bool) -> str:
    """`NUMERIC` also for numbers with stray text among them, so that the text is met as an error."""
    text = cells.lower.filter(~cells.missing)
    if text.is_empty():
        return EMPTY
    if not kept and are_dates(name, text):
        return TIMESTAMP
    if not kept and 2 * text.str.contains(r'^(?:\{["}]|\[.*\]$)').sum() > len(text) and _is_json(text):
        return NESTED
    written = cells.written_with["."] | cells.written_with[","]
    bare = written & (cells.unit == "").fill_null(False)
    numbers, others = cells.digits.filter(bare), cells.lower.filter(~cells.missing & ~bare)
    if len(others) > max(1, len(text) / 50) and others.str.contains(_TOP_LEVEL).all() and not _look_measured(numbers):
        return CATEGORICAL
    if 2 * (bare | cells.lower.is_in(["true", "false"]).fill_null(False)).sum() >= len(text):
        return NUMERIC if bare.any() or text.is_in(["true", "false"]).all() else CATEGORICAL
    if not kept and words_of(name)[-1] in _ID_WORDS:
        return ID
    units = cells.unit.filter(written).n_unique()
    if (written.sum() >= 0.9 * len(text) and units == 1) or _are_dressed_numbers(text):
        return NUMERIC
    if _look_measured(cells.digits.filter(written)) and 2 * written.sum() >= len(text) and units <= 5:
        return NUMERIC
    distinct = text.n_unique()
    if not kept and (distinct >= min(max(20, 0.9 * len(text)), max(100, len(text) / 2)) or distinct == len(bare) >= 8):
        return NUMERIC if numbers.str.contains(r"[.,]\d").any() else ID
    return NUMERIC if _look_measured(numbers) or (others.n_unique() == 1 and numbers.n_unique() >= 5) else CATEGORICAL


def _are_dressed_numbers(text: pl.Series) -> bool:
    """Many decimals in one setting that cannot be read, as in EUR 0.97 or 0.46 ± 0.1."""
    dressed = text.filter(text.str.contains(r"(?:^|[ (\[=])[-+]?\d+\.\d+(?:$|[^.\d])"))
    settings = dressed.str.replace_all(r"[-+]?\d+", "0").n_unique()
    return len(dressed) >= 0.9 * len(text) and dressed.n_unique() > FEW_CODES and settings <= 2


def are_dates(name: str, text: pl.Series) -> bool:
    """A few short dates that keep coming back are categories. `text` is in lower case."""
    if 2 * text.str.contains(_DATE).sum() > len(text):
        return True
    if 2 * text.str.contains(_SHORT_DATE).sum() <= len(text):
        return False
    distinct = text.n_unique()
    return distinct > FEW_CODES or len(text.rle()) == distinct or not _TIME_WORDS.isdisjoint(words_of(name))


def role_of_numbers(name: str, numbers: np.ndarray) -> str:
    numbers = numbers[np.isfinite(numbers)]
    if len(numbers) < 2:
        return NUMERIC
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
        return NUMERIC
    if words[-1] in _ID_WORDS:
        return ID
    span = high - low + 1
    if low >= 0 and distinct >= 0.95 * len(numbers) and _names_a_count(words, steady or span <= 2 * distinct):
        return ROW_NUMBER if span <= 2 * distinct else ID
    from_the_top = 0 <= low <= 1
    unbroken = span == distinct >= (10 if from_the_top else 20)
    dense = unbroken or (distinct >= 30 and span <= 1.5 * distinct and (steady or from_the_top))
    return ROW_NUMBER if dense and distinct >= 0.98 * len(numbers) else NUMERIC


def _days(numbers: np.ndarray) -> bool:
    """Whether each is a date such as 20240131, or a spreadsheet's day of this century with a time in whole seconds."""
    if numbers.min() >= 36526 and numbers.max() <= 73050:
        seconds = numbers * 86400
        return bool((abs(seconds - seconds.round()) < 0.01).all() and (numbers != numbers.round(4)).any())
    digits = pl.Series(numbers).cast(pl.Int64, strict=False).cast(pl.String).fill_null("")
    return digits.str.contains(rf"^{_YEAR}(?:0[1-9]|1[012])(?:0[1-9]|[12]\d|3[01])(?:\d{{4}}|\d{{6}})?$").all()


def _is_clock(name: str, numbers: np.ndarray) -> bool:
    """Under a name such as cycle_time or T_inlet, steady numbers are a clock only if they start from nothing."""
    words = words_of(name)
    if _TIME_WORDS.isdisjoint(words) and words[0] not in _CLOCK_WORDS:
        return False
    steps = np.diff(numbers)
    ticks = not _TIME_WORDS.isdisjoint(words) and np.mean(np.isclose(steps, np.median(steps), atol=0)) >= 0.9
    return ticks or (_CLOCK_NAMES.issuperset(words) and name != "T") or 0 <= numbers.min() <= numbers.max() / 10


def _names_a_count(words: list[str], counts: bool) -> bool:
    """Serial No does, and no_of_pixels and row_sum do not. Some names do only over numbers that look like a count."""
    if (_KEY_WORDS | _NUMBER_WORDS | _ITEM_WORDS).issuperset(words):
        return counts or len(words) > 1 or words[0] in _KEY_WORDS
    if words[-1] in ("index", "idx", "number", "num"):
        return counts
    return words[-1] in _KEY_WORDS | {"no", "nr"}


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]


def _look_measured(digits: pl.Series) -> bool:
    return digits.str.contains(r"[.,]\d").any() or digits.n_unique() > FEW_CODES


def _is_json(text: pl.Series) -> bool:
    """An object or a long list, as against a category such as [0, 10]."""
    return text.str.starts_with("{").any() or text.n_unique() > FEW_CODES
