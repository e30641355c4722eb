"""A bare model that is trained on a stream in time order, and then only predicts."""

import numpy as np
import pytest

from streambayes import AdaptiveBayes, GaussianBayes
from tests.models.streams import frozen


def _slow_stream(rows):
    """Sensors that wander slowly, and labels in long runs that the first sensor only hints at."""
    random = np.random.default_rng(0)
    walks = np.zeros((rows, 5))
    for row in range(1, rows):
        walks[row] = 0.995 * walks[row - 1] + 0.1 * random.normal(size=5)
    return walks[:, :4], (walks[:, 0] + 0.8 * walks[:, 4] > 0).astype(int)


def test_a_holdout_is_about_as_good_as_with_one_gaussian():
    numbers, labels = _slow_stream(16_000)
    means = []
    for model in (AdaptiveBayes(), GaussianBayes()):
        found = []
        for cut in range(0, 12_000, 1000):
            model.learn_many(numbers[cut : cut + 1000], labels[cut : cut + 1000])
            found.append(np.mean(model.predict_many(numbers[cut + 1000 :]) == labels[cut + 1000 :]))
        means.append(np.mean(found))
    assert means[0] > means[1] - 0.01


def test_the_next_reading_still_follows_the_last_label_and_predicting_changes_nothing():
    numbers, labels = _slow_stream(3000)
    model, right = AdaptiveBayes(), []
    for row, label in zip(numbers.tolist(), labels, strict=True):
        right.append(model.predict_one(dict(enumerate(row))) == label)
        model.learn_one(dict(enumerate(row)), label)
    before = frozen(model.state())
    many = model.predict_proba_many(numbers[::100])
    assert [list(model.predict_proba_one(dict(enumerate(row))).values()) for row in numbers[::100]] == pytest.approx(
        many
    )
    assert np.mean(right) > 0.93 and frozen(model.state()) == before
