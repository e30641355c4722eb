"""A line goes on sorting when its sensors fail. All readings are simulated."""

import copy
import functools
import random

import numpy as np
import pytest

from benchmarks.harness import simulated
from streambayes import AdaptiveBayes, GaussianBayes, Line, LineSettings
from streambayes.formats.state import pack, unpack
from streambayes.line.health.faults.densities import FREEDOM, Densities
from streambayes.line.health.repairer import Repairer
from streambayes.line.health.repairs import NEVER
from streambayes.line.playback import Playback
from streambayes.line.readings import Coded, Readings
from tests.line.streams import frozen

LEARNED, PLAYED, SETTLED = 3000, 1200, 300


@functools.cache
def stream(features=10):
    """Four classes. The sensors measure six properties between them, so each is checked by the others."""
    hidden, labels = simulated(LEARNED + 6000, 6, 4, seed=3)
    noise = np.random.default_rng(0)
    numbers = hidden @ noise.normal(size=(6, features)) + 0.3 * noise.normal(size=(len(labels), features)) + 30
    return numbers, labels


def push(line, numbers, labels=None, **timing):
    codes = np.full(len(numbers), -1) if labels is None else labels
    names = [f"f{column}" for column in range(numbers.shape[1])]
    playback = Playback(line, **timing)
    answers = playback.push(Readings(names, numbers, {}, Coded(codes, [0, 1, 2, 3])))
    playback.finish()
    return answers


@functools.cache
def _trained(kind, features):
    line = Line(kind())
    push(line, *(part[:LEARNED] for part in stream(features)))
    return line


def trained(kind=AdaptiveBayes, features=10):
    return copy.deepcopy(_trained(kind, features))


def later(start=0, count=PLAYED, features=10):
    return (part[LEARNED + start :][:count].copy() for part in stream(features))


def accuracy(answers, labels, start=SETTLED):
    return np.mean(np.array(answers.prediction[start:]) == labels[start:])


def kinds(line):
    return [(alarm["kind"], alarm["feature"]) for alarm in line.watch.alarms if alarm["kind"].startswith(("s", "c"))]


def spoil(numbers, column, fault):
    values, spread = numbers[:, column], stream()[0][:, column].std()
    noise = np.random.default_rng(column).normal(size=len(values))
    spoiled = {
        "stuck": values[0],
        "code": -9999,
        "dead": np.nan,
        "shifted": values + spread,
        "noisy": values + spread * noise,
    }
    numbers[:, column] = spoiled[fault]


FAULTS = {"stuck": "stuck", "code": "stuck", "dead": "missing", "shifted": "shifted", "noisy": "noisy"}


@pytest.mark.parametrize("kind", [AdaptiveBayes, GaussianBayes])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_sensor_is_left_out_and_taken_back(kind, fault):
    numbers, labels = later()
    clean = accuracy(push(trained(kind), numbers), labels)
    spoil(numbers, 4, fault)
    line = trained(kind)
    answers = push(line, numbers)
    assert set(answers.left_out[SETTLED:]) == {("f4",)}
    assert accuracy(answers, labels) > clean - 0.02
    assert kinds(line) == [(f"sensor_{FAULTS[fault]}", "f4")]
    message = next(alarm["message"] for alarm in line.watch.alarms if alarm["feature"])
    assert "left out" in message and float(message.split("Expected accuracy: ")[1].split()[0]) == pytest.approx(
        100 * clean, abs=6
    )

    assert push(line, next(later(PLAYED))).left_out[-1] == ()
    assert not [key for key in line.watch.log.active if key[1]]


def test_three_faults_at_once():
    numbers, _labels = later()
    for column, fault in [(1, "shifted"), (5, "noisy"), (8, "stuck")]:
        spoil(numbers, column, fault)
    assert set(push(trained(), numbers).left_out[SETTLED:]) == {("f1", "f5", "f8")}


@pytest.mark.parametrize("delay", [0, 400])
@pytest.mark.parametrize("fault", ["code", "shifted", "noisy"])
def test_what_was_learned_survives_a_fault_with_labels(fault, delay):
    numbers, labels = later(count=600)
    spoil(numbers[:200], 4, fault)
    line = trained()
    before = line.model.covariances[0][4, 4], line.model.means[0]["f4"]
    push(line, numbers, labels, delay=delay)
    assert (line.model.covariances[0][4, 4], line.model.means[0]["f4"]) == pytest.approx(before, rel=0.08)
    numbers, labels = later(600)
    answers = push(line, numbers)
    assert accuracy(answers, labels, 0) > accuracy(push(trained(), numbers), labels, 0) - 0.01
    assert np.mean(answers.foreign) < 0.01 and answers.left_out[-1] == ()


