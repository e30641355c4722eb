"""What raises an alarm and what does not, on simulated readings through a real line."""

import csv

import numpy as np
import pytest

from benchmarks.harness import simulated
from streambayes import AdaptiveBayes, GaussianBayes
from streambayes.errors import InputError
from streambayes.line.line import Line
from streambayes.line.playback import Playback
from streambayes.line.readings import Coded, Readings
from streambayes.line.settings import LineSettings
from streambayes.line.waiting.store import Waiting

BOTH = pytest.mark.parametrize("kind", [GaussianBayes, AdaptiveBayes])


def played(numbers, labels, kind=GaussianBayes, settings=None, **how):
    """The line after these readings. The label -1 means none."""
    playback = Playback(Line(kind(), settings), **how)
    names = [f"f{n}" for n in range(numbers.shape[1])]
    playback.push(Readings(names, numbers, {}, Coded(labels, list(range(labels.max() + 1)))))
    playback.finish()
    return playback.line


def raised(line, about=""):
    return [(alarm["kind"], alarm["feature"]) for alarm in line.watch.alarms if alarm["kind"].startswith(about)]


def only(line, about=""):
    [alarm] = [alarm for alarm in line.watch.alarms if alarm["kind"].startswith(about)]
    return alarm


def table(path):
    with open(path) as file:
        rows = list(csv.reader(file))[1:]
    numbers = np.array([row[path.stem == "occupancy" : -1] for row in rows], float)
    return numbers, np.unique([row[-1] for row in rows], return_inverse=True)[1]


@BOTH
@pytest.mark.parametrize("features, classes", [(16, 7), (4, 3), (2, 2), (1, 2), (16, 40)])
@pytest.mark.parametrize("start, sign", [(1030, 1), (5070, -1)])
def test_a_shift_of_one_standard_deviation_is_named_within_1000_unlabelled_readings(
    kind, features, classes, start, sign
):
    numbers, labels = simulated(start + 1000, features, classes, seed=start)
    numbers[start:, -1] += sign * numbers[:start, -1].std()
    labels[start:] = -1
    alarm = only(played(numbers, labels, kind), "sensor")
    assert (alarm["kind"], alarm["feature"]) == ("sensor_shifted", f"f{features - 1}")
    assert start < alarm["reading"] <= start + 1000
    assert ("up" if sign > 0 else "down") in alarm["message"]


@pytest.mark.parametrize("features, classes, seed", [(1, 3, 30), (1, 3, 43), (2, 7, 7), (2, 7, 11)])
def test_a_shift_that_moves_classes_onto_their_neighbours_is_named(features, classes, seed):
    numbers, labels = simulated(4000, features, classes, seed=seed)
    numbers[3000:, -1] += numbers[:, -1].std()
    labels[3000:] = -1
    assert raised(played(numbers, labels, AdaptiveBayes), "sensor") == [("sensor_shifted", f"f{features - 1}")]


@pytest.mark.parametrize("name", ["rice", "dry_bean"])
def test_a_shift_in_each_real_sensor_is_named(shared, name):
    numbers, labels = table(shared / "data" / f"{name}.csv")
    order = np.random.default_rng(0).permutation(len(labels))[:3800]
    numbers, labels = numbers[order], np.where(np.arange(3800) < 2800, labels[order], -1)
    for column in range(numbers.shape[1]):
        shifted = numbers.copy()
        shifted[2800:, column] += numbers[:, column].std()
        assert raised(played(shifted, labels, AdaptiveBayes), "sensor") == [("sensor_shifted", f"f{column}")]


def test_a_shift_is_named_on_a_line_that_never_had_a_label():
    numbers, labels = simulated(1500, 5, 3)
    numbers[500:, 2] += numbers[:, 2].std()
    assert raised(played(numbers, np.full_like(labels, -1))) == [("sensor_shifted", "f2")]


def test_a_shift_after_a_holdout_is_counted_in_the_rows_of_the_file():
    numbers, labels = simulated(3000, 5, 3)
    numbers[2000:, 2] += 2
    assert 2000 < only(played(numbers, labels, train=2000), "sensor")["reading"] < 3000


def test_a_shift_much_smaller_than_the_gap_between_classes_is_named():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=4000)
    numbers = random.normal(size=(4000, 3)) + 20 * labels[:, None]
    numbers[3000:, 1] += 1
    assert raised(played(numbers, labels), "sensor") == [("sensor_shifted", "f1")]


@BOTH
def test_a_slow_drift_is_named_although_the_model_follows_it(kind):
    numbers, labels = simulated(40_000, 4, 3)
    numbers[:, 0] += np.linspace(0, 1.5, 40_000)
    assert set(raised(played(numbers, labels, kind), "sensor")) == {("sensor_shifted", "f0")}


