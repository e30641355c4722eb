"""The adapter for kafka-python 3. `contract` says what each method does."""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaAdminClient, KafkaConsumer, KafkaProducer, errors
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.net.compat import KafkaNetClient
from kafka.net.selector import NetworkSelector
from kafka.protocol.consumer import IsolationLevel, OffsetSpec
from kafka.protocol.producer import TxnOffsetCommitRequest
from kafka.structs import OffsetAndMetadata, TopicPartition

from streambayes.errors import StreambayesError
from streambayes.transports.kafka.clients.contract import (
    LONGEST_STEP_SECONDS,
    MOST_RECORDS,
    Assignment,
    Bound,
    Fetched,
    GroupOffset,
    Interrupted,
    Records,
    Topic,
)
from streambayes.transports.kafka.clients.failures import (
    OAUTH_REMEDY,
    creation_failure,
    failure,
    misconfigured,
    unreachable,
    unusable_mechanism,
)
from streambayes.transports.kafka.clients.kafka_python_batches import WholeBatch, send_whole
from streambayes.transports.kafka.clients.kafka_python_patches import Connections
from streambayes.transports.kafka.clients.timeouts import within
from streambayes.transports.kafka.settings import KafkaSettings

logging.getLogger("kafka").propagate = False  # It logs each attempt to connect. What matters also comes as an error.


@contextmanager
def _translated(settings: KafkaSettings) -> Iterator[None]:
    try:
        yield
    except errors.KafkaError as error:
        cause = next((each for each in error.args if isinstance(each, errors.KafkaError)), error)
        raise failure(settings, getattr(cause, "errno", None), str(error)) from None
    except TimeoutError:
        raise failure(settings, None, "no answer in time") from None


def _check_mechanism(settings: KafkaSettings) -> None:
    """kafka-python reports a mechanism that it cannot start as a connection that failed."""
    if settings.sasl_mechanism == "OAUTHBEARER":
        raise unusable_mechanism(settings, "it cannot fetch tokens", OAUTH_REMEDY)
    if settings.sasl_mechanism == "GSSAPI":
        try:
            import gssapi
        except ImportError:
            raise unusable_mechanism(settings, "the gssapi package is absent", "Run: pip install gssapi") from None
        try:
            _ = gssapi.Credentials(usage="initiate").lifetime
        except gssapi.exceptions.GSSError as error:
            remedy = "Run kinit, or name a keytab in KRB5_CLIENT_KTNAME"
            raise unusable_mechanism(settings, f"there is no valid Kerberos ticket ({error})", remedy) from None


def _open(kind: Any, settings: KafkaSettings, **own: Any) -> Any:
    given = {name.replace(".", "_"): value for name, value in settings.client_settings.items()}
    known = KafkaConsumer.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG | KafkaAdminClient.DEFAULT_CONFIG
    if unknown := sorted(given.keys() - known.keys()):
        raise misconfigured(settings, f"it has no {unknown[0]}")
    _check_mechanism(settings)
    networks = []

    def network(**config: Any) -> Any:
        selector = NetworkSelector(**config)
        networks.append(KafkaNetClient(selector, Connections(selector, **config)))
        return networks[0]

    config = {
        "bootstrap_servers": list(settings.bootstrap_servers),
        "client_id": "streambayes",
        "kafka_client": network,
        "bootstrap_timeout_ms": settings.timeout_seconds * 1000,
        "request_timeout_ms": int(settings.timeout_seconds * 1000),
        "reconnect_backoff_max_ms": 1000,
        "metadata_max_age_ms": 30_000,
        "metrics_enabled": False,
        "allow_auto_create_topics": False,
        "enable_auto_commit": False,
        "isolation_level": "read_committed",
        "security_protocol": settings.security_protocol,
        "ssl_cafile": settings.ssl_ca_file,
        "ssl_certfile": settings.ssl_certificate_file,
        "ssl_keyfile": settings.ssl_key_file,
        "ssl_password": settings.secret("ssl_key_password") or "",  # None would prompt on the terminal.
        "sasl_mechanism": settings.sasl_mechanism,
        "sasl_plain_username": settings.sasl_username,
        "sasl_plain_password": settings.secret("sasl_password"),
    }
    with _translated(settings):
        try:
            return kind(
                **{name: value for name, value in (config | own | given).items() if name in kind.DEFAULT_CONFIG}
            )
        except Exception as error:
            for opened in networks:  # A constructor that fails leaves its thread running.
                opened.close()
            if isinstance(error, errors.KafkaTimeoutError):
                raise unreachable(settings, networks[0]._manager.last_error) from None
            if isinstance(error, errors.KafkaConfigurationError | TypeError | ValueError):
                raise misconfigured(settings, str(error)) from None
            raise


