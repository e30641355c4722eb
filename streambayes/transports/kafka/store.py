"""What a partition of the state topic holds. There is no I/O here.

    part/NAME/N     chunk N of one part of the station's snapshot
    part@G/NAME/N   the same, staged for generation G
    snapshot        the input offset that the snapshot reflects, its generation, and a checksum over all its parts
    position        the input offset up to which answers are committed, and the station's counts there
    journal/E/N     chunk N of entry E: labels or a command that were applied after the snapshot, and at which offset
    cursors         how far the labels topic and the control topic have been read

A small snapshot is one transaction. A large one first stages its chunks under a new generation, over many
transactions, and a reader ignores them until the snapshot record reaches that generation. Either way, the transaction
that writes the snapshot record also deletes the chunks and the entries that it replaces.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Annotated, NamedTuple

import msgspec

from streambayes.errors import InputError
from streambayes.migrations import FORMAT, upgraded
from streambayes.transports.kafka.cursors import Cursors

CHUNK = 200_000
SNAPSHOT, POSITION, CURSORS = b"snapshot", b"position", b"cursors"
_ENTRY_KEY = re.compile(rb"journal/(\d{1,18})/(\d{1,18})")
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
    entries: int = 0
    """How many entries of the journal it reflects."""


class Position(_Versioned):
    offset: _Offset
    counts: dict[str, int]
    last: int | None = None
    """The fingerprint of the last message that was handled, by which a copy of the readings topic is recognised."""
    entries: int = 0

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
    journal: list[bytes]
    cursors: Cursors


class PartIndex:
    """Knows which chunks are stored, and turns a station's changes into records."""

    def __init__(self) -> None:
        self.keys: dict[str, list[bytes]] = {}
        self.checksums: dict[str, int] = {}
        self.generation = 0
        self.abandoned: list[bytes] = []
        """The keys that were staged for a snapshot which was never finished."""
        self.entries = 0
        self.journal: list[bytes | None] = []
        """The keys of the entries that no snapshot reflects."""

    def entry(self, data: bytes) -> Changes:
        records: Changes = dict(_chunks(f"journal/{self.entries}", data).items())
        self.entries += 1
        self.journal += records
        return records

    def snapshot(
        self, changed: Mapping[str, bytes], deleted: Iterable[str], offset: int, source: Source, stage: bool = False
    ) -> tuple[Changes, Changes]:
        """The records to write first, in any number of transactions, and then those to write in one."""
        first: Changes = dict.fromkeys(self.abandoned)
        last: Changes = dict.fromkeys(self.journal)
        self.abandoned, self.journal = [], []
        for name in (*deleted, *changed):
            last |= dict.fromkeys(self.keys.pop(name, ()))
            self.checksums.pop(name, None)
        self.generation += stage
        prefix = f"part@{self.generation}" if stage else "part"
        for name, data in changed.items():
            chunks = _chunks(f"{prefix}/{name}", data)
            self.keys[name], self.checksums[name] = list(chunks), _checksum(name, data)
            (first if stage else last).update(chunks.items())
        checksum = sum(self.checksums.values())
        record = Snapshot(
            FORMAT, offset, source.partitions, checksum, source.id, source.name, self.generation, self.entries
        )
        last[SNAPSHOT] = msgspec.json.encode(record)
        return (first, last) if stage else ({}, first | last)


def position(offset: int, counts: dict[str, int], last: int | None = None, entries: int = 0) -> Changes:
    return {POSITION: msgspec.json.encode(Position(FORMAT, offset, counts, last, entries))}


def stored_cursors(records: Changes) -> Cursors:
    """A state from before there were any has read nothing."""
    return _decoded(records, CURSORS, Cursors) if records.get(CURSORS) else Cursors(FORMAT)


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
    return Stored(snapshot, reached, parts, index, _journal(records, snapshot, reached, index), stored_cursors(records))


def _journal(records: Changes, snapshot: Snapshot, reached: Position, index: PartIndex) -> list[bytes]:
    entries = defaultdict(list)
    for key, value in records.items():
        if key and value is not None and (match := _ENTRY_KEY.fullmatch(key)):
            entries[int(match[1])].append((int(match[2]), value))
            index.journal.append(key)
    index.entries, wanted = reached.entries, range(snapshot.entries, reached.entries)
    if reached.entries < snapshot.entries or not all(number in entries for number in wanted):
        raise Damaged("its journal lacks an entry")
    return [b"".join(value for _, value in sorted(entries[number])) for number in wanted]


def _chunks(prefix: str, data: bytes) -> dict[bytes, bytes]:
    starts = enumerate(range(0, len(data) or 1, CHUNK))
    return {f"{prefix}/{number}".encode(): data[start : start + CHUNK] for number, start in starts}


def _checksum(name: str, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(name.encode()))


def _decoded[Record: _Versioned | Cursors](records: Changes, key: bytes, kind: type[Record]) -> Record:
    if (value := records.get(key)) is None:
        raise Damaged(f"its {key.decode()} record is missing")
    try:
        tree = msgspec.json.decode(value)
        tree = upgraded(key.decode(), tree, msgspec.convert(tree, _Versioned).format, "it")
        return msgspec.convert(tree, kind, str_keys=True)
    except InputError:
        raise
    except msgspec.DecodeError, ValueError, RecursionError, zlib.error:
        raise Damaged(f"its {key.decode()} record cannot be read") from None
