"""Gives labels and commands their places among the readings of one worker's partitions. There is no I/O here.

Every partition sees every label and command. The rules:

- A label is offered to a partition when that has come to readings of the label's time, or has read all that was there
  when the label was fetched. So a worker that is behind keeps the order in which things happened.
- The partition that holds the id takes the label. The others keep trying, since the reading may yet come. They give up
  once they have read all that was there, and have waited a little longer. Partition 0 is the last to give up, and
  writes the dead letter.
- Where ids repeat between partitions, a label is taken only by a worker that can see all the readings it may mean.
- A command comes after the readings and labels that were there when it was given, and before later labels.
- What a partition takes goes into its journal, in the transaction that also moves its cursors.
"""

import math
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from operator import attrgetter
from typing import NamedTuple

import msgspec

from streambayes.formats.messages import Message, Refused
from streambayes.line.intake.values import shown
from streambayes.service.commands import Report, report
from streambayes.service.entries import Entry
from streambayes.service.labels import holders
from streambayes.transports.kafka.clients.contract import Fetched
from streambayes.transports.kafka.cursors import Place, Role
from streambayes.transports.kafka.orders import Order
from streambayes.transports.kafka.partition import Partition
from streambayes.transports.kafka.peers import Peers

WINDOW = 50_000
"""No more labels are fetched while this many are not finished."""
SLACK_MS = 100
"""How far the readings may run ahead of a label. It saves a pause for each one."""
RETRY_SECONDS, RETRY_SHARE, CROWDED_SHARE = 0.1, 0.05, 0.5
"""Labels are tried again this often, in at most this share of the time. It is larger while the window is full."""


@dataclass(slots=True, eq=False)
class Item:
    """A label, a seed, a command, a part of a model, or something that could not be read."""

    role: Role
    place: Place
    key: bytes | None
    data: bytes
    content: Message | Order | Refused | None
    time: int
    """Its timestamp, or that of an earlier record of its partition if that is later."""
    fence: Mapping[int, int]
    """The ends of the readings' partitions when it was fetched."""
    open: set[int]
    """The partitions of this worker that have not finished it."""
    everywhere: bool
    """Whether those were all the partitions, so that this worker can tell if nobody takes it."""
    parts: Sequence[Item] = ()

    @property
    def is_label(self) -> bool:
        return isinstance(self.content, Message) and self.content.x is None

    def is_due(self, partition: Partition, offset: int) -> bool:
        """A label follows the readings of its own millisecond, and a seed goes before them."""
        return partition.time >= self.time + self.is_label or offset >= self.fence[partition.number]

    def precedes(self, order: Order) -> bool:
        return self.place[1] < order.after_labels.get(self.place[0], 0)


class Outcome(NamedTuple):
    """What one entry gives to the dead letters and to the metrics topic."""

    partition: Partition
    offset: int
    refused: list[tuple[Item, str]]
    report: Report | None = None


@dataclass(slots=True)
class _Lane:
    """One partition's unfinished items."""

    partition: Partition
    coming: deque[Item] = field(default_factory=deque)
    tried: dict[Item, float] = field(default_factory=dict)
    """With the time at which to give up."""
    tried_ids: dict[object, list[Item]] = field(default_factory=dict)
    orders: deque[Item] = field(default_factory=deque)
    retried: float = -math.inf
    retry_seconds: float = 0.0

    def miss(self, item: Item, deadline: float) -> None:
        self.tried[item] = deadline
        self.tried_ids.setdefault(_label(item).id, []).append(item)

    def take_tried(self, ids: Iterable[object] | None) -> dict[Item, float]:
        """Those with these ids, or all."""
        if ids is None:
            tried, self.tried, self.tried_ids = self.tried, {}, {}
            return tried
        return {item: self.tried.pop(item) for id in ids for item in self.tried_ids.pop(id, ())}


