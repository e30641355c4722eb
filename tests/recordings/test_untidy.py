"""Each ordinary way of saving a table gives the clean result, or a message that names the cause."""

import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import unicodedata
import zipfile

import pytest
import xlsxwriter

from streambayes.errors import InputError
from tests.recordings.tables import HEADER, ROWS, as_csv, as_jsonl, as_xlsx, changed, expected, table, unnamed

CLEAN = as_csv()
LINES = CLEAN.splitlines(keepends=True)


def numbers(change, rows=ROWS):
    return [[change(cell) if isinstance(cell, int | float) else cell for cell in row] for row in rows]


def grouped(thousands, decimal):
    return numbers(lambda number: f"{number:,}".translate({ord(","): thousands, ord("."): decimal}))


def dated(pattern):
    return changed("time", lambda time: datetime.datetime.fromisoformat(time).strftime(pattern))


def negatives(pattern):
    return changed("tilt", lambda tilt: pattern.format(-tilt) if tilt < 0 else tilt)


CELLS = {
    "clean": ROWS,
    "numbers as text": numbers(str),
    "exponents": numbers("{:.8E}".format),
    "decimal commas": grouped("", ","),
    "thousands commas": grouped(",", "."),
    "thousands points": grouped(".", ","),
    "thousands spaces": grouped("\xa0", ","),
    "thousands apostrophes": grouped("’", "."),
    "spaces round cells": [[f" {cell} " for cell in row] for row in ROWS],
    "numbers after an apostrophe": numbers("'{}".format),
    "units in cells": changed("weight", "{} g".format),
    "currency in cells": changed("tilt", lambda tilt: f"-${-tilt}" if tilt < 0 else f"${tilt}"),
    "typographic minus": negatives("−{}"),
    "accountants' brackets": negatives("({})"),
    "trailing minus": negatives("{}-"),
    "full-width digits": changed("count", lambda n: "".join(chr(ord(digit) + 0xFEE0) for digit in str(n)), only=3),
    "label in capitals": changed("species", str.upper, only=30),
    "label with other spaces": changed("species", lambda name: name.replace(" ", "\xa0 ")),
    "day first": dated("%d/%m/%Y %H:%M"),
    "dotted dates": dated("%d.%m.%Y"),
    "month names": dated("%d %b %Y"),
    "month first": dated("%B %d, %Y %I:%M %p"),
    "time of day": dated("%H:%M:%S"),
    "zoned": dated("%Y-%m-%dT%H:%M:%S+05:30"),
    "compact dates": dated("%Y%m%d"),
    "epoch seconds": [[1706688000 + 60 * at, *row[1:]] for at, row in enumerate(ROWS)],
    "epoch milliseconds": [[1706688000000 + 17 * at, *row[1:]] for at, row in enumerate(ROWS)],
    "serial dates": [[45322.33 + at / 1440, *row[1:]] for at, row in enumerate(ROWS)],
    "elapsed seconds": [[at / 4, *row[1:]] for at, row in enumerate(ROWS)],
}
LAYOUTS = {
    "title": [["Belt 2, morning"], [], HEADER, *ROWS],
    "padded title": [["Report", "", "", "", "", ""], [""] * 6, HEADER, *ROWS],
    "comments": [["# Exported: 2024-01-31"], ["# By: belt 2"], HEADER, *ROWS],
    "details above": [["Operator", "Kim"], ["Shift", 2], [], HEADER, *ROWS],
    "group names": [["When", "Sensors", "", "", "", "Truth"], HEADER, *ROWS],
    "units": [HEADER, ["", "g", "deg", "", "-", ""], *ROWS],
    "full row of units": [HEADER, ["[UTC]", "[g]", "[°]", "[-]", "[1/s]", "[-]"], *ROWS],
    "blank rows": [[], HEADER, [], *ROWS[:9], [], ["  "], [""] * 6, *ROWS[9:], [""] * 6, []],
    "empty last column": [[*row, ""] for row in (HEADER, *ROWS)],
    "empty last cell in rows alone": [HEADER, *([*row, ""] for row in ROWS)],
    "empty last cell in header alone": [[*HEADER, ""], *ROWS],
    "empty first column": [["", *row] for row in (HEADER, *ROWS)],
    "spaces round names": [[f" {name} " for name in HEADER], *ROWS],
    "header again": [HEADER, *ROWS[:25], HEADER, *ROWS[25:]],
    "totals": [HEADER, *ROWS, ["Total", 45000.5, 20.1, "", 70000, ""]],
    "footer": [HEADER, *ROWS, [], ["End of report", "", "", "", "", ""]],
    "a title of many cells": [["Report", "belt", "two", "on", "Monday", "morning"], HEADER, *ROWS],
    "statistics": [HEADER, *ROWS, ["Mean", 1100.5, 0.5, "", 1700, ""], ["SD", 200.5, 1.1, "", 700, ""]],
    "totals named last": [HEADER, *ROWS, ["", 45000.5, 20.1, "", 70000, "Total"]],
    "short footers": [HEADER, *ROWS, [], ["(40 rows affected)"], ["Exported by belt 2"]],
    "pandas index": [["", *HEADER], *([at, *row] for at, row in enumerate(ROWS))],
}
TEXTS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 big-endian, unmarked": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "doubled cr": lambda text: text.replace("\n", "\r\r\n"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 20),
    "no last line end": str.rstrip,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n", 5) + "\n\n",
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}
CSV = {
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "bars": as_csv(delimiter="|"),
    "spaces": as_csv(delimiter=" "),
    "aligned": as_csv(delimiter=" ", quoting=csv.QUOTE_NONNUMERIC).replace('" ', '"   '),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "space after the separator": as_csv(quoting=csv.QUOTE_NONNUMERIC).replace(",", ", "),
    "numbers as formulas": as_csv([HEADER, *numbers('="{}"'.format)]),
    "Excel's hint": "sep=;\n" + as_csv(delimiter=";"),
    "semicolons and decimal commas": as_csv([HEADER, *grouped("", ",")], delimiter=";"),
    "R's row names": as_csv([HEADER, *([str(at + 140), *row] for at, row in enumerate(ROWS))]),
    "NumPy's header": "# " + CLEAN,
    "a comment among the rows": "".join([*LINES[:9], "# belt stopped\n", *LINES[9:]]),
}
JSON = {
    "one array": json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS], indent=2),
    "one array on one line": json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS]),
    "comment": "// exported\n" + as_jsonl(),
    "keys in other orders": as_jsonl(ROWS[:5]) + as_jsonl([row[::-1] for row in ROWS[5:]], HEADER[::-1]),
    "a key that a struct cannot have": as_jsonl([[None, *row] for row in ROWS], ['in "', *HEADER]),
    "a nested extra": as_jsonl([[{"shift": 2}, *row] for row in ROWS], ["meta", *HEADER]),
}
WRITERS = {
    "csv": lambda rows: as_csv([HEADER, *rows]),
    "xlsx": lambda rows: as_xlsx([HEADER, *rows]),
    "jsonl": as_jsonl,
}


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize("kind", CELLS)
def test_cells(read, kind, form):
    assert read(WRITERS[form](CELLS[kind])).pairs == expected()


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
@pytest.mark.parametrize("kind", LAYOUTS)
def test_layouts(read, kind, write):
    result = read(write(LAYOUTS[kind]))
    assert result.pairs == expected()
    assert result.rows == list(range(1, 41))


