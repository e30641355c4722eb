"""Frames and arrays to the engine's rows, and its results back to the caller's kind of frame."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from river.utils import dataframe

from streambayes.models.columns import Columns
from streambayes.models.statistics import Statistics
from streambayes.models.steps import LARGEST


class SampleTable:
    """A table whose every cell has been checked. Nothing is registered until `rows` is called."""

    def __init__(self, table: Any, columns: Columns, learning: bool) -> None:
        self._columns, self._learning = columns, learning
        table = np.array(table, object) if isinstance(table, list | tuple) else table
        self.frame = None if isinstance(table, np.ndarray) else _as_frame(table)
        self._order = self._array_names(table) if self.frame is None else self.frame.columns
        self._names, self._numbers, self._cells = (
            self._split_array(table) if self.frame is None else self._split_frame(self.frame)
        )
        self.size = len(table)
        if self._numbers.size:
            low, high = np.fmin.reduce(self._numbers, None), np.fmax.reduce(self._numbers, None)
            if low < -LARGEST or high > LARGEST:
                for row, column in np.argwhere(np.abs(self._numbers) > LARGEST):
                    if learning or self._is_known(self._names[column]):
                        columns.is_number(self._names[column], self._numbers[row, column], learning)
        self._kinds = {name: self._check(name, cells) for name, cells in self._cells.items()}

    def _is_known(self, name: Hashable) -> bool:
        return name in self._columns.numbers or name in self._columns.texts

    def _array_names(self, array: np.ndarray) -> Sequence[Hashable]:
        """An array's features are 0, 1, 2..., unless the model knows its own by name: then they are those, in order."""
        if array.ndim != 2:
            raise ValueError(f"a batch needs a row for each sample and a column for each feature, not {array.shape}")
        known = list(dict.fromkeys(self._columns.names))
        if all(isinstance(name, int) for name in known):
            return range(array.shape[1])
        if len(known) != array.shape[1]:
            raise ValueError(f"the array has {array.shape[1]} columns and the model {len(known)} features: use a frame")
        return known

    def _split_array(self, array: np.ndarray) -> tuple[list[Hashable], np.ndarray, dict[Hashable, list[Any]]]:
        names = list(self._order)
        if array.dtype.kind in "biuf" and all(map(self._columns.takes_as_number, names)):
            return names, np.asarray(np.ma.filled(array.astype(np.float64, copy=False), math.nan)), {}
        return [], np.zeros((len(array), 0)), dict(zip(names, array.T.tolist(), strict=True))

    def _split_frame(self, frame: Any) -> tuple[list[Hashable], np.ndarray, dict[Hashable, list[Any]]]:
        names: list[Any] = []
        cells = {}
        for name, numeric in zip(self._order, _numeric_columns(frame), strict=True):
            if numeric and self._columns.takes_as_number(name):
                names.append(name)
            elif self._learning or self._is_known(name):
                cells[name] = frame.get_column(name).to_list()
        if not names:
            return [], np.zeros((len(frame), 0)), cells
        whole = len(names) == len(frame.columns)
        return names, dataframe.to_numpy(frame if whole else frame.select(nw.col(names))), cells

    def _check(self, name: Hashable, cells: list[Any]) -> dict[Any, bool | None]:
        """Whether each distinct cell is a number."""
        if not self._learning and not self._is_known(name):
            return {}
        try:
            distinct: Any = dict.fromkeys(cells)
        except TypeError:
            distinct = cells  # One cannot be hashed, and is about to be refused by name.
        kinds = {cell: self._columns.is_number(name, cell, self._learning) for cell in distinct}
        if self._learning and {True, False} <= set(kinds.values()):
            found = [kinds.get(cell) for cell in cells]
            if False in (later := found[found.index(True) :]):
                text = cells[found.index(True) + later.index(False)]
                raise ValueError(f"feature {name!r} is numeric, but has {text!r:.60}: give a number or None")
        return kinds

    def keep(self, rows: np.ndarray) -> None:
        """Leaves out the other rows, so that nothing of theirs is registered."""
        self.size, self._numbers = len(rows), self._numbers[rows]
        self._cells = {name: [cells[row] for row in rows.tolist()] for name, cells in self._cells.items()}
        self._kinds = {name: self._check(name, cells) for name, cells in self._cells.items()}

    def _register(self) -> None:
        """In the table's order. A column with nothing in it may yet turn out to hold categories."""
        columns, places = self._columns, {name: place for place, name in enumerate(self._names)}
        for name in self._order:
            new = name in places and name not in columns.numbers
            if new and not (columns.takes_categories and np.isnan(self._numbers[:, places[name]]).all()):
                columns.add(name, False)
            for cell, number in self._kinds.get(name, {}).items():
                if number is not None:
                    column = columns.add(name, not number)
                    if not number:
                        columns.code(column, cell)

    def rows(self) -> np.ndarray:
        columns = self._columns
        if self._learning:
            self._register()
        if self._names == columns.names and not self._cells and not columns.texts:
            return np.ascontiguousarray(self._numbers)
        values = np.full((self.size, len(columns.names)), math.nan)
        taken = [place for place, name in enumerate(self._names) if name in columns.numbers]
        values[:, [columns.numbers[self._names[place]] for place in taken]] = self._numbers[:, taken]
        for name, kinds in self._kinds.items():
            if name in columns.numbers:
                numbers = {cell: float(cell) for cell, number in kinds.items() if number}
                values[:, columns.numbers[name]] = [numbers.get(cell, math.nan) for cell in self._cells[name]]
            if name in columns.texts:
                codes = columns.codes[columns.texts[name]]
                found = {cell: codes.get(cell, math.nan) for cell, number in kinds.items() if number is False}
                values[:, columns.texts[name]] = [found.get(cell, math.nan) for cell in self._cells[name]]
        return values

    def as_table(self, chances: np.ndarray, classes: Sequence[Hashable]) -> Any:
        return chances if self.frame is None else dataframe.to_native_frame(chances, like=self.frame, columns=classes)

    def as_column(self, codes: np.ndarray, labels: Sequence[Hashable]) -> Any:
        """The labels that the codes stand for. While nothing is learned each is None."""
        found = np.fromiter([*labels, None], object)[codes]
        if self.frame is not None:
            return dataframe.to_native_series(found.tolist(), name=None, like=self.frame)
        alike = len({type(label) for label in labels}) == 1 and isinstance(labels[0], int | float | str)
        exact = alike and np.array(labels).tolist() == labels
        return np.array(labels)[codes] if exact and codes.min(initial=0) >= 0 else found


