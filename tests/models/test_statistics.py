"""Streamed statistics, and the probabilities that follow from them, against NumPy and SciPy."""

import math

import numpy as np
import pytest

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes
from streambayes.models.kinds import restore_model
from tests.models import naive
from tests.models.streams import (
    COVARIANCES,
    NUMERIC,
    SIZES,
    assert_statistics,
    assert_tables,
    blobs,
    each,
    named,
    paired,
    samples_for,
    taught,
)

covariances = pytest.mark.parametrize("covariance", COVARIANCES)
sizes = pytest.mark.parametrize(("features", "classes"), SIZES)


@covariances
@sizes
@pytest.mark.parametrize("half_life", [None, 150])
def test_streamed_batched_and_restored_statistics_are_the_batch_values(covariance, features, classes, half_life):
    numbers, labels, weights = blobs(30 * classes, features, classes)
    streamed = taught(GaussianBayes(covariance, half_life=half_life), paired(numbers, labels), weights)
    batched = taught(streamed.clone(), paired(numbers[:1], labels[:1]), weights)
    batched.learn_many(numbers[1:], labels[1:], weights[1:])
    for model in (streamed, batched, restore_model(streamed.state())):
        assert_statistics(model, numbers, labels, naive.faded(weights, half_life), covariance)


def test_a_large_offset_costs_no_digits():
    numbers, labels, weights = blobs(2000, 3, 2)
    model = taught(GaussianBayes(), paired(numbers + 1e9, labels), weights)
    for label, expected in naive.statistics(numbers, labels, weights)[2].items():
        np.testing.assert_allclose(model.covariances[label], expected, atol=1e-6)


@covariances
@sizes
@pytest.mark.parametrize("half_life", [None, 900])
def test_without_a_prior_the_probabilities_are_the_textbook_marginals(covariance, features, classes, half_life):
    rows = (3 * features + 20) * classes
    numbers, labels, weights = blobs(rows, features, classes)
    model = taught(GaussianBayes(covariance, 0, half_life), paired(numbers, labels), weights)
    batch = naive.statistics(numbers, labels, naive.faded(weights, half_life), covariance)
    rng = np.random.default_rng(0)
    for missing in (0, 0, 0, 0.1, 0.3, 0.6, 0.9, 1):
        query = np.where(rng.random(features) < missing, math.nan, rng.normal(size=features))
        assert model.predict_proba_one(named(query)) == pytest.approx(naive.gaussian_chances(*batch, query), abs=1e-9)


@covariances
def test_the_factors_keep_up_between_rebuilds(covariance):
    numbers, labels, weights = blobs(1500, 9, 2)
    model = GaussianBayes(covariance, prior_strength=0)
    for row, (x, y) in enumerate(paired(numbers, labels)):
        if row > 60 and row % 37 == 0:
            batch = naive.statistics(numbers[:row], labels[:row], weights[:row], covariance)
            assert model.predict_proba_one(x) == pytest.approx(naive.gaussian_chances(*batch, numbers[row]), abs=1e-9)
        model.learn_one(x, y, weights[row])


@covariances
def test_the_tails_have_no_floor(covariance):
    numbers, labels, weights = blobs(200, 2, 2)
    model = taught(GaussianBayes(covariance, 0), paired(numbers, labels), weights)
    query = np.array([30.0, -25.0])
    expected = naive.gaussian_chances(*naive.statistics(numbers, labels, weights, covariance), query)
    assert model.predict_proba_one(named(query)) == pytest.approx(expected, rel=1e-8, abs=0)


@covariances
def test_the_default_prior_gives_way_to_the_data(covariance):
    numbers, labels, weights = blobs(20_000, 4, 3)
    model = taught(GaussianBayes(covariance), paired(numbers, labels), weights)
    batch = naive.statistics(numbers, labels, weights, covariance)
    for query in [*numbers[:10], *(numbers[:10] * [1, math.nan, 1, math.nan])]:
        assert model.predict_proba_one(named(query)) == pytest.approx(naive.gaussian_chances(*batch, query), abs=3e-3)


