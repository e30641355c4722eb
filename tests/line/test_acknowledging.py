"""What an operator's acknowledgement changes, and what the log keeps of many alarms."""

import pickle

import numpy as np
import pytest

from streambayes import GaussianBayes, Line
from streambayes.errors import InputError
from streambayes.line.health.log import KEPT, STRETCHES, AlarmLog
from streambayes.line.playback import Playback
from streambayes.migrations import Older
from tests.line.streams import frozen
from tests.line.test_alarms import only
from tests.line.test_curves import readings
from tests.line.test_guessing import two_classes


def push(line, rows=2000, gap=6, seed=0, stuck=(), wrong=0.0, foreign=0.0):
    numbers, labels = two_classes(rows, 0.5, gap, seed)
    chance = np.random.default_rng(seed + 100).random(rows)
    numbers[:, list(stuck)] = 0.25
    numbers[chance < foreign] += np.random.default_rng(seed).normal(0, 100, (np.sum(chance < foreign), 3))
    labels = np.where(chance < foreign, -1, labels ^ (chance < wrong))
    return Playback(line).push(readings(numbers, labels))


def waiting(line):
    return [(alarm["kind"], alarm["feature"]) for alarm in line.watch.log.unacknowledged()]


@pytest.fixture
def line():
    line = Line(GaussianBayes())
    push(line, 3000)
    return line


def test_an_acknowledged_alarm_stays_active_and_changes_no_answer(line):
    push(line, stuck=[1, 2], seed=1)
    twin = pickle.loads(pickle.dumps(line))
    line.watch.take_alarms()
    assert line.acknowledge(feature="f1") == "Acknowledged sensor_stuck (f1)."
    assert waiting(line) == [("sensor_stuck", "f2")] and len(line.watch.log.active) == 2
    assert line.acknowledge() == "Acknowledged sensor_stuck (f2)."
    assert line.acknowledge("sensor_stuck", "f2") == "Already acknowledged: sensor_stuck (f2)."
    assert [alarm["state"] for alarm in line.watch.take_alarms()] == ["acknowledged"] * 2
    line = pickle.loads(pickle.dumps(line))
    assert list(push(line, stuck=[1, 2], seed=2)) == list(push(twin, stuck=[1, 2], seed=2))
    assert waiting(line) == []

    push(line, seed=3)
    assert not line.watch.log.active
    push(line, 6000, stuck=[1], seed=4)
    assert waiting(line) == [("sensor_stuck", "f1")]


@pytest.mark.parametrize(
    "asked, cause",
    [(("stuck",), "no kind of alarm"), (("sensor_stuck", "f0"), r"name one of sensor_stuck \(f1\)")],
)
def test_an_acknowledgement_that_matches_nothing_is_refused(line, asked, cause):
    with pytest.raises(InputError, match="no active alarm"):
        line.acknowledge()
    push(line, stuck=[1], seed=1)
    before = frozen(line.state())
    with pytest.raises(InputError, match=cause):
        line.acknowledge(*asked)
    assert frozen(line.state()) == before


@pytest.mark.parametrize(
    "kind, mishap, words", [("accuracy_fell", "wrong", "fell further"), ("foreign_rose", "foreign", "rose further")]
)
def test_an_acknowledged_share_is_raised_anew_only_when_it_gets_worse(line, kind, mishap, words):
    push(line, seed=1, **{mishap: 0.12})
    line.acknowledge(kind)
    push(line, 10_000, seed=2, **{mishap: 0.12})
    assert only(line, kind)["acknowledged"] and only(line, kind)["cleared"] is None
    line = Line.restore(line.state())
    push(line, seed=3, **{mishap: 0.35})
    assert (kind, None) in waiting(line) and words in only(line, kind)["message"]


@pytest.mark.parametrize("count", [144, 5000])
def test_alarms_that_are_no_longer_kept_are_counted_by_stretch(count):
    log = AlarmLog()
    starts = [1000 * number + 10**7 * (number > 20) for number in range(count)]
    for start in starts:
        log.open("accuracy_fell", None, start, "fell")
        log.close("accuracy_fell", None, start + 300, "rose")
    assert [alarm["number"] for alarm in log.latest()] == list(range(count - KEPT + 1, count + 1))
    assert len(log.earlier) == STRETCHES and AlarmLog.restore(log.state()).earlier == log.earlier
    for stretch in log.earlier:
        within = sum(stretch["first"] <= start < stretch["last"] for start in starts)
        assert stretch["kinds"] == {"accuracy_fell": within} and stretch["last"] - stretch["first"] < 10**6
    assert sum(stretch["count"] for stretch in log.earlier) == count - KEPT

    older = AlarmLog.restore(Older({name: part for name, part in log.state().items() if name != "earlier"}))
    assert older.latest() == log.latest() and [each["count"] for each in older.earlier] == [count - KEPT]
