"""The worker: read, handle, commit. After any failure it forgets all that is in memory and restores."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

from streambayes.errors import InputError
from streambayes.kafka.clients.contract import Assignment, Batch, Client, Interrupted, Member, client_of
from streambayes.kafka.outputs import Outputs
from streambayes.kafka.partition import Partition
from streambayes.kafka.restore import Restorer, check_partitions
from streambayes.kafka.settings import KafkaSettings
from streambayes.kafka.topics import ensure_all
from streambayes.kafka.transactions import Transactions, transactional_id
from streambayes.service.settings import ServiceSettings
from streambayes.service.station import warm_up

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

SNAPSHOT_SHARE = 0.1
"""Snapshots are spaced out so that they take no more of the time than this."""
POLL_SECONDS, LAG_SECONDS = 0.1, 2.0
REJOIN_AFTER = 3
"""Failures in a row. Until then the worker keeps its place in the group, and others are not disturbed."""

log = logging.getLogger(__name__)


class _Released(Exception):
    """The assignment has ended, or the worker is to stop."""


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
        self._stopping = False
        self._client = client or client_of(settings)
        self._identity = transactional_id(settings)
        self._member: Member | None = None
        self._held: dict[int, Partition] = {}
        self._failures = 0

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
        self._failures += 1
        log.warning("Interrupted, with nothing lost: %s", error, extra={"failures": self._failures})
        self._not_ready()
        if self._failures % REJOIN_AFTER == 0:
            self._leave()
        time.sleep(min(0.2 * (self._failures - 1), 2))

    def _leave(self) -> None:
        if self._member is not None:
            self._member.close()
            self._member = None

    def _serve(self) -> None:
        """Works with one set of connections, through any number of rebalances."""
        client, settings = self._client, self._settings
        with ExitStack() as stack:
            self._admin = stack.enter_context(closing(client.Admin(settings)))
            self._not_ready()
            self._transactions = stack.enter_context(closing(Transactions(client, settings, self._identity)))
            self._reader = stack.enter_context(closing(client.Reader(settings)))
            member = self._member = self._member or client.Member(settings)
            while not self._stopping:
                self._not_ready()
                if assignment := member.poll():
                    try:
                        with suppress(_Released):
                            self._restore(member, assignment)
                            self._work(member, assignment)
                    finally:
                        self._held = {}

    def _restore(self, member: Member, assignment: Assignment) -> None:
        def pause() -> None:
            self._not_ready()
            if self._stopping or member.poll() is not assignment:
                raise _Released

        began, settings = time.monotonic(), self._settings
        self._partitions = ensure_all(self._admin, settings)
        count = self._partitions[settings.topics.readings]
        check_partitions(settings, self._partitions[settings.topics.state], count)
        log.info("Restoring", extra={"partitions": assignment.partitions})
        restorer = Restorer(settings, self._service, self._admin, self._reader, pause)
        for number in assignment.partitions:
            partition = self._held[number] = restorer.restore(member, number, count)
            try:
                partition.station.reconfigure(self._service, self._start)
            except InputError as error:
                raise InputError(
                    f"partition {number}: {error}. `streambayes reset` starts a line, or all, from nothing"
                ) from None
        pause()
        self._commit([], assignment, snapshot=True)
        offsets = {number: partition.offset for number, partition in self._held.items()}
        self._reader.assign(settings.topics.readings, offsets)
        log.info("Ready", extra={"offsets": offsets, "seconds": round(time.monotonic() - began, 3)})

    def _work(self, member: Member, assignment: Assignment) -> None:
        stations = {number: partition.station for number, partition in self._held.items()}
        ends: dict[int, int] = {}
        poll_at = lag_at = 0.0
        snapshot_at = time.monotonic() + self._settings.snapshot_seconds
        while not self._stopping:
            now = time.monotonic()
            if now >= poll_at:
                poll_at = now + POLL_SECONDS
                if member.poll() is not assignment:
                    log.info("Rebalancing")
                    raise _Released
            if now >= lag_at and stations:  # This also shows an idle worker that the broker is away.
                lag_at, ends = (
                    now + LAG_SECONDS,
                    self._admin.offsets(self._settings.topics.readings, stations, end=True),
                )
            if now >= snapshot_at:
                self._commit([], assignment, snapshot=True)
                took = time.monotonic() - now
                snapshot_at = now + max(self._settings.snapshot_seconds, took / SNAPSHOT_SHARE)
                self._failures = 0
            self.beat(stations, True, {n: max(0, end - self._held[n].offset) for n, end in ends.items()}, True)
            if stations:
                self._commit(self._reader.read(POLL_SECONDS), assignment, snapshot=False)
            else:
                time.sleep(POLL_SECONDS)
        self._commit([], assignment, snapshot=True)

    def _commit(self, batches: list[Batch], assignment: Assignment, *, snapshot: bool) -> None:
        outputs = Outputs(self._settings.topics, self._partitions)
        state, alarms = {}, []
        for batch in batches:
            partition = self._held[batch.partition]
            outputs.answers(batch, partition.station.handle(batch.values))
            partition.offset = batch.end
            state[partition.number] = partition.position()
            outputs.alarms(partition, raised := partition.station.take_alarms())
            alarms += [alarm | {"partition": partition.number} for alarm in raised]
        for partition in self._held.values():
            if snapshot and partition.saved != partition.offset:
                outputs.scores(partition)
                count = self._partitions[self._settings.topics.readings]
                state[partition.number] = partition.snapshot(count) | partition.position()
        if state:
            self._transactions.commit(outputs.records, state, {n: self._held[n].offset for n in state}, assignment)
        for alarm in alarms:
            level = logging.INFO if alarm["state"] == "cleared" else logging.WARNING
            log.log(level, "%s", alarm.pop("message"), extra={"alarm": alarm})
