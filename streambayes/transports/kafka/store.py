"""What a partition of the state topic holds. There is no I/O here.

    part/NAME/N     chunk N of one part of the station's snapshot
    part@G/NAME/N   the same, staged for generation G
    snapshot        the input offset that the snapshot reflects, its generation, and a checksum over all its parts
    position        the input offset up to which answers are committed, and the station's counts there

A small snapshot is one transaction. A large one first stages its chunks under a new generation, over many
transactions, and a reader ignores them until the snapshot record reaches that generation. Either way, the transaction
that writes the snapshot record also deletes the chunks that it replaces.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Annotated, NamedTuple

import msgspec

from streambayes.errors import InputError
from streambayes.migrations import FORMAT, upgraded

CHUNK = 200_000
SNAPSHOT, POSITION = b"snapshot", b"position"
_CHUNK_KEY = re.compile(rb"part(?:@(\d{1,18}))?/(.*)/(\d{1,18})")

Changes = dict[bytes | None, bytes | None]
"""Values by key. `None` deletes."""
_Offset = Annotated[int, msgspec.Meta(ge=0)]


class Damaged(InputError):
    """The records do not make a whole snapshot."""


class _Versioned(msgspec.Struct):
    format: int
    """The format in which the record was written."""


class Snapshot(_Versioned):
    offset: _Offset
    partitions: int
    """How many the readings topic had."""
    checksum: int
    topic: str = ""
    """The id of the readings topic, whose offsets these are."""
    topic_name: str = ""
    generation: int = 0


class Position(_Versioned):
    offset: _Offset
    counts: dict[str, int]
    last: int | None = None
    """The fingerprint of the last message that was handled, by which a copy of the readings topic is recognised."""

    def comparable(self) -> dict[str, int]:
        """The counts that running the input again must reproduce.

        A release with an older format may have handled the same messages differently, so only their number holds.
        """
        return {name: count for name, count in self.counts.items() if self.format == FORMAT or name == "messages"}


class Source(NamedTuple):
    """The readings topic. Its id is empty where the broker has none."""

    name: str
    id: str
    partitions: int

    def differs_from(self, snapshot: Snapshot) -> bool:
        return snapshot.topic not in ("", self.id) or snapshot.topic_name not in ("", self.name)


class Stored(NamedTuple):
    snapshot: Snapshot
    position: Position
    parts: dict[str, bytes]
    """Empty after a reset."""
    part_index: PartIndex


class PartIndex:
    """Knows which chunks are stored, and turns a station's changes into records."""

    def __init__(self) -> None:
        self.keys: dict[str, list[bytes]] = {}
        self.checksums: dict[str, int] = {}
        self.generation = 0
        self.abandoned: list[bytes] = []
        """The keys that were staged for a snapshot which was never finished."""

    def snapshot(
        self, changed: Mapping[str, bytes], deleted: Iterable[str], offset: int, source: Source, stage: bool = False
    ) -> tuple[Changes, Changes]:
        """The records to write first, in any number of transactions, and then those to write in one."""
        first: Changes = dict.fromkeys(self.abandoned)
        last: Changes = {}
        self.abandoned = []
        for name in (*deleted, *changed):
            last |= dict.fromkeys(self.keys.pop(name, ()))
            self.checksums.pop(name, None)
        self.generation += stage
        prefix = f"part@{self.generation}" if stage else "part"
        for name, data in changed.items():
            starts = enumerate(range(0, len(data) or 1, CHUNK))
            chunks = {f"{prefix}/{name}/{number}".encode(): data[start : start + CHUNK] for number, start in starts}
            self.keys[name], self.checksums[name] = list(chunks), _checksum(name, data)
            (first if stage else last).update(chunks.items())
        checksum = sum(self.checksums.values())
        record = Snapshot(FORMAT, offset, source.partitions, checksum, source.id, source.name, self.generation)
        last[SNAPSHOT] = msgspec.json.encode(record)
        return (first, last) if stage else ({}, first | last)


def position(offset: int, counts: dict[str, int], last: int | None = None) -> Changes:
    return {POSITION: msgspec.json.encode(Position(FORMAT, offset, counts, last))}


def stored_snapshot(records: Changes) -> Snapshot:
    return _decoded(records, SNAPSHOT, Snapshot)


def stored_position(records: Changes) -> Position:
    return _decoded(records, POSITION, Position)


def assemble(records: Changes) -> Stored:
    """The state in a partition's latest records. Keys that are not the service's are passed over."""
    snapshot, reached = stored_snapshot(records), stored_position(records)
    index, chunks = PartIndex(), defaultdict(list)
    index.generation = snapshot.generation
    for key, value in records.items():
        if key and value is not None and (match := _CHUNK_KEY.fullmatch(key)):
            if int(match[1] or 0) > snapshot.generation:
                index.abandoned.append(key)
            else:
                chunks[match[2].decode(errors="replace")].append((int(match[3]), key, value))
    parts = {name: b"".join(value for *_, value in sorted(its)) for name, its in chunks.items()}
    index.keys = {name: [key for _, key, _ in its] for name, its in chunks.items()}
    index.checksums = {name: _checksum(name, data) for name, data in parts.items()}
    if sum(index.checksums.values()) != snapshot.checksum:
        raise Damaged("its parts do not match their checksum")
    if reached.offset < snapshot.offset:
        raise Damaged(f"its position, {reached.offset}, lies before its snapshot at {snapshot.offset}")
    return Stored(snapshot, reached, parts, index)


def _checksum(name: str, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(name.encode()))


def _decoded[Record: _Versioned](records: Changes, key: bytes, kind: type[Record]) -> Record:
    if (value := records.get(key)) is None:
        raise Damaged(f"its {key.decode()} record is missing")
    try:
        tree = msgspec.json.decode(value)
        return msgspec.convert(upgraded(key.decode(), tree, msgspec.convert(tree, _Versioned).format, "it"), kind)
    except InputError:
        raise
    except msgspec.DecodeError, ValueError, RecursionError:
        raise Damaged(f"its {key.decode()} record cannot be read") from None
