"""Simulated traffic, and the comparison of what a service committed with one uninterrupted run of a station."""

import json
import random
import threading
from collections import Counter, deque
from contextlib import closing, contextmanager
from itertools import count, islice, zip_longest

import msgspec

from streambayes.formats.state import pack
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

    def __init__(self, plant, partitions=1, **shape):
        plant.create(partitions)
        self.plant, self.sent = plant, 0
        self.streams = [traffic(number, ("spread", f"belt-{number}"), **shape) for number in range(partitions)]

    def __call__(self, messages):
        for number, stream in enumerate(self.streams):
            self.plant.send(islice(stream, messages), number, b"key-%d" % number)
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


def stored_station(plant, number, client="confluent"):
    """The last snapshot of a partition, and what stands beside it."""
    settings = plant.settings(client=client)
    adapter = client_of(settings)
    with closing(adapter.Admin(settings)) as admin, closing(adapter.Reader(settings)) as reader:
        partition, stored = Restorer(settings, ServiceSettings(), admin, reader).load(number)
    return partition.station, stored


def verify(plant, service=None, start=None, changes=None):
    """Call it once the workers have stopped cleanly. `changes` gives new settings by offset. Returns some counts."""
    plant.settle()
    totals = Counter()
    for number in plant.partitions(plant.topics.readings):
        station = Station(service or ServiceSettings(), start)
        letters, alarms = [], []
        expected = _answers(station, plant.records(plant.topics.readings, number), changes or {}, letters, alarms)
        found = ((each.key(), each.value()) for each in plant.records(plant.topics.predictions, number))
        for place, (answer, wanted) in enumerate(zip_longest(found, expected)):
            assert answer == wanted, f"answer {place} of partition {number} is {answer}, not {wanted}"
            totals["answers"] += 1

        found = (json.loads(each.value()) for each in plant.records(plant.topics.dead_letters, number))
        assert [(each["origin"]["offset"], each["cause"]) for each in found] == letters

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


def _answers(station, records, changes, letters, alarms):
    while batch := list(islice(records, 1 if changes else 997)):
        if batch[0].offset() in changes:
            station.reconfigure(changes[batch[0].offset()])
        handled = station.handle([record.value() for record in batch])
        letters += [(batch[each.source].offset(), each.cause) for each in handled.refusals]
        alarms += station.take_alarms()
        yield from zip([batch[source].key() for source in handled.sources], handled.answers, strict=True)
