"""One partition of the readings topic in memory: its station, and how far that has read."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from streambayes.service.batch import Handled
from streambayes.service.station import Station
from streambayes.transports.kafka import store
from streambayes.transports.kafka.clients.contract import Fetched

PIECE_BYTES = 256 << 10
"""Of keys and values at a time. Dead letters can be a hundred times as large."""


@dataclass
class Partition:
    number: int
    station: Station
    offset: int
    """The next one to handle."""
    part_index: store.PartIndex
    topic: str = ""
    """The id of the readings topic."""
    saved: int | None = None
    """The offset of the snapshot that this process last wrote."""

    def handle(self, batch: Fetched) -> Iterator[tuple[Fetched, Handled]]:
        """Handles a batch piece by piece. The offset and the station agree whenever a piece is given."""
        pairs = zip(batch.keys, batch.values, strict=True)
        sizes = list(accumulate([len(key or b"") + len(value or b" ") for key, value in pairs], initial=0))
        start, count = 0, len(batch.values)
        while self.offset < batch.end:
            offered = batch.values[start : bisect_left(sizes, sizes[start] + PIECE_BYTES)]
            taken, handled = self.station.handle_some(offered)
            stop = start + taken
            end = batch.offsets[stop] if stop < count else batch.end
            piece = Fetched(
                self.number, batch.offsets[start:stop], batch.keys[start:stop], batch.values[start:stop], end
            )
            start, self.offset = stop, end
            yield piece, handled

    def position(self) -> store.Changes:
        return store.position(self.offset, self.station.counts())

    def snapshot(self, partitions: int) -> store.Changes:
        """What changed since the last snapshot. If this is not committed, the partition must be restored."""
        self.saved = self.offset
        return self.part_index.snapshot(*self.station.changes(), self.offset, partitions, self.topic)
