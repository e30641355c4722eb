import subprocess
import sys
from contextlib import closing

import pytest

from streambayes.errors import InputError
from streambayes.transports.pipe.state_file import StateFile
from tests.service.streams import labelled, send, station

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
