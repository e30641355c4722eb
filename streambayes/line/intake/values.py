"""What a value or a label means, by the same rules for messages and files."""

import math
import numbers
import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable
from functools import lru_cache

from streambayes.errors import InputError

Label = int | str

PLUS = "+"
"""A dash is a missing value, but in a feature that has this category it is a minus."""
DASHES = frozenset({"-", "--"})
MISSING = frozenset(
    {"", "?", *DASHES, "nan", "na", "n/a", "null"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
"""Spellings of a missing value, without outer spaces and in lower case."""

_NO_LABEL = MISSING - DASHES - {"na"}  # These three are names of classes in real data.
_INTEGER = re.compile(r"([+-]?\d{1,18})(?:\.0*)?", re.ASCII)
_SCIENTIFIC = re.compile(r"[+-]?\d\.\d{1,20}[eE][+-]0\d", re.ASCII)  # As NumPy and MATLAB save whole numbers.
LONGEST_TEXT = 256
"""Characters in the name of a line, feature, class or category, or in an id."""
_TOO_MANY_DIGITS = 10**LONGEST_TEXT


def read_value(value: object) -> float | str | None:
    """A sensor's value as a number, as text without outer spaces, or as `None` where it is missing.

    >>> [read_value(value) for value in (4, " 4.2", "n/a", " red ", True)]
    [4.0, 4.2, None, 'red', 1.0]
    """
    if value is None:
        return None
    if isinstance(value, str):
        text = value.strip()
        if not may_be_digits(text):
            return text
        try:
            number = float(text)
        except ValueError:
            return None if text.lower() in MISSING else text
        return None if math.isnan(number) else number
    try:
        number = float(value)  # type: ignore[arg-type]
    except OverflowError:
        return math.inf
    except TypeError, ValueError:
        raise InputError(f"a value must be a number, text or null, not {type(value).__name__}") from None
    return None if math.isnan(number) else number


def may_be_digits(text: str) -> bool:
    """Whether `float` may judge the text. Left alone, it would read "1_0" and the digits of other scripts."""
    return text.isascii() and "_" not in text


def read_category(value: object, *known: Container[object]) -> Label | None:
    """A value of a categorical feature. Codes and spaces are one category however they are spelled.

    >>> [read_category(value) for value in (3, 3.0, "3", " dark  red", "?", "-")]
    [3, 3, 3, 'dark red', None, None]

    A dash is a minus if a plus is among the feature's `known` categories.

    >>> read_category("-", ["+"])
    '-'
    """
    if isinstance(value, str):
        value = plain_text(value)
        if value in DASHES and any(PLUS in each for each in known):
            return value
    return None if read_value(value) is None else _integer_or_text(value)


def plain_text(text: str) -> str:
    """In Unicode's composed form, with no NUL, no outer spaces, and one plain space for each run of inner ones."""
    return " ".join(unicodedata.normalize("NFC", text.replace("\0", "")).split())


def other_spellings(categories: Iterable[object]) -> dict[object, str]:
    """A model may hold categories that are not `plain_text`. This gives the first of those for each plain form.

    >>> other_spellings(["dark  red", "blue", "a  b", "a b"])
    {'dark red': 'dark  red'}
    """
    texts = dict.fromkeys(each for each in categories if isinstance(each, str))
    return {plain: text for text in reversed(texts) if (plain := plain_text(text)) not in texts}


def read_label(value: object) -> Label | None:
    """A class as it is written, or `None` for no label.

    >>> [read_label(value) for value in (1.0, "+1", " Salmon ", "", True)]
    [1, 1, 'Salmon', None, True]
    """
    if hasattr(value, "dtype") and hasattr(value, "item"):
        value = value.item()  # A NumPy scalar.
    if value is None or isinstance(value, bool):
        return value
    if not isinstance(value, str | numbers.Real):
        raise InputError(f"a label must be text or a number, not {type(value).__name__}")
    label = _integer_or_text(value)
    return None if isinstance(label, str) and label.lower() in _NO_LABEL else label


def read_id(value: object) -> str | None:
    """A reading's id as text, or `None` for no id.

    >>> [read_id(value) for value in (17, 17.0, "17", "")]
    ['17', '17', '17', None]
    """
    if type(value) is int:
        return _digits(value)
    whole = isinstance(value, numbers.Integral) or (isinstance(value, float) and value.is_integer())
    if whole and not isinstance(value, bool):
        value = _digits(int(value))  # type: ignore[call-overload]
    if value is not None and not isinstance(value, str):
        raise InputError(f"an id must be text or an integer, not {shown(value)}")
    return str(checked_length(value, "an id")) if value else None


def checked_length(name: Label, what: str) -> Label:
    if isinstance(name, str) and len(name) > LONGEST_TEXT:
        raise InputError(f"{what} may have {LONGEST_TEXT} characters, but {shown(name)} has {len(name):,}: shorten it")
    return name


def shown(value: object) -> str:
    """A user's value for an error message, cut short."""
    if isinstance(value, str):
        return repr(value) if len(value) <= 60 else f"{value[:60]!r}..."
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 1e60):
        return repr(value)
    return f"a value of type {type(value).__name__}"


def label_text(label: object) -> str:
    """A class or an action where only text can stand, as in a JSON key.

    >>> [label_text(label) for label in ("Bass", 7, True)]
    ['Bass', '7', 'true']
    """
    return str(label).lower() if isinstance(label, bool) else str(label)


@lru_cache(1024, typed=True)
def label_key(label: object) -> str:
    """What two spellings of one class share."""
    return unicodedata.normalize("NFC", " ".join(str(_integer_or_text(str(label))).casefold().split()))


class ClassNames:
    """Reads labels. Declared classes that the usual rules would merge, or take for no label, count as they are written.

    >>> names = ClassNames(["a", "A", "null", "b"])
    >>> [names.key(names.read(label)) == names.key(other) for label, other in ("aA", "Bb", ["null"] * 2)]
    [False, True, True]
    """

    def __init__(self, declared: Iterable[object]) -> None:
        texts = {each.strip() for each in declared if isinstance(each, str)} - {"", "?"}
        labels = {text: read_label(text) for text in texts}
        keys = Counter(label_key(text) for text in texts if isinstance(labels[text], str))
        self.exact = frozenset(text for text in texts if labels[text] is None or keys[label_key(text)] > 1)

    def read(self, value: object) -> Label | None:
        return value.strip() if isinstance(value, str) and value.strip() in self.exact else read_label(value)

    def key(self, label: object) -> str:
        """What two spellings of one class share. `label_key` never gives outer spaces."""
        return f" {label}" if label in self.exact else label_key(label)


def _integer_or_text(value: object) -> Label:
    if isinstance(value, float) and value.is_integer() and abs(value) < _TOO_MANY_DIGITS:
        value = int(value)
    text = _digits(int(value)) if isinstance(value, int) else str(value).strip()
    if _SCIENTIFIC.fullmatch(text) and float(text).is_integer():
        text = str(int(float(text)))
    whole = _INTEGER.fullmatch(text)
    return int(whole[1]) if whole else text


def _digits(number: int) -> str:
    if abs(number) >= _TOO_MANY_DIGITS:
        raise InputError(f"a label, category or id may have {LONGEST_TEXT} digits: shorten this one")
    return str(number)