@pytest.mark.parametrize("text", [CLEAN, as_jsonl()], ids=["csv", "jsonl"])
@pytest.mark.parametrize("kind", TEXTS)
def test_bytes_and_line_ends_across_blocks(read, in_pieces, kind, text):
    assert read(TEXTS[kind](text)).pairs == expected()


@pytest.mark.parametrize("kind", CSV | JSON)
def test_dialects(read, kind):
    assert read((CSV | JSON)[kind]).pairs == expected()


@pytest.mark.parametrize("kind", ["decimal commas", "thousands points", "units in cells", "spaces round cells"])
def test_later_blocks_are_read_as_the_first(read, in_pieces, kind):
    assert read(as_csv([HEADER, *CELLS[kind]], delimiter=";")).pairs == expected()


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
@pytest.mark.parametrize("above", [[], [["Belt 2"]]])
def test_no_header_loses_no_row(read, write, above):
    result = read(write(above + ROWS))
    assert unnamed(result.pairs) == unnamed(expected())
    assert "no header" in result.notes


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1,5;2,5;a\n3,5;4,5;b\n1,25;2,75;a\n", 3),
        ("x,s,p\nx,t,e\nb,s,e\nb,t,p\n", 4),
        ("cap,stem,kind\nx,s,p\nx,t,e\nb,s,e\nb,t,p\n", 4),
        ("400,410,class\n0.5,0.25,a\n0.1,0.2,b\n0.4,0.3,a\n", 3),
        ("0,1,2\n0.5,0.25,1\n0.1,0.2,0\n0.4,0.3,1\n", 3),
        ("0,1,2\n5,2,1\n1,2,2\n4,3,1\n", 4),
        ("size,tilt,defect\n0.5,0.25,defect\n0.1,0.2,ok\n0.4,0.3,defect\n", 3),
        ("n/a,n/a,a\n0.5,0.25,a\n0.1,0.2,b\n0.4,0.3,a\n", 4),
        ("size,tilt,kind\n,,a\n0.5,0.25,a\n0.1,0.2,b\n0.4,0.3,a\n", 4),
        ("size,tilt,kind\n,,rare\n0.5,0.25,a\n0.1,0.2,b\n0.4,0.3,a\n", 4),
        ("size,tilt,kind\n0.5,0.25,a", 1),
        ("400nm,410nm,kind\n" + "0.5,0.25,a\n0.1,0.2,b\n" * 10, 20),
        ("#,size,tilt,kind\n" + "".join(f"#{at},0.5,0.25,{'ab'[at % 2]}\n" for at in range(20)), 20),
        ("cap,stem,kind\n-,-,-\nx,s,p\nx,t,e\nb,s,e\nb,t,p\n", 4),
    ],
)
def test_header_or_data(read, text, rows):
    result = read(text)
    assert len(result.pairs) == rows
    assert len(result.pairs[0][0]) == 2


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
@pytest.mark.parametrize("above", [[], [["Plant 7", "Line B", "March"]], [["Report", "2024-01-31", "Kim"]]])
@pytest.mark.parametrize(
    "below",
    [[], [["g", "deg", "name"]], [["float", "float", "category"]], [["The weight on the first scale"] * 2 + ["x"]]],
)
def test_the_header_among_full_rows_of_text(read, write, above, below):
    result = read(write([*above, ["weight", "tilt", "fish"], *below, *([*row[1:3], row[-1]] for row in ROWS)]))
    assert (list(result.columns.roles), len(result.pairs)) == (["weight", "tilt", "fish"], 40)


