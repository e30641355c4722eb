"""Labels and categories as codes, by the same rules as for messages."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Hashable, Iterable, Sequence

import numpy as np
import polars as pl

from streambayes.errors import InputError
from streambayes.line.intake import limits
from streambayes.line.intake.values import (
    DASHES,
    LONGEST_TEXT,
    MISSING,
    PLUS,
    ClassNames,
    Label,
    label_key,
    plain_text,
    read_category,
    read_label,
)
from streambayes.line.readings import Coded
from streambayes.recordings.choices import listed
from streambayes.recordings.table import Note

Where = Callable[[int, str], str]
"""Says where a cell is, from its position in its table and its column's name."""

_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*(?:e[-+]?\d+)?", re.IGNORECASE)
_WHOLE = re.compile(r"[-+]?\d+,(?!000$)0+")


class _Codes(ABC):
    """A column's codes, which hold for the whole recording."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.values: list[Label] = []
        self._codes: dict[Hashable, int] = {}
        self._outlines: dict[str, Label] = {}

    def code(self, column: pl.Series, where: Where) -> Coded:
        column = column.fill_nan(None) if column.dtype.is_float() else column
        cells = column.unique(maintain_order=True).drop_nulls()
        codes = []
        for cell in cells:
            try:
                codes.append(self._code(cell))
            except InputError as error:
                raise InputError(f"{where((column == cell).arg_true()[0], self.name)}: {error}") from None
        coded = column.replace_strict(cells, pl.Series(codes, dtype=pl.Int64), default=-1) if codes else None
        return Coded(np.full(len(column), -1) if coded is None else coded.to_numpy(), tuple(self.values))

    def _code(self, cell: object) -> int:
        value = self._read(_tidied(cell))
        if value is None:
            return -1
        if (key := self._key(value)) not in self._codes:
            if len(str(value)) > LONGEST_TEXT:
                raise InputError(f"the text is longer than {LONGEST_TEXT} characters. Shorten it")
            self._admit(value)
            self._codes[key] = len(self.values)
            self.values.append(value)
        return self._codes[key]

    def _refuse_twin(self, value: Label, remedy: str) -> None:
        outline = "".join(unicodedata.normalize("NFKC", label_key(value)).split()).rstrip(".")
        if (twin := self._outlines.setdefault(outline, value)) != value:
            raise InputError(f"{value!r} is nearly {twin!r}. Spell them alike; or, if they do differ, {remedy}")

    @abstractmethod
    def _read(self, cell: object) -> Label | None: ...

    @abstractmethod
    def _key(self, value: Label) -> Hashable: ...

    @abstractmethod
    def _admit(self, value: Label) -> None:
        """Raises `InputError` for a new value that shows that the column is not what it seemed."""


class Categories(_Codes):
    def __init__(self, name: str, declared: bool, known: Container[object]) -> None:
        super().__init__(name)
        self._declared = declared
        self._known = known

    def code(self, column: pl.Series, where: Where) -> Coded:
        """`PLUS` changes how later cells are read, so the rows from the first one on are read again."""
        coded = super().code(column, where)
        if PLUS in self._known or PLUS not in self._codes:
            return coded
        self._known, first = self._codes, int(np.argmax(coded.codes == self._codes[PLUS]))
        after = super().code(column[first:], lambda at, name: where(first + at, name))
        return Coded(np.concatenate([coded.codes[:first], after.codes]), after.values)

    def _read(self, cell: object) -> Label | None:
        return read_category(cell, self._known)

    def _key(self, value: Label) -> Hashable:
        return value

    def _admit(self, value: Label) -> None:
        if len(self.values) == limits.CATEGORIES:
            raise InputError(f"the column has more than {limits.CATEGORIES:,} categories. Leave it out with --ignore")
        if self._declared:
            return
        self._refuse_twin(value, "name the column with --categorical")
        if _FRACTION.fullmatch(str(value)):
            raise InputError(
                f"{value} is a number, and the rows above hold text such as {listed(self.values[:1])}. "
                "Empty the text cells, or give --categorical if the numbers are codes"
            )


class Classes(_Codes):
    def __init__(self, name: str, allowed: Iterable[Label] | None, sample: pl.Series, note: Note) -> None:
        super().__init__(name)
        self.declared = list(allowed or ())
        """By the user, or else by the files."""
        self.names = ClassNames(self.declared)
        self._allowed = None if allowed is None else {self.names.key(label): label for label in allowed}
        labels = {read_label(_tidied(cell)) for cell in sample.unique()} - {None}
        gaps = {label for label in labels if str(label).lower() in MISSING}
        counted = all(isinstance(label, int) for label in labels - gaps) and len(labels - gaps) > 1
        self._gaps: set[Label] = {"NA", *DASHES, -999, -9999, -99999} if counted else {"NA"}
        self._note = note

    def declare(self, levels: Sequence[str]) -> None:
        """Takes the classes that a file lists as they stand."""
        self._gaps.clear()
        if self._allowed is None and not self.values:
            self.declared = list(map(plain_text, levels))
            self.names = ClassNames(self.declared)

    def code(self, column: pl.Series, where: Where) -> Coded:
        """Refuses a last label that looks cut off, since it would become a class of its own."""
        known = len(self.values)
        codes, values = coded = super().code(column, where)
        if not self.declared and len(codes) > 20 and codes[-1] >= known and codes[-1] not in codes[:-1]:
            last = values[codes[-1]]
            for whole in values:
                if isinstance(last, str) and len(str(whole)) > len(last) and label_key(whole).startswith(last.lower()):
                    raise InputError(
                        f"{where(len(codes) - 1, self.name)}: {last!r} is the start of {whole!r}, as if the last line "
                        "was cut off. Mend or delete it; or, if it is a class, list them all with --classes"
                    )
        return coded

    def _read(self, cell: object) -> Label | None:
        """R writes NA for no label, and among numbers a dash or a sentinel is none either."""
        label = self.names.read(cell)
        if label in self._gaps and label_key(label) not in (self._allowed or ()):
            remedy = "list all with --classes" if self._allowed is None else "add it to the classes"
            self._note(f"In {self.name!r}, {label!r} is taken as no label. If it is a class, {remedy}.")
            return None
        return label

    def _key(self, value: Label) -> Hashable:
        return self.names.key(value)

    def _admit(self, value: Label) -> None:
        if self._allowed is not None:
            if self._key(value) not in self._allowed:
                raise InputError(f"{value!r} is not among --classes, which are {listed(self._allowed.values())}")
            return
        if len(self.values) == limits.CLASSES:
            raise InputError(f"the label has more than {limits.CLASSES} classes. Take another column as the label")
        if value not in self.declared:
            self._refuse_twin(value, "list them all with --classes")


def unlike_classes(column: pl.Series) -> str | None:
    """Why a column's first rows do not look like labels."""
    return _unlike_classes(_labels_in(column))


