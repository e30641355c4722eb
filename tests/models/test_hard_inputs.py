"""Inputs of the kinds that have broken other Bayes classifiers."""

import math

import numpy as np
import pytest

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes
from tests.models.streams import (
    COVARIANCES,
    MODELS,
    NUMERIC,
    assert_sound,
    blobs,
    each,
    frozen,
    named,
    paired,
    samples_for,
    taught,
)

A, B = [1, 2, 3], [11, 12, 13]
TEXTBOOK = {f"textbook {name}": lambda name=name: GaussianBayes(name, prior_strength=0) for name in COVARIANCES}


def fitted(make, **classes):
    return taught(make(), [(named(np.atleast_1d(row)), label) for label, rows in classes.items() for row in rows])


def answer(model, *query):
    assert_sound(model.predict_proba_one(named(query)))
    return model.predict_one(named(query))


@each(NUMERIC)
@pytest.mark.parametrize(("b", "query"), [([5, 5, 5], 5), ([10], 10.001), (B, 20)])
def test_a_constant_class_a_single_sample_and_a_far_query(make, b, query):
    assert answer(fitted(make, a=A, b=b), query) == "b"


@each(NUMERIC | TEXTBOOK)
@pytest.mark.parametrize("query", [1e6, -1e6, 1e200, -1.7e308])
def test_a_huge_query_is_answered_and_is_novel(make, query):
    model = fitted(make, a=A, b=B)
    assert answer(model, query) in ("a", "b")
    assert 0.99 < model.novelty_one(named([query])) <= 1


@each(NUMERIC | TEXTBOOK)
@pytest.mark.parametrize("constant", [0, 7, 0.1, 1e9])
def test_a_constant_feature_carries_no_evidence(make, constant):
    plain = fitted(make, a=A, b=B)
    padded = fitted(make, a=[(number, constant) for number in A], b=[(number, constant) for number in B])
    for query in (2, 6.5, 7.2, 20):
        for second in (constant, constant + 5, math.nan):
            expected = plain.predict_proba_one(named([query]))
            assert padded.predict_proba_one(named([query, second])) == pytest.approx(expected, abs=1e-12)


@each(NUMERIC | TEXTBOOK)
def test_collinear_features_and_a_missing_one(make):
    a = np.array([(1, 2), (2, 4), (3, 6)])
    model = fitted(make, a=a, b=a + np.array([10, 20]))
    assert answer(model, 12, 24) == answer(model, 12, math.nan) == answer(model, math.nan, 24) == "b"
    assert answer(model, 2, 4) == "a"
    assert model.predict_proba_one({"f0": 12}) == model.predict_proba_one({"f0": 12, "f1": None})
    assert model.predict_proba_one({"f0": 12}) == model.predict_proba_one({"f0": 12, "f1": math.nan})


@each(NUMERIC | TEXTBOOK)
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e9), (-1, 0), (1e-100, 0), (1e100, 0)])
def test_units_do_not_matter(make, scale, shift):
    small = fitted(make, a=np.array(A) * scale + shift, b=np.array(B) * scale + shift)
    assert [answer(small, query * scale + shift) for query in (0, 2, 6, 8, 12, 20)] == list("aaabbb")

    numbers, labels, _ = blobs(400, 3, 3, apart=2)
    moved = numbers * [1, scale, 1] + [0, shift, 0]
    plain, other = taught(make(), paired(numbers, labels)[:300]), taught(make(), paired(moved, labels)[:300])
    for row in range(300, 400):
        expected = plain.predict_proba_one(named(numbers[row]))
        assert other.predict_proba_one(named(moved[row])) == pytest.approx(expected, abs=1e-3)
        assert other.predict_one(named(moved[row])) == plain.predict_one(named(numbers[row]))


@each(NUMERIC | TEXTBOOK)
def test_a_class_may_arrive_late(make):
    model = fitted(make, a=A, b=B)
    assert answer(model, 22) == "b"
    taught(model, paired([[21], [22], [23]], "ccc"))
    assert [answer(model, query) for query in (2, 12, 22)] == model.classes == ["a", "b", "c"]


@each(MODELS)
@pytest.mark.parametrize("value", [3.0, "text", math.inf, [1]])
def test_an_unknown_feature_is_ignored(make, value):
    samples = samples_for(make(), 30, missing=0.1)
    model = taught(make(), samples)
    before = frozen(model.state())
    for x, _ in samples:
        assert model.predict_proba_one(x | {"new": value}) == model.predict_proba_one(x)
    assert frozen(model.state()) == before


@each(NUMERIC)
def test_a_weight_counts_as_repeats(make):
    model = taught(make(), [({"x": 1}, "a"), ({"x": 5}, "a")], [3, 1])
    assert (model.counts, model.means) == ({"a": 4}, {"a": {"x": 2}})
    assert model.covariances["a"].item() == pytest.approx(3)


COLOURS = [({"colour": "red"}, "a")] * 8 + [({"colour": "green"}, "b")] * 2


def test_an_unseen_category_leaves_the_priors():
    assert taught(CategoricalBayes(), COLOURS).predict_proba_one({"colour": "blue"}) == pytest.approx(
        {"a": 0.8, "b": 0.2}
    )
    adaptive = taught(AdaptiveBayes(), COLOURS)
    assert adaptive.predict_proba_one({"colour": "blue"}) == adaptive.predict_proba_one({})
    assert adaptive.predict_one({"colour": "blue"}) == "a"


def test_smoothing_counts_the_categories_of_all_classes():
    rows = [("r", "s", "a"), ("g", "s", "a"), ("g", "l", "b"), ("g", "l", "b")]
    samples = [({"colour": colour, "size": size}, y) for colour, size, y in rows]
    query = {"colour": "r", "size": "l"}
    assert taught(CategoricalBayes(), samples).predict_proba_one(query)["b"] == pytest.approx(0.6)
    assert taught(CategoricalBayes(alpha=0), samples + samples[:2]).predict_proba_one(query) == pytest.approx(
        {"a": 2 / 3, "b": 1 / 3}
    ), "a sample that rules out every class gets the priors"


@each(MODELS)
def test_one_class_and_no_features(make):
    model = make()
    assert model.predict_proba_one({}) == {}
    model.learn_one({}, "a")
    assert model.predict_proba_one({}) == model.predict_proba_one({"x": 1}) == {"a": 1}
    taught(model, [({}, "b"), ({"x": None}, "b"), ({"x": math.nan}, "b")])
    assert (model.predict_one({}), model.features) == ("b", [])


@each(MODELS)
def test_any_hashable_names_a_class_or_a_feature(make):
    labels = [0, "0", (1, "a"), 2.5, b"x", ""]
    samples = [({0: code * 10 + step, ("a", 1): code, "é": -code}, y) for step in A for code, y in enumerate(labels)]
    model = taught(make(), samples)
    assert [model.predict_one(x) for x, _ in samples[6:12]] == model.classes == labels


@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize("seed", range(3))
def test_rounding_does_not_sway_a_young_model_with_missing_values(covariance, seed):
    numbers, labels, _ = blobs(40, 16, 7, seed)
    numbers[np.random.default_rng(seed).random(numbers.shape) < 0.5] = np.nan
    model, in_other_units = GaussianBayes(covariance), GaussianBayes(covariance)
    for (x, y), (other, _) in zip(paired(numbers, labels), paired(numbers * 1.1, labels), strict=True):
        assert in_other_units.predict_proba_one(other) == pytest.approx(model.predict_proba_one(x), abs=1e-9)
        model.learn_one(x, y)
        in_other_units.learn_one(other, y)
