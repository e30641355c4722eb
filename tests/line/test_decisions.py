import random

import numpy as np
import pytest
from pydantic import ValidationError
from river import checks, linear_model, naive_bayes

from streambayes import AdaptiveBayes, GaussianBayes, LeastCost, Line, LineSettings
from streambayes.errors import InputError
from streambayes.line.playback import Playback
from streambayes.line.readings import Coded, Readings
from tests.line.naive_line import cheapest
from tests.line.streams import CLASSES, MODELS, in_columns, samples, taught

BINS = {"bass": {"bass": 0, "salmon": 9}, "salmon": {"bass": 2, "salmon": 0}}
WITH_REJECT = {name: row | {"reject": 1} for name, row in BINS.items()}


@pytest.mark.parametrize("seed", range(3))
def test_the_line_and_the_wrapper_take_the_action_of_least_expected_cost(seed):
    rng = random.Random(seed)
    costs = {true: {to: rng.uniform(1, 9) * (to != true) for to in CLASSES} | {"reject": 1.5} for true in CLASSES}
    line, wrapper = Line(GaussianBayes(), LineSettings(costs=costs)), LeastCost(GaussianBayes(), costs)
    taken = set()
    for x, y in samples(300, seed):
        answer = line.classify(x, y)
        assert answer.decision == wrapper.predict_one(x) == (cheapest(answer.proba, costs) if answer.proba else None)
        wrapper.learn_one(x, y)
        taken.add(answer.decision)
    assert {"reject", "bass", "eel"} <= taken


def test_equal_costs_give_the_prediction_even_in_a_tie():
    costs = {true: {to: int(to != true) for to in CLASSES[::-1]} for true in CLASSES}
    line, wrapper = Line(GaussianBayes(), LineSettings(costs=costs)), LeastCost(GaussianBayes(), costs)
    x = {"constant": 1}
    for y in CLASSES * 4:
        answer = line.classify(x, y)
        assert answer.decision == answer.prediction == wrapper.predict_one(x)
        wrapper.learn_one(x, y)


def test_a_table_names_classes_in_any_spelling():
    line = Line(GaussianBayes(), LineSettings(costs={"1.0": {"1": 0, "Out": 1}, " COD": {"+1": 5, "out": 0}}))
    for length, label in [(1, 1), (2, 1), (11, "cod"), (12, "cod")]:
        line.classify({"length": length}, label)
    assert [line.classify({"length": length}).decision for length in (1.5, 11.5)] == [1, "Out"]


@pytest.mark.parametrize(
    ("costs", "fallback", "decision"),
    [(WITH_REJECT, "belt", "belt"), (WITH_REJECT, None, "reject"), (BINS, None, "cod")],
)
def test_a_class_that_the_table_lacks_never_goes_to_the_bin_of_another(costs, fallback, decision):
    line = taught(Line(GaussianBayes(), LineSettings(costs=costs, fallback=fallback)))
    before = line.scores()["mean_cost"]
    for length in (30, 31, 32):
        line.classify({"length": length}, "cod")
    assert line.classify({"length": 31})[:3:2] == ("cod", decision)
    assert LeastCost(line.model, costs, fallback).predict_one({"length": 31}) == decision
    assert line.scores()["mean_cost"] == before


def test_a_class_that_the_table_lacks_weighs_on_each_action_with_its_worst_cost():
    model = GaussianBayes()
    for label in ["salmon"] * 4 + ["cod"]:
        model.learn_one({"constant": 1}, label)
    assert LeastCost(model, WITH_REJECT).expected_costs_one({}) == pytest.approx(
        {"bass": 2, "salmon": 1.8, "reject": 1}
    )
    assert Line(model, LineSettings(costs=WITH_REJECT)).classify({"constant": 1})[:3:2] == ("salmon", "reject")


def test_the_fallback_decides_while_there_is_no_prediction():
    line = Line(GaussianBayes(), LineSettings(costs=WITH_REJECT, fallback="REJECT"))
    assert line.classify({"length": 1}).decision == line.fallback == "reject"
    assert LeastCost(GaussianBayes(), BINS, "reject").predict_one({}) == "reject"


@pytest.mark.parametrize("kind", [GaussianBayes, AdaptiveBayes])
@pytest.mark.parametrize(("rate", "action"), [(0.01, "quarantine"), (0.01, None), (0, "quarantine")])
def test_foreign_objects_are_flagged_from_the_start_and_can_have_their_own_action(kind, rate, action):
    line = taught(Line(kind(), LineSettings(false_alarm_rate=rate, foreign_action=action)))
    stone = {"length": 500, "tail": -400, "gloss": 300}
    assert line.classify(stone).foreign == (rate > 0)
    flags = Playback(line).push(in_columns(samples(6000))).column("foreign")
    assert rate / 2 <= flags.mean() <= 2 * rate
    answer = line.classify(stone)
    assert answer.foreign == (rate > 0)
    assert answer.decision == (action if action and rate else answer.prediction)
    assert line.counts()["foreign"] == flags.sum() + 2 * answer.foreign


