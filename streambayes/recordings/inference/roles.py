"""What a column is for, judged by its name and its first rows."""

import polars as pl

from streambayes.line.intake.counters import ID, TIMESTAMP, are_dates, mostly_distinct, names_an_id
from streambayes.recordings.inference.numerals import Cells

NUMERIC, CATEGORICAL, EMPTY = "numeric", "categorical", "always empty"
NESTED = "not a single value"

_TOP_LEVEL = r"^(?:\d+ ?\+|(?:\d+[- ]?(?:or )?)?more)$"
"""The last of a few levels, as in 0, 1, 2, 3+."""
FEW_CODES = 20
"""A column that is mostly text may hold this many different whole numbers, and still be categories."""


def role_of_text(name: str, cells: Cells, kept: bool) -> str:
    """Numbers with stray text among them are `NUMERIC`, so that the text is reported as an error."""
    text = cells.lower.filter(~cells.missing)
    if text.is_empty():
        return EMPTY
    if not kept and are_dates(name, text.to_list()):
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
    if not kept and names_an_id(name):
        return ID
    units = cells.unit.filter(written).n_unique()
    if (written.sum() >= 0.9 * len(text) and units == 1) or _are_numbers_in_text(text):
        return NUMERIC
    if _look_measured(cells.digits.filter(written)) and 2 * written.sum() >= len(text) and units <= 5:
        return NUMERIC
    distinct = text.n_unique()
    if not kept and (mostly_distinct(distinct, len(text)) or distinct == len(bare) >= 8):
        return NUMERIC if numbers.str.contains(r"[.,]\d").any() else ID
    return NUMERIC if _look_measured(numbers) or (others.n_unique() == 1 and numbers.n_unique() >= 5) else CATEGORICAL


def _are_numbers_in_text(text: pl.Series) -> bool:
    """Whether many decimals stand in the same unreadable pattern, as in EUR 0.97 or 0.46 ± 0.1."""
    decimals = text.filter(text.str.contains(r"(?:^|[ (\[=])[-+]?\d+\.\d+(?:$|[^.\d])"))
    patterns = decimals.str.replace_all(r"[-+]?\d+", "0").n_unique()
    return len(decimals) >= 0.9 * len(text) and decimals.n_unique() > FEW_CODES and patterns <= 2


def _look_measured(digits: pl.Series) -> bool:
    return digits.str.contains(r"[.,]\d").any() or digits.n_unique() > FEW_CODES


def _is_json(text: pl.Series) -> bool:
    """An object or a long list, as against a category such as [0, 10]."""
    return text.str.starts_with("{").any() or text.n_unique() > FEW_CODES
