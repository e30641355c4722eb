"""What AdaptiveBayes adds: drift, shapes, mixed features, glitches and labels that stop."""

import math
import pickle

import numpy as np
import pytest

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes, Line
from tests.models.streams import (
    accuracy,
    blobs,
    frozen,
    named,
    paired,
    progressive,
    recording,
    samples_for,
    taught,
)


def score(numbers, labels, kind=AdaptiveBayes, start=0):
    return progressive(kind(), paired(numbers, labels))[start:].mean()


def test_it_is_deterministic_and_its_memory_is_bounded():
    samples = samples_for(AdaptiveBayes(), 2000, missing=0.1)
    model = taught(AdaptiveBayes(), samples)
    assert frozen(model.state()) == frozen(taught(AdaptiveBayes(), samples).state())
    sizes = model.nbytes, model._raw_memory_usage
    taught(model, samples * 10)
    assert (model.nbytes, model._raw_memory_usage) == pytest.approx(sizes, rel=0.01)
    assert len(pickle.dumps(model)) < model.nbytes


def test_numbers_and_categories_together_beat_either():
    samples = samples_for(AdaptiveBayes(), 3000, features=2, classes=5)

    def only(initial):
        return [({name: value for name, value in x.items() if name[0] == initial}, y) for x, y in samples]

    alone = progressive(GaussianBayes(), only("f")).mean(), progressive(CategoricalBayes(), only("c")).mean()
    assert progressive(AdaptiveBayes(), samples).mean() > max(alone) + 0.03
    assert progressive(AdaptiveBayes(), only("c")).mean() > alone[1] - 0.02


def test_it_loses_little_where_one_gaussian_is_right():
    numbers, labels, _ = blobs(5000, 6, 4, apart=2)
    assert score(numbers, labels) > score(numbers, labels, GaussianBayes) - 0.01


def test_it_learns_classes_that_are_not_bell_shaped():
    numbers = np.random.default_rng(0).uniform(0, 3, (4000, 2))
    labels = (numbers.astype(int).sum(1) % 2).tolist()
    assert score(numbers, labels, GaussianBayes, 2000) < 0.65 < 0.8 < score(numbers, labels, start=2000)


