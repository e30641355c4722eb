"""Labels that are not in the table of readings: in the files' names, or in a file of their own."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from streambayes.errors import InputError
from streambayes.line.intake.counters import mostly_distinct, names_an_id
from streambayes.recordings.choices import Choices, find_column, find_name, listed
from streambayes.recordings.inference.codes import Classes
from streambayes.recordings.inference.header import LABEL_NAMES, names_remarks
from streambayes.recordings.inference.label import LabelColumn, Sample
from streambayes.recordings.table import Note, Source, Table

_COMPRESSED = (".gz", ".bz2", ".xz")


class LabelsFromNames:
    """A file's class is its name without the extension; or its folder's name, if all the files are called alike."""

    column, key = "file name", None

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
    """Labels that are joined to the readings by a column that both files have, or else row by row."""

    def __init__(self, tables: list[Table], source: Source, name: str, choices: Choices, note: Note) -> None:
        self._frame = pl.concat([table.frame for table in tables], how="diagonal_relaxed")
        self._source, self._name, self._choices, self._note = source, name, choices, note
        self._rows = 0
        self.column = ""
        self.key: str | None = None
        """The readings' column that has the ids."""

    def add(self, frame: pl.DataFrame, file: int, source: Source) -> pl.DataFrame:
        """The next readings, with their labels in the last column."""
        if not self.column:
            self._start(frame, source)
        if self._source.levels.get(self.column):
            source.levels[self.column], source.categorical[self.column] = self._source.levels[self.column], True
        if self.key is None:
            labels = self._labels[self._rows : self._rows + frame.height]
            labels = labels.extend_constant(None, frame.height - len(labels))
        else:
            absent = pl.Series(dtype=pl.String).extend_constant(None, frame.height)
            ids = _ids(frame.get_column(find_name(self.key, frame.columns) or self.key, default=absent))
            at = self._ids.search_sorted(ids.fill_null("")).clip(0, len(self._ids) - 1)
            found = (self._ids.gather(at) == ids).fill_null(False)
            self._used[at.filter(found).to_numpy()] = True
            labels = pl.select(pl.when(found).then(self._labels.gather(at))).to_series()
        self._rows += frame.height
        others = [column for column in frame if column.name != self.column]
        return pl.DataFrame([*others, labels.alias(self.column)])

    def finish(self) -> None:
        if self.key is None:
            if self._rows != len(self._labels):
                raise InputError(
                    f"{self._name} has {len(self._labels):,} labels for {self._rows:,} readings, so they cannot be "
                    "paired row by row. Give each reading a row there, with n/a for no label, or give both files an id"
                )
        elif not self._used.any():
            raise InputError(
                f"no id in {self._name}, such as {self._ids[0]!r:.60}, is in the readings' column {self.key!r}. "
                "Check that the files belong together, and write their ids alike"
            )
        elif not self._used.all():
            unused = self._ids.filter(~self._used)
            self._note(f"{self._name}: no reading has the id of {len(unused):,} labels, such as {listed(unused[:3])}.")

    def _start(self, readings: pl.DataFrame, source: Source) -> None:
        frame = self._frame
        self.key, own = self._given_key(readings) if self._choices.join else self._common_key(readings, source)
        rest = pl.DataFrame([column for column in frame if column.name != own])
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
        if own is None:
            self._refuse_unmatched_ids([column for column in rest if column.name not in label.columns])
        else:
            self._index(_ids(frame[own]), codes)
        how = "row by row" if own is None else f"by the column {self.key!r}"
        self._note(f"The labels are {label.name!r} in {self._name}, joined {how}.")

    def _where(self, at: int, column: str) -> str:
        return f"{self._name}, row {at + 1}, column {column!r}"

    def _given_key(self, readings: pl.DataFrame) -> tuple[str | None, str | None]:
        theirs, _, own = str(self._choices.join).partition("=")
        found = find_column(theirs, readings.columns), find_column(own or theirs, self._frame.columns)
        for name, frame, whose in zip(found, (readings, self._frame), ("the readings", self._name), strict=True):
            if name is None:
                raise InputError(f"--join {self._choices.join}: the columns of {whose} are {listed(frame.columns, 40)}")
        return found

    def _common_key(self, readings: pl.DataFrame, source: Source) -> tuple[str | None, str | None]:
        """Of the names that both files have, the one with the most different values. Too few values make no id."""
        label = self._choices.label and find_column(self._choices.label, self._frame.columns)
        label = label or (self._frame.columns[-1] if not names_an_id(self._frame.columns[-1]) else None)
        common = [
            column
            for column in self._frame
            if source.named and self._source.named and find_name(column.name, readings.columns)
            if column.name.lower() not in LABEL_NAMES and not names_remarks(column.name)
            if names_an_id(column.name) or column.n_unique() > len(column) * (0.9 if column.name == label else 0.1)
        ]
        if not common:
            return None, None
        best = max(common, key=lambda column: (column.n_unique(), names_an_id(column.name)))
        return find_name(best.name, readings.columns), best.name

    def _index(self, ids: pl.Series, codes: np.ndarray) -> None:
        """Keeps the labelled ids, each once, in sorted order."""
        pairs = pl.DataFrame({"id": ids, "code": codes, "label": self._labels})
        pairs = pairs.filter(pl.col("id") != "", pl.col("code") >= 0).unique(["id", "code"], keep="first").sort("id")
        if pairs.is_empty():
            raise InputError(f"{self._name} has no row with both an id and a label. Check that it was saved whole")
        if (twice := pairs.filter(pl.col("id").is_duplicated())).height:
            remedy = "" if self._choices.join else "; or, if that column is no id, name the right one with --join"
            raise InputError(
                f"{self._name} gives the {self.key} {twice[0, 'id']!r:.60} the labels "
                f"{listed(sorted(twice['label'][:2]))}. Delete the wrong row{remedy}"
            )
        self._ids, self._labels, self._used = pairs["id"], pairs["label"], np.zeros(pairs.height, bool)

    def _refuse_unmatched_ids(self, others: list[pl.Series]) -> None:
        """A file with ids may be in any order. Numbers that count its rows from the top say that it is not."""
        for column in others:
            numbers = column.cast(pl.Float64, strict=False).to_numpy()
            in_order = numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
            measured = (numbers > np.floor(numbers)).any()
            unique = column.n_unique() == len(column) or mostly_distinct(column.n_unique(), len(column))
            if not (in_order or measured or names_remarks(column.name)) and (unique or names_an_id(column.name)):
                raise InputError(
                    f"{self._name} has ids in {column.name!r}, and the readings have no column of that name. Give "
                    f"--join 'COLUMN={column.name}' with the readings' column; or delete the ids to pair row by row"
                )


def _ids(column: pl.Series) -> pl.Series:
    """As text. 17, 17.0 and 0017 are one id, since a spreadsheet turns each into the others."""
    return column.cast(pl.String).str.strip_chars().str.replace(r"^0*([0-9]+)(?:\.0*)?$", "${1}")
