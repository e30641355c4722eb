"""The order of a commit, written once."""

import math
import time
import uuid
from collections.abc import Iterable, Sequence

from streambayes.transports.kafka import store
from streambayes.transports.kafka.clients.contract import Assignment, Client, GroupOffset, Interrupted, Records, Writer
from streambayes.transports.kafka.pacing import Pacing
from streambayes.transports.kafka.partition import Partition
from streambayes.transports.kafka.settings import KafkaSettings

LONGEST_SECONDS = 900
"""The brokers' default transaction.max.timeout.ms."""
KEEP_SECONDS = 30
"""How long a raised time-out is kept. Each change of it takes a new producer."""


def transactional_id(settings: KafkaSettings) -> str:
    """With a stable id, a worker that restarts ends its own open transaction instead of waiting for the time-out."""
    return f"{settings.name}.{settings.worker_id or uuid.uuid4().hex}"


class Transactions:
    """Making one aborts whatever the same id left open. After a failure, close it and make another."""

    def __init__(self, client: Client, settings: KafkaSettings, identity: str, pacing: Pacing) -> None:
        self.pacing = pacing
        self._client, self._settings, self._identity = client, settings, identity
        self._seconds, self._needed_at = settings.session_seconds, 0.0
        self._writer = self._new_writer()

    def state(self, number: int, changes: store.Changes) -> Records:
        return Records(self._settings.topics.state, number, list(changes), list(changes.values()))

    def commit(self, sends: Sequence[Records], partitions: Iterable[Partition], assignment: Assignment) -> None:
        """Writes all or nothing. The offsets go with the assignment, which fences a worker that has lost it."""
        topics, size = self._settings.topics, sum(each.size for each in sends)
        others = topics.labels, topics.control, topics.metrics
        offsets = {
            each.number: GroupOffset(
                each.offset, topics.state, each.source.id, *others, each.bulletin or each.cursors.tally.text()
            )
            for each in partitions
        }
        self._allow(self.pacing.seconds_for(size, sum(len(each.values) for each in sends)))
        began, writer = time.monotonic(), self._writer
        try:
            writer.begin()
            for records in sends:
                writer.send(records)
            writer.send_offsets(offsets, assignment)
            writer.commit()
        except Interrupted as error:
            cause = self.pacing.failed(size, writer.take_throttled(), time.monotonic())
            raise type(error)(f"a transaction of {size:,} bytes failed. {error}{cause}") from None
        self.pacing.committed(size, writer.take_throttled(), began, time.monotonic())

    def close(self) -> None:
        self._writer.close()

    def _allow(self, seconds: float) -> None:
        """The time-out is kept short, since a dead worker's transaction holds up its partitions for that long."""
        session, now = self._settings.session_seconds, time.monotonic()
        seconds = min(max(1, math.ceil(seconds / session)) * session, LONGEST_SECONDS)
        if seconds >= self._seconds or now > self._needed_at + KEEP_SECONDS:
            self._needed_at = now
            if seconds != self._seconds:
                self._writer.close()
                self._seconds = seconds
                self._writer = self._new_writer()

    def _new_writer(self) -> Writer:
        try:
            return self._client.Writer(self._settings, self._identity, self._seconds)
        except Interrupted as error:
            raise Interrupted(
                f"no transaction was granted. {error}. A cluster with fewer than three brokers grants none until its "
                f"transaction.state.log.replication.factor and transaction.state.log.min.isr are lowered to fit: "
                f"set both to 1 on a single broker"
            ) from None
