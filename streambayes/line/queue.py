"""Readings and labels that were submitted and not yet run, packed as the arrays that a model takes."""

import struct

import numpy as np

from streambayes.line.stages import Stages
from streambayes.line.steps import MISSED, SCORE
from streambayes.line.waiting.records import Layout
from streambayes.models.steps import LEARN, REMEMBERED

LABELLED = SCORE | LEARN | REMEMBERED

_STEP = struct.Struct("3q").pack
_FULL = 1 << 20
"""The bytes of rows at which a queue is run unasked, so that a long batch of wide rows needs little memory."""


class Queue:
    """All rows have one shape: the line runs its queue before its model grows."""

    __slots__ = ("_late", "_layout", "_steps", "_unfilled", "_values", "room", "rows")

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.rows = 0
        self.room = _FULL // layout.size
        self._steps = bytearray()
        self._values = bytearray()
        self._late: list[tuple[int, bytes | bytearray, bytes | bytearray]] = []  # Rows that are not new readings.
        self._unfilled: dict[str, tuple[int, bytearray]] = {}

    def add(self, values: bytes, code: int, operations: int) -> None:
        self._steps += _STEP(self.rows, code, operations)
        self._values += values
        self.rows += 1

    def record(self, name: str) -> bytearray:
        """A record that `run` will fill with the latest reading and its prediction."""
        record = bytearray(self._layout.size)
        self._unfilled[name] = self.rows - 1, record
        return record

    def add_label(self, name: str, record: bytearray, code: int) -> None:
        row, unfilled = self._unfilled.pop(name, (0, None))
        if unfilled is record:
            self._steps += _STEP(row, code, LABELLED)
        else:
            values, made, memos = self._layout.parts(record)
            self._late.append((self.rows, made, memos))
            self.add(values, code, LABELLED)  # type: ignore[arg-type]

    def add_missed(self) -> None:
        self._late.append((self.rows, self._layout.blank_made, self._layout.blank_memos))
        self.add(self._layout.blank_values, -1, MISSED)

    def run(self, stages: Stages) -> np.ndarray:
        """Returns the rows of `made` for the new readings."""
        layout, rows, values = self._layout, self.rows, self._values
        a, b, c = len(layout.blank_values), len(layout.blank_made), len(layout.blank_memos)
        made, memos = bytearray(rows * b), bytearray(rows * c)
        for row, late_made, late_memos in self._late:
            made[row * b : row * b + b] = late_made
            memos[row * c : row * c + c] = late_memos
        shape = layout.shape
        steps = np.ndarray((len(self._steps) // 24, 3), np.int64, self._steps)
        value_rows = np.ndarray((rows, shape.values), np.float64, values)
        made_rows = np.ndarray((rows, shape.made), np.float64, made)
        stages.invalid_values += stages.intake.clean(value_rows)
        stages.run(steps, value_rows, made_rows, np.ndarray((rows, shape.memos), np.int16, memos))
        header, join = layout.header, b"".join
        for row, record in self._unfilled.values():
            end = row + 1
            record[:] = join((header, values[row * a : end * a], made[row * b : end * b], memos[row * c : end * c]))
        if len(self._late) in (0, rows):
            return made_rows[:0] if self._late else made_rows
        new = np.ones(rows, np.bool_)
        new[[late[0] for late in self._late]] = False
        return made_rows[new]
