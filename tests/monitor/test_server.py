import doctest
import itertools
import socket
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from streambayes.errors import InputError
from streambayes.monitor import listener, server
from streambayes.monitor.listener import MOST_CONNECTIONS
from streambayes.monitor.server import serve
from streambayes.monitor.status import Service
from streambayes.monitor.status import status as status_of
from tests.monitor.serving import fish, get, serving, station, status


def test_the_probes_follow_the_loop():
    now = [0.0]
    with serve("0", clock=lambda: now[0]) as monitor:

        def probes(after=0):
            now[0] += after
            return get(monitor.url + "healthz")[0], get(monitor.url + "readyz")[0]

        assert probes(after=200) == (200, 503)
        assert status(monitor)["ready"] is False and "streambayes_ready 0" in get(monitor.url + "metrics")[1]
        monitor.beat({}, ready=False)
        assert probes() == (200, 503)
        monitor.beat({})
        assert probes(after=59) == (200, 200)
        assert probes(after=2) == (503, 503)
        monitor.beat({})
        assert probes() == (200, 200)


def test_the_status_has_each_line_in_brief_and_one_in_full():
    stations = {0: station([*fish(900), b"{"]), 3: station(fish(600) + fish(300, line="belt 2"))}
    with serving(stations, lag={0: 5, 3: 7}, partitioned=True) as monitor:
        first = status(monitor)
        views = [status(monitor, query)["lines"] for query in ("?line=default&partition=3", "?line=belt+2", "?line=no")]
    assert (first["partitions"], first["lag"], first["dead_letters"], first["messages"]) == ([0, 3], 12, 1, 1801)
    assert "JSON" in first["causes"][0]
    assert first["lines"][0]["view"]["scores"] == stations[0].scores()["default"]
    for brief in first["lines"]:
        scores = stations[brief["partition"]].scores()[brief["name"]]
        assert (brief["readings"], brief["accuracy"]) == (scores["rows"], scores["estimated"]["accuracy"])
    assert [[at for at, line in enumerate(lines) if "view" in line] for lines in views] == [[1], [2], []]


def test_a_stuck_loop_leaves_its_last_answers_and_the_metrics_say_so(monkeypatch):
    monkeypatch.setattr(server, "_PATIENCE", 0.01)
    now, stations = [0.0], {0: station(fish(300))}
    with serve("0", clock=lambda: now[0]) as monitor:
        monitor.beat(stations)
        assert get(monitor.url + "api/status")[0] == 503
        monitor.beat(stations)
        now[0] = 100
        assert status(monitor)["messages"] == 300 and monitor.reply("/api/status", "").age == 100
        assert "streambayes_loop_silence_seconds 100" in get(monitor.url + "metrics")[1]


def test_a_loop_that_computes_for_minutes_is_alive(monkeypatch):
    now, cpu = [0.0], [0.0]
    monkeypatch.setattr(time, "process_time", lambda: cpu[0])
    monitor = server.Monitor(clock=lambda: now[0])
    monitor.beat({})
    for now[0], cpu[0], code in (200, 1, 503), (200, 150, 200), (4000, 3900, 503):
        assert monitor.reply("/healthz", "").code == code


def test_the_loop_rests_after_an_answer_however_many_ask(monkeypatch):
    monkeypatch.setattr(server, "_PATIENCE", 0)
    monkeypatch.setattr(time, "thread_time", itertools.count().__next__)  # Each answer takes a second.
    now, stations = [0.0], {0: station(fish(300))}
    monitor = server.Monitor(clock=lambda: now[0])
    monitor.beat(stations)

    def answered():
        codes = [monitor.reply("/api/status", f"line={n}").code for n in range(10)]
        monitor.beat(stations)
        return codes.count(200)

    assert [answered() for _ in range(4)] == [0, 1, 1, 1]
    now[0] = 49
    assert [answered() for _ in range(2)] == [1, 1]
    now[0] = 51
    assert [answered() for _ in range(3)] == [1, 2, 2]


def test_clients_that_stall_hold_up_nobody(monkeypatch):
    monkeypatch.setattr(listener._Handler, "timeout", 600)  # No client is dropped for its silence alone.
    with serving({0: station(fish(300))}) as monitor, ExitStack() as stack:
        address = "127.0.0.1", urlsplit(monitor.url).port
        clients = [stack.enter_context(socket.create_connection(address, 20)) for _ in range(MOST_CONNECTIONS + 5)]
        clients[-1].sendall(b"GET / HTTP/1.0\r\n\r\n")  # And never reads the megabytes that come.
        assert get(monitor.url + "healthz")[0] == 200 and status(monitor)["messages"] == 300
        assert clients[0].recv(1) == b""


def test_it_is_read_only_and_says_what_it_has():
    with serving({}) as monitor:
        assert get(monitor.url, method="POST")[0] == 405
        assert get(monitor.url, method="HEAD") == (200, "")
        assert get(monitor.url + "api/status?partition=x")[0] == 400
        code, text = get(monitor.url + "page.js")
        assert code == 404 and "/metrics" in text


def test_on_loopback_it_answers_only_to_local_names():
    with serving({}) as monitor:
        codes = [get(monitor.url + "api/status", headers={"Host": name})[0] for name in ("localhost:9", "other.test")]
    assert codes == [200, 403]


@pytest.mark.parametrize("address", ["0", ":0", " localhost:0", "http://127.0.0.1:0/"])
def test_it_binds_to_loopback_unless_told_otherwise(address):
    with serve(address) as monitor:
        assert monitor.url.startswith("http://127.0.0.1:")


@pytest.mark.parametrize("address", ["localhost", "127.0.0.1:99999", "127.0.0.1:-1", "127.0.0.1:"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(InputError, match="HOST:PORT"), serve(address):
        pass


def test_a_port_in_use_is_refused():
    with serve("0") as monitor, pytest.raises(InputError, match="in use"), serve(monitor.url):
        pass


def test_alarms_have_the_time_of_day_at_which_they_were_taken():
    served = station(fish(9000))
    served.take_alarms(1e9)
    alarms = status_of(Service({0: served}))["lines"][0]["view"]["alarms"]
    assert {alarm["time"] for alarm in alarms} == {1e9}
    assert all((alarm["cleared_time"] is None) == (alarm["cleared"] is None) for alarm in alarms)


def test_the_example_in_the_docstring_runs():
    failed, tried = doctest.testmod(listener)
    assert tried and not failed
