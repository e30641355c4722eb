"""The command, as a user runs it."""

import subprocess
import sys

import pytest

from streambayes.cli.app import main

COMMAND = [sys.executable, "-m", "streambayes"]


def run(*arguments, lines=(), **more):
    """In a process of its own, with `lines` on stdin."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], input=b"\n".join(lines), capture_output=True, timeout=120, **more
    )
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    return done


def call(capfd, *arguments):
    """In this process. Returns the exit status, stdout and stderr."""
    with pytest.raises(SystemExit) as exit:
        main(list(map(str, arguments)))
    return exit.value.code, *capfd.readouterr()
