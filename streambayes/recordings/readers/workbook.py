"""Excel workbooks."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from streambayes.errors import InputError
from streambayes.recordings.choices import Choices, find_column, find_name, listed
from streambayes.recordings.inference.header import TOP_ROWS, TableLayout, find_layout
from streambayes.recordings.readers.formulas import DAMAGE, Place, uncomputed
from streambayes.recordings.readers.tidying import tidied
from streambayes.recordings.table import Note, Source, Table, cell_text, column_of, slices

Rows = list[tuple[int, Sequence[Any]]]


def read_workbook(data: bytes, name: str, choices: Choices, note: Note) -> Source:
    rows, formulas = _data_rows(data, name, choices, note)
    top = [(line, [cell_text(cell) for cell in cells]) for line, cells in rows[:TOP_ROWS]]
    layout = find_layout(top, name, choices.header, note)
    rows = [row for row in rows if row[0] >= layout.first]
    columns = {column: column_of([cells[at] for _, cells in rows]) for column, at in layout.columns.items()}
    table = Table(pl.DataFrame(columns), np.array([line for line, _ in rows]))
    source = Source(slices(table.frame, table.lines), "sheet row", layout.named)
    if formulas:
        _refuse_uncomputed(formulas, tidied(table, name, source, note), layout, name, choices)
    return source


def _refuse_uncomputed(formulas: list[Place], table: Table, layout: TableLayout, name: str, choices: Choices) -> None:
    """Those in a title, in totals or in an ignored column do no harm."""
    ignored = {find_column(wanted, list(layout.columns)) for wanted in choices.ignore}
    names = {at: column for column, at in layout.columns.items() if column not in ignored}
    lines = set(table.lines.tolist())
    for row, at in formulas:
        if row + 1 in lines and at in names:
            raise InputError(
                f"{name}, sheet row {row + 1}, column {names[at]!r}: the formula was never computed, so the file lacks "
                "its result. Save the workbook again in Excel, or in LibreOffice after Data > Calculate > Recalculate "
                "Hard; or leave the column out with --ignore"
            )


def _data_rows(data: bytes, name: str, choices: Choices, note: Note) -> tuple[Rows, list[Place]]:
    """The rows that are not blank on the sheet with the data, and that sheet's uncomputed formulas."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        if (wanted := choices.sheet) is not None:
            if (found := find_name(wanted, (sheet.name for sheet in sheets))) is None:
                raise InputError(f"{name} has no sheet called {wanted!r}. It has {listed(book.sheet_names)}")
            names = [found]
        loaded = {each: book.get_sheet_by_name(each, load_merged_cells=True) for each in names}
        rows = {each: _filled_rows(_grid(sheet, [])) for each, sheet in loaded.items()}
        chosen = _data_sheet(rows, name, choices.fewest_columns, note)
        formulas = uncomputed(data, chosen)
        return _filled_rows(_grid(loaded[chosen], formulas)) if formulas else rows[chosen], formulas
    except InputError:
        raise
    except MergedCellsNotSupported:
        raise InputError(f"{name} is an OpenDocument spreadsheet, which cannot be read. Save it as xlsx") from None
    except (CalamineError, OSError, *DAMAGE) as error:
        raise InputError(
            f"{name} cannot be read as a workbook: {error}. Save it again with no password, or unpack it if it is a zip"
        ) from None


def _filled_rows(grid: list[list[Any]]) -> Rows:
    return [(line, cells) for line, cells in enumerate(grid, 1) if any(cell_text(cell).strip() for cell in cells)]


def _grid(sheet: CalamineSheet, formulas: list[Place]) -> list[list[Any]]:
    """An error is empty, and an uncomputed formula is 0, so that the table keeps its shape.

    A cell that is merged down several rows, such as one label for a run of readings, holds for each.
    """
    grid = sheet.to_python(False, empty_as_none=True)
    if formulas:
        height, width = (max(each) + 1 for each in zip(*formulas, strict=True))
        width = max([width, *map(len, grid)])
        grid = [cells + [None] * (width - len(cells)) for cells in grid + [[]] * (height - len(grid))]
        for down, at in formulas:
            grid[down][at] = 0.0
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in grid[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = grid[top][left]
    return grid


def _data_sheet(sheets: dict[str, Rows], name: str, fewest_columns: int, note: Note) -> str:
    """The largest table, if it is the first or three times the size of the others, and none has the same header."""
    tables = {
        sheet: [cells for _, cells in rows if len(cells) - cells.count(None) >= fewest_columns]
        for sheet, rows in sheets.items()
    }
    sizes = {sheet: len(rows) * len(rows[0]) for sheet, rows in tables.items() if rows}
    if not sizes:
        raise InputError(f"{name} has no sheet with a table of features and labels")
    best = max(sizes, key=sizes.__getitem__)
    rivals = [
        sheet
        for sheet in sizes
        if sheet != best
        if tables[sheet][0] == tables[best][0] or (best != next(iter(sizes)) and 3 * sizes[sheet] > sizes[best])
    ]
    if rivals:
        raise InputError(f"{name} has tables on the sheets {listed([best, *rivals])}. Choose one with --sheet")
    if len(sizes) > 1:
        note(f"{name}: the sheet {best!r} is read. To read another, give --sheet.")
    return best
