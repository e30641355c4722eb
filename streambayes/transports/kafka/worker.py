"""The worker's main loop: connect, join the group, process each assignment, and restore from Kafka after a failure."""

import gc
import logging
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

from streambayes.errors import InputError
from streambayes.service.commands import settings_report
from streambayes.service.settings import ServiceSettings, Starts
from streambayes.service.station import warm_up
from streambayes.transports.kafka.clients.contract import (
    Admin,
    Assignment,
    Client,
    Displaced,
    Fetched,
    Interrupted,
    Member,
    Reader,
    client_of,
)
from streambayes.transports.kafka.cursors import ROLES, Role
from streambayes.transports.kafka.inbox import Inbox
from streambayes.transports.kafka.locating import check_defaults
from streambayes.transports.kafka.pacing import Pacing
from streambayes.transports.kafka.processor import Processor
from streambayes.transports.kafka.restore import Restorer, check_partitions
from streambayes.transports.kafka.schedule import Schedule
from streambayes.transports.kafka.settings import KafkaSettings
from streambayes.transports.kafka.stalls import StallDetector
from streambayes.transports.kafka.topics import ensure_all, warn_of_one_replica
from streambayes.transports.kafka.transactions import Transactions, transactional_id

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

POLL_SECONDS, LAG_SECONDS = 0.1, 2.0
REJOIN_AFTER = 3
"""Failures in a row. Until then the worker keeps its place in the group, and others are not disturbed."""
DUPLICATE_ID_AFTER, DUPLICATE_ID_SECONDS = 3, 120
"""To be displaced this often in this time means that another worker has the same id."""

log = logging.getLogger(__name__)


class _Abandoned(Exception):
    """The assignment has ended, or the worker is to stop, before the work has begun."""


