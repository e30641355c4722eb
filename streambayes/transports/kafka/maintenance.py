"""Work on a service's stored state from outside: exporting a model, and the resets."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

from streambayes.errors import InputError
from streambayes.service.merging import merged_model, no_such_line
from streambayes.service.settings import ServiceSettings
from streambayes.service.station import Station
from streambayes.transports.kafka import store
from streambayes.transports.kafka.clients.contract import Admin, Assignment, Interrupted, client_of
from streambayes.transports.kafka.locating import with_stored_topics
from streambayes.transports.kafka.pacing import Pacing
from streambayes.transports.kafka.partition import Partition
from streambayes.transports.kafka.restore import STALL_SECONDS, CannotCatchUp, Restorer, check_partitions
from streambayes.transports.kafka.resuming import resumption
from streambayes.transports.kafka.settings import KafkaSettings
from streambayes.transports.kafka.snapshots import SnapshotWriter
from streambayes.transports.kafka.topics import STATE_CONFIG, ensure, wait_for
from streambayes.transports.kafka.transactions import Transactions, transactional_id

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

log = logging.getLogger(__name__)


def export(settings: KafkaSettings, line: str) -> tuple[BayesClassifier, dict[int, int]]:
    """A line's model over all partitions, and for each of its partitions the first offset that it does not reflect."""
    client, settings, offsets = client_of(settings), with_stored_topics(settings), {}
    with closing(client.Admin(settings)) as admin, closing(client.Reader(settings)) as reader:
        restorer = Restorer(settings, ServiceSettings(), admin, reader)

        def stations() -> Iterator[Station]:
            for number in range(_state_partitions(admin, settings)):
                partition, stored = restorer.load(number)
                if stored:
                    partition = _caught_up_or_snapshot(restorer, partition, stored)
                if line in partition.station.lines:
                    offsets[number] = partition.offset
                yield partition.station

        return merged_model(stations(), line), offsets


@contextmanager
def stopped_service(settings: KafkaSettings, service: ServiceSettings) -> Iterator[StoppedService]:
    """Joins the workers' group, so that the change is fenced if a worker starts meanwhile."""
    client, settings = client_of(settings), with_stored_topics(settings).model_copy(update={"worker_id": None})
    with ExitStack() as stack:
        yield StoppedService(settings, service, stack, stack.enter_context(closing(client.Admin(settings))))


