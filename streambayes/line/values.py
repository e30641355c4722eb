"""What a value or a label means, by the same rules for messages and files."""

import math
import numbers
import re

from streambayes.errors import InputError

Label = int | str

MISSING = frozenset(
    {"", "?", "-", "--", "nan", "na", "n/a", "null"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
"""Spellings of a missing value, without outer spaces and in lower case."""

_NO_LABEL = MISSING - {"-", "--", "na"}  # These three are names of classes in real data.
_NUMBER = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf|infinity)", re.ASCII | re.IGNORECASE)
_INTEGER = re.compile(r"([+-]?\d{1,18})(?:\.0*)?", re.ASCII)
LONGEST_TEXT = 256
"""Characters in the name of a line, feature, class or category, or in an id."""


def read_value(value: object) -> float | str | None:
    """A sensor's value as a number, as text without outer spaces, or as `None` where it is missing.

    >>> [read_value(value) for value in (4, " 4.2", "n/a", " red ", True)]
    [4.0, 4.2, None, 'red', 1.0]
    """
    if value is None:
        return None
    if isinstance(value, str):
        text = value.strip()
        if text.lower() in MISSING:
            return None
        return float(text) if len(text) <= LONGEST_TEXT and _NUMBER.fullmatch(text) else text
    try:
        number = float(value)  # type: ignore[arg-type]
    except OverflowError:
        return math.inf
    except (TypeError, ValueError):
        raise InputError(f"a value must be a number, text or null, not {type(value).__name__}") from None
    return None if math.isnan(number) else number


def read_category(value: object) -> Label | None:
    """A value of a categorical feature. Codes are one category however they are spelled.

    >>> [read_category(value) for value in (3, 3.0, "3", " red", "?")]
    [3, 3, 3, 'red', None]
    """
    return None if read_value(value) is None else _integer_or_text(value)


def read_label(value: object) -> Label | None:
    """A class as it is written, or `None` for no label.

    >>> [read_label(value) for value in (1.0, "+1", " Salmon ", "", True)]
    [1, 1, 'Salmon', None, True]
    """
    if value is None or isinstance(value, bool):
        return value
    if not isinstance(value, str | numbers.Real):
        raise InputError(f"a label must be text or a number, not {type(value).__name__}")
    label = _integer_or_text(value)
    return None if isinstance(label, str) and label.lower() in _NO_LABEL else label


def label_key(label: object) -> str:
    """What two spellings of one class share."""
    return str(_integer_or_text(str(label))).casefold()


def _integer_or_text(value: object) -> Label:
    text = str(int(value) if isinstance(value, bool) else value).strip()
    whole = _INTEGER.fullmatch(text)
    return int(whole[1]) if whole else text
