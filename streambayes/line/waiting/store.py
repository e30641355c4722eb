"""The readings that wait for their labels, and those that are kept for corrections, within one memory budget.

Readings leave only when the budget is passed, from the line that holds the most, oldest first, in this order:

1. labelled readings;
2. ordinary waiting readings;
3. readings that the line asked about.

Two small reserves keep a store that is always full in use. Once waiting readings have had to leave, the labelled ones
keep 1/16 of the budget. And a line's newest readings keep 1/16 of its places against those that it asked about.

A reading's size is fixed when it comes, so who leaves depends on the order of readings and labels alone, never on
batches or snapshots.
"""

import sys
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import accumulate, chain, compress, islice, pairwise, repeat, takewhile
from typing import Any, Self

import numpy as np

from streambayes.line.intake import limits
from streambayes.line.waiting.labelled import OVERHEAD, Labelled, Page
from streambayes.line.waiting.segments import Key, Segment, Segments
from streambayes.line.waiting.sizes import Sizes

MOST_LABELLED_BYTES = 32 << 20
"""For one line. It bounds the snapshots of a stream in which every reading is labelled."""
_LARGEST_PAGE = 256 << 10
_RESERVE = 16
_OVERHEAD = 400
"""About the bytes that Python needs for a waiting reading beside its record and its id's characters."""


class _Shelf(Labelled):
    """One line's readings. An asked reading moves to `asked` when its turn to leave comes, so those are the oldest."""

    __slots__ = ("asked", "is_asked", "ordinary")

    def __init__(self) -> None:
        super().__init__()
        self.ordinary: OrderedDict[str, bytearray] = OrderedDict()
        self.asked: OrderedDict[str, bytearray] = OrderedDict()
        self.is_asked: Callable[[bytearray], bool] | None = None

    def next_to_leave(self) -> str:
        ordinary, asked = self.ordinary, self.asked
        while len(asked) < _RESERVE * len(ordinary):
            name = next(iter(ordinary))
            if self.is_asked is None or not self.is_asked(ordinary[name]):
                return name
            asked[name] = ordinary.pop(name)
        return next(iter(asked))


