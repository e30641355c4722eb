"""A merged model is the model of both streams."""

import functools

import numpy as np
import pytest

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes
from streambayes.models.kinds import restore_model
from tests.models import naive
from tests.models.streams import (
    COVARIANCES,
    MODELS,
    NUMERIC,
    SIZES,
    accuracy,
    assert_sound,
    assert_statistics,
    assert_tables,
    blobs,
    chances,
    each,
    frozen,
    paired,
    progressive,
    samples_for,
    taught,
)

covariances = pytest.mark.parametrize("covariance", COVARIANCES)


@covariances
@pytest.mark.parametrize(("features", "classes"), SIZES)
def test_parts_with_other_classes_and_orders_merge_to_the_batch_values(covariance, features, classes):
    numbers, labels, weights = blobs((3 * features + 20) * classes, features, classes)
    samples = paired(numbers, labels)
    parts = [GaussianBayes(covariance, prior_strength=0) for _ in range(3)]
    for row, (x, y) in enumerate(samples):
        part = row % 2 if y == "class 0" else row % 3
        parts[part].learn_one(dict(reversed(x.items())) if part == 1 else x, y, weights[row])
    batch = naive.statistics(numbers, labels, weights, covariance)
    for order in (parts, parts[::-1]):
        merged = functools.reduce(GaussianBayes.merge, order)
        assert_statistics(merged, numbers, labels, weights, covariance)
        for row in range(3):
            expected = naive.gaussian_chances(*batch, numbers[row])
            assert merged.predict_proba_one(samples[row][0]) == pytest.approx(expected, abs=1e-9)
    taught(merged, samples[:20], weights)
    again = np.r_[: len(labels), :20]
    assert_statistics(merged, numbers[again], labels + labels[:20], weights[again], covariance)


def branches(model, samples, weights):
    """Models of rows 0 to 100, of those and 100 to 250, and of those and 250 to 400."""
    common = taught(model, samples[:100], weights)
    first = taught(common.clone(include_attributes=True), samples[100:250], weights[100:])
    return common, first, taught(common.clone(include_attributes=True), samples[250:], weights[250:])


def weights_after_merging(weights, half_life):
    """Each stream has aged by its own samples alone."""
    return np.r_[naive.faded(weights[:250], half_life), naive.faded(weights[250:], half_life)]


@covariances
@pytest.mark.parametrize("half_life", [None, 80])
def test_gaussians_merge_with_and_without_a_common_start(covariance, half_life):
    numbers, labels, weights = blobs(400, 9, 9)
    labels[380:] = ["late"] * 20
    samples, model = paired(numbers, labels), GaussianBayes(covariance, half_life=half_life)
    common, first, second = branches(model, samples, weights)
    for merged in (first.merge(second, common), first.merge(taught(model.clone(), samples[250:], weights[250:]))):
        assert_statistics(merged, numbers, labels, weights_after_merging(weights, half_life), covariance)


@pytest.mark.parametrize("half_life", [None, 80])
def test_tables_merge_with_and_without_a_common_start(half_life):
    model, weights = CategoricalBayes(half_life=half_life), np.random.default_rng(0).uniform(0.2, 3, 400)
    samples = samples_for(model, 250, missing=0.2) + samples_for(model, 150, 1, 0.2, features=9, classes=9)
    common, first, second = branches(model, samples, weights)
    left = weights_after_merging(weights, half_life)
    for merged in (first.merge(second, common), first.merge(taught(model.clone(), samples[250:], weights[250:]))):
        assert_tables(merged, samples, left)
        for x, _ in samples[240:260]:
            assert merged.predict_proba_one(x) == pytest.approx(naive.table_chances(*naive.tables(samples, left), 1, x))


def test_adaptive_models_merge_their_long_memories_exactly():
    samples, weights = samples_for(AdaptiveBayes(), 400), np.ones(400)
    common, first, second = branches(AdaptiveBayes(), samples, weights)
    apart = taught(AdaptiveBayes(), samples[250:])

    def sums(model, label):
        """Of the samples, and of their outer products."""
        count, mean = model.counts[label], np.array(list(model.means[label].values()))
        return count * np.vstack([mean, model.covariances[label] + np.outer(mean, mean)])

    shared, joined = first.merge(second, common), first.merge(apart)
    assert_tables(shared, samples, weights)
    assert_tables(joined, samples, weights)
    for label in common.classes:
        np.testing.assert_allclose(sums(shared, label), sums(first, label) + sums(second, label) - sums(common, label))
        np.testing.assert_allclose(sums(joined, label), sums(first, label) + sums(apart, label))