def drifting(rows):
    """Two classes that wander together, much further than they lie apart."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=rows)
    return rng.normal(size=(rows, 2)) + (4 * labels + 12 * np.sin(np.arange(rows) / 300))[:, None], labels.tolist()


def test_it_follows_drift():
    assert score(*drifting(4000), GaussianBayes) < 0.75 < 0.97 < score(*drifting(4000))


GLITCHES = {
    "first": [0],
    "second": [1],
    "fifth": [4],
    "first two": [0, 1],
    "first fifty": range(50),
    "early": [20],
    "scattered": range(100, 1000, 90),
    "burst": range(500, 510),
    "early burst": range(3, 9),
    "long burst": range(300, 420),
}


@pytest.mark.parametrize("rows", GLITCHES.values(), ids=GLITCHES)
@pytest.mark.parametrize("glitch", [1e9, -1e150, 1e4])
@pytest.mark.parametrize("columns", [[0], [0, 1, 2]], ids=["one sensor", "all sensors"])
def test_glitches_do_not_spoil_the_model(rows, glitch, columns):
    numbers, labels, _ = blobs(2000, 3, 3, apart=2)
    numbers[:, 0] += 3 * np.array([int(label[-1]) for label in labels])
    spoiled = numbers.copy()
    spoiled[np.ix_(rows, columns)] = glitch
    model = AdaptiveBayes()
    assert progressive(model, paired(spoiled, labels))[1000:].mean() > score(numbers, labels, start=1000) - 0.015
    assert max(abs(mean) for means in model.means.values() for mean in means.values()) < 15
    assert model.novelty_one(named([glitch, 0, 0])) > 0.99


def test_a_glitch_in_a_query_leaves_the_other_sensors_to_decide():
    numbers, labels, _ = blobs(600, 4, 3, apart=4)
    model = taught(AdaptiveBayes(), paired(numbers, labels))
    for x, _ in paired(numbers[:20], labels[:20]):
        assert model.predict_proba_one(x | {"f0": 1e9}) == model.predict_proba_one(x | {"f0": None})


@pytest.mark.parametrize(("scale", "shift"), [(1, 30), (1, 300), (1, 1e4), (1, -1e9), (1e3, 0), (1e6, 0), (1e-3, 0)])
def test_a_lasting_change_of_the_only_telling_sensor_is_learned(scale, shift):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=4000)
    numbers = rng.normal(size=(4000, 2)) + np.outer(5 * labels + 10, [1, 0])
    numbers[2000:, 0] = numbers[2000:, 0] * scale + shift
    model = AdaptiveBayes()
    assert progressive(model, paired(numbers, labels.tolist()))[3000:].mean() > 0.95
    assert np.median([model.novelty_one(named(row)) for row in numbers[-200:]]) < 0.9


def test_a_lasting_shift_of_many_sensors_is_learned():
    numbers, labels, _ = blobs(2000, 27, 3, apart=5)
    clean = score(numbers, labels, start=1500)
    numbers[700:] += 1e6
    assert score(numbers, labels, start=1500) > clean - 0.02


def test_a_class_far_from_all_others_is_no_glitch():
    rng = np.random.default_rng(0)
    labels = np.r_[rng.integers(2, size=300), rng.integers(3, size=600)]
    numbers = rng.normal(size=(900, 1)) + np.array([0, 8, 1e7])[labels, None]
    assert score(numbers, labels.tolist(), start=320) > 0.99


def test_a_feature_that_is_nearly_always_the_same_is_still_learned():
    rng = np.random.default_rng(0)
    labels = (rng.random(3000) < 0.1) & (np.arange(3000) > 200)
    numbers = np.c_[rng.normal(size=3000), labels * rng.uniform(1e3, 1e5, 3000)]
    assert score(numbers, labels.tolist(), start=1000) > 0.99


@pytest.mark.parametrize(("features", "classes"), [(2, 2), (4, 3), (9, 9)])
def test_training_sorted_by_class_still_predicts_well(features, classes):
    numbers, labels, _ = blobs(300 * classes + 1500, features, classes, apart=2.5)
    samples = paired(numbers, labels)
    blocks, unseen = sorted(samples[1500:], key=lambda sample: sample[1]), samples[:1500]
    assert accuracy(taught(AdaptiveBayes(), blocks), unseen) > accuracy(taught(GaussianBayes(), blocks), unseen) - 0.03


def test_trust_in_the_last_label_fades_when_labels_stop():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(200) % 2, 30)
    samples = paired(rng.normal(size=(6000, 1)) + 1.5 * labels[:, None], labels.tolist())
    line = Line(AdaptiveBayes())
    for x, y in samples[:3000]:
        line.submit(x, y)
    assert (np.array(line.flush().prediction[1000:]) == labels[1000:3000]).mean() > 0.9
    for x, _ in samples[3000:]:
        line.submit(x)
    faded = (np.array(line.flush().prediction) == labels[3000:]).mean()
    assert faded > accuracy(taught(GaussianBayes(), samples[:3000]), samples[3000:]) - 0.02
    assert faded > accuracy(line.model, samples[3000:]) + 0.1


@pytest.mark.parametrize("kind", [AdaptiveBayes, GaussianBayes])
@pytest.mark.parametrize(
    ("name", "missing", "floor"),
    [("rice", 0, 0.92), ("dry_bean", 0, 0.91), ("dry_bean", 0.01, 0.9), ("dry_bean", 0.2, 0.89)],
)
def test_accuracy_on_real_grain(shared, kind, name, missing, floor):
    numbers, labels = recording(shared, name)
    numbers[np.random.default_rng(0).random(numbers.shape) < missing] = math.nan
    assert score(numbers, labels, kind, start=1) >= floor


def test_ten_glitches_cost_real_beans_next_to_nothing(shared):
    numbers, labels = recording(shared, "dry_bean")
    clean, rng = score(numbers, labels), np.random.default_rng(0)
    numbers[rng.integers(len(numbers), size=10), rng.integers(16, size=10)] = 1e9
    assert score(numbers, labels) > clean - 0.003
