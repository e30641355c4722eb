"""A lab's table of ids and results, as the service's labels."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from streambayes.errors import InputError
from streambayes.formats.mapping import ShapeSettings
from streambayes.formats.messages import Message
from streambayes.formats.shapes import MessageShape
from streambayes.line.intake.counters import names_an_id, words_of
from streambayes.line.intake.values import DASHES, PLUS, Label, read_id, read_label
from streambayes.recordings.choices import Choices, find_column, find_name, listed
from streambayes.recordings.inference.codes import Classes
from streambayes.recordings.inference.header import names_remarks
from streambayes.recordings.inference.keys import counts_rows, holds_times, is_measured
from streambayes.recordings.inference.label import LabelColumn, Sample, speaks_of_a_label
from streambayes.recordings.recording import STDIN, read_whole
from streambayes.recordings.table import Note, Source, Table, cell_text

_WHOLE = re.compile(r"(\d+)\.0*")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[,\xa0\u202f]\d{3})+")
_DOTTED = re.compile(r"\d+\.0*[1-9]\d*")
_RESULT_WORDS = {"result", "results", "verdict", "finding", "grade", "diagnosis", "classification"}
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d", re.IGNORECASE)
_EXACT, _EXACT_IN_A_WORKBOOK = 2**53, 10**15


class _NoHeader(InputError):
    pass


def lab_labels(path: str, choices: Choices, line: str | None, note: Note) -> list[Message]:
    """All are checked before any is given, so a mistake sends nothing. `line` is for those that name none."""
    name, paths = "stdin" if path == STDIN else path, choices.shape or ShapeSettings()
    notes: dict[str, None] = {}
    whole = read_whole(path, name, replace(choices, results=True), notes.setdefault)
    try:
        if isinstance(whole, list):
            labels = [label for data in whole for label in _decoded(data, MessageShape(paths), name, line)]
        else:
            labels = _Sheet(*whole, name, choices, notes.setdefault).labels(paths, line)
    except _NoHeader:
        if choices.header is not None or not os.path.isfile(path):
            raise
        return lab_labels(path, replace(choices, header=False), line, note)
    for text in notes:
        note(text)
    return labels


def _decoded(data: bytes, shape: MessageShape, name: str, line: str | None) -> Iterator[Message]:
    try:
        decoded = shape.decode_label(data)
        for label in decoded if isinstance(decoded, list) else [decoded]:
            if isinstance(label, InputError):
                raise label
            if read_id(label.id) is None:
                raise InputError("this result has no id. Add the id, or delete the line")
            if read_label(label.y) is not None:
                yield Message(id=label.id, line=line if label.line is None else label.line, y=label.y)
    except InputError as error:
        raise InputError(f"{name}, at {data.decode(errors='replace')!r:.100}: {error}") from None


class _Sheet:
    def __init__(self, table: Table, source: Source, name: str, choices: Choices, note: Note) -> None:
        self._frame, self._places = table.frame, table.lines
        self._source, self._name, self._choices, self._note = source, name, choices, note

    def labels(self, paths: ShapeSettings, line: str | None) -> list[Message]:
        frame = self._frame
        lines = self._named(paths.line_field)
        lines = None if lines and frame.height > 2 and counts_rows(frame[lines]) and "line" in lines.lower() else lines
        named = [name for name in frame.columns if _names_results(name)]
        result = self._choices.label or self._named(paths.y_field) or (named[0] if len(named) == 1 else None)
        ids = self._id_column(paths.id_field, [lines, result and find_column(result, frame.columns)])
        if self._source.named and _pattern(ids) != ids and _pattern(ids) in map(_pattern, frame[ids][:1000]):
            raise _NoHeader(f"{self._name}: {ids!r:.60} looks like an id, not a column's name. Give --no-header")
        rest = pl.DataFrame([column for column in frame if column.name not in (ids, lines)])
        names = [cell_text(cell).strip() or line for cell in frame[lines]] if lines else [line] * frame.height
        found: dict[tuple[str | None, str], Label] = {}
        results = self._results(rest, result)
        dotted = any(_DOTTED.fullmatch(cell_text(cell).strip()) for cell in frame[ids])
        for row, (own, cell, y) in enumerate(zip(names, frame[ids], results, strict=True)):
            if y is not None and found.setdefault(key := (own, self._id(cell, row, ids, dotted)), y) != y:
                raise InputError(
                    f"{self._where(row, ids)}: the id {key[1]!r:.60} has the results {listed([found[key], y])}. Delete "
                    f"the wrong row. If the ids are those of several lines, name the lines' column with --line-field"
                )
        if not found:
            raise InputError(f"{self._name} has no row with a result. Check that it was saved whole")
        if blank := results.count(None):
            self._note(f"{self._name}: {blank:,} of {len(results):,} rows have no result, and are skipped.")
        self._note(f"The ids are in {ids!r}" + (f", and the lines in {lines!r}." if lines else "."))
        return [Message(id=id, line=own, y=y) for (own, id), y in found.items()]

    def _named(self, names: Sequence[str]) -> str | None:
        return next(filter(None, (find_name(name, self._frame.columns) for name in names)), None)

    def _id_column(self, names: Sequence[str], taken: list[str | None]) -> str:
        frame = self._frame
        if join := self._choices.join:
            if (column := find_column(join, frame.columns)) is None:
                raise InputError(f"--join {join}: the columns of {self._name} are {listed(frame.columns, 40)}")
            return column
        if (column := self._named(names)) and not (frame.height > 2 and counts_rows(frame[column])):
            return column
        free = [each for each in frame if each.name not in taken and not names_remarks(each.name)]
        free = free[: -1 if len(free) > 1 and not taken[1] and not names_an_id(free[-1].name) else None]
        varied = [each for each in free if 2 * each.n_unique() > frame.height and not is_measured(each)]
        named = [each for each in varied if names_an_id(each.name)]
        if column and all(each.name == column for each in named):  # Otherwise it may be the lab's own row number.
            return column
        likely = named or [each for each in varied if not holds_times(each)]
        if len(likely) != 1:
            raise InputError(
                f"it is not clear which column of {self._name} has the items' ids. Give --join with one of "
                f"{listed([each.name for each in likely or frame], 40)}"
            )
        return likely[0].name

    def _results(self, rest: pl.DataFrame, wanted: str | None) -> list[Label | None]:
        if not rest.width:
            raise InputError(f"{self._name} has ids and no results. Add a column with each id's class")
        wanted = (find_column(wanted, self._frame.columns) or wanted) if wanted else self._only_results(rest)
        choices = replace(self._choices, label=wanted)
        column = LabelColumn(Sample(rest, self._name, self._source.levels, False), choices, self._note)
        cells = column.cells(rest, self._where)
        classes = Classes(column.name, choices.classes, cells, self._note)
        if levels := self._source.levels.get(column.name):
            classes.declare(levels)
        codes, values = classes.code(cells, self._where)
        blank = frozenset() if PLUS in values or self._choices.classes or levels else DASHES
        self._note(f"The results are in {column.name!r}: {listed([each for each in values if each not in blank])}.")
        return [None if code < 0 or values[code] in blank else values[code] for code in codes.tolist()]

    def _only_results(self, rest: pl.DataFrame) -> str:
        """Its place says nothing: the last column is as often the analyst or the date."""
        likely = [each.name for each in rest if _may_be_results(each)] or rest.columns
        if len(likely) > 1:
            raise InputError(
                f"it is not clear which column of {self._name} has the results. Give --label with one of "
                f"{listed(likely, 40)}"
            )
        return likely[0]

    def _id(self, cell: object, row: int, column: str, dotted: bool) -> str:
        """A spreadsheet may write 1700 as 1,700, or as 1700.0 unless other ids are like 1700.1. Leading zeros stay."""
        text = cell_text(cell).strip()
        if not text:
            raise InputError(f"{self._where(row, column)}: this result has no id. Add the id, or delete the row")
        if _GROUPED.fullmatch(text):
            return re.sub(r"\D", "", text)
        exact = _EXACT_IN_A_WORKBOOK if self._source.place == "sheet row" else _EXACT
        if _ROUNDED.fullmatch(text) or (isinstance(cell, float) and abs(cell) >= exact):
            raise InputError(f"{self._where(row, column)}: the id {text} has lost digits. Save the ids as text")
        return whole[1] if (whole := _WHOLE.fullmatch(text)) and not dotted else text

    def _where(self, row: int, column: str) -> str:
        return f"{self._name}, {self._source.place or 'row'} {self._places[row]}, column {column!r}"


def _names_results(name: str) -> bool:
    return speaks_of_a_label(name) or words_of(name)[-1] in _RESULT_WORDS


def _may_be_results(column: pl.Series) -> bool:
    return not (names_remarks(column.name) or is_measured(column) or holds_times(column[:1000]))


def _pattern(cell: object) -> str:
    return re.sub(r"\d+", "#", cell_text(cell))
