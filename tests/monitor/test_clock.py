"""Each line's throughput and silence, by the monitor's clock."""

import json

import pytest

from streambayes.monitor.clock import SAMPLES, Clock
from streambayes.monitor.metrics import service_metrics
from streambayes.monitor.status import Service, status
from tests.monitor.serving import fish, station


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
    stations[0].replace("default", stations[1].lines["default"].model)
    for second in 0, 500:
        clock.sample(stations, second)
    service = Service(stations, clock=clock)
    lines = status(service)["lines"]
    assert [(line["spare"], line["silent"], "view" in line) for line in lines] == [
        (True, False, False),
        (False, True, True),
    ]
    assert "view" in status(service, "default", 0)["lines"][0]
    assert service_metrics(service).decode().count("line_silence_seconds{") == 1
