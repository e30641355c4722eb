"""What a line learns from readings that have no label."""

import pickle

import numpy as np
import pytest

from streambayes import AdaptiveBayes, GaussianBayes, Line
from streambayes.line.playback import Playback
from streambayes.line.readings import Coded, Readings
from tests.line.streams import frozen

NAMES = [f"band {number}" for number in range(6)]
MIXING = np.eye(6) + np.random.default_rng(0).normal(size=(6, 6)) * 0.3


def grains(rows, seed, every=100):
    rng = np.random.default_rng(seed)
    codes = rng.integers(2, size=rows)
    labels = np.where(np.arange(rows) % every == every - 1, codes, -1)
    return Readings(NAMES, rng.normal(size=(rows, 6)) @ MIXING + 3 * codes[:, None], {}, Coded(labels, ["a", "b"]))


def started(kind=AdaptiveBayes, seed=0):
    """A line and a bare model that have learned the same first labels."""
    lines = [Line(kind()), Line(kind())]
    for line in lines:
        Playback(line, train=30).push(grains(30, seed, every=1))
    return lines[0], lines[1].model


def play(line, bare, readings):
    Playback(line).push(readings)
    for row in np.flatnonzero(readings.labels.codes >= 0):
        bare.learn_one(dict(zip(NAMES, readings.numbers[row], strict=True)), "ab"[readings.labels.codes[row]])


def test_they_bring_the_covariances_nearer_the_truth():
    errors = np.zeros(2)
    for seed in range(4):
        line, bare = started(seed=seed)
        play(line, bare, grains(4000, seed + 10))
        errors += [np.linalg.norm(model.covariances["a"] - MIXING.T @ MIXING) for model in (line.model, bare)]
    assert errors[0] < 0.7 * errors[1]


@pytest.mark.parametrize(("kind", "every"), [(GaussianBayes, 100), (AdaptiveBayes, 2)])
def test_a_textbook_model_and_one_with_many_labels_learn_only_their_labels(kind, every):
    line, bare = started(kind)
    play(line, bare, grains(2000, 1, every))
    assert line.model.means["a"] == pytest.approx(bare.means["a"])


def test_without_labels_the_model_does_not_change():
    line, _ = started()
    before = frozen(line.model.state())
    Playback(line).push(grains(2000, 1, every=5000))
    assert frozen(line.model.state()) == before


@pytest.mark.parametrize("fault", ["stuck", "stones"])
def test_a_stuck_sensor_and_foreign_objects_are_not_learned(fault):
    line, bare = started()
    play(line, bare, grains(1500, 1))
    readings = grains(2000, 2)
    if fault == "stuck":
        readings.numbers[:, 0] = 1.5
        readings.numbers[readings.labels.codes >= 0, 0] = np.nan
    else:
        readings.numbers[4::35] -= 15
        readings.labels.codes[4::35] = -1
    play(line, bare, readings)
    assert abs(line.model.means["a"]["band 0"]) < 0.35
    assert line.model.covariances["a"][0, 0] < 1.5 * (MIXING.T @ MIXING)[0, 0]


def test_a_restore_changes_nothing():
    line, _ = started()
    Playback(line).push(grains(950, 1))
    twin = pickle.loads(pickle.dumps(line))
    assert list(Playback(line).push(grains(900, 2))) == list(Playback(twin).push(grains(900, 2)))
    assert frozen(twin.state()) == frozen(line.state())
