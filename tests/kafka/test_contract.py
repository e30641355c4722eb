"""What the worker relies on, of each adapter, against a real broker."""

import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack, closing

import pytest
from confluent_kafka import Producer
from kafka import KafkaProducer, TopicPartition

from streambayes.errors import InputError, StreambayesError
from streambayes.formats.answers import LARGEST_ANSWER
from streambayes.service.batch import Handled
from streambayes.transports.kafka.clients import confluent
from streambayes.transports.kafka.clients.contract import (
    LARGEST_RECORD,
    Assignment,
    Fetched,
    GroupOffset,
    Interrupted,
    Records,
    Topic,
    client_of,
)
from streambayes.transports.kafka.clients.timeouts import within
from streambayes.transports.kafka.outputs import Outputs
from streambayes.transports.kafka.topics import wait_for
from streambayes.transports.kafka.transactions import LONGEST_SECONDS
from tests.kafka.broker import free_port
from tests.kafka.plant import CLIENTS
from tests.waiting import until


@pytest.fixture
def make(each_plant):
    each_plant.create(2)
    with ExitStack() as stack:

        def made(kind, *arguments, **changes):
            opened = getattr(each_plant.client, kind)(each_plant.settings(**changes), *arguments)
            return stack.enter_context(closing(opened))

        yield made


def read_to(reader, end):
    """The offsets, keys and values of one partition, up to `end`."""
    batches = []
    until(lambda: batches.extend(reader.read(0.1)) or (batches and batches[-1].end >= end))
    return [record for batch in batches for record in zip(batch.offsets, batch.keys, batch.values, strict=True)]


def read_whole(reader, end):
    """The values, timestamps and headers."""
    batches = []
    until(lambda: batches.extend(reader.read(0.1)) or (batches and batches[-1].end >= end))
    return [
        (value, batch.timestamp(n), list(batch.headers[n] or ()))
        for batch in batches
        for n, value in enumerate(batch.values)
    ]


def write(writer, topic, *values):
    writer.begin()
    writer.send(Records(topic, 0, [b"key"] * len(values), values))
    writer.flush()


def test_admin_creates_describes_and_grows_topics(each_plant, make):
    admin, topics = make("Admin"), each_plant.topics
    admin.create(topics.state, 7, {})
    assert admin.describe([topics.state, topics.readings, "absent"]) == {
        topics.state: Topic(2, "compact"),
        topics.readings: Topic(2, "delete"),
    }
    assert admin.describe(["absent"]) == {}
    admin.grow(topics.state, 3)
    assert wait_for(admin, each_plant.settings(), [topics.state], 3)[topics.state].partitions == 3
    assert (admin.members(), admin.brokers(), admin.group_offsets()) == (0, 1, {})


def test_reader_sees_only_committed_records_and_passes_the_markers(each_plant, make):
    topic, admin, reader = each_plant.topics.readings, make("Admin"), make("Reader")
    first = make("Writer", "same", 30)
    write(first, topic, b"kept", None)
    first.commit()
    write(first, topic, b"aborted")
    assert admin.offsets(topic, [0, 1], "end") == {0: 4, 1: 0}, "the end lies past an open transaction"
    until(lambda: admin.offsets(topic, [0], "stable") == {0: 3})
    reader.assign(topic, {0: 0})
    assert read_to(reader, 3) == [(0, b"key", b"kept"), (1, b"key", None)]
    assert reader.read(0.2) == []

    make("Writer", "same", 30)
    assert read_to(reader, 5) == []
    with pytest.raises(Interrupted):
        first.commit()

    reader.assign(topic, {0: 1})
    assert read_to(reader, 5) == [(1, b"key", None)]


def test_reader_does_not_jump_over_deleted_records(each_plant, make):
    topic, reader = each_plant.topics.readings, make("Reader")
    each_plant.send([b"a", b"b", b"c"])
    each_plant.admin.delete_records({TopicPartition(topic, 0): 2})
    assert make("Admin").offsets(topic, [0], "start") == {0: 2}
    reader.assign(topic, {0: 0})
    with pytest.raises(Interrupted):
        read_to(reader, 3)


