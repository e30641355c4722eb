"""Numbers as people write them: with a decimal comma, thousands marks, a unit, or a minus in another place."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from streambayes.line.intake.values import MISSING

_WITH_UNIT = r"^([$€£¥]?) ?([-+]?[0-9.,][0-9.,' ]*?(?:[eE][-+]?[0-9]+)?) ?([\p{L}%°$€£¥][\p{L}°/ ]{0,9}[23]?)?$"
_EITHER = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_GROUPED = r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}(?![0-9])"
_ENOUGH_ROWS = 200
_SPELLED = {"true": "1", "false": "0"} | {
    sign + word: sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")
}
_THOUSANDS = {".": ",", ",": "."}


class Style(NamedTuple):
    """How a column's numbers are written."""

    decimal: str = "."
    unit: str = ""
    thousands: bool = True
    """Whether 1,234 beside a decimal point, or 1.234 beside a decimal comma, has a thousands mark."""
    evident: bool = False
    """Whether the column's own cells show the decimal mark."""


class Cells:
    """A column of text, with each cell split into its digits and its unit."""

    def __init__(self, column: pl.Series) -> None:
        self.text = column.str.normalize("NFKC").str.strip_chars().str.replace_many({"−": "-", "’": "'"})
        self.lower = self.text.str.to_lowercase()
        self.missing = self.lower.is_in(list(MISSING)).fill_null(True)
        figures = self.text if self.text.str.contains("[0-9]").any() else self.text.clear(len(column))  # For speed.
        unquoted = figures.str.replace(r"""^="(.*)"$|^'([^']*)'?$""", "${1}${2}")  # As spreadsheets keep text.
        signed = unquoted.str.replace(r"^\(([^-+()]+)\)$|^([0-9][^-]*)-$", "-${1}${2}").str.replace(
            r"^-([$€£¥]) ?", "${1}-"
        )
        parts = signed.str.extract_groups(_WITH_UNIT).struct.unnest()
        self.digits, self.unit = parts[:, 1], parts[:, 0] + parts[:, 2].fill_null("")
        self.written_with = {decimal: self._written_with(decimal) for decimal in ".,"}

    def _written_with(self, decimal: str) -> pl.Series:
        mark, other = re.escape(decimal), _THOUSANDS[decimal]
        lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if other == "," else ""
        whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}' ][0-9]{{3}})+{lakhs})"
        pattern = f"^[-+]?(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][-+]?[0-9]+)?$"
        return self.digits.str.contains(pattern).fill_null(False)

    def either(self) -> pl.Series:
        """The cells, such as 1,234, whose value depends on what the decimal mark is."""
        return self.digits.str.contains(_EITHER).fill_null(False)

    def votes(self) -> int:
        """How many more cells can only have a decimal point than can only have a decimal comma."""
        return int(self.written_with["."].sum()) - int(self.written_with[","].sum())

    def numbers(self, style: Style) -> pl.Series:
        """Null where a cell is not a number in this style."""
        other = _THOUSANDS[style.decimal]
        fits = self.written_with[style.decimal] & (self.unit == style.unit)
        if not style.thousands:
            fits &= ~(self.either() & self.digits.str.contains(other, literal=True))
        digits = self.digits.str.replace_many({other: "", "'": "", " ": "", style.decimal: "."})
        spelled = self.lower.replace_strict(_SPELLED, default=None)
        return digits.zip_with(fits.fill_null(False), spelled).cast(pl.Float64, strict=False)


def telling_rows(column: pl.Series) -> pl.Series:
    """The rows from which to judge a column. If all are bare numbers, the first few are enough."""
    return column[:_ENOUGH_ROWS] if column.cast(pl.Float64, strict=False).null_count() == 0 else column


def plain_style(column: pl.Series) -> Style | None:
    """A quick `find_style` for bare numbers that show a decimal point. `None` for any other column."""
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count():
        return None
    top = column[:_ENOUGH_ROWS].to_list()
    if not any("." in cell and not re.match(_GROUPED, cell) for cell in top):
        return None
    return Style(thousands=bool((abs(numbers.to_numpy()[:_ENOUGH_ROWS]) >= 100).any()), evident=True)


def file_decimal(columns: Iterable[Cells], plain: bool) -> str | None:
    """The decimal mark, if some columns show it and none disagrees. `plain` says that others show a point."""
    marks = {"." if votes > 0 else "," for cells in columns if (votes := cells.votes())} | set("." * plain)
    return marks.pop() if len(marks) == 1 else None


def find_style(cells: Cells, given: str | None, usual: str | None) -> Style | None:
    """`None` if the column reads differently with a decimal point and a decimal comma, and nothing shows which."""
    unit = min(cells.unit.drop_nulls().mode(), default="")
    if given:
        return Style(given, unit)
    votes = cells.votes()
    decimal = ("." if votes > 0 else ",") if votes else usual
    either, style = cells.either(), Style(decimal or ".", unit, evident=bool(votes))
    numbers = cells.numbers(style).abs()
    marked = either & cells.digits.str.contains(_THOUSANDS[style.decimal], literal=True)
    # 1.234 beside 987 may well mean 1234. Beside small numbers alone, it is a decimal rounded to three places.
    if decimal is None and (marked.any() or (either.any() and (numbers.filter(~either) >= 100).any())):
        return None
    others = numbers.filter(~marked).drop_nulls()
    return style._replace(thousands=marked.sum() >= len(others) or (others >= 100).any())


def read_numbers(column: pl.Series, style: Style) -> tuple[pl.Series, int | None]:
    """The column as floats, and the position of its first cell that is neither a number nor missing."""
    if column.dtype != pl.String:
        return column.cast(pl.Float64), None
    if style.unit:
        numbers = pl.Series(dtype=pl.Float64).extend_constant(None, len(column))
    else:
        simple = column if style.decimal == "." else column.str.replace_many({",": ".", ".": ","})
        numbers = simple.cast(pl.Float64, strict=False)
        if numbers.null_count() > column.null_count():
            numbers = simple.str.strip_chars().cast(pl.Float64, strict=False)
    if numbers.null_count() == column.null_count():
        return numbers, None
    rest = (numbers.is_null() & column.is_not_null()).arg_true()
    cells = Cells(column.gather(rest))
    found = cells.numbers(style)
    wrong = rest.filter(found.is_null() & ~cells.missing)
    return numbers.scatter(rest, found), wrong[0] if len(wrong) else None
