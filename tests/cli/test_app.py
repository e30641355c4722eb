import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from streambayes.cli.app import COMMANDS
from tests.cli.running import COMMAND, call, run


def test_help_shows_addresses_and_sizes_as_people_write_them(capfd):
    text = " ".join(call(capfd, "pipe", "-h")[1].split())
    assert "--http HOST:PORT" in text and "(8 MiB)" in text


def test_help_lists_every_command_and_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True)
    assert [name for name in COMMANDS if f"\n  {name} " not in done.stdout] == []
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "pydantic", "polars", "river", "kafka", "rich"}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(capfd, name):
    status, out, _ = call(capfd, name, "-h")
    assert (status, out.split()[:3]) == (0, ["Usage:", "streambayes", name])


def test_version(capfd):
    assert call(capfd, "--version") == (0, f"streambayes {version('streambayes')}\n", "")


@pytest.mark.parametrize(
    ("arguments", "expected", "message"),
    [
        (["pype"], 2, "No such command 'pype'"),
        (["pipe", "--window", "many"], 2, "--window"),
        (["pipe", "--model", "forest"], 1, "Error: --model is 'forest'"),
        (["pipe", "--load", "absent.model"], 1, "Error: absent.model: No such file or directory"),
        (["pipe", "--state", "absent/state"], 1, "does not exist"),
        (["inspect", "\x1b[2J"], 1, "Error: \\x1b[2J: No such file"),
    ],
)
def test_a_mistake_gets_one_message(capfd, arguments, expected, message):
    status, out, err = call(capfd, *arguments)
    assert (status, out, err.count("Error:")) == (expected, "", 1)
    assert message in err


def test_closed_streams_are_no_crash():
    assert run("pipe", "--model", "gaussian", preexec_fn=lambda: os.closerange(0, 2)).returncode == 0


def test_a_closed_pipe_ends_a_command_quietly():
    source, sink = os.pipe()
    os.close(source)
    with open(sink, "wb") as stdout:
        done = subprocess.run([*COMMAND, "reproduce"], stdout=stdout, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert b"Error" not in done.stderr
