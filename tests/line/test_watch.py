"""The watch's history and state, and that neither batching nor a restart changes them."""

import itertools
import random

import numpy as np
import pytest

from streambayes import GaussianBayes
from streambayes.formats.state import pack, unpack
from streambayes.line.health.log import KEPT, AlarmLog
from streambayes.line.line import Line
from streambayes.line.playback import Playback
from streambayes.recordings.simulator import ROUND, fish_line
from tests.line.streams import frozen, in_columns, samples, send


@pytest.fixture(scope="module")
def script():
    messages = itertools.takewhile(lambda message: message["id"] < ROUND, fish_line())
    return [(message["id"], message.get("x"), message.get("y")) for message in messages]


@pytest.fixture(scope="module")
def watched(script):
    line = Line(GaussianBayes())
    send(line, script)
    return line


def test_the_simulated_line_raises_the_alarms_of_its_script(watched):
    alarms = [(alarm["kind"], alarm["feature"]) for alarm in watched.watch.alarms if alarm["kind"] != "accuracy_fell"]
    assert alarms == [
        *[("sensor_shifted", "lightness"), ("shift_corrected", None)] * 2,
        ("foreign_rose", None),  # The new species, until its labels come.
        ("sensor_stuck", "tail"),
        ("foreign_rose", None),
    ]
    assert all(alarm["cleared"] for alarm in watched.watch.alarms)


def test_batching_and_restarts_change_nothing(script, watched):
    chance, line, done, told = random.Random(0), Line(GaussianBayes()), 0, []
    while done < len(script):
        size = chance.choice([1, 1, 7, 99, 100, 1500])
        send(line, script[done : done + size])
        line.flush()
        done += size
        if chance.random() < 0.2:
            line = Line.restore(unpack("line", pack("line", line.state())))
        elif chance.random() < 0.5:
            told += line.watch.take_alarms()
    whole = Line.restore(watched.state())
    assert told + line.watch.take_alarms() == whole.watch.take_alarms() != []
    assert frozen(line.stages.state()) == frozen(whole.stages.state())


def test_when_and_in_what_order_features_were_registered_changes_nothing():
    rows = [
        ({"length": x["length"] + 3 * (row > 2000)} | ({"tail": x["tail"] + 3 * (row > 2000)} if row > 750 else {}), y)
        for row, (x, y) in enumerate(samples(3000))
    ]
    one_by_one, at_once = Line(GaussianBayes()), Line(GaussianBayes())
    for x, y in rows:
        one_by_one.classify(x, y)
    whole = [({"tail": None, "unused": None} | x, y) for x, y in rows]
    Playback(at_once).push(in_columns(whole, numeric=("unused", "tail", "length")))
    assert at_once.watch.alarms == one_by_one.watch.alarms
    assert {"length", "tail"} <= {alarm["feature"] for alarm in at_once.watch.alarms}


@pytest.mark.parametrize("count", [0, 1, 127, 128, 129, 1000, 40_000])
def test_the_history_holds_the_totals_of_its_time(count):
    rows, line = samples(count), Line(GaussianBayes())
    for x, y in rows:
        line.submit(x, y)
    hits = [0, *itertools.accumulate(got == y for got, (_, y) in zip(line.flush().prediction, rows, strict=True))]
    view = line.stages.board.history.tracks(line.stages.board.totals)
    for track in view["whole"], view["latest"]:
        assert track["readings"][-1] == count and len(track["readings"]) <= 129
        assert len(set(np.diff(track["readings"][:-1]))) <= 1
        assert track["right"].tolist() == [hits[at] for at in track["readings"]]
        assert track["scored"].tolist() == [max(at - 1, 0) for at in track["readings"]]
    assert view["whole"]["readings"][0] == 0 and len(view["whole"]["readings"]) > min(count, 64)


def test_the_latest_readings_and_foreign_objects_are_kept():
    line, rows = Line(GaussianBayes()), samples(3000)
    send(line, [(None, x, y) for x, y in rows])
    stone = {"length": 1e3, "tail": -1e3, "gloss": 1e3}
    assert line.classify(stone).foreign
    view = line.watch.view()
    assert list(stone.values()) in view["foreign"].tolist() and list(stone.values()) not in view["readings"].tolist()
    assert 190 < len(view["readings"]) < 200
    assert set(view["readings"][:, 0]) <= {x["length"] for x, _ in rows[-199:]}


@pytest.mark.parametrize(
    "path, damage",
    [
        ("stages.checks.recent.values", lambda array: array[:-1]),
        ("stages.checks.recent.classes", lambda array: array + 50),
        ("stages.checks.recent.classes", lambda array: array * np.nan),
        ("stages.checks.sensors.bar", lambda array: array[1:]),
        ("stages.checks.usual.mean", lambda array: array[:, :1]),
        ("stages.board.history.latest.right", lambda array: array[0]),
        ("stages.board.totals.readings", lambda count: -count),
        ("stages.board.history.stride", lambda stride: 0),
        ("stages.board.history.place", lambda place: 128),
        ("alarms.ended", lambda ended: [{"kind": "other"}]),
    ],
)
def test_a_damaged_state_is_refused(watched, path, damage):
    state = branch = watched.state()
    *parents, name = path.split(".")
    for parent in parents:
        branch = branch[parent]
    branch[name] = damage(branch[name])
    with pytest.raises(ValueError):
        Line.restore(state)


def test_the_log_keeps_every_active_alarm_and_only_the_last_that_ended():
    log = AlarmLog()
    log.open("sensor_stuck", "tail", 0, "stuck")
    for reading in range(1, 500):
        log.open("accuracy_fell", None, reading, "fell")
        log.close("accuracy_fell", None, reading, "rose")
    assert [alarm["reading"] for alarm in log.latest()] == [0, *range(500 - KEPT, 500)]
    assert log.raised["accuracy_fell"] == 499
