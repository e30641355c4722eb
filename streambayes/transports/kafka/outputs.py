"""What a station gives, as records for the predictions, dead letters and metrics topics."""

from collections.abc import Mapping
from typing import Any

import msgspec

from streambayes.formats.answers import dead_letter
from streambayes.service.batch import Handled
from streambayes.transports.kafka.clients.contract import LARGEST_RECORD, Fetched, Records
from streambayes.transports.kafka.partition import Partition
from streambayes.transports.kafka.settings import Topics

LARGEST_KEY = 64 << 10
"""A longer key is cut short, so that it always fits beside the largest answer."""
LARGEST_LETTER_KEY = 256
"""One message can give a dead letter for each of its elements."""
MOST_RECORDS = 25_000
"""A transaction that has this many takes no more input."""


class Outputs:
    """Collects one transaction's records. Each goes to the partition numbered like its reading's, to keep order."""

    def __init__(self, topics: Topics, partitions: Mapping[str, int]) -> None:
        self.records: list[Records] = []
        self.alarms: list[dict[str, Any]] = []
        self._topics, self._partitions = topics, partitions
        self._count = self._size = 0

    def is_full(self, most_bytes: int) -> bool:
        return self._count >= MOST_RECORDS or self._size >= most_bytes

    def add_answers(self, batch: Fetched, handled: Handled) -> None:
        keys = batch.keys
        if max(map(len, filter(None, keys)), default=0) > LARGEST_KEY:
            keys = [key and key[:LARGEST_KEY] for key in keys]
        self._add(self._topics.predictions, batch.partition, [keys[n] for n in handled.sources], handled.answers)
        origin = {"topic": self._topics.readings, "partition": batch.partition}
        letters = [dead_letter(each, origin | {"offset": batch.offsets[each.source]}) for each in handled.refusals]
        keys = [(key := keys[each.source]) and key[:LARGEST_LETTER_KEY] for each in handled.refusals]
        self._add(self._topics.dead_letters, batch.partition, keys, letters)

    def add_alarms(self, partition: Partition) -> None:
        alarms = [{"partition": partition.number} | alarm for alarm in partition.station.take_alarms()]
        self._metrics(partition, [{"type": "alarm"} | alarm for alarm in alarms])
        self.alarms += alarms

    def add_scores(self, partition: Partition) -> None:
        """Of the lines that have had messages since last asked."""
        head = {"type": "scores", "partition": partition.number, "offset": partition.offset}
        scores = partition.station.scores(partition.station.take_active())
        for line, its in scores.items():  # One by one, so that they can be spread over transactions.
            self._metrics(partition, [head | {"line": line} | its])

    def _metrics(self, partition: Partition, reports: list[dict[str, Any]]) -> None:
        keys: list[bytes | None] = [report["line"].encode() for report in reports]
        self._add(self._topics.metrics, partition.number, keys, list(map(_encoded, reports)))

    def _add(self, topic: str, number: int, keys: list[bytes | None], values: list[bytes]) -> None:
        if values:
            self.records.append(Records(topic, number % self._partitions[topic], keys, values))
            self._count += len(values)
            self._size += self.records[-1].size


def _encoded(report: dict[str, Any]) -> bytes:
    """Scores that would not fit in a record go without their largest tables."""
    while len(encoded := msgspec.json.encode(report)) > LARGEST_RECORD - LARGEST_KEY:
        del report[max(report, key=lambda name: len(msgspec.json.encode(report[name])))]
    return encoded
