"""Finds the formulas of an xlsx workbook that were never computed. Calamine gives only what is stored for each.

openpyxl stores no result. XlsxWriter stores 0 unless it is given the result, and sets the workbook's `fullCalcOnLoad`,
which Excel and LibreOffice do not save.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring, iterparse

Place = tuple[int, int]
"""A cell's row and column, from 0."""

DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ParseError, LookupError, ValueError)
"""What a damaged archive, or damaged XML in it, raises."""
_WORKBOOK = "xl/workbook.xml"
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s>/]")


def uncomputed(data: bytes, sheet: str) -> list[Place]:
    """Formulas with no result; and, in a workbook that asks to be computed, those of a column in which all give 0."""
    if not data.startswith(b"PK") or _WORKBOOK not in (archive := zipfile.ZipFile(io.BytesIO(data))).namelist():
        return []  # Another format, such as the old xls.
    book = fromstring(archive.read(_WORKBOOK))
    cells = archive.read(_path_of(sheet, book, fromstring(archive.read("xl/_rels/workbook.xml.rels"))))
    results = dict(_results(cells)) if _FORMULA.search(cells) else {}
    asks = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    supplied = {column for (_, column), result in results.items() if result not in (None, "0")}
    return [place for place, result in results.items() if result is None or (asks and place[1] not in supplied)]


def _path_of(sheet: str, book: Element, links: Element) -> str:
    entry = {each.get("name"): each for each in book.iterfind("{*}sheets/{*}sheet")}[sheet]
    [link] = (value for key, value in entry.items() if key.endswith("}id"))
    target = {each.get("Id"): each.get("Target", "") for each in links}[link]
    return "xl/" + target.removeprefix("/").removeprefix("xl/")


def _results(cells: bytes) -> Iterator[tuple[Place, str | None]]:
    """Each formula's stored result. Only a result of text can be empty. Rows and cells may leave out their address."""
    line = 0
    for _, row in iterparse(io.BytesIO(cells)):
        if row.tag.endswith("}row"):
            line, column, space = int(row.get("r", line + 1)), 0, row.tag.removesuffix("row")
            for cell in row:
                column = _column(cell.get("r", "")) or column + 1
                if cell.find(space + "f") is not None and cell.get("t") != "inlineStr":
                    result = cell.findtext(space + "v")
                    yield (line - 1, column - 1), result if result or cell.get("t") == "str" else None
            row.clear()


def _column(address: str) -> int:
    """
    >>> [_column(address) for address in ("A7", "AB12", "")]
    [1, 28, 0]
    """
    letters = address.rstrip("0123456789")
    return sum((int(letter, 36) - 9) * 26**power for power, letter in enumerate(reversed(letters)))
