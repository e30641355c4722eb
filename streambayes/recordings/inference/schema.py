"""A recording's columns: which is the label, which are features, and their cells as readings."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from streambayes.errors import InputError
from streambayes.line.intake import limits
from streambayes.line.intake.counters import ID, ROW_NUMBER, TIMESTAMP, counter_kind
from streambayes.line.readings import Coded, Readings
from streambayes.recordings.choices import Choices, find_column, find_name, listed
from streambayes.recordings.inference import roles
from streambayes.recordings.inference.codes import Categories, Classes, Where
from streambayes.recordings.inference.header import names_remarks
from streambayes.recordings.inference.label import LabelColumn, Sample
from streambayes.recordings.inference.numerals import (
    Cells,
    Style,
    file_decimal,
    find_style,
    plain_style,
    read_numbers,
    telling_rows,
)
from streambayes.recordings.inference.roles import CATEGORICAL, EMPTY, NUMERIC
from streambayes.recordings.table import Note, Source

SAMPLE = 10_000
"""How many of a file's first rows settle its columns' roles and how its numbers are written."""
LABEL, IGNORED, REMARKS, GIVEAWAY = "label", "by --ignore", "remarks", "gives the label away"
_GUESSED = {TIMESTAMP, ROW_NUMBER, ID, roles.NESTED, REMARKS, GIVEAWAY}


class TableSchema:
    """`key` has the columns that join the rows to their labels, and so are ids."""

    def __init__(self, sample: Sample, choices: Choices, note: Note, key: Sequence[str] = ()) -> None:
        self.categories: dict[str, Categories] = {}
        self.known = choices.known
        self._roles = dict.fromkeys(sample.frame.columns, EMPTY)
        self._screened: dict[str, str] = {}
        """Columns that are read as features, and then left out."""
        self._missing: Counter[str] = Counter()
        self._name, self._choices, self._note = sample.file, choices, note
        self._numeric: list[str] = []
        self._styles: dict[str, Style] = {}
        self._declared: dict[str, bool] = {}
        self._decimal: str | None = None
        self._measured: set[str] = set()
        """Columns whose first numbers have decimals, or are too many to be codes."""
        features = {find_name(each, self._roles) or each for each in choices.known}
        features |= self.named_by("ignore") | self.named_by("categorical") | self.named_by("keep")
        self._label = LabelColumn(sample, choices, note, features) if choices.labelled else None
        self.label, self.classes = "", None
        self._remarks: set[str] = set()
        self._roles |= {name: ID for name in key if name not in features}
        if self._label:
            self.label = self._label.name
            cells = self._label.cells(sample.frame, lambda at, _: f"{sample.file}, row {at + 1}")
            self.classes = Classes(self.label, choices.classes, cells, note)
            self._roles |= dict.fromkeys(self._label.columns, LABEL)
            after = sample.frame.columns[sample.frame.columns.index(self._label.columns[-1]) + 1 :]
            self._remarks = set(filter(names_remarks, after)) - features

    @property
    def roles(self) -> dict[str, str]:
        return self._roles | self._screened

    @property
    def missing(self) -> dict[str, int]:
        """The count of missing cells in each feature that has any."""
        return {name: count for name, count in self._missing.items() if name not in self._screened}

    def with_role(self, *wanted: str) -> list[str]:
        return [name for name, role in self.roles.items() if role in wanted]

    def named_by(self, option: str) -> set[str]:
        return {self.find(wanted) or wanted for wanted in getattr(self._choices, option)}

    def count_missing(self, counts: Mapping[str, int]) -> None:
        self._missing.update(counts)

    def leave_out(self, reasons: dict[str, str]) -> None:
        self._screened |= reasons
        self._report(list(reasons))

    def find(self, wanted: str) -> str | None:
        return find_column(wanted, list(self._roles))

    def resolve(self, wanted: str, option: str) -> str:
        if (found := self.find(wanted)) is None:
            raise InputError(f"{option} {wanted}: {self._name} has no such column. It has {listed(self._roles, 40)}")
        return found

    def start_file(self, sample: pl.DataFrame, source: Source, own_names: dict[str, str], where: Where) -> None:
        """Each file may write its numbers in its own way. `own_names` has the file's name for each column."""
        self._declared = {name: source.categorical[own] for name, own in own_names.items() if own in source.categorical}
        if self.classes and self._declared.get(self.label):
            self.classes.declare(source.levels.get(own_names[self.label], ()))
        text = [
            column
            for column in sample
            if column.dtype == pl.String and self._roles.get(column.name, EMPTY) in (EMPTY, NUMERIC)
        ]
        styles = {} if self._choices.decimal else {column.name: plain_style(column) for column in text}
        self._styles = {name: style for name, style in styles.items() if style}
        cells = {column.name: Cells(telling_rows(column)) for column in text if column.name not in self._styles}
        ignored = self.named_by("ignore")
        voters = (each for name, each in cells.items() if name not in ignored)
        self._decimal = file_decimal(voters, not ignored.issuperset(self._styles))
        for column in sample:
            self._settle(column, cells.get(column.name), where)
        plain = (name for name, style in self._styles.items() if style.decimal == "." and not style.unit)
        source.plain.update(own_names[name] for name in plain if self._roles[name] == NUMERIC)
        self._report([name for name, role in self._roles.items() if role in _GUESSED])

    def _report(self, guessed: list[str]) -> None:
        """Tells of the columns that were left out unasked, and refuses a table that has no feature left."""
        reasons = self.roles
        if not self.with_role(NUMERIC, CATEGORICAL):
            left_out = listed(f"{name} ({role})" for name, role in reasons.items() if role != LABEL) or "nothing"
            remedy = ". If one is a sensor, name it with --keep" if set(reasons.values()) & _GUESSED else ""
            remedy += ". If it holds a lab's results, give it with --labels"
            raise InputError(f"{self._name} has no features. Left out: {left_out}{remedy}")
        if guessed:
            left_out = ", ".join(f"{name!r:.60} ({reasons[name]})" for name in guessed)
            remedy = "name it with --keep"
            if all(reasons[name] == roles.NESTED for name in guessed):
                remedy = "give each of its values a column, or read JSON with --x-field . --y-field LABEL"
            self._note(f"Left out: {left_out}. If one is a sensor, {remedy}.")

    def readings(self, frame: pl.DataFrame, where: Where) -> Readings:
        for name in frame.columns:
            role = self._roles.get(name, EMPTY)
            if role == EMPTY or (role == NUMERIC and name not in self._styles):
                self._settle(frame[name], Cells(frame[name]) if frame[name].dtype == pl.String else None, where)
        absent = pl.Series(dtype=pl.Float64).extend_constant(None, frame.height)
        numbers = np.empty((frame.height, 0))
        if self._numeric:
            schema = frame.schema
            unread = (name for name in self._numeric if schema.get(name) != pl.Float64)
            read = [self._numbers(frame.get_column(name, default=absent), where).alias(name) for name in unread]
            numbers = frame.with_columns(read).select(self._numeric).to_numpy(order="c", writable=True)
        coded = {
            name: codes.code(frame.get_column(name, default=absent), where) for name, codes in self.categories.items()
        }
        if (gaps := np.isnan(numbers)).any():
            self._missing += Counter(dict(zip(self._numeric, gaps.sum(axis=0).tolist(), strict=True)))
        self._missing += Counter({name: int((column.codes < 0).sum()) for name, column in coded.items()})
        labels = Coded(np.full(frame.height, -1), ())
        if self.classes and self._label:
            labels = self.classes.code(self._label.cells(frame, where), where)
        return Readings(tuple(self._numeric), numbers, coded, labels)

    def finish(self) -> None:
        if self.classes and self._label:
            self._label.finish(self.classes)

    def _among(self, name: str, option: str) -> bool:
        return name in self.named_by(option)

    def _settle(self, column: pl.Series, cells: Cells | None, where: Where) -> None:
        name = column.name
        role = self._roles.setdefault(name, EMPTY)
        declared = True if self._among(name, "categorical") else self._choices.known.get(name, self._declared.get(name))
        kept = self._among(name, "keep") or self._among(name, "categorical") or name in self._choices.known
        fresh = role == EMPTY
        if fresh:
            role = IGNORED if self._among(name, "ignore") else _role(column, cells, declared, kept)
            role = REMARKS if name in self._remarks and role != EMPTY else role
        if role == NUMERIC and name not in self._styles and (cells is None or not cells.missing.all()):
            self._styles[name] = self._style(name, cells, where) if cells else Style(self._choices.decimal or ".")
        if fresh and role == NUMERIC and not kept:
            numbers = read_numbers(column, self._styles.get(name, Style()))[0].to_numpy()
            role = counter_kind(name, numbers) or NUMERIC
            if (numbers > np.floor(numbers)).any() or len(np.unique(numbers)) > roles.FEW_CODES:
                self._measured.add(name)
        self._roles[name] = role
        if fresh and role == NUMERIC:
            self._numeric.append(name)
        elif fresh and role == CATEGORICAL:
            self.categories[name] = Categories(name, bool(declared), self._choices.categories.get(name, ()))
        if len(self._numeric) + len(self.categories) > limits.FEATURES:
            raise InputError(f"{self._name} has more than {limits.FEATURES:,} features. Leave some out")

    def _style(self, name: str, cells: Cells, where: Where) -> Style:
        style = find_style(cells, self._choices.decimal, self._decimal)
        if style is None:
            at = cells.either().arg_true()[0]
            raise InputError(
                f"{where(at, name)}: the mark in {cells.text[at]!r} could be a decimal mark or a thousands mark. "
                "Give --decimal point or --decimal comma"
            )
        return style

    def _numbers(self, column: pl.Series, where: Where) -> pl.Series:
        style = self._styles.get(column.name, Style())
        numbers, at = read_numbers(column, style)
        if at is None:
            return numbers
        remedy = "Mend or empty the cell, or leave the column out with --ignore"
        if self._choices.header is False and at == 0:
            remedy = "If the row holds names, drop --no-header. Otherwise mend or empty the cell"
        elif Cells(column[at : at + 1]).unit[0] == style.unit:
            remedy = f"The decimal mark is taken to be {style.decimal!r}. Mend the cell"
            if not self._choices.decimal and not style.evident:
                remedy += ", or give --decimal"
        elif column.name not in self._measured and column.name not in self.known:
            remedy += "; or give --categorical if it holds codes"
        unit = f" in {style.unit}" if style.unit else ""
        raise InputError(
            f"{where(at, column.name)}: {column[at]!r:.80} is not a number{unit}, in a column of numbers. {remedy}"
        )


def _role(column: pl.Series, cells: Cells | None, declared: bool | None, kept: bool) -> str:
    if declared is not None and kept:
        return CATEGORICAL if declared else NUMERIC
    found = roles.role_of_text(column.name, cells, kept) if cells else NUMERIC if column.count() else EMPTY
    if declared is None or found == ID:
        return found
    return CATEGORICAL if declared else NUMERIC
