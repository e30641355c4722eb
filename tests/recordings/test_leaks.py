"""A column that gives the label away is left out, and a strong sensor stays."""

import numpy as np
import pytest

from streambayes.errors import InputError
from streambayes.recordings.inference.leaks import _determines
from tests.recordings.tables import Read, as_csv, as_jsonl, as_xlsx, columns_csv

DRAW = np.random.default_rng(0)
N = 600
NOISE = {name: DRAW.normal(size=N).round(3) for name in "abc"}
KIND = DRAW.choice(3, N, p=[0.5, 0.3, 0.2])
NAME = np.array(["sound", "wear", "jam"])[KIND]
FAILED = (KIND > 0).astype(int)
ONE_HOT = {name: (name == NAME).astype(int) for name in ("sound", "wear", "jam")}


def left_out(result):
    return result.columns.with_role("gives the label away", "an id")


def flipped(flags, every):
    return np.where(np.arange(N) % every == 1, 1 - flags, flags)


@pytest.mark.parametrize(
    ("columns", "label", "leaks"),
    [
        (NOISE | {"Target": FAILED, "why": NAME}, "Target", ["why"]),
        (NOISE | {"Target": flipped(FAILED, 300), "why": NAME}, "Target", ["why"]),
        (NOISE | {"Target": FAILED, "why": np.where(FAILED, NAME, "")}, "Target", ["why"]),
        (NOISE | {"Target": FAILED, "why": KIND}, "Target", ["why"]),
        (NOISE | {"bad": FAILED, "why": NAME}, "why", ["bad"]),
        ({"a": NOISE["a"], "k": KIND * 7} | NOISE | {"why": NAME}, "why", ["k"]),
        ({"a": NOISE["a"], "k": np.where(NOISE["b"] > 1, "", KIND)} | NOISE | {"why": NAME}, "why", ["k"]),
        ({"box": np.char.add(NAME, (np.arange(N) // 100).astype(str))} | NOISE | {"why": NAME}, "why", ["box"]),
        (NOISE | {"Ausfall": FAILED, "fault": NAME}, "fault", ["Ausfall"]),
        ({"a": NOISE["a"], "Befund": NAME} | NOISE | {"y": FAILED}, "y", ["Befund"]),
        (NOISE | {"fault_code": FAILED * (100 + np.arange(N) % 40), "y": FAILED}, "y", ["fault_code"]),
        (NOISE | {"label_2": flipped(FAILED, 20), "label": FAILED}, "label", ["label_2"]),
        (NOISE | {"colour_no": KIND, "colour": NAME}, "colour", ["colour_no"]),
        (ONE_HOT | NOISE | {"why": NAME}, "why", list(ONE_HOT)),
        (NOISE | {name: np.where(cells, "Yes", "No") for name, cells in ONE_HOT.items()}, "jam", ["sound", "wear"]),
        (NOISE | ONE_HOT, "jam", ["sound", "wear"]),
        (NOISE | ONE_HOT, "wear", ["sound", "jam"]),
        (NOISE | {"bad": FAILED, "wear": ONE_HOT["wear"], "jam": ONE_HOT["jam"]}, "bad", ["wear", "jam"]),
    ],
)
def test_a_column_that_gives_the_label_away_is_left_out(read, columns, label, leaks):
    result = read(columns_csv(columns), label=label)
    assert left_out(result) == leaks
    assert list(result.pairs[0][0]) == list("abc")
    assert f"{leaks[0]!r} (gives the label away)" in result.notes
    assert left_out(read(columns_csv(columns), label=label, keep=tuple(leaks))) == []


@pytest.mark.parametrize(
    "sensor",
    [
        FAILED * 500 + DRAW.normal(size=N).round(2),
        FAILED * 500 + DRAW.integers(0, 4, N),
        flipped(FAILED, 50),
        np.array(["sweet", "foul"])[flipped(FAILED, 60)],
        np.where(DRAW.random(N) < 0.5, FAILED, 0),
        np.ones(N),
    ],
    ids=["light", "counts", "detector", "odour", "one-sided", "constant"],
)
def test_a_strong_sensor_stays(read, sensor):
    assert left_out(read(columns_csv(NOISE | {"sensor": sensor, "bad": FAILED}))) == []


@pytest.mark.parametrize(
    ("sensors", "label"),
    [
        ({"DI3": ONE_HOT["jam"]}, NAME),
        ({"metal": FAILED}, FAILED),
        ({"metal": ONE_HOT["jam"], "nir_hit": ONE_HOT["wear"]}, NAME),
        ({"colour": np.array(["red", "grey", "blue"])[KIND]}, NAME),
        ({"u": FAILED * 4.98}, FAILED),
    ],
)
def test_a_sensor_that_is_never_wrong_stays_with_a_note(read, sensors, label):
    result = read(columns_csv(NOISE | sensors | {"material": label}))
    assert left_out(result) == []
    assert f"follow the label almost exactly: {next(iter(sensors))!r}" in result.notes


@pytest.mark.parametrize("marks", [("1", "0"), ("yes", "no"), ("x", "")])
@pytest.mark.parametrize("first", [False, True])
def test_a_one_hot_label_may_stand_first_and_be_in_words(read, marks, first):
    flags = {name: np.where(cells, *marks) for name, cells in ONE_HOT.items()}
    result = read(columns_csv({"id": np.arange(N)} | (flags | NOISE if first else NOISE | flags)))
    assert [y for _, y in result.pairs] == NAME.tolist()


def test_a_last_column_named_as_a_result_is_not_passed_over(read):
    with pytest.raises(InputError, match=r"perhaps 'target', 'result'\)$"):
        read(columns_csv({"target": KIND * 250} | NOISE | {"result": FAILED}))


def test_text_first_and_whole_numbers_last_get_a_note(read):
    assert "If it is 'why'" in read(columns_csv({"why": NAME} | NOISE | {"edges": np.arange(N) * 7 % 16})).notes


def test_a_trait_of_each_class_among_other_traits_stays(read):
    traits = {"hair": DRAW.integers(0, 2, N), "milk": ONE_HOT["wear"], "legs": DRAW.integers(0, 5, N), "kind": NAME}
    assert left_out(read(columns_csv(traits))) == []


def test_a_few_rows_prove_nothing(read):
    assert left_out(read(columns_csv({"a": NOISE["a"][:6], "b": FAILED[:6], "y": FAILED[:6]}))) == []


def test_a_loaded_model_keeps_its_features(read):
    assert left_out(read(columns_csv(NOISE | {"k": KIND, "why": NAME}), known={"k": False})) == []


def test_a_leak_is_found_though_the_first_rows_have_one_class(read, monkeypatch):
    monkeypatch.setattr("streambayes.recordings.recording.SAMPLE", 100)
    order = np.argsort(KIND, kind="stable")
    columns = {name: cells[order] for name, cells in (NOISE | {"k": KIND, "why": NAME}).items()}
    assert left_out(read(columns_csv(columns))) == ["k"]
    one_hot = read(columns_csv({name: cells[order] for name, cells in (NOISE | ONE_HOT).items()}), keep_order=True)
    assert [y for _, y in one_hot.pairs] == NAME[order].tolist()


def test_determination_is_as_a_count_of_exceptions_says():
    for seed in range(50):
        draw = np.random.default_rng(seed)
        cause = draw.integers(0, 6, 1000)
        effect = np.where(draw.random(1000) < seed / 3000, draw.integers(0, 3, 1000), cause % 3)
        exceptions = sum((cause == code).sum() - np.bincount(effect[cause == code]).max() for code in range(6))
        assert _determines(cause, effect) == (exceptions <= 0.005 * 994)


@pytest.mark.parametrize("name", ["Serial Number", "n"])
def test_a_counter_that_restarts_with_each_class_is_an_id(read, name):
    result = read(columns_csv({name: np.arange(50) % 25, "mq": NOISE["a"][:50], "gas": ["air"] * 25 + ["smoke"] * 25}))
    assert left_out(result) == [name]


@pytest.mark.parametrize("write", [as_csv, as_xlsx, lambda rows: as_jsonl(rows[1:], rows[0])])
@pytest.mark.parametrize("kind", [int, bool])
def test_a_trailing_one_hot_group_is_one_label(read, write, kind):
    columns = NOISE | {"wet": DRAW.integers(0, 2, N)} | {name: cells.astype(kind) for name, cells in ONE_HOT.items()}
    result = read(write([list(columns), *zip(*(each.tolist() for each in columns.values()), strict=True)]))
    assert [y for _, y in result.pairs] == NAME.tolist()
    assert list(result.pairs[0][0]) == ["a", "b", "c", "wet"]
    assert "one-hot" in result.notes


def test_a_row_of_zeros_in_a_one_hot_label_is_a_class_and_a_blank_row_has_none(read):
    kind = DRAW.integers(0, 4, N)
    flags = {name: np.where(np.arange(N) == 5, "", (kind == at).astype(int)) for at, name in enumerate("pqr")}
    labels = [y for _, y in read(columns_csv(NOISE | flags)).pairs]
    assert labels == [None if row == 5 else ["p", "q", "r", "none"][at] for row, at in enumerate(kind)]


def test_a_late_row_with_two_ones_is_named(read, in_pieces):
    with pytest.raises(InputError, match=r"row 601 .*single 1"):
        read(columns_csv(NOISE | ONE_HOT) + "0.1,0.2,0.3,1,1,0\n")


def test_a_one_hot_feature_before_the_label_is_not_part_of_it(read):
    result = read(columns_csv(NOISE | ONE_HOT | {"bad": DRAW.integers(0, 2, N)}))
    assert (result.columns.label, len(result.pairs[0][0])) == ("bad", 6)


@pytest.mark.parametrize(("name", "features"), [("mushroom", 22), ("occupancy", 5), ("steel_plates", 27)])
def test_public_sets_keep_their_sensors(shared, name, features):
    assert len(Read(shared / "data" / f"{name}.csv").pairs[0][0]) == features
