"""A model depends on what it has learned, and on nothing else."""

import random
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest

from streambayes.models.kinds import restore_model
from tests.models.streams import MODELS, assert_sound, chances, each, frozen, samples_for, taught


def growing(model):
    return samples_for(model, 100, missing=0.1) + samples_for(model, 200, 1, 0.1, features=9, classes=9)


@each(MODELS)
def test_looking_changes_nothing(make):
    samples = growing(make())
    watched, rng = make(), random.Random(0)
    looks = [
        watched.predict_one,
        watched.debug_one,
        getattr(watched, "novelty_one", watched.predict_proba_one),
        lambda x: watched.predict_many(pd.DataFrame([x, x])),
        lambda x: (watched.means, watched.tables, watched.importances, watched.trust, watched.merge(watched)),
    ]
    for x, y in samples:
        rng.choice(looks)(rng.choice([x, x, {}, rng.choice(samples)[0]]))
        watched.learn_one(x, y)
    assert frozen(watched.state()) == frozen(taught(make(), samples).state())


@each(MODELS)
def test_the_order_and_kind_of_a_mapping_do_not_matter(make):
    plain, other, rng = make(), make(), random.Random(0)
    for x, y in growing(plain):
        shuffled = {name: np.array(value)[()] for name, value in rng.sample(list(x.items()), len(x))}
        given = rng.choice([shuffled, MappingProxyType(shuffled), defaultdict(float, shuffled)])
        assert other.predict_proba_one(given) == plain.predict_proba_one(x)
        plain.learn_one(x, y)
        other.learn_one(given, np.str_(y))
        assert given == x
    assert other.debug_one(pd.Series(x)) == plain.debug_one(x)
    assert {type(label) for label in other.classes} == {str}


@each(MODELS)
def test_registering_features_and_classes_ahead_changes_no_prediction(make):
    plain, early = make(), make()
    samples = growing(plain)
    for name, value in reversed({name: value for x, _ in samples for name, value in x.items()}.items()):
        column = early.columns.add(name, isinstance(value, str))
        if isinstance(value, str):
            early.columns.code(column, "never learned")
    for label in [*dict.fromkeys(y for _, y in samples), "never learned"]:
        early.label_code(label)
    for x, y in samples:
        assert early.predict_proba_one(x) == plain.predict_proba_one(x)
        plain.learn_one(x, y)
        early.learn_one(x, y)
    frame = pd.DataFrame([x for x, _ in samples])
    assert early.predict_proba_many(frame).equals(plain.predict_proba_many(frame))
    assert (early.means, early.tables) == (plain.means, plain.tables)
    assert chances(early.merge(early), samples[:5]) == chances(plain.merge(plain), samples[:5])


@each(MODELS)
def test_what_is_read_is_a_copy(make):
    samples = samples_for(make(), 30)
    model = taught(make(), samples)
    before = frozen(model.state())
    for matrix in (*model.covariances.values(), *model.scatters.values()):
        matrix[:] = 0
    for found in (model.classes, model.features, model.counts, model.predict_proba_one(samples[0][0])):
        found.clear()
    state = model.state()
    assert frozen(state) == before
    taught(model, samples)
    assert frozen(state) == before


@pytest.fixture
def threads():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(4) as pool:
        yield pool
    sys.setswitchinterval(usual)


@each(MODELS)
def test_threads_that_predict_get_their_own_answers(make, threads):
    samples = samples_for(make(), 300, missing=0.1)
    model, frame = taught(make(), samples), pd.DataFrame([x for x, _ in samples])
    expected = chances(model, samples)

    def predict(turn):
        return chances(model, samples) if turn % 2 else model.predict_proba_many(frame).to_dict("records")

    assert all(found == expected for found in threads.map(predict, range(12)))


@each(MODELS)
def test_threads_may_read_a_model_that_others_teach(make, threads):
    model = taught(make(), samples_for(make(), 10))
    parts = [samples_for(model, 300, size, features=size, classes=2 * size) for size in (3, 9, 17)]
    frame = pd.DataFrame([x for x, _ in parts[0][:5]])

    def teach():
        for part in parts:
            taught(model, part)
            model.learn_many(pd.DataFrame([x for x, _ in part]), [y for _, y in part])

    teachers = [threads.submit(teach) for _ in range(2)]
    while not all(teacher.done() for teacher in teachers):
        assert_sound(model.predict_proba_one(parts[0][0][0]))
        assert_sound(model.predict_proba_many(frame).iloc[0].to_dict())
        assert_sound(restore_model(model.merge(model).state()).predict_proba_one({}))
        assert_sound(model.importances)
        assert all(np.isfinite(scatter).all() for scatter in model.scatters.values())
        assert model.means or model.tables
    for teacher in teachers:
        teacher.result()
    assert sum(model.counts.values()) == 10 + 4 * 900
