"""Readings and labels that were submitted and not yet run, packed as steps and rows."""

import struct

import numpy as np

from streambayes.line.rows import RowLayout
from streambayes.line.stages import Stages
from streambayes.line.steps import LABELLED, MISSED

_STEP = struct.Struct("3q")
_step = _STEP.pack
_REAL, _WHOLE = np.dtype(np.float64), np.dtype(np.int64)
_NO_RESULTS = np.zeros((0, 0))
_FULL = 1 << 20
"""The bytes of rows at which a queue is run unasked, so that a long batch of wide rows needs little memory."""


class Queue:
    """All rows have one layout. A row's record has the layout that the line had when the row came."""

    __slots__ = ("_labelled", "_late", "_names", "_parts", "_steps", "_unfilled", "layout", "room", "rows")

    def __init__(self) -> None:
        self.layout: RowLayout
        self.rows = 0
        self.room = -1
        """It takes rows until it has more than this. It is -1 until `open` is called, and again after a run."""
        self._steps = bytearray()
        self._parts: list[bytes | bytearray] = []  # Two for each row: a reading's values, and the blank rest.
        self._names: dict[int, str] = {}
        self._late: list[int] = []  # Rows that are not new readings.
        self._unfilled: dict[str, tuple[int, bytearray, RowLayout]] = {}
        self._labelled: list[tuple[int, str, list[bytes], RowLayout]] = []

    def open(self, layout: RowLayout) -> None:
        """Takes rows of this layout from now on. If it has rows, they are new readings with the same features."""
        self.layout, self.room = layout, _FULL // layout.size
        if self.rows:
            self._parts[1::2] = [layout.blank_rest] * self.rows

    def add(self, values: bytes, code: int, operations: int) -> None:
        self._steps += _step(self.rows, code, operations)
        self._parts += values, self.layout.blank_rest
        self.rows += 1

    def add_kept(self, values: bytes, code: int, operations: int, name: str, records: list[bytes]) -> None:
        """A reading with its label. `run` will add its record to `records`."""
        row, layout = self.rows, self.layout
        self._steps += _step(row, code, operations)
        self._parts += values, layout.blank_rest
        self._labelled.append((row, name, records, layout))
        self.rows = row + 1

    def add_waiting(self, values: bytes, operations: int, name: str) -> bytearray:
        """A reading without a label. Gives a record that `run` will fill with it and its outcome."""
        row, layout = self.rows, self.layout
        self._steps += _step(row, -1, operations)
        self._parts += values, layout.blank_rest
        record = bytearray(layout.record_size)
        self._unfilled[name] = row, record, layout
        self.rows = row + 1
        return record

    def add_label(
        self, name: str, record: bytes | bytearray, code: int, records: list[bytes], operations: int = LABELLED
    ) -> None:
        unfilled = self._unfilled.pop(name, None)
        if unfilled and unfilled[1] is record:
            row = unfilled[0]
        else:
            row = self.rows
            self._late.append(row)
            self._parts += self.layout.row(record), b""
            self.rows = row + 1
        self._steps += _step(row, code, operations)
        self._labelled.append((row, name, records, self.layout))

    def add_missed(self) -> None:
        self._late.append(self.rows)
        self.add(self.layout.blank_values, -1, MISSED)

    def _name(self, row: int) -> str | None:
        """A run asks for few names, and mostly for those of labels that were queued with their readings."""
        if row < len(self._labelled) and self._labelled[row][0] == row:
            return self._labelled[row][1]
        if len(self._names) < len(self._labelled):
            self._names = {entry[0]: entry[1] for entry in self._labelled}
        return self._names.get(row)

    def run(self, stages: Stages) -> np.ndarray:
        """Returns the outcome and the probabilities of each new reading, and leaves the queue empty."""
        try:
            return self._run(stages)
        finally:
            self.rows, self.room, self._steps = 0, -1, bytearray()
            self._parts, self._names, self._late, self._unfilled, self._labelled = [], {}, [], {}, []

    def _run(self, stages: Stages) -> np.ndarray:
        layout, data = self.layout, bytearray().join(self._parts)
        if layout is not stages.layout:
            raise RuntimeError("the model gained a feature or class outside its line while readings were queued")
        size, header, kept_size, kept_header = layout.size, layout.header, layout.kept_size, layout.kept_header
        rows = np.ndarray((self.rows, layout.words), _REAL, data)
        stages.run(np.ndarray((len(self._steps) // _STEP.size, 3), _WHOLE, self._steps), rows, self._name)
        for row, _, records, its in self._labelled:
            start = row * size
            if its is layout:
                records.append(kept_header + data[start : start + kept_size])
            else:
                records.append(layout.narrowed(data[start : start + size], its.kept_header))
        for row, record, its in self._unfilled.values():
            start = row * size
            whole = data[start : start + size]
            record[:] = header + whole if its is layout else layout.narrowed(whole, its.header)
        if len(self._late) == self.rows:
            return _NO_RESULTS
        results = rows[:, layout.results]
        if self._late:
            return np.delete(results, self._late, 0)
        return results if self.rows == 1 else results.copy()  # A copy frees the rest of the rows.
