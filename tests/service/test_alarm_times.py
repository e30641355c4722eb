"""Alarms keep their time of day."""

import json

from streambayes.service.settings import ServiceSettings
from streambayes.service.station import Station
from tests.service.streams import command


def belt(station, count, stuck):
    messages = [{"x": {"a": n % 2 + n % 7 / 9, "b": 0.5 if stuck else n * 0.618 % 1}, "y": n % 2} for n in range(count)]
    station.handle([json.dumps(message).encode() for message in messages])


def times(station):
    return [station.alarm_times.of("default", alarm) for alarm in station.lines["default"].watch.alarms]


def test_the_times_of_an_alarm_outlive_restarts_and_change_no_other_part():
    timed, plain = Station(ServiceSettings(model="gaussian")), Station(ServiceSettings(model="gaussian"))
    stored = timed.parts()
    for now, step in enumerate(["healthy", "stuck", "seen", "healthy"], 100):
        for station in (timed, plain):
            belt(station, 1000, stuck=step != "healthy")
            if step == "seen":
                station.lines["default"].acknowledge()
        assert [alarm["time"] for alarm in timed.take_alarms(now)] == [now] * len(plain.take_alarms())
        stored |= timed.changes()[0]
        timed = Station.restore(stored)
    assert times(timed) == [{"time": 101, "acknowledged_time": 102, "cleared_time": 103}]
    assert {name: part for name, part in timed.parts().items() if not name.startswith("times/")} == plain.parts()

    command(timed, "forget")
    assert any(name.startswith("times/") for name in timed.changes()[1])


def test_an_alarm_of_the_whole_station_has_its_latest_time():
    station = Station(ServiceSettings())
    station.alarms.open("messages_refused", 1, "Check.")
    station.take_alarms(5)
    station.alarms.close("messages_refused", 2, "Well.")
    station.alarms.open("messages_refused", 3, "Check.")
    station.take_alarms(9)
    station = Station.restore(station.parts())
    assert station.alarm_times.of("", station.alarms.active()[0])["time"] == 9
