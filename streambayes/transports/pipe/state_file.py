"""A pipe's state on disk: an index of a station's parts with their lengths, and then the parts."""

import logging
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

from streambayes.errors import InputError
from streambayes.formats.atomic import check_writable, remove_drafts, replacing
from streambayes.formats.model_file import read_stored
from streambayes.formats.state import pack, packed_length, restoring, unpack
from streambayes.formats.text import printable
from streambayes.service.station import Station
from streambayes.transports.pipe.platform import require_posix

KIND = "state"
SAVE_EVERY = 2.0
"""Seconds, unless the state is so large that saving would take more than a tenth of the time."""

log = logging.getLogger(__name__)


class StateFile:
    """Locks PATH.lock until closed, since two pipes on one file would overwrite each other's learning."""

    def __init__(self, path: Path) -> None:
        check_writable(path)
        if path.exists() and not path.is_file():
            raise InputError(f"cannot keep the state in {path}: it is not an ordinary file")
        self.path = path
        self._lock = _locked(path)
        self._parts: dict[str, bytes] = {}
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
        self._begin(station).result()

    def save_if_due(self, station: Station) -> None:
        """Saves in a background thread. A failed save is logged and tried again."""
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
        self._lock.close()

    def _begin(self, station: Station) -> Future[None]:
        """Packs the parts that changed, and hands the writing to the background thread."""
        began = time.monotonic()
        written, deleted = station.changes() if self._parts else (station.parts(), [])
        self._parts = self._parts | written
        for name in deleted:
            del self._parts[name]
        return self._writer.submit(self._write, self._parts, station.counters.messages, began)

    def _write(self, parts: Mapping[str, bytes], messages: int, began: float) -> None:
        try:
            with replacing(self.path) as file:
                file.write(pack(KIND, {name: len(part) for name, part in parts.items()}))
                file.writelines(parts.values())
            self._saved_messages = messages
        finally:
            self._due = began + max(SAVE_EVERY, 10 * (time.monotonic() - began))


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
    end = packed_length(data)
    index, parts = unpack(KIND, data[:end], name), {}
    with restoring(name):
        for part, length in index.items():
            parts[part] = data[end : end + length]
            end += length
        if end != len(data):
            raise ValueError(f"it holds {len(data):,} bytes of the {end:,} that were written")
    return Station.restore(parts, name)
