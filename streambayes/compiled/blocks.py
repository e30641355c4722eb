"""The memory of a struct's arrays: which of them share a block, and how they move when their shapes change."""

import ctypes
import math
import mmap
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

CACHE_LINE = 64
_SMALL = 2048
_MAPPED = range(128 << 10, 4 << 20)
"""Blocks of these sizes take memory only where they are written. NumPy asks for huge pages for larger ones."""

Memory = tuple[Any, int]
"""A buffer and its address."""


class Move(NamedTuple):
    """An array that gets another shape."""

    name: str
    word: int
    """Where the struct's table has its address. Its shape follows."""
    dimensions: tuple[str, ...]
    shape: tuple[int, ...]
    earlier: tuple[int, ...] | None
    """Its shape until now, if it keeps its contents."""
    default: np.ndarray
    """One item."""


class Fill(NamedTuple):
    """What a new array holds other than zeros. Items are raw bytes, which NumPy copies faster than records."""

    move: Move
    item: np.dtype
    start: int
    default: np.ndarray | None
    kept: tuple[slice, ...] | None


class Block(NamedTuple):
    """Arrays that are made anew together, in one piece of memory."""

    size: int
    names: list[str]
    starts: list[tuple[int, int]]
    """Each array's word in the struct's table, and where it starts in the block."""
    fills: list[Fill]

    def place(self, table: Any, earlier: dict[str, Memory]) -> Memory:
        """Makes the arrays, and writes their addresses to the table. `earlier` says where they are now."""
        size, _, starts, fills = self
        buffer, address = memory = _zeros(size) if size else _EMPTY
        skipped = -address % CACHE_LINE
        for move, item, start, default, kept in fills:
            moved: np.ndarray = np.ndarray(move.shape, item, buffer, skipped + start)
            if default is not None:
                moved[...] = default
            if kept is not None:
                old, its_address = earlier[move.name]
                moved[kept] = np.ndarray(move.earlier or (), item, old, table[move.word] - its_address)[kept]
        address += skipped
        for word, start in starts:
            table[word] = address + start
        return memory


def size_of(dtype: Any, shape: tuple[int, ...]) -> int:
    """Bytes, in whole cache lines."""
    return -(-np.dtype(dtype).itemsize * math.prod(shape) // CACHE_LINE) * CACHE_LINE


def blocks_for(moves: Iterable[Move]) -> list[Block]:
    """A block is freed only once all its arrays have moved, so large arrays share one only if they change together."""
    blocks: dict[frozenset[str], Block] = {}
    for move in moves:
        size = size_of(move.default.dtype, move.shape)
        block = blocks.get(key := frozenset(move.dimensions if size > _SMALL else ()), Block(0, [], [], []))
        blocks[key] = block._replace(size=block.size + size)
        block.names.append(move.name)
        block.starts.append((move.word, block.size))
        item = np.dtype(f"V{move.default.itemsize}") if move.default.dtype.names else move.default.dtype
        default = move.default.view(item) if any(move.default.tobytes()) else None
        kept = tuple(map(slice, map(min, move.earlier, move.shape, strict=True))) if move.earlier else None
        if size and (kept or default is not None):
            block.fills.append(Fill(move, item, block.size, default, kept))
    return list(blocks.values())


def _zeros(size: int) -> Memory:
    """It has `size` bytes from its first cache line on."""
    buffer: Any = (
        mmap.mmap(-1, size, access=mmap.ACCESS_COPY) if size in _MAPPED else np.zeros(size + CACHE_LINE, np.uint8)
    )
    return buffer, ctypes.addressof(ctypes.c_char.from_buffer(buffer))


_EMPTY = _zeros(0)