def test_reader_takes_each_compression_from_either_client(each_plant, make):
    topic, sent = each_plant.topics.readings, []
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        values = [f"{codec} {n} ".encode() * 200 for n in range(50)]
        producer = Producer(each_plant.quiet | {"compression.type": codec})
        for value in values:
            producer.produce(topic, value, partition=0, headers={"empty": None})
        producer.flush()
        with KafkaProducer(bootstrap_servers=each_plant.address, compression_type=codec, batch_size=1 << 20) as other:
            for value in values:
                other.send(topic, value, partition=0)
        sent += values * 2
    reader = make("Reader")
    reader.assign(topic, {0: 0, 1: 0})
    assert [value for *_, value in read_to(reader, len(sent))] == sent


def test_reader_takes_a_record_whose_header_name_is_not_utf8(each_plant, make):
    """The broker stores it, and it must not hold up the records behind it."""

    class Latin(str):
        def encode(self, *_):
            return super().encode("latin-1")

    topic, reader = each_plant.topics.readings, make("Reader")
    with KafkaProducer(bootstrap_servers=each_plant.address, linger_ms=1000) as producer:
        for value, name in (b"before", "plain"), (b"odd", Latin("größe")), (b"after", "plain"):
            producer.send(topic, value, b"key", [(name, b"1")], 0, 7)
        producer.flush()
    reader.assign(topic, {0: 0})
    found = [("plain", b"1")], [], [("plain", b"1")]
    assert read_whole(reader, 3) == [*zip([b"before", b"odd", b"after"], [7] * 3, found, strict=True)]


def test_headers_are_written_and_read_as_they_are(each_plant, make):
    topic, writer, reader = each_plant.topics.readings, make("Writer"), make("Reader")
    odd = [("twice", b"1"), ("null", None), ("twice", b"\0\xff"), ("", b""), ("größe", b"x" * 40_000)]
    headers, values = [odd, [], [("one", b"1")]] * 100, [b"a" * 300, None, b""] * 100
    began = int(time.time() * 1000)
    writer.send(Records(topic, 0, [None, b"key", b""] * 100, values, headers))
    writer.flush()
    reader.assign(topic, {0: 0})
    found = read_whole(reader, 300)
    assert [(value, its) for value, _, its in found] == [*zip(values, headers, strict=True)]
    assert all(began <= timestamp <= time.time() * 1000 for _, timestamp, _ in found)
    assert [(each.key(), each.headers() or []) for each in each_plant.records(topic, 0)] == [
        *zip([None, b"key", b""] * 100, headers, strict=True)
    ]


def test_answers_and_dead_letters_trace_their_readings(each_plant):
    each_plant.create()
    topics, reading = each_plant.topics, b'{"id": 1, "x": {"a": 1}}'
    given = [("trace", b"t"), ("huge", b"x" * 900_000), ("Content-Type", b"avro"), ("streambayes.offset", b"99")]
    passed = [("trace", b"t"), ("reading.Content-Type", b"avro"), ("reading.streambayes.offset", b"99")]
    sent = [(reading, given), (b'{"id": 1, "y": "b"}', []), (b"junk", given), (b"[%s, 5]" % reading, [("null", None)])]
    for n, (value, headers) in enumerate([*sent, (reading, [])]):
        each_plant.producer.produce(topics.readings, value, timestamp=1_000 + n, headers=headers)
    each_plant.producer.flush()
    each_plant.thread()
    each_plant.drain()

    def ours(offset):
        return [("streambayes.offset", b"%d" % offset), ("streambayes.timestamp", b"100%d" % offset)]

    answers, letters = list(each_plant.records(topics.predictions)), list(each_plant.records(topics.dead_letters))
    assert [each.headers() for each in answers] == [passed + ours(0), [("null", None), *ours(3)], ours(4)]
    assert [each.headers() for each in letters] == [passed + ours(2), [("null", None), *ours(3)]]
    assert all(each.timestamp()[1] > 1e12 for each in answers + letters)


