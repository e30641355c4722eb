"""Reading the labels topic and the control topic for one worker's partitions, from where their cursors stand."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from streambayes.errors import InputError
from streambayes.formats.messages import Message, Refused
from streambayes.service.labels import read_labels, reading_ids
from streambayes.transports.kafka.clients.contract import (
    MOST_RECORDS,
    Admin,
    Bound,
    Fetched,
    GroupOffset,
    Interrupted,
    Reader,
)
from streambayes.transports.kafka.cursors import ROLES, Cursor, Place, Role
from streambayes.transports.kafka.orders import Order, order_from, part_of
from streambayes.transports.kafka.partition import Partition
from streambayes.transports.kafka.peers import Peers
from streambayes.transports.kafka.routing import WINDOW, Item, Router
from streambayes.transports.kafka.settings import KafkaSettings

FETCH_SECONDS = 2.0
"""Readings wait this long at most for the labels and commands that are there."""
LABEL_BYTES = 50
SKEW_MS = 60_000
"""A timestamp is a mistake if it is this far ahead of both the clock and a later record."""
ORPHAN_MS = 600_000
"""The parts of a model are dropped if the control topic goes on for this long without their command."""

log = logging.getLogger(__name__)


class Inbox:
    """`counts` gives each topic's number of partitions."""

    def __init__(
        self,
        settings: KafkaSettings,
        admin: Admin,
        readers: Mapping[Role, Reader],
        partitions: Sequence[Partition],
        counts: Mapping[str, int],
    ) -> None:
        self._admin, self._readers, self._partitions, self._counts = admin, readers, partitions, counts
        self._readings = settings.topics.readings
        self._topics = {role: getattr(settings.topics, role) for role in ROLES}
        self._ids = {role: admin.identity(topic) for role, topic in self._topics.items()}
        self.peers = Peers(partitions, counts[self._readings], self._ids["labels"])
        self.router = Router(partitions, self.peers, settings.early_label_seconds)
        self._read: dict[Role, dict[int, int]] = {"labels": self.router.labels_read, "control": {}}
        self._awaited: dict[tuple[Role, int], set[Place]] = {}  # Pending places that have not been read again yet.
        self._latest: dict[tuple[Role, int], int] = defaultdict(int)
        self._parts: dict[str, list[Item]] = defaultdict(list)
        self._behind = set(ROLES)
        for role in ROLES if partitions else ():
            self._resume(role)
        self.peers.resume(self._committed() if self.peers.count > 1 else {})
        self._unseen = set(range(self.peers.count))

    def fetch(self) -> None:
        """Commands are read last and added first, so that no label that follows a command is offered before it."""
        if not self._partitions:
            return
        deadline = time.monotonic() + FETCH_SECONDS
        labels = self._batches("labels", deadline) if self.router.wants_labels() else []
        if labels:
            self._behind.add("control")
        fetched: dict[Role, list[Fetched]] = {"control": self._batches("control", deadline), "labels": labels}
        for role, batches in fetched.items():
            if batches:
                fence = self._ends(self._readings, "end")
                self.router.add(items := [item for batch in batches for item in self._items(role, batch, fence)])
                if self.peers.count > 1 and any(item.is_label for item in items):
                    self._hear()
                    self._look_ahead(fence)

    def check(self) -> None:
        """Call it now and then. A topic that has grown, or was made anew, must be read from other offsets."""
        found = self._admin.describe(self._topics.values())
        for role, topic in self._topics.items():
            if topic not in found or found[topic].partitions != self._counts[topic]:
                raise Interrupted(f"{topic} was deleted, or has more partitions")
            self._check_identity(role)
        self._hear()
        self.router.changed |= self.peers.echo()

    def store(self) -> list[Partition]:
        """Brings the cursors that have moved up to date, and gives their partitions."""
        moved = [each for each in self._partitions if each.number in self.router.changed]
        self.router.changed.clear()
        for partition in moved:
            for role in ROLES:
                own = [item.place for item in self.router.items if item.role == role and partition.number in item.open]
                cursor, pending = partition.cursors.of(role), [*own, *self._awaited[role, partition.number]]
                cursor.keep(pending)
                if role == "labels":
                    self.peers.note_finished(partition.number, cursor.next, pending)
                    if not pending:  # Kafka may have deleted some that were.
                        partition.cursors.tally.finished = partition.cursors.tally.read
            partition.store_cursors()
        return moved

    def _committed(self) -> dict[int, GroupOffset]:
        return {n: each for (topic, n), each in self._admin.group_offsets().items() if topic == self._readings}

    def _hear(self) -> None:
        self.peers.hear({} if self.peers.are_all_here else self._committed())

    def _look_ahead(self, fence: Mapping[int, int]) -> None:
        """Reads the next ids of the partitions that are behind, once for each. At a first start they have no sample."""
        offsets, reader = self.peers.offsets, self._readers["control"]
        if not (behind := {number for number in self._unseen if offsets.get(number, 0) < fence[number]}):
            return
        self._unseen -= behind
        first, stable = self._ends(self._readings, "start"), self._ends(self._readings, "stable")
        starts = {n: start for n in behind if (start := max(offsets.get(n, 0), first[n])) < stable[n]}
        deadline = time.monotonic() + FETCH_SECONDS
        while starts and time.monotonic() < deadline:
            reader.assign(self._readings, starts)
            while not (batches := reader.read(0.1)) and time.monotonic() < deadline:
                pass
            for batch in batches:
                del starts[batch.partition]
                ids = reading_ids(self._partitions[0].station.registry, batch.values)
                self.peers.look_ahead(batch.partition, batch.end, list(islice(ids, MOST_RECORDS)))
        reader.assign(self._topics["control"], self._read["control"])

    def _resume(self, role: Role) -> None:
        topic, read = self._topics[role], self._read[role]
        first, ends = self._ends(topic, "start"), self._ends(topic, "end")
        for partition in self._partitions:
            cursors = partition.cursors
            cursor = cursors.of(role)
            if cursor.topic not in (None, self._ids[role]):
                log.warning("%s is not the topic that was read before, so it is read from its start", topic)
                setattr(cursors, role, cursor := Cursor())
                cursors.repeats_until = cursors.commanded if role == "control" else cursors.repeats_until
            if lost := sum(max(0, first[number] - offset) for number, offset in cursor.next.items() if number in first):
                log.warning("Kafka has deleted up to %d messages of %s before they were read", lost, topic)
            cursor.topic = self._ids[role]
            cursor.next = {number: min(max(cursor.next.get(number, 0), first[number]), ends[number]) for number in ends}
            awaited = {each for each in cursor.places() if first.get(each[0], 0) <= each[1] < ends.get(each[0], 0)}
            self._awaited[role, partition.number] = awaited
            for number, offset in (*cursor.next.items(), *(place[:2] for place in awaited)):
                read[number] = min(read.get(number, offset), offset)
            self.router.changed.add(partition.number)
        self._readers[role].assign(topic, read)

    def _batches(self, role: Role, deadline: float) -> list[Fetched]:
        """Once there is something, it goes on up to the topic's end, or to about a window's worth."""
        reader, batches = self._readers[role], self._readers[role].read(0)
        if batches or role in self._behind:
            reached = self._read[role] | {batch.partition: batch.end for batch in batches}
            ends = self._ends(self._topics[role], "stable")
            self._behind.add(role)
            while time.monotonic() < deadline and not _fill_a_window(batches):
                if all(reached[number] >= end for number, end in ends.items()):
                    self._behind.remove(role)
                    break
                batches += (more := reader.read(0.1))
                reached |= {batch.partition: batch.end for batch in more}
        if batches:
            self._check_identity(role)
        return batches

    def _items(self, role: Role, batch: Fetched, fence: Mapping[int, int]) -> Iterator[Item]:
        number = batch.partition
        states = [(each, each.cursors.of(role).next, self._awaited[role, each.number]) for each in self._partitions]
        latest = max([1000 * time.time(), *batch.timestamps[-1:]]) + SKEW_MS
        for index, (offset, key) in enumerate(zip(batch.offsets, batch.keys, strict=True)):
            own = batch.timestamp(index)
            stamp = self._latest[role, number] = max(self._latest[role, number], own if own <= latest else 0)
            for content, element, data in self._contents(role, batch, index, fence):
                place = number, offset, -1 if element is None else element
                open_in = {
                    each.number for each, next_, awaited in states if offset >= next_[number] or place in awaited
                }
                everywhere = len(open_in) == self._counts[self._readings]
                item = Item(role, place, key, data, content, stamp, fence, open_in, everywhere)
                if role == "control":
                    self._gather(item)
                for each, next_, _ in states if item.is_label else ():
                    each.cursors.tally.read += offset >= next_[number]
                yield item
        self._read[role][number] = batch.end
        for each, next_, awaited in states:
            next_[number] = max(next_[number], batch.end)
            awaited -= {place for place in awaited if place[0] == number and place[1] < batch.end}
            self.router.changed.add(each.number)

    def _contents(
        self, role: Role, batch: Fetched, index: int, fence: Mapping[int, int]
    ) -> Iterator[tuple[Message | Order | Refused | None, int | None, bytes]]:
        data = batch.values[index]
        if role == "labels":
            if data is not None:  # A compacted topic's tombstone says nothing.
                yield from read_labels(self._partitions[0].station.registry, data)
            return
        try:
            order = None if part_of(batch.keys[index]) else order_from(data)
        except InputError as error:
            yield Refused(str(error)), None, data or b""
            return
        if order:
            order.id = order.id or f"{batch.partition}-{batch.offsets[index]}"
            order.time = batch.timestamp(index)
            order.after_readings = _within(order.after_readings, fence)
            order.after_labels = _within(order.after_labels, self._ends(self._topics["labels"], "stable"))
        yield order, None, data or b""

    def _gather(self, item: Item) -> None:
        """Gives a command the parts of its model."""
        if item.content is None:
            self._parts[part_of(item.key) or ""].append(item)
        elif isinstance(item.content, Order):
            item.parts = self._parts.pop(item.content.id, [])
        for id, parts in list(self._parts.items()):
            if parts[-1].time < item.time - ORPHAN_MS:
                for part in self._parts.pop(id):
                    self.router.finish(part, list(part.open))

    def _ends(self, topic: str, bound: Bound) -> dict[int, int]:
        return self._admin.offsets(topic, range(self._counts[topic]), bound)

    def _check_identity(self, role: Role) -> None:
        if self._admin.identity(self._topics[role]) != self._ids[role]:
            raise Interrupted(f"{self._topics[role]} has a new id, so it was deleted and made anew")


def _fill_a_window(batches: Sequence[Fetched]) -> bool:
    """A record may be an array, so its size counts too."""
    return sum(1 + len(value or b"") // LABEL_BYTES for batch in batches for value in batch.values) >= WINDOW


def _within(marks: Mapping[int, int], ends: Mapping[int, int]) -> dict[int, int]:
    return {number: min(marks.get(number, end), end) for number, end in ends.items()}
