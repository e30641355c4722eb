"""What a partition of the state topic holds. There is no I/O here.

    part/NAME/N   chunk N of one part of the station's snapshot
    snapshot      the input offset that the snapshot reflects, and a checksum over all its parts
    position      the input offset up to which answers are committed, and the station's counts there

One transaction writes what changed, so the latest committed value of each key makes a whole snapshot.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Annotated, NamedTuple, TypeVar

import msgspec

from streambayes.errors import InputError
from streambayes.migrations import FORMAT, upgraded

CHUNK = 800_000
SNAPSHOT, POSITION = b"snapshot", b"position"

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


class Position(_Versioned):
    offset: _Offset
    counts: dict[str, int]

    def comparable(self) -> dict[str, int]:
        """The counts that running the input again must reproduce.

        A release with an older format may have handled the same messages differently, so only their number holds.
        """
        return {name: count for name, count in self.counts.items() if self.format == FORMAT or name == "messages"}


class Stored(NamedTuple):
    snapshot: Snapshot
    position: Position
    parts: dict[str, bytes]
    """Empty after a reset."""
    part_index: "PartIndex"


_Record = TypeVar("_Record", bound=_Versioned)


class PartIndex:
    """Knows which parts are stored, and turns a station's changes into records."""

    def __init__(self, parts: Mapping[str, bytes]) -> None:
        self._entries = {name: _entry(name, data) for name, data in parts.items()}

    @property
    def checksum(self) -> int:
        return sum(checksum for _, checksum in self._entries.values())

    def snapshot(
        self, changed: Mapping[str, bytes], deleted: Iterable[str], offset: int, partitions: int, topic: str = ""
    ) -> Changes:
        changes: Changes = {}
        for name in (*deleted, *changed):
            chunks, _ = self._entries.pop(name, (0, 0))
            changes |= dict.fromkeys(_key(name, n) for n in range(chunks))
        for name, data in changed.items():
            chunks, _ = self._entries[name] = _entry(name, data)
            changes |= {_key(name, n): data[n * CHUNK : (n + 1) * CHUNK] for n in range(chunks)}
        changes[SNAPSHOT] = msgspec.json.encode(Snapshot(FORMAT, offset, partitions, self.checksum, topic))
        return changes


def position(offset: int, counts: dict[str, int]) -> Changes:
    return {POSITION: msgspec.json.encode(Position(FORMAT, offset, counts))}


def stored_snapshot(records: Changes) -> Snapshot:
    return _decoded(records, SNAPSHOT, Snapshot)


def stored_position(records: Changes) -> Position:
    return _decoded(records, POSITION, Position)


def assemble(records: Changes) -> Stored:
    """The state in a partition's latest records. Keys that are not the service's are passed over."""
    snapshot, reached = stored_snapshot(records), stored_position(records)
    chunks = defaultdict(list)
    for key, value in records.items():
        if key and value is not None and key.startswith(b"part/"):
            name, _, number = key[len(b"part/") :].rpartition(b"/")
            chunks[name.decode(errors="replace")].append((len(number), number, value))
    parts = {name: b"".join(value for *_, value in sorted(its)) for name, its in chunks.items()}
    if (part_index := PartIndex(parts)).checksum != snapshot.checksum:
        raise Damaged("its parts do not match their checksum")
    if reached.offset < snapshot.offset:
        raise Damaged(f"its position, {reached.offset}, lies before its snapshot at {snapshot.offset}")
    return Stored(snapshot, reached, parts, part_index)


def _key(name: str, chunk: int) -> bytes:
    return f"part/{name}/{chunk}".encode()


def _entry(name: str, data: bytes) -> tuple[int, int]:
    return max(1, -(-len(data) // CHUNK)), zlib.crc32(data, zlib.crc32(name.encode()))


def _decoded(records: Changes, key: bytes, kind: type[_Record]) -> _Record:
    if (value := records.get(key)) is None:
        raise Damaged(f"its {key.decode()} record is missing")
    try:
        tree = msgspec.json.decode(value)
        return msgspec.convert(upgraded(key.decode(), tree, msgspec.convert(tree, _Versioned).format, "it"), kind)
    except InputError:
        raise
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise Damaged(f"its {key.decode()} record cannot be read") from None
