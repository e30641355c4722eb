"""The features that a model has met, and what a caller's value means in each."""

import math
import sys
from collections.abc import Hashable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from streambayes.models.steps import LARGEST

_NUMBERS: Any = (float, int, Real, np.bool_, Decimal)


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
    return value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value


class Columns:
    """Each feature has a column, and each category a code that no other category has.

    A feature that had text and then a number has two columns, and only the numeric one is used from then on.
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

    def takes_as_number(self, name: Hashable) -> bool:
        """Whether a number in this feature is a quantity, and not the code of a category."""
        return name in self.numbers or (self.takes_numbers and name not in self._coded)

    def is_number(self, name: Hashable, value: Any, learning: bool) -> bool | None:
        """True for a number, False for a category and None for a missing value. Anything else is refused."""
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
        if name in self.numbers or not self.takes_categories:
            remedy = "" if self.takes_categories else ". AdaptiveBayes takes categories too"
            raise ValueError(f"feature {name!r} is numeric, but has {value!r:.60}: give a number or None{remedy}")
        if not is_hashable(value):
            raise ValueError(f"feature {name!r} has a {type(value).__name__}: give a number, a category or None")
        return False

    def row(self, x: Mapping[Any, Any], learning: bool) -> list[float]:
        """A sample by column. To learn, it registers what is new, once the whole sample is found sound."""
        if not hasattr(x, "items"):
            raise ValueError(f"the sample is of type {type(x).__name__}: give a dict of each feature's name and value")
        row = [math.nan] * len(self.names)
        numbers, texts, unusual = self.numbers, self.texts, []
        for name, value in x.items():
            if name in numbers:
                if type(value) in (float, int) and -LARGEST <= value <= LARGEST:
                    row[numbers[name]] = value
                    continue
            elif name in texts:
                if type(value) in (str, int, float) and value in self.codes[texts[name]]:
                    row[texts[name]] = self.codes[texts[name]][value]
                    continue
            elif not learning:
                continue
            if value is not None and (number := self.is_number(name, value, learning)) is not None:
                unusual.append((name, value, number))
        for name, value, number in unusual:
            if learning:
                column = self.add(name, not number)
                row += [math.nan] * (column + 1 - len(row))
                row[column] = float(value) if number else self.code(column, value)
            elif not number:
                row[texts[name]] = self.codes[texts[name]].get(value, math.nan)
            elif name in numbers:
                row[numbers[name]] = float(value)
        return row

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
