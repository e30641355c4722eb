from contextlib import closing

import pytest

from streambayes.transports.pipe.state_file import StateFile
from tests.cli.running import call, run
from tests.service.streams import labelled, send, station

X = {"tail": 11.0, "light": 4.0}


@pytest.fixture
def state(tmp_path):
    service = station()
    send(service, *labelled(600), *labelled(10, line="young"), {"id": "waits", "x": X})
    with closing(StateFile(tmp_path / "state")) as file:
        file.save(service)
    return tmp_path / "state"


def _resumed(state):
    with closing(StateFile(state)) as file:
        return file.resume()


def test_it_lists_the_checkpoints_and_changes_nothing(capfd, state):
    before = state.read_bytes()
    status, out, _ = call(capfd, "rollback", state)
    assert (status, state.read_bytes()) == (0, before)
    assert "257 256 256" in " ".join(out.split()) and "'young' is learning, at revision 11. It has no checkpoint" in out


def test_it_goes_back_and_freezes(capfd, state):
    assert call(capfd, "rollback", state, "--line", "default", "--to", 257, "--freeze")[0] == 0
    service, then = _resumed(state), station()
    send(then, *labelled(600)[:256])
    answers, causes = send(service, {"x": X}, {"id": "waits", "y": "cod"}, {"x": X})
    assert (answers[0]["proba"], causes) == (send(then, {"x": X})[0][0]["proba"], [])
    assert [answer["revision"] for answer in answers] == [602, 602]
    assert b"default is frozen" in run("pipe", "--state", state).stderr
    assert "is learning" in call(capfd, "rollback", state, "--line", "default", "--resume")[1]
    assert not _resumed(state).lines["default"].frozen


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--to", 257], "with --line: default, young"),
        (["--line", "other"], "with --line: default, young"),
        (["--line", "default", "--to", 3], "give one of 257, 513"),
    ],
)
def test_mistakes_are_named(capfd, state, arguments, message):
    status, _, error = call(capfd, "rollback", state, *arguments)
    assert status == 1 and message in error


def test_a_missing_state_and_a_running_pipe_are_refused(capfd, state):
    assert "No such file" in call(capfd, "rollback", state.with_name("other"))[2]
    with closing(StateFile(state)):
        assert "another pipe is using" in call(capfd, "rollback", state, "--line", "default", "--freeze")[2]
