"""Writing a snapshot in slices, so that other transactions can go between them."""

import time
from collections import deque
from collections.abc import Sequence

from streambayes.transports.kafka.clients.contract import Assignment, Records
from streambayes.transports.kafka.partition import Partition
from streambayes.transports.kafka.transactions import Transactions

SLICE_BYTES = 1 << 20
"""About the most in one transaction. Answers wait for one slice at most."""


class SnapshotWriter:
    """A snapshot of the partitions as they are now. They may move on while it is written.

    The last slice puts it in the place of the one before, in all the partitions at once. `reports` go out with it, and
    `audit` with that last slice.
    """

    def __init__(
        self,
        partitions: Sequence[Partition],
        transactions: Transactions,
        assignment: Assignment,
        reports: Sequence[Records] = (),
        audit: Sequence[Records] = (),
    ) -> None:
        self.began, self.done = time.monotonic(), not partitions
        self._partitions, self._transactions, self._assignment = partitions, transactions, assignment
        self._audit = audit
        new = [each for each in partitions if each.stored_format is None]
        changes = [each.take_changes() for each in partitions]
        self.size = sum(len(data) for changed, _ in changes for data in changed.values())
        stage = self.size > self._slice_bytes()
        # Without a state beside them, a new partition's first chunks would look like damage after a crash.
        self._empty = [transactions.state(each.number, each.empty_state()) for each in new if stage]
        self._queue, self._last = deque(reports), {}
        for each, (changed, deleted) in zip(partitions, changes, strict=True):
            first, last = each.part_index.snapshot(changed, deleted, each.offset, each.source, stage)
            self._queue.extend(transactions.state(each.number, {key: value}) for key, value in first.items())
            self._last[each.number] = last
        self.seconds = time.monotonic() - self.began
        """The time spent on it so far."""

    def write_slice(self) -> None:
        began, room = time.monotonic(), self._slice_bytes()
        sends, self._empty = self._empty, []
        while self._queue and (room >= self._queue[0].size or not sends):
            sends.append(self._queue.popleft())
            room -= sends[-1].size
        if not self._queue:
            sends += self._audit
            for each in self._partitions:
                sends.append(self._transactions.state(each.number, self._last[each.number] | each.position()))
        self._transactions.commit(sends, self._partitions, self._assignment)
        self.done = not self._queue
        self.seconds += time.monotonic() - began

    def _slice_bytes(self) -> int:
        return min(SLICE_BYTES, self._transactions.pacing.limit)