SHIFTS = {
    "lamp": lambda rows: 0.8 * rows,
    "offsets": lambda rows: rows + np.random.default_rng(1).normal(size=rows.shape[1]),
    "camera": lambda rows: (
        rows * np.linspace(0.7, 1.4, rows.shape[1]) + np.random.default_rng(2).normal(size=rows.shape[1])
    ),
}


@pytest.mark.parametrize("shift", SHIFTS.values(), ids=list(SHIFTS))
def test_a_shift_of_all_sensors_is_corrected_with_no_labels_until_it_ends(shift):
    numbers, labels = later()
    clean, line = accuracy(push(trained(), numbers), labels), trained()
    answers = push(line, shift(numbers))
    assert accuracy(answers, labels) > clean - 0.02 and set(answers.left_out[SETTLED:]) == {()}
    assert ("shift_corrected", None) in line.watch.log.active
    assert accuracy(push(line, numbers), labels) == clean
    assert ("shift_corrected", None) not in line.watch.log.active


@pytest.mark.parametrize("delay", [0, 300])
def test_labels_confirm_a_correction_and_the_model_adopts_it(delay):
    numbers, labels = later(count=2400)
    clean, line, shifted = accuracy(push(trained(), numbers), labels, 1200), trained(), SHIFTS["camera"](numbers)
    push(line, shifted[:1200], np.where(np.arange(1200) % 5 == 0, labels[:1200], -1), delay=delay)
    [alarm] = [alarm for alarm in line.watch.alarms if alarm["kind"] == "shift_corrected"]
    assert "adopted" in alarm["outcome"]
    bare = copy.deepcopy(line.model)
    assert np.mean(bare.predict_many(shifted[1200:]) == labels[1200:]) > clean - 0.03
    assert list(bare.means[0].values()) == pytest.approx(shifted[labels == 0].mean(0), abs=1)

    merged = bare.merge(trained().model, common=trained().model)
    assert np.mean(merged.predict_many(shifted[1200:]) == labels[1200:]) > clean - 0.04
    stranger = Line()
    push(stranger, shifted, labels)
    with pytest.raises(ValueError, match="different units"):
        bare.merge(stranger.model)


def test_labels_that_contradict_a_correction_end_it():
    numbers, labels = later()
    line, shifted = trained(), SHIFTS["offsets"](numbers)
    push(line, shifted[:400])
    push(line, shifted[400:], (labels[400:] + 1) % 4)
    assert "contradict" in next(alarm for alarm in line.watch.alarms if alarm["kind"] == "shift_corrected")["outcome"]


@pytest.mark.parametrize("fault", ["shifted", "code", "stuck"])
@pytest.mark.parametrize("start", [0, 40, 80])
def test_a_loaded_model_needs_no_healthy_readings_first(fault, start):
    numbers, _ = later()
    spoil(numbers[start:], 4, fault)
    assert set(push(Line(trained().model), numbers).left_out[start + SETTLED :]) == {("f4",)}


def test_missing_values_neither_hide_a_fault_nor_make_one():
    numbers, _ = later()
    spoil(numbers[600:], 4, "shifted")
    numbers[np.random.default_rng(0).random(numbers.shape) < 0.15] = np.nan
    left_out = push(trained(), numbers).left_out
    assert set(left_out[:600]) == {()} and set(left_out[900:]) == {("f4",)}


@pytest.mark.parametrize("fault", ["one", "lamp"])
def test_wide_readings_are_checked_too(fault):
    numbers, labels = later(count=700, features=150)
    clean = accuracy(push(trained(features=150), numbers), labels)
    if fault == "one":
        numbers[:, 77] += 3 * numbers[:, 77].std()
    answers = push(trained(features=150), numbers if fault == "one" else 0.9 * numbers)
    assert answers.left_out[-1] == (("f77",) if fault == "one" else ()) and accuracy(answers, labels) > clean - 0.03


@pytest.mark.parametrize("share", [0.05, 0.3])
def test_odd_items_among_ordinary_ones_are_no_fault(share):
    numbers, _ = later()
    stones = np.random.default_rng(0).random(len(numbers)) < share
    numbers[stones, 4] += 40
    line = trained()
    answers = push(line, numbers)
    assert set(answers.left_out) == {()} and np.array(answers.foreign)[stones].all()


def test_a_short_burst_of_odd_items_is_no_fault():
    numbers, _ = later()
    numbers[100:140, 4] += 40
    answers = push(trained(), numbers)
    assert set(answers.left_out) == {()} and all(answers.foreign[100:140])


@pytest.mark.parametrize("label", range(4))
def test_a_run_of_one_class_is_no_fault(label):
    numbers, labels = later(count=6000)
    line = trained()
    assert set(push(line, numbers[labels == label]).left_out) == {()} and kinds(line) == []