@pytest.mark.parametrize("scale, offset", [(1e-100, 0), (1e100, 0), (1, 1e9)])
def test_units_do_not_matter(scale, offset):
    numbers, labels = simulated(3000, 4, 3)
    numbers[2000:, 0] += 1.5
    plain, other = (only(played(each, labels), "sensor") for each in (numbers, numbers * scale + offset))
    assert other["reading"] == plain["reading"]
    now, before = other["message"].split(". It is")[0].split("averages ")[1].split(", and used to average ")
    assert float(now) > float(before)


def test_a_million_stationary_readings_raise_no_alarm():
    assert raised(played(*simulated(1_000_000, 16, 7))) == []


def test_skewed_discrete_and_sparse_sensors_raise_no_alarm():
    random, rows = np.random.default_rng(0), 200_000
    labels = random.integers(3, size=rows)
    sensors = [
        random.normal(2 * labels),
        random.lognormal(0, 2, rows),
        random.standard_t(2, rows),
        random.poisson(0.3, rows),
        *(random.random(rows) < share for share in (0.5, 0.05, 0.002)),
        np.full(rows, 7.0),
        *(np.where(random.random(rows) < share, random.random(rows), np.nan) for share in (0.5, 0.02)),
    ]
    assert raised(played(np.column_stack(sensors), np.where(random.random(rows) < 0.01, labels, -1)), "sensor") == []


def test_a_sensor_that_always_wanders_raises_no_alarm():
    numbers, labels = simulated(100_000, 3, 2)
    for row in range(1, len(numbers)):
        numbers[row, 0] += 0.99 * numbers[row - 1, 0]
    assert raised(played(numbers, labels), "sensor") == []


@BOTH
@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("features, classes", [(16, 7), (2, 2)])
def test_a_new_mix_of_classes_is_no_sensor_fault(kind, labelled, features, classes):
    numbers, labels = simulated(40_000, features, classes)
    kept = (np.arange(40_000) < 4000) | (labels == 0) | (np.arange(40_000) % 20 == 0)
    numbers, labels = numbers[kept], labels[kept]
    labels[4000:] = labels[4000:] if labelled else -1
    assert raised(played(numbers, labels, kind), "sensor") == []


@pytest.mark.parametrize("row", [0, 150, 3500])
def test_a_glitch_raises_no_alarm_and_hides_no_shift(row):
    numbers, labels = simulated(6000, 4, 3)
    numbers[5000:, 1] += numbers[:, 1].std()
    numbers[row : row + 2, 1] = 1e9
    alarm = only(played(numbers, labels, AdaptiveBayes))
    assert alarm["feature"] == "f1" and alarm["reading"] > 5000


@pytest.mark.parametrize(
    "value, kind, words",
    [(0.5, "sensor_stuck", "has read 0.5 for"), (np.nan, "sensor_missing", "no usable value for")],
)
def test_a_stuck_or_missing_sensor_is_named_until_it_is_mended(value, kind, words):
    numbers, labels = simulated(20_000, 6, 3)
    numbers[2000:18_000, 4] = value
    alarm = only(played(numbers, labels), "sensor")
    assert (alarm["kind"], alarm["feature"]) == (kind, "f4") and words in alarm["message"]
    assert 2000 < alarm["reading"] <= 2300 and 18_000 < alarm["cleared"] <= 18_700


def test_sensors_that_are_named_by_numbers_can_fail_together():
    line = Line(GaussianBayes())
    for row in range(1500):
        line.submit(dict.fromkeys([0, 1, "a"], min(row, 1000) % 7), row % 2)
    assert raised(line, "sensor_stuck") == [("sensor_stuck", name) for name in (0, 1, "a")]


def test_a_sensor_that_rests_every_night_soon_stops_raising_alarms():
    numbers, labels = simulated(30_000, 3, 2)
    numbers[np.arange(30_000) % 1440 > 640, 0] = 0
    assert 1 <= len(raised(played(numbers, labels), "sensor_stuck")) <= 3


@pytest.mark.parametrize(
    "until, labelled, outcome", [(5000, False, "back to normal"), (30_000, True, "now counts as usual")]
)
def test_a_shift_clears_when_it_ends_or_when_labels_vouch_for_it(until, labelled, outcome):
    numbers, labels = simulated(30_000, 6, 3)
    numbers[3000:until, 0] += 2
    numbers[29_500:, 0] += 2
    labels[3000:] = labels[3000:] if labelled else -1
    first, second = [alarm for alarm in played(numbers, labels).watch.alarms if alarm["feature"]]
    assert outcome in first["outcome"] and second["reading"] > 29_500


