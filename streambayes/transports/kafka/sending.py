"""Sending messages to the readings topic."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing

from kafka.partitioner import murmur2

from streambayes.transports.kafka.clients.contract import Records, client_of
from streambayes.transports.kafka.settings import KafkaSettings
from streambayes.transports.kafka.topics import ensure_readings


def partition_of(key: bytes, partitions: int) -> int:
    """Where Java's default partitioner puts a key, whichever client sends it."""
    return (murmur2(key) & 0x7FFFFFFF) % partitions


def send_readings(settings: KafkaSettings, batches: Iterable[Iterable[tuple[str, bytes]]]) -> int:
    """Sends batches of (line, message), keyed by line. Waits until each batch is stored, and gives the number sent."""
    client, sent = client_of(settings), 0
    with closing(client.Admin(settings)) as admin:
        partitions = ensure_readings(admin, settings)
    with closing(client.Writer(settings)) as writer:
        for batch in batches:
            by_line = defaultdict(list)
            for line, message in batch:
                by_line[line].append(message)
            for line, messages in by_line.items():
                key = line.encode()
                writer.send(
                    Records(settings.topics.readings, partition_of(key, partitions), [key] * len(messages), messages)
                )
                sent += len(messages)
            writer.flush()
    return sent
