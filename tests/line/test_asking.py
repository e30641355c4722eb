"""The readings that a line asks the lab about."""

import pickle
from itertools import pairwise

import numpy as np
import pytest

from streambayes import AdaptiveBayes, GaussianBayes, Line, LineSettings
from streambayes.line.playback import Playback
from streambayes.line.predictions import ASKED_BY_LOT
from streambayes.line.waiting.store import Waiting
from tests.line.streams import belt, in_columns, inspected, samples, trained


@pytest.mark.parametrize("budget", [0.02, 0.3, 0.9, 1])
def test_the_budget_is_spent_and_never_passed(budget):
    asks = np.array(Playback(trained(LineSettings(label_budget=budget))).push(belt(10_000)).ask)
    assert (np.cumsum(asks) <= budget * np.arange(1, 10_001) + 1e-6).all()
    assert asks.mean() > (0.97 * budget if budget < 1 else 0.9999)


def test_most_are_doubtful_and_some_are_drawn_by_lot():
    answers = Playback(trained(LineSettings(label_budget=0.02))).push(belt(30_000))
    sureness = answers.probabilities.max(axis=1)[answers.ask]
    assert np.mean(sureness < 0.6) > 0.7
    assert np.sum(answers.outcomes["ask"] == ASKED_BY_LOT) == pytest.approx(120, abs=25)
    assert np.mean(sureness > 0.9) > 0.03


def test_without_a_budget_nothing_is_asked():
    assert not any(Playback(trained()).push(belt(500)).ask)


@pytest.mark.parametrize("volunteered", [False, True])
def test_the_estimates_allow_for_who_was_asked(volunteered):
    """Labels that nobody asked for, here of sure readings of one class, count only for themselves."""
    line = trained(LineSettings(label_budget=0.1))
    readings = belt(15_000)
    answers, labels = inspected(
        line, readings, lambda answer: answer.ask or (volunteered and answer.proba["a"] > 0.995)
    )
    accuracy = np.mean(labels == [answer.prediction for answer in answers])
    scores = line.scores()
    assert scores["accuracy"] < accuracy - 0.05
    assert scores["estimated"]["accuracy"] == pytest.approx(accuracy, abs=0.04)
    assert scores["recent"]["estimated"]["accuracy"] == pytest.approx(accuracy, abs=0.06)
    assert not line.watch.log.raised["accuracy_fell"]
    line.reconfigure(LineSettings())
    assert line.scores()["estimated"] == scores["estimated"]


@pytest.mark.parametrize("kind", [GaussianBayes, AdaptiveBayes])
@pytest.mark.parametrize("delay", [0, 37])
def test_playback_gives_only_asked_rows_their_labels(kind, delay):
    settings = LineSettings(label_budget=0.1, min_purity=0.7, fallback="reject")
    rows, line, expected = samples(1500), Line(kind(), settings), []
    lag = max(delay - 1, 0)
    for moment in range(len(rows) + lag):
        if moment < len(rows):
            expected.append(line.classify(rows[moment][0], id=moment))
        if moment >= lag and expected[moment - lag].ask:
            line.label(moment - lag, rows[moment - lag][1])
        if moment == 700:
            line = pickle.loads(pickle.dumps(line))

    playback = Playback(Line(kind(), settings), delay)
    answers = [answer for i, j in pairwise([0, 3, 900, 1500]) for answer in playback.push(in_columns(rows[i:j]))]
    playback.finish()
    assert answers == expected
    assert playback.line.scores() == line.scores() | {"waiting": 0}
    hits = [answer.prediction == y for answer, (_, y) in zip(answers, rows, strict=True) if answer.prediction]
    in_bin = [y == "bass" for answer, (_, y) in zip(answers, rows, strict=True) if answer.decision == "bass"]
    truth = playback.all_rows()
    assert (truth["scored"], truth["accuracy"]) == (len(hits), pytest.approx(np.mean(hits)))
    assert truth["actions"]["bass"]["purity"] == (pytest.approx(np.mean(in_bin)) if in_bin else None)


@pytest.mark.parametrize("wait", [True, False])
def test_asked_readings_outlast_the_others(wait):
    line = Line(trained().model, LineSettings(label_budget=0.01), waiting=Waiting(100_000))
    for row, (across, up) in enumerate(belt(5000).numbers.tolist()):
        line.submit({"across": across, "up": up}, id=row, wait=wait)
    asked = np.flatnonzero(line.flush().ask).tolist()
    assert line.counts()["evicted"] > 4000 if wait else line.counts()["waiting"] == len(asked)
    for row in asked:
        line.label(row, "a")
    assert line.counts()["scored"] == len(asked) > 45
