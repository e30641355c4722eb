"""A line that is told of a recalibration. All readings are simulated."""

import copy
import itertools
import pickle

import numpy as np
import pytest

from streambayes import GaussianBayes, Line
from streambayes.errors import InputError
from tests.line.test_repairs import SHIFTS, accuracy, later, push, spoil, trained


def told(line, *sensors):
    line.recalibrated(sensors)
    return line


def one_changed(gain, offset):
    return lambda rows: np.where(np.arange(rows.shape[1]) == 4, gain * rows + offset, rows)


CHANGES = {
    "camera": (SHIFTS["camera"], ()),
    "lamp": (SHIFTS["lamp"], ()),
    "one, named": (one_changed(1, 8), ("f4",)),
    "one, not named": (one_changed(1, 8), ()),
}
OTHER_UNITS = {"other units": (one_changed(1000, 0), ("f4",))}


@pytest.mark.parametrize(("change", "sensors"), CHANGES.values(), ids=list(CHANGES))
def test_a_told_line_sorts_right_sooner(change, sensors):
    numbers, labels = later(count=150)
    clean = accuracy(push(trained(), numbers), labels, 25)
    answers = push(told(trained(), *sensors), change(numbers))
    assert accuracy(answers, labels, 25) > clean - 0.04 and set(answers.left_out) == {()}
    assert accuracy(answers, labels, 0) > accuracy(push(trained(), change(numbers)), labels, 0) + 0.08


@pytest.mark.parametrize("share", [0, 0.3])
@pytest.mark.parametrize(("change", "sensors"), (CHANGES | OTHER_UNITS).values(), ids=[*CHANGES, *OTHER_UNITS])
def test_the_shift_is_adopted_with_or_without_labels_and_no_alarm_stays(change, sensors, share):
    numbers, labels = later(count=2000)
    clean, line = accuracy(push(trained(), numbers), labels, 0), told(trained(), *sensors)
    given = np.where(np.random.default_rng(0).random(2000) < share, labels, -1)
    push(line, change(numbers), given)
    assert np.mean(copy.deepcopy(line.model).predict_many(change(numbers)) == labels) > clean - 0.02
    assert {alarm["kind"] for alarm in line.watch.alarms} <= {"shift_corrected", "labels_stopped", "foreign_rose"}
    assert {kind for kind, _ in line.watch.log.active} <= {"labels_stopped"}


@pytest.mark.parametrize("mix", ["as before", "one class"])
@pytest.mark.parametrize("sensors", [(), ("f4",)])
def test_nothing_changes_if_nothing_shifted(sensors, mix):
    numbers, labels = later(count=2500)
    numbers = numbers if mix == "as before" else numbers[labels == 1]
    line = told(trained(), *sensors)
    assert push(line, numbers).proba == push(trained(), numbers).proba
    assert not [alarm for alarm in line.watch.alarms if alarm["kind"] != "labels_stopped"]


@pytest.mark.parametrize("fault", ["stuck", "dead", "shifted", "noisy"])
@pytest.mark.parametrize("mended", [True, False])
def test_a_sensor_is_used_at_once_and_a_fault_that_stays_is_found_again(fault, mended):
    numbers, labels = later(count=900)
    clean = accuracy(push(trained(), numbers), labels, 600)
    spoil(numbers[: 500 if mended else None], 4, fault)
    line = trained()
    assert push(line, numbers[:500]).left_out[-1] == ("f4",)
    assert "Used again: f4. Alarms cleared: 1." in line.recalibrated(["f4"])
    assert not [key for key in line.watch.log.active if key[1]]
    answers = push(line, numbers[500:])
    assert set(answers.left_out[0 if mended else 200 :]) == {() if mended or fault == "shifted" else ("f4",)}
    assert accuracy(answers, labels[500:], 100) > clean - 0.02


def test_the_repairs_of_other_sensors_stay():
    numbers, _ = later(count=900)
    spoil(numbers, 1, "noisy")
    spoil(numbers[500:], 4, "shifted")
    line = trained()
    push(line, numbers[:500])
    assert set(push(told(line, "f4"), numbers[500:]).left_out) == {("f1",)}
    assert line.watch.repairer.corrected.tolist() == [4]


