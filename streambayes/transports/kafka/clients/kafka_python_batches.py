"""Hands kafka-python whole record batches. It uses private names, as `kafka_python_patches` does.

`KafkaProducer.send` takes ten times as long for each record, and refuses a header whose value is null.
The layout of a record is in Apache Kafka's documentation, under "Message format".
"""

import time
from collections.abc import Iterator
from functools import cached_property
from itertools import repeat
from typing import Any

from kafka.producer.future import FutureRecordMetadata
from kafka.producer.producer_batch import ProducerBatch
from kafka.record.memory_records import MemoryRecordsBuilder
from kafka.record.util import encode_varint
from kafka.structs import TopicPartition

from streambayes.transports.kafka.clients.contract import Records

_MOST_REMEMBERED = 1 << 15


class _Varints(dict[int, bytes]):
    def __missing__(self, number: int) -> bytes:
        written = bytearray()
        encode_varint(number, written.append)
        return self.setdefault(number, bytes(written)) if number < _MOST_REMEMBERED else bytes(written)


_varint = _Varints()
_NULL = _varint[-1]


class WholeBatch(ProducerBatch):
    """A batch of encoded records, all stamped with the present time. It has one future, not one for each record."""

    def __init__(self, at: TopicPartition, config: dict[str, Any], encoded: list[bytes]) -> None:
        records = MemoryRecordsBuilder(2, config["compression_attrs"], 0)  # With a size of 0 it is full, and is sent.
        builder = records._builder
        builder._buffer += b"".join(encoded)
        builder._first_timestamp = builder._max_timestamp = int(time.time() * 1000)
        builder._num_records = records._next_offset = len(encoded)
        builder._last_offset = len(encoded) - 1
        super().__init__(at, records)
        del self._record_futures

    @cached_property
    def _record_futures(self) -> list[Any]:
        """kafka-python reads these only to split a batch that the broker finds too large."""
        return [FutureRecordMetadata(self.produce_future, n, -1, None, -1, -1, -1) for n in range(self.record_count)]

    def wait(self, seconds: float) -> None:
        """Until the broker has stored every record. Raises what went wrong with any."""
        done = self.produce_future
        if not done.wait(seconds):
            raise TimeoutError
        if not done.is_done:
            for future in self._record_futures:
                future.get(seconds)
        elif error_of := done.value[2]:
            raise error_of(0)


def send_whole(producer: Any, records: Records) -> list[WholeBatch]:
    """Does for all the records what `producer.send` does for one."""
    at, config, queues = TopicPartition(records.topic, records.partition), producer.config, producer._accumulator
    batches = [WholeBatch(at, queues.config, each) for each in _encoded(records, config["batch_size"])]
    if batches:
        if producer._metadata.partitions_for_topic(at.topic) is None:
            producer._wait_on_metadata(at.topic, config["max_block_ms"])
        producer._partition(at.topic, at.partition, None, None, None, None)  # Fails if there is no such partition.
        if producer._transaction_manager.is_transactional():
            producer._transaction_manager.maybe_add_partition_to_transaction(at)
        with queues._tp_lock(at):
            for batch in batches:
                queues._batches[at].append(batch)
                queues._incomplete.add(batch)
    return batches


def _encoded(records: Records, most_bytes: int) -> Iterator[list[bytes]]:
    """The records as Kafka stores them, batch by batch."""
    varint, join, names = _varint, b"".join, dict[str, bytes]()
    batch: list[bytes] = []
    size = 0
    for key, value, headers in zip(records.keys, records.values, records.headers or repeat(()), strict=False):
        fields = [
            _NULL if key is None else varint[len(key)] + key,
            _NULL if value is None else varint[len(value)],
            value or b"",
            varint[len(headers)],
        ]
        for name, text in headers:
            if name not in names:
                names[name] = varint[len(name.encode())] + name.encode()
            fields += (names[name], _NULL) if text is None else (names[name], varint[len(text)], text)
        body = join(fields)
        size += len(body) + 10  # At most what goes before it.
        if size > most_bytes and batch:
            yield batch
            batch, size = [], len(body) + 10
        place = varint[len(batch)]
        batch.append(join((varint[2 + len(place) + len(body)], b"\0\0", place, body)))  # No attributes, no delay.
    if batch:
        yield batch
