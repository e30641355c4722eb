"""Work on a service's stored state from outside: exporting a model, and the resets."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from streambayes.errors import InputError
from streambayes.migrations import FORMAT
from streambayes.service.commands import Command, Report
from streambayes.service.entries import Entry
from streambayes.service.merging import Share, merged_model, no_such_line, share_of
from streambayes.service.settings import ServiceSettings
from streambayes.service.station import Station
from streambayes.transports.kafka import store
from streambayes.transports.kafka.clients.contract import Admin, Assignment, Interrupted, Records, client_of
from streambayes.transports.kafka.cursors import Cursor, Cursors, Tally
from streambayes.transports.kafka.locating import with_stored_topics
from streambayes.transports.kafka.outputs import Outputs
from streambayes.transports.kafka.pacing import Pacing
from streambayes.transports.kafka.partition import Partition
from streambayes.transports.kafka.restore import STALL_SECONDS, CannotCatchUp, Journal, Restorer, check_partitions
from streambayes.transports.kafka.resuming import resumption
from streambayes.transports.kafka.settings import KafkaSettings
from streambayes.transports.kafka.snapshots import SnapshotWriter
from streambayes.transports.kafka.topics import OUTPUT_CONFIG, STATE_CONFIG, ensure, wait_for
from streambayes.transports.kafka.transactions import Transactions, transactional_id

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

log = logging.getLogger(__name__)


class Exported(NamedTuple):
    line: str
    model: BayesClassifier
    offsets: dict[int, int]
    """For each of the line's partitions, the first offset that the model does not reflect."""


def export(settings: KafkaSettings, line: str | None, option: str = "--line") -> Iterator[Exported]:
    """One line, or all, each merged over its partitions. One that cannot be merged is an error after the others."""
    client, settings = client_of(settings), with_stored_topics(settings)
    shares: dict[str, dict[int, Share]] = defaultdict(dict)
    offsets, names, errors = {}, set[str](), []
    with closing(client.Admin(settings)) as admin, closing(client.Reader(settings)) as reader:
        restorer = Restorer(settings, ServiceSettings(), admin, reader)
        for number in range(_state_partitions(admin, settings)):
            partition, stored = restorer.load(number)
            if stored:
                partition = _caught_up_or_snapshot(restorer, partition, stored)
            offsets[number] = partition.offset
            names.update(own := partition.station.lines)
            for name in own if line is None else own.keys() & {line}:
                shares[name][number] = share_of(partition.station, name)
    if not shares:
        raise InputError(no_such_line(line, names, option))
    for name in sorted(shares):
        its = shares.pop(name)
        try:
            yield Exported(name, merged_model(its.values(), name), {number: offsets[number] for number in its})
        except InputError as error:
            errors.append(str(error))
    if errors:
        raise InputError("\n".join(errors))


@contextmanager
def stopped_service(settings: KafkaSettings, service: ServiceSettings, signature: Report) -> Iterator[StoppedService]:
    """Joins the workers' group, so that the change is fenced if a worker starts meanwhile.

    `signature` is the id, the time and the sender for the audit trail.
    """
    client, settings = client_of(settings), with_stored_topics(settings).model_copy(update={"worker_id": None})
    with ExitStack() as stack:
        yield StoppedService(settings, service, signature, stack, stack.enter_context(closing(client.Admin(settings))))


