"""What a column is for, judged by its name and its first rows."""

import re

import numpy as np
import polars as pl

from streambayes.formats.recordings.numerals import Cells

NUMERIC, CATEGORICAL, EMPTY = "numeric", "categorical", "always empty"
TIMESTAMP, ROW_NUMBER, ID, NESTED = "a timestamp", "a row number", "an id", "not a single value"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"^(?:[a-z]{3,9},? )?(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\. ?\d\d?\. ?\d\d(?:\d\d)?"
    rf"|\d\d?\.?[- ]?{_MONTH}[- ,]*\d\d(?:\d\d)?|{_MONTH} +\d\d?,? +\d\d(?:\d\d)?|\d\d?:\d\d"
    r"|\d{8}[t_ ]\d{4,6}|\d{4}年.*)(?:$|[^0-9])"
)
_TIME_WORDS = {"time", "timestamp", "date", "datetime", "ts", "epoch", "stamp", "utc", "unix", "zeit", "datum"}
_CLOCK_WORDS = {"t", "elapsed", "seconds", "secs", "millis", "created", "updated"}
_ID_WORDS = {"id", "uuid", "guid", "rowid"}
_COUNT_WORDS = {"index", "idx", "row", "no", "nr", "serial", "seq", "sequence", "key", "#", "unnamed", "barcode"}
_ITEM_NAMES = {"sample", "reading", "record", "item", "number", "frame", "obs", "observation", "case", "offset"}
_CALENDARS = [(6e8 * scale, 4.2e9 * scale) for scale in (1, 1e3, 1e6, 1e9)]
"""Since 1970, in seconds down to nanoseconds."""
_NAMED_CALENDARS = [(25e3, 75e3), (19e6, 21e6), (19e12, 21e12), (7e5, 8e5)]
"""A spreadsheet's days, 20240131, 20240131120000 and MATLAB's days."""
FEW_CODES = 20
"""A column that is mostly text may hold this many different whole numbers, and still be categories."""


def role_of_text(name: str, cells: Cells, kept: bool) -> str:
    """`NUMERIC` also for numbers with stray text among them, so that the text is met as an error."""
    present = ~cells.missing
    text = cells.lower.filter(present)
    if text.is_empty():
        return EMPTY
    if not kept and 2 * text.str.contains(_DATE).sum() > len(text):
        return TIMESTAMP
    if not kept and 2 * text.str.contains(r'^(?:\{["}]|\[.*\]$)').sum() > len(text) and _is_json(text):
        return NESTED
    written = cells.written_with["."] | cells.written_with[","]
    bare = written & (cells.unit == "").fill_null(False)
    if 2 * (bare | cells.lower.is_in(["true", "false"]).fill_null(False)).sum() >= len(text):
        return NUMERIC if bare.any() or text.is_in(["true", "false"]).all() else CATEGORICAL
    measured = _look_measured(cells.digits.filter(written))
    if not kept and _words(name)[-1] in _ID_WORDS:
        return ID
    if measured and 2 * written.sum() >= len(text) and cells.unit.n_unique() <= 5:
        return NUMERIC
    distinct = text.n_unique()
    if not kept and distinct >= 0.9 * len(text) and (distinct >= 20 or (distinct == len(cells.text) >= 8)):
        return NUMERIC if cells.digits.filter(bare).str.contains(r"[.,]\d").any() else ID
    return NUMERIC if _look_measured(cells.digits.filter(bare)) else CATEGORICAL


def role_of_numbers(name: str, numbers: np.ndarray) -> str:
    numbers = numbers[np.isfinite(numbers)]
    if len(numbers) < 2:
        return NUMERIC
    words, low, high = _words(name), numbers.min(), numbers.max()
    distinct = len(np.unique(numbers))
    steady = max(np.mean(numbers[1:] >= numbers[:-1]), np.mean(numbers[1:] <= numbers[:-1])) >= 0.99
    timely = bool(_TIME_WORDS.intersection(words))
    dated = steady or _TIME_WORDS.issuperset(words) or "time" not in words
    if timely and dated and any(start <= low and high <= end for start, end in _CALENDARS + _NAMED_CALENDARS):
        return TIMESTAMP
    if steady and distinct >= 10 and any(start <= low and high <= end for start, end in _CALENDARS):
        return TIMESTAMP
    if steady and (timely or words[0] in _CLOCK_WORDS) and distinct >= max(5, len(numbers) / 10):
        return TIMESTAMP
    if (numbers != np.round(numbers)).any():
        return NUMERIC
    if words[-1] in _ID_WORDS:
        return ID
    span, named = high - low + 1, bool(_COUNT_WORDS.intersection(words)) or " ".join(words) in _ITEM_NAMES
    if named and distinct >= 0.95 * len(numbers) and (steady or "index" not in words or len(words) == 1):
        return ROW_NUMBER if span <= 2 * distinct else ID
    dense = (distinct >= 10 and span == distinct) or (distinct >= 30 and span <= 1.5 * distinct)
    return ROW_NUMBER if dense and distinct >= 0.98 * len(numbers) else NUMERIC


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]


def _look_measured(digits: pl.Series) -> bool:
    return digits.str.contains(r"[.,]\d").any() or digits.n_unique() > FEW_CODES


def _is_json(text: pl.Series) -> bool:
    """An object or a long list, as against a category such as [0, 10]."""
    return text.str.starts_with("{").any() or text.n_unique() > FEW_CODES
