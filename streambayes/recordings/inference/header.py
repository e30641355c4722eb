"""Finds the header and the first row of data among the top rows of a CSV file or a sheet."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from streambayes.errors import InputError
from streambayes.line.intake.values import MISSING
from streambayes.recordings.inference.axis import is_axis, is_monotonic
from streambayes.recordings.table import Note, check_width, numbered

Row = tuple[int, Sequence[str]]
"""A row that is not blank: its line's number, and its cells."""

TOP_ROWS = 400
"""How many rows are looked at. The header must be in the first quarter of them."""
LABEL_NAMES = frozenset({"class", "label", "target", "y", "species", "variety", "category", "outcome"})
_REMARKS = re.compile(r"(?:.*[ _])?(?:remarks?|comments?|notes?)|bemerkung(?:en)?|kommentar", re.IGNORECASE)
_PREAMBLE_END = re.compile(r"\W+(?:end[ _](?:of[ _])?header|begin[\w ]*data|data)\W+", re.IGNORECASE)
_FIGURE = re.compile(r"[-+(−$€£¥\s]*[.,]?\d")
_DECIMAL = re.compile(r"[-+]?\d*[.,]\d+(?:[eE][-+]?\d+)?")
_DIGIT = re.compile(r"\d")
_LETTER = re.compile(r"[^\W\d_eE]")
_UNIT = re.compile(
    r"[\[(].*|.*[/%°^²³$€£].*|in .*|[-1]|[kMGmµμunpcdh]?(?:[mgslLVAWNJKTΩ]|Hz|Pa|bar|mol|ohm|Wh)[23]?|[CFht]"
    r"|(?i:deg.*|px|pixels?|pp[mb]|rpm|lux|lx|db|sec|min|inch|in|ft|lbs?|oz|psi|rad|pcs|counts?|a\.?u\.?|units?|none"
    r"|[a-z]*(?:met(?:re|er)|gram|second|volt|lit(?:re|er))s?|celsius|kelvin|percent|ratio|years|days"
    r"|u?int(?:eger)?\d*|float\d*|double|real|numeric|number|continuous|discrete|bool(?:ean)?|str(?:ing)?|text)"
)


class TableLayout(NamedTuple):
    columns: dict[str, int]
    """Names, and positions in a row. An unnamed column is left out if it is empty, or holds a few side remarks."""
    width: int
    first: int
    """The line of the first row of data."""
    named: bool
    optional: int = 0
    """1 if the last column holds remarks and most rows have no cell for it."""
    settings: frozenset[str] = frozenset()
    """The first cells of an instrument's lines above the header. It may write them again before each segment."""


def names_remarks(name: str) -> bool:
    return bool(_REMARKS.fullmatch(name))


