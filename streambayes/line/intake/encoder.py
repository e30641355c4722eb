"""From raw values and labels to a model's columns and codes. Nothing here changes the model."""

import math
import struct
from collections.abc import Container, Hashable, Mapping
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from streambayes.errors import InputError
from streambayes.line.compiling import FLOAT_ROWS, loop
from streambayes.line.intake import limits
from streambayes.line.intake.values import (
    Label,
    checked_length,
    label_key,
    may_be_digits,
    other_spellings,
    read_category,
    read_label,
    read_value,
    shown,
)
from streambayes.line.settings import LineSettings

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

_NAN = math.nan
_PLAIN = frozenset({str, int, float})
_SPELLINGS = 4
"""For each class, on average, the spellings that are remembered."""


class Cell(NamedTuple):
    """What a raw value means: a category or a number of a feature."""

    name: str
    categorical: bool
    value: Any


INVALID = Cell("", False, None)
"""A value that counts as missing, and is counted."""


class Intake:
    def __init__(self, model: "BayesClassifier", settings: LineSettings) -> None:
        self._model = model
        self._columns = model.columns
        self._ranges = settings.ranges
        self.ignored = frozenset(settings.ignore)
        self._declared = frozenset(settings.categorical)
        self._allowed = None if settings.classes is None else {label_key(c): read_label(c) for c in settings.classes}
        for name in sorted(self._declared & self._columns.numbers.keys() - self.ignored):
            raise InputError(
                f"the feature {shown(name)} is declared categorical, but the model has learned it as a number: "
                "drop the declaration, or start the line afresh"
            )
        self._spellings: dict[object, int] = {}
        self._stored = {name: other_spellings(self._columns.codes[at]) for name, at in self._columns.texts.items()}
        self._read_columns()
        self.refresh()

    def refresh(self) -> None:
        """Take in the columns and classes that the model has gained."""
        if self._width != len(self._columns.names):
            self._read_columns()
        self._class_codes = {label_key(label): code for code, label in reversed(list(enumerate(self._model.labels)))}

    def _read_columns(self) -> None:
        columns = self._columns
        width = len(columns.names)
        self._numbers = {name: column for name, column in columns.numbers.items() if name not in self.ignored}
        self._tables = {
            name: (column, columns.codes[column], self.is_coded(name))
            for name, column in columns.texts.items()
            if name not in self.ignored and name not in columns.numbers and name not in self._ranges
        }
        self._blank = [_NAN] * width
        self._pack = struct.Struct(f"{width}d").pack
        self._usual = itemgetter(*columns.names) if len(self._numbers) + len(self._tables) == width > 1 else None
        self._coded = [(column, codes) for column, codes, _ in self._tables.values()]
        self._known = self.ignored.union(self._numbers)
        self._width = width
        self._bounds = np.tile([-limits.LARGEST_NUMBER, limits.LARGEST_NUMBER], (width, 1))
        for name in self._ranges.keys() & columns.numbers.keys():
            column = columns.numbers[name]
            self._bounds[column] = np.clip(self._ranges[name], *self._bounds[column])

    def is_coded(self, name: Hashable) -> bool:
        """Whether a feature's numbers are categories."""
        return name in self._declared or not self._columns.takes_as_number(name)

    def usual_row(self, x: Any) -> bytes | None:
        """The row of a reading that brings nothing new and nothing invalid, in the few forms that are quick to tell."""
        if self._usual is None or type(x) is not dict:
            return None
        if len(x) == self._width or (self.ignored and len(x) == self._width + len(x.keys() & self.ignored)):
            try:
                row = self._usual(x)
                if self._coded:
                    row = list(row)
                    for column, codes in self._coded:
                        row[column] = codes[row[column]]
                return self._pack(*row)
            except (KeyError, TypeError, struct.error, OverflowError):
                pass
        return None if self._coded or not self._known.issuperset(x) else self._untidy_numbers(x)

    def _untidy_numbers(self, x: dict[Any, Any]) -> bytes | None:
        """Numbers with gaps, or numbers that are all written as text."""
        row = [_NAN if value is None else value for value in map(x.get, self._numbers)]
        try:
            if type(row[0]) is not str:
                return self._pack(*row)
            return self._pack(*map(float, row)) if may_be_digits("".join(row)) else None  # type: ignore[arg-type]
        except (TypeError, ValueError, struct.error, OverflowError):
            return None

    def row(self, x: Any) -> tuple[bytes, list[Cell], int]:
        """Any reading's row, the cells that the model has no place for yet, and a count of invalid values."""
        if type(x) is not dict and not isinstance(x, Mapping):
            raise InputError(f'x must map features to values, such as {{"length": 4.2}}, but it is {shown(x)}')
        if len(x) > 2 * limits.FEATURES + len(self.ignored):
            raise InputError(f"this reading has {len(x):,} features, but a line takes {limits.FEATURES:,}: send fewer")
        row, numbers, tables = self._blank.copy(), self._numbers, self._tables
        news, invalid = [], 0
        for name, value in x.items():
            kind = type(value)
            if name in numbers:
                if kind is float or (kind is int and -1e300 < value < 1e300):
                    row[numbers[name]] = value
                    continue
                if kind is str and type(number := read_value(value)) is float:
                    row[numbers[name]] = number
                    continue
            elif name in tables:
                column, codes, coded = tables[name]
                if (kind is str or (coded and kind in _PLAIN)) and value in codes:
                    row[column] = codes[value]
                    continue
            if value is None or (cell := self.cell(name, value)) is None:
                continue
            if cell is INVALID:
                invalid += 1
            elif (place := self.place(cell)) is None:
                news.append(cell)
            else:
                row[place[0]] = place[1]
        return self._pack(*row), news, invalid

    def cell(self, name: str, value: object, listed: Container[object] | None = None) -> Cell | None:
        """The value rules. `None` is a missing value. A source that calls the feature categorical lists its values."""
        if name in self.ignored:
            return None
        numeric = name in self._columns.numbers
        coded = not numeric and (listed is not None or self.is_coded(name))
        if name in self._tables and (isinstance(value, str) or (coded and type(value) in _PLAIN)):  # noqa: SIM102
            if value in self._tables[name][1]:  # A model that was taught outside a line keeps its own spellings.
                return Cell(name, True, value)
        try:
            meaning = read_value(value)
            if meaning is None:
                return None if numeric or not self._model.takes_categories else self._category(name, value, listed)
            if isinstance(meaning, float):
                if not coded:
                    return Cell(name, False, meaning)
                low, high = self._ranges.get(name, (-math.inf, math.inf))
                if not low <= meaning <= high:
                    return INVALID
            return INVALID if numeric or not self._model.takes_categories else self._category(name, value, listed)
        except InputError as error:
            raise InputError(f"the feature {shown(name)}: {error}") from None

    def _category(self, name: str, value: object, listed: Container[object] | None) -> Cell | None:
        category = read_category(value, self._tables[name][1] if name in self._tables else (), listed or ())
        return None if category is None else Cell(name, True, self._stored.get(name, {}).get(category, category))

    def place(self, cell: Cell) -> tuple[int, float] | None:
        """A cell's column and the number that stands there, if the model has them."""
        column = (self._columns.texts if cell.categorical else self._columns.numbers).get(cell.name)
        if column is None:
            return None
        number = self._columns.codes[column].get(cell.value) if cell.categorical else cell.value
        return None if number is None else (column, number)

    def clean(self, values: np.ndarray) -> int:
        """Make absurd numbers and those outside their valid range missing. Returns how many there were."""
        return _clean.checked(values, self._bounds)

    def usual_code(self, y: Any) -> int | None:
        """The class code of a label that came in this spelling before."""
        return self._spellings.get(y) if type(y) in _PLAIN else None

    def label(self, y: object) -> tuple[Label | None, int | None]:
        """A label as it is written, with its class's code. No label is `(None, -1)`, and a new class has no code."""
        label = read_label(y)
        if label is None:
            return None, -1
        key = label_key(checked_length(label, "a label"))
        if self._allowed is not None:
            if key not in self._allowed:
                raise InputError(f"the label {shown(label)} is not among the allowed classes: mend it, or allow it")
            label = self._allowed[key]
        code = self._class_codes.get(key)
        if code is None and isinstance(label, int) and label in self._model.labels:
            code = self._model.labels.index(label)  # Python holds True and 1 for one key, and so do models.
        if code is not None and type(y) in _PLAIN and len(self._spellings) < _SPELLINGS * len(self._class_codes):
            self._spellings[y] = code
        return label, code


@loop(FLOAT_ROWS, FLOAT_ROWS)
def _clean(values: np.ndarray, bounds: np.ndarray) -> int:
    invalid = 0
    for row in range(len(values)):
        for column in range(len(bounds)):
            if values[row, column] < bounds[column, 0] or values[row, column] > bounds[column, 1]:
                values[row, column] = np.nan
                invalid += 1
    return invalid
