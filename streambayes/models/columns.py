"""The features that a model has met, and what a caller's value means in each."""

import math
import struct
import sys
from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from operator import getitem, itemgetter
from typing import Any, NamedTuple

import numpy as np

from streambayes.models.steps import LARGEST

_SCALARS = (np.number, np.bool_, np.str_)
_NUMBERS: Any = (float, int, Real, np.bool_, Decimal)

UNUSUAL = (KeyError, TypeError, OverflowError, struct.error)
"""What picking and packing a row raise for a sample that needs `Columns.row`."""


class Cell(NamedTuple):
    """What a caller's value means: a category or a number of a feature."""

    name: Any
    categorical: bool
    value: Any


def is_missing(value: Any) -> bool:
    try:
        return value is None or (isinstance(value, Hashable) and bool(value != value))
    except TypeError:  # pandas.NA has no truth value.
        return True


def is_hashable(value: Any) -> bool:
    try:
        hash(value)  # A tuple passes for `Hashable` whatever it holds.
    except TypeError:
        return False
    return True


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that equals it."""
    return value.item() if isinstance(value, _SCALARS) else value


class Columns:
    """Each feature has a column, and each category a code that no other category has.

    A feature that has changed its type has two columns, and the later one is in use.
    """

    def __init__(self, takes_numbers: bool, takes_categories: bool) -> None:
        self.takes_numbers, self.takes_categories = takes_numbers, takes_categories
        self.names: list[Hashable] = []
        self.categorical: list[bool] = []
        self.numbers: dict[Hashable, int] = {}
        self.texts: dict[Hashable, int] = {}
        self.codes: dict[int, dict[Hashable, int]] = {}
        self.category_count = 0
        self._coded: set[Hashable] = set()

    def add(self, name: Hashable, categorical: bool) -> int:
        """The feature's column, which is new if it had none of this kind."""
        known = self.texts if categorical else self.numbers
        if name not in known:
            known[plain(name)] = len(self.names)
            self.names.append(plain(name))
            self.categorical.append(categorical)
            if categorical:
                self.codes[known[name]] = {}
        return known[name]

    def code(self, column: int, category: Hashable) -> int:
        """The category's code, which is new if it had none."""
        codes = self.codes[column]
        if category not in codes:
            codes[plain(category)] = self.category_count
            self.category_count += 1
            if isinstance(plain(category), _NUMBERS):
                self._coded.add(self.names[column])
        return codes[category]

    def by_name(self, categorical: bool) -> list[int]:
        """The columns of one kind, in an order that does not depend on when they were met."""
        known = self.texts if categorical else self.numbers
        return [known[name] for name in sorted(known, key=repr)]

    def of(self, name: Hashable) -> list[int]:
        return [known[name] for known in (self.numbers, self.texts) if name in known]

    def in_use(self, name: Hashable) -> int:
        return max(self.of(name))

    def is_numeric(self, name: Hashable) -> bool:
        return self.numbers.get(name, -1) > self.texts.get(name, -1)

    def takes_as_number(self, name: Hashable) -> bool:
        """Whether a number in this feature is a quantity, and not the code of a category."""
        return name in self.numbers or (self.takes_numbers and name not in self._coded)

    def is_number(self, name: Hashable, value: Any, learning: bool) -> bool | None:
        """True for a number, False for a category and None for a missing value. Anything else is refused."""
        if type(value) is float and abs(value) <= LARGEST:
            return self.takes_as_number(name)
        if is_missing(value):
            return None
        if isinstance(value, _NUMBERS) and not isinstance(value, np.timedelta64):  # NumPy files it under integers.
            # A float32 would round the limit up to infinity.
            if (size := abs(plain(value))) > (LARGEST if learning else sys.float_info.max):
                shown = value if size == math.inf else f"{Decimal(int(value)):.3g}"
                raise ValueError(
                    f"feature {name!r} is {shown}: give a number within ±{LARGEST:g}, or None if it failed"
                )
            return self.takes_as_number(name)
        if self.is_numeric(name) or not self.takes_categories:
            remedy = "" if self.takes_categories else ". AdaptiveBayes takes categories too"
            raise ValueError(f"feature {name!r} is numeric, but has {value!r:.60}: give a number or None{remedy}")
        if not is_hashable(value):
            raise ValueError(f"feature {name!r} has a {type(value).__name__}: give a number, a category or None")
        return False

    def categories(self, name: Hashable) -> Mapping[Hashable, int]:
        return self.codes[self.texts[name]] if name in self.texts else {}

    def place(self, cell: Cell) -> tuple[int, float] | None:
        """A cell's column and the number that stands there, if both are registered."""
        column = (self.texts if cell.categorical else self.numbers).get(cell.name)
        if column is None:
            return None
        number = self.codes[column].get(cell.value) if cell.categorical else cell.value
        return None if number is None else (column, number)

    def row(
        self, x: Mapping[Any, Any], meaning: Callable[[Any, Any], Cell | None], special: Container[Any] = ()
    ) -> tuple[list[float], list[Cell]]:
        """A sample by column, and its cells that have no place yet.

        `meaning` reads each value that is not a plain number or a known category, and every value of `special`.
        """
        row, unplaced = [math.nan] * len(self.names), []
        numbers, texts = self.numbers, self.texts
        for name, value in x.items():
            if value is None:
                continue
            if name in special:
                pass
            elif name in numbers:
                if type(value) in (float, int) and not abs(value) > LARGEST:
                    row[numbers[name]] = value
                    continue
            elif name in texts and type(value) in (str, int, float) and value in self.codes[texts[name]]:
                row[texts[name]] = self.codes[texts[name]][value]
                continue
            if (cell := meaning(name, value)) is None:
                continue
            if place := self.place(cell):
                row[place[0]] = place[1]
            else:
                unplaced.append(cell)
        return row, unplaced

    def sample_row(self, x: Mapping[Any, Any], learning: bool) -> list[float]:
        """A row by a model's own rules. To learn, it registers what is new, once the whole sample is found sound."""
        if not hasattr(x, "items"):
            raise ValueError(f"the sample is of type {type(x).__name__}: give a dict of each feature's name and value")

        def meaning(name: Hashable, value: Any) -> Cell | None:
            wanted = learning or name in self.numbers or name in self.texts
            number = self.is_number(name, value, learning) if wanted else None
            return None if number is None else Cell(name, not number, float(value) if number else value)

        row, unplaced = self.row(x, meaning)
        for name, categorical, value in unplaced if learning else ():
            column = self.add(name, categorical)
            row += [math.nan] * (column + 1 - len(row))
            row[column] = self.code(column, value) if categorical else value
        return row

    def picker(self, ignored: Container[Any] = ()) -> Callable[[Mapping[Any, Any]], Any]:
        """The quick form of `row`, for a sample with every feature and no new category. It raises `UNUSUAL`."""
        numeric = {
            name: column for name, column in self.numbers.items() if self.is_numeric(name) and name not in ignored
        }
        coded = {name: column for name, column in self.texts.items() if not (self.is_numeric(name) or name in ignored)}
        numbers, texts, codes = _getter(list(numeric)), _getter(list(coded)), [self.codes[at] for at in coded.values()]
        if len(numeric) == len(self.names):
            return numbers
        if len(coded) == len(self.names):
            return lambda x: map(getitem, codes, texts(x), strict=False)
        places = {column: place for place, column in enumerate([*numeric.values(), *coded.values()])}
        arrange = _getter([places.get(column, -1) for column in range(len(self.names))])
        return lambda x: arrange((*numbers(x), *map(getitem, codes, texts(x), strict=False), math.nan))

    def state(self) -> dict[str, Any]:
        owners, categories = np.zeros(self.category_count, np.int64), [None] * self.category_count
        for column, codes in self.codes.items():
            for category, code in codes.items():
                owners[code], categories[code] = column, category  # type: ignore[call-overload]
        return {"names": self.names[:], "categorical": self.categorical[:], "owners": owners, "categories": categories}

    def restore(self, state: dict[str, Any]) -> None:
        for name, categorical in zip(state["names"], state["categorical"], strict=True):
            self.add(name, bool(categorical))
        for column, category in zip(state["owners"].tolist(), state["categories"], strict=True):
            self.code(column, category)
        if (len(self.names), self.category_count) != (len(state["names"]), len(state["categories"])):
            raise ValueError("a feature or a category stands twice")
        if (self.numbers and not self.takes_numbers) or (self.texts and not self.takes_categories):
            raise ValueError("a feature is of a kind that this model does not take")


def _getter(keys: Sequence[Hashable]) -> Callable[[Any], Any]:
    return itemgetter(*keys) if len(keys) > 1 else lambda source: [source[key] for key in keys]
