"""Delimited text. Polars parses a regular block; the csv module takes any other, and names the line at fault."""

import csv
import io
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile

import numpy as np
import polars as pl

from streambayes.errors import InputError
from streambayes.recordings.choices import Choices
from streambayes.recordings.inference.header import TOP_ROWS, Row, TableLayout, find_layout
from streambayes.recordings.readers.text import Block
from streambayes.recordings.readers.tidying import REMARK
from streambayes.recordings.table import Note, Source, Table

_SEPARATORS = "\t;|,"
"""In order of preference: a comma may also mark decimals."""
_PAIR = r"\s++\d++:[-+.\deE]++"
_LIBSVM = re.compile(
    rf"(?:[^\s:]++(?:\s++qid:\d++)?(?:{_PAIR}){{2,}}+|[-+.\d]++(?:\s++qid:\d++)?(?!\s++\d\d?:\d\d\b){_PAIR})\s*+(?:#.*)?"
)
"""A single pair must follow a number, and not look like a time of day."""
_QUOTED_WHOLE = re.compile(r'"(?=.*\d)(?=.*(?:[\t;|,]|\d [-\d]))(?:[^"]|"")*+"')
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def read_delimited(blocks: Iterator[Block], name: str, choices: Choices, note: Note) -> Source:
    head = next(blocks)
    top = [line.decode() for line in islice(io.BytesIO(head.data), 4 * TOP_ROWS)]
    if hint := re.fullmatch(r'"?sep=([^"\s]|\t)"?.{0,50}\n', top[0]):  # As Excel reads it.
        top[0] = "\n"
    separator = _given(choices.separator or (hint and hint[1]))
    separator = separator or _find_separator(top, name, choices)
    rows = _top_rows(top, head.first, separator, name)
    _refuse_other_shapes(top, rows, name, choices)
    layout = find_layout(_without_padding(rows, separator), name, choices.header, note, separator)
    source = Source(iter(()), "line", layout.named, separator=separator)
    blocks = chain([from_line(head, layout.first)], blocks)
    if layout.settings:
        starts = "|".join(map(re.escape, layout.settings))
        again = re.compile(rf"(?m)^(?:{starts})(?:{re.escape(separator)}.*)?$".encode())
        blocks = (block._replace(data=again.sub(b"", block.data)) for block in blocks)
    source.tables = _tables(blocks, name, layout, separator, source.plain)
    return source


def from_line(block: Block, line: int) -> Block:
    skipped = line - block.first
    return Block(block.data.split(b"\n", skipped)[-1], line, block.height - skipped)


def table_of(rows: Sequence[Row], layout: TableLayout, name: str, separator: str = ",") -> Table:
    """Rows of text under their names. A row with too few or too many cells is refused: its cells may have moved."""
    needed = max(layout.columns.values()) + 1
    unused = [at for at in range(needed) if at not in layout.columns.values()]
    for line, cells in rows:
        if len(cells) < needed or "".join(cells[needed:]).strip() or any(cells[at].strip() for at in unused):
            raise InputError(
                f"{name}, line {line} has {len(cells)} cells, and the table has {len(layout.columns)} columns: "
                f"{separator.join(cells)!r:.120}. Mend or delete the line; an empty cell still needs its separator"
            )
    columns = {column: [cells[at] for _, cells in rows] for column, at in layout.columns.items()}
    frame = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return Table(frame, np.array([line for line, _ in rows], int))


