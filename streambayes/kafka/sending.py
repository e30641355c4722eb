"""Sending messages to the readings topic."""

from collections.abc import Iterable, Sequence
from contextlib import closing

from kafka.partitioner import murmur2

from streambayes.kafka.clients.contract import Records, client_of
from streambayes.kafka.settings import KafkaSettings
from streambayes.kafka.topics import ensure_readings


def partition_of(key: bytes, partitions: int) -> int:
    """Where Java's default partitioner puts a key, whichever client sends it."""
    return (murmur2(key) & 0x7FFFFFFF) % partitions


def send_readings(settings: KafkaSettings, line: str, batches: Iterable[Sequence[bytes]]) -> int:
    """Sends each batch with the line's name as its key, waits until it is stored, and gives the number sent."""
    client, key, sent = client_of(settings), line.encode(), 0
    with closing(client.Admin(settings)) as admin:
        partition = partition_of(key, ensure_readings(admin, settings))
    with closing(client.Writer(settings)) as writer:
        for batch in batches:
            writer.send(Records(settings.topics.readings, partition, [key] * len(batch), batch))
            writer.flush()
            sent += len(batch)
    return sent
