"""`feed --labels`, on sheets as labs write them."""

import json

import polars as pl
import pytest

from tests.cli.running import call

WANTED = [{"id": "B2-1", "y": "mouldy"}, {"id": "0017", "y": "good"}, {"id": "B2-3", "y": "good"}]
ROWS = "B2-1,mouldy\n0017,good\nB2-3,good\n"


@pytest.fixture
def fed(capfd, tmp_path):
    def run(text, *options):
        path = tmp_path / "sheet"
        if isinstance(text, str):
            path.write_text(text)
        else:
            with path.open("wb") as file:
                text(file)
        status, out, error = call(capfd, "feed", "--labels", path, "--stdout", *options)
        return list(map(json.loads, out.splitlines())) if status == 0 else error

    return run


@pytest.mark.parametrize(
    "text",
    [
        "id,result\n" + ROWS,
        "Item,Finding\n" + ROWS,
        "Lab report, week 2\n\nSample ID;Result\n" + ROWS.replace(",", ";") + ";\n",
        "result,item_id\nmouldy,B2-1\ngood, 0017 \ngood,B2-3\n,B2-4\ngood,B2-3\n",
        "date,item no,analyst,class,remarks\n"
        "2027-01-04,B2-1,A,mouldy,wet\n2027-01-05,0017,A,good,\n2027-01-06,B2-3,A,good,\n",
        "id,result,analyst\nB2-1,mouldy,Ann\n0017,good,Bob\nB2-3,good,Ann\n",
        "id,Befund,Datum\nB2-1,mouldy,2027-01-04\n0017,good,2027-01-04\nB2-3,good,2027-01-05\nB2-4,-,2027-01-05\n",
        "line,id,y\n1,B2-1,mouldy\n2,0017,good\n3,B2-3,good\n",
        "".join(json.dumps(each) + "\n" for each in WANTED),
        pl.DataFrame(WANTED).write_parquet,
        pl.DataFrame(WANTED).rename({"y": "result"}).write_excel,
    ],
)
def test_a_sheet_gives_its_ids_and_results(fed, text):
    assert fed(text) == WANTED


def test_a_sheet_with_no_header_loses_no_row(fed):
    assert len(fed("".join(f"B2-{n},c{n % 2}\n" for n in range(9)))) == 9
    assert fed(ROWS) == fed(ROWS, "--no-header") == WANTED


def test_the_labs_own_json_keeps_its_shape_and_long_ids(fed):
    paths = ("--id-field", "item", "--y-field", "lab.result", "--line", "B2")
    good = '{"item": 123456789012345678, "lab": {"result": "good", "moisture": 1.5}}\n'
    assert fed(good, *paths) == [{"item": 123456789012345678, "line": "B2", "lab.result": "good"}]
    assert "'{\"item\": 7}'" in fed(good + '{"item": 7}\n', *paths)


def test_numbers_lines_and_named_columns(fed):
    assert fed("id,result\n7,1\n") == [{"id": "7", "y": 1}]
    assert fed("id,result\n7.0,good\n", "--line", "B2") == [{"id": "7", "line": "B2", "y": "good"}]
    assert fed('id,result\n"1,700",good\n') == [{"id": "1700", "y": "good"}]
    assert fed("result,item\ngood,17\n") == [{"id": "17", "y": "good"}]
    assert fed("id,result\n7.0,+\n7.1,-\n") == [{"id": "7.0", "y": "+"}, {"id": "7.1", "y": "-"}]
    sheet = "jar id,belt,item id,verdict,moisture\n1,A,7,good,1.5\n2,B,7,bad,2.5\n3,B,8,bad,2.7\n"
    assert "--join" in fed(sheet)
    assert "--line-field" in fed(sheet, "--join", "item id", "--label", "verdict")
    named = fed(sheet, "--join", "item id", "--label", "verdict", "--line-field", "belt")
    assert [tuple(each.values()) for each in named] == [("7", "A", "good"), ("7", "B", "bad"), ("8", "B", "bad")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,result\na,good\n,bad\n", "line 3, column 'id': this result has no id"),
        ("id,result\n1.23457E+17,good\n", "has lost digits"),
        ("id,result\na,good\na,bad\n", "has the results 'good', 'bad'"),
        ("id,result\na,\nb,\n", "result"),
        ("id,Befund,Labor\na,gut,Nord\nb,faul,West\n", "Give --label with one of 'Befund', 'Labor'"),
        ("id,item_id,result\n1,507,good\n2,512,bad\n3,530,bad\n", "Give --join with one of 'id', 'item_id'"),
        ('{"id": 1.5, "y": "good"}\n', "an id must be text or an integer"),
        ("id,result,analyst\na,,Ann\nb,,Bob\n", "no row with a result"),
        (pl.DataFrame({"id": [1234567890123450], "y": ["good"]}).write_excel, "has lost digits"),
        ("id\na\nb\n", "has ids and no results"),
    ],
)
def test_a_mistake_sends_nothing(fed, text, cause):
    assert cause in fed(text)


@pytest.mark.parametrize("rows", [3, 300])
def test_a_sheet_is_not_sent_as_readings(capfd, tmp_path, rows):
    (tmp_path / "sheet.csv").write_text("item_id,result\n" + "".join(f"B2-{n},c{n % 2}\n" for n in range(rows)))
    status, out, error = call(capfd, "feed", tmp_path / "sheet.csv", "--stdout")
    assert (status, out, "--labels" in error) == (1, "", True)
