"""What cannot be used is refused by name, and leaves the model as it was."""

import math
from contextlib import contextmanager
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes
from streambayes.models.kinds import restore_model
from tests.models.streams import MODELS, NUMERIC, each, frozen, samples_for, taught

pytestmark = pytest.mark.filterwarnings("error")

INFINITE = [math.inf, -math.inf, np.float32("inf"), np.float16("-inf"), Decimal("inf"), 10**400, Fraction(10**400, 3)]
ABSURD = [*INFINITE, 1.1e150, -1e200, 10**200, 10**5000]
UNHASHABLE = [[1.0], {"a": 1}, (1, [2]), np.array([1.0, 2.0])]
TEXT = ["4.2", "", b"4", np.str_("4.2"), 1j, np.timedelta64(1, "s")]
WEIGHTS = [-1, math.nan, math.inf, 1e200, 1e-200, 10**400, "2", np.float32("inf")]


def values(name, listed):
    return pytest.mark.parametrize(name, listed, ids=[type(value).__name__ for value in listed])


def trained(make):
    return taught(make(), [({"width": 1.0 + row, "length": 2.0 * row}, "ab"[row % 2]) for row in range(6)])


@contextmanager
def refused(model, naming):
    before, answer = frozen(model.state()), model.predict_proba_one({"width": 2.0, "length": 3.0})
    with pytest.raises(ValueError, match=naming) as caught:
        yield
    assert len(str(caught.value)) < 250
    assert frozen(model.state()) == before
    assert model.predict_proba_one({"width": 2.0, "length": 3.0}) == answer


def assert_never_learned(model, value):
    for x, y, w in [({"width": 1.0}, "a", 1), ({"width": 1.0}, "a", 2), ({"new": 1.0, "width": 77.0}, "new", 1)]:
        with refused(model, "'length'"):
            model.learn_one(x | {"length": value}, y, w)
    cells = pd.Series([1.0, 2.0, None], dtype=object)
    cells.array[2] = value
    with refused(model, "'length'"):
        model.learn_many(pd.DataFrame({"new": [1.0, 2.0, 3.0], "length": cells}), ["a", "new", "b"])


@each(MODELS)
@values("value", ABSURD + UNHASHABLE)
def test_an_absurd_value_is_not_learned(make, value):
    assert_never_learned(trained(make), value)
    assert_never_learned(make(), value)


@each(NUMERIC)
@values("value", TEXT)
def test_text_in_a_numeric_feature_is_not_learned(make, value):
    assert_never_learned(trained(make), value)


@each(NUMERIC)
@values("value", INFINITE + TEXT + UNHASHABLE)
def test_a_prediction_refuses_them_too(make, value):
    model = trained(make)
    for method in (model.predict_one, model.predict_proba_one, model.novelty_one, model.debug_one):
        with refused(model, "'length'"):
            method({"width": 1.0, "length": value})


@each(MODELS)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, lambda columns: np.array(list(columns.values())).T])
def test_a_batch_whose_last_row_is_refused(make, frame):
    model = trained(make)
    with refused(model, "'length'"):
        model.learn_many(frame({"width": [7.0, 8.0, 9.0], "length": [1.0, math.nan, 1e151]}), ["a", "new", "b"])
    with refused(model, "'length'"):
        model.predict_many(frame({"width": [7.0, 8.0, 9.0], "length": [1.0, math.nan, -math.inf]}))


def test_text_after_a_number_is_refused_within_a_batch():
    model = AdaptiveBayes()
    with refused(model, "'length'.*'long'"):
        model.learn_many(pd.DataFrame({"length": ["short", 2.0, "long"]}), list("aba"))


@each(MODELS)
@values("label", [None, math.nan, np.float32("nan"), pd.NA, pd.NaT, *UNHASHABLE])
def test_a_sample_needs_a_label(make, label):
    model = trained(make)
    for x in ({"width": 1.0, "length": 2.0}, {"new": 1.0}):
        with refused(model, "label"):
            model.learn_one(x, label)
        with refused(model, "label"):
            model.learn_many(pd.DataFrame([x, x]), ["new", label])


