"""One partition of the readings topic in memory: its station, and how far that has read."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from streambayes.kafka import store
from streambayes.kafka.clients.contract import Batch
from streambayes.service.batch import Handled
from streambayes.service.station import Station

PIECE_BYTES = 256 << 10
"""Of input at a time. Answers and dead letters can be a hundred times as large."""


@dataclass
class Partition:
    number: int
    station: Station
    offset: int
    """The next one to handle."""
    ledger: store.Ledger
    saved: int | None = None
    """The offset of the snapshot that this process last wrote."""

    def handle(self, batch: Batch) -> Iterator[tuple[Batch, Handled]]:
        """Handles a batch piece by piece. The offset and the station agree whenever a piece is given."""
        sizes = list(accumulate([len(value) if value else 1 for value in batch.values], initial=0))
        start, count = 0, len(batch.values)
        while self.offset < batch.end:
            stop = min(bisect_left(sizes, sizes[start] + PIECE_BYTES), count)
            end = batch.offsets[stop] if stop < count else batch.end
            piece = Batch(self.number, batch.offsets[start:stop], batch.keys[start:stop], batch.values[start:stop], end)
            handled = self.station.handle(piece.values)
            start, self.offset = stop, end
            yield piece, handled

    def position(self) -> store.Changes:
        return store.position(self.offset, self.station.counts())

    def snapshot(self, partitions: int) -> store.Changes:
        """What changed since the last snapshot. If this is not committed, the partition must be restored."""
        self.saved = self.offset
        return self.ledger.snapshot(*self.station.changes(), self.offset, partitions)