@covariances
def test_the_heaviest_weights_give_nearly_the_textbook_probabilities(covariance):
    numbers, labels, _ = blobs(300, 3, 3)
    weights = np.full(300, 1e15)
    model = taught(GaussianBayes(covariance), paired(numbers, labels), weights)
    batch = naive.statistics(numbers, labels, weights, covariance)
    for query in [*numbers[:5], *(numbers[:5] * [1, math.nan, 1])]:
        assert model.predict_proba_one(named(query)) == pytest.approx(naive.gaussian_chances(*batch, query), abs=0.01)


@covariances
def test_an_overwhelming_prior_still_tells_classes_apart(covariance):
    samples = paired(*blobs(300, 3, 3, apart=3)[:2])
    strong, overwhelming = (taught(GaussianBayes(covariance, strength), samples) for strength in (1e8, 1e30))
    for x, _ in samples[:10]:
        assert overwhelming.predict_proba_one(x) == pytest.approx(strong.predict_proba_one(x), abs=1e-3)


@covariances
def test_fixed_priors_stand_in_for_the_counts(covariance):
    numbers, labels, weights = blobs(120, 3, 3)
    priors = {"class 2": 5, "class 0": 1, "class 1": 2, "never met": 9}
    model = taught(GaussianBayes(covariance, 0, priors=priors), paired(numbers, labels), weights)
    _, *shapes = naive.statistics(numbers, labels, weights, covariance)
    for copy in (model, restore_model(model.state())):
        for query in numbers[:5]:
            expected = naive.gaussian_chances(priors, *shapes, query)
            assert copy.predict_proba_one(named(query)) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("kind", [GaussianBayes, CategoricalBayes])
def test_a_prior_of_zero_rules_a_class_out_unless_it_is_alone(kind):
    model = taught(kind(priors={"a": 0, "b": 1}), [({"x": 1}, "a"), ({"x": 2}, "a")])
    assert model.predict_proba_one({"x": 1}) == {"a": 1}
    model.learn_one({"x": 9}, "b")
    assert model.predict_proba_one({"x": 1}) == {"a": 0, "b": 1}


@each(NUMERIC)
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_a_class_that_never_saw_a_feature_gains_nothing(make, scale):
    rng = np.random.default_rng(0)
    model = make()
    for label in rng.choice(["low", "high", "blind"], 1500).tolist():
        extra = {} if label == "blind" else {"z": scale * rng.normal(0 if label == "low" else 6)}
        model.learn_one({"x": rng.normal()} | extra, label)
    without = model.predict_proba_one({"x": 0.0})["blind"]
    for z, label in [(0, "low"), (6, "high")]:
        assert model.predict_one({"x": 0.0, "z": z * scale}) == label
        assert model.predict_proba_one({"x": 0.0, "z": z * scale})["blind"] < without + 0.02
    assert "z" not in model.means["blind"]


@covariances
def test_learning_from_gaps_finds_the_same_statistics(covariance):
    numbers, labels, weights = blobs(6000, 9, 2)
    numbers[:, 1] += 2 * numbers[:, 0]
    gappy = np.where(np.random.default_rng(1).random(numbers.shape) < 0.2, math.nan, numbers)
    model = taught(GaussianBayes(covariance), paired(gappy, labels), weights)
    order = [int(name[1:]) for name in model.numeric_features]
    _, means, expected = naive.statistics(numbers[:, order], labels, weights, covariance)
    for label, found in model.covariances.items():
        spread = np.sqrt(np.diag(expected[label]))
        assert (abs(found - expected[label]) / np.outer(spread, spread)).max() < 0.1
        assert (abs(list(model.means[label].values()) - means[label]) / spread).max() < 0.05
        assert np.linalg.eigvalsh(found).min() > 0


