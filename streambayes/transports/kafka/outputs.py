"""What a station gives, as records for the predictions, dead letters and metrics topics."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from streambayes.formats.answers import Refusal, dead_letter
from streambayes.service.batch import Handled
from streambayes.service.commands import Report
from streambayes.transports.kafka.clients.contract import LARGEST_RECORD, Fetched, Header, Records
from streambayes.transports.kafka.headers import traced
from streambayes.transports.kafka.partition import Partition
from streambayes.transports.kafka.routing import Outcome
from streambayes.transports.kafka.settings import Topics

LARGEST_KEY = 64 << 10
"""A longer key is cut short, so that it always fits beside the largest answer."""
LARGEST_LETTER_KEY = 256
"""One message can give a dead letter for each of its elements."""
LARGEST_HEADERS = 32 << 10
"""Of a reading's own headers, on its answer. They too fit beside the largest answer."""
LARGEST_LETTER_HEADERS = 1 << 10
MOST_RECORDS = 25_000
"""A transaction that has this many takes no more input."""


class Outputs:
    """Collects one transaction's records. Each goes to the partition numbered like its reading's, to keep order."""

    def __init__(self, topics: Topics, partitions: Mapping[str, int]) -> None:
        self.records: list[Records] = []
        self.alarms: list[dict[str, Any]] = []
        self.reports: list[Report] = []
        self._topics, self._partitions = topics, partitions
        self._count = self._size = 0

    def is_full(self, most_bytes: int) -> bool:
        return self._count >= MOST_RECORDS or self._size >= most_bytes

    def add_answers(self, batch: Fetched, handled: Handled) -> None:
        keys = batch.keys
        if max(map(len, filter(None, keys)), default=0) > LARGEST_KEY:
            keys = [key and key[:LARGEST_KEY] for key in keys]
        topic, sources = self._topics.predictions, handled.sources
        headers = self._traced(topic, batch, sources, LARGEST_HEADERS)
        self._add(topic, batch.partition, [keys[n] for n in sources], handled.answers, headers)
        origin = {"topic": self._topics.readings, "partition": batch.partition}
        letters = [dead_letter(each, origin | {"offset": batch.offsets[each.source]}) for each in handled.refusals]
        topic, sources = self._topics.dead_letters, [each.source for each in handled.refusals]
        keys = [(key := keys[n]) and key[:LARGEST_LETTER_KEY] for n in sources]
        self._add(topic, batch.partition, keys, letters, self._traced(topic, batch, sources, LARGEST_LETTER_HEADERS))

    def add_outcome(self, outcome: Outcome) -> None:
        letters = []
        for item, cause in outcome.refused:
            number, offset, element = item.place
            origin = {"topic": getattr(self._topics, item.role), "partition": number, "offset": offset}
            letters.append(dead_letter(Refusal(0, cause, None if element < 0 else element, item.data), origin))
        keys = [item.key and item.key[:LARGEST_LETTER_KEY] for item, _ in outcome.refused]
        self._add(self._topics.dead_letters, outcome.partition.number, keys, letters)
        if outcome.report:
            self.add_report(outcome.partition, outcome.report, outcome.offset)

    def add_report(self, partition: Partition, report: Report, offset: int) -> None:
        """It took effect before the reading at `offset`."""
        self.reports.append({"partition": partition.number, "offset": offset} | report)
        self._metrics(partition, [{"type": "command"} | self.reports[-1]])

    def add_alarms(self, partition: Partition) -> None:
        alarms = [{"partition": partition.number} | alarm for alarm in partition.station.take_alarms(time.time())]
        self._metrics(partition, [{"type": "alarm"} | alarm for alarm in alarms])
        self.alarms += alarms

    def add_scores(self, partition: Partition) -> None:
        """Of the lines that have had messages since last asked."""
        head = {"type": "scores", "partition": partition.number, "offset": partition.offset}
        scores = partition.station.scores(partition.station.take_active())
        for line, its in scores.items():  # One by one, so that they can be spread over transactions.
            self._metrics(partition, [head | {"line": line} | its])

    def _metrics(self, partition: Partition, reports: list[dict[str, Any]]) -> None:
        keys: list[bytes | None] = [(report["line"] or "").encode() for report in reports]
        self._add(self._topics.metrics, partition.number, keys, list(map(_encoded, reports)))

    def _traced(self, topic: str, batch: Fetched, sources: list[int], most_bytes: int) -> list[list[Header]]:
        """A record names its reading's partition where its own partition does not tell."""
        shared = self._partitions[topic] < self._partitions[self._topics.readings]
        return traced(batch, sources, most_bytes, shared) if sources else []

    def _add(
        self,
        topic: str,
        number: int,
        keys: list[bytes | None],
        values: list[bytes],
        headers: Sequence[list[Header]] = (),
    ) -> None:
        if values:
            self.records.append(Records(topic, number % self._partitions[topic], keys, values, headers))
            self._count += len(values)
            self._size += self.records[-1].size


def _encoded(report: dict[str, Any]) -> bytes:
    """Scores that would not fit in a record go without their largest tables."""
    while len(encoded := msgspec.json.encode(report)) > LARGEST_RECORD - LARGEST_KEY:
        del report[max(report, key=lambda name: len(msgspec.json.encode(report[name])))]
    return encoded