def test_a_full_title_above_a_table_of_text(read):
    result = read("Survey,belt two,March\ncap,stem,kind\n" + "x,s,p\nx,t,e\nb,s,e\nb,t,p\n" * 5)
    assert (list(result.columns.roles), len(result.pairs)) == (["cap", "stem", "kind"], 20)


def test_a_quoted_cell_may_hold_line_ends_and_many_separators(read):
    rows = changed("colour", lambda colour: f"{colour}, dull, wet, thin, cut, old, odd,\nand cold")
    assert read(as_csv([HEADER, *rows])).pairs == expected(changed("colour", lambda c: c.replace("\n", " "), rows))


def test_a_first_row_that_could_be_either_is_settled_by_an_option(read):
    text = as_csv([[400, 410, "grain"], *([row[1], row[2], row[-1]] for row in ROWS)])
    with pytest.raises(InputError, match="--header or --no-header"):
        read(text)
    assert len(read(text, header=True).pairs) == 40
    assert len(read(text, header=False).pairs) == 41


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1252", "Saumoné ß"),
        ("cp1252", "salmón"),
        ("cp1251", "Дикий лосось, крупный и очень свежий"),
        ("utf-16", "鮭"),
        ("utf-8", "鮭 🐟"),
    ],
)
def test_an_encoding_that_shows_only_late(read, in_pieces, encoding, name):
    rows = changed("species", lambda _: name, only=38)
    assert read(as_csv([HEADER, *rows]).encode(encoding)).pairs == expected(rows)


def test_a_named_encoding(read):
    rows = changed("species", lambda _: "łosoś", only=2)
    data = as_csv([HEADER, *rows]).encode("cp1250")
    assert "--encoding" in read(data).notes
    assert read(data, encoding="cp1250").pairs == expected(rows)


def test_accents_in_either_unicode_form_are_one_class(read):
    rows = changed("species", lambda name: name + "é")
    decomposed = changed("species", lambda name: unicodedata.normalize("NFD", name), rows, only=1)
    assert read(as_csv([HEADER, *decomposed])).pairs == expected(rows)


def test_quoted_cells_run_over_lines_and_blocks(read, in_pieces):
    rows = changed("colour", lambda colour: f'{colour},\n"dull"' + "\n" * 30, table(100))
    tidy = changed("colour", lambda colour: f'{colour}, "dull"', table(100))
    assert read(as_csv([HEADER, *rows])).pairs == expected(tidy)


def test_an_inch_mark_is_not_a_quote(read, in_pieces):
    rows = changed("colour", lambda colour: f'5" {colour}')
    assert read("\n".join(",".join(map(str, row)) for row in (HEADER, *rows))).pairs == expected(rows)


@pytest.mark.parametrize(
    ("sheets", "note"),
    [
        ({"after": {"Citation": [["Please cite"], ["this"]]}}, ""),
        ({"before": {"Read me": [["Exported on"], ["Monday"]], "Empty": []}}, ""),
        ({"before": {"Units": [["weight", "g"], ["tilt", "deg"]]}}, "--sheet"),
    ],
)
def test_further_sheets(read, sheets, note):
    result = read(as_xlsx(**sheets))
    assert result.pairs == expected()
    assert note in result.notes