@covariances
def test_a_half_life_follows_classes_that_swap_places(covariance):
    numbers, labels, _ = blobs(900, 2, 2, apart=8)
    swapped = ["class 1" if label == "class 0" else "class 0" for label in labels]
    samples = paired(numbers[:700], labels[:700]) + paired(numbers[700:], swapped[700:])
    centre = named(numbers[np.array(labels) == "class 0"].mean(0))
    assert taught(GaussianBayes(covariance), samples).predict_one(centre) == "class 0"
    assert taught(GaussianBayes(covariance, half_life=20), samples).predict_one(centre) == "class 1"


@covariances
def test_a_class_that_stopped_coming_is_forgotten_by_the_prior_too(covariance):
    numbers, labels, _ = blobs(1200, 2, 2, apart=3)
    samples, retired = paired(numbers, labels), paired(numbers[:30] * 100, ["retired"] * 30)
    plain = taught(GaussianBayes(covariance, half_life=20), samples)
    other = taught(plain.clone(), retired + samples)
    for x, _ in samples[:20]:
        assert other.predict_proba_one(x) == pytest.approx(plain.predict_proba_one(x) | {"retired": 0}, abs=0.1)


@pytest.mark.parametrize(("features", "classes"), [(1, 2), (4, 9), (12, 3), (25, 17)])
@pytest.mark.parametrize("alpha", [0, 0.3, 1])
@pytest.mark.parametrize("half_life", [None, 60])
def test_tables_and_their_probabilities(features, classes, alpha, half_life):
    model = CategoricalBayes(alpha, half_life)
    samples = samples_for(model, 330, missing=0.2, features=features, classes=classes)
    weights = np.random.default_rng(0).uniform(0.2, 3, 300)
    taught(model, samples[:300], weights)
    assert_tables(model, samples[:300], naive.faded(weights, half_life))
    batch = naive.tables(samples[:300], naive.faded(weights, half_life))
    for x, _ in samples[280:]:
        assert model.predict_proba_one(x) == pytest.approx(naive.table_chances(*batch, alpha, x), abs=1e-9)


def test_tables_fade_for_longer_than_a_float_can_grow():
    model = CategoricalBayes(half_life=2)
    samples = samples_for(model, 1500)
    assert_tables(taught(model, samples), samples, naive.faded(np.ones(1500), 2))


def test_tables_with_fixed_priors():
    priors = {"class 0": 0.7, "class 1": 0.1, "class 2": 0.2}
    samples = samples_for(CategoricalBayes(), 90)
    model, (tables, _) = taught(CategoricalBayes(priors=priors), samples), naive.tables(samples, np.ones(90))
    for x, _ in samples[:10]:
        assert model.predict_proba_one(x) == pytest.approx(naive.table_chances(tables, priors, 1, x))


def test_the_fifteen_rows():
    rows = ["0110 0100 0010 0110 0100", "1000 1000 1001 0001 0001", "1111 1011 1101 0111 1111"]
    samples = [(named(list(map(int, row))), y) for y, own in enumerate(rows) for row in own.split()]
    plain, smoothed = taught(CategoricalBayes(alpha=0), samples), taught(CategoricalBayes(), samples)
    assert all(plain.predict_one(x) == y for x, y in samples)
    assert plain.predict_proba_one(named([0, 1, 1, 0])) == {0: 1, 1: 0, 2: 0}
    assert smoothed.predict_proba_one(named([0, 1, 1, 0])) == pytest.approx({0: 720 / 779, 1: 9 / 779, 2: 50 / 779})


def test_the_adaptive_model_shows_the_statistics_of_the_whole_stream():
    samples = samples_for(AdaptiveBayes(), 900)
    model = taught(AdaptiveBayes(), samples)
    assert_tables(model, samples, np.ones(900))
    numbers = np.array([[x["f0"], x["f1"], x["f2"]] for x, _ in samples])
    _, means, covariances = naive.statistics(numbers, [y for _, y in samples], np.ones(900))
    for label in means:  # Not exactly: a number far from its class is learned as if it were nearer.
        assert model.means[label] == pytest.approx(named(means[label]), abs=0.02)
        np.testing.assert_allclose(model.covariances[label], covariances[label], atol=0.05)
