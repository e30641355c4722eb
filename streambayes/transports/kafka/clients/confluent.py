"""The adapter for confluent-kafka. `contract` says what each method does."""

import logging
import struct
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import repeat
from typing import Any

from confluent_kafka import (
    Consumer,
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, NewPartitions, NewTopic, OffsetSpec, ResourceType

from streambayes.errors import StreambayesError
from streambayes.transports.kafka.clients.contract import (
    LONGEST_STEP_SECONDS,
    MOST_RECORDS,
    Assignment,
    Bound,
    Fetched,
    GroupOffset,
    Header,
    Records,
    Topic,
)
from streambayes.transports.kafka.clients.failures import (
    AUTHENTICATION,
    OAUTH_REMEDY,
    creation_failure,
    failure,
    misconfigured,
    unreachable,
    unusable_mechanism,
)
from streambayes.transports.kafka.clients.timeouts import within
from streambayes.transports.kafka.settings import KafkaSettings

_no_log = logging.Logger("librdkafka", logging.CRITICAL + 1)
"""librdkafka's log is dropped, since it also reports each important event as an error."""


def _failure(settings: KafkaSettings, error: KafkaError) -> StreambayesError:
    code = error.code()
    if code == KafkaError._AUTHENTICATION:
        code = AUTHENTICATION
    elif code == KafkaError._FATAL and "group.instance.id" in error.str():
        code = KafkaError.FENCED_INSTANCE_ID
    return failure(settings, code, error.str())


@contextmanager
def _translated(settings: KafkaSettings, *harmless: int) -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        if error.args[0].code() not in harmless:
            raise _failure(settings, error.args[0]) from None
    except TimeoutError:
        raise failure(settings, None, "no answer in time") from None


def _end(settings: KafkaSettings, call: Callable[..., None], *arguments: Any) -> None:
    """Closing a client, or dropping the last reference to one, waits for librdkafka's threads with no time limit."""
    with suppress(KafkaException, TimeoutError):
        within(settings.timeout_seconds, call, *arguments)


def _open(kind: Any, settings: KafkaSettings, own: Mapping[str, Any]) -> Any:
    config = {
        "bootstrap.servers": settings.servers,
        "client.id": "streambayes",
        "logger": _no_log,
        "log_level": 0,
        "socket.nagle.disable": True,
        "reconnect.backoff.max.ms": 1000,
        "topic.metadata.refresh.interval.ms": 30_000,
        "allow.auto.create.topics": False,
        "enable.metrics.push": False,
        "security.protocol": settings.security_protocol,
        "ssl.ca.location": settings.ssl_ca_file and str(settings.ssl_ca_file),
        "ssl.certificate.location": settings.ssl_certificate_file and str(settings.ssl_certificate_file),
        "ssl.key.location": settings.ssl_key_file and str(settings.ssl_key_file),
        "ssl.key.password": settings.secret("ssl_key_password"),
        "sasl.mechanism": settings.sasl_mechanism,
        "sasl.username": settings.sasl_username,
        "sasl.password": settings.secret("sasl_password"),
        **own,
        **settings.client_settings,
    }
    if settings.sasl_mechanism == "OAUTHBEARER" and not _has_token_source(config):
        raise unusable_mechanism(settings, "it has no source of tokens", OAUTH_REMEDY)
    try:
        return kind({name: value for name, value in config.items() if value is not None})
    except KafkaException as error:
        if "No provider for SASL mechanism" in error.args[0].str():
            remedy = "Use --client kafka-python, or build confluent-kafka on a librdkafka that has it"
            raise unusable_mechanism(settings, "its librdkafka was built without that mechanism", remedy) from None
        raise misconfigured(settings, error.args[0].str()) from None


def _has_token_source(config: Mapping[str, Any]) -> bool:
    return (
        str(config.get("sasl.oauthbearer.method")).lower() == "oidc" or "enable.sasl.oauthbearer.unsecure.jwt" in config
    )


def _consumer(settings: KafkaSettings, own: Mapping[str, Any]) -> Any:
    shared = {"group.id": settings.name, "enable.auto.commit": False, "isolation.level": "read_committed"}
    return _open(Consumer, settings, shared | {"auto.offset.reset": "error", **own})


def _column(field: Callable[[Message], Any], messages: list[Message]) -> list[Any]:
    return list(map(field, messages))


def _group_offset(at: TopicPartition) -> GroupOffset:
    try:
        return GroupOffset.parsed(at.offset, at.metadata)
    except UnicodeDecodeError:  # confluent-kafka reads past the end of another program's metadata.
        return GroupOffset(at.offset)


def _headers(messages: list[Message]) -> list[list[Header] | None]:
    """A name that is not UTF-8 fails the call. A second call would give a half-built list, which crashes Python."""
    found: list[Any] = []
    unread = map(Message.headers, messages)
    while len(found) < len(messages):
        try:
            found += unread
        except UnicodeDecodeError, SystemError:
            found.append(None)
    return found


class Admin:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        reported: list[KafkaError] = []
        self._admin = _open(AdminClient, settings, {"error_cb": reported.append})
        deadline = time.monotonic() + settings.timeout_seconds
        while not self._answers():
            self._admin.poll(0)
            causes = [each for each in reported if each.code() != KafkaError._ALL_BROKERS_DOWN]
            if causes and causes[-1].code() == KafkaError._AUTHENTICATION:
                self.close()
                raise _failure(settings, causes[-1])
            if time.monotonic() > deadline:
                self.close()
                raise unreachable(settings, causes[-1].str() if causes else "no answer")

    def _answers(self) -> bool:
        with suppress(KafkaException):
            return bool(self._admin.list_topics(self._settings.topics.readings, timeout=1).brokers)
        return False

    def describe(self, topics: Collection[str]) -> dict[str, Topic]:
        found = {}
        for name in topics:
            with _translated(self._settings, KafkaError.UNKNOWN_TOPIC_OR_PART):
                topic = self._admin.list_topics(name, timeout=self._settings.timeout_seconds).topics[name]
                if topic.error:
                    raise KafkaException(topic.error)
                replicas = min((len(each.replicas) for each in topic.partitions.values()), default=1)
                found[name] = Topic(len(topic.partitions), self._cleanup(name), replicas)
        return found

    def identity(self, topic: str) -> str:
        with _translated(self._settings):
            found = self._ask(self._admin.describe_topics, TopicCollection([topic]))[topic].topic_id
        halves = found.get_most_significant_bits(), found.get_least_significant_bits()
        return struct.pack(">qq", *halves).hex() if any(halves) else ""

    def _cleanup(self, topic: str) -> str | None:
        asked = ConfigResource(ResourceType.TOPIC, topic)
        with _translated(self._settings, KafkaError.TOPIC_AUTHORIZATION_FAILED):
            return self._ask(self._admin.describe_configs, [asked])[asked]["cleanup.policy"].value
        return None

    def brokers(self) -> int:
        with _translated(self._settings):
            return len(self._admin.list_topics(self._settings.topics.readings, self._settings.timeout_seconds).brokers)

    def create(self, topic: str, partitions: int, config: Mapping[str, str], replicas: int = -1) -> None:
        with _translated(self._settings):
            try:
                self._ask(self._admin.create_topics, [NewTopic(topic, partitions, replicas, config=dict(config))])
            except KafkaException as error:
                if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                    raise creation_failure(self._settings, error.args[0].code(), error.args[0].str()) from None

    def grow(self, topic: str, partitions: int) -> None:
        with _translated(self._settings):
            self._ask(self._admin.create_partitions, [NewPartitions(topic, partitions)])

    def offsets(self, topic: str, partitions: Collection[int], bound: Bound) -> dict[int, int]:
        spec = OffsetSpec.earliest() if bound == "start" else OffsetSpec.latest()
        level = IsolationLevel.READ_COMMITTED if bound == "stable" else IsolationLevel.READ_UNCOMMITTED
        asked = {TopicPartition(topic, n): spec for n in partitions}
        with _translated(self._settings):
            found = self._ask(self._admin.list_offsets, asked, isolation_level=level)
        return {at.partition: result.offset for at, result in found.items()}

    def group_offsets(self) -> dict[tuple[str, int], GroupOffset]:
        name = self._settings.name
        with _translated(self._settings, KafkaError.GROUP_AUTHORIZATION_FAILED, KafkaError.GROUP_ID_NOT_FOUND):
            found = self._ask(self._admin.list_consumer_group_offsets, [ConsumerGroupTopicPartitions(name)])[name]
            committed = [at for at in found.topic_partitions if at.offset >= 0]
            return {(at.topic, at.partition): _group_offset(at) for at in committed}
        return {}

    def members(self) -> int:
        name = self._settings.name
        with _translated(self._settings, KafkaError.GROUP_ID_NOT_FOUND):
            return len(self._ask(self._admin.describe_consumer_groups, [name])[name].members)
        return 0

    def _ask(self, call: Callable[..., Any], asked: Any, **named: Any) -> dict[Any, Any]:
        """A request's results. The wait for each has a limit too, in case the request's own never fires."""
        seconds = self._settings.timeout_seconds
        futures = call(asked, request_timeout=seconds, **named)
        return {key: future.result(2 * seconds) for key, future in futures.items()}

    def close(self) -> None:
        _end(self._settings, setattr, self, "_admin", None)


class Member:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._assignment: Assignment | None = None
        self._on_revoke: Callable[[], None] | None = None
        group = {
            "group.instance.id": settings.worker_id,
            "group.protocol": "classic",
            "max.poll.interval.ms": LONGEST_STEP_SECONDS * 1000,
            "partition.assignment.strategy": "range",
            "session.timeout.ms": int(settings.session_seconds * 1000),
            "heartbeat.interval.ms": int(settings.session_seconds * 100),
        }
        self._consumer = _consumer(settings, group)
        self._consumer.subscribe(
            [settings.topics.readings], on_assign=self._assigned, on_revoke=self._revoked, on_lost=self._lost
        )

    def _assigned(self, consumer: Consumer, assigned: list[TopicPartition]) -> None:
        consumer.assign([])
        self._assignment = Assignment(
            tuple(sorted(at.partition for at in assigned)), consumer.consumer_group_metadata()
        )

    def _revoked(self, _consumer: Consumer, _revoked: list[TopicPartition]) -> None:
        self._assignment = None
        if self._on_revoke:
            self._on_revoke()

    def _lost(self, _consumer: Consumer, _lost: list[TopicPartition]) -> None:
        self._assignment = None

    def poll(self, on_revoke: Callable[[], None] | None = None) -> Assignment | None:
        with _translated(self._settings):
            self._on_revoke = on_revoke
            try:
                message = self._consumer.poll(0 if self._assignment else 0.1)
            finally:
                self._on_revoke = None
            if message is not None and message.error():
                raise KafkaException(message.error())
        return self._assignment

    def committed(self, partition: int) -> int | None:
        with _translated(self._settings, KafkaError._TIMED_OUT, KafkaError.UNSTABLE_OFFSET_COMMIT):
            [found] = self._consumer.committed([TopicPartition(self._settings.topics.readings, partition)], timeout=0.5)
            if found.error:
                raise KafkaException(found.error)
            return max(found.offset, -1)
        return None

    def close(self) -> None:
        _end(self._settings, self._consumer.close)


class Reader:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._ends: dict[int, int] = {}
        fetching = {
            "enable.partition.eof": True,
            "enable.auto.offset.store": False,
            "check.crcs": True,
            "max.partition.fetch.bytes": 4 << 20,
            "fetch.max.bytes": 8 << 20,
            "queued.max.messages.kbytes": 16 << 10,
            "fetch.wait.max.ms": 100,
            "fetch.queue.backoff.ms": 5,
            "fetch.error.backoff.ms": 50,
        }
        self._consumer = _consumer(settings, fetching)

    def assign(self, topic: str, offsets: Mapping[int, int]) -> None:
        self._ends = dict(offsets)
        with _translated(self._settings):
            self._consumer.assign([TopicPartition(topic, partition, offset) for partition, offset in offsets.items()])

    def read(self, seconds: float) -> list[Fetched]:
        with _translated(self._settings):
            if (first := self._consumer.poll(seconds)) is None:
                return []
            messages = [first, *self._consumer.consume(MOST_RECORDS - 1, 0)]
        ends: dict[int, int] = {}
        if events := list(filter(Message.error, messages)):
            for event in events:
                if event.error().code() != KafkaError._PARTITION_EOF:
                    raise _failure(self._settings, event.error())
                ends[event.partition()] = event.offset()
            messages = [each for each in messages if each.error() is None]
        batches, partitions = [], _column(Message.partition, messages)
        for partition in sorted({*partitions, *ends}):
            own = messages
            if len(self._ends) > 1:
                own = [each for each, its in zip(messages, partitions, strict=True) if its == partition]
            offsets = _column(Message.offset, own)
            end = max(ends.get(partition, 0), offsets[-1] + 1 if own else 0)
            if end > self._ends[partition]:
                self._ends[partition] = end
                columns = offsets, _column(Message.key, own), _column(Message.value, own)
                timestamps = [each for _, each in map(Message.timestamp, own)]
                batches.append(Fetched(partition, *columns, end, timestamps, _headers(own)))
        return batches

    def close(self) -> None:
        _end(self._settings, self._consumer.close)


class Writer:
    def __init__(self, settings: KafkaSettings, transactional_id: str | None = None, seconds: float = 0) -> None:
        self._settings = settings
        self._seconds = max(seconds, settings.timeout_seconds)
        self._failures: list[KafkaError] = []
        self._throttles: list[Any] = []
        failures = self._failures
        sending = {
            "transactional.id": transactional_id,
            "transaction.timeout.ms": int(seconds * 1000) or None,
            "socket.timeout.ms": min(int(seconds * 1000), 300_000) or None,  # librdkafka refuses more.
            "enable.idempotence": True,
            "message.max.bytes": 64 << 20,
            "batch.size": 900_000,
            "batch.num.messages": MOST_RECORDS,
            "queue.buffering.max.messages": 0,
            "queue.buffering.max.kbytes": (1 << 31) - 1,
            "linger.ms": 5,
            "retry.backoff.ms": 5,
            "delivery.report.only.error": True,
            "throttle_cb": self._throttles.append,
            # A transaction fails with its sends. Its fatal errors would break a callback.
            "on_delivery": None if transactional_id else lambda error, _message: failures.append(error),
        }
        self._producer = _open(Producer, settings, sending)
        if transactional_id:
            with _translated(settings):
                self._producer.init_transactions(settings.timeout_seconds)

    def begin(self) -> None:
        with _translated(self._settings):
            self._producer.begin_transaction()

    def send(self, records: Records) -> None:
        produce, topic, partition = self._producer.produce, records.topic, records.partition
        with _translated(self._settings):
            for key, value, headers in zip(records.keys, records.values, records.headers or repeat(None), strict=False):
                produce(topic, value, key, partition, None, None, 0, headers)  # Keywords take longer.

    def send_offsets(self, offsets: Mapping[int, GroupOffset], assignment: Assignment) -> None:
        """librdkafka gives its time-out to the requests alone. If a broker's restart strands one, it waits for ever."""
        topic = self._settings.topics.readings
        marks = [TopicPartition(topic, n, each.offset, each.metadata) for n, each in offsets.items()]
        self.flush()
        with _translated(self._settings):
            within(self._seconds, self._producer.send_offsets_to_transaction, marks, assignment.group, self._seconds)

    def commit(self) -> None:
        self.flush()
        with _translated(self._settings):
            self._producer.commit_transaction(self._seconds)

    def flush(self) -> None:
        with _translated(self._settings):
            unsent = self._producer.flush(self._seconds)
        if self._failures:
            raise _failure(self._settings, self._failures[0])
        if unsent:
            raise failure(self._settings, None, f"no answer in {self._seconds:g} s")

    def take_throttled(self) -> bool:
        throttled = any(event.throttle_time for event in self._throttles)
        self._throttles.clear()
        return throttled

    def close(self) -> None:
        _end(self._settings, setattr, self, "_producer", None)