def find_layout(
    rows: Sequence[Row], name: str, has_header: bool | None, note: Note, separator: str = ""
) -> TableLayout:
    check_width(max(len(cells) for _, cells in rows), name)
    preamble = _preamble(rows)
    settings = frozenset(cells[0] for _, cells in rows[:preamble] if _is_word(cells[0]))
    skipped, rows = [line for line, _ in rows[:preamble]], rows[preamble:]
    grid = _Grid(rows, name, separator)
    header = None if has_header is False else grid.header(insist=bool(has_header))
    first = grid.first_data(header)
    if first == len(rows):
        raise InputError(f"{name} has a header and no rows. Check that it was saved whole")
    if skipped := skipped + [rows[index][0] for index in range(first) if index != header]:
        where = f"line {skipped[0]} is" if len(skipped) == 1 else f"lines {', '.join(map(str, skipped))} are"
        note(f"{name}: {where} skipped, as a title, a comment or units.")
    if header is None and has_header is None:
        note(f"{name} seems to have no header, so its columns are numbered. If it has one, give --header.")
    data = grid.rows[first:]
    titles = [] if header is None else grid.titles(header, data)
    width = max(grid.width, len(titles))
    titles += [""] * (width - len(titles))
    filled = Counter(at for row in data for at, cell in enumerate(row) if cell)
    remarks_from = max((at + 1 for at, title in enumerate(titles) if title), default=width)
    used = [
        at for at, title in enumerate(titles) if title or filled[at] > (len(data) // 2 if at >= remarks_from else 0)
    ]
    if header is None and used:  # A column may be filled only later, and the others must keep their numbers.
        used = list(range(used[0], used[-1] + 1))
    names = distinct([titles[at] or numbered(position) for position, at in enumerate(used)])
    optional = int(names_remarks(titles[-1]) and grid.width == width - 1)
    settings = frozenset() if _is_word(data[0][0]) else settings  # A class might be spelled like a setting.
    columns = dict(zip(names, used, strict=True))
    return TableLayout(columns, width, rows[first][0], header is not None, optional, settings)


def _preamble(rows: Sequence[Row]) -> int:
    """The count of rows up to the last marker such as ***End_of_Header***, or 0 if none precedes the data."""
    count = 0
    for index, (_, cells) in enumerate(rows[:-1], 1):
        filled = [cell.strip() for cell in cells if cell.strip()]
        if _PREAMBLE_END.fullmatch(" ".join(filled)):
            count = index
        elif len(filled) > 1 and all(map(_FIGURE.match, filled)):
            break
    return count


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with a number after each repeat."""
    taken: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for name in names:
        unique = name
        while unique in taken:
            repeats[name] += 1
            unique = f"{name} ({repeats[name] + 1})"
        taken[unique] = None
    return list(taken)


class _Evidence(NamedTuple):
    """How a row's cells compare with the columns below them."""

    figures: list[str]
    """Figures in columns of figures."""
    words: list[str]
    """Text in columns of figures."""
    repeated: int
    """How many cells in columns of text occur again further down."""
    unique: int
    """How many cells in columns of text do not."""


class _Grid:
    def __init__(self, rows: Sequence[Row], name: str, separator: str) -> None:
        self.separator = separator
        self.rows = [[cell.strip() for cell in cells] for _, cells in rows]
        self.lines, self.name = [line for line, _ in rows], name
        body = self.rows[len(rows) // 2 :]
        self.width = statistics.mode(len(row) for row in body)
        self.usual = statistics.median_low(map(_filled, body))
        self.numeric, self.bare = [], []
        for at in range(self.width):
            cells = [row[at] for row in body if at < len(row) and row[at].lower() not in MISSING]
            self.numeric.append(2 * sum(bool(_FIGURE.match(cell)) for cell in cells) >= max(len(cells), 1))
            self.bare.append(not any(map(_LETTER.search, cells)))

    def header(self, insist: bool) -> int | None:
        """The fullest row of names above the first full row of data."""
        best = None
        for index, row in enumerate(self.rows[: TOP_ROWS // 4]):
            cornerless = _filled(row) == self.usual - 1 == self.width - 1 and not row[0]
            if _filled(row) + cornerless < max(min(2, self.width), self.usual / 2) or self._is_comment(row):
                continue
            full = _filled(row) >= self.usual
            if best is not None and full and not self._is_units(index) and not self._is_under_a_title(index, best):
                break
            if (insist and (full or cornerless) and best is None) or self._is_names(index):
                best = index if best is None or self._merit(index) > self._merit(best) else best
            elif full:
                break
        return best

    def first_data(self, header: int | None) -> int:
        if header is None:
            starts = (index for index, row in enumerate(self.rows) if not self._is_title(row))
            return next(starts, 0)
        first = header + 1
        while first < min(header + 3, len(self.rows)) and self._is_units(first):
            first += 1
        return first

    def titles(self, header: int, data: list[list[str]]) -> list[str]:
        """The header's cells, in line with the rows."""
        titles = [" ".join(cell.split()) for cell in self.rows[header]]
        titles[0] = titles[0].removeprefix("# ")  # As NumPy writes it.
        while len(titles) > self.width and not titles[-1]:
            titles.pop()
        whole = [row for row in data if len(row) == self.width]
        if len(titles) >= self.width or not any(any(row[len(titles) :]) for row in whole):
            return titles
        columns = list(zip(*whole, strict=True))
        decimals = [any(map(_DECIMAL.fullmatch, column)) for column in columns]
        digits = [all(cell.lstrip("-").isdigit() for cell in column) for column in columns]
        split = self.separator == "," and not any(decimals) and any(map(all, pairwise(digits)))
        if len(titles) == self.width - 1 and not decimals[0]:
            if len(set(columns[0])) == len(whole):
                return ["row name", *titles]  # As R writes it.
            if not split and (decimals[-1] or (self.numeric[-1] and not self.numeric[0])):
                return ["", *titles]  # The label stands first, and only the measurements are named.
        hint = ". If commas both separate cells and mark decimals, save it with semicolons" if split else ""
        raise InputError(
            f"{self.name}: the header has {len(titles)} names, and the rows have {self.width} cells. "
            f"Name each column{hint}"
        )

    def _merit(self, index: int) -> tuple[int, ...]:
        """Ranks the rows that could be the header: first by their count of names, unless it is too high for the table.

        Of rows with as many names, the header is the lowest that holds neither units nor descriptions.
        """
        row = self.rows[index]
        names = len(set(row) - {""})
        if sum(bool(cell) and not names_remarks(cell) for cell in row) > self.width:
            names = self.width - 1
        measures = [cell for cell, numeric in zip(row, self.numeric, strict=False) if numeric and cell]
        units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in measures) >= len(measures) > 0
        after_a_gap = index > 0 and self.lines[index] > self.lines[index - 1] + 1
        if units and not after_a_gap:
            return names, False, -index
        terse = sum(len(cell.split()) for cell in row) <= 3 * _filled(row)
        return names, True, not row[0].startswith("# "), row[-1].lower() in LABEL_NAMES, terse, index

    def _is_under_a_title(self, index: int, above: int) -> bool:
        """Whether the row `above` is only a title: it is too short, or this row too is unlike a table of text."""
        if _filled(self.rows[above]) < self.usual - 1:
            return True
        seen, columns = self._evidence(index), zip(*self.rows[index + 1 :], strict=False)
        few = all(5 * len(set(column)) <= len(column) for column in columns)
        return not any(self.numeric) and not seen.repeated and seen.unique >= 3 and few and index + 1 < len(self.rows)

    def _is_comment(self, row: list[str]) -> bool:
        return row[0].startswith("#") and len(row) != self.width

    def _is_title(self, row: list[str]) -> bool:
        return self._is_comment(row) or (_filled(row) == 1 and len(row) != self.width) or self._lone_word(row)

    def _lone_word(self, row: list[str]) -> bool:
        return self.width > 1 and _filled(row) == 1 and _is_word(row[0])

    def _is_units(self, index: int) -> bool:
        """Whether a row under a row of names is more of the header."""
        seen = self._evidence(index)
        if set(self.rows[index]) <= {"", "-"} or not any(self.numeric):
            return set(self.rows[index]) <= {"", "-"}
        if seen.figures:
            return len(seen.words) > len(seen.figures) and not seen.repeated and seen.unique > 0
        is_an_id = sum(self.numeric) == 1 and any(_DIGIT.search(w) and not _UNIT.fullmatch(w) for w in seen.words)
        return not seen.repeated and bool(seen.words) and not is_an_id

    def _is_names(self, index: int) -> bool:
        row, seen = [cell for cell in self.rows[index] if cell], self._evidence(index)
        if not seen.figures:
            if seen.words:
                return not seen.repeated or len(set(row)) == len(row)
            return seen.unique >= seen.repeated and (len(set(row)) == len(row) or not seen.repeated)
        if row == [str(position) for position in range(len(row))]:  # As pandas numbers columns.
            return len(row) > 3 or not all(cell.isdigit() for below in self.rows for cell in below if cell)
        if self._is_axis(index):
            return True
        last = max(at for at, cell in enumerate(self.rows[index]) if cell)
        label_first = _FIGURE.match(row[-1]) and (not self.numeric[0] or is_monotonic(seen.figures))
        at = 0 if label_first else last
        word = self.rows[index][at]
        rest = self.rows[index + 1 :]
        if not self.rows[index][0] and len(rest) >= 10 and all(each[0] for each in rest) and is_monotonic(row):
            raise self._ambiguous("with no first cell", "a reading that lacks it")
        if _FIGURE.match(word) or word.lower() in MISSING or self._comes_again(index, at):
            return len(seen.words) > len(seen.figures) and not seen.repeated
        if seen.words or word.lower() in LABEL_NAMES:
            return True
        if len(self.rows) < 10 or len({below[at] for below in self.rows if at < len(below)}) > len(self.rows) / 2:
            return False
        raise self._ambiguous(f"with {word!r:.60}", "a reading of a class that does not come again soon")

    def _ambiguous(self, row: str, reading: str) -> InputError:
        return InputError(
            f"{self.name}: the row {row} could be a header of numbers, or {reading}. Give --header or --no-header"
        )

    def _is_axis(self, index: int) -> bool:
        """Whether a row's figures are wavelengths or the like."""
        row = self.rows[index]
        shift = int(len(row) == self.width - 1)
        places = [at for at, cell in enumerate(row[: self.width], shift) if self.numeric[at] and _FIGURE.match(cell)]
        rows = (below for below in self.rows[index + 1 :] if len(below) == self.width and below != row)
        return is_axis([row[at - shift] for at in places], ([below[at] for at in places] for below in rows))

    def _evidence(self, index: int) -> _Evidence:
        row = self.rows[index]
        shift = int(len(row) == self.width - 1 and any(below[-1] for below in self.rows[index + 1 :]))
        cells = [(at, cell) for at, cell in enumerate(row[: self.width], shift) if cell.lower() not in MISSING]
        figures = [cell for at, cell in cells if self.numeric[at] and self._is_figure(cell, at)]
        words = [cell for at, cell in cells if self.numeric[at] and not self._is_figure(cell, at)]
        again = [self._comes_again(index, at - shift, shift) for at, _ in cells if not self.numeric[at]]
        return _Evidence(figures, words, sum(again), len(again) - sum(again))

    def _is_figure(self, cell: str, at: int) -> bool:
        """A cell such as 400nm is a name if the cells below it have no unit."""
        return bool(_FIGURE.match(cell)) and not (self.bare[at] and _LETTER.search(cell))

    def _comes_again(self, index: int, at: int, shift: int = 0) -> bool:
        """Whether a cell recurs further down its column. A copy of the whole row, as of a header, does not count."""
        row = self.rows[index]
        cell, at = row[at].casefold(), at + shift
        others = (below for below in self.rows[index + 1 :] if below != row or self.width == 1)
        return any(at < len(below) and below[at].casefold() == cell for below in others)


def _is_word(cell: str) -> bool:
    return bool(cell.strip()) and not _FIGURE.match(cell)


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))
