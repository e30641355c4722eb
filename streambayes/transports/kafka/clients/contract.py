"""What the service needs of a Kafka client. Each adapter is a module with these four classes.

No call blocks for much longer than `timeout_seconds`. A call raises `Interrupted` if trying again with a new
object may help, and a plain `StreambayesError` if only a person can. `close` raises nothing.
"""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from itertools import chain
from typing import Literal, NamedTuple, Protocol, cast

from streambayes.errors import InputError, StreambayesError
from streambayes.transports.kafka.settings import KafkaSettings

LARGEST_RECORD = 1_000_000
"""The most bytes of key, value and headers that the service writes. Kafka's default limit is a little higher."""
MOST_RECORDS = 20_000
"""In one read."""
LONGEST_STEP_SECONDS = 3600
"""How long a member may go without a poll. One large message can take minutes, and heartbeats go on meanwhile."""

Bound = Literal["start", "end", "stable"]
"""A log's first offset, its high watermark, or its last stable offset, where `read_committed` consumers stop."""
Header = tuple[str, bytes | None]
"""A name and a value. A record may have several of one name."""


class Interrupted(StreambayesError):
    """The broker is away, or a transaction was refused or has an unknown outcome."""


class Displaced(Interrupted):
    """The group knows another member by this worker's stable id. A restarted broker may say so wrongly."""


class TopicRefused(StreambayesError):
    """The cluster will not create a topic as it was asked for."""


class GroupOffset(NamedTuple):
    """A committed offset. Its metadata has the id of the topic that was read, the names of the service's other
    topics, and the partition's tally of labels.
    """

    offset: int
    state_topic: str = ""
    topic_id: str = ""
    labels_topic: str = ""
    control_topic: str = ""
    metrics_topic: str = ""
    tally: str = ""

    @property
    def metadata(self) -> str:
        """It ends in a space, since a client may add a NUL."""
        return " ".join(("streambayes", *self[1:], ""))

    @classmethod
    def parsed(cls, offset: int, metadata: str | None) -> GroupOffset:
        words = (metadata or "").split(" ")
        return cls(offset, *words[1:-1][: len(cls._fields) - 1]) if words[0] == "streambayes" else cls(offset)


class Topic(NamedTuple):
    partitions: int
    cleanup: str | None
    """Its `cleanup.policy`, if this user may see it."""
    replicas: int = 1


class Fetched(NamedTuple):
    """Committed records of one partition, by column. Markers and aborted records leave gaps in the offsets."""

    partition: int
    offsets: list[int]
    keys: list[bytes | None]
    values: list[bytes | None]
    end: int
    """The offset to read next."""
    timestamps: Sequence[int] = ()
    """Milliseconds since 1970, or -1 for a record that has none."""
    headers: Sequence[Sequence[Header] | None] = ()
    """A record with a header name that is not UTF-8 has none here, since confluent-kafka cannot give them."""

    def timestamp(self, index: int) -> int:
        return self.timestamps[index] if self.timestamps else 0

    def time(self) -> float | None:
        """The last record's timestamp, in seconds since 1970, if it has one."""
        return self.timestamps[-1] / 1000 if self.timestamps and self.timestamps[-1] > 0 else None

    def part(self, start: int, stop: int, end: int) -> Fetched:
        columns = self.offsets[start:stop], self.keys[start:stop], self.values[start:stop]
        return Fetched(self.partition, *columns, end, self.timestamps[start:stop], self.headers[start:stop])

    def fingerprint(self, index: int) -> int:
        """The same for a record and for its copy in a mirrored topic."""
        return int.from_bytes(
            hashlib.sha256(b"%d %s" % (self.timestamp(index), self.values[index] or b"")).digest()[:7]
        )


@dataclass(frozen=True)
class Records:
    """Records to write to one partition, by column."""

    topic: str
    partition: int
    keys: Sequence[bytes | None]
    values: Sequence[bytes | None]
    headers: Sequence[list[Header]] = ()
    """Those of each record, or empty if none has any."""

    @cached_property
    def size(self) -> int:
        """The bytes of all keys, values and headers."""
        headers = chain.from_iterable(chain.from_iterable(self.headers))
        return sum(map(len, filter(None, chain(self.keys, self.values, headers))))


