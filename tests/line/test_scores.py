import json

import pytest
from river import evaluate, metrics
from scipy.stats import binomtest

from streambayes import CategoricalBayes, GaussianBayes, Line, LineSettings
from streambayes.line.playback import Playback
from tests.line import naive_line
from tests.line.streams import CLASSES, events, in_columns, roughly, samples, samples_for, send, taught

COSTS = {true: {**{to: 0 if to == true else 2 + len(true) for to in CLASSES}, "reject": 1.5} for true in CLASSES}


@pytest.mark.parametrize("costs", [None, COSTS])
@pytest.mark.parametrize("delay", [0, 25])
def test_every_score_matches_the_slow_version(delay, costs):
    rows = [(x, None if row % 7 == 3 else y) for row, (x, y) in enumerate(samples(400))]
    line = Line(GaussianBayes(), LineSettings(window=90, costs=costs))
    send(line, events(rows, delay))
    scores, scored = line.scores(), naive_line.outcomes(GaussianBayes(), events(rows, delay), costs)
    actions = [*CLASSES, "reject"] if costs else CLASSES

    for ours, covered in ((scores, scored), (scores["recent"], scored[-90:])):
        expected = naive_line.scores(covered, CLASSES, actions, costs)
        assert {key: ours[key] for key in expected} == roughly(expected)
        interval = binomtest(round(ours["accuracy"] * len(covered)), len(covered)).proportion_ci(method="wilson")
        assert ours["accuracy_interval"] == pytest.approx(list(interval))
    assert (scores["rows"], scores["labels"], scores["waiting"]) == (400, 343, 57)


@pytest.mark.parametrize("kind", [GaussianBayes, CategoricalBayes])
@pytest.mark.parametrize("delay", [0, 1, 2, 30, 1000])
def test_scores_equal_rivers(kind, delay):
    rows = samples_for(kind(), 300)
    line = Line(kind())
    playback = Playback(line, delay)
    playback.push(in_columns(rows))
    playback.finish()

    scores = line.scores()
    for name, metric in (("accuracy", metrics.Accuracy()), ("kappa", metrics.CohenKappa())):
        rivers = evaluate.progressive_val_score(rows, kind(), metric, delay=delay or None).get()
        assert (scores[name] or 0) == pytest.approx(rivers, abs=1e-12)


def test_a_late_label_scores_the_prediction_that_was_made_then():
    line = taught(Line(GaussianBayes()))
    assert line.classify({"length": 30, "tail": 0}, id="early").prediction == "salmon"
    for length in (29, 30, 31):
        line.classify({"length": length, "tail": 0}, "cod")
    assert line.classify({"length": 30, "tail": 0}).prediction == "cod"
    before = line.scores()["confusion"]["cod"]
    line.label("early", "cod")
    assert line.scores()["confusion"]["cod"] == before | {"salmon": before["salmon"] + 1}


def test_undefined_scores_are_null_and_all_are_plain_json():
    line = Line(GaussianBayes())
    assert line.scores()["accuracy"] is line.scores()["recent"]["accuracy_interval"] is None
    for _ in range(3):
        line.classify({"length": 1}, 7)
    scores = line.scores()
    assert json.loads(json.dumps(scores, allow_nan=False)) == scores
    assert (scores["accuracy"], scores["kappa"], scores["kappa_t"], scores["classes"]) == (1, None, None, [7])


def test_a_new_window_keeps_the_latest_readings():
    rows = samples(300)
    narrow, changed = Line(GaussianBayes(), LineSettings(window=50)), Line(GaussianBayes(), LineSettings(window=70))
    send(narrow, events(rows))
    send(changed, events(rows[:280]))
    changed.reconfigure(LineSettings(window=50))
    send(changed, events(rows[280:]))
    assert changed.scores() == narrow.scores()
