"""The history's curves, and what the baselines may know."""

import numpy as np
import pytest

from streambayes import GaussianBayes, Line, LineSettings
from streambayes.line.playback import Playback
from streambayes.line.readings import Coded, Readings
from streambayes.line.scoring.curves import curves
from tests.line.streams import belt, trained
from tests.line.test_alarms import played
from tests.line.test_guessing import two_classes


def drawn(line, span="whole"):
    return curves(line.stages.board, line.scores())[span]


def readings(numbers, labels):
    return Readings(["f0", "f1", "f2"], numbers, {}, Coded(labels, [0, 1]))


@pytest.mark.parametrize("start", [300_000, 590_000])
def test_a_short_fault_in_a_long_run_shows_at_its_true_depth(start):
    numbers, labels = two_classes(600_000, 0.5, 5)
    numbers[start : start + 1500, 0] = np.nan
    line = Line(GaussianBayes())
    answers = Playback(line).push(readings(numbers, labels))
    right = np.r_[0, np.cumsum(np.array([*answers.classes, -1])[answers.outcomes["prediction"]] == labels)]
    truth = (right[1000:] - right[:-1000]) / 1000
    for span in ("whole", "latest") if start > 500_000 else ("whole",):
        curve = drawn(line, span)
        assert np.nanmin(curve["recent"]) == truth.min() < 0.55 and len(curve["recent"]) <= 257
        points = [(at, share) for at, share in zip(curve["readings"], curve["recent"], strict=True) if at > 1000]
        assert [share for _, share in points] == pytest.approx([truth[at - 1000] for at, _ in points])


@pytest.mark.parametrize("rows", [300, 2000])
def test_the_curves_end_at_the_scores_and_look_back_as_far(rows):
    numbers, labels = two_classes(rows, 0.3, 2)
    line = played(numbers, np.where(np.arange(rows) % 4, labels, -1))
    for line in (line, Line.restore(line.state(), LineSettings(window=100))):  # noqa: B020
        curve, recent = drawn(line), line.scores()["recent"]
        assert (curve["span"], curve["recent"][-1]) == (recent["scored"], recent["estimated"]["accuracy"])
        assert {name: curve[name][-1] for name in recent["baselines"]} == recent["baselines"]


def test_labels_in_rounds_give_whole_curves():
    numbers, labels = two_classes(60_000, 0.3, 4)
    line = Line(GaussianBayes())
    for row, values in enumerate(numbers.tolist()):
        line.submit({"a": values[0]}, labels[row].item() if row < 100 else None, id=row)
        for earlier in range(row - 1500, row) if row in (5000, 15_000, 25_000) else ():
            line.submit_label(earlier, labels[earlier].item())
    for span in ("whole", "latest"):
        curve = drawn(line, span)
        assert min(curve["recent"][1:]) > 0.9 and not np.isnan([curve["majority"][1:], curve["repeat_last"][1:]]).any()
        assert sum(curve["fresh"][1:]) in ((4, 5, 6) if span == "whole" else (0,))


def test_under_a_label_budget_the_recent_curve_is_that_of_the_belt():
    line = trained(LineSettings(label_budget=0.1))
    playback = Playback(line)
    playback.push(belt(30_000))
    assert line.scores()["recent"]["accuracy"] < 0.7
    assert np.mean(drawn(line)["recent"][-60:]) == pytest.approx(playback.all_rows()["accuracy"], abs=0.04)


@pytest.mark.parametrize("delay", [0, 30])
def test_a_holdouts_baselines_know_only_the_training_labels(delay):
    labels = np.repeat([0, 1, 0, 1], [600, 400, 500, 1500])
    line = played(two_classes(3000, 0.5, 0)[0], labels, train=1000, delay=delay)
    assert line.scores()["baselines"] == {"majority": 0.25, "repeat_last": 0.75}


def test_the_baselines_of_a_loaded_model_guess_its_commonest_class():
    numbers, labels = two_classes(2000, 0.8, 2)
    line = Line(played(numbers, labels).model)
    Playback(line, train=0).push(readings(numbers, labels))
    assert line.scores()["baselines"] == {"majority": labels.mean(), "repeat_last": labels.mean()}


def test_a_frozen_lines_baselines_learn_nothing_either():
    line = Line(GaussianBayes())
    for length, fish in [(1, "bass"), (2, "bass"), (9, "cod")]:
        line.classify({"length": length}, fish)
    line.freeze()
    for number in range(10):
        line.classify({"length": 5}, "hake", id=number)
    assert line.scores()["baselines"] == {"majority": 1 / 12, "repeat_last": 1 / 12}
    line.resume()
    line.label(0, "cod")
    assert line.stages.board.seen.tolist() == [2, 2, 0]