def _unlike_classes(labels: list[Label]) -> str | None:
    distinct = set(map(label_key, labels))
    if any(map(_FRACTION.fullmatch, distinct)) and (len(distinct) > 12 or len(distinct) > max(2, len(labels) / 2)):
        return f"looks continuous ({listed(labels[:3])}, ...)"
    crowded = len(distinct) > max(30, len(labels) / 3) and all(isinstance(label, int) for label in labels)
    if crowded or len(distinct) > min(limits.CLASSES, max(7, 0.8 * len(labels))):
        return f"has {len(distinct):,} different values in {len(labels):,} rows, too many to be classes"
    return None


def could_be_classes(column: pl.Series, allowed: Iterable[Label] | None, partial: bool) -> bool:
    """Whether a column holds allowed classes that come again, none of them a number with decimals.

    It needs several, unless it is only part of the recording.
    """
    labels = _labels_in(column)
    distinct = set(map(label_key, labels))
    if allowed is not None and distinct.isdisjoint(map(label_key, allowed)):
        return False
    several = (0 if partial else 1) < len(distinct) < len(labels)
    return several and not (any(map(_FRACTION.fullmatch, distinct)) or _unlike_classes(labels))


def _labels_in(column: pl.Series) -> list[Label]:
    cells = column.fill_nan(None).to_list() if column.dtype.is_float() else column.to_list()
    labels = {cell: read_label(_tidied(cell)) for cell in set(cells)}
    return [label for label in map(labels.get, cells) if label is not None]


def _tidied(cell: object) -> object:
    """Plain text, with a decimal point in place of the comma in a whole number such as 3,0."""
    if not isinstance(cell, str):
        return cell
    text = plain_text(cell)
    return text.replace(",", ".") if _WHOLE.fullmatch(text) else text