@pytest.mark.parametrize("cleaned", [True, False])
def test_an_old_correction_ends_at_once_or_comes_back_after_one_reading(cleaned):
    numbers, labels = later(count=700)
    clean, dim, line = accuracy(push(trained(), numbers[500:]), labels[500:], 0), SHIFTS["lamp"](numbers), trained()
    push(line, dim[:500])
    assert "The old correction has ended." in line.recalibrated()
    assert accuracy(push(line, (numbers if cleaned else dim)[500:]), labels[500:], 0) > clean - 0.021


def test_late_labels_are_learned_in_the_units_of_their_own_time():
    numbers, labels = later(count=900)
    line, before = trained(GaussianBayes), trained(GaussianBayes).model.covariances[0].diagonal()
    rows = np.vstack([SHIFTS["lamp"](numbers[:500]), SHIFTS["camera"](numbers[500:])])
    for number, row in enumerate(rows.tolist()):
        if number == 500:
            line.recalibrated()
        line.submit({f"f{column}": value for column, value in enumerate(row)}, id=number)
    for number in range(300, 640):
        line.submit_label(number, int(labels[number]))
    assert line.model.covariances[0].diagonal() == pytest.approx(before, rel=0.06)


@pytest.mark.parametrize("lead", [40, 700])
def test_it_may_be_told_before_the_shift(lead):
    numbers, labels = later(count=lead + 500)
    clean = accuracy(push(trained(), numbers), labels, lead + 60)
    numbers[lead:] = one_changed(1, 8)(numbers[lead:])
    answers = push(told(trained(), "f4"), numbers)
    assert accuracy(answers, labels, lead + 60) > clean - 0.02 and set(answers.left_out) == {()}


def test_a_shift_long_after_is_a_fault_again():
    numbers, _ = later(count=2800)
    spoil(numbers[2300:], 4, "shifted")
    assert push(told(trained(), "f4"), numbers).left_out[-1] == ("f4",)


@pytest.mark.parametrize("sensors", [(), ("f77",)])
def test_wide_readings(sensors):
    numbers, labels = later(count=300, features=150)
    clean = accuracy(push(trained(features=150), numbers), labels, 50)
    numbers[:, 77 if sensors else slice(None)] *= 0.8
    line = told(trained(features=150), *sensors)
    answers = push(line, numbers)
    assert accuracy(answers, labels, 50) > clean - 0.03 and set(answers.left_out) == {()}
    assert len(line.watch.repairer.corrected) == (1 if sensors else 150)


def test_batches_and_restores_change_nothing():
    numbers, labels = later(count=700)
    numbers[:300], numbers[300:] = SHIFTS["lamp"](numbers[:300]), SHIFTS["camera"](numbers[300:])
    results = []
    for cuts in ([0, 300, 700], [0, 300, 301, 303, 311, 340, 430, 700]):
        line, chances = trained(), []
        for start, stop in itertools.pairwise(cuts):
            line = told(line) if start == 300 else line
            line = pickle.loads(pickle.dumps(line)) if len(cuts) > 3 else line
            chances += push(line, numbers[start:stop], labels[start:stop]).proba
        results.append((chances, line.watch.alarms))
    assert results[0] == results[1]


def test_an_unknown_sensor_is_refused_with_nothing_changed():
    line = trained()
    with pytest.raises(InputError, match="no sensor 'F4': did you mean 'f4'"):
        line.recalibrated(["f1", "F4"])
    assert pickle.dumps(line) == pickle.dumps(trained())


def test_a_young_line_and_categories():
    line = Line()
    assert "nothing changes" in line.recalibrated()
    for number in range(300):
        line.classify({"colour": "rg"[number % 2], "size": number % 7}, number % 2 if number > 20 else None)
        if number in (0, 22, 200):
            assert "colour" in line.recalibrated("colour") and "any sensor" in line.recalibrated()
    assert line.classify({"colour": "g", "size": 3}).prediction == 1


def test_an_arrays_name_stands_for_its_features():
    line = Line()
    line.classify({"nir.0": 1, "nir.1": 2, "nirvana": 3}, "a")
    assert "A shift in nir.0, nir.1 is now" in line.recalibrated("nir")
