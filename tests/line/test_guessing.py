"""The alarm for a line that is no better than guessing."""

import numpy as np
import pytest

from benchmarks.harness import simulated
from streambayes import AdaptiveBayes, GaussianBayes, Line, LineSettings
from streambayes.line.playback import Playback
from streambayes.line.readings import Coded, Readings
from tests.line.test_alarms import BOTH, only, played, raised

KIND = "no_better_than_guessing"


def two_classes(rows, share, gap, seed=0):
    """The second class has this `share`, and lies `gap` standard deviations from the first."""
    random = np.random.default_rng(seed)
    labels = (random.random(rows) < share).astype(int)
    return random.normal(size=(rows, 3)) + np.outer(labels, [gap, 0, 0]), labels


@BOTH
@pytest.mark.parametrize("classes", [2, 7])
@pytest.mark.parametrize("how", [{}, {"delay": 500}, {"settings": LineSettings(label_budget=0.2)}])
def test_pure_noise_raises_it_once_and_it_stays(kind, classes, how):
    random = np.random.default_rng(classes)
    line = played(random.normal(size=(20_000, 4)), random.integers(classes, size=20_000), kind, **how)
    alarm = only(line, KIND)
    assert alarm["cleared"] is None and alarm["reading"] < (6000 if "settings" in how else 2000)


@BOTH
def test_it_stays_on_for_7000_labels_at_a_coins_accuracy_and_then_clears(kind):
    numbers, labels = two_classes(13_000, 0.5, 4)
    labels[3000:10_000] = np.random.default_rng(1).integers(2, size=7000)
    alarm = only(played(numbers, labels, kind), KIND)
    assert 3000 < alarm["reading"] < 4200 and 10_000 < alarm["cleared"] < 11_000


@BOTH
def test_a_metal_detector_is_judged_by_what_it_finds_and_not_by_its_accuracy(kind):
    numbers, labels = two_classes(100_000, 0.005, 1.5)
    weak = played(numbers, labels, kind)
    assert weak.scores()["kappa_m"] < 0.02 and not raised(weak, KIND)
    assert only(played(*two_classes(100_000, 0.005, 0), kind), KIND)["cleared"] is None


@BOTH
@pytest.mark.parametrize("delay", [0, 500])
def test_runs_of_one_class_and_the_wait_for_a_new_class_raise_nothing(kind, delay):
    labels = np.arange(30_000) // 3000 % 5
    numbers = np.random.default_rng(0).normal(4 * np.eye(5)[labels])
    assert not raised(played(numbers, labels, kind, delay=delay), KIND)


@BOTH
def test_a_weak_line_and_a_new_line_of_many_classes_raise_nothing(kind):
    assert not raised(played(*two_classes(100_000, 0.5, 0.8), kind), KIND)
    assert not raised(played(*simulated(5000, 16, 100), kind), KIND)


def test_labels_for_only_the_doubtful_items_raise_nothing():
    numbers, labels = two_classes(100_000, 0.5, 3)
    labels[500:][abs(numbers[500:, 0] - 1.5) > 0.1] = -1
    line = played(numbers, labels, GaussianBayes)
    assert line.scores()["recent"]["accuracy"] < 0.58 and not raised(line, KIND)


def test_a_restore_within_a_stretch_changes_nothing():
    numbers, labels = two_classes(1500, 0.5, 0)
    line = Line(AdaptiveBayes())
    for rows in np.array_split(np.arange(1500), 11):
        Playback(line).push(Readings(["f0", "f1", "f2"], numbers[rows], {}, Coded(labels[rows], [0, 1])))
        line = Line.restore(line.state())
    assert line.watch.alarms == played(numbers, labels, AdaptiveBayes).watch.alarms != []
