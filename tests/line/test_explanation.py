"""An explanation is true to the line: each figure is checked on a fresh copy that gets the changed reading."""

import copy
import math

import numpy as np
import pytest

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes, Line, LineSettings
from streambayes.errors import InputError
from streambayes.line.explanation import explain
from tests.line.test_repairs import SHIFTS, later, push, spoil, trained


def fish_line(kind=AdaptiveBayes, runs=0, **settings):
    line, random = Line(kind(), LineSettings(**settings)), np.random.default_rng(0)
    for number in range(400):
        size = number // runs % 3 if runs else int(random.integers(3))
        x = {"tail": round(random.normal(size)), "fin": round(random.normal(size)), "noise": round(random.normal())}
        line.classify(x | {"colour": "rg"[int(random.random() < size / 2)]}, ["bass", "cod", "eel"][size])
    return line


def assert_true(line, x, against=None):
    found, answer = explain(copy.deepcopy(line), x, against), copy.deepcopy(line).classify(x)
    assert (found["proba"], found["decision"], found["reason"]) == (answer.proba, answer.decision, answer.reason)

    def odds(reading):
        chances = copy.deepcopy(line).classify(reading).proba
        return math.log(chances[found["prediction"]] / chances[found["against"]])

    whole, none = odds(x), odds({})
    assert (found["log_odds"], found["prior_log_odds"]) == pytest.approx((whole, none), abs=1e-6)
    for each in found["evidence"][:4]:
        name = each["feature"]
        assert each["log_odds"] == pytest.approx(whole - odds(x | {name: None}), abs=1e-6)
        assert each["alone"] == pytest.approx(odds({name: x[name]}) - none, abs=1e-6)
    return found


@pytest.mark.parametrize("kind", [AdaptiveBayes, GaussianBayes, CategoricalBayes])
def test_the_evidence_is_what_the_line_would_answer_without_each_feature(kind):
    line, x = fish_line(kind), {"tail": 2, "fin": "2", "noise": 0, "colour": "g"}
    found = assert_true(line, x)
    assert (found["prediction"], found["against"], found["evidence"][-1]["feature"]) == ("eel", "cod", "noise")
    assert found["novelty"] == (None if kind is CategoricalBayes else line.model.novelty_one(x | {"fin": 2}))


@pytest.mark.parametrize("unlabelled", [0, 3, 200])
def test_it_holds_where_the_order_of_the_labels_counts(unlabelled):
    line = fish_line(runs=30)
    for _ in range(unlabelled):
        line.classify({"tail": 1, "fin": 1})
    assert assert_true(line, {"tail": 1, "fin": 0}, against=" EEL")["against"] == "eel"


@pytest.mark.parametrize("features", [10, 150])
def test_it_holds_with_a_correction_in_force(features):
    line, numbers = trained(features=features), SHIFTS["lamp"](next(later(count=331, features=features)))
    push(line, numbers[:330])
    found = assert_true(line, {f"f{at}": value for at, value in enumerate(numbers[330].tolist())})
    assert all(each["corrected"] == pytest.approx(each["value"] / 0.8, rel=0.03) for each in found["evidence"])


def test_a_faulty_sensor_gives_no_evidence():
    line, numbers = trained(), next(later(count=331))
    spoil(numbers, 4, "shifted")
    push(line, numbers[:330])
    found = assert_true(line, {f"f{at}": value for at, value in enumerate(numbers[330].tolist())})
    assert found["unused"] == {"f4": "left out as faulty"} and len(found["evidence"]) == 9


def test_every_feature_is_accounted_for():
    line = fish_line()
    line.reconfigure(LineSettings(ignore=["noise", "serial"], ranges={"fin": (-5, 5)}))
    found = explain(line, {"tail": "n/a", "fin": 9, "noise": 1, "serial": 7, "colour": "blue", "Tail": 2})
    assert (found["missing"], found["unknown"], found["evidence"], found["foreign"]) == (["tail"], ["Tail"], [], True)
    assert found["unused"] == {
        "fin": "invalid value",
        "noise": "ignored",
        "serial": "ignored",
        "colour": "new category",
    }


def test_the_decision_is_the_action_of_least_expected_cost():
    costs = {name: {"bass": 9, "cod": 9, "eel": 9, "reject": 1} | {name: 0} for name in ("bass", "cod", "eel")}
    found = assert_true(fish_line(costs=costs), {"tail": 1, "fin": 1})
    assert (found["decision"], found["reason"]) == ("reject", "cost")
    assert found["expected_costs"] == pytest.approx({a: 9 * (1 - p) for a, p in found["proba"].items()} | {"reject": 1})


def test_a_line_with_no_class_or_one_has_no_evidence():
    line = Line()
    assert explain(line, {"tail": 1})["reason"] == "untrained"
    line.classify({"tail": 1}, 0)
    assert [explain(line, {"tail": 1})[key] for key in ("prediction", "against", "evidence")] == [0, None, []]
    line.classify({"tail": 9}, 1)
    assert explain(line, {"tail": 9}, "0")["against"] == 0


@pytest.mark.parametrize(
    ("x", "against", "message"),
    [
        ({"Tail": 1}, None, "the reading has Tail, but the model knows"),
        ({"tail": 1}, "pike", "has not learned the class 'pike'."),
        ({"tail": 3}, "eel", "is the predicted class"),
    ],
)
def test_what_cannot_be_explained_is_refused(x, against, message):
    with pytest.raises(InputError, match=message):
        explain(fish_line(GaussianBayes), x, against)
