"""What the reader of each format gives: tables of cells, whose meaning is not yet known."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from streambayes.errors import InputError
from streambayes.line.intake import limits
from streambayes.line.intake.values import read_value

Note = Callable[[str], None]
"""Tells the user of an assumption that was made."""

WIDEST = 2 * limits.FEATURES
"""Columns, with those that are left out."""
CELLS = 1 << 19
"""About how many cells make a table."""


class Table(NamedTuple):
    frame: pl.DataFrame
    lines: np.ndarray
    """Where each row stands in the file, for messages."""
    share: float | None = None
    """How much of the file has been given, if its position does not show that."""


@dataclass
class Source:
    """One file's tables, and what its format says about them."""

    tables: Iterator[Table]
    place: str | None = None
    """What `Table.lines` counts."""
    named: bool = True
    """Whether the file names its columns."""
    categorical: dict[str, bool] = field(default_factory=dict)
    """For the columns whose kind is declared."""
    levels: dict[str, list[str]] = field(default_factory=dict)
    """For the columns whose categories are listed."""
    separator: str = ","
    """For showing a row in a message."""
    ragged: bool = False
    """Whether a row may lack a column, or bring a new one."""
    plain: set[str] = field(default_factory=set)
    """Columns of plain numbers, which the reader may parse as floats. Whoever takes the tables fills it."""
    context: AbstractContextManager[None] = field(default_factory=nullcontext)
    """To be held while the tables are read."""


def slices(frame: pl.DataFrame, lines: np.ndarray | None = None) -> Iterator[Table]:
    """A file that was read whole, as tables."""
    lines = np.arange(1, frame.height + 1) if lines is None else lines
    step = rows_in_a_table(frame.width)
    for start in range(0, frame.height, step):
        yield Table(frame[start : start + step], lines[start : start + step], min(1, (start + step) / frame.height))


def rows_in_a_table(width: int) -> int:
    return max(1, CELLS // max(width, 8))


def check_width(columns: int, name: str) -> None:
    if columns > WIDEST:
        raise InputError(f"{name} has {columns:,} columns, and the limit is {WIDEST:,}. Give each reading a row")


def numbered(position: int) -> str:
    """The name of a column that has none."""
    return f"column{position + 1}"


def column_of(values: Sequence[Any]) -> pl.Series:
    """Python's values as numbers or as booleans if all are, and otherwise as text."""
    kinds = set(map(type, values)) - {type(None)}
    if str in kinds and len(kinds) > 1:
        values = [None if type(value) is str and read_value(value) is None else value for value in values]
        kinds = set(map(type, values)) - {type(None)}
    if kinds == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if kinds <= {int, float}:
        numbers = pl.Series(values, dtype=pl.Float64, strict=False)
        if numbers.null_count() == 0 or numbers.null_count() == values.count(None):
            return numbers
    return pl.Series([None if value is None else cell_text(value) for value in values], dtype=pl.String)


def cell_text(value: object) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value)
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value).encode(errors="replace").decode()