def test_a_waiting_reading_is_scored_by_the_decision_it_got_under_earlier_settings():
    costly = {name: row | {"recheck": -1} for name, row in BINS.items()}
    line = taught(Line(GaussianBayes(), LineSettings(costs=costly, window=1)))
    assert line.classify({"length": 2}, id="a").decision == "recheck"
    line.reconfigure(LineSettings(fallback="belt", window=1))
    line.label("a", "bass")
    assert line.scores()["recent"]["actions"]["recheck"] == {"purity": None, "yield": None, "share": 1}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"bass": 2}, "class 'salmon' and action 'salmon' is missing"),
        ({"bass": "2", "salmon": 0}, "class 'salmon' and action 'bass' is '2'"),
        ({"bass": float("nan"), "salmon": 0}, "class 'salmon' and action 'bass' is nan"),
        ({"bass": 10**400, "salmon": 0}, "class 'salmon' and action 'bass'"),
        ({"bass": 2, "BASS": 2, "salmon": 0}, "names 'BASS' twice"),
        (3, "the row 'salmon' must give a cost for each action"),
    ],
    ids=range(6),
)
def test_a_bad_table_is_refused_by_its_cell(row, cause):
    with pytest.raises(ValidationError, match=cause):
        LineSettings(costs=BINS | {"salmon": row})
    with pytest.raises(InputError, match=cause):
        LeastCost(GaussianBayes(), BINS | {"salmon": row})


@pytest.mark.parametrize("classifier", [naive_bayes.GaussianNB(), linear_model.LogisticRegression()], ids=str)
def test_the_wrapper_takes_any_river_classifier(classifier):
    wrapper = LeastCost(classifier, {True: {True: 0, False: 1000}, False: {True: 1, False: 0}})
    rows = [(x, y == "bass") for x, y in samples(300)]
    for x, y in rows:
        wrapper.learn_one(x, y)
    assert {type(wrapper.predict_one(x)) for x, _ in rows} == {bool}
    assert sum(wrapper.predict_one(x) for x, _ in rows) > 1.5 * sum(classifier.predict_one(x) for x, _ in rows)


def test_the_wrapper_passes_rivers_checks():
    (parameters,) = LeastCost._unit_test_params()
    wrapper = LeastCost(**parameters)
    assert not wrapper._unit_test_skips()
    checks.check_estimator(wrapper)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("fallback", ["reject", None])
@pytest.mark.parametrize(
    "x", [{}, {"length": None, "tail": None}, {"length": "ERR", "tail": "ERR"}, {"len": 2, "t": 1}]
)
def test_a_reading_with_no_usable_value_goes_to_the_fallback(kind, fallback, x):
    line = taught(Line(kind(), LineSettings(fallback=fallback)))
    answer = line.classify(x, "bass")
    assert (answer.decision, answer.reason) == (fallback, "blind")
    assert line.classify({"length": 12}).reason == "prediction"
    assert Line.restore(line.state(), line.settings).scores() == line.scores()


def test_an_answer_says_why_it_was_decided_so():
    costs = {"bass": {"bass": 0, "salmon": 1, "reject": 0.01}, "salmon": {"bass": 1, "salmon": 0, "reject": 0.01}}
    line = Line(GaussianBayes(), LineSettings(costs=costs))
    assert line.classify({"length": 2}).reason == "untrained"
    answers = [taught(line).classify({"length": length}) for length in (2, 7)]
    assert [(each.decision, each.reason) for each in answers] == [("bass", "prediction"), ("reject", "cost")]


def _rice(count, classes=("long", "round")):
    return [
        ({"length": 5 + 3 * (row % len(classes)) + row % 7 / 10}, classes[row % len(classes)]) for row in range(count)
    ]


def _misfit(line):
    return line.watch.log.active.get(("settings_misfit", "costs"), {}).get("message")


@pytest.mark.parametrize("fallback", [None, "reject"])
def test_the_costs_of_another_product_are_not_used(fallback):
    line = Line(GaussianBayes(), LineSettings(costs=WITH_REJECT, fallback=fallback))
    answers = [line.classify(*row) for row in _rice(50)]
    assert answers[1].decision == "reject"
    assert [(each.decision, each.reason) for each in answers[10:]] == [(y, "prediction") for _, y in _rice(50)[10:]]
    assert "but this line has long, round. They are not used" in _misfit(line)
    assert "They are not used" in _misfit(Line(line.model, line.settings))
    line.reconfigure(LineSettings())
    assert _misfit(line) is None


def test_costs_whose_actions_are_not_bins_never_give_way_to_class_names():
    costs = {"sound": {"accept": 0, "reject": 1}, "mouldy": {"accept": 20, "reject": 0}}
    line = Line(GaussianBayes(), LineSettings(costs=costs))
    assert {line.classify(*row).decision for row in _rice(50)} == {None, "reject"}
    assert "no row for long, round, so such items go to reject" in _misfit(line)


def test_the_costs_count_from_the_first_class_that_they_have_however_readings_are_batched():
    rows = _rice(30) + _rice(30, ("long", "round", "salmon"))
    one, many = (Line(GaussianBayes(), LineSettings(costs=WITH_REJECT)) for _ in range(2))
    decisions = [one.classify(*row).decision for row in rows]
    assert decisions[28:30] + decisions[-3:] == ["long", "round", "reject", "reject", "salmon"]
    classes = ["long", "round", "salmon"]
    labels = Coded(np.array([classes.index(y) for _, y in rows]), classes)
    answers = Playback(many).push(Readings(["length"], np.array([[x["length"]] for x, _ in rows]), {}, labels))
    assert (answers.decision, many.watch.take_alarms()) == (decisions, one.watch.take_alarms())
    assert "no row for long, round" in _misfit(one)