def test_the_largest_answer_fits_with_its_key_and_headers_and_names_a_shared_partition(each_plant, make):
    topics, writer = each_plant.topics, make("Writer")
    headers = [("", None)] * 100 + [(f"ce_{n}", b"x" * 70) for n in range(5000)]
    batch = Fetched(3, [1 << 62], [b"k" * 100_000], [b""], 0, [1 << 62], [headers])
    outputs = Outputs(topics, {topics.readings: 4, topics.predictions: 2, topics.dead_letters: 4})
    outputs.add_answers(batch, Handled([b"a" * LARGEST_ANSWER], [0], []))
    [records] = outputs.records
    assert records.size < LARGEST_RECORD
    writer.send(records)
    writer.flush()
    [record] = each_plant.records(topics.predictions, 1)
    assert record.headers()[-1] == ("streambayes.partition", b"3")


def test_kafka_python_splits_a_batch_that_is_too_large_for_its_topic(plant):
    topic, values = plant.topics.readings, [b"%01000d" % n for n in range(100)]
    plant.admin.create_topics({topic: {"num_partitions": 1, "configs": {"max.message.bytes": "60000"}}})
    with closing(plant.client.Writer(plant.settings())) as writer:
        writer.send(Records(topic, 0, [None] * 100, values))
        writer.flush()
    assert [each.value() for each in plant.records(topic)] == values


def test_offsets_are_pending_until_their_transaction_ends(each_plant, make):
    member, writer = make("Member"), make("Writer", "one", 30)
    assignment = until(member.poll)
    assert assignment.partitions == (0, 1)
    assert member.poll() is assignment
    assert until(lambda: member.committed(0)) == -1
    assert make("Admin").members() == 1
    writer.begin()
    writer.send_offsets({0: GroupOffset(17, "state", "id")}, assignment)
    assert member.committed(0) is None
    writer.commit()
    assert until(lambda: member.committed(0)) == 17
    for client in CLIENTS:
        settings = each_plant.settings(client=client)
        with closing(client_of(settings).Admin(settings)) as admin:
            assert admin.group_offsets() == {(settings.topics.readings, 0): GroupOffset(17, "state", "id")}


def share(first, second, on_revoke=None):
    """Polls two members until each has a partition. Gives the interruptions that they raised."""
    shares, raised, done = {}, [], threading.Event()

    def keep_polling(member, on_revoke):
        while not done.wait(0.001):
            try:
                shares[member] = member.poll(on_revoke)
            except Interrupted as error:
                raised.append(str(error))

    threads = [threading.Thread(target=keep_polling, args=each) for each in [(first, on_revoke), (second, None)]]
    for thread in threads:
        thread.start()
    try:
        until(lambda: sorted(each.partitions for each in list(shares.values()) if each) == [(0,), (1,)])
    finally:
        done.set()
        for thread in threads:
            thread.join()
    return raised


def test_an_assignment_commits_while_it_is_given_up_and_is_fenced_afterwards(each_plant, make):
    first, writer = make("Member"), make("Writer", "one", 30)
    old = until(first.poll)

    def on_revoke():
        time.sleep(each_plant.given["session_seconds"] + 1)  # Heartbeats must go on during a long snapshot.
        writer.begin()
        writer.send_offsets({0: GroupOffset(17, "state", "id")}, old)
        writer.commit()

    assert share(first, make("Member"), on_revoke) == []
    assert until(lambda: first.committed(0)) == 17
    write(writer, each_plant.topics.predictions, b"late")
    with pytest.raises(Interrupted):
        writer.send_offsets({0: GroupOffset(1)}, old)


def test_a_member_rejoins_after_a_parting_that_failed(make):
    def on_revoke():
        raise Interrupted("no last commit")

    first = make("Member")
    until(first.poll)
    assert share(first, make("Member"), on_revoke) == ["no last commit"]


def test_a_transaction_that_timed_out_does_not_commit(each_plant, make):
    topic, writer, reader = each_plant.topics.predictions, make("Writer", "slow", 3), make("Reader")
    write(writer, topic, b"first")
    reader.assign(topic, {0: 0})
    assert read_to(reader, 2) == []
    with pytest.raises(Interrupted):
        writer.send(Records(topic, 0, [None], [b"second"]))
        writer.commit()


