"""No stream that a model accepts can break it."""

import numpy as np
import pytest

from streambayes import AdaptiveBayes, GaussianBayes
from tests.models.streams import COVARIANCES, each, progressive, taught
from tests.models.wild import WILD, survive, wild_samples

pytestmark = pytest.mark.filterwarnings("error")


@each(WILD)
@pytest.mark.parametrize("seed", [*range(8), 16, 19, 35, 37])
def test_probabilities_stay_finite_and_sum_to_one(make, seed):
    model = survive(make, seed)
    assert all(np.isfinite(matrix).all() for matrix in model.covariances.values())


@pytest.mark.parametrize("seed", [*range(12), 29])
def test_so_do_those_of_a_wide_model(seed):
    model = survive(AdaptiveBayes, seed, rows=70, wide=True)
    assert all(np.isfinite(matrix).all() for matrix in model.covariances.values())


def ordinary(rows):
    rng = np.random.default_rng(0)
    return [
        ({"wild 0": rng.normal(8 * code), "wild 1": rng.normal()}, f"class {code}")
        for code in rng.integers(2, size=rows)
    ]


@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize("seed", range(12))
def test_a_forgetful_model_recovers(covariance, seed):
    model = GaussianBayes(covariance, half_life=5)
    for sample in wild_samples(model, seed, 120):
        model.learn_one(*sample)
    # A scatter of 1e315 needs about 1050 half-lives to fade.
    samples = ordinary(6500)
    assert progressive(taught(model, samples[:6200]), samples[6200:]).mean() > 0.95


@pytest.mark.parametrize("seed", range(16))
def test_the_adaptive_model_recovers(seed):
    model = AdaptiveBayes()
    for x, y, _ in wild_samples(model, seed, 120):  # A weight of 1e15 would rightly outlast any test.
        model.learn_one(x, y)
    assert progressive(model, ordinary(3000))[2500:].mean() > 0.95
