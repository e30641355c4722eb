"""How far one partition has got in the labels topic and the control topic. It is stored with the partition."""

import re
import zlib
from collections.abc import Iterable
from typing import Literal

import msgspec
import numpy as np

Role = Literal["labels", "control"]
ROLES: tuple[Role, ...] = ("labels", "control")
Place = tuple[int, int, int]
"""A partition, an offset, and an element of that record's array or else -1."""


class Cursor(msgspec.Struct):
    topic: str | None = None
    """The id of the topic, once it is known."""
    next: dict[int, int] = {}
    """For each of its partitions, the first offset that has not been read."""
    pending: bytes = b""
    """The places that were read, and are not finished."""

    def __post_init__(self) -> None:
        self.places()  # A damaged record fails as it is read.

    def places(self) -> set[Place]:
        if not self.pending:
            return set()
        steps = np.frombuffer(zlib.decompress(self.pending), "<i8").reshape(-1, 3)
        return set(map(tuple, steps.cumsum(axis=0).tolist()))

    def keep(self, places: Iterable[Place]) -> None:
        ordered = np.array(sorted(places), "<i8").reshape(-1, 3)
        self.pending = zlib.compress(np.diff(ordered, axis=0, prepend=0).tobytes(), 1) if len(ordered) else b""


class Tally(msgspec.Struct):
    """Every partition reads every label. It finishes one by taking it, or by giving up on it."""

    read: int = 0
    finished: int = 0
    taken: int = 0

    def text(self) -> str:
        return f"{self.read},{self.finished},{self.taken}"

    @classmethod
    def parsed(cls, text: str) -> Tally:
        """From the start of a text."""
        match = re.match(r"(\d{1,19}),(\d{1,19}),(\d{1,19})", text)
        return cls(*map(int, match.groups())) if match else cls()


class Cursors(msgspec.Struct):
    format: int
    labels: Cursor = msgspec.field(default_factory=Cursor)
    control: Cursor = msgspec.field(default_factory=Cursor)
    tally: Tally = msgspec.field(default_factory=Tally)
    commanded: int = 0
    """The timestamp of the latest command that was applied."""
    repeats_until: int = -1
    """A control topic that replaces another may be its mirror. Commands up to this timestamp are not applied again."""
    gaps: dict[str, tuple[int, int]] = {}
    """By kind of alarm: how many labels were known to be amiss, and how many were finished when that last rose."""

    def of(self, role: Role) -> Cursor:
        return self.labels if role == "labels" else self.control
