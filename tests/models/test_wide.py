"""Models of more than 64 numeric features, on simulated spectra and sensors."""

import math
import pickle

import numpy as np
import pytest

from streambayes import AdaptiveBayes, GaussianBayes, Line
from streambayes.formats.state import pack, unpack
from streambayes.migrations import Older
from streambayes.models.kinds import restore_model
from streambayes.models.views.factors.scoring import INFLATIONS
from tests.models.streams import accuracy, chances, frozen, named, paired, progressive, recording, taught


def spectra(rows, bands=200, classes=4, seed=0):
    """Brightness, slope and a few broad peaks vary far more than the classes differ."""
    rng, axis = np.random.default_rng(seed), np.linspace(0, 1, bands)
    peaks = np.exp(-(((axis - np.linspace(0.05, 0.95, 12)[:, None]) / 0.04) ** 2))
    labels = rng.integers(classes, size=rows)
    heights = rng.normal(size=(rows, 12)) * 0.002 + np.random.default_rng(1).normal(size=(classes, 12))[labels] * 0.003
    light = rng.normal(5, 1, (rows, 1)) + rng.normal(size=(rows, 1)) * axis * 0.3
    return light + heights @ peaks + rng.normal(0, 2e-4, (rows, bands)), labels.tolist()


def sensors(rows, features=100, telling=100, apart=3.0, classes=3, seed=0):
    rng = np.random.default_rng(seed)
    centres = np.zeros((classes, features))
    centres[:, :telling] = np.random.default_rng(1).normal(size=(classes, telling)) * apart / math.sqrt(telling)
    labels = rng.integers(classes, size=rows)
    return rng.normal(size=(rows, features)) + centres[labels], labels.tolist()


def score(numbers, labels, start, kind=AdaptiveBayes):
    return progressive(kind(), paired(numbers, labels))[start:].mean()


def test_few_spectra_are_enough_where_a_diagonal_fails():
    numbers, labels = spectra(120)
    assert score(numbers, labels, 40) > 0.93
    assert score(numbers, labels, 40, lambda: GaussianBayes("diagonal")) < 0.5


def test_the_default_prior_of_a_tied_gaussian_loosens_for_spectra_and_not_for_independent_sensors():
    for (numbers, labels), lead in ((spectra(120), 0.3), (sensors(120, 200), 0)):
        fixed = score(numbers, labels, 40, lambda: GaussianBayes("tied", prior_strength=2 + 200 / 4))
        assert score(numbers, labels, 40, lambda: GaussianBayes("tied")) >= fixed + lead


def test_a_spectrum_and_other_sensors_add_up():
    numbers, labels = spectra(400)
    grades = np.random.default_rng(2).integers(2, size=400)
    mass = np.random.default_rng(3).normal(size=(400, 3)) * 1e4 + 5e4 * grades[:, None]
    assert score(np.c_[numbers, mass], (2 * np.array(labels) + grades).tolist(), 200) > 0.95


@pytest.mark.parametrize(("telling", "lead"), [(300, -0.02), (6, 0.03)])
def test_independent_sensors_do_as_well_as_naive_bayes_and_better_if_few_tell(telling, lead):
    numbers, labels = sensors(500, 300, telling, apart=2.2)
    assert score(numbers, labels, 50) > score(numbers, labels, 50, lambda: GaussianBayes("diagonal")) + lead


@pytest.mark.parametrize("missing", [0, 0.4])
def test_distances_equal_those_of_the_dense_marginal(missing):
    numbers, labels = spectra(150, bands=70)
    model = taught(AdaptiveBayes(), paired(numbers, labels))
    view, stats = model._stats.factors, model._stats
    query = np.where(np.random.default_rng(0).random(70) < missing, math.nan, numbers[0] + 0.01)
    model.predict_proba_one(named(query))
    query = query[[int(stats.columns.names[column][1:]) for column in stats.sample.columns[:70]]]
    there = np.flatnonzero(~np.isnan(query))
    loadings = view.loadings[:, there]
    for code in range(4):
        white = (query[there] - view.means[code, there]) * view.whiteners[there]
        for candidate, inflation in enumerate(INFLATIONS):
            distance = white @ np.linalg.solve(np.eye(len(there)) + loadings.T @ loadings / inflation, white)
            expected = distance * view.counts[code] / (view.counts[code] + 1) / len(there)
            assert math.exp(view.logs[candidate, code]) == pytest.approx(expected, rel=1e-5)


def test_means_are_exact_and_the_covariance_is_close():
    numbers, labels = spectra(600, bands=80)
    model = taught(AdaptiveBayes(), paired(numbers, labels))
    means = np.array([numbers[np.array(labels) == label].mean(0) for label in range(4)])
    for label in range(4):
        assert model.means[label] == pytest.approx(named(means[label]), rel=1e-12)
    order = [int(name[1:]) for name in model.numeric_features]
    np.testing.assert_allclose(model.covariances[0], np.cov((numbers - means[labels])[:, order].T), rtol=0.05)


