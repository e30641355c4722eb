"""Readings and labels that were submitted and not yet run, packed as steps and rows."""

import struct

import numpy as np

from streambayes.line.rows import RowLayout
from streambayes.line.stages import Stages
from streambayes.line.steps import LABELLED, MISSED

_STEP = struct.Struct("3q")
_FULL = 1 << 20
"""The bytes of rows at which a queue is run unasked, so that a long batch of wide rows needs little memory."""


class Queue:
    """All rows have one layout: the line runs its queue before its model grows."""

    __slots__ = ("_labelled", "_late", "_layout", "_names", "_rows", "_steps", "_unfilled", "room", "rows")

    def __init__(self, layout: RowLayout) -> None:
        self._layout = layout
        self.rows = 0
        self.room = _FULL // layout.size
        self._steps = bytearray()
        self._rows = bytearray()
        self._names: dict[int, str] = {}
        self._late: list[int] = []  # Rows that are not new readings.
        self._unfilled: dict[str, tuple[int, bytearray]] = {}
        self._labelled: list[tuple[int, str, list[bytes]]] = []

    def add(self, values: bytes, code: int, operations: int) -> None:
        self._steps += _STEP.pack(self.rows, code, operations)
        self._rows += values
        self._rows += self._layout.blank_rest
        self.rows += 1

    def record(self, name: str) -> bytearray:
        """A record that `run` will fill with the latest reading and its outcome."""
        record = bytearray(len(self._layout.header) + self._layout.size)
        self._unfilled[name] = self.rows - 1, record
        return record

    def keep(self, name: str, records: list[bytes]) -> None:
        """`run` will add the latest row, which has its label, to `records`."""
        self._labelled.append((self.rows - 1, name, records))

    def add_label(
        self, name: str, record: bytes | bytearray, code: int, records: list[bytes], operations: int = LABELLED
    ) -> None:
        row, unfilled = self._unfilled.pop(name, (0, None))
        if unfilled is not record:
            row = self.rows
            self._late.append(row)
            self._rows += self._layout.row(record)
            self.rows += 1
        self._steps += _STEP.pack(row, code, operations)
        self._labelled.append((row, name, records))

    def add_missed(self) -> None:
        self._late.append(self.rows)
        self.add(self._layout.blank_values, -1, MISSED)

    def _name(self, row: int) -> str | None:
        if len(self._names) < len(self._labelled):
            self._names = {row: name for row, name, _ in self._labelled}
        return self._names.get(row)

    def run(self, stages: Stages) -> np.ndarray:
        """Returns the outcome and the probabilities of each new reading."""
        layout, data, size = self._layout, self._rows, self._layout.size
        rows = np.ndarray((self.rows, layout.words), np.float64, data)
        stages.run(np.ndarray((len(self._steps) // _STEP.size, 3), np.int64, self._steps), rows, self._name)
        for row, _, records in self._labelled:
            records.append(layout.kept_header + data[row * size : row * size + layout.kept_size])
        for row, record in self._unfilled.values():
            record[:] = layout.header + data[row * size : row * size + size]
        results = rows[:, layout.results]
        if len(self._late) == self.rows:
            return results[:0]
        return np.delete(results, self._late, 0) if self._late else results.copy()