@dataclass(frozen=True, eq=False)
class Assignment:
    """A member's partitions in one generation of its group. Each rebalance makes a new one."""

    partitions: tuple[int, ...]
    group: object
    """The group's metadata as it was then. The broker refuses it once the generation has passed."""


class Admin(Protocol):
    def __init__(self, settings: KafkaSettings) -> None:
        """Connects, and fails at once if the credentials are refused."""

    def describe(self, topics: Collection[str]) -> dict[str, Topic]:
        """Those of the topics that exist."""

    def identity(self, topic: str) -> str:
        """The topic's id, in hex. A topic that is made anew gets another. Empty where the broker has none."""

    def brokers(self) -> int:
        """How many are running."""

    def create(self, topic: str, partitions: int, config: Mapping[str, str], replicas: int = -1) -> None:
        """Creates a topic unless it exists, or raises `TopicRefused`. -1 is the cluster's default replication."""

    def grow(self, topic: str, partitions: int) -> None: ...

    def offsets(self, topic: str, partitions: Collection[int], bound: Bound) -> dict[int, int]: ...

    def group_offsets(self) -> dict[tuple[str, int], GroupOffset]:
        """Those of the service's group, by topic and partition. Empty if this user may not see them."""

    def members(self) -> int:
        """How many members the service's group has."""

    def close(self) -> None: ...


class Member(Protocol):
    """Holds partitions of the readings topic in the service's group. It reads no records."""

    def __init__(self, settings: KafkaSettings) -> None: ...

    def poll(self, on_revoke: Callable[[], None] | None = None) -> Assignment | None:
        """The current assignment. During a rebalance it waits briefly and gives `None`: call it again at once.

        When the group asks for the partitions back, it first calls `on_revoke`, which can still commit with the
        assignment and whose error it raises. It does not for partitions that are already lost.
        """

    def committed(self, partition: int) -> int | None:
        """The group's offset, or -1 if it has none. `None` while an open transaction holds one: ask again."""

    def close(self) -> None: ...


class Reader(Protocol):
    """Reads committed records from given offsets, outside any group."""

    def __init__(self, settings: KafkaSettings) -> None: ...

    def assign(self, topic: str, offsets: Mapping[int, int]) -> None:
        """Replaces what is being read."""

    def read(self, seconds: float) -> list[Fetched]:
        """What is there, as soon as anything is. An offset outside the log is an interruption, never a jump."""

    def close(self) -> None: ...


class Writer(Protocol):
    """An idempotent producer. After a failure it must not be used again."""

    def __init__(self, settings: KafkaSettings, transactional_id: str | None = None, seconds: float = 0) -> None:
        """With an id it fences that id's earlier producer, and each transaction may take `seconds`."""

    def begin(self) -> None: ...

    def send(self, records: Records) -> None: ...

    def send_offsets(self, offsets: Mapping[int, GroupOffset], assignment: Assignment) -> None: ...

    def commit(self) -> None:
        """Fails if any send did."""

    def flush(self) -> None:
        """Waits until all that was sent is stored. Fails if any send did."""

    def take_throttled(self) -> bool:
        """Whether a broker has throttled this producer since this was last asked."""

    def close(self) -> None: ...


class Client(Protocol):
    Admin: type[Admin]
    Member: type[Member]
    Reader: type[Reader]
    Writer: type[Writer]


def client_of(settings: KafkaSettings) -> Client:
    """With a Schema Registry, its readers give Avro and Protobuf as JSON, and are interrupted while that is away."""
    if settings.schema_registry_url is None:
        return _adapter(settings)
    try:
        from streambayes.transports.kafka.schemas.reader import translating
    except ImportError as error:
        raise InputError(
            f"Avro and Protobuf need the module {error.name}. "
            "Install streambayes with its extra [schemas], or drop --schema-registry-url"
        ) from None
    return translating(_adapter(settings), settings)


def _adapter(settings: KafkaSettings) -> Client:
    try:
        return cast(Client, import_module(f"streambayes.transports.kafka.clients.{settings.client.replace('-', '_')}"))
    except ModuleNotFoundError as error:
        raise InputError(
            f"the {settings.client} client needs the module {error.name}. "
            f"Install streambayes with its extra [confluent], or use --client kafka-python"
        ) from None
