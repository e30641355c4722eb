"""State as bytes: versioned, checksummed, and free of code.

A state is a tree of dicts, lists, tuples, None, bools, numbers, text, bytes and NumPy arrays. It is stored as one
line, `streambayes KIND VERSION LENGTH CRC32`, and then the tree in MessagePack. An array is extension 1, which holds
the MessagePack of `[dtype, shape, bytes]`. A tuple is extension 2, which holds that of a list.
"""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from msgspec import msgpack

from streambayes.errors import InputError
from streambayes.migrations import FORMAT, check_format, upgraded

LONGEST_HEADER = 80

_HEADER = re.compile(rb"streambayes ([a-z-]{1,20}) (\d{1,9}) (\d{1,20}) ([0-9a-f]{8})\n")
_DTYPE = re.compile(r"[<|][biuf][1248]")
_ARRAY, _TUPLE = 1, 2
_PLAIN = frozenset({type(None), bool, int, float, str, bytes})


def pack(kind: str, tree: Any) -> bytes:
    """
    >>> unpack("example", pack("example", {"means": np.array([1.5, 2.0])}))
    {'means': array([1.5, 2. ])}
    """
    try:
        body = msgpack.encode(_packed(tree))
    except (TypeError, OverflowError, UnicodeError) as error:
        raise InputError(f"cannot store this {kind}: {error}. Name classes and features by text or numbers") from None
    return b"streambayes %s %d %d %08x\n%s" % (kind.encode(), FORMAT, len(body), zlib.crc32(body), body)


def kind_of(data: bytes) -> str | None:
    """The kind that `pack` was given, from at least the first `LONGEST_HEADER` bytes of its result."""
    header = _HEADER.match(data)
    return header[1].decode() if header else None


def packed_length(data: bytes) -> int:
    """The length of the result of `pack` that `data` begins with. All of it, if it begins with none."""
    header = _HEADER.match(data)
    return header.end() + int(header[3]) if header else len(data)


def unpack(kind: str, data: bytes, name: str = "the stored state") -> Any:
    """The tree that `pack` was given, in the current format. `name` says in an error what the bytes are."""
    header = _HEADER.match(data)
    if header is None:
        raise InputError(f"{name} is {'not' if data else 'empty, so it is not'} a streambayes {kind} file")
    if header[1].decode() != kind:
        raise InputError(f"{name} is a streambayes {header[1].decode()} file, not a {kind} file")
    check_format(int(header[2]), name)
    body = memoryview(data)[header.end() :]
    with restoring(name):
        if len(body) != int(header[3]):
            raise ValueError(f"it holds {len(body):,} bytes of the {int(header[3]):,} that were written")
        if zlib.crc32(body) != int(header[4], 16):
            raise ValueError("its checksum is wrong")
        return upgraded(kind, msgpack.decode(body, ext_hook=_unpacked), int(header[2]))


@contextmanager
def restoring(name: str) -> Iterator[None]:
    """Turns whatever a tree of the wrong shape makes the block raise into one clear error."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError, MemoryError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise InputError(f"{name} is damaged ({reason:.200}). Use a backup, or make it again") from error


def _packed(value: Any) -> Any:
    """Checks exact types, since MessagePack would quietly turn a date or an enum into something else."""
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is dict:
        return {_packed(key): _packed(entry) for key, entry in value.items()}
    if kind is list:
        return value if _PLAIN.issuperset(map(type, value)) else list(map(_packed, value))
    if kind is tuple:
        return msgpack.Ext(_TUPLE, msgpack.encode(_packed(list(value))))
    if isinstance(value, np.generic) and value.dtype.kind in "biufSU":
        return value.item()
    if kind is not np.ndarray or value.dtype.kind not in "biuf":
        raise TypeError(f"it holds a value of type {kind.__name__}")
    dtype = value.dtype.newbyteorder("<")
    return msgpack.Ext(_ARRAY, msgpack.encode((dtype.str, value.shape, value.astype(dtype, copy=False).tobytes())))


def _unpacked(code: int, data: memoryview) -> tuple[Any, ...] | np.ndarray:
    if code == _TUPLE:
        return tuple(msgpack.decode(data, ext_hook=_unpacked))
    dtype, shape, items = msgpack.decode(data, type=tuple[str, list[int], memoryview])
    if code != _ARRAY or not _DTYPE.fullmatch(dtype):
        raise ValueError("it holds a value of an unknown type")
    return np.frombuffer(items, dtype).reshape(shape).astype(dtype[1:])
