"""A queue that overflows to a temporary file."""

import pickle
import tempfile
import weakref
from collections.abc import Iterator

IN_MEMORY = 64 << 20


class Spool[Item]:
    """Items in order, in memory at first and then in a temporary file that has no name."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        self._count = 0
        weakref.finalize(self, self._file.close)

    def add(self, item: Item) -> None:
        pickle.dump(item, self._file)
        self._count += 1

    def drain(self) -> Iterator[Item]:
        with self._file as file:
            file.seek(0)
            for _ in range(self._count):
                yield pickle.load(file)
