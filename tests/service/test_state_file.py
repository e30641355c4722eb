import os
import signal
import subprocess
import sys
from contextlib import closing
from itertools import count

import pytest

from streambayes.errors import InputError
from streambayes.service.station import Station
from streambayes.transports.pipe import state_file
from streambayes.transports.pipe.state_file import StateFile, station_from
from tests.line.streams import frozen
from tests.service.streams import labelled, send, station
from tests.waiting import until

WITHOUT_FCNTL = "import sys; sys.modules['fcntl'] = None; from streambayes.cli.app import main; main()"


def test_one_pipe_at_a_time_has_the_file_under_any_name_even_before_it_exists(tmp_path):
    path, link, service = tmp_path / "state", tmp_path / "link", station(model="gaussian")
    link.symlink_to(path)
    send(service, *labelled(5))
    with closing(StateFile(path)) as first:
        for name in path, link, path:
            with pytest.raises(InputError, match="another pipe is using"):
                StateFile(name)
            first.save(service)
    with closing(StateFile(link)) as second:
        assert second.resume().counts() == service.counts()
    assert sorted(each.name for each in tmp_path.iterdir()) == ["link", "state", "state.lock"]


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(state_file, "SAVE_EVERY", 0)
    monkeypatch.setattr(state_file, "_FORKS_APART", 0)
    with closing(StateFile(tmp_path / "state")) as opened:
        yield opened


def on_line(line, rows, seed=0):
    """Every third reading waits for its label."""
    numbered = enumerate(labelled(rows, seed))
    return [each | {"line": line, "id": f"{seed}-{row}"} | ({} if row % 3 else {"y": None}) for row, each in numbered]


def contents(service):
    return service.counts(), service.scores(), {name: frozen(line.state()) for name, line in service.lines.items()}


def stored(file):
    return contents(station_from(file.path.read_bytes(), "state"))


def saved_in_the_background(file, service):
    until(lambda: file.save_if_due(service) or file._saved_messages == service.counters.messages)
    return stored(file)


def test_background_saves_hold_the_whole_state_whichever_lines_changed(file):
    service = station(model="gaussian")
    file.save(service)
    for seed, lines in enumerate(["abc", "a", "b", "d", "ad"]):
        if seed == 3:
            service.registry.close("a")
        for line in lines:
            send(service, *on_line(line, 400, seed))
        assert saved_in_the_background(file, service) == contents(service)
    send(service, *on_line("c", 5, 9))
    file.save(service)
    assert stored(file) == contents(service)


def test_a_background_save_holds_the_state_as_it_was_when_it_began(file):
    service = station(model="gaussian")
    send(service, *on_line("a", 50))
    before = contents(service)
    file.save_if_due(service)
    send(service, *on_line("a", 50, 1))
    file._writing.result()
    assert stored(file) == before
    assert saved_in_the_background(file, service) == contents(service)


def test_a_slow_fork_puts_off_the_next_save(file, monkeypatch):
    service, clock = station(model="gaussian"), count()
    monkeypatch.setattr(state_file, "_FORKS_APART", 500)
    monkeypatch.setattr(state_file.time, "thread_time", lambda: next(clock))
    send(service, *on_line("a", 20))
    before = saved_in_the_background(file, service)
    file._writing and file._writing.result()
    send(service, *on_line("a", 20, 1))
    file.save_if_due(service)
    assert file._writing is None and stored(file) == before
    assert file._due < state_file.time.monotonic() + 30


def test_a_file_that_someone_overwrote_gives_nothing_to_the_next_save(file):
    service = station(model="gaussian")
    send(service, *on_line("a", 20))
    file.save(service)
    backup = file.path.read_bytes()
    send(service, *on_line("a", 20, 1))
    file.save(service)
    file.path.write_bytes(backup)
    send(service, *on_line("b", 20))
    assert saved_in_the_background(file, service) == contents(service)


def test_a_saver_that_is_killed_loses_no_change(file, monkeypatch, caplog):
    service, pipe = station(model="gaussian"), os.getpid()
    send(service, *on_line("a", 20))
    file.save(service)
    send(service, *on_line("a", 20, 1))
    with monkeypatch.context() as patch:
        patch.setattr(Station, "parts", lambda *_: os.getpid() != pipe and os.kill(os.getpid(), signal.SIGKILL))
        until(lambda: file.save_if_due(service) or "lack of memory" in caplog.text)
    assert saved_in_the_background(file, service) == contents(service)


def test_a_saver_needs_no_limit_on_open_files_and_gives_no_warning(file, monkeypatch, recwarn):
    service = station(model="gaussian")
    monkeypatch.setattr(os, "sysconf", lambda _: sys.maxsize)
    for seed in range(2):  # By the second fork, the writer's thread is there.
        send(service, *on_line("a", 20, seed))
        assert saved_in_the_background(file, service) == contents(service)
    assert not recwarn


KILLED_WHILE_SAVING = """
import os, sys, time
from pathlib import Path
from streambayes.transports.pipe.state_file import StateFile
from streambayes.service.station import ServiceSettings, Station

folder = Path(sys.argv[1])
def parts(*_):
    os.kill(os.getppid(), 9)
    with open(folder / "gate", "rb") as gate:
        gate.read()
    kept.append(open(folder / "alive", "wb"))
    return {"head": b"old"}

kept, Station.parts = [], parts
StateFile(folder / "state").save_if_due(Station(ServiceSettings()))
time.sleep(60)
"""


def test_a_saver_that_outlives_its_pipe_holds_no_lock_and_writes_nothing(tmp_path):
    service = station(model="gaussian")
    send(service, *on_line("a", 20))
    os.mkfifo(tmp_path / "gate"), os.mkfifo(tmp_path / "alive")
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, tmp_path], capture_output=True, timeout=120)
    assert killed.returncode == -signal.SIGKILL
    with closing(StateFile(tmp_path / "state")) as file:
        file.save(service)
        (tmp_path / "gate").write_bytes(b"")
        (tmp_path / "alive").read_bytes()  # It ends when the saver does.
        assert stored(file) == contents(service)
    assert not list(tmp_path.glob(".*"))


def test_with_no_room_for_another_process_the_pipe_saves_by_itself(file, monkeypatch):
    def refuse():
        raise BlockingIOError

    service = station(model="gaussian")
    send(service, *on_line("a", 20))
    monkeypatch.setattr(os, "fork", refuse)
    assert saved_in_the_background(file, service) == contents(service)


def test_without_fcntl_inspect_works_and_the_pipe_says_why_it_cannot(tmp_path):
    path, service = tmp_path / "state", station(model="gaussian")
    send(service, *labelled(20))
    with closing(StateFile(path)) as file:
        file.save(service)

    def run(*arguments):
        command = [sys.executable, "-c", WITHOUT_FCNTL, *map(str, arguments)]
        return subprocess.run(command, input="", capture_output=True, text=True, timeout=180)

    assert "salmon" in run("inspect", path).stdout
    for arguments in ("--state", path), ("--model", "gaussian"):
        done = run("pipe", *arguments)
        assert done.returncode == 1
        assert done.stderr.splitlines()[-1].startswith("Error: the pipe needs POSIX")
