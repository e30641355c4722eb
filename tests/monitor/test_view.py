import numpy as np
import pytest

from streambayes import CategoricalBayes, GaussianBayes
from streambayes.line.line import Line
from streambayes.line.playback import Playback
from streambayes.line.settings import LineSettings
from streambayes.monitor.view import line_view
from tests.line.streams import belt, trained


def test_the_recent_curve_is_marked_as_old_while_no_labels_come():
    line = Line(GaussianBayes())
    for n in range(8000):
        line.submit({"a": n % 2 + n % 7 / 9}, n % 2 if n < 2000 else None)
    view = line_view(line)
    curves = view["history"]["whole"]
    assert view["labelled"] == 0 and not curves["fresh"][-1] and curves["overall"][-1] > 0.9


def test_the_map_suggests_two_features_that_tell_the_classes_apart_and_are_no_copies():
    random, line = np.random.default_rng(0), Line(GaussianBayes())
    for label in random.integers(4, size=500).tolist():
        size = random.normal(6 * (label % 2))
        line.submit(
            {"noise": random.normal(), "size": size, "copy": 2 * size, "hue": random.normal(4 * (label // 2))}, label
        )
    chart = line_view(line)["map"]
    assert {chart["features"][place] for place in chart["suggested"]} in ({"size", "hue"}, {"copy", "hue"})


def test_the_map_of_a_large_model_keeps_only_its_most_telling_features():
    random, line = np.random.default_rng(0), Line(GaussianBayes("diagonal"))
    for label in [*range(20)] * 10:
        line.submit({f"f{n}": random.normal(label * (n == 77)) for n in range(80)}, label)
    chart = line_view(line)["map"]
    assert (len(chart["features"]), chart["features_left_off"]) == (50, 30)
    assert chart["features"][chart["suggested"][0]] == "f77"


def test_a_model_of_categories_has_no_map():
    line = Line(CategoricalBayes())
    line.classify({"colour": "red"}, "apple")
    assert line_view(line)["map"] is None


def test_the_accuracy_curve_is_that_of_the_belt_when_the_line_chooses_the_labels():
    line = trained(LineSettings(label_budget=0.1))
    playback = Playback(line)
    playback.push(belt(30_000))
    view = line_view(line)
    assert view["scores"]["accuracy"] < 0.7
    assert view["history"]["whole"]["overall"][-1] == pytest.approx(playback.all_rows()["accuracy"], abs=0.04)
