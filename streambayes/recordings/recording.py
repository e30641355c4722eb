"""One or more files as one stream of readings."""

import io
import logging
import os
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from streambayes.errors import InputError
from streambayes.formats.text import printable
from streambayes.recordings.choices import Choices, find_name, listed
from streambayes.recordings.inference import order
from streambayes.recordings.inference.header import distinct
from streambayes.recordings.inference.label import Sample
from streambayes.recordings.inference.order import RowBatch
from streambayes.recordings.inference.schema import SAMPLE, TableSchema
from streambayes.recordings.inference.screening import screened
from streambayes.recordings.outside_labels import LabelsFile, LabelsFromNames
from streambayes.recordings.readers.jsonl import Dump
from streambayes.recordings.readers.sources import RIVER, open_source, river_source
from streambayes.recordings.readers.tidying import tidied
from streambayes.recordings.table import Note, Source, Table, numbered

STDIN = "-"
log = logging.getLogger(__name__)


class Messages(NamedTuple):
    """Part of a dump of the service's messages."""

    data: list[bytes]
    lines: list[int]
    file: str
    share: float


class Recording:
    """Opens the first file at once, so that `columns` is known. It is `None` for a dump of messages.

    >>> recording = Recording(["river:Bananas"])
    >>> sum(len(batch.readings) for batch in recording.batches())
    5300
    """

    def __init__(self, paths: Sequence[str], choices: Choices | None = None) -> None:
        self.names = ["stdin" if path == STDIN else path for path in paths]
        self.notes: list[str] = []
        self.shuffled = False
        """Whether the rows were shuffled, unasked, because they were sorted by class."""
        self.columns: TableSchema | None = None
        self._choices = choices or Choices()
        self._rows = 0
        self._contexts = ExitStack()
        if [*paths, self._choices.labels].count(STDIN) > 1:
            raise InputError("stdin can be read only once. Give - once")
        for path in paths:
            if path != STDIN and not path.lower().startswith(RIVER):
                os.stat(path)  # Reports a mistyped name before the other files are played.
        self._outside = self._outside_labels(paths)
        parts = self._parts(paths)
        self._stream = chain([next(parts)], parts)

    def close(self) -> None:
        """Needed only for a recording that is not read to its end."""
        self._contexts.close()

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            log.info("%s", printable(text))

    def _note_shuffle(self, text: str) -> None:
        self.shuffled = True
        self.note(text)

    def batches(self) -> Iterator[RowBatch]:
        """The readings in the order to play them, with only the labels that come. It settles the roles of `columns`."""
        assert self.columns
        batches: Iterator[RowBatch] = (part for part in self._stream if isinstance(part, RowBatch))
        if self._choices.shuffle is not None:
            batches = order.shuffled(batches, self._choices.shuffle)
        elif self._choices.label_from_name and not self._choices.keep_order and len(self.names) > 1:
            self._note_shuffle(order.shuffle_note("the files"))
            batches = order.shuffled(batches, order.SEED)
        elif not self._choices.keep_order:
            batches = order.exports_shuffled(batches, self.names, self._note_shuffle)
        batches = screened(batches, self.columns, SAMPLE, self.note)
        return batches if self._choices.label_fraction == 1 else order.thinned(batches, self._choices.label_fraction)

    def messages(self) -> Iterator[Messages]:
        return (part for part in self._stream if isinstance(part, Messages))

    def _parts(self, paths: Sequence[str]) -> Iterator[RowBatch | Messages]:
        for index, (path, name) in enumerate(zip(paths, self.names, strict=True)):
            with _opened(path, name, self._choices, self.note) as (source, file):
                if index and isinstance(source, Dump) != (self.columns is None):
                    raise InputError(
                        f"one of {self.names[0]} and {name} holds messages and one a table. Play each alone"
                    )
                if isinstance(source, Dump):
                    for block in source.blocks:
                        numbers, data = zip(*block.lines(), strict=True) if block.data.strip() else ((), ())
                        yield Messages(list(data), list(numbers), name, (index + _share(file)) / len(paths))
                else:
                    with self._contexts as stack:
                        stack.enter_context(source.context)
                        yield from self._read(source, file, index)
        if self.columns:
            if self._outside:
                self._outside.finish()
            self.columns.finish()

    def _outside_labels(self, paths: Sequence[str]) -> LabelsFromNames | LabelsFile | None:
        if self._choices.label_from_name:
            if STDIN in paths:
                raise InputError("stdin has no name to take a class from. Give the files by their names")
            return LabelsFromNames(paths, self.note)
        if (path := self._choices.labels) is None:
            return None
        name = "stdin" if path == STDIN else path
        own = replace(self._choices, shape=None, separator=None, offered_separator=self._choices.separator)
        whole = read_whole(path, name, own, self.note)
        if isinstance(whole, list):
            raise InputError(f"{name} holds the service's messages, and --labels takes a table. Give it as a FILE")
        return LabelsFile(*whole, name, self._choices, self.note)

    def _read(self, source: Source, file: io.BufferedReader | None, index: int) -> Iterator[RowBatch]:
        name, before = self.names[index], self._rows
        tables = _tables(source, name, self.note)
        if outside := self._outside:
            tables = (table._replace(frame=outside.add(table.frame, index, source)) for table in tables)
        sample, rest = _sample(tables, name)
        names = self._common_names(sample.frame.columns, source, name)

        def renamed(frame: pl.DataFrame) -> pl.DataFrame:
            frame = frame.clone()
            frame.columns = distinct([names.get(each, each) for each in frame.columns])
            return frame

        def where(lines: np.ndarray, first: int, at: int, column: str) -> str:
            place = f" ({source.place} {lines[at]})" if source.place else ""
            return f"{name}, row {first + at}{place}, column {column!r}"

        if self.columns is None:
            levels = {names[own]: each for own, each in source.levels.items() if own in names}
            first = Sample(renamed(sample.frame), name, levels, sample.frame.height == SAMPLE or len(self.names) > 1)
            choices = replace(self._choices, label=names[outside.column]) if outside else self._choices
            key = [names[each] for each in outside.key] if outside else []
            self.columns = TableSchema(first, choices, self.note, key)
        own_names = {common: own for own, common in names.items()}
        self.columns.start_file(renamed(sample.frame), source, own_names, partial(where, sample.lines, 1))
        for table in rest:
            readings = self.columns.readings(renamed(table.frame), partial(where, table.lines, self._rows - before + 1))
            rows = np.arange(self._rows, self._rows + len(readings)) + 1
            self._rows += len(readings)
            yield RowBatch(readings, rows, index, (index + (table.share or _share(file))) / len(self.names))

    def _common_names(self, own: list[str], source: Source, name: str) -> dict[str, str]:
        """A file's columns by the names that the first file, or else the saved model, has for them."""
        earlier = list(self.columns.roles if self.columns else self._choices.known)
        by_position = not source.named or earlier[:1] == [numbered(0)] == own[:1]
        if self.columns and by_position and len(own) == len(earlier):
            return dict(zip(own, earlier, strict=True))
        plain = [unicodedata.normalize("NFC", each).strip() or numbered(at) for at, each in enumerate(own)]
        free = [each for each in earlier if each not in set(plain)]
        common = distinct([find_name(each, free) or each if each not in earlier else each for each in plain])
        if self.columns and not source.ragged and set(common) != set(earlier):
            odd = listed(sorted(set(common) ^ set(earlier)))
            raise InputError(f"{name} and {self.names[0]} must have the same columns, and only one has {odd}")
        return dict(zip(own, common, strict=True))


