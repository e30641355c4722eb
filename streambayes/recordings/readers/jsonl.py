"""JSON Lines: flat rows, or a dump of the service's own messages."""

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
from streambayes.formats.messages import Message, decode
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


class Dump(NamedTuple):
    """Messages, one a line, which only the service's own code interprets."""

    blocks: Iterator[Block]


def read_json(blocks: Iterator[Block], name: str) -> Source | Dump:
    head = next(blocks)
    blocks = chain([head], blocks)
    if any(map(_has_reading, islice((line for _, line in head.lines() if b'"x"' in line), 100))):
        return Dump(blocks)
    top = next(head.lines())[1].strip()
    if top.startswith(b"[") and not top.endswith(b"]"):  # One array over many lines.
        records = _records([(head.first, b"".join(block.data for block in blocks))], name)
        return Source(_tables(records, {}, name), ragged=True)
    return Source(_tables_of_lines(blocks, name), "line", ragged=True)


def _has_reading(line: bytes) -> bool:
    with suppress(InputError):
        decoded = decode(line)
        messages = decoded if isinstance(decoded, list) else [decoded]
        return any(isinstance(message, Message) and message.x is not None for message in messages)
    return False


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
