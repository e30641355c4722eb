"""The scores that describe the whole belt, whichever items were labelled."""

from collections import Counter

import numpy as np
import pytest

from streambayes import GaussianBayes, Line, LineSettings
from streambayes.line.playback import Playback
from tests.line.streams import belt, events, inspected, roughly, samples, send, taught, trained

COSTS = {true: {**{to: 0 if to == true else 6 for to in "abc"}, "reject": 1} for true in "abc"}


def truth(answers, labels):
    decisions = np.array([answer.decision for answer in answers])
    accuracy = np.mean([answer.prediction for answer in answers] == labels)
    return accuracy, np.mean(labels[decisions == "a"] == "a"), np.mean(decisions[labels == "a"] == "a")


@pytest.mark.parametrize("delay", [0, 25])
def test_with_every_label_the_estimates_are_the_plain_scores(delay):
    line = trained(LineSettings(costs=COSTS, window=90))
    playback = Playback(line, delay)
    answers = playback.push(belt(700))
    playback.finish()
    scores = line.scores()
    for plain in (scores, scores["recent"])[: 1 if delay else 2]:
        estimated = plain["estimated"]
        assert estimated["accuracy"] == pytest.approx(plain["accuracy"])
        assert estimated["accuracy_interval"] == pytest.approx(plain["accuracy_interval"])
        for name, figures in plain["actions"].items():
            keys = ("purity", "yield")
            assert {key: estimated["actions"][name][key] for key in keys} == roughly(
                {key: figures[key] for key in keys}
            )
    assert scores["recent"]["estimated"]["accuracy"] == pytest.approx(scores["recent"]["accuracy"], abs=0.02)
    assert scores["decisions"] == Counter(answers.decision)
    assert scores["expected_accuracy"] == pytest.approx(answers.probabilities.max(axis=1).mean())


def test_all_rejects_and_a_tenth_of_the_rest_give_the_belts_figures():
    line, rng = trained(LineSettings(costs=COSTS)), np.random.default_rng(0)
    accuracy, purity, yielded = truth(
        *inspected(line, belt(12_000), lambda a: a.decision == "reject" or rng.random() < 0.1)
    )
    scores = line.scores()
    assert scores["accuracy"] < accuracy - 0.1 and scores["actions"]["a"]["yield"] < yielded - 0.3
    for estimated in (scores["estimated"], scores["recent"]["estimated"]):
        own = estimated["actions"]["a"]
        assert estimated["accuracy_interval"][0] < accuracy < estimated["accuracy_interval"][1]
        assert own["purity_interval"][0] - 0.01 < purity < own["purity_interval"][1]
        assert (estimated["accuracy"], own["yield"]) == pytest.approx((accuracy, yielded), abs=0.04)


def test_labels_for_the_least_certain_items_do_not_lower_the_accuracy():
    line = trained(rows=6000)
    accuracy, _, _ = truth(*inspected(line, belt(6000), lambda answer: max(answer.proba.values()) < 0.6))
    scores = line.scores()
    assert scores["accuracy"] < 0.6
    assert scores["estimated"]["accuracy"] == pytest.approx(accuracy, abs=0.06)


def test_a_decision_with_no_label_has_no_estimate():
    line = trained(LineSettings(costs=COSTS))
    accuracy, _, _ = truth(*inspected(line, belt(2000), lambda answer: answer.decision in ("reject", "b")))
    scores = line.scores()
    for estimated in (scores["estimated"], scores["recent"]["estimated"]):
        assert estimated["accuracy"] is estimated["accuracy_interval"] is None
        assert estimated["actions"]["a"] == {"purity": None, "purity_interval": None, "yield": None}
        assert estimated["actions"]["b"]["purity"] > 0.85 and estimated["actions"]["b"]["yield"] is None
    assert scores["expected_accuracy"] == pytest.approx(accuracy, abs=0.04)


def test_rows_that_are_only_learned_do_not_count():
    scores = trained().scores()
    assert (scores["decisions"], scores["expected_accuracy"], scores["estimated"]["accuracy"]) == ({}, None, None)


def test_decisions_count_readings_that_had_no_prediction():
    line = Line(GaussianBayes(), LineSettings(fallback="reject"))
    line.classify({"length": 1})
    taught(line).classify({})
    assert line.scores()["decisions"]["reject"] == 3
    assert sum(line.scores()["decisions"].values()) == line.counts()["rows"]


def test_blind_readings_with_no_decision_count_towards_the_accuracy():
    line = Line(GaussianBayes())
    send(line, events([({} if row % 3 == 2 else x, y) for row, (x, y) in enumerate(samples(200))]))
    assert line.scores()["estimated"]["accuracy"] == pytest.approx(line.scores()["accuracy"])


def test_a_change_in_what_is_inspected_raises_no_alarm_and_a_real_fall_still_does():
    line, rng = trained(LineSettings(costs=COSTS), 5000), np.random.default_rng(0)
    Playback(line).push(belt(2000))

    def chosen(answer):
        return answer.decision == "reject" or rng.random() < 0.1

    inspected(line, belt(4000, seed=2), chosen)
    assert line.scores()["recent"]["accuracy"] < 0.75
    assert not line.watch.log.raised["accuracy_fell"]
    swapped = belt(3000, seed=3)
    swapped.labels.codes[::2] = (swapped.labels.codes[::2] + 1) % 3
    inspected(line, swapped, chosen)
    assert line.watch.log.raised["accuracy_fell"]


def test_the_intervals_widen_for_the_readings_since_labels_stopped():
    line, drifted = trained(), belt(3000, seed=2, gap=1.5)
    first = Playback(line).push(belt(3000))
    right = np.sum(np.array(first.prediction) == np.array(list("abc"))[belt(3000).labels.codes])
    answers, labels = inspected(line, drifted, lambda _: False)
    right += np.sum([answer.prediction for answer in answers] == labels)
    scores = line.scores()
    low, high = scores["estimated"]["accuracy_interval"]
    assert 0.4 < low < right / 6000 < high < 0.95
    assert scores["recent"]["estimated"]["actions"]["a"]["purity_interval"][0] < 0.4
