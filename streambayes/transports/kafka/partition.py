"""One partition of the readings topic in memory: its station, and how far that has read."""

import time
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate

import msgspec

from streambayes.migrations import FORMAT
from streambayes.service.batch import Handled
from streambayes.service.entries import Applied, Entry, entry_bytes, entry_from
from streambayes.service.station import Station
from streambayes.transports.kafka import store
from streambayes.transports.kafka.clients.contract import Fetched
from streambayes.transports.kafka.cursors import Cursors

PIECE_BYTES = 256 << 10
"""The most keys and values in a piece. Its dead letters can be a hundred times as large."""
PIECE_SECONDS = 0.25
"""A piece is sized to take at most this long, at the pace of the one before. It has at least one message."""

type Interleave = Callable[[Partition, Fetched, int], int]
"""Is called before a batch's record, by its index, and may change the station. It gives the index to stop at."""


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
    cursors: Cursors = field(default_factory=lambda: Cursors(FORMAT))
    time: int = -1
    """The timestamp of the readings that it has come to."""
    bulletin: str = ""
    """What it tells the other partitions with its offset."""
    _piece_bytes: float = 4096
    _unsent: store.Changes = field(default_factory=dict)

    @property
    def has_moved(self) -> bool:
        """Since its last snapshot."""
        return self.saved != self.offset or bool(self.part_index.journal)

    def apply(self, entry: Entry, model: bytes = b"") -> Applied:
        """The entry goes into the journal. The station gets it as a restore would read it from there."""
        data = entry_bytes(self.offset, entry, model)
        self._unsent |= self.part_index.entry(data)
        return self.station.apply(*entry_from(data)[1:])

    def store_cursors(self) -> None:
        self.cursors.format, tally = FORMAT, self.cursors.tally
        self._unsent[store.CURSORS] = msgspec.json.encode(self.cursors)
        self.station.labels_topic = {"seen": tally.read, "taken": tally.taken, "pending": tally.read - tally.finished}

    def handle(
        self, batch: Fetched, interleave: Interleave, enough: int = 16 << 20
    ) -> Iterator[tuple[Fetched, Handled]]:
        """Handles a batch piece by piece. The offset and the station agree whenever a piece is given.

        A piece also ends when its answers take about `enough` bytes.
        """
        pairs = zip(batch.keys, batch.values, strict=True)
        sizes = list(accumulate([len(key or b"") + len(value or b" ") for key, value in pairs], initial=0))
        start, count = 0, len(batch.values)
        while self.offset < batch.end:
            pause, began = interleave(self, batch, start), time.monotonic()
            most = sizes[start] + min(self._piece_bytes, PIECE_BYTES)
            offered = batch.values[start : min(pause, bisect_left(sizes, most))]
            taken, handled = self.station.handle_some(offered, enough)
            stop = start + taken
            if taken:
                size, seconds = sizes[stop] - sizes[start], max(time.monotonic() - began, 1e-6)
                self._piece_bytes = max(1, min(max(self._piece_bytes, 4 * size), size * PIECE_SECONDS / seconds))
                self.last, self.time = batch.fingerprint(stop - 1), batch.timestamp(stop - 1)
            piece = batch.part(start, stop, batch.offsets[stop] if stop < count else batch.end)
            start, self.offset = stop, piece.end
            yield piece, handled

    def position(self) -> store.Changes:
        """With the entries and the cursors that are new. If they are not committed, the partition must be restored."""
        unsent, self._unsent = self._unsent, {}
        return unsent | store.position(self.offset, self.station.counts(), self.last, self.part_index.entries)

    def empty_state(self) -> store.Changes:
        """A snapshot with no parts, and a position, at the present offset."""
        _, records = store.PartIndex().snapshot({}, (), self.offset, self.source)
        return records | store.position(self.offset, {}, self.last) | {store.CURSORS: msgspec.json.encode(self.cursors)}

    def take_changes(self) -> tuple[dict[str, bytes], list[str]]:
        """The parts to write and the names to delete. If they are not committed, the partition must be restored.

        After an upgrade every part is written, so that a snapshot never mixes formats.
        """
        changed, deleted = self.station.changes()
        if self.stored_format != FORMAT:
            changed = self.station.parts()
        self.saved, self.stored_format = self.offset, FORMAT
        return changed, deleted
