"""A formula is read as its stored result, and refused if it has none."""

import io
import re
import zipfile

import pytest
import xlsxwriter

from streambayes.errors import InputError
from tests.recordings.tables import HEADER, ROWS, as_xlsx, changed, expected

TO_COMPUTE = b' fullCalcOnLoad="1"'
COUNTS = changed("count", lambda count: f"={count}")
TOTALS = ["Total", "=SUM(B2:B41)", "=SUM(C2:C41)", "", "=SUM(E2:E41)", ""]


def edited(book, *changes):
    """The workbook with each pattern replaced in its XML."""
    data = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(data, "w") as new:
        parts = {name: old.read(name) for name in old.namelist()}
        for pattern, replacement in changes:
            assert any(re.search(pattern, part) for part in parts.values())
            parts = {name: re.sub(pattern, replacement, part) for name, part in parts.items()}
        for name, part in parts.items():
            new.writestr(name, part)
    return data.getvalue()


WRITERS = {
    "zeros, as XlsxWriter": lambda book: book,
    "empty results, as openpyxl": lambda book: edited(
        book, (b"</f><v>0</v>", b"</f><v />"), (b'Target="worksheets', b'Target="/xl/worksheets')
    ),
    "no results, and no flag": lambda book: edited(book, (b"</f><v>0</v>", b"</f>"), (TO_COMPUTE, b"")),
    "cells without addresses": lambda book: edited(book, (rb'<(c|row) r="\w+"', rb"<\1")),
}
by_each_writer = pytest.mark.parametrize("written", WRITERS.values(), ids=WRITERS)


@by_each_writer
@pytest.mark.parametrize(
    ("rows", "place"),
    [
        (COUNTS, "row 2, column 'count'"),
        (changed("tilt", lambda _: "=1/3", only=30), "row 31, column 'tilt'"),
        (changed("species", lambda _: '=IF(B2>1000,"salmon","bass")'), "row 2, column 'species'"),
        ([*ROWS, ["=A2"] * 6], "row 42, column 'time'"),
        ([["=Raw!A1"] * 6] * 40, "row 2, column 'time'"),
    ],
)
def test_a_formula_that_was_never_computed_is_named(read, written, rows, place):
    with pytest.raises(InputError, match=f"{place}: .*never computed"):
        read(written(as_xlsx([HEADER, *rows], before={"Read me": [["Belt 2"]]})))


@by_each_writer
def test_formulas_that_are_not_read_do_no_harm(read, written):
    assert read(written(as_xlsx(after={"Sums": [["=SUM(Data!B:B)"]]}))).pairs == expected()
    ignored = read(written(as_xlsx([HEADER, *COUNTS])), ignore=("Count",))
    assert ignored.pairs == read(as_xlsx(), ignore=("Count",)).pairs


@pytest.mark.parametrize("written", list(WRITERS.values())[:3])
def test_formulas_round_the_table_do_no_harm(read, written):
    rows = [["=TODAY()"], HEADER, [*ROWS[0], "", "=MAX(B:B)"], *ROWS[1:], TOTALS]
    assert read(written(as_xlsx(rows))).pairs == expected()


def test_a_computed_result_may_be_zero_or_empty_text(read):
    rows = changed("colour", lambda _: '=""', changed("count", lambda _: "=1-1"), only=3)
    as_text = (rb'><f>""</f><v>0</v>', rb' t="str"><f>""</f><v></v>')
    book = edited(as_xlsx([HEADER, *rows]), (TO_COMPUTE, b""), as_text)
    assert read(book).pairs == expected(changed("colour", lambda _: None, changed("count", lambda _: 0), only=3))


def test_results_that_the_writer_supplied_are_read_with_their_zeros(read):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["size", "kind"])
        for row, size in enumerate([0, 2.5, 0, 1.5], 1):
            sheet.write_formula(row, 0, f"={size}", None, size)
            sheet.write(row, 1, "ab"[row % 2])
    assert [x["size"] for x, _ in read(data.getvalue()).pairs] == [0, 2.5, 0, 1.5]
