"""The readings that wait for their labels, within one memory budget.

Invariants:

- Readings leave oldest first, and only when the budget is passed. A reading's size is fixed when it comes, so who
  leaves depends on the order of readings and labels alone, never on batches or snapshots.
- Segments exist only for snapshots. A segment never changes once it is numbered; the head says which of its
  readings still wait. Each is at least half alive and no two neighbours would fit in one, so a snapshot holds at
  most twice the waiting readings, and a reading is written a few times at most.
"""

import sys
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, compress, islice, pairwise, takewhile
from typing import Any, Self

import numpy as np

from streambayes.line.intake import limits

Key = tuple[str, str]
"""A line's name and a reading's id."""

SEGMENT = 1024
"""The most readings in a segment."""
_OVERHEAD = 400
"""About the bytes that Python needs for a reading beside its record and its id's characters."""


@dataclass
class _Segment:
    keys: list[Key]
    alive: bytearray


class Waiting:
    """Shared by the lines of one partition."""

    def __init__(self, budget_bytes: int = limits.WAITING_BYTES) -> None:
        self.budget_bytes = budget_bytes
        self.used_bytes = 0
        self.held: dict[str, int] = defaultdict(int)
        """For each line, how many of its readings wait."""
        self.evicted: Counter[str] = Counter()
        """For each line, how many of its readings left unlabelled to make room."""
        self._records: OrderedDict[Key, bytearray] = OrderedDict()
        self._segments: dict[int, _Segment] = {}  # Oldest first.
        self._places: dict[Key, int] = {}  # The segment's number times SEGMENT, plus the slot in it.
        self._numbered = 0
        self._reported = 0
        self._restored: dict[str, list[bytearray]] = defaultdict(list)

    def __len__(self) -> int:
        return len(self._records)

    def __contains__(self, key: Key) -> bool:
        return key in self._records

    def hold(self, key: Key, record: bytearray) -> None:
        """Keep a record whose key is not waiting. The line fills it in once the prediction is made."""
        self._records[key] = record
        self.held[key[0]] += 1
        self.used_bytes += len(record) + len(key[1]) + _OVERHEAD
        if self.used_bytes > self.budget_bytes:
            self._make_room()

    def take(self, key: Key) -> bytearray | None:
        record = self._records.pop(key, None)
        if record is not None:
            self.held[key[0]] -= 1
            self.used_bytes -= len(record) + len(key[1]) + _OVERHEAD
            place = self._places.pop(key, None)
            if place is not None:
                self._segments[place // SEGMENT].alive[place % SEGMENT] = 0
        return record

    def resize(self, budget_bytes: int) -> None:
        self.budget_bytes = budget_bytes
        self._make_room()

    def drop(self, line: str) -> None:
        """Forget a line."""
        for key in list(islice((key for key in self._records if key[0] == line), self.held[line])):
            self.take(key)
        del self.held[line], self.evicted[line]

    def _make_room(self) -> None:
        while self.used_bytes > self.budget_bytes and self._records:
            oldest = next(iter(self._records))
            self.take(oldest)
            self.evicted[oldest[0]] += 1

    def head(self) -> dict[str, Any]:
        """The small part of the state. Flush every line before taking any part."""
        numbers = self.segments()
        alive = b"".join(segment.alive for segment in self._segments.values())
        return {
            "budget_bytes": self.budget_bytes,
            "evicted": dict(self.evicted),
            "numbered": self._numbered,
            "segments": numbers,
            "alive": np.packbits(np.frombuffer(alive, np.uint8)).tobytes(),
        }

    def segments(self) -> list[int]:
        """The numbers of the segments that make up the state. Those that are no longer listed can be deleted."""
        self._seal()
        return list(self._segments)

    def take_changed(self) -> list[int]:
        """The numbers of the segments that are new since this was last asked, or since the restore."""
        changed = [number for number in self.segments() if number >= self._reported]
        self._reported = self._numbered
        return changed

    def segment(self, number: int) -> dict[str, Any]:
        segment = self._segments[number]
        records = [self._records[key] if alive else b"" for key, alive in zip(segment.keys, segment.alive, strict=True)]
        return {
            "lines": [line for line, _ in segment.keys],
            "ids": [name for _, name in segment.keys],
            "sizes": np.array(list(map(len, records)), np.int64),
            "records": b"".join(records),
        }

    def _seal(self) -> None:
        """Put the newest readings in segments, and rewrite segments that have thinned out."""
        newest = list(takewhile(lambda key: key not in self._places, reversed(self._records)))[::-1]
        pieces: list[tuple[int | None, _Segment]] = list(self._segments.items())
        for start in range(0, len(newest), SEGMENT):
            keys = newest[start : start + SEGMENT]
            pieces.append((None, _Segment(keys, bytearray([1]) * len(keys))))
        self._segments = {}
        for group in _neighbours(pieces):
            number, first = group[0]
            if number is not None and len(group) == 1 and 2 * first.alive.count(1) >= len(first.keys):
                self._segments[number] = first
            else:
                keys = [key for _, segment in group for key in compress(segment.keys, segment.alive)]
                self._add_segment(self._numbered, _Segment(keys, bytearray([1]) * len(keys)))
                self._numbered += 1

    def _add_segment(self, number: int, segment: _Segment) -> None:
        self._segments[number] = segment
        places = zip(segment.keys, range(number * SEGMENT, (number + 1) * SEGMENT), strict=False)
        self._places.update(compress(places, segment.alive))

    @classmethod
    def restore(cls, head: Mapping[str, Any], segments: Mapping[int, Mapping[str, Any]]) -> Self:
        """The readings that waited when `head` was taken. `segments` holds at least those that it lists."""
        waiting = cls(sys.maxsize)
        waiting.evicted.update({line: int(count) for line, count in head["evicted"].items()})
        waiting._numbered = waiting._reported = int(head["numbered"])
        alive = bytearray(np.unpackbits(np.frombuffer(head["alive"], np.uint8)).tobytes())
        for number in head["segments"]:
            stored = segments[number]
            keys = list(zip(map(sys.intern, stored["lines"]), stored["ids"], strict=True))
            if len(keys) > min(SEGMENT, len(alive)) or number >= waiting._numbered or number in waiting._segments:
                raise ValueError(f"segment {number} of the waiting readings does not fit their head")
            segment = _Segment(keys, alive[: len(keys)])
            del alive[: len(keys)]
            data = bytearray(memoryview(stored["records"]))
            spans = pairwise(accumulate(stored["sizes"].tolist(), initial=0))
            for key, (start, end) in compress(zip(keys, spans, strict=True), segment.alive):
                if key in waiting:
                    raise ValueError(f"segment {number} of the waiting readings repeats an id")
                waiting.hold(key, record := data[start:end])
                waiting._restored[key[0]].append(record)
            waiting._add_segment(number, segment)
        waiting.resize(int(head["budget_bytes"]))
        return waiting

    def take_restored(self, line: str) -> list[bytearray]:
        """A line's records as `restore` read them, for that line to check."""
        return self._restored.pop(line, [])


def _neighbours(pieces: list[tuple[int | None, _Segment]]) -> list[list[tuple[int | None, _Segment]]]:
    """The pieces that have a live reading, in runs that each fit one segment."""
    groups: list[list[tuple[int | None, _Segment]]] = []
    room = 0
    for piece in pieces:
        live = piece[1].alive.count(1)
        if live > room:
            groups.append([])
            room = SEGMENT
        if live:
            groups[-1].append(piece)
            room -= live
    return groups
