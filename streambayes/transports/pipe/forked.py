"""Packs the state in a forked copy of this process, so that the pipe stops only for the fork.

The copy holds nothing open but a file that it is given. So one that outlives a killed pipe does no harm.
"""

import gc
import os
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import NoReturn

_NICENESS = 5
"""On a processor that it shares with a busy pipe, the copy gets a quarter of the time."""
_DESCRIPTORS = 4096
"""The pipe's own are far below this. The system's limit can be a billion or, on macOS, infinite."""


class ForkedPacker:
    """Calls `pack` on the memory as it is now. Its methods wait, and raise what the copy raised."""

    def __init__(self, pack: Callable[[], Iterable[bytes]]) -> None:
        self._connection, theirs = Pipe()
        # Python warns of other threads. The copy needs only the models' locks, and a fork waits for those.
        with theirs, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self._process = os.fork()
            if not self._process:
                _work(pack, theirs)

    def wait_until_packed(self) -> None:
        self._receive()

    def write_to(self, path: str) -> None:
        """The file must exist."""
        self._connection.send(path)
        self._receive()

    def close(self) -> None:
        self._connection.close()
        with suppress(ChildProcessError):  # Whoever started the pipe has set SIGCHLD to be ignored.
            os.waitpid(self._process, 0)

    def _receive(self) -> None:
        try:
            error = self._connection.recv()
        except EOFError:
            raise OSError("the process that saves was ended, perhaps for lack of memory") from None
        if error is not None:
            raise error


def _work(pack: Callable[[], Iterable[bytes]], connection: Connection) -> NoReturn:
    try:
        gc.disable()  # It would touch, and so copy, every page.
        os.closerange(0, connection.fileno())
        os.closerange(connection.fileno() + 1, _DESCRIPTORS)
        os.nice(_NICENESS)
        pieces = pack()
        connection.send(None)
        with open(connection.recv(), "r+b") as file:
            file.writelines(pieces)
        connection.send(None)
    except Exception as error:
        connection.send(error)
    finally:
        os._exit(0)