def test_units_do_not_matter():
    numbers, labels = spectra(200, bands=80)
    moved = numbers * 10.0 ** np.random.default_rng(0).integers(-30, 30, 80)
    plain, other = (taught(AdaptiveBayes(), paired(each, labels)[:150]) for each in (numbers, moved))
    for row in range(150, 200):
        expected = plain.predict_proba_one(named(numbers[row]))
        assert other.predict_proba_one(named(moved[row])) == pytest.approx(expected, abs=0.01)


def growing(rows=260, seed=0):
    """A line of 30 sensors, some absent, that gets 60 more after 100 samples."""
    numbers, labels = sensors(rows, 90, seed=seed, telling=90)
    numbers[:100, 30:] = math.nan
    numbers[np.random.default_rng(seed).random(numbers.shape) < 0.05] = math.nan
    return [({name: value for name, value in x.items() if value == value}, y) for x, y in paired(numbers, labels)]


def test_batches_predictions_and_restores_change_nothing():
    samples = growing()
    plain, restored, batched = taught(AdaptiveBayes(), samples), AdaptiveBayes(), AdaptiveBayes()
    for row, (x, y) in enumerate(samples):
        restored.predict_proba_one(samples[row // 2][0])
        restored.learn_one(x, y)
        if row % 20 < 2:
            restored = restore_model(unpack("model", pack("model", restored.state())))
    line = Line(batched)
    for x, y in samples:
        line.submit(x, y)
    line.flush()
    assert frozen(restored.state()) == frozen(plain.state())
    assert chances(batched, samples[-30:]) == chances(plain, samples[-30:])


def test_a_model_that_becomes_wide_keeps_what_it_knew_and_uses_the_new():
    numbers, labels = sensors(1300, 100, telling=20)
    more = np.random.default_rng(5).normal(size=(3, 80))[labels] * 0.4
    numbers[:, 20:] += more
    numbers[:800, 20:] = math.nan
    hits = progressive(AdaptiveBayes(), paired(numbers, labels))
    assert hits[800:860].mean() > hits[500:800].mean() - 0.06
    assert hits[1000:].mean() > 0.98


def test_a_model_stored_with_full_covariances_predicts_as_it_did_and_then_becomes_wide():
    samples = paired(*spectra(500, bands=80))
    old = AdaptiveBayes()
    old._stats.engine.factors, old._stats._dense = -1, 80  # As release 0.1.0 kept it.
    model = restore_model(taught(old, samples[:300]).state())
    assert chances(model, samples[300:320]) == chances(old, samples[300:320])
    model.learn_one(*samples[300])
    assert accuracy(model, samples[301:]) > 0.95
    assert model.means[0] == pytest.approx(taught(old, [samples[300]]).means[0])
    assert restore_model(model.state())._stats.steady.means.shape[1] == 64


def test_models_stored_with_full_covariances_merge():
    samples, halves = paired(*spectra(700, bands=120)), []
    for start in (0, 300):
        old = AdaptiveBayes()
        old._stats.engine.factors, old._stats._dense = -1, 120  # As release 0.1.0 kept it.
        state = taught(old, samples[start : start + 300]).state()
        state["statistics"]["views"]["trees"] = Older()
        halves.append(restore_model(state))
    merged = halves[0].merge(halves[1])
    sums = sum(half.counts[0] * half.means[0]["f100"] for half in halves)
    assert merged.means[0]["f100"] == pytest.approx(sums / merged.counts[0], rel=1e-9)
    assert np.mean([merged.novelty_one(x) > 0.99 for x, _ in samples[600:]]) < 0.05
    assert accuracy(taught(merged, samples[600:620]), samples[620:]) > 0.95


def test_ordinary_readings_are_not_novel_once_a_model_has_become_wide():
    numbers, labels = sensors(500, 65, telling=65)
    numbers[:400, 64] = math.nan
    samples = paired(numbers, labels)
    model = taught(AdaptiveBayes(), samples[:401])
    assert np.mean([model.novelty_one(x) > 0.99 for x, _ in samples[401:]]) < 0.05
    assert model.novelty_one(named(numbers[-1] * 10)) > 0.99


def test_sensors_are_learned_though_most_are_absent_from_each_reading():
    numbers, labels = sensors(1500, 200, telling=200)
    numbers[np.random.default_rng(2).random(numbers.shape) < 0.7] = math.nan
    assert score(numbers, labels, 1000) > score(numbers, labels, 1000, lambda: GaussianBayes("diagonal")) - 0.12


def test_a_narrow_model_of_more_samples_does_not_spoil_a_wide_one_in_a_merge():
    numbers, labels = sensors(900, 200, telling=200)
    wide = taught(AdaptiveBayes(), paired(numbers, labels)[:300])
    narrow = taught(AdaptiveBayes(), paired(numbers[:, :20], labels)[300:620])
    unseen = paired(numbers, labels)[620:]
    assert accuracy(narrow.merge(wide), unseen) > accuracy(wide, unseen) - 0.03


def test_half_of_the_sensors_may_be_absent():
    numbers, labels = sensors(900, apart=5)
    numbers[np.random.default_rng(0).random(numbers.shape) < 0.5] = math.nan
    assert score(numbers, labels, 400) > score(numbers, labels, 400, lambda: GaussianBayes("diagonal")) - 0.02


def test_a_dead_band_and_glitches_cost_little():
    numbers, labels = spectra(500)
    numbers[200:, 50:70] = math.nan
    numbers[[2, 100, 250, 400], [7, 90, 120, 150]] = 1e9
    assert score(numbers, labels, 200) > 0.95


def test_it_follows_classes_that_change_places_and_a_sensor_that_jumps():
    numbers, labels = sensors(1600, apart=5)
    swapped = labels[:800] + [(label + 1) % 3 for label in labels[800:]]
    assert score(numbers, swapped, 1100) > 0.95
    numbers[800:, :10] += 1e6
    assert score(numbers, labels, 1100) > 0.95


def test_a_new_peak_is_novel_and_ordinary_spectra_are_not():
    numbers, labels = spectra(700)
    model = taught(AdaptiveBayes(), paired(numbers, labels)[:500])
    ordinary = np.array([model.novelty_one(named(row)) for row in numbers[500:]])
    assert 0.3 < ordinary.mean() < 0.7 and (ordinary > 0.99).mean() < 0.04
    numbers[:, 101:104] += 0.005
    assert min(model.novelty_one(named(row)) for row in numbers[500:550]) > 0.95


@pytest.mark.parametrize("make", [spectra, lambda rows: sensors(rows, apart=2.5)])
def test_merged_halves_predict_like_the_whole(make):
    samples = paired(*make(900))
    first, second = [s for s in samples[:300] if s[1] != 0], samples[300:600]
    merged, whole = (
        taught(AdaptiveBayes(), first).merge(taught(AdaptiveBayes(), second)),
        taught(AdaptiveBayes(), first + second),
    )
    for label, mean in whole.means.items():
        assert merged.means[label] == pytest.approx(mean, rel=1e-9)
    assert accuracy(pickle.loads(pickle.dumps(merged)), samples[600:]) > accuracy(whole, samples[600:]) - 0.03
    assert progressive(merged, samples[600:]).mean() > progressive(whole, samples[600:]).mean() - 0.03


def test_an_empty_model_adds_nothing():
    samples = paired(*spectra(400))
    model = taught(AdaptiveBayes(), samples[:300])
    for merged in (model.merge(AdaptiveBayes()), AdaptiveBayes().merge(model), model.merge(model, model)):
        assert merged.means[0] == pytest.approx(model.means[0])
        assert accuracy(merged, samples[300:]) >= accuracy(model, samples[300:]) - 0.02


def test_two_narrow_models_merge_into_a_wide_one():
    numbers, labels = sensors(900, 80, telling=80)
    left, right = numbers.copy(), numbers.copy()
    left[:, 40:] = right[:, :40] = math.nan
    first, second = (taught(AdaptiveBayes(), paired(part, labels)[:600]) for part in (left, right))
    unseen = paired(numbers, labels)[600:]
    assert accuracy(first.merge(second), unseen) > max(accuracy(first, unseen), accuracy(second, unseen))


def test_a_prediction_is_explained_by_the_sensor_that_tells():
    numbers, labels = sensors(400, telling=1, apart=8, classes=2)
    model = taught(AdaptiveBayes(), paired(numbers, labels))
    assert next(iter(model.importances)) == "f0"
    assert model.trust["factors"] > 0.3
    assert model.debug_one(named(numbers[0])).split("\n\n")[-1].splitlines()[1].startswith("f0 ")


@pytest.mark.parametrize(("row", "code"), [(0, 65535), (3, -9999), (1, 9.9e37)])
def test_an_early_row_of_error_codes_is_not_learned(row, code):
    numbers, labels = spectra(12)
    gap, glitch = numbers.copy(), numbers.copy()
    gap[row], glitch[row] = np.nan, code
    means = [taught(AdaptiveBayes(), paired(each, labels)).means for each in (gap, glitch)]
    assert means[0] == means[1]


@pytest.mark.parametrize(("name", "floor"), [("milk_powder", 0.91), ("strawberry", 0.96)])
def test_accuracy_on_real_spectra(shared, name, floor):
    assert score(*recording(shared, name), 1) >= floor
