"""Bins that are held at a least purity, and the trade-off with their yield."""

import pickle

import numpy as np
import pytest
from pydantic import ValidationError

from streambayes import AdaptiveBayes, GaussianBayes, Line, LineSettings
from streambayes.line.playback import Playback
from streambayes.line.readings import Coded, Readings
from tests.line.streams import belt, frozen, trained

HELD = LineSettings(min_purity=0.97, fallback="reject")


def played(line, readings, share=1.0, delay=0):
    """The answers and the true classes."""
    codes, classes = readings.labels
    given = np.where(np.random.default_rng(0).random(len(codes)) < share, codes, -1)
    answers = Playback(line, delay).push(Readings(readings.numeric, readings.numbers, {}, Coded(given, classes)))
    return answers, np.array(classes)[codes]


def purities(answers, labels):
    decisions = np.array(answers.decision)
    return [np.mean(labels[decisions == name] == name) for name in "abc"]


def best_yield(answers, labels, name, purity):
    """Tries every threshold."""
    candidates = np.array(answers.prediction) == name
    chances = answers.probabilities[candidates, answers.classes.index(name)]
    own = np.cumsum(labels[candidates][np.argsort(-chances)] == name)
    return own[own >= purity * np.arange(1, len(own) + 1)].max() / np.sum(labels == name)


@pytest.mark.parametrize("kind", [GaussianBayes, AdaptiveBayes])
@pytest.mark.parametrize(("share", "delay", "slack"), [(1, 0, 0.003), (1, 3000, 0.006), (0.1, 100, 0.01)])
def test_each_bin_is_held_with_nearly_the_best_yield(kind, share, delay, slack):
    answers, labels = played(trained(HELD, kind=kind), belt(20_000), share, delay)
    assert min(purities(answers, labels)) > 0.97 - slack
    decisions = np.array(answers.decision)
    assert np.mean(decisions[labels == "a"] == "a") > (0.8 if share == 1 else 0.75) * best_yield(
        answers, labels, "a", 0.97
    )
    assert (np.array(answers.reason) == np.where(decisions == "reject", "purity", "prediction")).all()


def test_labels_correct_the_threshold_when_the_model_becomes_too_sure():
    line = trained(HELD, 50_000)
    played(line, belt(5000))
    played(line, belt(4000, seed=2, gap=2.2))
    assert min(purities(*played(line, belt(20_000, seed=3, gap=2.2)))) > 0.963


def test_a_table_holds_only_its_bins_however_they_are_spelled():
    answers, labels = played(trained(LineSettings(min_purity={" A": 0.98}, fallback="reject")), belt(8000))
    first, *others = purities(answers, labels)
    assert first > 0.975 and max(others) < 0.92


def test_costs_and_foreign_objects_decide_first():
    costs = {true: {**{to: 0 if to == true else 4 for to in "abc"}, "again": 1} for true in "abc"}
    line = trained(HELD.model_copy(update={"costs": costs, "foreign_action": "stone"}), 3000)
    answers, labels = played(line, belt(8000))
    assert min(purities(answers, labels)) > 0.965
    assert {("again", "cost"), ("reject", "purity")} < set(zip(answers.decision, answers.reason, strict=True))
    assert line.classify({"across": -90, "up": -50}).decision == "stone"
    line.reconfigure(HELD)
    assert line.classify({"across": -90, "up": -50}).decision == "reject"


def test_a_model_that_has_seen_one_class_is_not_believed():
    line = Line(GaussianBayes(), HELD)
    for length in (1, 2, 3):
        line.classify({"length": length}, "bass")
    answer = line.classify({"length": 2})
    assert (answer.proba, answer.decision) == ({"bass": 1}, "reject")


def test_a_target_out_of_reach_raises_an_alarm_with_the_best_purity():
    line = trained(LineSettings(min_purity={"a": 0.99}, fallback="reject"))
    noisy = belt(9000)
    noisy.labels.codes[::12] = (noisy.labels.codes[::12] + 1) % 3
    answers, _ = played(line, noisy)
    [alarm] = [alarm for alarm in line.watch.alarms if alarm["kind"] == "purity_unreachable"]
    assert (alarm["feature"], alarm["cleared"]) == ("a", None)
    assert 89 < float(alarm["message"].split()[-2]) < 97
    assert "a" not in answers.decision[-3000:]
    line.reconfigure(LineSettings(min_purity={"a": 0.85}, fallback="reject"))
    assert ("purity_unreachable", "a") not in line.watch.log.active
    assert "a" in played(line, belt(100))[0].decision


