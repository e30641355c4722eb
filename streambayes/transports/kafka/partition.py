"""One partition of the readings topic in memory: its station, and how far that has read."""

import time
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from streambayes.migrations import FORMAT
from streambayes.service.batch import Handled
from streambayes.service.station import Station
from streambayes.transports.kafka import store
from streambayes.transports.kafka.clients.contract import Fetched

PIECE_BYTES = 256 << 10
"""The most keys and values in a piece. Its dead letters can be a hundred times as large."""
PIECE_SECONDS = 0.25
"""A piece is sized to take at most this long, at the pace of the one before. It has at least one message."""


@dataclass
class Partition:
    number: int
    station: Station
    offset: int
    """The next one to handle."""
    source: store.Source
    part_index: store.PartIndex = field(default_factory=store.PartIndex)
    last: int | None = None
    """The fingerprint of the last message that was handled."""
    stored_format: int | None = None
    """The format of the stored snapshot, if there is one."""
    saved: int | None = None
    """The offset of the last snapshot, if the station can be restored from it with its present settings."""
    _piece_bytes: float = 4096

    def handle(self, batch: Fetched, enough: int = 16 << 20) -> Iterator[tuple[Fetched, Handled]]:
        """Handles a batch piece by piece. The offset and the station agree whenever a piece is given.

        A piece also ends when its answers take about `enough` bytes.
        """
        pairs = zip(batch.keys, batch.values, strict=True)
        sizes = list(accumulate([len(key or b"") + len(value or b" ") for key, value in pairs], initial=0))
        start, count = 0, len(batch.values)
        while self.offset < batch.end:
            began = time.monotonic()
            offered = batch.values[start : bisect_left(sizes, sizes[start] + min(self._piece_bytes, PIECE_BYTES))]
            taken, handled = self.station.handle_some(offered, enough)
            stop = start + taken
            if taken:
                size, seconds = sizes[stop] - sizes[start], max(time.monotonic() - began, 1e-6)
                self._piece_bytes = max(1, min(max(self._piece_bytes, 4 * size), size * PIECE_SECONDS / seconds))
                self.last = batch.fingerprint(stop - 1)
            piece = batch.part(start, stop, batch.offsets[stop] if stop < count else batch.end)
            start, self.offset = stop, piece.end
            yield piece, handled

    def position(self) -> store.Changes:
        return store.position(self.offset, self.station.counts(), self.last)

    def empty_state(self) -> store.Changes:
        """A snapshot with no parts, and a position, at the present offset."""
        _, records = store.PartIndex().snapshot({}, (), self.offset, self.source)
        return records | store.position(self.offset, {}, self.last)

    def take_changes(self) -> tuple[dict[str, bytes], list[str]]:
        """The parts to write and the names to delete. If they are not committed, the partition must be restored.

        After an upgrade every part is written, so that a snapshot never mixes formats.
        """
        changed, deleted = self.station.changes()
        if self.stored_format != FORMAT:
            changed = self.station.parts()
        self.saved, self.stored_format = self.offset, FORMAT
        return changed, deleted
