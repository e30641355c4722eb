"""Odd and excessive input, through the worker: it goes to the dead letters, and the stream goes on."""

import json
from collections import Counter

from kafka.admin import ConfigResource

from streambayes.formats.messages import DEEPEST
from streambayes.line.intake import limits
from streambayes.service.settings import ServiceSettings
from streambayes.transports.kafka.outputs import LARGEST_KEY, MOST_RECORDS
from tests.kafka.verifier import stored_station, verify
from tests.waiting import until

GOOD = b'{"id": "good", "line": "sound", "x": {"tail": 11}, "y": "bass"}'


def encoded(messages):
    return [json.dumps(message).encode() for message in messages]


def test_odd_messages(each_plant):
    plant, service = each_plant, ServiceSettings(max_message_bytes=5000, fallback="reject")
    plant.create()
    deep = b'{"id": 1, "x": {"tail": 1}, "z": ' + b"[" * (DEEPEST + 1) + b"]" * (DEEPEST + 1) + b"}"
    large = b'{"id": 2, "x": {"tail": 1}' + b" " * 900_000 + b"}"
    plant.send([None, b"", deep, large, b"\x00\x00\x00\x00\x07" + GOOD], key=b"\xff key")
    plant.work(service)
    letters = plant.values(plant.topics.dead_letters)
    assert [letter["origin"] for letter in letters] == [
        {"topic": plant.topics.readings, "partition": 0, "offset": offset} for offset in range(4)
    ]
    assert letters[-1]["truncated"]
    assert plant.values(plant.topics.predictions)[-1]["id"] == "good"
    verify(plant, service)


def test_a_huge_key_beside_a_huge_answer(plant):
    plant.create()
    array = [{"id": "x" * 100, "x": {"a": n % 7}, "y": n % 40} for n in range(2000)]
    plant.send(encoded([array]), key=b"k" * 600_000)
    plant.work(ServiceSettings(model="gaussian"))
    records = list(plant.records(plant.topics.predictions))
    assert len(records) > 1
    assert sum(len(json.loads(record.value())) for record in records) == 2000
    assert {record.key() for record in records} == {b"k" * LARGEST_KEY}


def test_dead_letters_do_not_multiply_a_huge_key(plant):
    plant.create()
    plant.send([b"[" + b"1," * 499 + b"1]"], key=b"k" * 60_000)
    plant.work()
    assert [letter.key() for letter in plant.read(plant.topics.dead_letters)[0]] == [b"k" * 256] * 500


def test_a_flood_of_dead_letters_is_committed_in_bounded_transactions(plant):
    plant.create()
    flood = b"[" + b"1000000000000000000000000," * 9999 + b"1]"
    plant.send([flood] * 6 + [GOOD])
    plant.work(client="confluent")
    letters = plant.read(plant.topics.dead_letters)[0]
    markers_before = Counter(letter.offset() - place for place, letter in enumerate(letters))
    assert len(letters) == 60_000
    assert max(markers_before.values()) < 2 * MOST_RECORDS


def test_something_new_in_every_message_cannot_exhaust_the_worker(plant):
    service = ServiceSettings(model="gaussian", max_lines=20, memory_mib=16, waiting_mib=1)
    plant.create()
    plant.send([GOOD])
    plant.send(encoded({"line": "classes", "x": {"a": n}, "y": f"class {n}"} for n in range(2 * limits.CLASSES)))
    plant.send(encoded({"line": "waits", "id": n, "x": {"a": n}} for n in range(10_000)))
    plant.send(encoded({"line": f"line {n}", "x": {"a": 1}, "y": 1} for n in range(1000)))
    plant.send(
        encoded({"line": "classes", "x": {f"feature {n}": 1}, "y": "class 0"} for n in range(2 * limits.FEATURES))
    )
    plant.send([GOOD])
    plant.work(service, client="confluent")
    station, stored = stored_station(plant, 0)
    assert len(station.lines) == 20
    assert len(station.lines["classes"].model.classes) <= limits.CLASSES
    assert 0 < len(station.waiting) < 10_000
    assert sum(map(len, stored.parts.values())) < 17 << 20
    assert plant.values(plant.topics.predictions)[-1]["prediction"] == "bass"
    assert verify(plant, service)["dead_letters"] > limits.CLASSES + limits.FEATURES + 980


def test_new_categories_in_every_message(plant):
    service = ServiceSettings(model="categorical", keep=("tag",))  # Or it would be set aside as an id.
    plant.create()
    plant.send(encoded({"x": {"tag": f"tag {n}"}, "y": n % 2} for n in range(limits.CATEGORIES + 100)))
    plant.work(service, client="confluent")
    assert verify(plant, service)["dead_letters"] == 100


def test_a_state_topic_that_takes_only_small_messages(plant):
    plant.create()
    small = ConfigResource("topic", plant.topics.state, {"max.message.bytes": "200"})
    plant.admin.alter_configs([small])
    until(lambda: "200" in str(plant.admin.describe_configs([small])))
    assert "max.message.bytes" in str(plant.refusal())