class Router:
    """`patience` is how long a label waits for its reading, in seconds."""

    def __init__(
        self,
        partitions: Sequence[Partition],
        peers: Peers,
        patience: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.items: dict[Item, None] = {}
        """Those that some partition has not finished."""
        self.labels_read: dict[int, int] = {}
        """For each partition of the labels topic, the offset up to which its items have been added."""
        self.changed: set[int] = set()
        """The partitions whose cursors have moved. The caller empties it."""
        self.outcomes: list[Outcome] = []
        """The caller empties it."""
        self._lanes = {partition.number: _Lane(partition) for partition in partitions}
        self._peers, self._patience, self._clock = peers, patience, clock

    def wants_labels(self) -> bool:
        """A full window must not keep a command, and the labels behind it, from the labels that it waits for."""
        stuck = (lane for lane in self._lanes.values() if lane.coming and _is_held_back(lane, lane.coming[0]))
        return not self._is_full() or not all(self._has_labels(_order(lane)) for lane in stuck)

    def add(self, items: Sequence[Item]) -> None:
        self.items |= dict.fromkeys(item for item in items if item.open)
        for number, lane in self._lanes.items():
            own = [item for item in items if number in item.open and item.content is not None]
            lane.orders += (item for item in own if isinstance(item.content, Order))
            if others := [item for item in own if not isinstance(item.content, Order)]:
                lane.coming = deque(sorted(chain(lane.coming, others), key=attrgetter("time")))

    def interleave(self, partition: Partition, batch: Fetched, start: int) -> int:
        """Applies what is due before a batch's record, and gives the index at which to ask again."""
        lane, count = self._lanes[partition.number], len(batch.offsets)
        if start == count:
            return count
        partition.time = batch.timestamp(start)
        self._advance(lane, batch.offsets[start])
        if lane.orders and (mark := _order(lane).after_readings[partition.number]) > batch.offsets[start]:
            count = bisect_left(batch.offsets, mark, start)
        if lane.coming and not _is_held_back(lane, first := lane.coming[0]):
            latest = first.time + SLACK_MS * first.is_label
            return next((index for index in range(start + 1, count) if batch.timestamp(index) >= latest), count)
        return count

    def advance(self) -> None:
        """Applies what is due where the partitions now stand."""
        for lane in self._lanes.values():
            self._advance(lane, lane.partition.offset)

    def finish(self, item: Item, numbers: Sequence[int]) -> None:
        for number in numbers:
            item.open.remove(number)
            self._lanes[number].partition.cursors.tally.finished += item.is_label
        self.changed.update(numbers)
        if not item.open:
            self.items.pop(item, None)

    def _has_labels(self, order: Order) -> bool:
        return all(self.labels_read.get(number, end) >= end for number, end in order.after_labels.items())

    def _advance(self, lane: _Lane, offset: int) -> None:
        partition, number = lane.partition, lane.partition.number
        while lane.orders and offset >= (order := _order(lane)).after_readings[number] and self._has_labels(order):
            before = [item for item in lane.coming if item.precedes(order)]
            lane.coming = deque(item for item in lane.coming if not item.precedes(order))
            self._offer(lane, before, offset, retry=True, hurry=True)
            self._command(lane.partition, lane.orders.popleft(), order)
        due = []
        while lane.coming and not _is_held_back(lane, item := lane.coming[0]):
            if number in item.open and not item.is_due(partition, offset):
                break
            due.append(lane.coming.popleft())
        if (retry := self._is_retry_due(lane)) or due:
            self._offer(lane, due, offset, retry)

    def _offer(self, lane: _Lane, items: list[Item], offset: int, retry: bool, hurry: bool = False) -> None:
        """With `retry`, all that were tried before go first. With `hurry`, none waits for another partition."""
        began, partition, number = self._clock(), lane.partition, lane.partition.number
        crowded = set(islice(lane.tried, len(lane.tried) // 2 + 1)) if retry and self._is_full() else set()
        hurry = hurry or self._is_full()
        deadlines = lane.take_tried(None) if retry else {}
        found = self._holders(partition, [item for item in chain(deadlines, items) if number in item.open])
        if earlier := lane.take_tried({_label(item).id for item in found}):  # A later label corrects an earlier one.
            deadlines |= earlier
            found |= self._holders(partition, list(earlier))
        meant = {item: (lines[0][1], str(_label(item).id), bool(_label(item).line)) for item, lines in found.items()}
        repeated = self._peers.repeated(partition, meant.values())
        claimed = self._peers.claimed() if retry else set()
        postponed: set[object] = set()
        taken: list[tuple[Item, Message]] = []
        refused: list[tuple[Item, str]] = []
        for item in chain(deadlines, items):
            if number not in item.open:
                continue
            if not item.is_label:
                self.finish(item, [number])
                if isinstance(item.content, Message):
                    taken.append((item, item.content))
                elif number == 0:
                    refused.append((item, str(item.content)))
            elif item in deadlines and item.place in claimed:
                self.finish(item, list(item.open))
            elif lines := found.get(item):
                label = _label(item)
                unsure = meant[item] in repeated and not self._is_seen(item, lane)
                if not hurry and (label.id in postponed or (unsure and self._peers.are_all_here)):
                    postponed.add(label.id)
                    lane.miss(item, math.inf)
                    continue
                self.finish(item, list(item.open))
                if not item.everywhere:
                    self._peers.claim(number, item.place)
                if len(lines) > 1 or unsure:
                    refused.append((item, _ambiguous(label, lines)))
                else:
                    partition.cursors.tally.taken += 1
                    taken.append((item, msgspec.structs.replace(label, line=lines[0][1])))
            else:
                deadline = self._deadline(item, partition, offset, deadlines, item in crowded)
                unclaimed = None if began < deadline else number == 0 and self._is_unclaimed(item, item in crowded)
                if unclaimed is None:
                    lane.miss(item, deadline)
                    continue
                self.finish(item, [number])
                if unclaimed:
                    self._give_up(partition, item, taken, refused)
        if retry:
            lane.retried, lane.retry_seconds = began, self._clock() - began
        self._teach(partition, taken, refused)

    def _is_full(self) -> bool:
        return len(self.items) >= WINDOW

    def _is_retry_due(self, lane: _Lane) -> bool:
        share = (CROWDED_SHARE if self._is_full() else RETRY_SHARE) / len(self._lanes)
        return bool(lane.tried) and self._clock() >= lane.retried + max(RETRY_SECONDS, lane.retry_seconds / share)

    def _is_seen(self, item: Item, lane: _Lane) -> bool:
        """Whether this worker has all the readings that a label may mean."""
        others = (self._lanes[number].partition for number in item.open if self._lanes[number] is not lane)
        return self._peers.are_all_here and all(item.is_due(each, each.offset) for each in others)

    def _is_unclaimed(self, item: Item, crowded: bool) -> bool | None:
        """For partition 0: whether nobody had a label's reading. `None` while it waits for the others."""
        if len(item.open) > 1:
            return None
        verdict = item.everywhere or self._peers.verdict(item.place)
        return bool(verdict) if crowded else verdict

    def _holders(self, partition: Partition, items: list[Item]) -> dict[Item, list[tuple[int, str]]]:
        """For each label whose reading is in this partition, all the partitions and lines that hold its id."""

        def held(where: Partition, items: list[Item]) -> Iterator[tuple[Item, list[tuple[int, str]]]]:
            for item, lines in zip(items, holders(where.station.registry, list(map(_label, items))), strict=True):
                if lines:
                    yield item, [(where.number, line) for line in lines]

        found = dict(held(partition, [item for item in items if item.is_label]))
        for other in self._lanes.values() if found else ():
            if other.partition is not partition:
                for item, lines in held(other.partition, list(found)):
                    found[item] += lines
        return found

    def _deadline(
        self, item: Item, partition: Partition, offset: int, deadlines: Mapping[Item, float], crowded: bool
    ) -> float:
        """The wait begins when all that was there has been read. It is cut short where newer labels need the room.

        Before that, only a label that may be another worker's is given up, and only if it has a timestamp.
        """
        caught_up = offset >= item.fence[partition.number]
        passed = not item.everywhere and 0 < item.time <= partition.time - 1000 * self._patience
        if crowded and (caught_up or passed):
            return -math.inf
        return min(deadlines.get(item, math.inf), self._clock() + self._patience) if caught_up else math.inf

    def _give_up(
        self, partition: Partition, item: Item, taken: list[tuple[Item, Message]], refused: list[tuple[Item, str]]
    ) -> None:
        """Where only one line can have been meant, that line refuses the label: it counts it, and knows more causes."""
        label, lines = _label(item), partition.station.lines
        meant = next(iter(lines)) if label.line is None and len(lines) == 1 else label.line
        if self._peers.count == 1 and meant in lines:
            taken.append((item, msgspec.structs.replace(label, line=meant)))
        else:
            refused.append((item, _unknown(label)))

    def _teach(self, partition: Partition, taken: list[tuple[Item, Message]], refused: list[tuple[Item, str]]) -> None:
        if taken or refused:
            causes = partition.apply(Entry([label for _, label in taken], [cause for _, cause in refused])).causes
            refused += [(taken[place][0], cause) for place, cause in causes.items()]
            self.outcomes.append(Outcome(partition, partition.offset, refused))

    def _command(self, partition: Partition, item: Item, order: Order) -> None:
        cursors = partition.cursors
        for each in (*item.parts, item):
            if partition.number in each.open:
                self.finish(each, [partition.number])
        cursors.commanded = max(cursors.commanded, order.time)
        done: Report | None
        if 0 < order.time <= cursors.repeats_until:
            done = report(order, "skipped", "It is no newer than the last command of the earlier control topic.")
        elif order.partition in (None, partition.number):
            done = partition.apply(Entry(command=order.plain()), b"".join(part.data for part in item.parts)).report
        else:
            done = report(order, "skipped", f"It is for partition {order.partition}.")
        self.outcomes.append(Outcome(partition, partition.offset, [], done))


def _order(lane: _Lane) -> Order:
    return lane.orders[0].content  # type: ignore[return-value]


def _label(item: Item) -> Message:
    return item.content  # type: ignore[return-value]


def _is_held_back(lane: _Lane, item: Item) -> bool:
    return bool(lane.orders) and item.role == "labels" and not item.precedes(_order(lane))


def _ambiguous(label: Message, lines: list[tuple[int, str]]) -> str:
    where = " and ".join(f"the line {shown(line)} in partition {number}" for number, line in sorted(lines)[:2])
    cause = f"{len(lines)} readings have the id {shown(label.id)}, in {where}"
    if len(lines) == 1:
        cause = f"{where} has the id {shown(label.id)}, but its ids repeat in another partition"
    remedy = "Send it again with its line, or give" if label.line is None else "Give"
    return f"{cause}, so the label is not used. {remedy} the items ids that differ"


def _unknown(label: Message) -> str:
    where = "" if label.line is None else f" on the line {shown(label.line)}"
    return (
        f"no reading with the id {shown(label.id)} is waiting for a label{where}. Likely causes: the id or the line is "
        f"written otherwise, the reading was refused or not sampled, it left to make room (raise --waiting-mib), or it "
        f"has not come yet (raise --early-label-seconds)"
    )
