"""From raw values and labels to a model's columns and codes. Nothing here changes the model."""

import math
import struct
from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from streambayes.errors import InputError
from streambayes.line.intake import limits
from streambayes.line.intake.bounds import NO_ROOM, Bounds
from streambayes.line.intake.values import (
    ClassNames,
    Label,
    checked_length,
    other_spellings,
    read_category,
    read_label,
    read_value,
    shown,
)
from streambayes.line.settings import LineSettings
from streambayes.models.columns import UNUSUAL, Cell

if TYPE_CHECKING:
    from streambayes.line.health.checks import Checks
    from streambayes.models.base import BayesClassifier

_PLAIN = frozenset({str, int, float})
_STRAYS, _LATEST = 4, 10
_SPELLINGS = 4
"""For each class, on average, the spellings that are remembered."""


INVALID = Cell(None, False, None)
"""A value that counts as missing, and is counted."""


@lru_cache(64)
def _packer(width: int) -> Callable[..., bytes]:
    """Lines share it, so that it stays in the processor's cache."""
    return struct.Struct(f"{width}d").pack


class Intake:
    def __init__(self, model: BayesClassifier, settings: LineSettings, checks: Checks) -> None:
        self.used_checks = False
        """Set when a result depends on the checks, and so holds only if no earlier reading is still queued."""
        self._checks, self._kept = checks, frozenset(settings.keep)
        self._model = model
        self._columns = model.columns
        self._ranges = settings.ranges
        self.ignored = frozenset(settings.ignore)
        self._declared = frozenset(settings.categorical)
        learned = (label for label in model.labels if isinstance(label, str) and read_label(label) is not None)
        self._names = names = ClassNames(settings.classes or learned)
        self._allowed = None if settings.classes is None else {names.key(c): names.read(c) for c in settings.classes}
        check_declarations(model, settings)
        self._spellings: dict[object, int] = {}
        self._stored = {name: other_spellings(self._columns.codes[at]) for name, at in self._columns.texts.items()}
        self._read_columns()
        self.refresh()

    def refresh(self) -> None:
        """Take in the columns and classes that the model has gained."""
        if self._width != len(self._columns.names):
            self._read_columns()
        self._class_codes = {
            self._names.key(label): code for code, label in reversed(list(enumerate(self._model.labels)))
        }

    def _read_columns(self) -> None:
        columns = self._columns
        self._width = len(columns.names)
        self._special = self.ignored | (self._ranges.keys() & columns.texts.keys())
        self._pack = _packer(self._width)
        self._pick = columns.picker(self.ignored) if self._special <= self.ignored else None
        self._blank = dict.fromkeys((name for name in columns.names if name not in self.ignored), math.nan)

    def write_to(self, bounds: Bounds) -> None:
        largest = limits.LARGEST_NUMBER
        bounds.lowest[:], bounds.highest[:] = -largest, largest
        for name in self._ranges.keys() & self._columns.numbers.keys():
            column = self._columns.numbers[name]
            bounds.ranged[column] = 1
            bounds.lowest[column], bounds.highest[column] = np.clip(self._ranges[name], -largest, largest)

    def is_coded(self, name: Hashable) -> bool:
        """Whether a feature's numbers are categories."""
        return name in self._declared or not self._columns.takes_as_number(name)

    def usual_row(self, x: Any) -> bytes | None:
        """The row of a reading that brings nothing new and nothing invalid, if that is quick to tell."""
        if self._pick is None or type(x) is not dict:
            return None
        usual = len(self._blank) + len(x.keys() & self.ignored) if self.ignored else len(self._blank)
        whole = x if len(x) >= usual else self._blank | x
        try:
            return self._pack(*(values := self._pick(whole))) if len(whole) == usual else None
        except struct.error:
            return self._spelled_row(values)
        except UNUSUAL:
            return None

    def _spelled_row(self, values: Iterable[object]) -> bytes | None:
        """The row if those that are not numbers are missing values, or numbers in text."""
        try:
            read = [value if type(value) is float else read_value(value) for value in values]
            return self._pack(*[math.nan if value is None else value for value in read])
        except InputError, struct.error:
            return None

    def row(self, x: Any) -> tuple[bytes, list[Cell], int]:
        """Any reading's row, the cells that the model has no place for yet, and a count of invalid values."""
        if type(x) is not dict and not isinstance(x, Mapping):
            raise InputError(f'x must map features to values, such as {{"length": 4.2}}, but it is {shown(x)}')
        if len(x) > 2 * limits.FEATURES + len(self.ignored):
            raise InputError(f"this reading has {len(x):,} features, but a line takes {limits.FEATURES:,}: send fewer")
        row, unplaced = self._columns.row(x, self.cell, self._special)
        news = [cell for cell in unplaced if cell is not INVALID]
        wanted = self.with_room(news) if news else news
        for cell in news if len(wanted) < len(news) else ():
            if cell not in wanted:
                row[self._columns.texts[cell.name]] = NO_ROOM
        return self._pack(*row), wanted, len(unplaced) - len(news)

    def with_room(self, cells: list[Cell]) -> list[Cell]:
        """Without the new categories of a feature that is set aside, or that is full and so is about to be."""
        wanted: list[Cell] = []
        added: dict[Any, int] = {}
        for cell in dict.fromkeys(cells):
            if cell.categorical and cell.name not in self._kept:
                column, added[cell.name] = self._columns.texts.get(cell.name), added.get(cell.name, 0) + 1
                if column is not None and self._checks.sensors["aside"][column]:
                    continue
                if len(self._columns.categories(cell.name)) + added[cell.name] > limits.CATEGORIES:
                    continue
                self.used_checks = True
            wanted.append(cell)
        return wanted

    def place(self, cell: Cell) -> tuple[int, float]:
        """For a cell that has been given room if there was any."""
        return self._columns.place(cell) or (self._columns.texts[cell.name], NO_ROOM)

    def cell(self, name: str, value: object, listed: Container[object] | None = None) -> Cell | None:
        """The value rules. `None` is a missing value. A source that calls the feature categorical lists its values."""
        if name in self.ignored:
            return None
        numeric = self._columns.is_numeric(name)
        coded = not numeric and (listed is not None or self.is_coded(name))
        plain = isinstance(value, str) or (coded and type(value) in _PLAIN)
        if plain and not numeric and name not in self._ranges and value in self._columns.categories(name):
            return Cell(name, True, value)  # A model that was taught outside a line keeps its own spellings.
        try:
            meaning = read_value(value)
            if meaning is None:
                return None if numeric or not self._model.takes_categories else self._category(name, value, listed)
            if isinstance(meaning, float):
                if not coded:
                    return Cell(name, False, meaning) if numeric else self._number_among_texts(name, meaning)
                low, high = self._ranges.get(name, (-math.inf, math.inf))
                if not low <= meaning <= high:
                    return INVALID
            numeric = numeric and not self._began_with_a_stray_number(name)
            return INVALID if numeric or not self._model.takes_categories else self._category(name, value, listed)
        except InputError as error:
            raise InputError(f"the feature {shown(name)}: {error}") from None

    def _number_among_texts(self, name: str, number: float) -> Cell:
        """A number is one more category, until most of the feature's categories and latest values are numbers."""
        known, text = self._columns.categories(name), f"{number:.15g}"
        if text in known:
            return Cell(name, True, text)
        numeric = [code for each, code in known.items() if isinstance(read_value(each), float)]
        if 2 * len(numeric) < len(known):
            return Cell(name, True, text)
        if known:
            self.used_checks = True
            latest = self._checks.latest(self._columns.texts[name], _LATEST)
            if 2 * np.isin(latest, numeric).sum() < len(latest):
                return Cell(name, True, text)
        return Cell(name, False, number)

    def _began_with_a_stray_number(self, name: str) -> bool:
        """Whether a feature has had only a few numbers, and has since had more texts or gaps than that."""
        gaps = self._checks.gaps[self._columns.numbers[name]]
        if gaps["changes"] >= _STRAYS or name in self._columns.texts or name in self._ranges:
            return False
        self.used_checks = True
        return 0 < gaps["changes"] < gaps["run"]

    def _category(self, name: str, value: object, listed: Container[object] | None) -> Cell | None:
        category = read_category(value, self._columns.categories(name), listed or ())
        return None if category is None else Cell(name, True, self._stored.get(name, {}).get(category, category))

    def class_key(self, label: Label) -> str:
        """What two spellings of one class share."""
        return self._names.key(label)

    def usual_code(self, y: Any) -> int | None:
        """The class code of a label that came in this spelling before."""
        return self._spellings.get(y) if type(y) in _PLAIN else None

    def label(self, y: object) -> tuple[Label | None, int | None]:
        """A label as it is written, with its class's code. No label is `(None, -1)`, and a new class has no code."""
        label = self._names.read(y)
        if label is None:
            return None, -1
        key = self._names.key(checked_length(label, "a label"))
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


def check_declarations(model: BayesClassifier, settings: LineSettings) -> None:
    for name in sorted(set(filter(model.columns.is_numeric, settings.categorical)) - set(settings.ignore)):
        raise InputError(
            f"the feature {shown(name)} is declared categorical, but the model has learned it as a number: "
            "drop the declaration, or start the line afresh"
        )
