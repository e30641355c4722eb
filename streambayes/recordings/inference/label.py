"""Which column is the label. It is the last, unless the user names another or the table plainly shows another."""

from collections.abc import Container, Mapping, Sequence
from itertools import combinations, dropwhile
from typing import NamedTuple

import numpy as np
import polars as pl

from streambayes.errors import InputError
from streambayes.line.intake.counters import are_dates, counter_kind, words_of
from streambayes.recordings.choices import Choices, find_column, find_name, listed
from streambayes.recordings.inference.codes import Classes, Where, could_be_classes, unlike_classes
from streambayes.recordings.inference.header import LABEL_NAMES, names_remarks
from streambayes.recordings.inference.numerals import Cells, Style, read_numbers
from streambayes.recordings.inference.roles import CATEGORICAL, NUMERIC, role_of_text
from streambayes.recordings.table import Note

NO_FLAG = "none"
"""The class of a row in which every column of a one-hot label is 0."""
_NAMES = LABEL_NAMES - {"y"}
"""Without y, which is as often a coordinate."""
_ONLY_LABELS = {"class", "label", "target"}
"""Of the names of labels, those that a feature seldom has."""
FAULT_WORDS = frozenset({"fault", "faulty", "failure", "failed", "fail", "defect", "defective", "anomaly", "diagnosis"})
RESULT_WORDS = _NAMES | FAULT_WORDS | {"result", "grade", "quality", "status", "ok", "good", "bad", "pass", "reject"}
"""Words that the name of a label often has, and that of a feature sometimes."""
FLAG_WORDS = {"yes": 1, "y": 1, "x": 1, "no": 0, "n": 0}
_ENDINGS = {"id", "name", "code", "no", "nr", "num", "number", "index", "value"}
_GUESSES = {"predicted", "prediction", "pred"}


class Sample(NamedTuple):
    """A file's first rows."""

    frame: pl.DataFrame
    file: str
    levels: Mapping[str, Sequence[str]]
    """For the columns whose levels the file declares."""
    partial: bool
    """Whether the recording may have more rows."""