class Worker:
    """Call `prepare`, then `run`. It calls `beat(stations, ready, lag, partitioned)` between steps."""

    def __init__(
        self,
        settings: KafkaSettings,
        service: ServiceSettings,
        start: BayesClassifier | Starts | None = None,
        client: Client | None = None,
    ) -> None:
        self.beat: Callable[..., None] = lambda *_: None
        self._settings, self._service, self._start = settings, service, start
        self._client = client or client_of(settings)
        self._identity = transactional_id(settings)
        self._pacing = Pacing()
        self._member: Member | None = None
        self._stopping = False
        self._failures = 0
        self._displaced: list[float] = []

    def prepare(self) -> None:
        """A broker that cannot be reached at the start is an error. Later the worker waits for it."""
        with closing(self._client.Admin(self._settings)) as admin:
            check_defaults(admin, self._settings)
            ensure_all(admin, self._settings)
            warn_of_one_replica(admin, self._settings)
            if not admin.identity(self._settings.topics.readings):
                log.warning("This broker gives topics no ids, so a readings topic that is made anew can go unnoticed")
        warm_up(self._service, self._start)

    def run(self) -> None:
        log.info("Joining the group %s at %s", self._settings.name, self._settings.servers)
        try:
            while not self._stopping:
                try:
                    self._serve()
                except Interrupted as error:
                    self._recover(error)
        finally:
            self._leave()
        log.info("Stopped")

    def stop(self) -> None:
        """Makes `run` write a last snapshot and return. A signal handler or another thread may call it."""
        self._stopping = True

    def _not_ready(self) -> None:
        self.beat({}, False, None, True)

    def _recover(self, error: Interrupted) -> None:
        if displaced := isinstance(error, Displaced):
            now = time.monotonic()
            self._displaced = [now, *(then for then in self._displaced if now - then < DUPLICATE_ID_SECONDS)]
            if len(self._displaced) >= DUPLICATE_ID_AFTER:
                raise InputError(f"{error}, again and again. Give each worker a --worker-id of its own")
        self._failures += 1
        log.warning("Interrupted, with nothing lost: %s", error, extra={"failures": self._failures})
        self._not_ready()
        if displaced or self._failures % REJOIN_AFTER == 0:
            self._leave()
        if not self._stopping:
            time.sleep(min(0.1 * (self._failures - 1), 2))

    def _leave(self) -> None:
        if self._member is not None:
            self._member.close()
            self._member = None

    def _serve(self) -> None:
        """Works with one set of connections, through any number of rebalances."""
        client, settings = self._client, self._settings
        with ExitStack() as stack:
            admin = stack.enter_context(closing(client.Admin(settings)))
            self._not_ready()
            transactions = stack.enter_context(closing(Transactions(client, settings, self._identity, self._pacing)))
            reader = stack.enter_context(closing(client.Reader(settings)))
            others = {role: stack.enter_context(closing(client.Reader(settings))) for role in ROLES}
            member = self._member = self._member or client.Member(settings)
            while not self._stopping:
                with suppress(_Abandoned):
                    assignment = self._join(member)
                    processor = self._restore(admin, member, reader, others, transactions, assignment)
                    self._work(processor, admin, member, reader)

    def _join(self, member: Member) -> Assignment:
        """A client can get stuck while joining, with no error. Then a new one takes over."""
        seconds = 2 * self._settings.session_seconds + self._settings.timeout_seconds
        deadline = time.monotonic() + seconds
        while (assignment := member.poll()) is None:
            self._not_ready()
            if self._stopping:
                raise _Abandoned
            if time.monotonic() > deadline:
                self._leave()
                raise Interrupted(
                    f"the group {self._settings.name} gave no assignment in {seconds:g} s. Another worker may be busy. "
                    f"A single broker gives none until its offsets.topic.replication.factor is 1"
                )
        return assignment

    def _restore(
        self,
        admin: Admin,
        member: Member,
        reader: Reader,
        others: Mapping[Role, Reader],
        transactions: Transactions,
        assignment: Assignment,
    ) -> Processor:
        def keep_alive() -> None:
            self._not_ready()
            if self._stopping or member.poll() is not assignment:
                raise _Abandoned

        gc.collect()  # Frees the last assignment's stations, which are too few objects to trigger a collection.
        began, settings, topics = time.monotonic(), self._settings, self._settings.topics
        counts = ensure_all(admin, settings)
        check_partitions(settings, counts[topics.state], counts[topics.readings])
        log.info("Restoring", extra={"partitions": assignment.partitions})
        restorer = Restorer(settings, self._service, admin, reader, keep_alive)
        partitions = [restorer.restore(member, number) for number in assignment.partitions]
        changed, signature = {}, {"id": uuid.uuid4().hex, "time": time.time_ns() // 10**6, "by": self._identity}
        for partition in partitions:
            try:
                if changes := partition.station.reconfigure(self._service, self._start):
                    partition.saved = None
                    partition.station.counters.commands.append(report := settings_report(changes) | signature)
                    changed[partition.number] = report | {"changes": changes}
            except InputError as error:
                raise InputError(f"{error}. `streambayes reset` starts a line, or all, from nothing") from None
        keep_alive()
        inbox = Inbox(settings, admin, others, partitions, counts)
        processor = Processor(assignment, partitions, inbox, transactions, topics, counts)
        processor.start(keep_alive, changed)
        reader.assign(topics.readings, processor.offsets())
        log.info("Ready", extra={"offsets": processor.offsets(), "seconds": round(time.monotonic() - began, 3)})
        return processor

    def _work(self, processor: Processor, admin: Admin, member: Member, reader: Reader) -> None:
        """Each step commits one transaction of answers. A snapshot that is under way then gets as much time."""
        stations, topic = processor.stations(), self._settings.topics.readings
        ends: dict[int, int] = {}
        poll_at = lag_at = spent = 0.0
        snapshot, steady_at = None, time.monotonic() + self._settings.snapshot_seconds
        schedule = Schedule(self._settings.snapshot_seconds, time.monotonic(), processor.handled())
        stalls = StallDetector(admin, self._settings, processor.counts, stations)
        while not self._stopping:
            if (now := time.monotonic()) >= poll_at:
                poll_at = now + POLL_SECONDS
                if member.poll(processor.finish) is not processor.assignment:
                    log.info("Rebalancing")
                    return
                processor.inbox.fetch()
            if snapshot is None and schedule.due(now, processor.handled()):
                snapshot = processor.begin_snapshot()
            processor.save(spent)
            if snapshot and snapshot.done:
                schedule.taken(snapshot.began, snapshot.seconds)
                snapshot = None
            if now > steady_at:
                self._failures = 0
            if now >= lag_at and stations:  # This also shows an idle worker that the broker is away.
                lag_at, ends = now + LAG_SECONDS, admin.offsets(topic, stations, "end")
                self._check_source(processor, admin)
                processor.check_labels()
            stalls.check(now)
            lag = {n: max(0, ends.get(n, 0) - at) for n, at in processor.offsets().items()}
            self.beat(stations, not stalls.stalled, lag, True)
            if not stations:
                time.sleep(POLL_SECONDS)
                continue
            batches = [] if processor.behind else self._fetch(processor, admin, reader)
            began = time.monotonic()
            processor.answer(batches)
            spent = time.monotonic() - began
        processor.finish()

    def _fetch(self, processor: Processor, admin: Admin, reader: Reader) -> list[Fetched]:
        try:
            batches = reader.read(0.005 if processor.saving else POLL_SECONDS)
        except Interrupted:  # The offset may lie outside a topic that was made anew.
            self._check_source(processor, admin)
            raise
        if batches:
            self._check_source(processor, admin)
        return batches

    def _check_source(self, processor: Processor, admin: Admin) -> None:
        """Clients fetch by name, so they follow a topic that was made anew. Asked after each fetch, before its use."""
        topic = self._settings.topics.readings
        if admin.identity(topic) != processor.topic_id:
            processor.finish()  # What was learned from the old topic can no longer be caught up.
            raise Interrupted(f"{topic} has a new id, so it was deleted and made anew")