def test_a_new_class_that_differs_in_one_sensor_is_learned_from_late_labels():
    numbers, labels = later(count=2400)
    numbers, line = numbers[labels == 0], trained()
    numbers[:, 4] += 40
    names = [f"f{column}" for column in range(10)]
    for row, values in enumerate(numbers.tolist()):
        line.submit(dict(zip(names, values, strict=True)), id=row)
        if row >= 200:
            line.submit_label(row - 200, "new")
    answers = line.flush()
    assert answers.left_out[150] == ("f4",) and (answers.left_out[-1], answers.prediction[-1]) == ((), "new")


def metal_line(**settings):
    draw, line = random.Random(0), Line(settings=LineSettings(**settings))
    for row in range(2000):
        line.submit(item(draw, row % 100 == 50), "metal" if row % 100 == 50 else "good")
    line.flush()
    return draw, line


def item(draw, metal):
    return {"detector": draw.gauss(300, 30) if metal else draw.gauss(), "size": draw.gauss(10, 1), "hue": draw.gauss()}


@pytest.mark.parametrize("fallback", ["reject", None])
@pytest.mark.parametrize("value", [0.0, None])
def test_without_its_only_sensor_a_class_is_lost_and_items_go_to_the_fallback(value, fallback):
    draw, line = metal_line(fallback=fallback)
    answers = [line.classify(item(draw, False) | {"detector": value}) for _ in range(100)]
    expected = ("reject", "blind") if fallback else ("good", "prediction")
    assert {(answer.decision, answer.reason) for answer in answers[20:]} == {expected}
    assert "metal cannot be told" in line.watch.log.active["class_lost", None]["message"]
    assert [line.classify(item(draw, False)) for _ in range(200)][-1].decision == "good"
    assert not line.watch.log.active


@pytest.mark.parametrize("fallback", ["reject", None])
@pytest.mark.parametrize("shift", [1, 600])
def test_a_shifted_metal_detector_never_lets_metal_through(shift, fallback):
    draw, line = metal_line(fallback=fallback)
    items = [item(draw, row % 20 == 0) for row in range(800)]
    decisions = [line.classify(x | {"detector": x["detector"] + shift}).decision for x in items]
    assert "good" not in decisions[::20] and ("sensor_shifted", "detector") in line.watch.log.active
    assert decisions.count("good") == (760 if shift == 1 else 0)


def test_a_single_gap_in_an_essential_sensor_goes_to_the_fallback():
    draw, line = metal_line(fallback="reject")
    for each in (line, Line(line.model, line.settings)):
        assert each.classify(item(draw, True) | {"detector": None}).reason == "blind"
        assert each.classify(item(draw, False) | {"hue": None}).decision == "good"


def test_an_essential_category_that_turns_into_an_error_is_dead():
    draw, line = random.Random(0), Line(settings=LineSettings(fallback="reject"))
    for metal in (draw.random() < 0.2 for _ in range(500)):
        line.submit({"size": draw.gauss(), "flag": "yes" if metal else "no"}, "metal" if metal else "good")
    answer = [line.classify({"size": draw.gauss(), "flag": "ERR"}) for _ in range(300)][-1]
    assert (answer.reason, answer.left_out) == ("blind", ("flag",))


def test_an_error_code_that_comes_and_goes_counts_as_missing():
    numbers, labels = later()
    clean, line = accuracy(push(trained(), numbers), labels), trained()
    numbers[np.random.default_rng(0).random(len(numbers)) < 0.3, 4] = 0
    assert accuracy(push(line, numbers), labels) > clean - 0.01
    assert kinds(line) == [("sensor_error_code", "f4")]
    push(line, next(later(PLAYED)))
    assert ("sensor_error_code", "f4") not in line.watch.log.active


def test_a_class_that_reads_zero_ends_that_error_code():
    (numbers, labels), line = later(), trained()
    new = np.random.default_rng(0).random(len(numbers)) < 0.3
    numbers[new, 4], labels[new] = 0, 4
    playback = Playback(line, delay=300)
    answers = playback.push(Readings([f"f{n}" for n in range(10)], numbers, {}, Coded(labels, [0, 1, 2, 3, 4])))
    assert np.isnan(line.watch.checks.repairs.columns["code"]).all()
    assert np.mean(np.array(answers.prediction)[new][-100:] == 4) > 0.95


@pytest.mark.parametrize("name, timing", [("occupancy", {"delay": 500}), ("electricity", {"train": 20390})])
def test_slow_real_sensors_get_no_harmful_repair(shared, monkeypatch, name, timing):
    rows = np.genfromtxt(shared / "data" / f"{name}.csv", str, delimiter=",")[:, int(name == "occupancy") :]

    def scored():
        playback = Playback(Line(), **timing)
        classes, codes = np.unique(rows[1:, -1], return_inverse=True)
        playback.push(Readings(rows[0, :-1].tolist(), rows[1:, :-1].astype(float), {}, Coded(codes, classes.tolist())))
        playback.finish()
        return playback.line.scores()["accuracy"]

    repaired = scored()
    monkeypatch.setattr(Repairer, "review", lambda repairer, _: setattr(repairer._repairs, "due", NEVER))
    assert repaired > scored() - 0.005


