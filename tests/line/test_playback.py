import numpy as np
import pytest

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes, Line, LineSettings
from streambayes.errors import InputError
from streambayes.line.playback import Playback
from streambayes.line.readings import Coded, Readings
from tests.line.streams import events, in_columns, samples, send


@pytest.mark.parametrize("delay", [0, 20])
def test_a_holdout_learns_the_first_rows_and_only_tests_the_rest(delay):
    rows, model = samples(300), GaussianBayes()
    for x, y in rows[:100]:
        model.learn_one(x, y)
    line = Line(GaussianBayes())
    playback = Playback(line, delay, train=100)
    answers = [*playback.push(in_columns(rows[:70])), *playback.push(in_columns(rows[70:]))]
    playback.finish()
    playback.finish()

    assert [answer[:4] for answer in answers[:100]] == [(None, {}, None, False)] * 100
    assert [answer.proba for answer in answers[100:]] == [model.predict_proba_one(x) for x, _ in rows[100:]]
    assert line.model.counts == model.counts
    scores = line.scores()
    assert (scores["rows"], scores["scored"]) == (300, 200)
    assert scores["accuracy"] == np.mean([model.predict_one(x) == y for x, y in rows[100:]])


@pytest.mark.parametrize("kind", [GaussianBayes, CategoricalBayes, AdaptiveBayes])
def test_columns_follow_the_same_value_rules_as_messages(kind):
    settings = LineSettings(ignore=("gloss", "shape"), categorical=("tail",), ranges={"length": (-1, 3)})
    rows = samples(300, categories=True, missing=0.1)
    for row, (x, y) in enumerate(rows):
        x.update({name: round(x[name]) for name in ("length", "tail") if x[name] is not None})
        x.update({"length": 1e200} if row % 50 == 9 else {"colour": " N/A"} if row % 50 == 19 else {})
        rows[row] = x, [y, y.upper(), " ?"][row % 3]
    submitted, played = Line(kind(), settings), Line(kind(), settings)
    assert not send(submitted, events(rows))
    assert list(Playback(played).push(in_columns(rows))) == list(submitted.flush())
    assert played.counts() == submitted.counts() | {"waiting": 0}
    assert played.counts()["invalid_values"] > 6


def test_playing_without_answers_leaves_the_same_line():
    readings, pushed, played = in_columns(samples(2500)), Line(), Line()
    Playback(pushed, 30).push(readings)
    Playback(played, 30).play(readings)
    assert played.scores() == pushed.scores()
    assert played.model.counts == pushed.model.counts


def test_batches_may_differ_in_their_columns_and_layout():
    rows = samples(200)
    rows[:100] = [({"tail": x["tail"]}, y) for x, y in rows[:100]]
    rows[150:] = [({"gloss": x["gloss"], "tail": x["tail"]}, y) for x, y in rows[150:]]
    submitted = Line(GaussianBayes())
    send(submitted, events(rows, 10))
    playback = Playback(Line(GaussianBayes()), 10)
    middle = in_columns(rows[100:150])
    numbers = np.asfortranarray(middle.numbers)
    numbers.flags.writeable = False
    nothing = Readings([], np.zeros((0, 0)), {}, Coded(np.zeros(0, np.int32), []))
    batches = [nothing, in_columns(rows[:100]), Readings(middle.numeric, numbers, {}, middle.labels), nothing]
    answers = [answer for batch in [*batches, in_columns(rows[150:])] for answer in playback.push(batch)]
    assert answers == list(submitted.flush())


def test_only_labels_that_occur_become_classes_and_a_refused_batch_changes_nothing():
    line = Line(GaussianBayes(), LineSettings(classes=("a", "b")))
    playback = Playback(line)
    with pytest.raises(InputError, match="'c' is not among the allowed classes"):
        playback.push(Readings(["tail"], np.ones((2, 1)), {}, Coded(np.array([0, 2]), ["a", "b", "c"])))
    playback.push(Readings(["length"], np.ones((2, 1)), {}, Coded(np.array([1, -1]), ["a", "b", "c"])))
    assert [line.scores()[key] for key in ("rows", "features", "classes")] == [2, ["length"], ["b"]]


def test_a_negative_delay_is_refused():
    with pytest.raises(InputError, match="cannot be negative"):
        Playback(Line(GaussianBayes()), -1)
