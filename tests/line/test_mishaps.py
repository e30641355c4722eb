"""Odd items, stray values and features that are no sensors. All readings are simulated."""

import functools
import random

import numpy as np
import pytest

from streambayes import AdaptiveBayes, GaussianBayes, Line, LineSettings
from streambayes.line.intake import limits
from streambayes.line.playback import Playback
from streambayes.line.readings import Coded, Readings
from tests.line.streams import frozen

BOTH = pytest.mark.parametrize("kind", [GaussianBayes, AdaptiveBayes])


def bean(draw):
    label = draw.randrange(3)
    size = draw.gauss(10 + 2 * label, 1)
    x = {"area": size**2, "length": size + draw.gauss(0, 0.4), "hue": draw.gauss(label, 1), "gloss": draw.gauss()}
    return x, f"variety {label}"


def stone(draw):
    x, _ = bean(draw)
    return x | {"area": 6 * x["area"]}


def taught(kind=AdaptiveBayes, count=600, **settings):
    draw, line = random.Random(0), Line(kind(), LineSettings(**settings))
    for _ in range(count):
        line.submit(*bean(draw))
    line.flush()
    return draw, line


def test_a_value_outside_its_range_is_foreign_until_it_turns_out_to_be_an_error_code():
    draw, line = taught(ranges={"area": (0, 400)}, foreign_action="reject")
    answers = [line.classify(bean(draw)[0] | {"area": 99_999}) for _ in range(150)]
    assert {(answer.foreign, answer.decision, answer.reason) for answer in answers[:100]} == {
        (True, "reject", "foreign")
    }
    assert (answers[-1].reason, answers[-1].left_out) == ("prediction", ("area",))


@BOTH
@pytest.mark.parametrize("labels", [15, 60])
def test_foreign_objects_are_flagged_from_the_first_few_labels(kind, labels):
    draw, line = taught(kind, labels)
    ordinary, stones = [], []
    for row in range(5000):
        line.submit(stone(draw) if row % 100 == 0 else bean(draw)[0])
    for row, foreign in enumerate(line.flush().foreign):
        (stones if row % 100 == 0 else ordinary).append(foreign)
    assert np.mean(stones) > 0.95 and np.mean(ordinary) < 0.02


@BOTH
def test_a_misspelt_label_absorbs_no_foreign_objects(kind):
    shares = []
    for misspelt in (False, True):
        draw, line = taught(kind, 10_000)
        x, y = bean(draw)
        line.classify(x, "varity 1" if misspelt else y)
        odd = [bean(draw)[0] for _ in range(200)]
        shares.append(np.mean([line.model.novelty_one(x | {"length": x["length"] + 3}) > 0.999 for x in odd]))
    assert shares[0] > 0.9 and shares[1] == pytest.approx(shares[0], abs=0.02)


EXTRAS = {
    "serial": lambda row: f"S-{row * 7919 % 100_003:06}",
    "when": lambda row: f"2027-01-04 {row // 3600:02}:{row // 60 % 60:02}:{row % 60:02}",
    "n": lambda row: row,
    "ts": lambda row: 1.8e12 + 37.0 * row,
}


@functools.cache
def sorted_with(name, keep=(), rows=3000):
    """The line, and its accuracy after the labels have stopped."""
    draw, line, truth = random.Random(0), Line(settings=LineSettings(keep=keep)), []
    for row in range(rows):
        x, y = bean(draw)
        line.submit(x | ({name: EXTRAS[name](row)} if name else {}), y if row < 600 else None)
        truth.append(y)
    return line, np.mean(np.array(line.flush().prediction[600:]) == truth[600:])


@pytest.mark.parametrize("name", EXTRAS)
def test_an_id_a_clock_or_a_counter_is_set_aside(name, monkeypatch):
    monkeypatch.setattr(limits, "CATEGORIES", 1000)
    line, accuracy = sorted_with(name)
    assert [key for key in line.watch.log.active if key[1]] == [("feature_set_aside", name)]
    assert accuracy > sorted_with(None)[1] - 0.01 and line.model.columns.category_count <= 200


def test_keep_overrules_that_now_or_later():
    assert not sorted_with("n", ("n",))[0].watch.log.raised["feature_set_aside"]
    line = Line.restore(sorted_with("n")[0].state(), LineSettings(keep=["n"]))
    assert ("feature_set_aside", "n") not in line.watch.log.active


def test_a_feature_that_fills_up_with_categories_is_set_aside_however_it_is_batched(monkeypatch):
    monkeypatch.setattr(limits, "CATEGORIES", 150)
    draw = random.Random(0)
    rows = [(*bean(draw), f"lot {row // 5}") for row in range(1000)]
    one_by_one, queued, played = Line(), Line(), Line()
    answers = [one_by_one.classify(x | {"lot": lot}, y) for x, y, lot in rows]
    for x, y, lot in rows:
        queued.submit(x | {"lot": lot}, y)
    lots = Coded(np.arange(1000) // 5, [f"lot {lot}" for lot in range(200)])
    labels = Coded(np.array([int(y[-1]) for _, y, _ in rows]), [f"variety {label}" for label in range(3)])
    readings = Readings(list(rows[0][0]), np.array([list(x.values()) for x, *_ in rows]), {"lot": lots}, labels)
    assert list(queued.flush()) == list(Playback(played).push(readings)) == answers
    assert frozen(queued.state()) == frozen(one_by_one.state())
    assert played.watch.alarms == queued.watch.alarms and queued.watch.alarms[0]["reading"] == 751


@pytest.mark.parametrize("places", [[0], [1], [300], [0, 1], [100, 200, 300]])
@pytest.mark.parametrize("name, stray", [("colour", int), ("colour", str), ("length", "E{}".format)])
def test_a_stray_value_of_either_type_changes_nothing(name, stray, places):
    def accuracy(strays):
        draw, line, truth = random.Random(0), Line(), []
        for row in range(1000):
            a, b = draw.randrange(2), draw.randrange(2)
            x = {"colour": ["red", "green"][a], "length": draw.gauss(6 * b, 1)}
            line.submit(x | ({name: stray(row)} if row in strays else {}), 2 * a + b)
            truth.append(2 * a + b)
        return np.mean(np.array(line.flush().prediction[500:]) == truth[500:])

    assert accuracy(places) == pytest.approx(accuracy(()), abs=0.005) and accuracy(()) > 0.98


def test_a_bare_model_does_not_take_an_error_code_for_a_new_level():
    draw, line = taught(AdaptiveBayes)
    model = line.model
    before = model.means
    for _ in range(200):
        x, y = bean(draw)
        model.learn_one(x | {"hue": -9999}, y)
    assert model.means["variety 0"]["hue"] == pytest.approx(before["variety 0"]["hue"], abs=0.1)


@pytest.mark.parametrize("constant", ["belt 2", 2.0])
def test_a_constant_feature_does_not_keep_a_reading_from_being_blind(constant):
    draw, line = random.Random(0), Line(settings=LineSettings(fallback="reject"))
    for x, y in (bean(draw) for _ in range(100)):
        line.submit(x | {"belt": constant}, y)
    assert line.classify({"belt": constant}).reason == "blind"