def read_whole(path: str, name: str, choices: Choices, note: Note) -> tuple[Table, Source] | list[bytes]:
    """A file as one table, or else its messages."""
    with _opened(path, name, choices, note) as (source, _):
        if isinstance(source, Dump):
            return [data for block in source.blocks for _, data in block.lines()]
        with source.context:
            tables = list(_sample(_tables(source, name, note), name)[1])
    frame = pl.concat([table.frame for table in tables], how="diagonal_relaxed")
    return Table(frame, np.concatenate([table.lines for table in tables])), source


@contextmanager
def _opened(
    path: str, name: str, choices: Choices, note: Note
) -> Iterator[tuple[Source | Dump, io.BufferedReader | None]]:
    if path.lower().startswith(RIVER):
        yield river_source(path), None
    else:
        with open(0 if path == STDIN else path, "rb", closefd=path != STDIN) as file:
            yield open_source(file, name, choices, note), file


def _tables(source: Source, name: str, note: Note) -> Iterator[Table]:
    tables = (tidied(table, name, source, note) for table in source.tables)
    return (table for table in tables if table.frame.height)


def _sample(tables: Iterator[Table], name: str) -> tuple[Table, Iterator[Table]]:
    """The first `SAMPLE` rows as one table, and an iterator over all the tables from the start."""
    first: list[Table] = []
    while sum(table.frame.height for table in first) < SAMPLE and (table := next(tables, None)):
        first.append(table)
    if not first:
        raise InputError(f"{name} has no rows. Check that it was saved whole")
    frame = pl.concat([table.frame for table in first], how="diagonal_relaxed")[:SAMPLE]
    order_of_first = first[0].frame.columns  # A column that comes late is not the label.
    frame = pl.DataFrame(
        [frame[each] for each in frame.columns if each != order_of_first[-1]] + [frame[order_of_first[-1]]]
    )
    return Table(frame, np.concatenate([table.lines for table in first])), chain(first, tables)


def _share(file: io.BufferedReader | None) -> float:
    size = os.fstat(file.fileno()).st_size if file and file.seekable() else 0
    return min(1, file.tell() / size) if file and size else 0