@each(MODELS)
@pytest.mark.parametrize("by_class", [False, True])
def test_a_merged_model_predicts_and_learns_as_well_as_one_of_the_whole_stream(make, by_class):
    samples = samples_for(make(), 3000, missing=0.1, features=5, classes=4)
    seen, unseen = samples[:2000], samples[2000:]
    sides = [y < "class 2" if by_class else row % 2 for row, (_, y) in enumerate(seen)]
    first, second = (taught(make(), [s for s, side in zip(seen, sides, strict=True) if side == own]) for own in (0, 1))
    before = frozen([first.state(), second.state()])
    merged, whole = first.merge(second), taught(make(), seen)
    assert chances(restore_model(merged.state()), unseen[:20]) == chances(merged, unseen[:20])
    assert accuracy(merged, unseen) > accuracy(whole, unseen) - 0.02
    assert progressive(merged, unseen).mean() > progressive(whole, unseen).mean() - 0.02
    assert frozen([first.state(), second.state()]) == before


@each(MODELS)
def test_an_empty_model_adds_nothing(make):
    samples = samples_for(make(), 300)
    model, empty = taught(make(), samples), make()
    for merged in (model.merge(empty), empty.merge(model), model.merge(empty, empty), model.merge(model, model)):
        assert merged.counts == pytest.approx(model.counts)
        assert merged.features == model.features
        for found, expected in zip(chances(merged, samples[:30]), chances(model, samples[:30]), strict=True):
            assert found == pytest.approx(expected, abs=0.15)  # Merged trees are drawn anew.
    nothing = empty.merge(make())
    assert nothing.predict_proba_one(samples[0][0]) == {}
    assert chances(taught(nothing, samples), samples[:30]) == chances(model, samples[:30])


@each(NUMERIC)
def test_models_with_other_features_merge(make):
    numbers, labels, _ = blobs(1500, 12, 3, apart=4)
    samples = paired(numbers, labels)

    def part(rows, columns):
        return taught(make(), [({f"f{column}": x[f"f{column}"] for column in columns}, y) for x, y in rows])

    first, second = part(samples[:500], range(7)), part(samples[500:1000], range(11, 3, -1))
    merged = first.merge(second)
    for label, means in merged.means.items():
        assert means["f0"] == pytest.approx(first.means[label]["f0"])
        assert means["f11"] == pytest.approx(second.means[label]["f11"])
        both = [(model.means[label]["f5"], model.counts[label]) for model in (first, second)]
        assert means["f5"] == pytest.approx(sum(mean * count for mean, count in both) / merged.counts[label])
        assert np.linalg.eigvalsh(merged.covariances[label]).min() > 0
    unseen = samples[1000:]
    assert accuracy(merged, unseen) >= max(accuracy(first, unseen), accuracy(second, unseen)) - 0.01


@each(NUMERIC)
def test_a_feature_that_was_constant_in_each_part_tells_them_apart(make):
    merged = taught(make(), [({"x": 1.0}, "a")] * 3).merge(taught(make(), [({"x": 2.0}, "b")] * 3))
    assert_sound(merged.predict_proba_one({"x": 1.5}))
    assert [merged.predict_one({"x": x}) for x in (1.0, 2.0)] == ["a", "b"]


def test_a_feature_that_is_text_in_one_part_and_numeric_in_the_other_is_numeric():
    text = taught(AdaptiveBayes(), [({"x": "off"}, "a"), ({"x": "on"}, "b")] * 3)
    numbers = taught(AdaptiveBayes(), [({"x": x}, y) for x, y in zip([1, 2, 3, 11, 12, 13], "aaabbb", strict=True)])
    for merged in (text.merge(numbers), numbers.merge(text)):
        assert (merged.features, merged.tables, merged.means) == (["x"], {}, numbers.means)
        assert [merged.predict_one({"x": x}) for x in (2, 12)] == ["a", "b"]


def test_only_like_models_merge():
    samples = samples_for(GaussianBayes(), 20)
    for other in (CategoricalBayes(), GaussianBayes("tied"), GaussianBayes(half_life=9), "model", None):
        with pytest.raises(ValueError, match="cannot merge"):
            GaussianBayes().merge(other)
    with pytest.raises(ValueError, match="cannot merge"):
        GaussianBayes().merge(GaussianBayes(), common=AdaptiveBayes())
    with pytest.raises(ValueError, match="common"):
        taught(GaussianBayes(), samples).merge(GaussianBayes(), common=taught(GaussianBayes(), samples))


@each(MODELS)
def test_a_common_model_that_is_no_ancestor_is_refused(make):
    samples = samples_for(make(), 60)
    stranger = taught(make(), [(x, "another class") for x, _ in samples[:5]])
    with pytest.raises(ValueError, match="common"):
        taught(make(), samples[:30]).merge(taught(make(), samples[30:]), common=stranger)