class LabelColumn:
    """One column, or the columns of a one-hot label. `features` have another role, by an option or a saved model."""

    def __init__(self, first: Sample, choices: Choices, note: Note, features: Container[str] = ()) -> None:
        sample, file, self._declared, self._partial = first
        self._sample, self._file, self._choices, self._note = sample, file, choices, note
        self._free = [column for column in sample if column.name not in features]
        if choices.label:
            if (found := find_column(choices.label, sample.columns)) is None:
                raise InputError(
                    f"--label {choices.label}: {file} has no such column. It has {listed(sample.columns, 40)}"
                )
            if reason := self._unlike_classes(sample[found]):
                raise self._refusal(found, reason)
            self.columns = [found]
        else:
            self.columns = self._choose()
        self.name = " | ".join(self.columns)

    def cells(self, frame: pl.DataFrame, where: Where) -> pl.Series:
        """A one-hot label gives the name of the column that is 1."""
        absent = pl.Series(dtype=pl.Float64).extend_constant(None, frame.height)
        columns = [frame.get_column(name, default=absent) for name in self.columns]
        if len(columns) == 1:
            return columns[0]
        flags = np.array([_flags(column) for column in columns])
        raised, blank = np.nansum(flags, axis=0), np.isnan(flags).any(axis=0)
        if (raised > 1).any():
            raise InputError(
                f"{where(int(np.argmax(raised > 1)), self.name)}: a one-hot label has a single 1 among zeros, and this "
                "row has not. Mend it, or name one column with --label"
            )
        which = np.where(raised == 1, (flags == 1).argmax(axis=0), len(columns) + blank)
        return pl.Series([*self.columns, NO_FLAG, None]).gather(which)

    def finish(self, classes: Classes) -> None:
        """What only the whole recording shows."""
        if len(classes.values) < 2:
            found = f"the one class {classes.values[0]!r}" if classes.values else "no labels"
            if not self._choices.label and self.name.lower() not in LABEL_NAMES and self._candidates(self.name):
                raise self._refusal(self.name, f"has {found}")
            self._note(f"{self._file}: the label column, {self.name!r}, has {found}.")

    def _choose(self) -> list[str]:
        columns = self._sample.get_columns()
        while len(columns) > self._choices.fewest_columns and _holds_remarks(columns[-1]):
            columns.pop()
        last, name = columns[-1], columns[-1].name
        reason = self._unfit(last)
        plainly_named = name.lower() in (_NAMES if find_name("x", self._sample.columns) else LABEL_NAMES)
        rivals = [] if plainly_named else self._rivals(name)
        if rivals and not speaks_of_a_label(name):
            rival = rivals[0]
            contested = rival.lower() in _ONLY_LABELS or _has_several_numbers(last)
            sparse = 2 * _filled(last) < _filled(self._sample[rival])
            constant = last.drop_nulls().n_unique() < 2 and not self._partial
            a_result = words_of(name)[-1] in RESULT_WORDS - _NAMES
            if reason or sparse or constant or (contested and self._stands_first(rival) and not a_result):
                return self._taken([rival], f"{rival!r}, since it is named like one")
            if contested:
                raise self._refusal(name, f"could be the label, but {rival!r} is named like one", [rival, name])
        if reason:
            leading = list(dropwhile(lambda column: _role(column) not in (NUMERIC, CATEGORICAL), columns))
            if not plainly_named and (group := self._one_hot(leading[::-1])):
                return self._taken_one_hot(group[::-1])
            if not plainly_named and _role(last) == NUMERIC and (first := self._leading_text()):
                return self._taken([first], f"{first!r}, since the last column {reason}")
            raise self._refusal(name, reason)
        if not plainly_named and not speaks_of_a_label(name) and (group := self._one_hot(columns)):
            return self._taken_one_hot(group)
        if name != self._sample.columns[-1]:
            return self._taken([name], f"{name!r}, the last column before the remarks")
        unnamed_numbers = not plainly_named and not speaks_of_a_label(name) and _has_several_numbers(last)
        if other := rivals[0] if rivals else unnamed_numbers and self._leading_text():
            self._note(f"The label is the last column, {name!r}. If it is {other!r}, give --label.")
        return [name]

    def _taken_one_hot(self, group: list[str]) -> list[str]:
        return self._taken(group, f"one-hot: each of the columns {listed(group)} is a class")

    def _taken(self, columns: list[str], why: str) -> list[str]:
        self._note(f"The label is {why}. To take another column, give --label.")
        return columns

    def _unlike_classes(self, column: pl.Series) -> str | None:
        return None if self._choices.classes is not None or column.name in self._declared else unlike_classes(column)

    def _unfit(self, column: pl.Series) -> str | None:
        """Why a column that the user did not name cannot be the label."""
        if reason := self._unlike_classes(column):
            return reason
        if find_name(column.name, self._choices.known):
            return "is a feature of the loaded model"
        return "holds dates or times" if _holds_dates(column) else None

    def _rivals(self, label: str) -> list[str]:
        """The other columns that are named like a label and could be one, the likeliest first."""
        named = [
            column.name
            for column in self._free
            if column.name != label and speaks_of_a_label(column.name)
            if could_be_classes(column, self._choices.classes, self._partial) and not _holds_dates(column)
        ]
        return sorted(named, key=lambda name: (name.lower() not in _ONLY_LABELS, name.lower() not in _NAMES))

    def _first_feature(self) -> pl.Series | None:
        """The first column that is not an id or a time."""
        return next((column for column in self._free if _role(column) in (NUMERIC, CATEGORICAL)), None)

    def _stands_first(self, name: str) -> bool:
        return name == self._free[0].name or ((first := self._first_feature()) is not None and first.name == name)

    def _leading_text(self) -> str | None:
        first = self._first_feature()
        if first is None or _role(first) != CATEGORICAL:
            return None
        return first.name if could_be_classes(first, self._choices.classes, self._partial) else None

    def _one_hot(self, columns: list[pl.Series]) -> list[str]:
        """The last columns, if they hold 0 and 1 and no row has two 1s, which chance cannot explain."""
        free, group = {column.name for column in self._free}, dict[str, np.ndarray]()
        raised = np.zeros(self._sample.height)
        for column in reversed(columns[self._choices.fewest_columns - 1 :]):
            if column.name not in free or (_flags(column.unique()) > 1).any() or not _filled(column):
                break
            flags = _flags(column)
            if (raised + flags > 1).any():
                break
            group[column.name], raised = flags, raised + flags
        while group and not self._partial and not np.nansum(group[first := next(reversed(group))]):
            del group[first]  # A feature that is always 0.
        rows, counts = int((raised >= 0).sum()), [np.nansum(flags) for flags in group.values()]
        complete = len(group) > 1 and rows >= 10 and np.nansum(raised) >= 0.95 * rows
        exclusive = len(group) > 2 and sum(one * other for one, other in combinations(counts, 2)) > 7 * rows
        allowed = self._choices.classes is None or any(find_name(str(each), group) for each in self._choices.classes)
        return list(group)[::-1] if allowed and (complete or exclusive) else []

    def _candidates(self, label: str) -> list[str]:
        most = min(50, self._sample.height // 3)
        few = [column.name for column in self._free if column.name != label and 2 <= column.n_unique() <= most]
        return list(dict.fromkeys(self._rivals(label) + few[::-1]))

    def _refusal(self, name: str, reason: str, candidates: list[str] | None = None) -> InputError:
        candidates = candidates or self._candidates(name)
        perhaps = f" (perhaps {listed(candidates[:3])})" if candidates else ""
        if self._choices.label:
            return InputError(f"{self._file}: the column, {name!r}, {reason}. Name another as the label{perhaps}")
        remedy = f"Name the label's column with --label{perhaps}"
        if not self._choices.labels and name not in candidates:
            none = "--labels FILE or --label-from-name" if self._choices.needs_labels else "--no-labels"
            remedy += f", or give {none} if it has none"
        which = "last column" if name == self._sample.columns[-1] else "column"
        return InputError(f"{self._file}: the {which}, {name!r}, {reason}. {remedy}")


def speaks_of_a_label(name: str) -> bool:
    """True for true_class and Label ID, and false for class_weight and predicted_class."""
    words = [word for word in words_of(name) if word not in _ENDINGS]
    return bool(words) and words[-1] in _NAMES | {"classes", "labels", "targets"} and _GUESSES.isdisjoint(words)


def _role(column: pl.Series) -> str:
    role = role_of_text(column.name, Cells(column), False) if column.dtype == pl.String else NUMERIC
    return (role == NUMERIC and counter_kind(column.name, read_numbers(column, Style())[0].to_numpy())) or role


def _flags(column: pl.Series) -> np.ndarray:
    """0, 1, NaN for a gap, and 2 for anything else."""
    if column.dtype == pl.String:
        column = column.str.strip_chars().str.to_lowercase().replace({word: str(at) for word, at in FLAG_WORDS.items()})
    numbers, unreadable = read_numbers(column, Style())
    flags = numbers.to_numpy()
    flags = np.where(np.isin(flags, (0, 1)) | np.isnan(flags), flags, 2)
    if unreadable is not None:
        flags[unreadable] = 2
    return flags


def _filled(column: pl.Series) -> int:
    return int((column.cast(pl.String).str.strip_chars() != "").sum())


def _holds_remarks(column: pl.Series) -> bool:
    """A note in every row may be a class: a banknote, a tone, or a grade in German."""
    return names_remarks(column.name) and (words_of(column.name)[-1] != "note" or _filled(column) < len(column))


def _holds_dates(column: pl.Series) -> bool:
    return column.dtype == pl.String and are_dates(column.name, column.drop_nulls().to_list())


def _has_several_numbers(column: pl.Series) -> bool:
    return column.cast(pl.Float64, strict=False).drop_nulls().n_unique() > 2
