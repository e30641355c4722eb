"""The order of a commit, written once."""

import math
import uuid
from collections.abc import Mapping, Sequence

from streambayes.transports.kafka import store
from streambayes.transports.kafka.clients.contract import Assignment, Client, Records
from streambayes.transports.kafka.settings import KafkaSettings

SLOWEST_BYTES, SLOWEST_RECORDS = 10e6, 5000
"""Rates per second. A transaction that would outlast the session at these rates gets a longer time-out."""


def transactional_id(settings: KafkaSettings) -> str:
    """With a stable id, a worker that restarts ends its own open transaction instead of waiting for the time-out."""
    return f"{settings.name}.{settings.worker_id or uuid.uuid4().hex}"


class Transactions:
    """Making one aborts whatever the same id left open. After a failure, close it and make another."""

    def __init__(self, client: Client, settings: KafkaSettings, identity: str) -> None:
        self._client, self._settings, self._identity = client, settings, identity
        self._sessions = 1
        self._writer = client.Writer(settings, identity, settings.session_seconds)

    def commit(
        self,
        outputs: Sequence[Records],
        state: Mapping[int, store.Changes],
        offsets: Mapping[int, int],
        assignment: Assignment,
    ) -> None:
        """Writes all or nothing. The offsets go with the assignment, which fences a worker that has lost it."""
        topic = self._settings.topics.state
        sends = [*outputs, *(Records(topic, n, list(its), list(its.values())) for n, its in state.items())]
        self._allow_time_for(sends)
        self._writer.begin()
        for records in sends:
            self._writer.send(records)
        self._writer.send_offsets(offsets, assignment)
        self._writer.commit()

    def close(self) -> None:
        self._writer.close()

    def _allow_time_for(self, sends: Sequence[Records]) -> None:
        """The time-out is short, since a dead worker's transaction holds up its partitions for that long."""
        size = sum(each.size for each in sends)
        seconds = size / SLOWEST_BYTES + sum(len(each.values) for each in sends) / SLOWEST_RECORDS
        sessions = max(1, math.ceil(seconds / self._settings.session_seconds))
        if sessions != self._sessions:
            self._writer.close()
            self._writer = self._client.Writer(
                self._settings, self._identity, sessions * self._settings.session_seconds
            )
            self._sessions = sessions
