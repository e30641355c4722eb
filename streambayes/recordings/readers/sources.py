"""Tells a recording's format by its content, and opens it."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from streambayes.errors import InputError
from streambayes.formats.shapes import MessageShape
from streambayes.recordings.choices import Choices, find_name, listed
from streambayes.recordings.readers import arff
from streambayes.recordings.readers.delimited import read_delimited
from streambayes.recordings.readers.jsonl import Dump, read_json
from streambayes.recordings.readers.parquet import read_parquet
from streambayes.recordings.readers.text import Block, blocks, refuse_binary
from streambayes.recordings.table import (
    Note,
    Source,
    check_width,
    column_of,
    numbered,
    slices,
)

CHUNK = 8 << 20
RIVER = "river:"
_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh[1-9]1AY&SY": bz2.open, b"\xfd7zXZ": lzma.open}
_JSON = re.compile(rb'\A\s*+(?:\{|\[\s*+(?:[{\]]|[-\d"][^\]\n]*,[^\]\n]*\]\n))|^\[?\{\s*+"', re.MULTILINE)
"""At the start, or below a comment or a line that is cut off."""


def open_source(file: io.BufferedReader, name: str, choices: Choices, note: Note) -> Source | Dump:
    opener = next((opener for magic, opener in _COMPRESSED.items() if re.match(magic, file.peek(10))), None)
    chunks = _chunks(opener(file) if opener else file, name)
    head = next(chunks, b"")
    chunks = chain([head], chunks)
    if head.startswith(b"PAR1") and b"\0" in head:
        return read_parquet(
            file if file.seekable() and not opener else io.BytesIO(b"".join(chunks)), name, choices.ignore
        )
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from streambayes.recordings.readers.workbook import read_workbook

        return read_workbook(b"".join(chunks), name, choices, note)
    if b"\0" in head and (head.startswith(b"MATLAB") or Path(name).suffix.lower() == ".mat"):
        return _matlab(b"".join(chunks), name, choices, note)
    return _text(blocks(chunks, name, choices.encoding, note), name, choices, note)


def river_source(name: str) -> Source:
    """A classification set whose file comes with river."""
    from river import datasets
    from river.datasets import base

    shipped = {}
    for title, kind in vars(datasets).items():
        local = isinstance(kind, type) and issubclass(kind, base.FileDataset) and base.RemoteDataset not in kind.__mro__
        if local and kind().task in (base.BINARY_CLF, base.MULTI_CLF):
            shipped[title] = kind
    if (found := find_name(name[len(RIVER) :], shipped)) is None:
        raise InputError(f"{name} is not a classification set that ships with river. Those are {listed(shipped)}")
    rows, labels = zip(*shipped[found](), strict=True)
    columns = {str(key): column_of([row.get(key) for row in rows]) for key in rows[0]}
    return Source(slices(pl.DataFrame(columns | {"class": column_of(labels)})))


def _chunks(file: BinaryIO, name: str) -> Iterator[bytes]:
    try:
        while chunk := file.read(CHUNK):
            yield chunk
    except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        raise InputError(f"{name} cannot be read to its end: {error}. Copy it again") from None


def _text(text: Iterator[Block], name: str, choices: Choices, note: Note) -> Source | Dump:
    head = next((block for block in text if not block.data.isspace()), None)
    if head is None:
        raise InputError(f"{name} is empty. Check that it was saved whole")
    refuse_binary(head.data, name, choices.encoding)
    text = chain([head], text)
    if arff.OPENING.match(head.data):
        return arff.read_arff(text, name)
    if _JSON.search(head.data[:4096]):
        return read_json(text, name, MessageShape(choices.shape, choices.ignore), choices.results)
    return read_delimited(text, name, choices, note)


def _matlab(data: bytes, name: str, choices: Choices, note: Note) -> Source:
    from streambayes.recordings.readers.matlab import read_matlab

    samples = read_matlab(data, name, choices.variable, choices.label)
    check_width(samples.numbers.shape[1], name)
    note(f"{name}: read {samples.note}.")
    columns = {numbered(at): pl.Series(column) for at, column in enumerate(samples.numbers.T)}
    if samples.labels is not None and samples.label_name:
        columns[samples.label_name] = column_of(samples.labels.tolist())
    return Source(slices(pl.DataFrame(columns)), named=False)
