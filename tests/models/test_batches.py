"""Frames and arrays give what single samples give, bit for bit."""

import datetime
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes
from tests.models.streams import MODELS, NUMERIC, blobs, chances, each, frozen, samples_for, taught


def in_pandas(samples):
    return pd.DataFrame([x for x, _ in samples])


FRAMES = {
    "pandas": in_pandas,
    "nullable": lambda samples: in_pandas(samples).convert_dtypes(),
    "object": lambda samples: in_pandas(samples).astype(object),
    "object with NA": lambda samples: in_pandas(samples).convert_dtypes().astype(object),
    "category": lambda samples: in_pandas(samples).astype("category"),
    "odd index": lambda samples: in_pandas(samples).set_axis([f"r{-row % 7}" for row in range(len(samples))]),
    "polars": lambda samples: pl.DataFrame([x for x, _ in samples], infer_schema_length=None),
    "polars categorical": lambda samples: FRAMES["polars"](samples).cast({pl.String: pl.Categorical}),
}


def assert_alike(batched, single, table, samples):
    expected = chances(single, samples)
    assert (batched.counts, batched.means, batched.tables) == (single.counts, single.means, single.tables)
    assert batched.classes == single.classes
    assert chances(batched, samples) == expected
    assert np.asarray(batched.predict_proba_many(table)).tolist() == [list(row.values()) for row in expected]
    assert list(batched.predict_many(table)) == [single.predict_one(x) for x, _ in samples]


def assert_learned_alike(make, table, rows):
    samples = [(x, "abc"[row % 3]) for row, x in enumerate(rows)]
    batched = make()
    batched.learn_many(table, [y for _, y in samples])
    assert_alike(batched, taught(make(), samples), table, samples)


@each(MODELS)
@pytest.mark.parametrize("framed", FRAMES.values(), ids=FRAMES)
def test_frames_with_gaps_weights_and_late_features(make, framed):
    samples = samples_for(make(), 40, missing=0.2) + samples_for(make(), 280, 1, 0.2, features=9, classes=9)
    weights = np.random.default_rng(0).choice([0, 1, 1, 2.5], len(samples))
    batched = make()
    for part in (slice(0, 1), slice(1, 30), slice(30, None)):
        table = framed(samples[part])
        series = pl.Series if isinstance(table, pl.DataFrame) else pd.Series
        batched.learn_many(table, series([y for _, y in samples[part]]), series(weights[part]))
    assert_alike(batched, taught(make(), samples, weights), framed(samples[::5]), samples[::5])


def read_only(array):
    array.flags.writeable = False
    return array


ARRAYS = {
    "plain": lambda array: array,
    "float32": lambda array: array.astype(np.float32),
    "float16": lambda array: array.astype(np.float16),
    "integers": lambda array: np.nan_to_num(array * 3).astype(np.int8),
    "flags": lambda array: array > 0,
    "objects": lambda array: np.where(np.isnan(array), None, array),
    "strided": lambda array: array[::-2, ::2],
    "by column": np.asfortranarray,
    "read-only": read_only,
    "big-endian": lambda array: array.astype(">f8"),
    "unaligned": lambda array: np.frombuffer(b"x" + array.tobytes(), offset=1).reshape(array.shape),
    "masked": lambda array: np.ma.masked_greater(array, 1),
    "one column": lambda array: array[:, :1],
    "no columns": lambda array: array[:, :0],
}


@each(MODELS)
@pytest.mark.parametrize("shaped", ARRAYS.values(), ids=ARRAYS)
def test_arrays_of_every_layout(make, shaped):
    numbers = blobs(60, 5, 3)[0].round(1)
    numbers[::7, 2] = math.nan
    array = shaped(numbers)
    before = array.tobytes()
    assert_learned_alike(make, array, [dict(enumerate(row)) for row in array.tolist()])
    assert array.tobytes() == before


@each(MODELS)
def test_a_list_of_rows(make):
    rows = [[1.5, None], [2, 7.0], [3.5, 1], [0.5, 2.0]]
    assert_learned_alike(make, rows, [dict(enumerate(row)) for row in rows])


COLUMNS = {
    "flag": [True, False, None, True, True, False],
    "count": [1, None, 3, 2**40, 5, 6],
    "price": [Decimal("1.5"), Decimal("2.25"), None, Decimal("0.1"), Decimal("7"), Decimal("2")],
    "length": [0.1, 0.7, math.nan, 0.2, None, 0.4],
    "nothing": [None] * 6,
}


@each(MODELS)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("names", [list(COLUMNS), *([name] for name in COLUMNS)], ids=str)
def test_columns_of_every_numeric_type(make, frame, names):
    rows = [{name: COLUMNS[name][row] for name in names} for row in range(6)]
    assert_learned_alike(make, frame({name: COLUMNS[name] for name in names}), rows)


@pytest.mark.parametrize("make", [AdaptiveBayes, CategoricalBayes])
@pytest.mark.parametrize(
    "names", [[0, 1, 2], [2, "b", 0.5], [("a", 1), ("a", 2), ("b", 1)], ["^a.*$", "*", ""]], ids=str
)
def test_pandas_columns_may_have_any_names(make, names):
    cells = [[row * 0.5, "xy"[row % 2], row % 4] for row in range(12)]
    rows = [dict(zip(names, row, strict=True)) for row in cells]
    assert_learned_alike(make, pd.DataFrame(cells, columns=names), rows)