def _as_frame(table: Any) -> Any:
    frame = nw.from_native(table, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise ValueError(f"the batch is of type {type(table).__name__}: give a DataFrame, an array or a list of rows")
    return frame


def _numeric_columns(frame: Any) -> list[bool]:
    if frame.implementation.is_pandas_like():  # Its schema takes longer to translate than a batch to learn.
        return [kind.kind in "biuf" for kind in frame.to_native().dtypes.tolist()]
    return [kind.is_numeric() or kind == nw.Boolean for kind in frame.schema.values()]


def checked_labels(labels: Any, size: int, stats: Statistics) -> list[Any]:
    labels = _as_list(labels)
    if len(labels) != size:
        raise ValueError(f"there are {size} samples and {len(labels)} labels: give one label for each")
    try:
        distinct = set(labels) - stats.codes.keys()
    except TypeError:
        distinct = labels
    for label in distinct:
        stats.check_label(label)
    return labels


def _as_list(labels: Any) -> list[Any]:
    labels = labels.tolist() if isinstance(labels, np.ndarray) else labels
    found = nw.from_native(labels, allow_series=True, pass_through=True)
    if isinstance(found, nw.Series):
        return found.to_list()
    if isinstance(found, nw.DataFrame | Mapping | Set) or not isinstance(found, Iterable):
        raise ValueError(f"the labels are of type {type(labels).__name__}: give one column, as a list or a series")
    return list(found)