class StoppedService:
    """Each change takes effect in one transaction, over all the partitions that it touches."""

    def __init__(
        self, settings: KafkaSettings, service: ServiceSettings, signature: Report, stack: ExitStack, admin: Admin
    ) -> None:
        self._settings, self._admin, self._signature = settings, admin, signature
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

    def command(self, command: Command, model: bytes) -> list[Report]:
        """As the control topic would have it applied, but in all partitions or in none."""
        check_partitions(self._settings, _state_partitions(self._admin, self._settings), self._count)
        partitions = [self._restorer.restore(self._member, number) for number in range(self._count)]
        names = {name for each in partitions for name in each.station.lines}
        metrics = ensure(self._admin, self._settings, {self._settings.topics.metrics: OUTPUT_CONFIG}, self._count)
        audit = Outputs(self._settings.topics, {name: topic.partitions for name, topic in metrics.items()})
        for partition in partitions:
            report = partition.station.apply(Entry(command=command), model).report or {}
            if report["outcome"] == "refused":
                raise InputError(f"partition {partition.number}: {report['message']} Nothing was changed")
            if report["outcome"] == "done":
                audit.add_report(partition, report, partition.offset)
        if not audit.reports:
            raise InputError(no_such_line(command.line, names))
        self._save([partitions[report["partition"]] for report in audit.reports], audit.records)
        return audit.reports

    def keep_snapshots(self, from_beginning: bool = False) -> list[int]:
        """Where a partition cannot catch up, gives up what it learned after its snapshot."""
        changed = []
        for number in range(min(self._count, _state_partitions(self._admin, self._settings))):
            partition, stored = self._restorer.load(number, self._restorer.committed(self._member, number))
            if stored and (kept := _caught_up_or_snapshot(self._restorer, partition, stored)) is not partition:
                check_partitions(self._settings, stored.snapshot.partitions, self._count)
                kept.offset, kept.last = self._resumed(number, self._restorer.records(number), from_beginning)
                changed.append(kept)
        return self._save(changed, self._audit(changed, "Went back to the last snapshot."))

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
            empty.last, empty.cursors = last, self._kept_cursors(records, from_beginning)
            if from_beginning or not numbers:
                empty.cursors.tally, empty.cursors.gaps = Tally(read=len(empty.cursors.labels.places())), {}
            sends.append(self._transactions.state(number, dict.fromkeys(filter(None, records)) | empty.empty_state()))
        sends += self._audit(partitions, "Forgot all the lines.")
        self._transactions.commit(sends, partitions, self._assignment)
        return {each.number: each.offset for each in partitions}

    def _audit(self, partitions: list[Partition], message: str) -> list[Records]:
        topics = self._settings.topics
        counts = {name: topic.partitions for name, topic in self._admin.describe([topics.metrics]).items()}
        audit = Outputs(topics, counts)
        report = {"command": "reset", "line": None, "outcome": "done", "message": message, "revision": None}
        for partition in partitions if counts else ():
            audit.add_report(partition, report | self._signature, partition.offset)
        return audit.records

    def _kept_cursors(self, records: store.Changes, from_beginning: bool) -> Cursors:
        """No command takes effect again. Labels that have been read are read again only with their readings."""
        topics, ends = self._settings.topics, self._restorer.ends
        cursors = Cursors(FORMAT, Cursor(next=ends(topics.labels)), Cursor(next=ends(topics.control)))
        with suppress(InputError):
            cursors = store.stored_cursors(records) if store.CURSORS in records else cursors
        cursors.labels = Cursor() if from_beginning else cursors.labels
        return cursors

    def _resumed(self, number: int, records: store.Changes, from_beginning: bool) -> tuple[int, int | None]:
        group = self._admin.group_offsets().get((self._settings.topics.readings, number))
        offset, repeated, last = resumption(self._restorer, number, records, group, from_beginning)
        self.repeated += repeated
        return offset, last

    def _save(self, partitions: list[Partition], audit: Sequence[Records] = ()) -> list[int]:
        snapshot = SnapshotWriter(partitions, self._transactions, self._assignment, audit=audit)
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
        partition, stored = restorer.load(partition.number)  # type: ignore[assignment]
        Journal(stored.journal).salvage(partition)
        return partition


def _state_partitions(admin: Admin, settings: KafkaSettings) -> int:
    if topic := admin.describe([settings.topics.state]).get(settings.topics.state):
        return topic.partitions
    raise _no_service(settings)


def _no_service(settings: KafkaSettings) -> InputError:
    return InputError(
        f"Kafka at {settings.servers} has no topic {settings.topics.state}: no worker has run there "
        f"under the name {settings.name}. Check --name and --bootstrap-servers"
    )
