"""Labels that are not in the table of readings: in the files' names, or in a file of their own."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from streambayes.errors import InputError
from streambayes.line.intake.counters import names_an_id
from streambayes.recordings.choices import Choices, find_column, find_name, listed
from streambayes.recordings.inference.codes import Classes
from streambayes.recordings.inference.header import LABEL_NAMES, names_remarks
from streambayes.recordings.inference.keys import (
    Pair,
    choose_key,
    counts_rows,
    holds_times,
    ids_of,
    shows_another_order,
)
from streambayes.recordings.inference.label import LabelColumn, Sample
from streambayes.recordings.table import Note, Source, Table

_COMPRESSED = (".gz", ".bz2", ".xz")


class LabelsFromNames:
    """A file's class is its name without the extension; or its folder's name, if all the files are called alike."""

    column = "file name"
    key: Sequence[str] = ()

    def __init__(self, paths: Sequence[str], note: Note) -> None:
        files = [Path(path).absolute() for path in paths]
        self._classes = [Path(file.stem).stem if file.suffix.lower() in _COMPRESSED else file.stem for file in files]
        if len(files) > 1 and len(set(self._classes)) == 1:
            self._classes = [file.parent.name for file in files]
        note(f"The classes are named after the files: {listed(dict.fromkeys(self._classes))}.")

    def add(self, frame: pl.DataFrame, file: int, source: Source) -> pl.DataFrame:
        return frame.with_columns(pl.lit(self._classes[file]).alias(self.column))

    def finish(self) -> None:
        pass


class LabelsFile:
    """Labels that are joined to the readings by columns that both files have, or else row by row."""

    def __init__(self, table: Table, source: Source, name: str, choices: Choices, note: Note) -> None:
        self._frame = table.frame
        self._source, self._name, self._choices, self._note = source, name, choices, note
        self._rows = 0
        self.column = ""
        self.key: Sequence[str] = ()
        """The readings' columns that make up an id."""

    def add(self, frame: pl.DataFrame, file: int, source: Source) -> pl.DataFrame:
        """The next readings, with their labels in the last column."""
        if not self.column:
            self._start(frame, source)
        if self._source.levels.get(self.column):
            source.levels[self.column], source.categorical[self.column] = self._source.levels[self.column], True
        if not self.key:
            labels = self._labels[self._rows : self._rows + frame.height]
            labels = labels.extend_constant(None, frame.height - len(labels))
        else:
            absent = pl.Series(dtype=pl.String).extend_constant(None, frame.height)
            ids = ids_of(frame.get_column(find_name(name, frame.columns) or name, default=absent) for name in self.key)
            at = self._ids.search_sorted(ids.fill_null("")).clip(0, len(self._ids) - 1)
            found = (self._ids.gather(at) == ids).fill_null(False)
            np.add.at(self._uses, at.filter(found).to_numpy(), 1)
            labels = pl.select(pl.when(found).then(self._labels.gather(at))).to_series()
        self._rows += frame.height
        others = [column for column in frame if column.name != self.column]
        return pl.DataFrame([*others, labels.alias(self.column)])

    def finish(self) -> None:
        if not self.key:
            if self._rows != len(self._labels):
                raise InputError(
                    f"{self._name} has {len(self._labels):,} labels for {self._rows:,} readings, so they cannot be "
                    "paired row by row. Give each reading a row there, with n/a for no label, or give both files an id"
                )
            return
        if not self._uses.any():
            raise InputError(
                f"no id in {self._name}, such as {self._ids[0]!r:.60}, is in the readings' {listed(self.key)}. "
                "Check that the files belong together, and write their ids alike"
            )
        for fault, which in (("no reading has", self._uses == 0), ("several readings have", self._uses > 1)):
            if len(ids := self._ids.filter(which)):
                self._note(f"{self._name}: {fault} the id of {len(ids):,} labels, such as {listed(ids[:3])}.")

    def _start(self, readings: pl.DataFrame, source: Source) -> None:
        frame = self._frame
        key = self._given_key(readings) if self._choices.join else choose_key(self._common(readings, source))
        self.key, own = [theirs.name for theirs, _ in key], [column.name for _, column in key]
        rest = pl.DataFrame([column for column in frame if column.name not in own])
        if not rest.width:
            raise InputError(f"{self._name} has ids and no labels. Add a column with each id's class")
        wanted = self._choices.label and (find_column(self._choices.label, frame.columns) or self._choices.label)
        choices = replace(self._choices, label=wanted)
        label = LabelColumn(Sample(rest, self._name, self._source.levels, False), choices, self._note)
        self._labels = label.cells(rest, self._where)
        self.column = label.name if self._source.named else "label"
        coded = Classes(self.column, choices.classes, self._labels, self._note)
        if self._source.levels.get(label.name):
            coded.declare(self._source.levels[label.name])
        codes = coded.code(self._labels, self._where).codes
        by_position = all(counts_rows(column) and not names_an_id(column.name) for pair in key for column in pair)
        if by_position and not self._choices.join:
            self._refuse_unmatched_ids([column for column in rest if column.name not in label.columns], readings)
        if key:
            self._index(ids_of(column for _, column in key), codes)
        how = f"by {listed(self.key)}" if key else "row by row"
        self._note(f"The labels are {label.name!r} in {self._name}, joined {how}.")

    def _where(self, at: int, column: str) -> str:
        return f"{self._name}, row {at + 1}, column {column!r}"

    def _given_key(self, readings: pl.DataFrame) -> list[Pair]:
        join = str(self._choices.join)

        def column(wanted: str, frame: pl.DataFrame, whose: str) -> pl.Series:
            if (name := find_column(wanted, frame.columns)) is None:
                raise InputError(f"--join {join}: the columns of {whose} are {listed(frame.columns, 40)}")
            return frame[name]

        parts = [join] if find_name(join, readings.columns) else join.split(",")
        return [
            (column(theirs, readings, "the readings"), column(own or theirs, self._frame, self._name))
            for theirs, _, own in (part.partition("=") for part in parts)
        ]

    def _common(self, readings: pl.DataFrame, source: Source) -> list[Pair]:
        """The columns that both files have, without the label and remarks."""
        label = find_column(self._choices.label or self._frame.columns[-1], self._frame.columns)
        return [
            (readings[theirs], column)
            for column in self._frame
            if source.named and self._source.named and (theirs := find_name(column.name, readings.columns))
            if column.name.lower() not in LABEL_NAMES and not names_remarks(column.name)
            if column.name != label or names_an_id(label) or column.n_unique() > 0.9 * len(column)
        ]

    def _index(self, ids: pl.Series, codes: np.ndarray) -> None:
        """Keeps the labelled ids, each once, in sorted order."""
        pairs = pl.DataFrame({"id": ids, "code": codes, "label": self._labels})
        pairs = pairs.filter(pl.col("id") != "", pl.col("code") >= 0).unique(["id", "code"], keep="first").sort("id")
        if pairs.is_empty():
            raise InputError(f"{self._name} has no row with both an id and a label. Check that it was saved whole")
        if (twice := pairs.filter(pl.col("id").is_duplicated())).height:
            remedy = "" if self._choices.join else "; or name the columns that make an id with --join"
            raise InputError(
                f"{self._name} gives the {' / '.join(self.key)} {twice[0, 'id']!r:.60} the labels "
                f"{listed(sorted(twice['label'][:2]))}. Delete the wrong row{remedy}"
            )
        self._ids, self._labels, self._uses = pairs["id"], pairs["label"], np.zeros(pairs.height, int)

    def _refuse_unmatched_ids(self, others: list[pl.Series], readings: pl.DataFrame) -> None:
        for column in others:
            if self.key and (holds_times(column) or find_name(column.name, readings.columns)):
                continue
            if shows_another_order(column, readings):
                raise InputError(
                    f"{self._name} has ids in {column.name!r}, and the readings have no column of that name. Give "
                    f"--join 'COLUMN={column.name}' with the readings' column; or delete the ids to pair row by row"
                )
