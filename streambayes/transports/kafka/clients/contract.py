"""What the service needs of a Kafka client. Each adapter is a module with these four classes.

No call blocks for much longer than `timeout_seconds`. A call raises `Interrupted` if trying again with a new
object may help, and a plain `StreambayesError` if only a person can. `close` raises nothing.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from streambayes.errors import InputError, StreambayesError
from streambayes.transports.kafka.settings import KafkaSettings

LARGEST_RECORD = 1_000_000
"""The most bytes of key and value that the service writes. Kafka's default limit is a little higher."""
MOST_RECORDS = 20_000
"""In one read."""


class Interrupted(StreambayesError):
    """The broker is away, or a transaction was refused or has an unknown outcome."""


class Displaced(Interrupted):
    """The group knows another member by this worker's stable id. A restarted broker may say so wrongly."""


class Topic(NamedTuple):
    partitions: int
    cleanup: str | None
    """Its `cleanup.policy`, if this user may see it."""


class Fetched(NamedTuple):
    """Committed records of one partition, by column. Markers and aborted records leave gaps in the offsets."""

    partition: int
    offsets: list[int]
    keys: list[bytes | None]
    values: list[bytes | None]
    end: int
    """The offset to read next."""


@dataclass(frozen=True)
class Records:
    """Records to write to one partition, by column."""

    topic: str
    partition: int
    keys: Sequence[bytes | None]
    values: Sequence[bytes | None]

    @cached_property
    def size(self) -> int:
        """The bytes of all keys and values."""
        return sum(map(len, filter(None, self.keys))) + sum(map(len, filter(None, self.values)))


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

    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        """Creates a topic with the cluster's default replication, unless it exists."""

    def grow(self, topic: str, partitions: int) -> None: ...

    def offsets(self, topic: str, partitions: Collection[int], *, end: bool) -> dict[int, int]:
        """Where each log starts, or its high watermark, which may lie past an open transaction."""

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

    def send_offsets(self, offsets: Mapping[int, int], assignment: Assignment) -> None: ...

    def commit(self) -> None:
        """Fails if any send did."""

    def flush(self) -> None:
        """Waits until all that was sent is stored. Fails if any send did."""

    def close(self) -> None: ...


class Client(Protocol):
    Admin: type[Admin]
    Member: type[Member]
    Reader: type[Reader]
    Writer: type[Writer]


def client_of(settings: KafkaSettings) -> Client:
    try:
        return cast(Client, import_module(f"streambayes.transports.kafka.clients.{settings.client.replace('-', '_')}"))
    except ModuleNotFoundError as error:
        raise InputError(
            f"the {settings.client} client needs the module {error.name}. "
            f"Install streambayes with its extra [confluent], or use --client kafka-python"
        ) from None
