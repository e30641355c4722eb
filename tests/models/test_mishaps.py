"""Weights that are all tiny, a fork in the middle of learning, and a stale cache."""

import os
import signal
import threading

import numpy as np
import pytest

from streambayes import AdaptiveBayes, GaussianBayes
from streambayes.compiled import jit
from streambayes.models.views.gaussians import shrinkage


def _two_classes(rows):
    labels = (np.arange(rows) % 3 == 0).astype(int)
    return np.random.default_rng(0).normal(size=(rows, 3)) + 4 * labels[:, None], labels


@pytest.mark.parametrize("covariance", ["full", "tied", "diagonal"])
@pytest.mark.parametrize("weight", [0.01, 1e-8, 1e-90])
def test_weights_that_are_all_tiny_give_the_answers_of_whole_ones(covariance, weight):
    numbers, labels = _two_classes(200)
    light, whole = GaussianBayes(covariance), GaussianBayes(covariance)
    light.learn_many(numbers, labels, weight)
    whole.learn_many(numbers, labels)
    queries = np.where(np.arange(600).reshape(200, 3) % 7, numbers, np.nan)
    assert light.predict_proba_many(queries) == pytest.approx(whole.predict_proba_many(queries), abs=1e-6)
    assert (light.merge(GaussianBayes(covariance)).predict_many(numbers) == labels).all()


def test_the_adaptive_model_survives_tiny_weights():
    numbers, labels = _two_classes(200)
    model = AdaptiveBayes()
    model.learn_many(numbers, labels, 1e-8)
    assert (model.predict_many(numbers) == labels).mean() > 0.98


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_that_forks_while_a_thread_learns_can_predict():
    numbers, labels = _two_classes(20_000)
    model, done = GaussianBayes(), threading.Event()
    model.learn_many(numbers, labels)

    def learn():
        while not done.wait(0.0001):
            model.learn_many(numbers, labels)

    learner = threading.Thread(target=learn)
    learner.start()
    try:
        for _ in range(5):
            done.wait(0.003)
            if (child := os.fork()) == 0:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(5)
                os._exit(int(model.predict_one({0: 4, 1: 4, 2: 4}) != 1 or sum(model.counts.values()) % 20_000 != 0))
            assert os.waitpid(child, 0)[1] == 0
    finally:
        done.set()
        learner.join()


def test_the_cache_notices_a_change_in_a_view(monkeypatch):
    before = jit._stamp("streambayes.models.kernels.engine")
    monkeypatch.setattr(shrinkage, "_SURE", 9.0)
    assert jit._stamp("streambayes.models.kernels.engine") != before
