"""What a partition tells the others about labels. It goes with the partition's offset in the group, as metadata."""

import base64
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec
import numpy as np

from streambayes.transports.kafka.cursors import Place, Tally

ID_BYTES, CLAIM_BYTES = 600, 1500
"""As text and with the topics' names, they stay under the brokers' default `offset.metadata.max.bytes` of 4096."""
UNTOLD = "-"
"""In the place of the topic's id, where not even the marks fit."""

type Marks = dict[int, int]
"""An offset for each partition of the labels topic."""
type Held = tuple[int, str]
"""A checksum of a line's name, and an id that the line holds."""


@dataclass
class Bulletin:
    tally: Tally = field(default_factory=Tally)
    topic: str = ""
    """The id of the labels topic."""
    finished: Marks = field(default_factory=dict)
    """It has finished all the labels before these."""
    since: Marks = field(default_factory=dict)
    claimed: set[Place] = field(default_factory=set)
    """All the labels from `since` on for which it had a reading."""
    ids: list[Held] = field(default_factory=list)
    """A sample of those that it holds."""

    def has_finished(self, place: Place) -> bool:
        return place[1] < self.finished.get(place[0], 0)

    def covers(self, place: Place) -> bool:
        return place[1] >= self.since.get(place[0], 0)

    def forget_before(self, marks: Iterable[tuple[int, int]]) -> None:
        for number, offset in marks:
            self.since[number] = max(self.since.get(number, 0), offset)
        self.claimed = set(filter(self.covers, self.claimed))

    def text(self) -> str:
        """It first drops what does not fit: the last ids, and the oldest claims."""
        while len(ids := _packed(self.ids)) > ID_BYTES:
            del self.ids[len(self.ids) * 3 // 4 :]
        while len(claims := _packed([self.topic, self.finished, self.since, self._steps()])) > CLAIM_BYTES:
            if not self.claimed:  # The labels topic has hundreds of partitions.
                claims = _packed([UNTOLD, {}, {}, []])
                break
            ordered = sorted(self.claimed, key=lambda place: place[1] - self.finished.get(place[0], 0))
            self.forget_before((number, offset + 1) for number, offset, _ in ordered[: len(ordered) // 4 + 1])
        return ";".join([self.tally.text(), *(base64.b64encode(each).decode() for each in (ids, claims))])

    def _steps(self) -> list[int]:
        return np.diff(np.array(sorted(self.claimed), int).reshape(-1, 3), axis=0, prepend=0).T.ravel().tolist()

    @classmethod
    def parsed(cls, text: str) -> Bulletin:
        """Of a text that cannot be read, at most the tally."""
        tally = Tally.parsed(text)
        try:
            ids, claims = (zlib.decompress(base64.b64decode(each)) for each in text.split(";")[1:])
            topic, finished, since, steps = msgspec.msgpack.decode(claims, type=tuple[str, Marks, Marks, list[int]])
            claimed = set(map(tuple, np.array(steps, int).reshape(3, -1).T.cumsum(axis=0).tolist()))
            return cls(tally, topic, finished, since, claimed, msgspec.msgpack.decode(ids, type=list[Held]))
        except ValueError, zlib.error:
            return cls(tally)


def _packed(value: object) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(value))