class Waiting:
    """Shared by the lines of one partition. Its length, and `in`, cover only the readings that wait."""

    def __init__(self, budget_bytes: int = limits.WAITING_BYTES) -> None:
        self.budget_bytes = budget_bytes
        self.evicted: Counter[str] = Counter()
        """For each line, how many of its readings left unlabelled to make room."""
        self._shelves: dict[str, _Shelf] = defaultdict(_Shelf)
        self._waiting, self._labelled = Sizes(), Sizes()
        self.waits = self._waiting.of
        """It is empty when no reading waits."""
        self._segments = Segments()
        self._pages: dict[int, tuple[str, Page]] = {}  # By number, as of the latest `segments`.
        self._reported = 0
        self._restored: dict[str, list[Any]] = defaultdict(list)

    @property
    def used_bytes(self) -> int:
        return self._waiting.total + self._labelled.total

    def __len__(self) -> int:
        return sum(map(self.held, self._waiting.of))

    def __contains__(self, key: Key) -> bool:
        shelf = self._shelves[key[0]]
        return key[1] in shelf.ordinary or key[1] in shelf.asked

    def held(self, line: str) -> int:
        """How many of a line's readings wait."""
        shelf = self._shelves[line]
        return len(shelf.ordinary) + len(shelf.asked)

    def holders(self, names: set[str], lines: Collection[Any] | None = None) -> dict[str, list[str]]:
        """For each of these ids, the lines on which its reading waits or is kept for a correction."""
        found = defaultdict(list)
        for line in self._shelves if lines is None else self._shelves.keys() & lines:
            shelf = self._shelves[line]
            for name in shelf.ordinary.keys() & names | shelf.asked.keys() & names | shelf.index.keys() & names:
                found[name].append(line)
        return found

    def sample(self, line: str, count: int) -> list[str]:
        """About the `count` newest and the `count` oldest ids that a line holds."""
        shelf = self._shelves[line]
        parts: list[Any] = [shelf.index, shelf.asked, shelf.ordinary]
        return [*islice(chain(*map(reversed, parts[::-1])), count), *islice(chain(*parts), count)]

    def spare_asked(self, line: str, is_asked: Callable[[bytearray], bool] | None) -> None:
        """Gives the test for a line's asked readings. It may get a record that the line has still to fill in."""
        self._shelves[line].is_asked = is_asked

    def hold(self, line: str, name: str, record: bytearray) -> None:
        """Keeps a record whose id is free. The line fills it in once the prediction is made."""
        self._shelves[line].ordinary[name] = record
        self._waiting.add(line, len(record) + len(name) + _OVERHEAD)
        if self._waiting.total + self._labelled.total > self.budget_bytes:
            self._make_room()

    def take(self, line: str, name: str) -> bytearray | None:
        """Removes a waiting reading."""
        shelf = self._shelves[line]
        record = shelf.ordinary.pop(name, None) or shelf.asked.pop(name, None)
        if record is not None:
            self._waiting.remove(line, len(record) + len(name) + _OVERHEAD)
            if self._segments.places:
                self._segments.strike((line, name))
        return record

    def free(self, line: str, name: str) -> bool:
        """Frees an id for a new reading, and says whether a reading was waiting under it."""
        shelf = self._shelves[line]
        if name in shelf.index:
            shelf.forget(name)
        return (name in shelf.ordinary or name in shelf.asked) and self.take(line, name) is not None

    def keep(self, line: str, name: str, size: int) -> list[bytes]:
        """Makes room for a labelled reading whose id is not waiting. Returns the list for the line to add it to."""
        shelf, size = self._shelves[line], size + len(name) + OVERHEAD
        if name in shelf.index:
            shelf.forget(name)
        if opening := not shelf.pages or (page := shelf.pages[-1]).room < size:
            room = max(size, min(self._labelled.of.get(line, 0) // 8, self.budget_bytes // 64, _LARGEST_PAGE))
            shelf.pages.append(page := Page(room, room))
        page.room -= size
        page.number = None
        page.ids.append(name)
        shelf.index[name] = page
        if opening:
            self._labelled.add(line, page.size)
            while self._labelled.of.get(line, 0) > MOST_LABELLED_BYTES:
                self._drop_page(line)
            self._make_room()
        return page.records

    def is_labelled(self, line: str, name: str) -> bool:
        return name in self._shelves[line].index

    def labelled(self, line: str, name: str) -> bytes:
        """The record of a labelled reading. The line must have run its queue."""
        return self._shelves[line].find(name)

    def resize(self, budget_bytes: int) -> None:
        self.budget_bytes = budget_bytes
        self._make_room()

    def drop(self, line: str) -> None:
        """Forgets a line."""
        shelf = self._shelves[line]
        for name in [*shelf.asked, *shelf.ordinary]:
            self.take(line, name)
        while shelf.pages:
            self._drop_page(line)
        del self._shelves[line], self.evicted[line]

    def _make_room(self) -> None:
        waiting, labelled = self._waiting, self._labelled
        while waiting.total + labelled.total > max(self.budget_bytes, 0):
            if labelled.total > (self.budget_bytes // _RESERVE if self.evicted and waiting.total else 0):
                self._drop_page(labelled.largest())
            else:
                line = waiting.largest()
                self.take(line, self._shelves[line].next_to_leave())
                self.evicted[line] += 1

    def _drop_page(self, line: str) -> None:
        self._labelled.remove(line, self._shelves[line].drop_oldest().size)

    def head(self) -> dict[str, Any]:
        """The small part of the state. Flush every line before taking any part."""
        numbers = self.segments()
        alive = b"".join(segment.alive for segment in self._segments.by_number.values())
        return {
            "budget_bytes": self.budget_bytes,
            "evicted": dict(self.evicted),
            "asked": {line: len(shelf.asked) for line, shelf in sorted(self._shelves.items()) if shelf.asked},
            "numbered": self._segments.numbered,
            "segments": numbers,
            "alive": np.packbits(np.frombuffer(alive, np.uint8)).tobytes(),
        }

    def segments(self) -> list[int]:
        """The numbers of the segments that make up the state. Those that are no longer listed can be deleted."""
        self._segments.seal([key for line in sorted(self._waiting.of) for key in self._newest(line)])
        self._pages = {}
        for line in sorted(self._labelled.of):
            for page in self._shelves[line].pages:
                if page.number is None:
                    page.number = self._segments.new_number()
                self._pages[page.number] = line, page
        return [*self._segments.by_number, *self._pages]

    def _newest(self, line: str) -> list[Key]:
        """A line's waiting readings that are in no segment yet, oldest first."""
        shelf, places = self._shelves[line], self._segments.places
        keys = zip(repeat(line), chain(reversed(shelf.ordinary), reversed(shelf.asked)))
        return list(takewhile(lambda key: key not in places, keys))[::-1]

    def take_changed(self) -> list[int]:
        """The numbers of the segments that are new since this was last asked, or since the restore."""
        changed = [number for number in self.segments() if number >= self._reported]
        self._reported = self._segments.numbered
        return changed

    def segment(self, number: int) -> dict[str, Any]:
        """A segment of waiting readings, or a page of labelled ones."""
        if number in self._pages:
            line, page = self._pages[number]
            ids = self._shelves[line].current_ids(page)
            return {"line": line, "size": page.size, "room": page.room, "ids": ids, **_joined(page.records)}
        segment, shelves = self._segments.by_number[number], self._shelves
        records = [
            shelves[line].ordinary.get(name) or shelves[line].asked[name] if alive else b""
            for (line, name), alive in zip(segment.keys, segment.alive, strict=True)
        ]
        return {
            "lines": [line for line, _ in segment.keys],
            "ids": [name for _, name in segment.keys],
            **_joined(records),
        }

    @classmethod
    def restore(cls, head: Mapping[str, Any], segments: Mapping[int, Mapping[str, Any]]) -> Self:
        """The readings that were kept when `head` was taken. `segments` holds at least those that it lists."""
        waiting = cls(sys.maxsize)
        waiting.evicted.update({line: int(count) for line, count in head["evicted"].items()})
        waiting._segments.numbered = waiting._reported = int(head["numbered"])
        alive = bytearray(np.unpackbits(np.frombuffer(head["alive"], np.uint8)).tobytes())
        for number in head["segments"]:
            stored = segments[number]
            if "line" in stored:
                waiting._restore_page(number, stored)
            else:
                waiting._restore_segment(number, stored, alive[: len(stored["ids"])])
                del alive[: len(stored["ids"])]
        for line, count in head["asked"].items():
            shelf = waiting._shelves[line]
            shelf.asked.update(shelf.ordinary.popitem(last=False) for _ in range(count))
        waiting.resize(int(head["budget_bytes"]))
        return waiting

    def _restore_segment(self, number: int, stored: Mapping[str, Any], alive: bytearray) -> None:
        keys = list(zip(map(sys.intern, stored["lines"]), stored["ids"], strict=True))
        self._segments.add(number, Segment(keys, alive))
        records = _split(bytearray(memoryview(stored["records"])), stored["sizes"])
        for key, record in compress(zip(keys, records, strict=True), alive):
            if key in self:
                raise ValueError(f"segment {number} of the waiting readings repeats an id")
            self.hold(*key, record)
            self._restored[key[0]].append(record)

    def _restore_page(self, number: int, stored: Mapping[str, Any]) -> None:
        line, records = stored["line"], list(_split(bytes(memoryview(stored["records"])), stored["sizes"]))
        page = Page(int(stored["size"]), int(stored["room"]), list(stored["ids"]), records, number)
        if len(page.ids) != len(records) or not 0 <= page.room < page.size or number >= self._segments.numbered:
            raise ValueError(f"segment {number} of the labelled readings does not fit their head")
        self._shelves[line].pages.append(page)
        self._shelves[line].index.update(zip(filter(None, page.ids), repeat(page)))
        self._labelled.add(line, page.size)
        self._restored[line] += records

    def take_restored(self, line: str) -> list[Any]:
        """A line's records as `restore` read them, for that line to check."""
        return self._restored.pop(line, [])


def _joined(records: Sequence[bytes | bytearray]) -> dict[str, Any]:
    return {"sizes": np.array(list(map(len, records)), np.int64), "records": b"".join(records)}


def _split(data: Any, sizes: np.ndarray) -> Iterator[Any]:
    return (data[start:end] for start, end in pairwise(accumulate(sizes.tolist(), initial=0)))
