"""The models are river classifiers."""

import copy
import pickle

import pandas as pd
import pytest
from river import base, checks, datasets, ensemble, evaluate, metrics, preprocessing

from streambayes import CategoricalBayes, GaussianBayes, load, save
from streambayes.models.kinds import restore_model
from tests.models.streams import MODELS, NUMERIC, chances, each, frozen, progressive, samples_for, taught

VARIANTS = MODELS | {
    "textbook": lambda: GaussianBayes(prior_strength=0),
    "forgetful": lambda: GaussianBayes(prior_strength=3, half_life=40),
    "forgetful tables": lambda: CategoricalBayes(alpha=0, half_life=40),
}


@each(VARIANTS)
def test_river_checks_pass_with_no_skips(make):
    assert not make()._unit_test_skips()
    checks.check_estimator(make())


@each(MODELS)
def test_river_batch_checks_really_reach_the_batch_methods(make, monkeypatch):
    """They return quietly on an AttributeError."""
    returned = []

    def watched(method):
        def call(*args, **kwargs):
            result = method(*args, **kwargs)
            returned.append(method.__name__)
            return result

        return call

    model = make()
    for name in ("learn_many", "predict_many", "predict_proba_many"):
        monkeypatch.setattr(type(model), name, watched(getattr(type(model), name)))
    for check in checks.yield_checks(model):
        if "_many_" in check.__name__:
            check(model.clone())
    assert isinstance(model, base.Classifier)
    # Three data sets, and five batches to learn from each.
    assert sorted(returned) == ["learn_many"] * 15 + ["predict_many"] * 3 + ["predict_proba_many"] * 3


@each(NUMERIC)
def test_a_pipeline_passes_samples_weights_and_batches(make):
    samples = samples_for(GaussianBayes(), 300)
    pipeline = preprocessing.StandardScaler() | make()
    for x, y in samples[:200]:
        pipeline.learn_one(x, y, w=2.0)
    frame, labels = pd.DataFrame([x for x, _ in samples[200:]]), pd.Series([y for _, y in samples[200:]])
    pipeline.learn_many(frame, labels)
    assert sum(pipeline[-1].counts.values()) == 500
    assert pipeline.predict_many(frame).tolist() == [pipeline.predict_one(x) for x, _ in samples[200:]]
    assert (pipeline.predict_proba_many(frame).idxmax(axis=1) == labels).mean() > 0.7
    assert "class 0" in pipeline.debug_one(samples[0][0])


@each(MODELS)
def test_a_bagging_ensemble_is_about_as_good_as_one_model(make):
    samples = samples_for(make(), 600)
    bagged = progressive(ensemble.BaggingClassifier(make(), n_models=4, seed=1), samples)
    assert bagged.mean() > progressive(make(), samples).mean() - 0.03 > 0.5


@each(MODELS)
def test_progressive_val_score_is_test_then_train(make):
    samples = list(datasets.Phishing().take(400))
    score = evaluate.progressive_val_score(samples, make(), metrics.Accuracy())
    assert score.get() == pytest.approx(progressive(make(), samples)[1:].mean())
    assert score.get() > 0.8
    assert evaluate.progressive_val_score(samples, make(), metrics.LogLoss(), delay=20).get() < 1.5


def through_a_file(model, folder):
    save(model, folder / "model")
    return load(folder / "model")


COPIES = {
    "pickle": lambda model, _: pickle.loads(pickle.dumps(model)),
    "deepcopy": lambda model, _: copy.deepcopy(model),
    "clone": lambda model, _: model.clone(include_attributes=True),
    "state": lambda model, _: restore_model(model.state()),
    "file": through_a_file,
}


@each(VARIANTS)
@pytest.mark.parametrize("copied", COPIES.values(), ids=COPIES)
def test_a_copy_goes_on_as_if_it_had_never_stopped(make, copied, tmp_path):
    samples = samples_for(make(), 150, missing=0.1) + samples_for(make(), 150, 1, 0.1, features=9, classes=9)
    unbroken, model = make(), make()
    for start, end in [(0, 0), (0, 1), (1, 77), (77, 160), (160, 300)]:
        original, before = model, frozen(model.state())
        model = copied(original, tmp_path)
        for x, y in samples[start:end]:
            assert model.predict_proba_one(x) == unbroken.predict_proba_one(x)
            model.learn_one(x, y)
            unbroken.learn_one(x, y)
        assert frozen(original.state()) == before
    assert frozen(model.state()) == frozen(unbroken.state())


@each(MODELS)
def test_a_plain_clone_has_learned_nothing(make):
    samples = samples_for(make(), 20)
    clone = taught(make(), samples).clone()
    assert chances(clone, samples[:1]) == [{}]
    assert clone.predict_one(samples[0][0]) is None


def test_a_clone_cannot_keep_statistics_that_were_gathered_under_other_settings():
    model = taught(GaussianBayes(), samples_for(GaussianBayes(), 20))
    assert model.clone({"covariance": "tied"}).covariance == "tied"
    assert model.clone({"covariance": "full"}, include_attributes=True).counts == model.counts
    with pytest.raises(ValueError, match="settings"):
        model.clone({"covariance": "tied"}, include_attributes=True)
