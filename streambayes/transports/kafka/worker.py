"""The worker's life: connect, join the group, work each assignment, and after any failure begin again from Kafka."""

import gc
import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

from streambayes.errors import InputError
from streambayes.service.settings import ServiceSettings
from streambayes.service.station import warm_up
from streambayes.transports.kafka.clients.contract import (
    Admin,
    Assignment,
    Client,
    Displaced,
    Interrupted,
    Member,
    Reader,
    client_of,
)
from streambayes.transports.kafka.restore import Restorer, check_partitions
from streambayes.transports.kafka.schedule import Schedule
from streambayes.transports.kafka.settings import KafkaSettings
from streambayes.transports.kafka.shift import Shift
from streambayes.transports.kafka.topics import ensure_all
from streambayes.transports.kafka.transactions import Transactions, transactional_id

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

POLL_SECONDS, LAG_SECONDS = 0.1, 2.0
REJOIN_AFTER = 3
"""Failures in a row. Until then the worker keeps its place in the group, and others are not disturbed."""
TWIN_AFTER, TWIN_SECONDS = 3, 120
"""To be displaced this often in this time means that another worker has the same id."""

log = logging.getLogger(__name__)


class _Released(Exception):
    """The assignment has ended, or the worker is to stop, before the work has begun."""


class Worker:
    """Call `prepare`, then `run`. It calls `beat(stations, ready, lag, partitioned)` between steps."""

    def __init__(
        self,
        settings: KafkaSettings,
        service: ServiceSettings,
        start: "BayesClassifier | None" = None,
        client: Client | None = None,
    ) -> None:
        self.beat: Callable[..., None] = lambda *_: None
        self._settings, self._service, self._start = settings, service, start
        self._client = client or client_of(settings)
        self._identity = transactional_id(settings)
        self._member: Member | None = None
        self._stopping = False
        self._failures = 0
        self._displaced: list[float] = []

    def prepare(self) -> None:
        """A broker that cannot be reached at the start is an error. Later the worker waits for it."""
        with closing(self._client.Admin(self._settings)) as admin:
            ensure_all(admin, self._settings)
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
            self._displaced = [now, *(then for then in self._displaced if now - then < TWIN_SECONDS)]
            if len(self._displaced) >= TWIN_AFTER:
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
            transactions = stack.enter_context(closing(Transactions(client, settings, self._identity)))
            reader = stack.enter_context(closing(client.Reader(settings)))
            member = self._member = self._member or client.Member(settings)
            while not self._stopping:
                with suppress(_Released):
                    assignment = self._join(member)
                    self._work(self._restore(admin, member, reader, transactions, assignment), admin, member, reader)

    def _join(self, member: Member) -> Assignment:
        """A client can get stuck while joining, with no error. Then a new one takes over."""
        seconds = 2 * self._settings.session_seconds + self._settings.timeout_seconds
        deadline = time.monotonic() + seconds
        while (assignment := member.poll()) is None:
            self._not_ready()
            if self._stopping:
                raise _Released
            if time.monotonic() > deadline:
                self._leave()
                raise Interrupted(f"the group {self._settings.name} gave no assignment in {seconds:g} s")
        return assignment

    def _restore(
        self, admin: Admin, member: Member, reader: Reader, transactions: Transactions, assignment: Assignment
    ) -> Shift:
        def pause() -> None:
            self._not_ready()
            if self._stopping or member.poll() is not assignment:
                raise _Released

        gc.collect()  # The last assignment's stations are large, and are few objects for the collector to notice.
        began, settings, topics = time.monotonic(), self._settings, self._settings.topics
        counts = ensure_all(admin, settings)
        check_partitions(settings, counts[topics.state], counts[topics.readings])
        log.info("Restoring", extra={"partitions": assignment.partitions})
        restorer = Restorer(settings, self._service, admin, reader, pause)
        partitions = [restorer.restore(member, number, counts[topics.readings]) for number in assignment.partitions]
        for partition in partitions:
            try:
                partition.station.reconfigure(self._service, self._start)
            except InputError as error:
                raise InputError(f"{error}. `streambayes reset` starts a line, or all, from nothing") from None
        pause()
        shift = Shift(assignment, partitions, transactions, topics, counts)
        shift.snapshot()
        reader.assign(topics.readings, shift.offsets())
        log.info("Ready", extra={"offsets": shift.offsets(), "seconds": round(time.monotonic() - began, 3)})
        return shift

    def _work(self, shift: Shift, admin: Admin, member: Member, reader: Reader) -> None:
        stations, topic = shift.stations(), self._settings.topics.readings
        ends: dict[int, int] = {}
        poll_at = lag_at = 0.0
        schedule = Schedule(self._settings.snapshot_seconds, time.monotonic(), shift.handled())
        while not self._stopping:
            if (now := time.monotonic()) >= poll_at:
                poll_at = now + POLL_SECONDS
                if member.poll(shift.snapshot) is not shift.assignment:
                    log.info("Rebalancing")
                    return
            if schedule.due(now, shift.handled()):
                shift.snapshot()
                schedule.taken(now, time.monotonic())
                self._failures = 0
            elif now >= lag_at and stations:  # This also shows an idle worker that the broker is away.
                lag_at, ends = now + LAG_SECONDS, admin.offsets(topic, stations, end=True)
            self.beat(stations, True, {n: max(0, ends.get(n, 0) - at) for n, at in shift.offsets().items()}, True)
            if not stations:
                time.sleep(POLL_SECONDS)
            elif shift.behind:
                shift.answer([])
            else:
                shift.answer(reader.read(POLL_SECONDS))
        shift.snapshot()
