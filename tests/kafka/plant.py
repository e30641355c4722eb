"""One service on a test broker: its topics, its workers as threads or processes, and what they wrote."""

import json
import os
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import closing, suppress

from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition
from kafka import KafkaAdminClient
from kafka import TopicPartition as At
from kafka.errors import KafkaError as AdminError
from kafka.protocol.admin import AlterClientQuotasRequest
from kafka.protocol.consumer import IsolationLevel, OffsetSpec

from streambayes.service.settings import ServiceSettings
from streambayes.transports.kafka.clients.contract import GroupOffset, client_of
from streambayes.transports.kafka.cursors import Tally
from streambayes.transports.kafka.settings import KafkaSettings
from streambayes.transports.kafka.topics import ensure_all
from streambayes.transports.kafka.worker import Worker
from tests.monitor.serving import get
from tests.waiting import until

CLIENTS = ["kafka-python", "confluent"]
HURRIED = {"session_seconds": 6 if os.environ.get("STREAMBAYES_TEST_KAFKA") else 3, "snapshot_seconds": 0.5}
"""With its defaults, a broker allows no session shorter than 6 s."""


def served(url, wanted=""):
    """The first good answer that holds `wanted`. A busy worker gives a 503, or an older answer."""

    def answer():
        status, body = get(url)
        return status == 200 and wanted in body and body

    return until(answer, what=url)


class WorkerThread(threading.Thread):
    def __init__(self, worker):
        super().__init__(daemon=True)
        self.worker, self.error, self.stations, self.ready = worker, None, {}, False
        self.pauses = 0
        """How often it has stopped being ready. That may be too brief to see."""
        worker.beat = self.beat

    def beat(self, stations, ready, *_):
        self.pauses += self.ready and not ready
        self.stations, self.ready = stations, ready

    def run(self):
        try:
            self.worker.prepare()
            self.worker.run()
        except BaseException as error:
            self.error = error

    def stop(self):
        self.worker.stop()
        assert self.outcome() is None

    def outcome(self):
        self.join(60)
        assert not self.is_alive()
        return self.error


