"""Simulated traffic, and the comparison of what a service committed with one uninterrupted run of a station."""

import json
import math
import random
import threading
from bisect import bisect_right
from collections import Counter, defaultdict, deque
from contextlib import closing, contextmanager
from itertools import batched, count, groupby, islice, zip_longest

import msgspec
from confluent_kafka import TopicPartition

from streambayes.formats.state import pack
from streambayes.service.entries import entry_from
from streambayes.service.settings import ServiceSettings
from streambayes.service.station import Station
from streambayes.transports.kafka.clients.contract import client_of
from streambayes.transports.kafka.restore import Restorer

BAD = (
    b"not json",
    None,
    b"\xff\xfe",
    b'{"id": "stray", "y": "c0"}',
    b'{"id": "odd", "x": 3}',
    b'[1, {"x": {"f0": 1}}]',
)


def traffic(seed, lines=("belt",), features=4, classes=3, delay=40):
    """Endless messages: readings, most with a label that comes late, and now and then one that cannot be used."""
    chance, late, names = random.Random(seed), deque(), [f"f{n}" for n in range(features)]
    centres = [[chance.gauss(0, 1.5) for _ in names] for _ in range(classes)]
    for number in count():
        label, line, draw = chance.randrange(classes), chance.choice(lines), chance.random()
        x = {name: round(chance.gauss(centre), 3) for name, centre in zip(names, centres[label], strict=True)}
        reading = {"id": f"{seed}-{number}", "line": line, "x": x}
        if draw < 0.1:
            reading["y"] = f"c{label}"
        elif draw < 0.8:
            late.append({"id": reading["id"], "line": line, "y": f"c{label}"})
        yield msgspec.json.encode(reading)
        if len(late) > delay:
            yield msgspec.json.encode(late.popleft())
        if draw > 0.995:
            yield chance.choice(BAD)