def _refuse_other_shapes(top: list[str], rows: list[Row], name: str, choices: Choices) -> None:
    """Text that is not a table of cells, though it may look like one."""
    lines = [line.strip() for line in top[:100] if line.strip()]
    if 2 * sum(bool(_LIBSVM.fullmatch(line)) for line in lines) > len(lines):
        raise InputError(
            f"{name} is in LIBSVM's sparse format, as in {lines[-1]!r:.60}, which cannot be read. Save it as CSV, with "
            "a column for each feature and 0 where a pair is absent"
        )
    width = statistics.mode(len(cells) for _, cells in rows[len(rows) // 2 :] or [(0, ())])
    if width == 1 and 2 * sum(bool(_QUOTED_WHOLE.fullmatch(line)) for line in lines) > len(lines):
        raise InputError(
            f"{name}: each line is quoted whole, as in {lines[-1]!r:.60}, so it is one cell. Remove the quotation "
            "marks round each line; or, in a spreadsheet, split the text into columns and save it again"
        )
    if width < choices.fewest_columns:
        remedy = (
            f"No {choices.separator!r} separates its cells" if choices.separator else "If it has more, give --separator"
        )
        raise InputError(f"{name} has one column, and needs features and a label. {remedy}")


def _without_padding(rows: list[Row], separator: str) -> list[Row]:
    """Tabs may be doubled to line the cells up. Rows then differ in length, but not in their count of filled cells."""
    if separator != "\t" or len({len(cells) for _, cells in rows}) == 1:
        return rows
    filled: list[Row] = [(line, [cell for cell in cells if cell.strip()]) for line, cells in rows]
    places = {tuple(at for at, cell in enumerate(cells) if cell.strip()) for _, cells in rows}
    return filled if len({len(cells) for _, cells in filled}) == 1 < len(places) else rows


def _fitted(cells: Sequence[str], layout: TableLayout, separator: str) -> Sequence[str]:
    """A row without its doubled tabs, and with an empty cell for a remark that it lacks."""
    if len(cells) == layout.width - layout.optional:
        return [*cells, *[""] * layout.optional]
    if separator == "\t" and len(cells) > layout.width:
        filled = [cell for cell in cells if cell.strip()]
        return filled if len(filled) == layout.width else cells
    return cells


def _split_rows(lines: Iterable[str], first: int, name: str, separator: str) -> Iterator[Row]:
    """The rows that are not blank."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = first + reader.line_num
    except csv.Error:
        raise _unclosed(name, line) from None


def _tables(
    blocks: Iterator[Block], name: str, layout: TableLayout, separator: str, plain: set[str]
) -> Iterator[Table]:
    names = {at: column for column, at in layout.columns.items()}
    typed = True
    for block in blocks:
        frame = None
        if typed and plain:
            frame = _regular(block, [names.get(at) in plain for at in range(layout.width)], separator)
        if frame is None:
            frame = _regular(block, [False] * layout.width, separator)
            typed = typed and not (plain and frame is not None)  # A file with an n/a in one block has one in most.
        if frame is not None and all(frame[:, at].is_null().all() for at in range(layout.width) if at not in names):
            frame = frame if len(names) == layout.width else frame[:, list(names)]
            frame.columns = list(layout.columns)
            yield Table(frame, np.arange(block.first, block.first + block.height))
        else:
            yield table_of(_irregular(block, blocks, name, layout, separator), layout, name, separator)


def _regular(block: Block, numeric: Sequence[bool], separator: str) -> pl.DataFrame | None:
    """The block, if each line is one row with every cell, or is empty."""
    data, quoted = block.data, b'"' in block.data
    if separator == " " or (quoted and b' "' in data):
        return None
    schema = {str(at): pl.Float64 if is_number else pl.String for at, is_number in enumerate(numeric)}
    try:
        frame = pl.read_csv(data, has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if frame.height != block.height:
        return None
    if frame[:, -1].has_nulls():  # Polars fills a short row with nulls.
        bare = re.sub(rb'"[^"\n]*"', b"", data) if quoted else data
        lacking = block.height * (len(numeric) - 1) - bare.count(separator.encode())
        if lacking and lacking != len(re.findall(rb"\n(?=\n)", data)) * (len(numeric) - 1):
            return None
    return frame


def _irregular(block: Block, more: Iterator[Block], name: str, layout: TableLayout, separator: str) -> list[Row]:
    """The block's rows, with those of further blocks while a quoted cell runs on."""
    rows: list[Row] = []
    text, first = block.data.decode(), block.first
    while True:
        lines = _lines(text, separator)
        *whole, (line, last) = _split_rows([*lines, "end\n"], first, name, separator)
        rows += whole
        if last == ["end"] and line == first + len(lines):
            break
        if (following := next(more, None)) is None:
            raise _unclosed(name, line)
        text, first = "".join(lines[line - first :]) + following.data.decode(), line
    if b'"' in block.data:
        for line, cells in rows:
            if any(_holds_rows(cell, layout.width, separator) for cell in cells):
                raise _unclosed(name, line)
    rows = [(line, cells) for line, cells in rows if len(cells) == layout.width or not cells[0].startswith("#")]
    rows = [(line, _fitted(cells, layout, separator)) for line, cells in rows]
    remarks = takewhile(lambda row: len(row[1]) == 1 and REMARK.match(row[1][0]), reversed(rows))
    foot = [(line, [*cells, *[""] * (layout.width - 1)]) for line, cells in remarks]
    return rows[: len(rows) - len(foot)] + foot[::-1]


def _holds_rows(cell: str, width: int, separator: str) -> bool:
    """Whether a quoted cell has swallowed whole rows, as happens between two stray quotation marks in a column."""
    breaks = len(re.findall(r"\n+", cell))
    return breaks > 0 and cell.count(separator) == breaks * (width - 1) > 1


def _lines(text: str, separator: str) -> list[str]:
    lines = io.StringIO(text, newline="\n").readlines()
    return [line.replace("\t", " ").strip() + "\n" for line in lines] if separator == " " else lines


def _unclosed(name: str, line: int) -> InputError:
    return InputError(f"{name}, line {line}: a quotation mark is not closed, or a cell is far too long. Mend the line")


def _given(separator: str | None) -> str | None:
    if separator is None:
        return None
    separator = _SPELLED.get(separator.lower(), separator)
    if len(separator) != 1 or not separator.isascii() or separator.isalnum() or separator in '"\r\n\0':
        raise InputError(f"--separator is {separator!r}: give one mark, such as ';', or the word tab or space")
    return separator


def _top_rows(top: list[str], first: int, separator: str, name: str) -> list[Row]:
    return list(islice(_split_rows(_lines("".join(top), separator), first, name, separator), TOP_ROWS))


def _find_separator(top: list[str], name: str, choices: Choices) -> str:
    """The one that gives the most rows the same number of cells. Spaces, if none does so for half of the rows."""
    lines = [line for line in top if line.strip()]
    lines = ([line for line in lines if not line.startswith("#")] or lines)[:100]

    def agreement(separator: str) -> float:
        try:
            widths = [len(cells) for _, cells in _top_rows(lines, 1, separator, name)]
        except InputError:
            return 0
        usual = statistics.mode(widths[len(widths) // 2 :] or [0])
        return sum(max(usual - 1, 2) <= width <= usual + 1 for width in widths) / len(widths) if usual > 1 else 0

    offered = _SEPARATORS + (_given(choices.offered_separator) or "").strip()
    shares = {separator: agreement(separator) for separator in offered}
    best = max(shares, key=shares.__getitem__)
    if choices.fewest_columns == 1 and 2 * sum(any(map(str.isdigit, line)) for line in lines) <= len(lines):
        return best if shares[best] >= 0.5 else "\t"  # A list of classes, whose names may have spaces.
    return best if shares[best] >= 0.5 or agreement(" ") <= shares[best] else " "
