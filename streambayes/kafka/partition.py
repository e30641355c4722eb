"""One partition of the readings topic in memory: its station, and how far that has read."""

from dataclasses import dataclass

from streambayes.kafka import store
from streambayes.service.station import Station


@dataclass
class Partition:
    number: int
    station: Station
    offset: int
    """The next one to handle."""
    ledger: store.Ledger
    saved: int | None = None
    """The offset of the snapshot that this process last wrote."""

    def position(self) -> store.Changes:
        return store.position(self.offset, self.station.counts())

    def snapshot(self, partitions: int) -> store.Changes:
        """What changed since the last snapshot. If this is not committed, the partition must be restored."""
        self.saved = self.offset
        return self.ledger.snapshot(*self.station.changes(), self.offset, partitions)