class Admin:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._admin = _open(KafkaAdminClient, settings)

    def describe(self, topics: Collection[str]) -> dict[str, Topic]:
        found = self._ask(self._partitions, topics)
        asked = [ConfigResource(ConfigResourceType.TOPIC, name, ["cleanup.policy"]) for name in found]
        configs = self._ask(self._admin.describe_configs, asked, config_filter="all").get("topic", {})
        return {
            name: Topic(
                len(partitions),
                configs[name].get("cleanup.policy", {}).get("value"),
                min((len(each["replica_nodes"]) for each in partitions), default=1),
            )
            for name, partitions in found.items()
        }

    def identity(self, topic: str) -> str:
        [found] = self._ask(self._admin.describe_topics, [topic])
        if found["error_code"]:
            raise Interrupted(f"Kafka at {self._settings.servers} cannot describe {topic} just now")
        return str(found.get("topic_id") or "").replace("-", "")

    def brokers(self) -> int:
        return sum(not each.get("is_fenced") for each in self._ask(self._admin.describe_cluster)["brokers"])

    def create(self, topic: str, partitions: int, config: Mapping[str, str], replicas: int = -1) -> None:
        asked = {topic: {"num_partitions": partitions, "replication_factor": replicas, "configs": config}}
        [result] = self._ask(self._admin.create_topics, asked, raise_errors=False)["topics"]
        if (error := errors.for_code(result["error_code"])) not in (errors.NoError, errors.TopicAlreadyExistsError):
            raise creation_failure(self._settings, error.errno, result["error_message"] or error.message)

    def grow(self, topic: str, partitions: int) -> None:
        self._ask(self._admin.create_partitions, {topic: partitions})

    def offsets(self, topic: str, partitions: Collection[int], bound: Bound) -> dict[int, int]:
        spec = OffsetSpec.EARLIEST if bound == "start" else OffsetSpec.LATEST
        level = IsolationLevel.READ_COMMITTED if bound == "stable" else IsolationLevel.READ_UNCOMMITTED
        found = self._ask(
            self._admin.list_partition_offsets, {TopicPartition(topic, n): spec for n in partitions}, level
        )
        return {at.partition: each.offset for at, each in found.items()}

    def group_offsets(self) -> dict[tuple[str, int], GroupOffset]:
        def visible(name: str) -> Any:
            with suppress(errors.GroupAuthorizationFailedError, errors.GroupIdNotFoundError):
                return self._admin.list_group_offsets(name)[name]
            return {}

        found = self._ask(visible, self._settings.name).items()
        return {tuple(at): GroupOffset.parsed(each.offset, each.metadata) for at, each in found if each.offset >= 0}

    def members(self) -> int:
        name = self._settings.name
        return len(self._ask(self._admin.describe_groups, [name])[name]["members"])

    def _partitions(self, topics: Collection[str]) -> dict[str, list[Any]]:
        found = {}
        for topic in self._admin.describe_topics(list(topics)):
            if (error := errors.for_code(topic["error_code"])) is errors.NoError:
                found[topic["name"]] = topic["partitions"]
            elif error is not errors.UnknownTopicOrPartitionError:
                raise error(topic["name"])
        return found

    def _ask(self, call: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        """The admin client does not try again by itself while a leader moves or a coordinator starts."""
        deadline = time.monotonic() + self._settings.timeout_seconds
        with _translated(self._settings):
            while time.monotonic() < deadline:
                with suppress(errors.RetriableError):
                    return call(*arguments, **named)
                time.sleep(0.1)
            return call(*arguments, **named)

    def close(self) -> None:
        self._admin.close()


class Member(ConsumerRebalanceListener):
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._assignment: Assignment | None = None
        self._consumer = _open(
            KafkaConsumer,
            settings,
            group_id=settings.name,
            group_instance_id=settings.worker_id,
            partition_assignment_strategy=[RangePartitionAssignor],
            session_timeout_ms=int(settings.session_seconds * 1000),
            heartbeat_interval_ms=int(settings.session_seconds * 100),
            max_poll_interval_ms=LONGEST_STEP_SECONDS * 1000,
            retry_backoff_ms=50,
        )
        self._consumer.subscribe([settings.topics.readings], listener=self)

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        for partition in assigned:
            self._consumer.seek(partition, 0)  # With no position, each poll would ask for the group's offsets.
        self._assignment = Assignment(tuple(sorted(at.partition for at in assigned)), self._consumer.group_metadata())

    def on_partitions_revoked(self, _revoked: Collection[TopicPartition]) -> None:
        self._assignment = None

    on_partitions_lost = on_partitions_revoked

    def poll(self, on_revoke: Callable[[], None] | None = None) -> Assignment | None:
        """The consumer is polled only to join: its listener runs on the I/O thread, where `on_revoke` must not."""
        coordinator = self._consumer._coordinator
        if self._assignment is not None and coordinator.need_rejoin():
            self._assignment = None
            if on_revoke and coordinator.stable():
                on_revoke()
        with _translated(self._settings):
            if self._assignment is not None:
                coordinator.poll_heartbeat()
                if coordinator.stable() and not coordinator._heartbeat_enabled:
                    raise errors.FencedInstanceIdError  # When a heartbeat is told this, kafka-python only falls silent.
            elif self._knows_the_topic():
                coordinator.request_rejoin()  # A leader that rejoins for new metadata forgets to, if a poll times out.
                self._consumer.poll(200)  # A join that ends between two polls is thrown away and made again.
        return self._assignment

    def _knows_the_topic(self) -> bool:
        """A leader that has not heard of the topic assigns nothing, and a stable id keeps that through restarts."""
        consumer, topic = self._consumer, self._settings.topics.readings
        if not consumer._cluster.partitions_for_topic(topic):  # The consumer's own method has no time-out.
            with suppress(errors.KafkaTimeoutError):
                consumer._net.run(consumer._manager.wait_for, consumer._cluster.request_update(), 200)
        return bool(consumer._cluster.partitions_for_topic(topic))

    def committed(self, partition: int) -> int | None:
        with _translated(self._settings), suppress(errors.KafkaTimeoutError):
            offset = self._consumer.committed(TopicPartition(self._settings.topics.readings, partition), timeout_ms=500)
            return -1 if offset is None else offset
        return None

    def close(self) -> None:
        with suppress(errors.KafkaError):
            self._consumer.close(timeout_ms=2000)


class Reader:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._ends: dict[TopicPartition, int] = {}
        self._consumer = _open(
            KafkaConsumer,
            settings,
            auto_offset_reset="none",
            max_poll_records=MOST_RECORDS,
            max_partition_fetch_bytes=4 << 20,
            fetch_max_bytes=8 << 20,
            fetch_max_wait_ms=100,
            retry_backoff_ms=10,  # A poll sleeps this long when it finds no fetch under way.
        )

    def assign(self, topic: str, offsets: Mapping[int, int]) -> None:
        self._ends = {TopicPartition(topic, partition): offset for partition, offset in offsets.items()}
        self._consumer.assign(list(self._ends))
        for at, offset in self._ends.items():
            self._consumer.seek(at, offset)

    def read(self, seconds: float) -> list[Fetched]:
        batches = []
        with _translated(self._settings):
            found = self._consumer.poll(seconds * 1000)
            for at, before in self._ends.items():
                records = found.get(at, ())
                end = records[-1].offset + 1 if records else self._consumer.position(at, timeout_ms=100) or before
                if end > before:
                    self._ends[at] = end
                    offsets, keys = [each.offset for each in records], [each.key for each in records]
                    values, times = [each.value for each in records], [each.timestamp for each in records]
                    headers = [each.headers for each in records]
                    batches.append(Fetched(at.partition, offsets, keys, values, end, times, headers))
        return batches

    def close(self) -> None:
        self._consumer.close()


class Writer:
    def __init__(self, settings: KafkaSettings, transactional_id: str | None = None, seconds: float = 0) -> None:
        self._settings = settings
        self._seconds = max(seconds, settings.timeout_seconds)
        self._sent: list[WholeBatch] = []
        self._producer = _open(
            KafkaProducer,
            settings,
            transactional_id=transactional_id,
            transaction_timeout_ms=int(seconds * 1000),
            enable_idempotence=True,
            delivery_timeout_ms=int(self._seconds * 2000) + 1000,
            max_block_ms=settings.timeout_seconds * 1000,
            max_request_size=64 << 20,
            batch_size=900_000,
            retry_backoff_ms=5,  # A transaction that follows closely on another is first told to try again.
        )
        self._connections = self._producer._sender._client._manager
        if transactional_id:
            try:
                with _translated(settings):
                    self._check_fencing()
                    self._producer.init_transactions()
            except Exception:
                self.close()
                raise

    def _check_fencing(self) -> None:
        """Below version 3 of this request, kafka-python silently leaves out the fields that fence a former member."""
        try:
            self._connections.broker_version_data.api_version(TxnOffsetCommitRequest, min_version=3)
        except errors.IncompatibleBrokerVersion:
            raise StreambayesError(
                f"Kafka at {self._settings.servers} cannot fence a worker that has lost its partitions, so answers "
                f"could repeat. Use a broker with the transactions of Apache Kafka 2.8 or later"
            ) from None

    def begin(self) -> None:
        with _translated(self._settings):
            self._producer.begin_transaction()

    def send(self, records: Records) -> None:
        with _translated(self._settings):
            self._sent += send_whole(self._producer, records)

    def send_offsets(self, offsets: Mapping[int, GroupOffset], assignment: Assignment) -> None:
        topic = self._settings.topics.readings
        # confluent-kafka reads metadata as a C string, and so past its end unless it has a NUL.
        marks = {
            TopicPartition(topic, n): OffsetAndMetadata(each.offset, each.metadata + "\0", -1)
            for n, each in offsets.items()
        }
        self.flush()
        with _translated(self._settings):
            within(self._seconds, self._producer.send_offsets_to_transaction, marks, assignment.group)

    def commit(self) -> None:
        self.flush()  # After some failed sends kafka-python starts afresh, and its commit then reports success.
        with _translated(self._settings):
            within(self._seconds, self._producer.commit_transaction)

    def flush(self) -> None:
        sent, self._sent = self._sent, []
        with _translated(self._settings):
            if sent:
                with suppress(errors.UnknownError):  # It loses track of a batch that it has to split.
                    self._producer.flush(self._seconds)
            for batch in sent:
                batch.wait(self._seconds)

    def take_throttled(self) -> bool:
        throttled, self._connections.throttled = self._connections.throttled, False
        return throttled

    def close(self) -> None:
        self._producer._sender.force_close()  # `close` alone gives up if records are unsent, and the thread sends on.
        with suppress(errors.KafkaError):
            self._producer.close(0)