@each(MODELS)
@values("weight", WEIGHTS)
def test_a_weight_must_be_sound(make, weight):
    model = trained(make)
    with refused(model, "weight"):
        model.learn_one({"new": 1.0}, "new", weight)
    for weights in (weight, [1, weight]):
        with refused(model, "weight"):
            model.learn_many(pd.DataFrame({"new": [1.0, 2.0]}), ["a", "new"], weights)


@each(MODELS)
def test_a_weight_of_zero_teaches_nothing(make):
    model = trained(make)
    before = frozen(model.state())
    model.learn_one({"new": 1.0}, "new", 0)
    model.learn_many(pd.DataFrame({"new": [1.0, 2.0]}), ["a", "new"], 0)
    assert frozen(model.state()) == before


@each(MODELS)
def test_a_batch_must_have_the_right_shape(make):
    model, frame = trained(make), pd.DataFrame({"new": [1.0, 2.0]})
    for naming, arguments in [
        ("labels", (frame, ["a"])),
        ("weight", (frame, ["a", "b"], [1, 2, 3])),
        ("a row for each sample", (np.ones(2), ["a", "b"])),
        ("columns", (np.ones((2, 3)), ["a", "b"])),
        ("labels are of type DataFrame", (frame, pd.DataFrame({"a": [1, 2], "b": [3, 4]}))),
        ("labels are of type dict", (frame, {0: "a", 1: "b"})),
        ("labels are of type set", (frame, {"a", "b"})),
        ("labels are of type NoneType", (frame, None)),
        ("labels are of type int", (frame, np.array(1))),
        ("batch is of type dict", ({"new": [1.0, 2.0]}, ["a", "b"])),
        ("batch is of type Series", (frame["new"], ["a", "b"])),
        ("batch is of type LazyFrame", (pl.LazyFrame({"new": [1.0, 2.0]}), ["a", "b"])),
    ]:
        with refused(model, naming):
            model.learn_many(*arguments)


@each(MODELS)
@values("x", [[1.0, 2.0], np.array([1.0, 2.0]), None])
def test_a_sample_must_name_its_features(make, x):
    model = trained(make)
    for method in (lambda x: model.learn_one(x, "new"), model.predict_one, model.debug_one):
        with refused(model, f"sample is of type {type(x).__name__}: give a dict"):
            method(x)


@pytest.mark.parametrize("kind", [GaussianBayes, CategoricalBayes])
def test_a_class_that_fixed_priors_lack_is_refused(kind):
    priors = {"a": 1, "b": 1}
    model = trained(lambda: kind(priors=priors))
    with refused(model, "'c' has no prior"):
        model.learn_one({"new": 1.0}, "c")
    with refused(model, "'c' has no prior"):
        model.learn_many(pd.DataFrame({"new": [1.0, 2.0]}), ["a", "c"])
    priors["a"] = 50
    assert restore_model(model.state()).predict_proba_one({}) == model.predict_proba_one({}) == {"a": 0.5, "b": 0.5}


@pytest.mark.parametrize(
    ("kind", "name", "wrong"),
    [
        (GaussianBayes, "covariance", ["spherical", None]),
        (GaussianBayes, "prior_strength", [-1, math.nan, math.inf, "3", True, 10**400]),
        (GaussianBayes, "half_life", [0, -1, math.nan, "3"]),
        (GaussianBayes, "priors", [{}, [0.5, 0.5], {"a": 0}, {"a": -1}, {"a": math.nan}, {"a": "1"}]),
        (CategoricalBayes, "alpha", [-1, math.nan, math.inf, None]),
        (CategoricalBayes, "half_life", [0, -1]),
    ],
)
def test_a_bad_setting_is_refused_by_name(kind, name, wrong):
    for value in wrong:
        with pytest.raises(ValueError, match=name.rstrip("s")):
            kind(**{name: value})


@each(MODELS)
def test_a_state_whose_parts_do_not_fit_is_refused(make):
    model = taught(make(), samples_for(make(), 30))
    for damage in (
        lambda stats: stats["labels"].pop(),
        lambda stats: stats["labels"].append(stats["labels"][0]),
        lambda stats: stats["columns"]["names"].pop(),
        lambda stats: stats["columns"]["categorical"].__setitem__(0, not stats["columns"]["categorical"][0]),
    ):
        state = model.state()
        damage(state["statistics"])
        with pytest.raises((ValueError, KeyError)):
            restore_model(state)
