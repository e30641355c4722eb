"""Sending readings and labels to a service."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from typing import Literal

from kafka.partitioner import murmur2

from streambayes.transports.kafka.clients.contract import Records, client_of
from streambayes.transports.kafka.locating import with_used_topics
from streambayes.transports.kafka.settings import KafkaSettings
from streambayes.transports.kafka.topics import ensure_input


def partition_of(key: bytes, partitions: int) -> int:
    """Where Java's default partitioner puts a key, whichever client sends it."""
    return (murmur2(key) & 0x7FFFFFFF) % partitions


def send(
    settings: KafkaSettings, role: Literal["readings", "labels"], batches: Iterable[Iterable[tuple[str, bytes]]]
) -> tuple[int, str]:
    """Sends batches of (line, message), keyed by line, and waits until each is stored. Gives the count and topic."""
    client, sent = client_of(settings), 0
    with closing(client.Admin(settings)) as admin:
        settings = with_used_topics(admin, settings) if role == "labels" else settings
        topic = getattr(settings.topics, role)
        partitions = ensure_input(admin, settings, topic)
    with closing(client.Writer(settings)) as writer:
        for batch in batches:
            by_line = defaultdict(list)
            for line, message in batch:
                by_line[line].append(message)
            for line, messages in by_line.items():
                key = line.encode()
                writer.send(Records(topic, partition_of(key, partitions), [key] * len(messages), messages))
                sent += len(messages)
            writer.flush()
    return sent, topic