def wide(seed, labelled=False, sensors=500, classes=7):
    """Endless readings of a line with a large model. Those with no label lack half their sensors, so they are slow."""
    chance = random.Random(seed)
    for number in count():
        present = range(sensors) if labelled else sorted(chance.sample(range(sensors), sensors // 2))
        x = {f"s{n}": round(chance.gauss(number % classes), 1) for n in present}
        label = {"y": f"c{number % classes}", "predict": False} if labelled else {}
        yield msgspec.json.encode({"line": "wide", "x": x} | label)


class Feeder:
    """Gives each partition its own traffic: a line of its own, and its share of one that is spread over all."""

    def __init__(self, plant, partitions=1, apart=0, **shape):
        """Of the late labels, the share `apart` goes to the labels topic, with no line. `labels` lists those."""
        plant.create(partitions)
        self.plant, self.sent, self.labels = plant, 0, []
        self._apart, self._chance = apart, random.Random(0)
        self.streams = [traffic(number, ("spread", f"belt-{number}"), **shape) for number in range(partitions)]

    def __call__(self, messages):
        for number, stream in enumerate(self.streams):
            own, apart = [], []
            for message in islice(stream, messages):
                is_late = message and message.startswith(b'{"id":"') and b'"x"' not in message
                (apart if is_late and self._chance.random() < self._apart else own).append(message)
            self.plant.send(own, number, b"key-%d" % number)
            labels = [{"id": each["id"], "y": each["y"]} for each in map(json.loads, apart)]
            self.plant.send(map(msgspec.json.encode, labels), topic=self.plant.topics.labels)
            self.labels += [(each["id"], each["y"]) for each in labels]
            self.sent += messages


@contextmanager
def flowing(feed, messages=20):
    """Feeds about twenty times a second."""
    done = threading.Event()

    def send():
        while not done.wait(0.05):
            feed(messages)

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


class JournalTap(threading.Thread):
    """Follows the state topic, to see each entry of the journals before a snapshot deletes it."""

    def __init__(self, plant):
        super().__init__(daemon=True)
        self._plant, self._chunks, self._ends = plant, defaultdict(dict), None
        self.start()

    def run(self):
        topic = self._plant.topics.state
        with closing(self._plant.consumer({"enable.partition.eof": True, "fetch.wait.max.ms": 100})) as consumer:
            reached = dict.fromkeys(self._plant.partitions(topic), 0)
            consumer.assign([TopicPartition(topic, number, -2) for number in reached])
            while self._ends is None or any(reached[number] < end for number, end in self._ends.items()):
                for record in consumer.consume(1000, 0.2):
                    if record.error() is None or record.error().name() == "_PARTITION_EOF":
                        reached[record.partition()] = record.offset()
                    if record.error() is None and record.key().startswith(b"journal/") and record.value():
                        place = tuple(map(int, record.key().split(b"/")[1:]))
                        chunks = self._chunks[record.partition()]
                        assert chunks.setdefault(place, record.value()) == record.value()

    def entries(self, number):
        """Each as its offset, the entry and its model. Call it once the workers have stopped."""
        self._ends = self._plant.ends(self._plant.topics.state)
        self.join(120)
        assert not self.is_alive()
        whole = defaultdict(bytes)
        for (entry, _), chunk in sorted(self._chunks[number].items()):
            whole[entry] += chunk
        assert list(whole) == list(range(len(whole)))
        return list(map(entry_from, whole.values()))

    def labels(self):
        """The id and class of each label that any partition took."""
        numbers = self._plant.partitions(self._plant.topics.state)
        return [
            (each.id, each.y) for number in numbers for _, entry, _ in self.entries(number) for each in entry.labels
        ]


def stored_station(plant, number, client="confluent"):
    """The last snapshot of a partition, and what stands beside it."""
    settings = plant.settings(client=client)
    adapter = client_of(settings)
    with closing(adapter.Admin(settings)) as admin, closing(adapter.Reader(settings)) as reader:
        partition, stored = Restorer(settings, ServiceSettings(), admin, reader).load(number)
    return partition.station, stored


def verify(plant, service=None, start=None, changes=None, journal=None):
    """Call it once the workers have stopped cleanly. `changes` gives new settings by offset. Returns some counts.

    `journal` is a `JournalTap`, for a service that had labels or commands on their own topics.
    """
    plant.settle()
    totals = Counter()
    for number in plant.partitions(plant.topics.readings):
        station = Station(service or ServiceSettings(), start)
        letters, alarms = [], []
        entries = deque(journal.entries(number) if journal else ())
        readings = plant.records(plant.topics.readings, number)
        expected = _answers(station, readings, changes or {}, entries, letters, alarms)
        found = ((each.key(), each.value()) for each in plant.records(plant.topics.predictions, number))
        for place, (answer, wanted) in enumerate(zip_longest(found, expected)):
            assert answer == wanted, f"answer {place} of partition {number} is {answer}, not {wanted}"
            totals["answers"] += 1

        found = (json.loads(each.value()) for each in plant.records(plant.topics.dead_letters, number))
        places = (
            (each["origin"]["offset"] if each["origin"]["topic"] == plant.topics.readings else None, each["cause"])
            for each in found
        )
        assert list(places) == letters

        reports = [json.loads(each.value()) for each in plant.records(plant.topics.metrics, number)]
        for name, line in station.lines.items():
            own = [each for each in reports if each["line"] == name]
            scores = json.loads(json.dumps(line.scores()))
            last = [each for each in own if each["type"] == "scores"][-1]
            assert _without(last, _SHARED | _HEAD).items() <= scores.items(), name
            assert "accuracy" in last
            raised = [_without(each, {"type", "partition", "time"}) for each in own if each["type"] == "alarm"]
            assert raised == [each for each in alarms if each["line"] == name]

        restored, stored = stored_station(plant, number)
        assert stored.snapshot.offset == stored.position.offset
        assert restored.counts() == station.counts()
        assert restored.scores() == station.scores()
        for name, line in station.lines.items():
            assert pack("model", restored.lines[name].model.state()) == pack("model", line.model.state()), name
        totals.update(readings=station.counters.readings, dead_letters=len(letters), alarms=len(alarms))
    return totals


_HEAD = {"type", "partition", "offset", "line"}
_SHARED = {"waiting", "evicted"}
"""Another line's traffic can change these after a line's last report."""


def _without(record, names):
    return {name: value for name, value in record.items() if name not in names}


def _answers(station, records, changes, entries, letters, alarms):
    def apply_entries(offset):
        while entries and entries[0][0] <= offset:
            _, entry, model = entries.popleft()
            letters.extend((None, cause) for cause in [*entry.refusals, *station.apply(entry, model).causes.values()])
            alarms.extend(station.take_alarms())

    stops = sorted([*changes, *(offset for offset, *_ in entries)])
    for _, stretch in groupby(records, lambda record: bisect_right(stops, record.offset())):
        for batch in batched(stretch, 997, strict=False):
            apply_entries(batch[0].offset())
            if batch[0].offset() in changes:
                station.reconfigure(changes[batch[0].offset()])
            handled = station.handle([record.value() for record in batch])
            letters += [(batch[each.source].offset(), each.cause) for each in handled.refusals]
            alarms += station.take_alarms()
            yield from zip([batch[source].key() for source in handled.sources], handled.answers, strict=True)
    apply_entries(math.inf)
