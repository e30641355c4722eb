import json
import random

import pytest

from streambayes.service.settings import ServiceSettings
from streambayes.service.station import Station
from tests.service.streams import send

GATEWAY = {"id_field": ["item_id"], "line_field": ["belt"], "x_field": ["sensors"], "y_field": ["lab.result"]}
HEARTBEAT = {"gateway": "g1", "ts": 5, "status": "alive"}


def station_of(**settings):
    return Station(ServiceSettings(model="gaussian", **settings))


def handled(station, messages):
    answers, _, refusals = station.handle([json.dumps(each).encode() for each in messages])
    return list(map(json.loads, answers)), refusals


def readings(count):
    rng = random.Random(0)
    for n in range(count):
        a, b, c, d = (rng.gauss(n % 2, 1) for _ in range(4))
        theirs = {"ts": n, "item_id": n, "belt": "B", "sensors": {"nir": [a, b], "color": {"r": c}, "mass": d}}
        ours = {"id": n, "line": "B", "x": {"nir.0": a, "nir.1": b, "color.r": c, "mass": d}}
        yield theirs, ours


@pytest.mark.parametrize("x_field", ["sensors", "."])
def test_a_gateways_messages_get_the_answers_that_our_own_get(x_field):
    theirs, ours = [], []
    for n, (their, our) in enumerate(readings(200)):
        sensors = {} if x_field == "sensors" else their.pop("sensors")
        lab = {"item_id": n, "belt": "B", "lab": {"result": n % 2, "analyst": "a"}, "minutes": 3, "ts": 1}
        theirs += [their | sensors, lab, HEARTBEAT]
        ours += [our, {"id": n, "line": "B", "y": n % 2}]
    station = station_of(**GATEWAY | {"x_field": [x_field]}, carry=["ts"])
    answers, refusals = handled(station, theirs)
    assert [each.pop("carried") for each in answers] == [{"ts": n} for n in range(200)]
    assert answers == handled(station_of(), ours)[0]
    assert (len(refusals), station.counters.labels, station.alarms.raised["messages_refused"]) == (200, 200, 0)


def test_under_a_dot_other_messages_do_not_become_readings():
    station = station_of(x_field=["."])
    flat = [{"ts": n, **our["x"], "e": 1, "f": 2, "id": n, "y": n % 2} for n, (_, our) in enumerate(readings(5))]
    others = [
        {"id": "unknown", "y": 1, "ts": 9, "analyst": "a"},
        {"ts": 9, "uptime": 3},
        {"id": 8, "y": 1, "mass": None},
    ]
    answers, refusals = handled(station, flat + others)
    assert (len(answers), len(refusals)) == (5, 3)
    assert station.scores()["default"]["features"] == ["ts", "nir.0", "nir.1", "color.r", "mass", "e", "f"]


def test_a_refused_reading_is_answered_with_what_is_carried():
    [(their, _)] = readings(1)
    [answer], _ = handled(station_of(**GATEWAY, carry=["ts"], classes=["a"]), [their | {"lab": {"result": "b"}}])
    assert (answer["reason"], answer["carried"]) == ("refused", {"ts": 0})


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_the_alarm_suggests_settings_and_clears_wherever_a_restore_falls(size):
    theirs, ours = zip(*readings(100), strict=True)
    messages, station, alarms = [*theirs, *ours, *theirs[:19], *ours[:19], *theirs[:20]], station_of(), []
    for start in range(0, len(messages), size):
        handled(station, messages[start : start + size])
        station = Station.restore(station.parts())
        alarms += [each for each in station.take_alarms() if each["line"] is None]
    assert [(each["state"], each["reading"]) for each in alarms] == [("raised", 10), ("cleared", 150), ("raised", 258)]
    assert alarms[0]["message"] == (
        'Most messages are refused: the message has neither features in "x" nor a label in "y". '
        "To read them as they come, try: --id-field item_id --line-field belt --x-field sensors --carry ts"
    )
    station.reconfigure(ServiceSettings(model="gaussian", **GATEWAY))
    assert station.alarms.active() == []
    assert handled(Station.restore(station.parts()), theirs)[1] == []


def test_a_stopped_belt_and_a_repeated_sheet_raise_no_alarm():
    station, ours = station_of(), [our for _, our in readings(3)]
    handled(station, [HEARTBEAT] * 50 + ours + [{"seq": 1, "ts": 2}] * 50 + [{"id": 9, "line": "B", "y": 1}] * 50)
    assert (station.counters.dead_letters, station.take_alarms()) == (150, [])


@pytest.mark.parametrize(("y_field", "size"), [("y", 1000), ("lab.grade", 7)])
def test_a_wrong_path_to_the_label_raises_the_alarm_among_many_readings(y_field, size):
    messages, station, alarms = [], station_of(**GATEWAY | {"y_field": [y_field]}), []
    for n, (their, _) in enumerate(readings(250)):
        lab = {"item_id": n, "belt": "B", "lab": {"result": "ok"}}
        messages += [their, {"item_id": n, "belt": "B", "event": "ejected"}, *[lab] * (n % 10 == 0)]
    for start in range(0, len(messages), size):
        handled(station, messages[start : start + size])
        alarms += [each for each in station.take_alarms() if each["line"] is None]
        station = Station.restore(station.parts())
    [alarm] = alarms
    assert alarm["message"].endswith("try: --y-field lab.result") and alarm["reading"] == 423
    handled(station, [{"item_id": n, "belt": "B", y_field: "ok"} for n in range(25)])
    assert station.alarms.active() == []


def test_a_binary_format_is_named():
    station = station_of()
    station.handle([b"\0\0\0\0\x2a\x02\xc3"] * 10)
    assert "Avro or Protobuf, with the schema 42" in station.alarms.active()[0]["message"]


def test_a_line_can_ignore_a_nested_object_that_another_uses():
    station = station_of(lines={"rice": {"ignore": ["nir"]}})
    x = {"nir": [1, 2], "mass": 3}
    handled(station, [{"line": line, "x": x, "y": 1} for line in ["oats"] * 50 + ["rice"] * 50 + ["rye"]])
    features = {name: scores["features"] for name, scores in station.scores().items()}
    assert features == {"oats": ["nir.0", "nir.1", "mass"], "rice": ["mass"], "rye": ["nir.0", "nir.1", "mass"]}


def test_the_alarm_follows_a_change_of_cause():
    service, theirs = station_of(), {"item": 1, "sensors": {"mass": 1.5}}
    send(service, *[b"\0\0\0\0\x01\x02"] * 15, *[theirs, b"?"] * 20, *[theirs] * 5)
    service = Station.restore(service.parts())
    send(service, *[theirs] * 40)
    first, cleared, second = service.take_alarms()
    assert "--schema-registry-url" in first["message"] and cleared["state"] == "cleared"
    assert second["message"].endswith("try: --id-field item --x-field sensors") and second["reading"] == 65
