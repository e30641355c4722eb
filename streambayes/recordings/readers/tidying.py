"""Takes out the rows of a table that are not readings, and brings each column to text, numbers or booleans."""

import re

import polars as pl

from streambayes.recordings.table import Note, Source, Table, cell_text

_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt"}
_SUMMARIES = _TOTALS | {"mean", "average", "avg", "median", "sd", "std", "stdev", "min", "max", "count"}
REMARK = re.compile(r"[^\W\d]{2}.*\s|[#*]|end$|\(?[\d,.]+ (?:row|record|line)s?\b", re.IGNORECASE)


def tidied(table: Table, name: str, source: Source, note: Note) -> Table:
    """Without blank rows, repeats of the header, or totals and remarks at the foot."""
    frame = table.frame.clone()
    frame.columns = [re.sub(r"(?s)^(\*|\^.*\$)\Z", r"[\1]", each) for each in frame.columns]  # Polars reads patterns.
    if not all(kind in (pl.String, pl.Float64) for kind in frame.dtypes):
        frame = pl.DataFrame([_simple(column) for column in frame])
    dropped = _rows_like(frame, [""] * frame.width)
    if source.named and (headers := _rows_like(frame, frame.columns)).any():
        note(f"{name}: the header comes again further down, and is skipped.")
        dropped |= headers
    lines = table.lines
    if dropped.any():
        frame, lines = frame.filter(~dropped), lines[~dropped.to_numpy()]
    while frame.height > 1 and _ends_in_a_footer(frame):
        row = source.separator.join(map(cell_text, frame.row(-1))).strip(source.separator + " ")
        note(f"{name}: the row {row!r:.60} at the foot is skipped.")
        frame, lines = frame[:-1], lines[:-1]
    return Table(frame, lines, table.share)


def _simple(column: pl.Series) -> pl.Series:
    kind = column.dtype
    if kind in (pl.String, pl.Boolean) or kind.is_integer():
        return column
    if kind.is_numeric() or kind in (pl.Null, pl.Duration):
        return column.cast(pl.Float64)
    if kind.is_nested():
        return pl.Series(column.name, ["{}"] * len(column))
    if kind == pl.Binary:
        return pl.Series(column.name, [cell and cell.decode(errors="replace") for cell in column], pl.String)
    return column.cast(pl.String)


def _rows_like(frame: pl.DataFrame, cells: list[str]) -> pl.Series:
    """Which rows have exactly these cells. It stops early, since one column usually rules out every row."""
    alike = pl.Series(dtype=pl.Boolean).extend_constant(True, frame.height)
    kinds = frame.dtypes
    for at in sorted(range(frame.width), key=lambda at: kinds[at] == pl.String):
        column, cell = frame.to_series(at), cells[at]
        if column.dtype == pl.String:
            alike &= column.str.strip_chars(" \t\xa0\ufeff").fill_null("") == cell
        else:
            alike &= column.is_null() & (not cell)
        if not alike.any():
            break
    return alike


def _ends_in_a_footer(frame: pl.DataFrame) -> bool:
    """Whether the last row is a total or a lone remark, whose word is nowhere else in its column."""
    cells = [cell_text(cell).strip().lower().rstrip(":") for cell in frame.row(-1)]
    at = next((at for at, cell in enumerate(cells) if cell[:1].isalpha()), 0)
    remark = len(cells) > 1 and not any(cells[1:]) and REMARK.match(cells[0])
    alone = at == 0 or not any(cell[:1].isalpha() for cell in cells[at + 1 :])
    if not remark and not (alone and cells[at] in (_TOTALS if cells[-1] else _SUMMARIES)):
        return False
    return (frame[:, at] == frame[-1, at]).sum() == 1
