"""Groups the waiting readings into segments, so that a snapshot writes little more than what is new.

A segment never changes once it is numbered; the head says which of its readings still wait. Each is at least half
alive and no two neighbours would fit in one, so a snapshot holds at most twice the waiting readings, and a reading is
written a few times at most.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

Key = tuple[str, str]
"""A line's name and a reading's id."""

SEGMENT = 1024
"""The most readings in a segment."""


@dataclass
class Segment:
    keys: list[Key]
    alive: bytearray


class Segments:
    def __init__(self) -> None:
        self.by_number: dict[int, Segment] = {}  # Oldest first.
        self.places: dict[Key, int] = {}  # The segment's number times SEGMENT, plus the slot in it.
        self.numbered = 0

    def new_number(self) -> int:
        self.numbered += 1
        return self.numbered - 1

    def strike(self, key: Key) -> None:
        """Notes that a reading no longer waits."""
        place = self.places.pop(key, None)
        if place is not None:
            self.by_number[place // SEGMENT].alive[place % SEGMENT] = 0

    def seal(self, newest: list[Key]) -> None:
        """Puts the newest readings in segments, and rewrites segments that have thinned out."""
        pieces: list[tuple[int | None, Segment]] = list(self.by_number.items())
        for start in range(0, len(newest), SEGMENT):
            keys = newest[start : start + SEGMENT]
            pieces.append((None, Segment(keys, bytearray([1]) * len(keys))))
        self.by_number = {}
        for group in _neighbours(pieces):
            number, first = group[0]
            if number is not None and len(group) == 1 and 2 * first.alive.count(1) >= len(first.keys):
                self.by_number[number] = first
            else:
                keys = [key for _, segment in group for key in compress(segment.keys, segment.alive)]
                self.add(self.new_number(), Segment(keys, bytearray([1]) * len(keys)))

    def add(self, number: int, segment: Segment) -> None:
        if (
            not len(segment.keys) == len(segment.alive) <= SEGMENT
            or number >= self.numbered
            or number in self.by_number
        ):
            raise ValueError(f"segment {number} of the waiting readings does not fit their head")
        self.by_number[number] = segment
        places = zip(segment.keys, range(number * SEGMENT, (number + 1) * SEGMENT), strict=False)
        self.places.update(compress(places, segment.alive))


def _neighbours(pieces: list[tuple[int | None, Segment]]) -> Iterator[list[tuple[int | None, Segment]]]:
    """The pieces that have a live reading, in runs that each fit one segment."""
    group: list[tuple[int | None, Segment]] = []
    room = SEGMENT
    for piece in pieces:
        live = piece[1].alive.count(1)
        if live > room:
            yield group
            group, room = [], SEGMENT
        if live:
            group.append(piece)
            room -= live
    if group:
        yield group
