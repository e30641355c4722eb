"""Whatever becomes of the readings topic, and whichever flag is forgotten, each reading gets one answer."""

import json
import threading
from functools import partial

import pytest
from confluent_kafka import Producer
from kafka import TopicPartition
from kafka.structs import OffsetAndMetadata

from streambayes.transports.kafka import store
from tests.kafka.test_upgrade import put_back
from tests.kafka.tripwire import with_parts
from tests.kafka.verifier import stored_station
from tests.waiting import until


def readings(numbers):
    return [json.dumps({"id": n, "x": {"a": n % 7}, "y": n % 2}).encode() for n in numbers]


def answered(plant):
    return [each["id"] for each in plant.values(plant.topics.predictions)]


def served(plant, numbers, **topics):
    plant.given |= {role: f"{plant.given['name']}-{name}" for role, name in topics.items()}
    plant.create()
    plant.send(readings(numbers))
    plant.work()


def test_reset_and_export_need_only_the_name(each_plant, run, tmp_path):
    plant, name = each_plant, each_plant.given["name"]
    served(plant, range(200), readings_topic="gate", state_topic="kept", predictions_topic="out")
    status, out, _ = run("export", tmp_path / "model", "--json")
    written = {"line": "default", "file": str(tmp_path / "model"), "topic": f"{name}-gate", "offsets": {"0": 200}}
    assert (status, json.loads(out)) == (0, written)
    assert run("reset", "--keep-snapshot")[1] == "No partition needed that.\n"
    assert run("reset", "--line", "default")[0] == 0
    assert f"Give --readings-topic {name}-gate" in str(plant.refusal(readings_topic=None))
    assert f"Give --state-topic {name}-kept" in str(plant.refusal(state_topic=None))
    assert "does not exist" in run("reset", "--all", "--readings-topic", f"{name}-typo")[2]

    plant.admin.delete_groups([name])  # As when its offsets expire.
    assert "offset 200" in run("reset", "--all", "--state-topic", f"{name}-kept")[1]
    assert {each for each in plant.admin.list_topics() if each.startswith(name)} == set(plant.topics)


def test_a_state_of_format_one_is_matched_to_its_topic_by_the_groups_offsets(plant, run):
    plant.given["readings_topic"] = gate = plant.given["name"] + "-gate"
    put_back(plant)
    plant.admin.alter_group_offsets(plant.given["name"], {TopicPartition(gate, 0): OffsetAndMetadata(210, "", -1)})
    assert run("reset", "--keep-snapshot")[1] == "No partition needed that.\n"


def test_a_readings_topic_that_is_made_anew_under_a_running_worker(each_plant, run):
    """Its reader never sees the topic absent or short, as when both happen between two fetches."""
    plant, remake = each_plant, threading.Event()

    class Reader(plant.client.Reader):
        def read(self, seconds):
            if remake.is_set():
                remake.clear()
                self.close()
                plant.remake(plant.topics.readings)
                plant.send(readings(range(100, 300)))
                self.__init__(plant.settings())
                self.assign(plant.topics.readings, {0: 100})
                return until(partial(super().read, seconds))
            return super().read(seconds)

    plant.create()
    plant.send(readings(range(100)))
    worker = plant.thread(adapter=with_parts(plant.client, Reader=Reader), snapshot_seconds=1000)
    plant.drain()
    remake.set()
    assert "reset --keep-snapshot" in str(worker.outcome())
    plant.threads.pop()
    assert answered(plant) == list(range(100))
    assert run("reset", "--keep-snapshot")[0] == 0
    plant.work()
    assert answered(plant) == list(range(300))
    assert stored_station(plant, 0)[0].counters.readings == 300


def test_a_move_to_another_topic_and_back(plant, run):
    served(plant, range(50), readings_topic="first")
    first, second = plant.topics.readings, plant.given["name"] + "-second"
    assert f"reads {first}, not {second}" in str(plant.refusal(readings_topic=second))
    assert run("reset", "--keep-snapshot", "--readings-topic", second)[0] == 0
    served(plant, range(50, 60), readings_topic="second")
    assert run("reset", "--keep-snapshot", "--readings-topic", first)[0] == 0
    served(plant, range(60, 70), readings_topic="first")
    assert answered(plant) == list(range(70))


@pytest.mark.parametrize(("client", "skipped"), [("kafka-python", 0), ("confluent", 20)])
def test_a_mirror_goes_on_after_the_last_answered_reading(plant, run, client, skipped):
    served(plant, range(50))
    plant.given["client"] = client
    copied = list(plant.records(plant.topics.readings))[skipped:]
    plant.remake(plant.topics.readings)
    mirror = Producer(plant.quiet)
    for each in copied:
        mirror.produce(plant.topics.readings, each.value(), timestamp=each.timestamp()[1])
    assert mirror.flush(60) == 0
    assert f"offset {50 - skipped}." in run("reset", "--all")[1]


def test_a_reset_that_cannot_tell_what_was_answered_needs_the_flag(plant, run):
    served(plant, range(50))
    plant.send([b"scribble"], key=store.POSITION, topic=plant.topics.state)
    plant.admin.delete_groups([plant.given["name"]])
    status, _, error = run("reset", "--all")
    assert status == 1
    assert "up to 50 messages would be answered again. Give --from-beginning" in error
    assert "Up to 50 messages" in run("reset", "--all", "--from-beginning")[1]


def test_a_log_that_was_cut_back_is_not_answered_again(plant, run):
    served(plant, range(50))
    plant.send(store.position(80, {}).values(), key=store.POSITION, topic=plant.topics.state)
    assert "offset 50" in run("reset", "--all")[1]
