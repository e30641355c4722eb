"""Bringing a partition back from Kafka: load its snapshot, then run the input again up to its position."""

import logging
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice

from streambayes.errors import InputError
from streambayes.migrations import FORMAT
from streambayes.service.entries import entry_from
from streambayes.service.settings import ServiceSettings
from streambayes.service.station import Station
from streambayes.transports.kafka import store
from streambayes.transports.kafka.clients.contract import Admin, Fetched, Interrupted, Member, Reader
from streambayes.transports.kafka.partition import Partition
from streambayes.transports.kafka.settings import KafkaSettings
from streambayes.transports.kafka.stalls import HANGING

STALL_SECONDS = 60
"""Seconds without progress. A dead worker's open transaction holds a reader up until the broker aborts it."""

log = logging.getLogger(__name__)


class CannotCatchUp(InputError):
    """The snapshot is sound, but the readings after it are gone or give another result."""


class Journal:
    """The entries after a snapshot, to be applied again where they were."""

    def __init__(self, entries: list[bytes]) -> None:
        self._entries = deque(map(entry_from, entries))

    def apply(self, partition: Partition, offset: int) -> None:
        """Those that came before the reading at `offset`."""
        while self._entries and self._entries[0][0] <= offset:
            partition.station.apply(*self._entries.popleft()[1:])
            partition.station.take_alarms(partition.time / 1000 if partition.time > 0 else time.time())

    def salvage(self, partition: Partition) -> None:
        """Where the readings after the snapshot are gone: all but the labels that may have meant one of those."""
        for offset, entry, model in self._entries:
            entry.labels = [each for each in entry.labels if each.x is not None or offset <= partition.offset]
            partition.station.apply(entry, model)

    def interleave(self, partition: Partition, batch: Fetched, start: int) -> int:
        self.apply(partition, batch.offsets[start] if batch.offsets else partition.offset)
        return bisect_left(batch.offsets, self._entries[0][0], start) if self._entries else len(batch.offsets)


