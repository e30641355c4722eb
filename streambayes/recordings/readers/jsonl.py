"""JSON Lines: flat rows, or a dump of the service's messages."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from streambayes.errors import InputError
from streambayes.formats.messages import Message
from streambayes.formats.shapes import MessageShape
from streambayes.formats.suggestions import has_labels_apart, is_mostly_nested, suggested_flags
from streambayes.recordings.readers.text import Block
from streambayes.recordings.table import (
    WIDEST,
    Source,
    Table,
    cell_text,
    check_width,
    column_of,
    rows_in_a_table,
)

Record = tuple[int, dict[str, Any]]
_LOOKED_AT = 1000
"""Lines, among which heartbeats may come before the first reading."""


class Dump(NamedTuple):
    """Messages, one a line, which only the service's own code interprets."""

    blocks: Iterator[Block]


def read_json(blocks: Iterator[Block], name: str, shape: MessageShape, labels: bool = False) -> Source | Dump:
    """Messages if the first lines have a reading in this `shape` or in ours, and otherwise a table.

    With `labels`, a label on the first line also makes them messages.
    """
    head = next(blocks)
    blocks = chain([head], blocks)
    top = next(head.lines())[1].strip()
    with suppress(InputError):
        if labels and isinstance(shape.decode_label(top), Message):
            return Dump(blocks)
    if _has_readings(head, shape) or (not shape.own and _has_readings(head, MessageShape())):
        return Dump(blocks)
    if top.startswith(b"[") and not top.endswith(b"]"):  # One array over many lines.
        data = b"".join(block.data for block in blocks)
        elements = _on_their_lines(data, head.first)
        if _has_readings(elements, shape):
            return Dump(iter([elements]))
        _refuse_messages(elements, name, shape)
        return Source(_tables(_records([(head.first, data)], name), {}, name), ragged=True)
    _refuse_messages(head, name, shape)
    return Source(_tables_of_lines(blocks, name), "line", ragged=True)


def _has_readings(block: Block, shape: MessageShape) -> bool:
    lines = (line for _, line in block.lines() if not shape.own or b'"x"' in line)
    return any(_has_reading(line, shape) for line in islice(lines, _LOOKED_AT))


def _has_reading(line: bytes, shape: MessageShape) -> bool:
    with suppress(InputError):
        decoded = shape.decode(line)
        messages = decoded if isinstance(decoded, list) else [decoded]
        return any(isinstance(message, Message) and message.x is not None for message in messages)
    return False


def _on_their_lines(array: bytes, first: int) -> Block:
    """An array's elements, each on the line where it began if that is free. None if it is not strict JSON."""
    lines, read, number = list[bytes](), 0, 0
    with suppress(ValueError, RecursionError):
        for element in map(bytes, msgspec.json.decode(array, type=list[msgspec.Raw])):
            start = array.index(element, read)
            number += array.count(b"\n", read, start)
            lines += [b""] * (number - len(lines)) + [element.replace(b"\n", b" ")]
            read, number = start + len(element), number + element.count(b"\n")
    return Block(b"\n".join([*lines, b""]), first, len(lines))


def _refuse_messages(block: Block, name: str, shape: MessageShape) -> None:
    """As a table's cell, a nested object would be one meaningless category, and a late label a row with no values."""
    lines = [line for _, line in islice(block.lines(), _LOOKED_AT)]
    if is_mostly_nested(lines, shape.ignored.anywhere):
        flags = suggested_flags(lines, shape)
        remedy = f"To read them as they are, try: {flags}" if flags else "Say where they are with --x-field"
        raise InputError(
            f"{name} has its numbers in nested objects or arrays, which are not where --x-field says. "
            f"If they are no sensors, name their keys with --ignore. {remedy}"
        )
    if has_labels_apart(lines) and (flags := suggested_flags(lines, shape)):
        raise InputError(f"{name} has its labels in messages of their own. To read them as they are, try: {flags}")


def _records(lines: Iterable[tuple[int, bytes]], name: str) -> Iterator[Record]:
    for number, line in lines:
        try:
            value = msgspec.json.decode(line)
        except ValueError, RecursionError:
            value = _leniently(line, number, name)
        for record in value if type(value) is list else (value,):
            if type(record) is not dict:
                raise InputError(
                    f'{name}, line {number} holds {cell_text(record)!r:.60}. A row is an object, as {{"tail": 11.0}}'
                )
            yield number, record


def _leniently(line: bytes, number: int, name: str) -> Any:
    """Python writes NaN and Infinity, which strict JSON lacks."""
    try:
        return json.loads(line.decode())
    except json.JSONDecodeError as error:
        where, cause = number + error.lineno - 1, f"{error.msg}, at character {error.colno}"
    except ValueError, RecursionError:
        where, cause = number, "it is nested too deeply, or has far too long a number"
    raise InputError(f"{name}, line {where} is not valid JSON ({cause}). Give each row a line with one whole object")


def _tables_of_lines(blocks: Iterator[Block], name: str) -> Iterator[Table]:
    keys: dict[str, None] = {}
    for block in blocks:
        if (frame := _regular(block, keys)) is not None:
            yield Table(frame, np.arange(block.first, block.first + block.height))
        else:
            lines = (line for line in block.lines() if not line[1].startswith((b"//", b"#")))
            yield from _tables(_records(lines, name), keys, name)


def _regular(block: Block, keys: dict[str, None]) -> pl.DataFrame | None:
    """The block, if each line is one object with no key that is new. The first row's keys are not new."""
    try:
        names = list(keys or msgspec.json.decode(block.data[: block.data.index(b"\n")], type=dict))
        if not 0 < len(names) <= min(WIDEST, len(block.data) / block.height):  # Or gaps would fill the memory.
            return None
        fields = {f"key{at}": key for at, key in enumerate(names)}
        kind = msgspec.defstruct(
            "Row", [(field, Any, None) for field in fields], rename=fields, forbid_unknown_fields=True, gc=False
        )
        rows = list(map(msgspec.json.Decoder(kind).decode, block.data.splitlines()))
    except ValueError, RecursionError:
        return None
    keys |= dict.fromkeys(names)
    return pl.DataFrame({key: column_of(list(map(attrgetter(field), rows))) for field, key in fields.items()})


def _tables(records: Iterator[Record], keys: dict[str, None], name: str) -> Iterator[Table]:
    """`keys` gathers the columns that have come."""
    while some := list(islice(records, min(20_000, rows_in_a_table(len(keys) or 64)))):
        rows = [record for _, record in some]
        if not keys:  # The fullest row's last key is the label, wherever other rows put theirs.
            fullest = [*max(rows, key=len).keys()]
            keys |= dict.fromkeys(key for key in chain(fullest, *rows) if key not in fullest[-1:])
            keys |= dict.fromkeys(fullest[-1:])
        keys |= dict.fromkeys(sorted(set().union(*rows) - keys.keys()))
        check_width(len(keys), name)
        frame = pl.DataFrame({cell_text(key): column_of([row.get(key) for row in rows]) for key in keys})
        if keys:
            yield Table(frame, np.array([number for number, _ in some]))
