"""Giving a command to a running service, and waiting for its partitions' reports."""

import time
from contextlib import closing, suppress
from typing import NamedTuple

import msgspec

from streambayes.errors import InputError
from streambayes.service.commands import Report
from streambayes.transports.kafka.clients.contract import Bound, Reader, Records, client_of
from streambayes.transports.kafka.locating import with_used_topics
from streambayes.transports.kafka.orders import Order, records_of
from streambayes.transports.kafka.settings import KafkaSettings


class Replies(NamedTuple):
    reports: list[Report]
    """By partition."""
    silent: list[int]
    """The partitions that have not reported. The command stays in the topic for them."""
    workers: int


def give(settings: KafkaSettings, order: Order, model: bytes, seconds: float) -> Replies:
    """It does not wait where no worker runs."""
    client = client_of(settings)
    with closing(client.Admin(settings)) as admin:
        topics = with_used_topics(admin, settings).topics
        found = admin.describe(wanted := [topics.control, topics.readings, topics.labels, topics.metrics])
        if absent := [name for name in wanted if name not in found]:
            raise InputError(
                f"Kafka at {settings.servers} has no topic {absent[0]}: no worker has run there under the name "
                f"{settings.name}. Check --name and --bootstrap-servers"
            )
        numbers = range(found[topics.readings].partitions)
        if order.partition not in (None, *numbers):
            raise InputError(f"there is no partition {order.partition}. They run from 0 to {numbers[-1]}")

        def ends(topic: str, bound: Bound) -> dict[int, int]:
            return admin.offsets(topic, range(found[topic].partitions), bound)

        order.after_readings, order.after_labels = ends(topics.readings, "end"), ends(topics.labels, "stable")
        records, since, workers = records_of(order, model), ends(topics.metrics, "stable"), admin.members()
    with closing(client.Writer(settings)) as writer:
        for key, value in records.items():
            writer.send(Records(topics.control, 0, [key], [value]))
            writer.flush()
    with closing(client.Reader(settings)) as reader:
        reader.assign(topics.metrics, since)
        reports = _reports(reader, order.id, len(numbers), time.monotonic() + (seconds if workers else 0))
    return Replies([reports[n] for n in sorted(reports)], [n for n in numbers if n not in reports], workers)


def _reports(reader: Reader, id: str, count: int, deadline: float) -> dict[int, Report]:
    reports: dict[int, Report] = {}
    while len(reports) < count and time.monotonic() < deadline:
        for value in (value for batch in reader.read(0.1) for value in batch.values if id.encode() in (value or b"")):
            with suppress(ValueError):
                report = msgspec.json.decode(value or b"", type=Report)
                if (report.pop("type", None), report.get("id")) == ("command", id):
                    reports[report["partition"]] = report
    return reports