def test_time_alone_clears_no_alarm():
    numbers, labels = simulated(40_000, 6, 3)
    numbers[3000:, 0] += 2
    numbers[3000::7] *= 5
    labels[3000:] = -1
    active = played(numbers, labels).watch.log.active
    assert {("sensor_shifted", "f0"), ("foreign_rose", None)} <= active.keys()


def test_accuracy_that_falls_is_reported_until_it_recovers():
    numbers, labels = simulated(12_000, 8, 3)
    labels[5000:7000:3] = (labels[5000:7000:3] + 1) % 3
    alarm = only(played(numbers, labels), "accuracy")
    assert alarm["kind"] == "accuracy_fell" and 5000 < alarm["reading"] < 5500 and 7000 < alarm["cleared"] < 8000


@pytest.mark.parametrize("features, classes, start, every", [(16, 3, 1000, 6), (6, 7, 3000, 5), (6, 40, 10_000, 3)])
@pytest.mark.parametrize("seed", range(3))
def test_a_fall_of_some_fifteen_points_is_reported_on_a_young_or_poor_line(features, classes, start, every, seed):
    numbers, labels = simulated(start + 1000, features, classes, seed=seed)
    labels[start::every] = (labels[start::every] + 1) % classes
    assert only(played(numbers, labels), "accuracy")["reading"] > start


@pytest.mark.parametrize("rate", [0.001, 0.05])
def test_foreign_objects_that_rise_are_reported(rate):
    numbers, labels = simulated(30_000, 8, 3)
    numbers[20_000:22_000:7] *= 5
    labels[20_000:22_000:7] = -1
    alarm = only(played(numbers, labels, settings=LineSettings(false_alarm_rate=rate)))
    assert alarm["kind"] == "foreign_rose" and 20_000 < alarm["reading"] <= 20_500 and alarm["cleared"] > 22_000


def test_labels_that_stop_are_reported_until_they_come_again():
    numbers, labels = simulated(8000, 4, 3)
    labels[3000:6000] = -1
    alarm = only(played(numbers, labels))
    assert (alarm["kind"], alarm["reading"], alarm["cleared"]) == ("labels_stopped", 4000, 6001)


@pytest.mark.parametrize("share, delay", [(0.01, 0), (0.001, 0), (1, 5000)])
def test_labels_that_are_sparse_or_late_have_not_stopped(share, delay):
    numbers, labels = simulated(200_000, 2, 2)
    labels[np.random.default_rng(1).random(200_000) > share] = -1
    assert raised(played(numbers, labels, delay=delay), "labels") == []


def test_labels_that_come_after_their_readings_left_are_reported():
    line = Line(GaussianBayes(), waiting=Waiting(100_000))
    for row in range(3000):
        line.submit({"a": row % 7}, id=row)
    for row in range(1500, 1600):
        with pytest.raises(InputError):
            line.submit_label(row, "bass")
    assert raised(line) == [("labels_late", None)]
    for row in range(3000, 3300):
        line.submit({"a": row % 7}, "bass")
    assert only(line)["outcome"] == "Labels come in time again."


def test_labels_that_came_too_late_count_nowhere_as_labels():
    line = Line(GaussianBayes(), waiting=Waiting(10_000))
    for row in range(300):
        line.submit({"a": row % 7}, id=row)
    with pytest.raises(InputError):
        line.label(0, "bass")
    line.label(299, "bass")
    board = line.stages.board
    assert line.counts()["labels"] == board.history.tracks(board.totals)["whole"]["labels"][-1] == 1


def test_a_feature_that_turns_numeric_is_not_missed():
    line = Line(AdaptiveBayes())
    for row in range(2000):
        line.submit({"a": row % 7, "b": "warming up" if row < 1000 else row % 11}, row % 2)
    assert raised(line, "sensor") == []


def test_ignoring_a_missing_feature_clears_its_alarm():
    line = Line(AdaptiveBayes())
    for row in range(2000):
        line.submit({"a": row % 7, "colour": "red" if row < 1000 else None}, row % 2)
    assert raised(line, "sensor") == [("sensor_missing", "colour")]
    line.reconfigure(LineSettings(ignore=("a", "colour")))
    for row in range(2000):
        line.submit({"a": row % 7}, row % 2)
    assert only(line, "sensor")["outcome"] == "Sensor colour is now ignored."


@pytest.mark.parametrize("name, most", [("occupancy", 6), ("outdoor", 1), ("electricity", 20)])
def test_real_recordings_in_time_order_raise_few_alarms(shared, name, most):
    assert len(raised(played(*table(shared / "data" / f"{name}.csv"), AdaptiveBayes))) <= most
