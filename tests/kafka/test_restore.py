"""Restoring from the state topic, and stopping with advice where that cannot be done."""

import json
from contextlib import closing
from itertools import islice

import pytest
from confluent_kafka import Producer
from kafka import KafkaConsumer, TopicPartition
from kafka.admin import ConfigResource
from kafka.record import MemoryRecords
from kafka.structs import OffsetAndMetadata

from streambayes.errors import InputError
from streambayes.formats.model_file import model_bytes
from streambayes.service.commands import Command
from streambayes.service.settings import ServiceSettings
from streambayes.transports.kafka import store
from streambayes.transports.kafka.clients.contract import Records
from streambayes.transports.kafka.maintenance import export, stopped_service
from streambayes.transports.kafka.sending import send
from streambayes.transports.kafka.topics import STATE_CONFIG
from tests.kafka.plant import CLIENTS
from tests.kafka.verifier import Feeder, stored_station, traffic, verify
from tests.waiting import until


@pytest.fixture
def feed(plant):
    """A service that has answered 300 messages and stopped."""
    feeder = Feeder(plant)
    feeder(300)
    plant.work()
    return feeder


def configure(plant, topic, config):
    plant.admin.alter_configs([ConfigResource("topic", topic, config)])


def stops(plant, advice, service=None):
    before = sum(plant.ends(plant.topics.predictions).values())
    error = plant.refusal(service)
    assert isinstance(error, InputError)
    assert advice in str(error)
    assert sum(plant.ends(plant.topics.predictions).values()) == before


def reset(plant, change, *arguments):
    with stopped_service(plant.settings(), ServiceSettings(), {}) as service:
        return getattr(service, change)(*arguments)


def answered_once(plant):
    ids = [each["id"] for each in plant.values(plant.topics.predictions) if "proba" in each and each["id"] != "odd"]
    assert len(ids) == len(set(ids))
    return len(ids)


def has_empty_marker(plant):
    """Reads the raw batches, since consumers hide markers."""

    at, seen = TopicPartition(plant.topics.state, 0), []
    with KafkaConsumer(bootstrap_servers=plant.address, fetch_max_wait_ms=50) as consumer:
        consumer.assign([at])
        consumer.seek(at, 0)
        parse = consumer._fetcher._parse_fetched_data
        consumer._fetcher._parse_fetched_data = lambda fetch: seen.append(fetch.partition_data.records) or parse(fetch)
        until(lambda: consumer.poll(200))
    batches = iter(MemoryRecords(seen[0]).next_batch, None)
    return any(batch.is_control_batch and batch.records_count == 0 for batch in batches)


def test_a_restore_after_compaction_with_either_client(plant, feed):
    with closing(plant.client.Writer(plant.settings(), "crashed", 30)) as crashed:
        crashed.begin()
        crashed.send(Records(plant.topics.state, 0, [store.SNAPSHOT], [b"never committed"]))
        crashed.flush()
    plant.client.Writer(plant.settings(), "crashed", 30).close()  # Its abort marker is what the cleaner empties.
    for _ in range(2):
        feed(100)
        plant.work()
    written = len(plant.read(plant.topics.state)[0])
    hurried = {"segment.ms": "100", "min.cleanable.dirty.ratio": "0", "delete.retention.ms": "100"}
    configure(plant, plant.topics.state, hurried)
    until(lambda: plant.send([b"rolls the segment"], key=b"other", topic=plant.topics.state) or has_empty_marker(plant))
    keys = [each.key() for each in plant.records(plant.topics.state) if each.key() != b"other"]
    assert len(keys) == len(set(keys)) < written
    for client in CLIENTS:
        feed(100)
        plant.work(client=client)
    verify(plant)


def test_a_model_larger_than_a_message(each_plant):
    service, feed = ServiceSettings(model="gaussian"), Feeder(each_plant, features=300, classes=4)
    for _ in range(2):
        feed(40)
        each_plant.work(service)
    assert max(map(len, stored_station(each_plant, 0)[1].parts.values())) > 2_000_000
    verify(each_plant, service)


def test_the_stored_position_wins_over_the_groups_offsets(plant, feed):
    name, at = plant.given["name"], TopicPartition(plant.topics.readings, 0)
    for tamper in (
        lambda: plant.admin.alter_group_offsets(name, {at: OffsetAndMetadata(5, "", -1)}),
        lambda: plant.admin.alter_group_offsets(name, {at: OffsetAndMetadata(450, "", -1)}),
        lambda: plant.admin.delete_groups([name]),
    ):
        feed(100)
        before = plant.committed()
        tamper()
        assert plant.committed() != before
        plant.work()
    verify(plant)


def test_readings_from_transactions_and_an_emptied_log(plant):
    """The position passes the last marker, so retention may take the whole log of an idle line."""
    plant.create()
    producer, stream = Producer(plant.quiet | {"transactional.id": plant.given["name"]}), traffic(0)
    producer.init_transactions(30)
    for end in (producer.abort_transaction, producer.commit_transaction):
        producer.begin_transaction()
        for message in islice(stream, 50):
            producer.produce(plant.topics.readings, message)
        producer.flush()
        end(30)
    until(lambda: plant.ends(plant.topics.readings) == {0: 102})
    plant.work()
    verify(plant)
    plant.admin.delete_records({TopicPartition(plant.topics.readings, 0): 102})
    plant.work()
    assert stored_station(plant, 0)[0].counters.messages == 50