def test_a_frozen_line_corrects_but_does_not_adopt():
    numbers, labels = later()
    line = trained()
    line.freeze()
    before = frozen(line.model.state())
    push(line, SHIFTS["lamp"](numbers), labels)
    assert ("shift_corrected", None) in line.watch.log.active and frozen(line.model.state()) == before


def test_a_sensor_stays_out_until_a_class_that_came_during_its_fault_has_learned_it():
    numbers, labels = later(count=2400)
    line, early = Line(), stream()[1][:LEARNED] < 3
    push(line, *(part[:LEARNED][early] for part in stream()))
    spoil(numbers[:800], 4, "stuck")
    push(line, numbers[:800], np.where(np.arange(800) < 50, -1, labels[:800]))
    assert push(line, numbers[800:1400]).left_out[-1] == ("f4",)
    assert push(line, numbers[1400:], labels[1400:]).left_out[-1] == ()


def test_a_sensor_that_no_class_needs_sends_nothing_to_the_fallback():
    draw, line = metal_line(fallback="reject")
    answer = [line.classify(item(draw, False) | {"hue": 0.0}) for _ in range(100)][-1]
    assert (answer.decision, answer.left_out) == ("good", ("hue",))


def test_a_run_of_a_known_defect_is_no_fault():
    draw, line = metal_line(fallback="reject")
    assert {line.classify(item(draw, True))[2::3] for _ in range(600)} == {("metal", ())}


@pytest.mark.parametrize("reading", [700, 1500, 20_000, 1e9])
def test_far_beyond_a_class_on_its_own_side_is_evidence(reading):
    draw, line = metal_line()
    assert line.classify(item(draw, False) | {"detector": reading}).prediction == "metal"
    for glitch in ({"detector": -1e9}, {"size": 1e9}, {"hue": -1e9}):
        assert line.classify(item(draw, False) | glitch).prediction == "good"


def test_batches_and_restores_change_nothing_during_repairs():
    numbers, labels = later(count=2400)
    spoil(numbers[100:700], 4, "shifted")
    spoil(numbers[300:500], 2, "code")
    numbers[1200:] *= 0.8
    labels = np.where(np.arange(2400) % 4 == 0, labels, -1)
    whole, line, answers, draw = trained(), trained(), [], random.Random(0)
    expected = list(push(whole, numbers, labels))
    for values, label in zip(numbers.tolist(), labels.tolist(), strict=True):
        line.submit({f"f{column}": value for column, value in enumerate(values)}, None if label < 0 else label)
        if draw.random() < 0.02:
            answers += line.flush()
            line = Line.restore(unpack("line", pack("line", line.state())))
    assert [*answers, *line.flush()] == expected and len({answer.left_out for answer in expected}) > 2
    assert frozen(line.state()) == frozen(whole.state())


def test_ignoring_a_sensor_that_is_left_out_takes_it_off_the_answers():
    numbers, _ = later()
    spoil(numbers, 4, "stuck")
    line = trained()
    push(line, numbers[:600])
    line.reconfigure(LineSettings(ignore=["f4"]))
    assert set(push(line, numbers[600:]).left_out) == {()} and not [key for key in line.watch.log.active if key[1]]


@pytest.mark.parametrize("seed", range(5))
def test_fits_with_gaps_and_without_one_sensor_equal_the_plain_marginals(seed):
    draw = np.random.default_rng(seed)
    mixing = draw.normal(size=(3, 5, 5))
    densities = Densities(np.ones(3), draw.normal(size=(3, 5)), mixing @ mixing.transpose(0, 2, 1) + np.eye(5))
    readings = np.where(draw.random((20, 5)) < 0.3, np.nan, draw.normal(size=(20, 5)))
    fit = densities.fit(readings)
    for label, (mean, covariance) in enumerate(zip(densities.means, densities.covariances, strict=True)):
        logs = []
        for row, values in enumerate(readings):
            present = ~np.isnan(values)
            step, block = (values - mean)[present], covariance[np.ix_(present, present)]
            assert fit.distances[label, row] == pytest.approx(step @ np.linalg.solve(block, step), abs=1e-9)
            logs.append(fit.peaks[label, row] + 0.5 * np.linalg.slogdet(block)[1])
        assert np.ptp(logs) < 1e-9  # What is left is the class's share.
    assert fit.weights.max() <= (FREEDOM + 5) / FREEDOM
