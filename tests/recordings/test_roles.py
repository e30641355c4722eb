import random
import uuid

import pytest

from streambayes.errors import InputError
from tests.recordings.tables import HEADER, ROWS, as_csv, as_jsonl, as_xlsx, changed, expected, table

LONG = table(200)
DRAW = random.Random(0)
WRITERS = [lambda rows: as_csv([HEADER, *rows]), lambda rows: as_xlsx([HEADER, *rows]), as_jsonl]
in_each_form = pytest.mark.parametrize("write", WRITERS, ids=["csv", "xlsx", "jsonl"])


def with_column(name, cells):
    return as_csv([[name, *HEADER], *([cell, *row] for cell, row in zip(cells, LONG, strict=True))])


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("n", range(200), "a row number"),
        ("Unnamed: 0", DRAW.sample(range(200), 200), "a row number"),
        ("kept rows", [at + at // 5 for at in range(200)], "a row number"),
        ("Serial No", DRAW.sample(range(10**7), 200), "an id"),
        ("sampleId", [at // 4 for at in range(200)], "an id"),
        ("tag", [f"a{at}" for at in range(200)], "an id"),
        ("key", [uuid.UUID(int=DRAW.getrandbits(128)) for _ in range(200)], "an id"),
        ("hash", [f"{DRAW.getrandbits(16):04x}" for _ in range(200)], "an id"),
        ("when", [1.7e9 + at * 0.5 for at in range(200)], "a timestamp"),
        ("t", [at * 0.01 for at in range(200)], "a timestamp"),
        ("timestamp", [1.7e9 + DRAW.randrange(10**6) for _ in range(200)], "a timestamp"),
        ("logged", [45322 + at / 1440 for at in range(200)], "a timestamp"),
        ("logged", [20240101 + at // 10 for at in range(200)], "a timestamp"),
        ("logged", [f"2024-Jan-{at // 10 + 1:02}" for at in range(200)], "a timestamp"),
        ("logged", [f"{2000 + at // 12}-{at % 12 + 1:02}" for at in range(200)], "a timestamp"),
        ("logged", [f"{at // 50 + 1}/1/24" for at in range(200)], "a timestamp"),
        ("event_time", [5000 + at / 4 for at in range(200)], "a timestamp"),
        ("buyer", [f"firm {DRAW.randrange(400)}" for _ in range(200)], "an id"),
        ("no_of_pixels", DRAW.sample(range(10**6), 200), "numeric"),
        ("row_sum", DRAW.sample(range(10**6), 200), "numeric"),
        ("offset", DRAW.sample(range(10**6), 200), "numeric"),
        ("weight_g", DRAW.sample(range(900, 1150), 200), "numeric"),
        ("T", [20 + at / 100 for at in range(200)], "numeric"),
        ("T_inlet", [20 + at / 100 for at in range(200)], "numeric"),
        ("cycle_time", sorted(DRAW.uniform(2, 3) for _ in range(200)), "numeric"),
        ("carrier", [2.4e9 + at * 1e3 for at in range(200)], "numeric"),
        ("moisture", [f"{DRAW.randint(10, 15)}%" for _ in range(200)], "numeric"),
        ("price", [f"1,{DRAW.randint(10, 99)},{DRAW.randint(100, 999)}" for _ in range(200)], "numeric"),
        ("mix", [DRAW.choice(["1:10", "1:20", "1:50"]) for _ in range(200)], "categorical"),
        ("feed", [DRAW.choice(["10-26-26", "17-17-17", "urea"]) for _ in range(200)], "categorical"),
        ("doors", [DRAW.choice(["2", "3", "4", "5more"]) for _ in range(200)], "categorical"),
        ("fins", [DRAW.choice(["0", "1", "2", "3+"]) for _ in range(200)], "categorical"),
        ("note", [""] * 200, "always empty"),
        ("area", DRAW.sample(range(10**6), 200), "numeric"),
        ("length", sorted(DRAW.sample(range(10**6), 200)), "numeric"),
        ("pressure", [1e9 + DRAW.random() for _ in range(200)], "numeric"),
        ("transit_time", [DRAW.uniform(30e3, 40e3) for _ in range(200)], "numeric"),
        ("date", [at // 48 / 100 for at in range(200)], "numeric"),
        ("hour", [at % 24 for at in range(200)], "numeric"),
        ("pipe_id", [DRAW.uniform(10, 12) for _ in range(200)], "numeric"),
        ("Edges_Index", [DRAW.randrange(3) for _ in range(200)], "numeric"),
        ("wet", [DRAW.choice(["TRUE", "false"]) for _ in range(200)], "numeric"),
        ("grade", [DRAW.choice(["A", "B", "C", "1"]) for _ in range(200)], "categorical"),
        ("age", [DRAW.choice(["10-19", "20-29", "30-39"]) for _ in range(200)], "categorical"),
        ("deck", [DRAW.choice(["1st", "2nd", "3rd"]) for _ in range(200)], "categorical"),
        ("band", [DRAW.choice(["[0, 10]", "[10, 20]"]) for _ in range(200)], "categorical"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_roles(read, name, cells, role):
    result = read(with_column(name, cells))
    assert result.columns.roles[name] == role
    assert (name in result.pairs[0][0]) == (role in ("numeric", "categorical"))
    assert (f"{name!r} ({role})" in result.notes) == role.startswith(("a ", "an "))


@pytest.mark.parametrize(
    "cells",
    [
        ["ERR" if at % 3 else at % 7 for at in range(200)],
        ["3+" if at == 9 else at % 3 for at in range(200)],
        ["broken" if at == 9 else f"{at % 3} kg" for at in range(200)],
        [f"{DRAW.random():.2f} ± 0.1" for _ in range(200)],
    ],
)
def test_numbers_that_cannot_all_be_read_never_become_categories(read, cells):
    with pytest.raises(InputError, match=r"column 'level'.* is not a number"):
        read(with_column("level", cells))


def test_options_overrule_roles_in_any_letter_case(read):
    result = read(with_column("n", range(200)), keep=("N",), ignore=("Tilt",), categorical=("COUNT",), label="Colour")
    assert result.columns.roles == {
        "n": "numeric",
        "time": "a timestamp",
        "weight": "numeric",
        "tilt": "by --ignore",
        "colour": "label",
        "count": "categorical",
        "species": "categorical",
    }


def test_a_label_by_number_or_by_a_wrong_name(read):
    assert read(as_csv(), label="4").columns.label == "colour"
    with pytest.raises(InputError, match=r"--label fish: .* no such column.*'species'"):
        read(as_csv(), label="fish")


@in_each_form
@pytest.mark.parametrize("spelling", ["", "n/a", " N/A ", "?", "NaN", "#DIV/0!"])
def test_a_missing_cell_is_counted_and_the_column_stays_numeric(read, in_pieces, write, spelling):
    def with_gaps(gap):
        return changed("weight", lambda _: gap, changed("weight", lambda _: gap, LONG, only=1), only=190)

    result = read(write(with_gaps(spelling)))
    assert result.pairs == expected(with_gaps(None))
    assert result.columns.missing == {"weight": 2}


@in_each_form
@pytest.mark.parametrize("row", [1, 7, 200])
def test_text_in_a_numeric_column_is_named_however_late(read, in_pieces, write, row):
    with pytest.raises(InputError, match=rf"row {row} \(.*\), column 'weight': 'about 900' is not a number"):
        read(write(changed("weight", lambda _: "about 900", LONG, only=row)))


@pytest.mark.parametrize("first_number", [15, 100])
def test_a_sensor_that_starts_with_text_never_becomes_categories(read, in_pieces, first_number):
    rows = changed("tilt", lambda _: "warming up", LONG[:first_number]) + LONG[first_number:]
    with pytest.raises(InputError, match=r"column 'tilt'.*warming up"):
        read(as_csv([HEADER, *rows]))


@in_each_form
@pytest.mark.parametrize("column", ["weight", "colour"])
def test_a_column_that_is_filled_only_later(read, in_pieces, write, column):
    rows = changed(column, lambda _: None, LONG[:150]) + LONG[150:]
    for choices in ({}, {"shuffle": 1}):
        result = read(write(rows), **choices)
        cells = {row: x.get(column) for row, (x, _) in zip(result.rows, result.pairs, strict=True)}
        assert cells == {number: row[HEADER.index(column)] for number, row in enumerate(rows, 1)}


def test_a_column_without_a_name_that_is_filled_only_later(read):
    rows = [[at / 7, at / 3 if at > 450 else "", at % 2] for at in range(500)]
    assert read(as_csv(rows)).pairs[-1] == ({"column1": 499 / 7, "column2": 499 / 3}, 1)


def test_json_keys_may_be_absent_or_come_late(read, in_pieces):
    rows = as_jsonl([ROWS[0][:-1]], HEADER[:-1]) + as_jsonl(LONG) + '{"weight": NaN, "fin": 2.5, "species": "salmon"}'
    result = read(rows)
    assert result.pairs[0][1] is None
    assert result.pairs[-1] == ({"weight": None, "tilt": None, "count": None, "colour": None, "fin": 2.5}, "salmon")


@in_each_form
def test_a_row_may_lack_its_label(read, write):
    rows = changed("species", lambda _: None, changed("species", lambda _: None, only=1), only=9)
    assert read(write(rows)).pairs == expected(rows)


def test_spellings_of_a_number_are_one_class(read):
    spellings = ["1", "-1", "+1", "1.0", " 1", "1.000000000000000000e+00", "-1.0"]
    result = read(as_csv([["size", "kind"], *([at / 3, y] for at, y in enumerate(spellings))]))
    assert [y for _, y in result.pairs] == [1, -1, 1, 1, 1, 1, -1]


@pytest.mark.parametrize("twin", ["seabass", "sea bass.", "ｓea bass"])
def test_a_label_that_is_nearly_another_is_refused_unless_listed(read, twin):
    text = as_csv([HEADER, *changed("species", lambda _: twin, only=30)])
    with pytest.raises(InputError, match=r"row 30.*nearly 'sea bass'.*--classes"):
        read(text)
    assert read(text, classes=("salmon", "sea bass", twin)).pairs[29][1] == twin
    with pytest.raises(InputError, match=r"row 30.*not among --classes"):
        read(text, classes=("salmon", "sea bass"))


def test_a_category_that_is_nearly_another_is_refused_unless_declared(read):
    text = as_csv([HEADER, *changed("colour", lambda _: "RED", only=30)])
    with pytest.raises(InputError, match=r"row 30.*nearly 'red'.*--categorical"):
        read(text)
    assert read(text, categorical=("colour",)).pairs[29][0]["colour"] == "RED"


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([DRAW.random() for _ in range(200)], "looks continuous"),
        ([f"{DRAW.random():.2f}".replace(".", ",") for _ in range(200)], "looks continuous"),
        ([DRAW.randrange(150) for _ in range(200)], "too many to be classes"),
        ([f"fish {at}" for at in range(200)], "too many to be classes"),
        ([f"2024-01-0{at // 50 + 1}" for at in range(200)], "holds dates"),
        (["checked"] * 200, "the one class 'checked'"),
        ([""] * 200, "no labels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_last_column_that_is_no_label(read, cells, cause):
    text = as_csv([[*HEADER, "extra"], *([*row, cell] for row, cell in zip(LONG, cells, strict=True))])
    unnamed = text.replace("species", "fish")
    with pytest.raises(InputError, match=f"'extra'.*{cause}.*--label .perhaps 'fish'"):
        read(unnamed)
    assert read(unnamed, label="fish", ignore=("extra",)).pairs == expected(LONG)
    named = read(text, ignore=("extra",))
    assert named.pairs == expected(LONG)
    assert "The label is 'species'" in named.notes


def test_two_columns_that_could_be_the_label_need_a_choice(read):
    text = as_csv([[*HEADER, "extra"], *([*row, DRAW.randrange(5)] for row in LONG)])
    with pytest.raises(InputError, match=r"'extra'.*'species' is named like one.*--label .perhaps 'species'"):
        read(text)


def test_a_column_named_class_is_not_passed_over(read):
    rows = [[row[-1], row[1], row[3]] for row in LONG]
    first = read(as_csv([["Class", "weight", "colour"], *rows]))
    assert (first.columns.label, "The label is 'Class'" in first.notes) == ("Class", True)
    with pytest.raises(InputError, match=r"'colour', .* 'Class' is named like one.*--label .*'Class', 'colour'"):
        read(as_csv([["weight", "Class", "colour"], *([row[1], row[0], row[2]] for row in rows)]))
    for choices in ({"label": "colour"}, {"categorical": ("class",)}):
        assert read(as_csv([["Class", "weight", "colour"], *rows]), **choices).columns.label == "colour"
    assert read(as_csv([["kind", "target", "colour"], *rows])).columns.label == "colour"


def with_rival(name, cells, last="fish"):
    return as_csv([[name, "weight", last], *([cell, row[1], row[-1]] for cell, row in zip(cells, LONG, strict=True))])


@pytest.mark.parametrize("last", ["Label", "y", "labels", "true_class", "Class Name", "fishSpecies", "label_id"])
def test_a_last_column_that_is_named_like_a_label_is_the_label(read, last):
    assert read(with_rival("class", "AB" * 100, last)).columns.label == last


@pytest.mark.parametrize("last", ["predicted_class", "class_weight", "accel_y"])
def test_a_name_that_only_mentions_a_label_settles_nothing(read, last):
    assert read(with_rival("class", "AB" * 100, last)).columns.label == "class"


@pytest.mark.parametrize(
    ("cells", "choices"),
    [
        (["A"] * 200, {}),
        (["A", ""] * 100, {}),
        (["A", "n/a"] * 100, {}),
        ([at % 20 + 0.5 for at in range(200)], {}),
        ([2.5, 5] * 100, {}),
        ([f"box {at}" for at in range(200)], {}),
        ([f"2024-01-0{at % 3 + 1}" for at in range(200)], {}),
        ("AB" * 100, {"classes": ("salmon", "sea bass")}),
        ("AB" * 100, {"known": {"target": True, "weight": False}}),
    ],
)
def test_a_column_that_cannot_be_the_label_is_no_rival(read, cells, choices):
    result = read(with_rival("target", cells), **choices)
    assert result.columns.label == "fish"
    assert "--label" not in result.notes


def test_a_feature_of_the_loaded_model_is_not_taken_for_the_label(read):
    with pytest.raises(InputError, match=r"'colour', is a feature of the loaded model.*--no-labels"):
        read(as_csv([row[1:4] for row in (HEADER, *ROWS)]), known={"weight": False, "colour": True})


@pytest.mark.parametrize(
    ("cells", "classes", "labels"),
    [
        (["bass", "NA", "salmon"], None, ["bass", None, "salmon"]),
        (["0", "-", "1"], None, [0, None, 1]),
        (["+", "-"], None, ["+", "-"]),
        (["K", "Na"], None, ["K", "Na"]),
        (["EU", "NA"], ("EU", "NA"), ["EU", "NA"]),
    ],
)
def test_a_mark_for_no_label_is_not_a_class(read, cells, classes, labels):
    result = read(as_csv([["size", "kind"], *([at / 3, y] for at, y in enumerate(cells * 2))]), classes=classes)
    assert [y for _, y in result.pairs] == labels * 2
    assert ("--classes" in result.notes) == (None in labels)


def test_a_label_that_was_cut_off_is_not_a_class(read):
    text = as_csv([HEADER, *changed("species", lambda _: "sal", only=40)]).rstrip()
    with pytest.raises(InputError, match=r"row 40.*'sal' is the start of 'salmon'.*--classes"):
        read(text)
    assert read(text, classes=("sal", "salmon", "sea bass")).pairs[-1][1] == "sal"


def test_classes_that_never_stop_coming(read, in_pieces):
    rows = [[at / 7, at % 2 if at < 50 else at] for at in range(400)]
    with pytest.raises(InputError, match=r"row 305.*more than 256 classes"):
        read(as_csv([["size", "kind"], *rows]))


def test_no_labels_at_all(read):
    result = read(as_csv([row[:-1] for row in (HEADER, *ROWS)]), labelled=False)
    assert result.pairs == [(x, None) for x, _ in expected()]


def test_no_features(read):
    with pytest.raises(InputError, match=r"no features.*a timestamp.*--keep"):
        read(as_csv([[row[0], row[-1]] for row in (HEADER, *ROWS)]))