def test_the_largest_record_passes_and_a_refused_send_fails_the_commit(each_plant, make):
    topic, writer = each_plant.topics.predictions, make("Writer", "large", 30)
    write(writer, topic, b"a" * (LARGEST_RECORD - 3))
    writer.commit()
    writer.begin()
    with pytest.raises(StreambayesError, match=r"too large.*max\.message\.bytes"):
        writer.send(Records(topic, 0, [None, None], [b"small", b"a" * 2 * LARGEST_RECORD]))
        writer.commit()
    make("Writer", "large", 30)
    assert len(each_plant.read(topic)[0]) == 1


def test_a_transaction_may_take_as_long_as_the_brokers_allow(make, each_plant):
    writer = make("Writer", each_plant.given["name"], LONGEST_SECONDS)
    writer.begin()
    writer.send(Records(each_plant.topics.predictions, 0, [None], [b"1"]))
    writer.commit()
    each_plant.settle()
    assert each_plant.values(each_plant.topics.predictions) == [1]


def test_no_thread_outlives_its_object(each_plant):
    each_plant.create()
    before, settings, client = set(threading.enumerate()), each_plant.settings(), each_plant.client
    for opened in client.Admin(settings), client.Member(settings), client.Reader(settings), client.Writer(settings):
        opened.close()
    nowhere, began = f"127.0.0.1:{free_port()}", time.monotonic()
    with pytest.raises(Interrupted, match=f"cannot reach Kafka at {nowhere}.*(?i:refused)"):
        client.Admin(each_plant.settings(bootstrap_servers=[nowhere], timeout_seconds=1))
    assert time.monotonic() - began < 10
    until(lambda: set(threading.enumerate()) <= before, 10)


def test_a_confluent_client_that_hangs_is_left_behind(plant):
    """librdkafka's own threads cannot be made to hang, so stand-ins do."""
    released, settings = threading.Event(), plant.settings(client="confluent", timeout_seconds=1)

    class Stuck:
        def close(self, *_):
            released.wait()

        __del__ = send_offsets_to_transaction = close

        def flush(self, _):
            return 0

        def list_offsets(self, asked, **_):
            return {at: Future() for at in asked}

    plant.create()
    admin = confluent.Admin(plant.settings(client="confluent"))
    admin._admin, admin._settings = Stuck(), settings
    reader, member, writer = confluent.Reader(settings), confluent.Member(settings), confluent.Writer(settings)
    for each in reader, member:
        each.close()
        each._consumer = Stuck()
    writer._producer = Stuck()
    try:
        with pytest.raises(Interrupted, match="no answer in time"):
            writer.send_offsets({0: GroupOffset(1)}, Assignment((0,), None))
        with pytest.raises(Interrupted, match="no answer in time"):
            admin.offsets(plant.topics.readings, [0], "end")
        within(30, lambda: [each.close() for each in (admin, reader, member, writer)])
    finally:
        released.set()


def test_client_settings_pass_through(each_plant, make):
    member = make("Member", client_settings={"client.id": "belt-house"})
    until(member.poll)
    [group] = each_plant.admin.describe_groups([each_plant.given["name"]]).values()
    assert [each["client_id"] for each in group["members"]] == ["belt-house"]
    with pytest.raises(InputError, match=r"no.such.setting"):
        make("Admin", client_settings={"no.such.setting": 1})


def test_the_first_assignment_of_a_stable_member_is_never_empty(each_plant):
    each_plant.create(2)
    with closing(each_plant.client.Member(each_plant.settings(worker_id="stable"))) as member:
        assert until(member.poll).partitions == (0, 1)


def test_kafka_python_refuses_a_broker_that_cannot_fence(plant):
    """Told that the broker is 2.4, the client uses that release's requests."""
    with pytest.raises(StreambayesError, match="cannot fence"):
        plant.client.Writer(plant.settings(client_settings={"api_version": "2.4"}), "old", 30)
