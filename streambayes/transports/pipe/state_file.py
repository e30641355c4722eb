"""A pipe's state on disk: an index of a station's parts with their lengths, and then the parts."""

import fcntl
import logging
import os
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from streambayes.errors import InputError
from streambayes.formats.atomic import check_writable, remove_drafts, replacing
from streambayes.formats.model_file import read_stored
from streambayes.formats.state import pack, packed_length, restoring, unpack
from streambayes.formats.text import printable
from streambayes.service.station import Station

KIND = "state"
SAVE_EVERY = 2.0
"""Seconds, unless the state is so large that saving would take more than a tenth of the time."""

log = logging.getLogger(__name__)


class StateFile:
    """Holds a lock on the file until closed, since two pipes on one file would undo each other's learning."""

    def __init__(self, path: Path) -> None:
        check_writable(path)
        if path.exists() and not path.is_file():
            raise InputError(f"cannot keep the state in {path}: it is not an ordinary file")
        self.path = path
        self._lock: int | None = None
        self._parts: dict[str, bytes] = {}
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._saved_messages = -1
        self._due = 0.0

    def resume(self) -> Station | None:
        """The stored station, or `None` if there is no file yet."""
        if not self.path.exists():
            return None
        with open(self.path, "r+b") as file:
            self._lock = self._locked(file)
        remove_drafts(self.path)
        return station_from(read_stored(self.path), str(self.path))

    def save(self, station: Station) -> None:
        self._begin(station).result()

    def save_if_due(self, station: Station) -> None:
        """Waits for no disk, and a full one does not stop the belt."""
        if self._writing is not None:
            if not self._writing.done():
                return
            try:
                self._writing.result()
            except (OSError, InputError) as error:
                log.error("The state could not be saved, and the pipe will try again: %s", printable(error))
            self._writing = None
        if station.counters.messages > self._saved_messages and time.monotonic() >= self._due:
            self._writing = self._begin(station)

    def close(self) -> None:
        self._writer.shutdown()
        if self._lock is not None:
            os.close(self._lock)

    def _begin(self, station: Station) -> Future[None]:
        """Packs only what has changed, which is all that the answers have to wait for."""
        began = time.monotonic()
        written, deleted = station.changes() if self._parts else (station.parts(), [])
        self._parts = self._parts | written
        for name in deleted:
            del self._parts[name]
        return self._writer.submit(self._write, self._parts, station.counters.messages, began)

    def _write(self, parts: Mapping[str, bytes], messages: int, began: float) -> None:
        lock = None
        try:
            with self._turn(), replacing(self.path) as file:
                lock = self._locked(file)
                file.write(pack(KIND, {name: len(part) for name, part in parts.items()}))
                file.writelines(parts.values())
                self._check_unclaimed()
            self._lock, lock = lock, self._lock
            self._saved_messages = messages
        finally:
            self._due = began + max(SAVE_EVERY, 10 * (time.monotonic() - began))
            if lock is not None:
                os.close(lock)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Until there is a file to lock, pipes take turns by its folder."""
        with ExitStack() as stack:
            if self._lock is None:
                folder = os.open(self.path.resolve().parent, os.O_RDONLY)
                stack.callback(os.close, folder)
                fcntl.flock(folder, fcntl.LOCK_EX)
            yield

    def _check_unclaimed(self) -> None:
        """Another pipe may have put its own file there since this one looked, as when two start together."""
        with suppress(FileNotFoundError), open(self.path, "r+b") as file:
            if self._lock is None or not os.path.sameopenfile(self._lock, file.fileno()):
                os.close(self._locked(file))

    def _locked(self, file: BinaryIO) -> int:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another pipe is using {self.path}. Stop it, or give this one its own --state") from None
        return os.dup(file.fileno())


def station_from(data: bytes, name: str) -> Station:
    """The station in the bytes of a state file."""
    end = packed_length(data)
    index, parts = unpack(KIND, data[:end], name), {}
    with restoring(name):
        for part, length in index.items():
            parts[part] = data[end : end + length]
            end += length
        if end != len(data):
            raise ValueError(f"it holds {len(data):,} bytes of the {end:,} that were written")
    return Station.restore(parts, name)