@pytest.mark.parametrize("make", [AdaptiveBayes, CategoricalBayes])
def test_polars_names_are_not_patterns_and_dates_are_categories(make):
    days = [datetime.date(2020, 1, 1 + row % 2) for row in range(6)]
    frame = pl.DataFrame({"^a.*$": [1.0, 2, 3, 4, 5, 7], "*": [3, 1, 4, 1, 5, 9], "a day": days})
    assert_learned_alike(make, frame, frame.to_dicts())


def test_a_feature_may_turn_numeric_within_a_batch():
    cells = ["warming up", "warming up", None, 1.0, 2.5, 4.0, 1.5, 2.0]
    single, batched = taught(AdaptiveBayes(), zip([{"x": x} for x in cells], "abababab", strict=True)), AdaptiveBayes()
    batched.learn_many(pd.DataFrame({"x": cells}), list("abababab"))
    assert_alike(batched, single, pd.DataFrame({"x": cells[2:]}), [({"x": x}, None) for x in cells[2:]])


@pytest.mark.parametrize(("first", "weights"), [([math.nan, math.nan], 1.0), ([math.nan, 3.0], [1, 0])])
def test_a_column_that_brought_nothing_may_hold_categories_later(first, weights):
    model = AdaptiveBayes()
    model.learn_many(pd.DataFrame({"length": [1.0, 2.0], "colour": first}), ["a", "b"], weights)
    model.learn_many(pd.DataFrame({"length": [1.0, 2.0], "colour": ["red", "green"]}), ["a", "b"])
    assert model.tables == {"colour": {"a": {"red": 1}, "b": {"green": 1}}}


@each(MODELS)
def test_an_array_follows_the_columns_of_the_frame_that_was_learned(make):
    samples = samples_for(make(), 60)
    frame = in_pandas(samples).iloc[:, ::-1].copy()
    frame.iloc[0, 0] = None
    model = make()
    model.learn_many(frame, [y for _, y in samples])
    assert model.features == list(frame.columns)
    assert model.predict_proba_many(frame.to_numpy()).tolist() == model.predict_proba_many(frame).to_numpy().tolist()
    with pytest.raises(ValueError, match="columns"):
        model.predict_many(frame.to_numpy()[:, 1:])


@each(MODELS)
@pytest.mark.parametrize("labels", [["b", "a"], [7, 3], [True, False], [0.5, 1.5]], ids=str)
def test_results_come_in_the_callers_kind(make, labels):
    frame = pd.DataFrame({"x": [1.0, 9.0] * 3}, index=[5, 5, 3, 9, 0, 1])
    model = make()
    model.learn_many(frame, pd.Series(labels * 3, index=frame.index))
    for found in (model.predict_many(frame), model.predict_proba_many(frame)):
        assert found.index.equals(frame.index)
    assert list(model.predict_proba_many(frame).columns) == labels
    polar = pl.DataFrame({"x": frame["x"].tolist()})
    assert model.predict_proba_many(polar).columns == list(map(str, labels))
    for table, kind in [(frame, pd.Series), (polar, pl.Series), (frame.to_numpy(), np.ndarray)]:
        assert isinstance(model.predict_many(table), kind)
        assert list(model.predict_many(table)) == labels * 3


@pytest.mark.parametrize("labels", [[1, "1"], [(0, 1), (1, 0)], [2**70, 1], [1, 2.5], ["a", "a\0"]], ids=str)
def test_labels_keep_their_types(labels):
    array = np.array([[1.0], [9.0], [2.0], [8.0]])
    model = GaussianBayes()
    model.learn_many(array, labels * 2)
    for table in (array, pd.DataFrame(array)):
        assert model.predict_many(table).tolist() == labels * 2


EMPTY = [np.zeros((0, 1)), pd.DataFrame({"x": []}), pl.DataFrame({"x": []}), pd.DataFrame(), pl.DataFrame()]


@each(MODELS)
@pytest.mark.parametrize("table", EMPTY, ids=["numpy", "pandas", "polars", "bare pandas", "bare polars"])
def test_an_empty_batch_changes_nothing(make, table):
    for model in (make(), taught(make(), [({"x": 1.0}, "a"), ({"x": 2.0}, "b")])):
        before = frozen(model.state())
        model.learn_many(table, [])
        assert model.predict_proba_many(table).shape == (0, len(model.classes))
        assert len(model.predict_many(table)) == 0
        assert frozen(model.state()) == before


@each(MODELS)
@pytest.mark.parametrize(
    "table",
    [np.ones((2, 1)), pd.DataFrame({"x": [1, 2]}), pl.DataFrame({"x": [1, 2]})],
    ids=["numpy", "pandas", "polars"],
)
def test_a_model_that_has_learned_nothing_predicts_none(make, table):
    assert list(make().predict_many(table)) == [None, None]
    assert make().predict_proba_many(table).shape[1] == 0


@each(NUMERIC)
def test_a_batch_to_predict_may_lack_features_and_bring_others(make):
    samples = samples_for(GaussianBayes(), 60)
    model = taught(make(), samples)
    before = frozen(model.state())
    frame = in_pandas(samples).drop(columns="f1").assign(note="text", broken=math.inf, f2=1e200)
    assert_alike(model, model, frame, [({"f0": x["f0"], "f2": 1e200}, y) for x, y in samples])
    assert frozen(model.state()) == before
