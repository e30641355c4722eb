"""What a model says about itself and about a sample."""

import doctest
import math
import re

import numpy as np
import pytest

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes
from streambayes.models import adaptive, categorical, gaussian
from tests.models import naive
from tests.models.streams import MODELS, NUMERIC, assert_sound, blobs, each, named, paired, samples_for, taught


def sections(text):
    """Each table of `debug_one`, as rows of cells under its heading."""
    return [[re.split(r"\s{3,}", line) for line in part.splitlines()] for part in text.split("\n\n")]


@pytest.mark.parametrize("module", [adaptive, categorical, gaussian])
def test_the_examples_in_the_docstrings(module):
    failed, attempted = doctest.testmod(module)
    assert attempted
    assert not failed


@each(MODELS)
def test_debug_one_ranks_classes_and_features(make):
    rng = np.random.default_rng(0)
    model = make()
    assert model.debug_one({"noise": 1}) == "Nothing is learned yet."
    for code in rng.integers(2, size=300).tolist():
        model.learn_one({"noise": rng.integers(3), "length": 6 * code + rng.integers(3)}, ["sprat", "bass"][code])
    x = {"noise": 1, "unknown": "\x1b[2J", "length": 7}
    classes, *_, features = sections(model.debug_one(x))
    found = model.predict_proba_one(x)
    assert classes[1:] == [["bass", f"{found['bass']:.1%}"], ["sprat", f"{found['sprat']:.1%}"]]
    assert features[0][2] == "Log-odds for bass over sprat"
    assert [row[0] for row in features[1:]] == ["length", "noise", "unknown"]
    assert float(features[1][2]) > 2
    assert "\x1b" not in model.debug_one(x)
    assert list(model.importances) == ["length", "noise"]
    assert model.importances["length"] > 0.9


def test_a_push_is_what_the_log_odds_lose_without_the_feature():
    numbers, labels, weights = blobs(100, 3, 2)
    model = taught(GaussianBayes(prior_strength=0), paired(numbers, labels), weights)
    classes, features = sections(model.debug_one(named(numbers[0])))

    def log_odds(query):
        found = naive.gaussian_chances(*naive.statistics(numbers, labels, weights), query)
        return math.log(found[classes[1][0]] / found[classes[2][0]])

    for name, _, push in features[1:]:
        without = np.where(np.arange(3) == int(name[1:]), math.nan, numbers[0])
        assert float(push) == pytest.approx(log_odds(numbers[0]) - log_odds(without), abs=0.006)


def test_the_runner_up_is_found_even_when_its_chance_rounds_to_zero():
    samples = [({"x": centre + step}, y) for y, centre in [("far", 900), ("near", 100), ("here", 0)] for step in (0, 1)]
    assert "here over near" in taught(GaussianBayes(prior_strength=0), samples).debug_one({"x": 0.5})


def test_a_feature_that_rules_a_class_out_has_an_infinite_push():
    model = taught(
        CategoricalBayes(alpha=0), [({"colour": "red", "size": 1}, "a"), ({"colour": "tan", "size": 1}, "b")]
    )
    features = sections(model.debug_one({"size": 1, "colour": "red"}))[-1]
    assert features[1:] == [["colour", "red", "+inf"], ["size", "1", "+0.00"]]


def test_the_adaptive_model_shows_the_views_that_it_trusts():
    samples = samples_for(AdaptiveBayes(), 300)
    model = taught(AdaptiveBayes(), samples)
    views = sections(model.debug_one(samples[0][0]))[1]
    assert_sound(model.trust)
    assert [row[:2] for row in views[1:]] == [[name, f"{share:.0%}"] for name, share in model.trust.items()]
    assert {row[2] for row in views[1:]} <= set(model.classes)
    assert taught(AdaptiveBayes(), samples_for(GaussianBayes(), 30)).trust.keys() < model.trust.keys()
    assert GaussianBayes().trust == {}


@each(NUMERIC)
@pytest.mark.parametrize("missing", [0, 0.2])
def test_novelty_is_the_share_of_samples_that_are_more_typical(make, missing):
    samples = samples_for(GaussianBayes(), 12_000, missing=missing, features=5)
    model = taught(make(), samples[:4000])
    novelties = np.array([model.novelty_one(x) for x, _ in samples[4000:]])
    for share in (0.1, 0.5, 0.9):
        assert (novelties < share).mean() == pytest.approx(share, abs=0.04)
    assert 0.005 < (novelties > 0.99).mean() < 0.02
    centre = model.means["class 0"]
    rising = [model.novelty_one(centre | {"f0": centre["f0"] + step}) for step in (0, 1, 30, 1e6, 1e300)]
    assert rising == sorted(rising)
    assert 0 <= rising[0] < 0.01 < 0.999 < rising[2] <= 1


@each(NUMERIC)
def test_nothing_is_novel_without_something_to_compare(make):
    model = make()
    assert model.novelty_one({"f0": 1e9}) == 0
    assert taught(model, samples_for(GaussianBayes(), 100)).novelty_one({"unknown": 1e9}) == 0
