"""A waiting reading as bytes: its shape, then its rows of `values`, `made` and `memos`."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

HEADER = struct.Struct("=3I")


class Shape(NamedTuple):
    """The widths of a row in each of the three arrays that a model runs on."""

    values: int
    made: int
    memos: int

    def blank(self, rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return (
            np.full((rows, self.values), np.nan),
            np.zeros((rows, self.made)),
            np.zeros((rows, self.memos), np.int16),
        )


class Layout:
    """Where each part lies in a record of one shape. A narrower row is padded with the end of a blank one."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.header = HEADER.pack(*shape)
        self.blank_values, self.blank_made, self.blank_memos = (part.tobytes() for part in shape.blank(1))
        self.made_at = HEADER.size + len(self.blank_values)
        self.memos_at = self.made_at + len(self.blank_made)
        self.size = self.memos_at + len(self.blank_memos)

    def parts(self, record: bytearray) -> tuple[bytearray, bytearray, bytearray]:
        """The three rows of a record of this shape or a narrower one, at this shape."""
        if record.startswith(self.header):
            return record[HEADER.size : self.made_at], record[self.made_at : self.memos_at], record[self.memos_at :]
        values, made, memos = _split(record)
        return (
            values + self.blank_values[len(values) :],
            made + self.blank_made[len(made) :],
            memos + self.blank_memos[len(memos) :],
        )


def tables(records: Iterable[bytearray]) -> Iterator[tuple[Shape, np.ndarray, np.ndarray]]:
    """Stored records as `values` and `made`, for each shape among them."""
    alike = defaultdict(list)
    for record in records:
        alike[bytes(record[: HEADER.size]), len(record)].append(record)
    for (header, size), group in alike.items():
        shape = Shape(*HEADER.unpack(header.ljust(HEADER.size)))
        if size != HEADER.size + 8 * (shape.values + shape.made) + 2 * shape.memos:
            raise ValueError("a waiting reading is not of the size that it states")
        rows = np.frombuffer(b"".join(group), np.uint8).reshape(-1, size)
        numbers = rows[:, HEADER.size : size - 2 * shape.memos].copy().view(np.float64)
        yield shape, numbers[:, : shape.values], numbers[:, shape.values :]


def _split(record: bytearray) -> tuple[bytearray, bytearray, bytearray]:
    values, made, _ = HEADER.unpack_from(record)
    made_at = HEADER.size + 8 * values
    memos_at = made_at + 8 * made
    return record[HEADER.size : made_at], record[made_at:memos_at], record[memos_at:]