class StoppedService:
    """Each change takes effect in one transaction, over all the partitions that it touches."""

    def __init__(self, settings: KafkaSettings, service: ServiceSettings, stack: ExitStack, admin: Admin) -> None:
        self._settings, self._admin = settings, admin
        self.repeated = 0
        """At most this many messages will be answered again."""
        client, readings, state = client_of(settings), settings.topics.readings, settings.topics.state
        found = admin.describe([readings, state])
        if state not in found and not admin.group_offsets():
            raise _no_service(settings)
        if readings not in found:
            raise InputError(
                f"the readings topic {readings} does not exist. If the service reads another, name it with "
                f"--readings-topic. If it was deleted, create it again, or let a worker do so, and then run this again"
            )
        self._wait_for_empty_group()
        self._count = found[readings].partitions
        ensure(admin, settings, {state: STATE_CONFIG}, self._count)
        self._restorer = Restorer(settings, service, admin, stack.enter_context(closing(client.Reader(settings))))
        self._transactions = stack.enter_context(
            closing(Transactions(client, settings, transactional_id(settings), Pacing()))
        )
        self._member = stack.enter_context(closing(client.Member(settings)))
        self._assignment = self._join()

    def reset_line(self, line: str, model: BayesClassifier | None) -> list[int]:
        """Forgets a line, or replaces its model. A line that is new gets the model in every partition."""
        check_partitions(self._settings, _state_partitions(self._admin, self._settings), self._count)
        partitions = [self._restorer.restore(self._member, number) for number in range(self._count)]
        holders = [partition for partition in partitions if line in partition.station.lines]
        if model is None and not holders:
            raise InputError(no_such_line(line, {name for each in partitions for name in each.station.lines}))
        for partition in holders or partitions:
            if model is None:
                partition.station.reset(line)
            else:
                partition.station.replace(line, model)
        return self._save(holders or partitions)

    def keep_snapshots(self, from_beginning: bool = False) -> list[int]:
        """Where a partition cannot catch up, gives up what it learned after its snapshot."""
        changed = []
        for number in range(min(self._count, _state_partitions(self._admin, self._settings))):
            partition, stored = self._restorer.load(number, self._restorer.committed(self._member, number))
            if stored and (kept := _caught_up_or_snapshot(self._restorer, partition, stored)) is not partition:
                check_partitions(self._settings, stored.snapshot.partitions, self._count)
                kept.offset, kept.last = self._resumed(number, self._restorer.records(number), from_beginning)
                changed.append(kept)
        return self._save(changed)

    def start_over(self, numbers: list[int] | None, from_beginning: bool) -> dict[int, int]:
        """Empties some partitions, or all, whatever state they are in. Gives the offsets that they go on from."""
        topic, stored_count = self._settings.topics.state, _state_partitions(self._admin, self._settings)
        if numbers:
            check_partitions(self._settings, stored_count, self._count)
            if wrong := [number for number in numbers if not 0 <= number < self._count]:
                raise InputError(f"there is no partition {wrong[0]}. They run from 0 to {self._count - 1}")
        elif stored_count > self._count:
            raise InputError(f"{topic} has more partitions than the readings topic. Delete it, and run this again")
        elif stored_count < self._count:
            self._admin.grow(topic, self._count)
            wait_for(self._admin, self._settings, [topic], self._count)
        partitions, sends = [], []
        for number in numbers or range(self._count):
            self._restorer.committed(self._member, number)
            records = self._restorer.records(number)
            offset, last = self._resumed(number, records, from_beginning)
            partitions.append(empty := Partition(number, Station(ServiceSettings()), offset, self._restorer.source))
            empty.last = last
            sends.append(self._transactions.state(number, dict.fromkeys(filter(None, records)) | empty.empty_state()))
        self._transactions.commit(sends, partitions, self._assignment)
        return {each.number: each.offset for each in partitions}

    def _resumed(self, number: int, records: store.Changes, from_beginning: bool) -> tuple[int, int | None]:
        group = self._admin.group_offsets().get((self._settings.topics.readings, number))
        offset, repeated, last = resumption(self._restorer, number, records, group, from_beginning)
        self.repeated += repeated
        return offset, last

    def _save(self, partitions: list[Partition]) -> list[int]:
        snapshot = SnapshotWriter(partitions, self._transactions, self._assignment)
        while not snapshot.done:
            snapshot.write_slice()
        return [each.number for each in partitions]

    def _wait_for_empty_group(self) -> None:
        """A worker that was killed, or has a stable id, stays in the group until its session ends."""
        deadline = time.monotonic() + self._settings.session_seconds + 2
        if self._admin.members():
            log.info("Waiting for the workers of %s to leave", self._settings.name)
        while self._admin.members():
            if time.monotonic() > deadline:
                raise self._running()
            time.sleep(0.25)

    def _join(self) -> Assignment:
        deadline = time.monotonic() + STALL_SECONDS
        while (assignment := self._member.poll()) is None:
            if time.monotonic() > deadline:
                raise Interrupted(f"could not join the group {self._settings.name} in {STALL_SECONDS} s. Try again")
        if len(assignment.partitions) < self._count:
            raise self._running()
        return assignment

    def _running(self) -> InputError:
        return InputError(f"workers of {self._settings.name} are running. Stop them all first; nothing was changed")


def _caught_up_or_snapshot(restorer: Restorer, partition: Partition, stored: store.Stored) -> Partition:
    try:
        restorer.catch_up(partition, stored)
        return partition
    except CannotCatchUp:
        offset = stored.snapshot.offset
        log.warning("Partition %d cannot catch up, so its snapshot at offset %d is used", partition.number, offset)
        return restorer.load(partition.number)[0]


def _state_partitions(admin: Admin, settings: KafkaSettings) -> int:
    if topic := admin.describe([settings.topics.state]).get(settings.topics.state):
        return topic.partitions
    raise _no_service(settings)


def _no_service(settings: KafkaSettings) -> InputError:
    return InputError(
        f"Kafka at {settings.servers} has no topic {settings.topics.state}: no worker has run there "
        f"under the name {settings.name}. Check --name and --bootstrap-servers"
    )
