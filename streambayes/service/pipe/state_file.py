"""A pipe's state on disk: all of a station's parts in one file."""

import fcntl
import os
from pathlib import Path
from typing import BinaryIO

from streambayes.errors import InputError
from streambayes.formats.atomic import check_writable, remove_drafts, replacing
from streambayes.formats.model_file import read_stored
from streambayes.formats.state import pack, restoring, unpack
from streambayes.service.station import Station

KIND = "state"


class StateFile:
    """Holds a lock on the file until closed, since two pipes on one file would undo each other's learning."""

    def __init__(self, path: Path) -> None:
        check_writable(path)
        if path.exists() and not path.is_file():
            raise InputError(f"cannot keep the state in {path}: it is not an ordinary file")
        self.path = path
        self._lock: int | None = None

    def resume(self) -> Station | None:
        """The stored station, or `None` if there is no file yet."""
        if not self.path.exists():
            return None
        with open(self.path, "r+b") as file:
            self._lock = self._locked(file)
        remove_drafts(self.path)
        return station_from(read_stored(self.path), str(self.path))

    def save(self, station: Station) -> None:
        data = pack(KIND, station.parts())
        lock = None
        try:
            with replacing(self.path) as file:
                lock = self._locked(file)
                file.write(data)
            self._lock, lock = lock, self._lock
        finally:
            if lock is not None:
                os.close(lock)

    def close(self) -> None:
        if self._lock is not None:
            os.close(self._lock)

    def _locked(self, file: BinaryIO) -> int:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another pipe is using {self.path}. Stop it, or give this one its own --state") from None
        return os.dup(file.fileno())


def station_from(data: bytes, name: str) -> Station:
    """The station in the bytes of a state file."""
    tree = unpack(KIND, data, name)
    with restoring(name):
        parts = {str(part): memoryview(content).tobytes() for part, content in tree.items()}
    return Station.restore(parts, name)
