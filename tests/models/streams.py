"""Seeded samples, and the comparisons that the models' tests share."""

import csv
import math
from functools import partial

import numpy as np
import pytest

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes
from tests.models import naive

COVARIANCES = ["full", "diagonal", "tied"]
NUMERIC = {name: partial(GaussianBayes, name) for name in COVARIANCES} | {"adaptive": AdaptiveBayes}
MODELS = NUMERIC | {"categorical": CategoricalBayes}
SIZES = [(1, 2), (2, 3), (7, 2), (8, 8), (9, 9), (16, 3), (17, 17), (25, 2)]
"""Features and classes on both sides of the kernels' eight lanes."""


def each(makers):
    return pytest.mark.parametrize("make", makers.values(), ids=makers)


def blobs(rows, features, classes, seed=0, apart=1.0):
    """Classes with their own means and correlations, as numbers, labels and weights."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(0, apart / math.sqrt(features), (classes, features))
    shapes = np.eye(features) + rng.normal(0, 0.3 / math.sqrt(features), (classes, features, features))
    codes = rng.permutation(np.arange(rows) % classes)
    numbers = centres[codes] + np.einsum("rij,rj->ri", shapes[codes], rng.normal(size=(rows, features)))
    return numbers, [f"class {code}" for code in codes], rng.uniform(0.2, 3, rows)


def named(row):
    return {f"f{column}": number for column, number in enumerate(np.asarray(row).tolist())}


def paired(numbers, labels):
    return list(zip(map(named, numbers), labels, strict=True))


def samples_for(model, rows, seed=0, missing=0.0, features=3, classes=3):
    """Numbers, categories or both, whichever the model takes. A missing value is an absent key."""
    numbers, labels, _ = blobs(rows, 2 * features, classes, seed, apart=3)
    rng = np.random.default_rng(seed)
    samples = []
    for row, label in zip(numbers, labels, strict=True):
        x = named(row[:features]) if model.takes_numbers else {}
        if model.takes_categories:
            x |= {f"c{column}": f"grade {round(number)}" for column, number in enumerate(row[features:])}
        samples.append(({name: value for name, value in x.items() if rng.random() >= missing}, label))
    return samples


def recording(shared, name):
    """A public data set of numbers, shuffled."""
    with (shared / "data" / f"{name}.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    rows = [rows[row] for row in np.random.default_rng(0).permutation(len(rows))]
    return np.array([row[:-1] for row in rows], float), [row[-1] for row in rows]


def taught(model, samples, weights=None):
    for row, (x, y) in enumerate(samples):
        model.learn_one(x, y, 1.0 if weights is None else weights[row])
    return model


def progressive(model, samples):
    """Whether each prediction, made before its sample is learned, is right."""
    hits = []
    for x, y in samples:
        hits.append(model.predict_one(x) == y)
        model.learn_one(x, y)
    return np.array(hits)


def accuracy(model, samples):
    return np.mean([model.predict_one(x) == y for x, y in samples])


def chances(model, samples):
    return [model.predict_proba_one(x) for x, _ in samples]


def frozen(state):
    """A state that compares bit for bit with `==`."""
    if isinstance(state, dict):
        return {key: frozen(value) for key, value in state.items()}
    if isinstance(state, list):
        return [frozen(value) for value in state]
    if isinstance(state, np.ndarray):
        return state.shape, state.tobytes()
    return state.hex() if isinstance(state, float) else state


def assert_sound(found):
    assert all(0 <= chance <= 1 for chance in found.values()), found
    assert math.isclose(sum(found.values()), 1, abs_tol=1e-12), found


def assert_statistics(model, numbers, labels, weights, covariance="full"):
    counts, means, covariances = naive.statistics(numbers, labels, weights, covariance)
    order = [int(name[1:]) for name in model.numeric_features]
    assert sorted(order) == list(range(numbers.shape[1]))
    assert model.counts == pytest.approx(counts, rel=1e-10)
    found_means, found_covariances, scatters = model.means, model.covariances, model.scatters
    for label in counts:
        assert found_means[label] == pytest.approx(named(means[label]), rel=1e-10, abs=1e-12)
        expected = covariances[label][np.ix_(order, order)]
        np.testing.assert_allclose(found_covariances[label], expected, rtol=1e-9, atol=1e-11)
        np.testing.assert_allclose(scatters[label], expected * counts[label], rtol=1e-9, atol=1e-8)


def assert_tables(model, samples, weights):
    tables, counts = naive.tables(samples, weights)
    found = model.tables
    assert model.counts == pytest.approx(counts, rel=1e-10)
    assert found.keys() == {name for name in tables if name.startswith("c")}
    for name in found:
        for label in counts:
            assert found[name][label] == pytest.approx(tables[name][label], rel=1e-9)
