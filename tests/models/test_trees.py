"""The trees, and the squashing of skewed features."""

import numpy as np
import pytest

from streambayes import AdaptiveBayes, GaussianBayes
from streambayes.models.views.trees.forest import BITS, INDEX
from tests.models.streams import blobs, named, paired, progressive, recording, taught


def thresholds(rows, seed=0):
    """Sharp limits on three of eight skewed features."""
    numbers = np.random.default_rng(seed).lognormal(0, 1.5, (rows, 8))
    return numbers, (((numbers[:, 0] > 1) & (numbers[:, 1] < 3)) ^ (numbers[:, 2] > 0.3)).astype(int).tolist()


def forest_of(model):
    return model._stats.views["trees"]


def test_sharp_limits_are_learned_and_followed_when_they_change():
    numbers, labels = thresholds(7000)
    labels[3000:] = (numbers[3000:, 5] > 2).astype(int).tolist()
    hits = progressive(AdaptiveBayes(), paired(numbers, labels))
    assert progressive(GaussianBayes(), paired(numbers, labels))[2000:3000].mean() < 0.8
    assert hits[2000:3000].mean() > 0.96
    assert hits[6000:].mean() > 0.98


def test_the_trees_reach_the_leaves_of_a_plain_walk():
    numbers, labels = thresholds(700)
    model = taught(AdaptiveBayes(), paired(numbers, labels)[:600])
    forest = forest_of(model)
    for row in numbers[600:]:
        model.predict_proba_one(named(row))
        reading = ((row - forest.origins) * forest.scales).astype(np.float32)
        for tree in range(forest.trees):
            node = 0
            while (link := forest.links[node, tree]) >= 0:
                node = (link & INDEX) + (reading[link >> BITS] > forest.thresholds[node, tree])
            assert forest.reached[tree] == node


def test_the_trees_pause_where_they_add_nothing_and_wake_when_errors_rise():
    numbers, labels, _ = blobs(6000, 8, 3, apart=2)
    model = taught(AdaptiveBayes(), paired(numbers, labels))
    assert forest_of(model).pause
    assert not forest_of(model).used.any() and model.trust["trees"] == 0
    assert progressive(model, paired(numbers, (np.sin(4 * numbers[:, 0]) > 0).astype(int).tolist()))[4000:].mean() > 0.9


def test_a_long_run_of_one_class_leaves_the_others_in_the_window():
    numbers, labels = thresholds(5000)
    model = taught(AdaptiveBayes(), paired(numbers, labels[:1000] + [2] * 4000))
    assert forest_of(model).by_class.rows[:3].min() > 150


def test_a_glitch_in_the_first_sample_does_not_blind_the_trees():
    numbers, labels = thresholds(3000)
    numbers[0] = 1e12
    assert progressive(AdaptiveBayes(), paired(numbers, labels))[2000:].mean() > 0.95


def test_squashing_is_the_formula():
    numbers, labels = thresholds(500)
    model = taught(AdaptiveBayes(), paired(numbers, labels))
    model.predict_proba_one(named(numbers[0] * 10))
    sample = model._stats.sample
    expected = sample.anchors + sample.scales * np.arcsinh((numbers[0] * 10 - sample.anchors) / sample.scales)
    np.testing.assert_allclose(sample.squashed, expected, rtol=1e-12)
    np.testing.assert_allclose(sample.centres, numbers.mean(0), rtol=0.3)


@pytest.mark.parametrize(("name", "floor"), [("spambase", 0.94), ("steel_plates", 0.75)])
def test_accuracy_on_real_skewed_features(shared, name, floor):
    hits = progressive(AdaptiveBayes(), paired(*recording(shared, name)))
    assert hits[len(hits) // 2 :].mean() > floor