def test_two_sheets_of_data_need_a_choice(read):
    book = as_xlsx(after={"Tuesday": [HEADER, *table(12, seed=1)]})
    with pytest.raises(InputError, match=r"'Data', 'Tuesday'.*--sheet"):
        read(book)
    assert read(book, sheet="tuesday").pairs == expected(table(12, seed=1))
    with pytest.raises(InputError, match="no sheet called 'Friday'"):
        read(book, sheet="Friday")


def test_a_label_merged_down_several_rows_holds_for_each(read):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["size", 1.5, 2.5, 7.5, 1.25])
        sheet.write_column(0, 1, ["kind", None, None, "bass", "salmon"])
        sheet.merge_range(1, 1, 2, 1, "salmon")
    assert [y for _, y in read(data.getvalue()).pairs] == ["salmon", "salmon", "bass", "salmon"]


def test_an_opendocument_spreadsheet_is_named_as_such(read):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", '<table:table table:name="Data"></table:table>')
    with pytest.raises(InputError, match=r"OpenDocument.*Save it as xlsx"):
        read(data.getvalue())


def test_side_remarks_are_not_the_label(read):
    rows = [HEADER, *ROWS[:3], [*ROWS[3], "", "check"], [*ROWS[4], "", "odd"], *ROWS[5:]]
    assert read(as_xlsx(rows)).pairs == expected()
    with pytest.raises(InputError, match="line 5 has 8 cells"):
        read(as_csv(rows))


def test_a_workbook_keeps_every_digit_and_knows_its_dates(read):
    rows = changed("time", datetime.datetime.fromisoformat, changed("tilt", lambda tilt: float(f"{tilt / 7e9:.15g}")))
    assert read(as_xlsx([HEADER, *rows])).pairs == expected(rows)


@pytest.mark.parametrize(
    ("cells", "decimal", "first"), [("1,234", ",", 1.234), ("1,234", ".", 1234), ("1.234", ",", 1234)]
)
def test_a_mark_that_could_be_either_is_settled_by_an_option(read, cells, decimal, first):
    text = f"size;kind\n{cells};a\n987;b\n{cells};a\n"
    with pytest.raises(InputError, match=r"row 1 \(line 2\), column 'size'.*--decimal"):
        read(text)
    assert read(text, decimal=decimal).pairs[0] == ({"size": first}, "a")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        (LINES[0], "a header and no rows"),
        (as_xlsx([HEADER]), "a header and no rows"),
        (as_xlsx([]), "no sheet with a table"),
        ("[]", "no rows"),
        ("a\n1\n2\n", "one column.*--separator"),
        (CLEAN + "2024-02-01,1.5,2\n", "line 42 has 3 cells"),
        (CLEAN + "2024-02-01,1,5,2,red,7,salmon\n", "line 42 has 7 cells"),
        ("a,b,c\n" + "1.5,2.5,1\n3.5,4.5,0\n" * 90 + "1.5,1\n", "line 182 has 2 cells"),
        ("a,b,c\n1,5,2,5,x\n1,5,2,5,y\n", "header has 3 names.*semicolons"),
        (CLEAN + '2024-02-01,1.5,2,"red,7,salmon\n' + LINES[1], "line 42: a quotation mark is not closed"),
        (CLEAN + '2024-02-01,1.5,2,red,7,"salmon\n' + LINES[1] + LINES[2].rstrip() + '"\n', "line 42: a quotation"),
        (as_csv([HEADER, *changed("tilt", lambda _: "1,5", only=35)]), "row 35.*'tilt'.*Mend the cell$"),
        (
            as_csv([HEADER, *changed("tilt", lambda _: "1,512", only=35)]),
            "row 35.*'tilt'.*Mend the cell$",
        ),
        (as_csv([HEADER, *changed("weight", lambda _: "1 kg", CELLS["units in cells"], 9)]), "row 9.*number in g"),
        (as_jsonl() + '{"weight": 1,}\n', "line 41 is not valid JSON"),
        ('[1.5, 2.5, "bass"]\n' * 20, "line 1 holds '1.5'"),
        (as_jsonl() + "[1, 2]\n", "line 41 holds '1'"),
        (as_jsonl() + "[" * 100_000, "line 41.*nested too deeply"),
        (gzip.compress(CLEAN.encode())[:-20], "cannot be read to its end"),
        (as_xlsx()[:-200], "cannot be read as a workbook"),
        (CLEAN.encode("utf-16")[:-1], "not all in utf-16"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not in a format that can be read"),
        (",".join(["1"] * 9000), "9,000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) and 0 < len(value) < 45 else "",
)
def test_what_cannot_be_read_names_its_cause(read, in_pieces, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