class Restorer:
    """`keep_alive` is called between steps, and may raise to abandon the work. A new partition gets `fresh`."""

    def __init__(
        self,
        settings: KafkaSettings,
        fresh: ServiceSettings,
        admin: Admin,
        reader: Reader,
        keep_alive: Callable[[], None] = lambda: None,
    ) -> None:
        self._settings, self._fresh, self._topics = settings, fresh, settings.topics
        self._admin, self._reader, self._keep_alive = admin, reader, keep_alive

    def committed(self, member: Member, number: int) -> int:
        """The group's offset, once the last owner's transaction has ended. Only then can its state be trusted."""
        deadline = time.monotonic() + STALL_SECONDS
        while (offset := member.committed(number)) is None:
            self._wait(deadline, f"the group's offset for partition {number}")
        return offset

    def bounds(self, number: int, topic: str | None = None) -> tuple[int, int]:
        topic = topic or self._topics.readings
        return self._admin.offsets(topic, [number], "start")[number], self._admin.offsets(topic, [number], "end")[
            number
        ]

    def ends(self, topic: str) -> dict[int, int]:
        """Of a topic that may be absent."""
        found = self._admin.describe([topic]).get(topic)
        return self._admin.offsets(topic, range(found.partitions), "stable") if found else {}

    @cached_property
    def source(self) -> store.Source:
        """It has no partitions if it is absent, as it may be for an export."""
        name = self._topics.readings
        found = self._admin.describe([name]).get(name)
        return store.Source(name, self._admin.identity(name), found.partitions) if found else store.Source(name, "", 0)

    def records(self, number: int) -> store.Changes:
        """The latest value of each key, up to the high watermark."""
        return next(self._records(number))

    def _records(self, number: int) -> Iterator[store.Changes]:
        """Gives the records again, brought up to date, for as long as the log has grown meanwhile."""
        records: store.Changes = {}
        start, end = self.bounds(number, self._topics.state)
        while True:
            for batch in self.read(self._topics.state, number, start, end):
                for key, value in zip(batch.keys, batch.values, strict=True):
                    records[key] = value
                    if value is None:
                        del records[key]
            yield records
            start, end = end, self.bounds(number, self._topics.state)[1]
            if start == end:
                return

    def _stored(self, number: int) -> store.Stored | None:
        """A running worker may be halfway through a transaction, and compaction may have taken what later records
        replace. So while the records are not whole and the log has grown, reading goes on.
        """
        records: store.Changes = {}
        for records in islice(self._records(number), 5):
            with suppress(store.Damaged):
                return store.assemble(records)
        return store.assemble(records) if records else None

    def load(self, number: int, committed: int = -1) -> tuple[Partition, store.Stored | None]:
        """The partition as of its snapshot, under the settings stored there."""
        where = f"partition {number} of {self._topics.state}"
        try:
            stored = self._stored(number)
            station = Station.restore(stored.parts) if stored and stored.parts else Station(self._fresh)
        except InputError as error:
            # A state that is whole, such as one from a later release, must not be thrown away.
            remedy = f". {self._start_over(number)}" if isinstance(error, store.Damaged) else ""
            raise InputError(f"the state in {where} cannot be used: {error}{remedy}") from None
        if stored:
            snapshot = stored.snapshot
            partition = Partition(number, station, snapshot.offset, self.source, stored.part_index)
            partition.last, partition.stored_format = stored.position.last, snapshot.format
            partition.cursors = stored.cursors
            partition.saved = snapshot.offset if stored.parts and snapshot.format == FORMAT else None
            return partition, stored
        if committed >= 0:
            raise InputError(
                f"the group {self._settings.name} has reached offset {committed}, but {where} holds no state. "
                f"If the state is in another topic, name it with --state-topic. {self._start_over(number)}"
            )
        latest = self._settings.start == "latest"
        partition = Partition(number, station, self.bounds(number)[latest], self.source)
        if latest:
            partition.cursors.labels.next = self.ends(self._topics.labels)
        return partition, None

    def catch_up(self, partition: Partition, stored: store.Stored) -> None:
        """Handles again, with no output, what was answered after the snapshot."""
        number, station, target = partition.number, partition.station, stored.position.offset
        where = f"partition {number} of {self._topics.readings}"
        remedy = (
            "To go on from the last snapshot with the readings that are left, run: streambayes reset --keep-snapshot"
        )
        if stored.snapshot.topic_name not in ("", self._topics.readings):
            raise CannotCatchUp(
                f"the service reads {stored.snapshot.topic_name}, not {self._topics.readings}. Give --readings-topic "
                f"{stored.snapshot.topic_name}. To move it to the other topic, run: streambayes reset --keep-snapshot "
                f"--readings-topic {self._topics.readings}"
            )
        if self.source.differs_from(stored.snapshot):
            raise CannotCatchUp(
                f"the service has reached offset {target}, but not in this {self._topics.readings}: "
                f"was it made anew? {remedy}"
            )
        first, end = self.bounds(number)
        if partition.offset < first:
            raise CannotCatchUp(
                f"the snapshot is at offset {partition.offset}, but {where} now starts at {first}: Kafka has deleted "
                f"the readings between. {remedy}"
            )
        if target > end:
            raise CannotCatchUp(
                f"the service has reached offset {target}, but {where} ends at {end}: was it made anew? {remedy}"
            )
        journal = Journal(stored.journal)
        for batch in self.read(self._topics.readings, number, partition.offset, target):
            for piece, _ in partition.handle(batch, journal.interleave):
                station.take_alarms(piece.time())
                self._keep_alive()
        journal.apply(partition, target)
        counts = station.counts()
        if differing := [
            name for name, count in stored.position.comparable().items() if counts.get(name, count) != count
        ]:
            name = differing[0]
            raise CannotCatchUp(
                f"running {where} again from offset {stored.snapshot.offset} to {target} gives {counts[name]} for "
                f"{name}, not the stored {stored.position.counts[name]}: the topic has changed. {remedy}"
            )

    def restore(self, member: Member, number: int) -> Partition:
        """The partition at its stored position, whatever the group's offset says."""
        partition, stored = self.load(number, self.committed(member, number))
        if stored:
            check_partitions(self._settings, stored.snapshot.partitions, self.source.partitions)
            self.catch_up(partition, stored)
        else:
            log.info("Partition %d has no stored state, and starts new at offset %d", number, partition.offset)
        return partition

    def _start_over(self, number: int) -> str:
        return f"To start this partition's lines from nothing, run: streambayes reset --partition {number}"

    def read(self, topic: str, number: int, start: int, end: int) -> Iterator[Fetched]:
        """The records from `start` up to `end`."""
        if start < end:
            self._reader.assign(topic, {number: start})
        deadline = time.monotonic() + STALL_SECONDS
        while start < end:
            self._wait(deadline, f"partition {number} of {topic}")
            for batch in self._reader.read(0.2):
                wanted, start = bisect_left(batch.offsets, end), batch.end
                yield batch.part(0, wanted, min(start, end))
                deadline = time.monotonic() + STALL_SECONDS

    def _wait(self, deadline: float, what: str) -> None:
        self._keep_alive()
        if time.monotonic() > deadline:
            raise Interrupted(
                f"waited {STALL_SECONDS} s for {what}: the broker is away, or a transaction is still open. {HANGING}"
            )


def check_partitions(settings: KafkaSettings, stored: int, partitions: int) -> None:
    if stored != partitions:
        raise InputError(
            f"{settings.topics.readings} has {partitions} partitions, but {settings.topics.state} was made for "
            f"{stored}, so a line's readings may no longer reach its model. Save each line with `streambayes export`, "
            f"run `streambayes reset --all`, and put each back with `streambayes reset --line NAME --load MODEL`"
        )
