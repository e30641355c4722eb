"""Labels in the files' names, or in a file of their own."""

import gzip
import random

import pytest

from streambayes.errors import InputError
from tests.recordings.tables import HEADER, Read, as_csv, as_jsonl, as_xlsx, expected, save, table

ROWS = table(60)
READINGS = as_csv([["item", *HEADER[:-1]], *([f"B-{at}", *row[:-1]] for at, row in enumerate(ROWS))])
RESULTS = random.Random(0).sample([[f"B-{at}", row[-1]] for at, row in enumerate(ROWS)], 60)
LABELS = [[row[-1]] for row in ROWS]


@pytest.fixture
def join(read, tmp_path):
    return lambda labels, readings=READINGS, **choices: read(readings, labels=save(tmp_path, labels, "lab"), **choices)


@pytest.mark.parametrize("names", [("salmon.csv", "sea bass.CSV.gz"), ("salmon/log.txt", "sea bass/log.txt")])
def test_each_file_is_a_class(tmp_path, names):
    paths = []
    for label, name in zip(("salmon", "sea bass"), names, strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        text = as_csv([HEADER[:-1], *(row[:-1] for row in ROWS if row[-1] == label)]).encode()
        paths.append(save(tmp_path, gzip.compress(text) if name.endswith("gz") else text, name))
    result = Read(*paths, label_from_name=True)
    assert sorted(result.pairs, key=repr) == sorted(Read(save(tmp_path, as_csv([HEADER, *ROWS]))).pairs, key=repr)
    assert len({y for _, y in result.pairs[:10]}) == 2


@pytest.mark.parametrize("header", ["", "mq\n"])
def test_a_logger_may_write_one_column(tmp_path, header):
    paths = [save(tmp_path, header + "407\n391\n399\n" * 5, name) for name in ("air.txt", "smoke.txt")]
    result = Read(*paths, label_from_name=True, keep_order=True)
    assert [(*x.values(), y) for x, y in result.pairs] == [
        (value, label) for label in ("air", "smoke") for value in (407, 391, 399) * 5
    ]


@pytest.mark.parametrize(
    ("labels", "choices"),
    [
        (as_csv([["item", "result"], *RESULTS]), {}),
        (as_csv([["Item", "result"], *RESULTS, *RESULTS[:3]], delimiter=";"), {}),
        (as_csv([["result", "item"], *(row[::-1] for row in RESULTS)]), {}),
        (as_csv([["item", "result", "Remarks"], *([*row, "seen"] for row in RESULTS)]), {}),
        (as_csv([["item", "result", "fat"], *([*row, 1.5] for row in RESULTS)]), {"label": "2"}),
        (as_csv([["tag", "result"], *RESULTS]), {"join": "item=tag"}),
        (as_xlsx([["item", "result"], *RESULTS]), {}),
        (as_jsonl(RESULTS, ["item", "result"]), {}),
        (
            as_csv(
                [["item", "salmon", "sea bass"], *([at, int(y == "salmon"), int(y != "salmon")] for at, y in RESULTS)]
            ),
            {},
        ),
        (as_csv(LABELS), {}),
        (as_csv([["colour", "result"], *([row[3], row[-1]] for row in ROWS)]), {}),
        (as_csv([["result"], *LABELS]), {}),
        (as_xlsx([["result"], *LABELS]), {}),
        (as_csv([["", "result"], *([at, *row] for at, row in enumerate(LABELS))]), {}),
    ],
    ids=range(14),
)
def test_labels_are_joined_by_an_id_or_row_by_row(join, in_pieces, labels, choices):
    assert join(labels, **choices).pairs == expected(ROWS)


@pytest.mark.parametrize(("given", "own"), [("~", ","), ("~", "~"), (";", ","), (",", "\t")])
def test_the_labels_may_have_another_separator_than_the_readings(join, given, own):
    labels = as_csv([["item", "kind"], *RESULTS]).replace(",", own)
    assert join(labels, READINGS.replace(",", given), separator=given).pairs == expected(ROWS)


def test_the_lab_may_label_few_and_know_items_that_were_not_recorded(join):
    result = join(as_csv([["item", "result"], *RESULTS[:12], ["C-1", "salmon"]]))
    assert [y for _, y in result.pairs] == [dict(RESULTS[:12]).get(f"B-{at}") for at in range(60)]
    assert "no reading has the id of 1 labels, such as 'C-1'" in result.notes


def test_numbers_are_one_id_however_they_are_written(join):
    ids = random.Random(0).sample(range(5000), 60)
    readings = as_csv([["n", *HEADER[:-1]], *([f"{at:05}", *row[:-1]] for at, row in zip(ids, ROWS, strict=True))])
    labels = as_xlsx([["n", "result"], *sorted([at, row[-1]] for at, row in zip(ids, ROWS, strict=True))])
    assert join(labels, readings).pairs == expected(ROWS)


@pytest.mark.parametrize(
    ("labels", "choices", "cause"),
    [
        (LABELS[1:], {}, "59 labels for 60 readings"),
        (LABELS * 2, {}, "120 labels for 60 readings"),
        ([["tag", "result"], *RESULTS], {}, "--join 'COLUMN=tag'"),
        ([["tag", "result"], *RESULTS], {"join": "tag"}, "the columns of the readings are 'item'"),
        ([["item", "result"], *RESULTS, [RESULTS[0][0], "cod"]], {}, f"{RESULTS[0][0]}' the labels 'cod', "),
        ([["item", "result"], *(["x" + at, y] for at, y in RESULTS)], {}, "no id in"),
    ],
)
def test_labels_that_do_not_fit_are_refused(join, labels, choices, cause):
    with pytest.raises(InputError, match=cause):
        join(as_csv(labels), **choices)


ORDER = random.Random(1).sample(range(60), 60)


def keyed(join, /, theirs, own, order=ORDER, **choices):
    """`theirs` and `own` give each id column's cell from an item's number and its row in that file."""
    readings = [[*theirs, *HEADER[:-1]]] + [[*(f(at, at) for f in theirs.values()), *ROWS[at][:-1]] for at in range(60)]
    results = [[*(f(at, row) for f in own.values()), ROWS[at][-1]] for row, at in enumerate(order)]
    return join(as_csv([[*own, "result"], *results]), as_csv(readings), **choices)


def tag(item, row):
    return 100 + item


def position(item, row):
    return row


@pytest.mark.parametrize("order", [ORDER, ORDER[:8]], ids=["all", "few"])
@pytest.mark.parametrize(
    "columns",
    [
        {"": position, "sample": tag},
        {"No": position, "sample": tag},
        {"when": lambda item, row: f"2024-01-31 10:00:{row:02}", "sample": tag},
        {"tray": lambda item, row: item // 20, "slot": lambda item, row: item % 20},
    ],
    ids=["index", "count", "time", "two parts"],
)
def test_the_id_is_found_among_the_common_columns(join, columns, order):
    labels = [y for _, y in keyed(join, columns, columns, order).pairs]
    assert labels == [ROWS[at][-1] if at in order else None for at in range(60)]


def test_an_id_in_two_parts_may_be_given(join):
    tray, slot = (lambda item, row: item // 20), (lambda item, row: item % 20)
    result = keyed(join, {"tray": tray, "slot": slot}, {"tray": tray, "at": slot}, join="tray,slot=at")
    assert result.pairs == expected(ROWS)


@pytest.mark.parametrize(
    ("theirs", "own"),
    [
        ({"": position, "item": tag}, {"": position, "tag": tag}),
        ({"item": lambda item, row: ORDER[item]}, {"tag": position}),
    ],
)
def test_row_numbers_do_not_hide_ids_under_other_names(join, theirs, own):
    with pytest.raises(InputError, match="--join 'COLUMN=tag'"):
        keyed(join, theirs, own)


def test_an_id_that_several_readings_have_is_reported(join):
    result = keyed(join, {"id": lambda item, row: item % 30}, {"id": position}, range(30))
    assert "several readings have the id of 30 labels" in result.notes


@pytest.mark.parametrize("name", ["id", "sample"])
def test_a_measurement_that_both_files_have_is_no_id(join, name):
    result = keyed(
        join, {name: position, "g": tag}, {name: position, "g": lambda item, row: 100 + item // 2}, range(60)
    )
    assert [y for _, y in result.pairs] == [row[-1] for row in ROWS]