def active(line):
    return {key for key in line.watch.log.active if key[0].startswith(("purity", "settings"))}


def test_a_bin_that_a_new_class_starves_raises_an_alarm():
    line = trained(HELD)
    played(line, belt(3000))
    assert not active(line)
    mixed = belt(2400, seed=2)
    codes = np.where((mixed.labels.codes == 0) & (np.arange(2400) % 3 == 0), 3, mixed.labels.codes)
    played(line, Readings(mixed.numeric, mixed.numbers, {}, Coded(codes, list("abcd"))))
    assert ("purity_unreachable", "a") in active(line)


def test_labels_that_show_too_many_strays_raise_an_alarm_until_the_bin_is_pure_again():
    line = trained(HELD, 20_000)
    played(line, belt(3000))
    played(line, belt(600, seed=2, gap=1.0))
    assert ("purity_low", "a") in active(line)
    played(line, belt(6000, seed=3))
    assert not active(line)


def test_a_bin_with_too_few_labels_to_check_it_raises_an_alarm():
    line = trained(HELD)
    played(line, belt(3000), share=0.01)
    assert active(line) == {("purity_unproven", name) for name in "abc"}
    played(line, belt(1000, seed=2))
    assert not active(line)


def test_a_misspelled_bin_raises_an_alarm_and_a_restore_changes_nothing():
    line = trained(LineSettings(min_purity={"aa": 0.98}, fallback="reject"))
    played(line, belt(1000))
    assert active(line) == {("settings_misfit", "min_purity")}
    assert frozen(pickle.loads(pickle.dumps(line)).state()) == frozen(line.state())
    line.reconfigure(LineSettings(min_purity={"A": 0.98}, fallback="reject"))
    assert not active(line)
    played(line, belt(1000, seed=2))
    assert not active(line)


def test_a_target_can_be_set_and_removed_on_a_running_line_and_a_restore_changes_nothing():
    line = trained()
    played(line, belt(3000))
    line.reconfigure(HELD)
    assert min(purities(*played(line, belt(3000, seed=2)))) > 0.96
    line.classify({"across": -1, "up": -1}, id="late")
    twin = pickle.loads(pickle.dumps(line))
    for each in (line, twin):
        each.label("late", "b")
        played(each, belt(500, seed=3))
    assert frozen(twin.state()) == frozen(line.state())
    line.reconfigure(LineSettings())
    assert "reject" not in played(line, belt(100))[0].decision


@pytest.mark.parametrize(("share", "slack"), [(1, 0.03), (0.2, 0.08)])
def test_the_trade_off_is_that_of_the_best_thresholds(share, slack):
    line = trained(LineSettings(false_alarm_rate=0))
    answers, labels = played(line, belt(30_000), share)
    for name, yields in line.trade_off().items():
        for purity in ("0.9", "0.95", "0.98"):
            assert yields[purity] == pytest.approx(best_yield(answers, labels, name, float(purity)), abs=slack)
    assert trained().trade_off()["a"]["0.9"] is None


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"min_purity": 0.9}, "give --fallback"),
        ({"min_purity": 98, "fallback": "reject"}, "less than 1"),
        ({"min_purity": {"Reject": 0.9}, "fallback": "reject"}, "names the fallback"),
        ({"min_purity": {"a": 0.9, "A": 0.8}, "fallback": "reject"}, "twice"),
        ({"min_purity": {"bas": 0.9}, "fallback": "reject", "classes": ["bass"]}, "not among the classes"),
        ({"label_budget": 2}, "less than or equal to 1"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        LineSettings(**settings)


def test_a_correction_replaces_the_label_in_the_evidence():
    lines = [trained(HELD), trained(HELD)]
    for line, labels in zip(lines, ("a", "ba"), strict=True):
        played(line, belt(500))
        assert line.classify({"across": -1, "up": -1}, id="sure").decision == "a"
        for label in labels:
            line.label("sure", label)
    first, corrected = (line.stages.purity for line in lines)
    assert lines[0].trade_off() == lines[1].trade_off()
    assert lines[0].scores()["estimated"] == lines[1].scores()["estimated"]
    assert corrected.recent["strays"] == pytest.approx(first.recent["strays"])
    assert corrected.bins["strays"] == pytest.approx(first.bins["strays"])
