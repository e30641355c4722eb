"""Processes the partitions of one assignment. Each call commits what it changed. After a failure, make a new one."""

import logging
from collections.abc import Iterable, Iterator, Mapping

from streambayes.service.batch import Handled
from streambayes.service.station import Station
from streambayes.transports.kafka.clients.contract import Assignment, Fetched
from streambayes.transports.kafka.outputs import Outputs
from streambayes.transports.kafka.partition import Partition
from streambayes.transports.kafka.settings import Topics
from streambayes.transports.kafka.store import Changes
from streambayes.transports.kafka.transactions import Transactions

log = logging.getLogger(__name__)


class Processor:
    """`counts` gives each topic's number of partitions."""

    def __init__(
        self,
        assignment: Assignment,
        partitions: Iterable[Partition],
        transactions: Transactions,
        topics: Topics,
        counts: Mapping[str, int],
    ) -> None:
        self.assignment = assignment
        self.behind = False
        """Whether the last batches gave more than one transaction holds. If so, `answer` goes on with those."""
        self._partitions = {partition.number: partition for partition in partitions}
        self._transactions, self._topics, self._counts = transactions, topics, counts
        self._pieces: Iterator[tuple[Fetched, Handled]] = iter(())
        self._dead_letters = {number: each.station.counters.dead_letters for number, each in self._partitions.items()}

    def stations(self) -> dict[int, Station]:
        return {number: partition.station for number, partition in self._partitions.items()}

    def offsets(self) -> dict[int, int]:
        return {number: partition.offset for number, partition in self._partitions.items()}

    def handled(self) -> int:
        """A count that rises with each reading and label."""
        return sum(each.station.counters.readings + each.station.counters.labels for each in self._partitions.values())

    def answer(self, batches: list[Fetched]) -> None:
        """One transaction of answers, dead letters and alarms."""
        if not self.behind:
            self._pieces = (piece for batch in batches for piece in self._partitions[batch.partition].handle(batch))
        outputs, moved = Outputs(self._topics, self._counts), {}
        for piece, handled in self._pieces:
            partition = moved[piece.partition] = self._partitions[piece.partition]
            outputs.add_answers(piece, handled)
            outputs.add_alarms(partition)
            if outputs.full:
                break
        self.behind = outputs.full
        self._commit(outputs, {number: partition.position() for number, partition in moved.items()})
        for alarm in outputs.alarms:
            level = logging.INFO if alarm["state"] == "cleared" else logging.WARNING
            log.log(level, "%s", alarm.pop("message"), extra={"alarm": alarm})

    def snapshot(self) -> None:
        """One transaction of snapshots and scores, for the partitions that have moved since their last."""
        outputs, state = Outputs(self._topics, self._counts), {}
        for number, partition in self._partitions.items():
            if partition.saved != partition.offset:
                outputs.add_scores(partition)
                state[number] = partition.snapshot(self._counts[self._topics.readings]) | partition.position()
        self._commit(outputs, state)
        for number, partition in self._partitions.items():
            counters = partition.station.counters
            if new := counters.dead_letters - self._dead_letters[number]:
                self._dead_letters[number] += new
                log.warning("Dead letters", extra={"partition": number, "new": new, "latest": counters.causes[-1]})

    def _commit(self, outputs: Outputs, state: dict[int, Changes]) -> None:
        if state:
            self._transactions.commit(
                outputs.records, state, {n: self._partitions[n].offset for n in state}, self.assignment
            )
