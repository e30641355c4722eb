"""What one worker knows of all the partitions, its own and the others', from their bulletins. There is no I/O here.

- A partition lists the labels that it claims. So the others stop waiting for those readings, and partition 0 can tell
  that nobody had a label's reading.
- A partition shows a sample of its ids, with those of the others' samples that it holds too. So both sides learn that
  ids repeat between their lines, as they do where each belt counts its own items.
"""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, islice

from streambayes.transports.kafka.bulletins import UNTOLD, Bulletin, Held, Marks
from streambayes.transports.kafka.clients.contract import GroupOffset
from streambayes.transports.kafka.cursors import Place, Tally
from streambayes.transports.kafka.partition import Partition

EVIDENCE = 3
"""Shared ids that show a line's ids to repeat. One may be a scanner's word for no code."""
SAMPLED_LINES, LONGEST_ID = 8, 64


class Peers:
    """`count` is the number of partitions. `topic` is the labels topic's id."""

    def __init__(self, partitions: Sequence[Partition], count: int, topic: str) -> None:
        self.count, self._topic = count, topic
        self.bulletins: dict[int, Bulletin] = {}
        self.offsets: dict[int, int] = {}
        """How far the partitions had read when last heard of."""
        self._own = {each.number: each for each in partitions}
        self._ahead: dict[int, tuple[int, dict[str, int]]] = {}
        self._echoes: dict[int, list[Held]] = {number: [] for number in self._own}
        self._turns = Counter[int]()

    @property
    def are_all_here(self) -> bool:
        return len(self._own) == self.count

    def resume(self, committed: Mapping[int, GroupOffset]) -> None:
        """This worker's partitions go on with their last bulletins, where those match their state."""
        self.hear(committed)
        for number, partition in self._own.items():
            last, cursors = Bulletin.parsed(committed.get(number, GroupOffset(0)).tally), partition.cursors
            if (last.topic, last.tally) != (self._topic, cursors.tally):
                last = Bulletin(topic=self._topic, since=dict(cursors.labels.next))
            self.bulletins[number], last.tally = last, cursors.tally

    def hear(self, committed: Mapping[int, GroupOffset]) -> None:
        for number in (committed.keys() - self._own.keys()) & set(range(self.count)):
            self.bulletins[number] = Bulletin.parsed(committed[number].tally)
            self.offsets[number] = committed[number].offset
        self.offsets |= {number: each.offset for number, each in self._own.items()}
        self._ahead = {number: each for number, each in self._ahead.items() if self.offsets.get(number, 0) < each[0]}

    def publish(self, partition: Partition) -> None:
        """Gives the partition the text for its next commit."""
        number, waiting, own = partition.number, partition.station.waiting, self.bulletins[partition.number]
        if self.count == 1:
            return
        lines = list(partition.station.lines)
        turn = self._turns[number] = (self._turns[number] + SAMPLED_LINES) % max(1, len(lines))
        sample = [
            (line, id) for line in (lines[turn:] + lines)[:SAMPLED_LINES] for id in waiting.sample(line, EVIDENCE)
        ]
        ids = chain(self._echoes[number], ((_checksum(line), id) for line, id in sample if len(id) <= LONGEST_ID))
        own.ids = list(dict.fromkeys(ids))
        if (first := self.bulletins.get(0)) and first.topic == self._topic:
            own.forget_before(first.finished.items())
        partition.bulletin = own.text()

    def tallies(self) -> list[Tally]:
        """Of all the partitions, or of none."""
        known = {number: each.tally for number, each in self.bulletins.items()}
        return [*known.values()] if len(known) == self.count else []

    def note_finished(self, number: int, read: Marks, pending: Iterable[Place]) -> None:
        finished = self.bulletins[number].finished = dict(read)
        for source, offset, _ in pending:
            finished[source] = min(finished[source], offset)

    def claim(self, number: int, place: Place) -> None:
        self.bulletins[number].claimed.add(place)

    def claimed(self) -> set[Place]:
        return set().union(*(each.claimed for each in self.bulletins.values() if each.topic == self._topic))

    def verdict(self, place: Place) -> bool | None:
        """For partition 0: whether all the others are known to have given up on a label. `None` if it is too early."""
        others = [self.bulletins.get(number, Bulletin()) for number in range(1, self.count)]
        heard = [each for each in others if each.topic in (self._topic, UNTOLD)]
        if any(each.topic == UNTOLD or place in each.claimed or not each.covers(place) for each in heard):
            return False
        return sum(each.has_finished(place) for each in heard) == len(others) or None

    def look_ahead(self, number: int, end: int, readings: Iterable[tuple[str, str]]) -> None:
        """The lines and ids that a partition has yet to read before `end`. They stand in for its sample until then."""
        self._ahead[number] = end, {id: _checksum(line) for line, id in readings}

    def echo(self) -> set[int]:
        """Adds the ids that are shared to the samples, and gives the partitions that have news.

        Not those that a line shares with itself: a gateway may have sent a few readings twice.
        """
        before, self._echoes = self._echoes, {}
        for number, partition in self._own.items():
            by_line = [
                [(_checksum(line), id) for id in sorted(ids) if ids[id] != {_checksum(line)}][:EVIDENCE]
                for line, ids in sorted(self._shared(partition, None).items())
            ]
            self._echoes[number] = [*chain(*sorted(by_line, key=len, reverse=True)[:SAMPLED_LINES])]
        return {number for number in before if before[number] != self._echoes[number]}

    def repeated(self, partition: Partition, labels: Collection[tuple[str, str, bool]]) -> set[tuple[str, str, bool]]:
        """Those that another partition may have a reading for too.

        Each is the line that holds a label's id here, that id, and whether the label names the line.
        """
        if self.count == 1 or not labels:
            return set()
        shared = self._shared(partition, {line for line, *_ in labels})
        ahead = [ids for number, (_, ids) in self._ahead.items() if number != partition.number]

        def is_repeated(line: str, id: str, named: bool) -> bool:
            own = _checksum(line)
            ids = [each for each, lines in shared.get(line, {}).items() if not named or own in lines]
            coming = [each[id] for each in ahead if id in each]
            return len(ids) >= EVIDENCE or id in ids or (own in coming if named else bool(coming))

        return {label for label in labels if is_repeated(*label)}

    def _shared(self, partition: Partition, lines: set[str] | None) -> dict[str, dict[str, set[int]]]:
        """For each of these lines, the ids that it holds of the others' samples, each with their lines' checksums."""
        sampled: dict[str, set[int]] = {}
        for number in set(range(self.count)) - {partition.number}:
            ahead = islice(self._ahead[number][1].items(), SAMPLED_LINES * EVIDENCE) if number in self._ahead else ()
            shown = self.bulletins[number].ids if number in self.bulletins else []
            for checksum, id in chain(shown, ((checksum, id) for id, checksum in ahead)):
                sampled.setdefault(id, set()).add(checksum)
        shared: dict[str, dict[str, set[int]]] = {}
        for id, holders in partition.station.waiting.holders(set(sampled), lines).items():
            for line in holders:
                shared.setdefault(line, {})[id] = sampled[id]
        return shared


def _checksum(line: str) -> int:
    return zlib.crc32(line.encode())
