"""Answers and snapshots for the partitions of one assignment. After a failure they must be restored again."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from streambayes.service.batch import Handled
from streambayes.service.commands import Report
from streambayes.service.station import Station
from streambayes.transports.kafka.clients.contract import Assignment, Fetched, Records
from streambayes.transports.kafka.gaps import GapWatch
from streambayes.transports.kafka.inbox import Inbox
from streambayes.transports.kafka.outputs import Outputs
from streambayes.transports.kafka.partition import Partition
from streambayes.transports.kafka.settings import Topics
from streambayes.transports.kafka.snapshots import SnapshotWriter
from streambayes.transports.kafka.transactions import Transactions

STEP_SECONDS = 1.0
"""A transaction takes no more input after this long."""
LAST_SNAPSHOT_SECONDS = 20
"""Less than the time that supervisors usually allow for a stop."""

log = logging.getLogger(__name__)


class Processor:
    """`counts` gives each topic's number of partitions."""

    def __init__(
        self,
        assignment: Assignment,
        partitions: Iterable[Partition],
        inbox: Inbox,
        transactions: Transactions,
        topics: Topics,
        counts: Mapping[str, int],
    ) -> None:
        self.assignment, self.inbox = assignment, inbox
        self.behind = False
        """Whether the last batches gave more than one transaction holds. If so, `answer` goes on with those."""
        self.saving: SnapshotWriter | None = None
        """The snapshot that is being written."""
        self._partitions = {partition.number: partition for partition in partitions}
        self._transactions, self._topics, self.counts = transactions, topics, counts
        self.topic_id = next((each.source.id for each in self._partitions.values()), "")
        self._gaps = GapWatch(self._partitions[0], topics.labels) if 0 in self._partitions else None
        self._pieces: Iterator[tuple[Fetched, Handled]] = iter(())
        self._dead_letters = {number: each.station.counters.dead_letters for number, each in self._partitions.items()}

    def stations(self) -> dict[int, Station]:
        return {number: partition.station for number, partition in self._partitions.items()}

    def offsets(self) -> dict[int, int]:
        return {number: partition.offset for number, partition in self._partitions.items()}

    def handled(self) -> int:
        """A count that rises with each reading and label."""
        return sum(each.station.counters.readings + each.station.counters.labels for each in self._partitions.values())

    def start(self, keep_alive: Callable[[], None], changes: Mapping[int, Report]) -> None:
        """Commits the restored positions. A restore runs the input again under the stored settings and starting
        model, so where those have changed, a snapshot must be whole before the first answer. `changes` says so,
        by partition.
        """
        self.inbox.store()
        if any(each.saved is None for each in self._partitions.values()):
            audit = Outputs(self._topics, self.counts)
            for number, report in changes.items():
                audit.add_report(self._partitions[number], report, self._partitions[number].offset)
            snapshot = self.begin_snapshot(audit.records)
            while self.saving:
                keep_alive()
                self.save()
            log.info("Stored the state that answers start from", extra={"bytes": snapshot.size})
            _log(audit)
        self._commit([], list(self._partitions.values()))

    def answer(self, batches: list[Fetched]) -> None:
        """One transaction of answers, labels, commands, dead letters and alarms."""
        limit, deadline, router = self._transactions.pacing.limit, time.monotonic() + STEP_SECONDS, self.inbox.router
        if not self.behind:
            self._pieces = (
                piece
                for each in batches
                for piece in self._partitions[each.partition].handle(each, router.interleave, limit // 2)
            )
        outputs, moved, self.behind = Outputs(self._topics, self.counts), {}, False
        for piece, handled in self._pieces:
            partition = moved[piece.partition] = self._partitions[piece.partition]
            self._add_outcomes(outputs)
            outputs.add_answers(piece, handled)
            outputs.add_alarms(partition)
            if outputs.is_full(limit) or time.monotonic() > deadline:
                self.behind = True
                break
        router.advance()
        self._add_outcomes(outputs)
        for partition in self.inbox.store():
            moved[partition.number] = partition
            outputs.add_alarms(partition)
        self._commit(outputs.records, list(moved.values()))
        _log(outputs)

    def check_labels(self) -> None:
        """Call it now and then. The next `answer` commits what it finds."""
        self.inbox.check()
        if self._gaps and (tallies := self.inbox.peers.tallies()) and self._gaps.check(tallies):
            self.inbox.router.changed.add(0)

    def _add_outcomes(self, outputs: Outputs) -> None:
        for outcome in self.inbox.router.outcomes:
            outputs.add_outcome(outcome)
        self.inbox.router.outcomes.clear()

    def begin_snapshot(self, audit: Sequence[Records] = ()) -> SnapshotWriter:
        """Takes a snapshot and the scores of the partitions that have moved since their last. `save` writes it."""
        outputs = Outputs(self._topics, self.counts)
        moved = [each for each in self._partitions.values() if each.has_moved]
        for partition in moved:
            outputs.add_scores(partition)
            number, counters = partition.number, partition.station.counters
            if new := counters.dead_letters - self._dead_letters[number]:
                self._dead_letters[number] += new
                log.warning("Dead letters", extra={"partition": number, "new": new, "latest": counters.causes[-1]})
        snapshot = SnapshotWriter(moved, self._transactions, self.assignment, outputs.records, audit)
        self.saving = None if snapshot.done else snapshot
        return snapshot

    def save(self, seconds: float = 0) -> None:
        """Writes one slice of the snapshot, and as many more as fit in `seconds`."""
        deadline = time.monotonic() + seconds
        while self.saving:
            began = time.monotonic()
            self.saving.write_slice()
            if self.saving.done:
                self.saving = None
            elif 2 * time.monotonic() - began >= deadline:
                return

    def finish(self) -> None:
        """Writes a last snapshot, if that is quick. It only spares the next owner some catching up."""
        deadline = time.monotonic() + LAST_SNAPSHOT_SECONDS
        self.save(LAST_SNAPSHOT_SECONDS)
        if not self.saving:
            self.begin_snapshot()
            self.save(deadline - time.monotonic())
        if self.saving:
            log.warning("The last snapshot takes too long, so the next worker will catch up from the one before")

    def _commit(self, records: list[Records], moved: list[Partition]) -> None:
        if moved:
            for partition in moved:
                self.inbox.peers.publish(partition)
            positions = [self._transactions.state(each.number, each.position()) for each in moved]
            self._transactions.commit(records + positions, moved, self.assignment)


def _log(outputs: Outputs) -> None:
    for alarm in outputs.alarms:
        level = logging.WARNING if alarm["state"] == "raised" else logging.INFO
        log.log(level, "%s", alarm.pop("message"), extra={"alarm": alarm})
    for report in outputs.reports:
        if report["outcome"] != "skipped":
            level = logging.WARNING if report["outcome"] == "refused" else logging.INFO
            log.log(level, "%s", report.pop("message"), extra={"command": report})