def test_the_snapshots_offset_is_no_longer_in_the_log(plant, feed):
    feed(200)
    plant.admin.delete_records({TopicPartition(plant.topics.readings, 0): 400})
    stops(plant, "now starts at 400")
    stops(plant, "streambayes reset --keep-snapshot")
    assert next(export(plant.settings(), "spread")).offsets == {0: 300}
    assert reset(plant, "keep_snapshots") == [0]
    plant.work()
    assert stored_station(plant, 0)[0].counters.messages == 400
    assert reset(plant, "keep_snapshots") == []


def test_the_readings_topic_was_made_anew(plant, feed):
    plant.admin.delete_topics([plant.topics.readings])
    until(lambda: plant.topics.readings not in plant.admin.list_topics())
    stops(plant, "was it made anew?")
    feed(50)
    reset(plant, "keep_snapshots")
    plant.work()
    assert stored_station(plant, 0)[0].counters.messages == 350


def test_a_readings_topic_that_feed_makes_anew_has_the_services_partitions(plant):
    plant.create(3)
    plant.admin.delete_topics([plant.topics.readings])
    until(lambda: plant.topics.readings not in plant.admin.list_topics())
    send(plant.settings(), "readings", [])
    assert len(plant.partitions(plant.topics.readings)) == 3


@pytest.mark.parametrize("remedy", [("keep_snapshots",), ("start_over", None, False)])
def test_a_new_readings_topic_that_is_longer_than_the_old_one_loses_nothing(plant, feed, remedy):
    plant.admin.delete_topics([plant.topics.readings])
    until(lambda: plant.topics.readings not in plant.admin.list_topics())
    plant.create()
    feed(500)
    stops(plant, "was it made anew?")
    reset(plant, *remedy)
    plant.work(client="confluent")
    assert stored_station(plant, 0)[0].counters.messages == (800 if remedy == ("keep_snapshots",) else 500)


def test_counts_that_differ_from_the_stored_ones(plant, feed):
    feed(100)
    position = store.position(350, {"messages": 351})
    plant.send(position.values(), key=store.POSITION, topic=plant.topics.state)
    stops(plant, "gives 350 for messages, not the stored 351")


def test_offsets_but_no_state(plant, feed):
    answered = answered_once(plant)
    plant.admin.delete_topics([plant.topics.state])
    until(lambda: plant.topics.state not in plant.admin.list_topics())
    feed(100)
    stops(plant, "holds no state")
    assert reset(plant, "start_over", [0], False) == {0: 300}
    plant.work()
    assert answered < answered_once(plant)


@pytest.mark.parametrize("key", [b"part/head/0", store.SNAPSHOT, store.POSITION])
def test_a_damaged_snapshot(plant, feed, key):
    plant.send([b"scribble"], key=key, topic=plant.topics.state)
    feed(100)
    stops(plant, "streambayes reset --partition 0")
    assert reset(plant, "start_over", [0], False) == {0: 300}
    plant.work()
    assert stored_station(plant, 0)[0].counters.messages == 100
    answered_once(plant)


@pytest.mark.parametrize(
    ("role", "policy"), [("state", "delete"), ("state", "compact,delete"), ("readings", "compact")]
)
def test_a_topic_with_the_wrong_cleanup(plant, role, policy):
    topic = getattr(plant.topics, role)
    plant.admin.create_topics({topic: {"num_partitions": 1, "configs": {"cleanup.policy": policy}}})
    plant.admin.wait_for_topics([topic])
    stops(plant, "Set its cleanup.policy to")


def test_the_number_of_partitions_changed(plant, feed):
    plant.admin.create_partitions({plant.topics.readings: 2})
    until(lambda: len(plant.partitions(plant.topics.readings)) == 2)
    stops(plant, "has 2 partitions")
    [(_, model, _)] = export(plant.settings(), "spread")
    assert reset(plant, "start_over", None, False) == {0: 300, 1: 0}
    reports = reset(plant, "command", Command(command="load", line="spread"), model_bytes(model))
    assert [each["partition"] for each in reports] == [0, 1]
    plant.send([json.dumps({"id": "moved", "line": "spread", "x": {"f0": 0}}).encode()], 1)
    plant.work()
    [answer] = [each for each in plant.values(plant.topics.predictions) if each and "moved" in str(each)]
    assert answer["prediction"] in model.classes


def test_settings_at_odds_with_the_stored_model(plant, feed):
    stops(plant, "--model categorical", ServiceSettings(model="categorical"))
    feed(100)
    plant.work()
    verify(plant)


def test_created_topics_follow_the_readings_topic_and_the_cluster(each_plant):
    plant = each_plant
    plant.admin.create_topics({plant.topics.readings: {"num_partitions": 3, "configs": {"retention.ms": "12345678"}}})
    plant.admin.wait_for_topics([plant.topics.readings])
    plant.create(partitions=None)
    assert [len(plant.partitions(topic)) for topic in plant.topics] == [3] * 5 + [1, 1]
    asked = [ConfigResource("topic", topic) for topic in (plant.topics.readings, plant.topics.state)]
    configs = plant.admin.describe_configs(asked)["topic"]
    assert configs[plant.topics.readings]["retention.ms"]["value"] == "12345678"
    assert {name: configs[plant.topics.state][name]["value"] for name in STATE_CONFIG} == STATE_CONFIG
