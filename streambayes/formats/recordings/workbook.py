"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Sequence
from contextlib import suppress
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
from streambayes.formats.recordings.choices import Choices, find_name, listed
from streambayes.formats.recordings.layout import TOP_ROWS, find_layout
from streambayes.formats.recordings.table import Note, Source, cell_text, column_of, slices

Rows = list[tuple[int, Sequence[Any]]]


def read_workbook(data: bytes, name: str, choices: Choices, note: Note) -> Source:
    sheets = _sheets(data, name, choices.sheet)
    sheet = _data_sheet(sheets, name, note)
    rows = sheets[sheet]
    top = [(line, [cell_text(cell) for cell in cells]) for line, cells in rows[:TOP_ROWS]]
    layout = find_layout(top, name, choices.header, note)
    rows = [row for row in rows if row[0] >= layout.first]
    columns = {column: column_of([cells[at] for _, cells in rows]) for column, at in layout.columns.items()}
    return Source(slices(pl.DataFrame(columns), np.array([line for line, _ in rows])), "sheet row", layout.named)


def _sheets(data: bytes, name: str, wanted: str | None) -> dict[str, Rows]:
    """The wanted sheet, or else the visible ones, as rows that are not blank. A cell with an error is empty."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        if wanted is not None:
            if (found := find_name(wanted, (sheet.name for sheet in sheets))) is None:
                raise InputError(f"{name} has no sheet called {wanted!r}. It has {listed(book.sheet_names)}")
            names = [found]
        grids = {sheet: _grid(book.get_sheet_by_name(sheet, load_merged_cells=True)) for sheet in names}
    except (CalamineError, OSError) as error:
        raise InputError(
            f"{name} cannot be read as a workbook: {error}. Save it again with no password, or unpack it if it is a zip"
        ) from None
    return {
        sheet: [(line, cells) for line, cells in enumerate(grid, 1) if any(cell_text(cell).strip() for cell in cells)]
        for sheet, grid in grids.items()
    }


def _grid(sheet: CalamineSheet) -> list[list[Any]]:
    """A cell that is merged down several rows, such as one label for a run of readings, holds for each."""
    grid = sheet.to_python(False, empty_as_none=True)
    with suppress(MergedCellsNotSupported):  # In OpenDocument.
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            for row in grid[top + 1 : bottom + 1]:
                if left < len(row):
                    row[left] = grid[top][left]
    return grid


def _data_sheet(sheets: dict[str, Rows], name: str, note: Note) -> str:
    """The largest table, if it comes first or dwarfs the rest, and no other sheet goes on with it."""
    tables = {
        sheet: [cells for _, cells in rows if len(cells) - cells.count(None) > 1] for sheet, rows in sheets.items()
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