class Plant:
    launcher = (sys.executable, "-m", "streambayes")

    def __init__(self, address, name, folder, hurried=HURRIED):
        self.address, self.folder = address, folder
        self.given = {"bootstrap_servers": (address,), "name": name, **hurried}
        self.threads, self.processes = [], []
        self.admin = KafkaAdminClient(bootstrap_servers=address, reconnect_backoff_max_ms=500)
        self.quiet = {"bootstrap.servers": address, "log_level": 0, "reconnect.backoff.max.ms": 500}
        self.producer = Producer(self.quiet | {"enable.idempotence": True, "message.max.bytes": 50 << 20})

    def settings(self, **changes):
        return KafkaSettings(**self.given | changes)

    @property
    def topics(self):
        return self.settings().topics

    @property
    def client(self):
        return client_of(self.settings())

    def create(self, partitions=1):
        with closing(self.client.Admin(self.settings())) as admin:
            ensure_all(admin, self.settings(partitions=partitions))

    def send(self, messages, partition=0, key=None, topic=None):
        for message in messages:
            self.producer.produce(topic or self.topics.readings, message, key, partition)
        assert self.producer.flush(120) == 0

    def throttle(self, bytes_per_second):
        """Sets the producer quota of clients whose id is this service's name. `None` lifts it."""
        entry = AlterClientQuotasRequest.EntryData
        quota = entry.OpData(key="producer_byte_rate", value=float(bytes_per_second or 0), remove=not bytes_per_second)
        client = entry.EntityData(entity_type="client-id", entity_name=self.given["name"])
        request = AlterClientQuotasRequest(entries=[entry(entity=[client], ops=[quota])], validate_only=False)

        async def send():
            return await self.admin._manager.send(request)

        assert [each.error_code for each in self.admin._manager.run(send).entries] == [0]

    def remake(self, topic):
        """Deletes a topic, and creates it again at once."""
        self.admin.delete_topics([topic])
        self.admin.create_topics({topic: {"num_partitions": 1}}, raise_errors=False)

        def is_empty():
            with suppress(AdminError):
                at = At(topic, 0)
                return self.admin.list_partition_offsets({at: OffsetSpec.LATEST})[at].offset == 0

        until(is_empty)
        self.reconnect()

    def reconnect(self):
        self.producer = Producer(self.quiet | {"enable.idempotence": True})

    def partitions(self, topic):
        return range(len(self.producer.list_topics(topic, timeout=30).topics[topic].partitions))

    def read(self, topic):
        """The committed records so far, by partition."""
        found = defaultdict(list)
        for record in self.records(topic):
            found[record.partition()].append(record)
        return found

    def records(self, topic, partition=None):
        unread = set(self.partitions(topic)) if partition is None else {partition}
        with closing(self.consumer({"enable.partition.eof": True})) as consumer:
            consumer.assign([TopicPartition(topic, number, -2) for number in unread])
            while unread:
                record = consumer.poll(60)
                if record.error() is None:
                    yield record
                else:
                    assert record.error().code() == KafkaError._PARTITION_EOF, record.error()
                    unread.discard(record.partition())

    def consumer(self, more=None):
        hurried = {"fetch.wait.max.ms": 10, "fetch.queue.backoff.ms": 10, "fetch.error.backoff.ms": 50}
        return Consumer(self.quiet | hurried | {"group.id": "observer", "enable.auto.commit": False} | (more or {}))

    def values(self, topic):
        return [json.loads(record.value()) for record in self.records(topic)]

    def committed(self):
        """The group's offsets."""
        with suppress(AdminError):
            [offsets] = self.admin.list_group_offsets(self.given["name"]).values()
            return {at.partition: found.offset for at, found in offsets.items() if at.topic == self.topics.readings}
        return {}

    def labels_taken(self):
        """From the labels topic, by all partitions."""
        with suppress(AdminError):
            [offsets] = self.admin.list_group_offsets(self.given["name"]).values()
            return sum(Tally.parsed(GroupOffset.parsed(0, each.metadata).tally).taken for each in offsets.values())

    def ends(self, topic):
        with closing(self.consumer({"isolation.level": "read_uncommitted"})) as consumer:
            return {n: consumer.get_watermark_offsets(TopicPartition(topic, n), 30)[1] for n in self.partitions(topic)}

    def drain(self, seconds=90):
        """Waits until all that was sent is answered."""
        ends = self.ends(self.topics.readings)

        def done():
            for thread in self.threads:
                if thread.error:
                    raise thread.error
            return self.committed() == ends

        until(done, seconds, f"the offsets {ends}")
        self.settle()

    def settle(self):
        """Waits for the markers of all that is written so far. They reach each partition after the commit returns."""
        asked = {At(topic, n): OffsetSpec.LATEST for topic in self.topics.written for n in self.partitions(topic)}

        def ends(level):
            with suppress(AdminError):
                return self.admin.list_partition_offsets(asked, level)

        written = until(lambda: ends(IsolationLevel.READ_UNCOMMITTED))

        def settled():
            stable = ends(IsolationLevel.READ_COMMITTED)
            return stable and all(stable[at].offset >= end.offset for at, end in written.items())

        until(settled, what="open transactions to end")

    def thread(self, service=None, start=None, adapter=None, **changes):
        worker = Worker(self.settings(**changes), service or ServiceSettings(), start, adapter)
        self.threads.append(thread := WorkerThread(worker))
        thread.start()
        return thread

    def work(self, service=None, start=None, **changes):
        """Runs a worker until all is answered."""
        thread = self.thread(service, start, **changes)
        until(lambda: thread.ready or thread.error)
        self.drain()
        thread.stop()
        self.settle()
        return thread

    def refusal(self, service=None, **changes):
        """The error that a worker stops with."""
        error = self.thread(service, **changes).outcome()
        self.threads.pop()
        return error

    def environment(self, **changes):
        given = self.given | changes
        given["bootstrap_servers"] = ",".join(given["bootstrap_servers"])
        return os.environ | {
            f"STREAMBAYES_{name.upper()}": json.dumps(value) if isinstance(value, dict) else str(value)
            for name, value in given.items()
        }

    def process(self, *arguments, module="streambayes", **changes):
        log = self.folder / f"worker-{len(self.processes)}.log"
        command = [sys.executable, "-m", module, "worker", *map(str, arguments)]
        with log.open("w") as file:
            self.processes.append(process := subprocess.Popen(command, env=self.environment(**changes), stderr=file))
        process.log = log
        return process

    def command(self, *arguments, stdin=None, **changes):
        command = [*self.launcher, *map(str, arguments)]
        environment = self.environment(**changes)
        return subprocess.run(command, env=environment, input=stdin, capture_output=True, text=True, timeout=180)

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        for thread in self.threads:
            thread.worker.stop()
        for thread in self.threads:
            thread.join(60)
        with suppress(AdminError):
            self.admin.delete_topics(self.topics, raise_errors=False)
        self.admin.close()


def logged(process, message):
    """The entries of a worker's log that start with `message`."""
    lines = process.log.read_text().splitlines(keepends=True)
    entries = [json.loads(line) for line in lines if line.startswith("{") and line.endswith("\n")]
    return [entry for entry in entries if entry["message"].startswith(message)]
