"""Each line's throughput and silence, by the monitor's clock."""

import json

import pytest

from streambayes.monitor.clock import SAMPLES, Clock
from streambayes.monitor.metrics import service_metrics
from streambayes.monitor.status import Service, status
from streambayes.service.station import Station
from tests.monitor.serving import fish, station
from tests.service.streams import command


def reading(line):
    return json.dumps({"line": line, "x": {"a": 1}}).encode()


def watched(served, messages_at, seconds):
    """The service after that many seconds, in each of which it got `messages_at(second)`."""
    service = Service({0: served})
    service.clock.sample(service.stations, 0)
    for second in range(1, seconds + 1):
        served.handle(messages_at(second))
        service.clock.sample(service.stations, second)
    return service


def test_each_line_has_its_own_throughput_and_silence():
    def messages(second):
        return [reading("fast")] * 7 + [reading("slow")] * 2 + [reading("stopped")] * 3 * (second <= 600) + [b"{"]

    service = watched(station([b"{"] * 50), messages, 720)
    now = status(service, "stopped")
    assert [(line["readings_per_second"], line["quiet_seconds"], line["silent"]) for line in now["lines"]] == [
        (7, 0, False),
        (2, 0, False),
        (0, 120, True),
    ]
    assert now["lines"][2]["view"]["readings_per_second"] == [3] * 480 + [0] * 120
    assert now["throughput"]["readings_per_second"] == [12] * 480 + [9] * 120
    assert now["lately"]["dead_letters"] == SAMPLES
    text = service_metrics(service).decode()
    assert 'line_silence_seconds{line="stopped",partition="0"} 120' in text and 'lines_silent{partition="0"} 1' in text


@pytest.mark.parametrize(
    ("gap", "quiet", "silent"), [(1, 14, False), (1, 15, True), (60, 119, False), (900, 120, True)]
)
def test_a_line_that_often_pauses_is_silent_later_but_within_two_minutes(gap, quiet, silent):
    service = watched(
        station(), lambda second: [reading("a")] * (second % gap == 0 and second <= 3 * gap), 3 * gap + quiet
    )
    assert status(service)["lines"][0]["silent"] is silent


def test_what_a_restored_station_had_counted_is_no_throughput():
    clock = Clock()
    for second, served in enumerate([station(fish(9)), station([*fish(900), b"{"])]):
        clock.sample({0: served}, second)
    now = status(Service({0: served}, clock=clock))
    assert now["throughput"]["readings_per_second"] == [0] and now["lately"]["dead_letters"] == 0


def test_a_copy_that_gets_no_readings_is_neither_silent_nor_shown_first():
    stations, clock = {0: station(), 1: station(fish(900))}, Clock()
    command(stations[0], "load", "default", stations[1].lines["default"].model)
    for second in 0, 500:
        clock.sample(stations, second)
    service = Service(stations, clock=clock)
    lines = status(service)["lines"]
    assert [(line["spare"], line["silent"], "view" in line) for line in lines] == [
        (True, False, False),
        (False, True, True),
    ]
    assert "view" in status(service, "default", 0)["lines"][0]
    assert service_metrics(service).decode().count('line="default",partition="0"') == 0


def test_of_copies_that_have_had_no_reading_one_is_listed_and_a_working_line_is_shown():
    stations = {0: station(), 1: station(), 2: station()}
    for served in stations.values():
        command(served, "load", "next", station(fish(900)).lines["default"].model)
    stations[2].handle([reading("belt")])
    lines = [line for line in status(Service(stations))["lines"] if not line["spare"]]
    assert [(line["name"], "view" in line) for line in lines] == [("next", False), ("belt", True)]


def states(service):
    lines = status(service)["lines"]
    return {line["name"]: "silent" if line["silent"] else "resting" if line["resting"] else "" for line in lines}


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([("a", 0, 60), ("b", 60, 999)], {"a": "resting", "b": ""}),
        ([("a", 0, 60), ("b", 200, 999)], {"a": "resting", "b": ""}),
        ([("a", 0, 60), ("b", 60, 120), ("a", 120, 999)], {"a": "", "b": "resting"}),
        ([("a", 0, 60), ("b", 60, 120), ("a", 120, 200)], {"a": "silent", "b": "resting"}),
        ([("a", 0, 90), ("b", 60, 999)], {"a": "silent", "b": ""}),
        ([("a", 0, 3), ("b", 2, 999)], {"a": "silent", "b": ""}),
        ([("x", 0, 40), ("a", 0, 90), ("b", 90, 999)], {"x": "silent", "a": "resting", "b": ""}),
        ([("x", 0, 40), ("a", 0, 90), ("a", 200, 999)], {"x": "silent", "a": ""}),
    ],
    ids=["at once", "after cleaning", "back", "back and stops", "side by side", "start", "a belt is down", "a break"],
)
def test_only_a_line_that_was_changed_over_from_rests(runs, expected):
    def messages(second):
        return [reading(name) for name, first, last in runs if first < second <= last]

    service = watched(station(), messages, 400)
    assert states(service) == expected
    assert states(watched(Station.restore(service.stations[0].parts()), lambda _: messages(400), 20)) == expected


def test_a_silence_is_expected_once_it_is_acknowledged_or_after_a_day():
    service = watched(served := station(), lambda second: [reading("a"), reading("b")] * (second < 30), 60)

    def at(*seconds):
        for second in seconds:
            service.clock.sample(service.stations, second)
        return states(service)

    assert command(served, "acknowledge", "a", kind="sensor_stuck")["outcome"] == "skipped"
    assert at(61) == {"a": "silent", "b": "silent"}
    assert command(served, "acknowledge", "a")["outcome"] == "done"
    served.handle([b'{"line": "a", "x": {"a": 1}, "y": "seed", "predict": false}'])
    assert at(62, 86_000) == {"a": "resting", "b": "silent"}
    assert 'line_resting{line="a",partition="0"} 1' in service_metrics(service).decode()
    assert at(87_000) == {"a": "resting", "b": "resting"}
    served.handle([reading("a")])
    assert at(87_001, 87_200) == {"a": "silent", "b": "resting"}
