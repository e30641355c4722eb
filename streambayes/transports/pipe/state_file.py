"""A pipe's state on disk: an index of a station's parts with their lengths, and then the parts."""

import logging
import os
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from functools import partial
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any, BinaryIO

from streambayes.errors import InputError
from streambayes.formats.atomic import check_writable, remove_drafts, replacing
from streambayes.formats.model_file import read_stored
from streambayes.formats.state import pack, packed_length, restoring, unpack
from streambayes.formats.text import printable
from streambayes.service.station import Station
from streambayes.transports.pipe.forked import ForkedPacker
from streambayes.transports.pipe.platform import require_posix

KIND = "state"
SAVE_EVERY = 2.0
"""Seconds, unless the state is so large that writing would take over a tenth of the time, or saving over half."""
_FORKS_APART, _LONGEST_FOR_FORKS = 500, 30.0
"""With the page faults that follow it, a fork delays answers for up to 5 times its length. That stays under 1 %."""

_Stamp = tuple[int, int, int]

log = logging.getLogger(__name__)


class StateFile:
    """Locks PATH.lock until closed, since two pipes on one file would overwrite each other's learning."""

    def __init__(self, path: Path) -> None:
        check_writable(path)
        if path.exists() and not path.is_file():
            raise InputError(f"cannot keep the state in {path}: it is not an ordinary file")
        self.path = path
        self._lock = _locked(path)
        self._written: _Stamp | None = None  # Of the file, if the last save succeeded.
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._saved_messages = -1
        self._due = 0.0

    def resume(self) -> Station | None:
        """The stored station, or `None` if there is no file yet."""
        remove_drafts(self.path)
        if not self.path.exists():
            return None
        return station_from(read_stored(self.path), str(self.path))

    def save(self, station: Station) -> None:
        """Returns once the file is on disk."""
        if self._writing is not None:
            wait([self._writing])
        earlier, self._written = self._written, None
        pieces = self._pieces(station, earlier)
        self._replace(lambda file: file.writelines(pieces), station.counters.messages, time.monotonic())

    def save_if_due(self, station: Station) -> None:
        """Saves in the background. A failed save is logged and tried again."""
        try:
            if self._writing is not None:
                if not self._writing.done():
                    return
                writing, self._writing = self._writing, None
                writing.result()
            if station.counters.messages > self._saved_messages and time.monotonic() >= self._due:
                self._begin(station)
        except (OSError, InputError, MemoryError) as error:
            log.error("The state could not be saved, and the pipe will try again: %s", printable(error))

    def close(self) -> None:
        self._writer.shutdown()
        self._lock.close()

    def _begin(self, station: Station) -> None:
        began, used = time.monotonic(), time.thread_time()
        self._due = began + SAVE_EVERY
        try:
            packer = ForkedPacker(partial(self._pieces, station, self._written))
        except OSError:  # There is no room for another process. A late answer is better than a lost state.
            self.save(station)
            return
        self._due = max(self._due, began + min(_FORKS_APART * (time.thread_time() - used), _LONGEST_FOR_FORKS))
        station.forget_changes()
        self._written = None
        self._writing = self._writer.submit(self._finish, packer, station.counters.messages, began)

    def _finish(self, packer: ForkedPacker, messages: int, began: float) -> None:
        with closing(packer):
            packer.wait_until_packed()
            self._replace(lambda file: packer.write_to(file.name), messages, began)

    def _pieces(self, station: Station, written: _Stamp | None) -> list[bytes]:
        """What the file is to hold. Lines that have not changed come from the last one, if nobody has touched it."""
        earlier: dict[str, bytes] = {}
        with suppress(OSError), open(self.path, "rb") as file:
            if _stamp(file) == written:
                earlier = _parts_of(memoryview(mmap(file.fileno(), 0, access=ACCESS_READ)), str(self.path))
        parts = station.parts(earlier)
        return [pack(KIND, {name: len(part) for name, part in parts.items()}), *parts.values()]

    def _replace(self, write: Callable[[BinaryIO], None], messages: int, began: float) -> None:
        packed = time.monotonic()
        try:
            with replacing(self.path) as file:
                write(file)
                file.flush()
                stamp = _stamp(file)
            self._written, self._saved_messages = stamp, messages
        finally:
            now = time.monotonic()
            self._due = max(self._due, began + max(SAVE_EVERY, 10 * (now - packed), 2 * (now - began)))


def _stamp(file: BinaryIO) -> _Stamp:
    status = os.fstat(file.fileno())
    return status.st_ino, status.st_size, status.st_mtime_ns


def _locked(path: Path) -> BinaryIO:
    """The lock file is never deleted: a pipe that had it open could then lock it beside one that made it anew."""
    require_posix()
    import fcntl

    file = open(f"{path.resolve()}.lock", "ab")  # noqa: SIM115
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise InputError(f"another pipe is using {path}. Stop it, or give this one its own --state") from None
    return file


def station_from(data: bytes, name: str) -> Station:
    """The station in the bytes of a state file."""
    return Station.restore(_parts_of(memoryview(data), name), name)


def _parts_of(data: Any, name: str) -> dict[str, bytes]:
    end = packed_length(data)
    index, parts = unpack(KIND, data[:end], name), {}
    with restoring(name):
        for part, length in index.items():
            parts[part] = data[end : end + length]
            end += length
        if end != len(data):
            raise ValueError(f"it holds {len(data):,} bytes of the {end:,} that were written")
    return parts
