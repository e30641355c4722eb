"""The state topic's records, the pieces of a batch, the schedule and the settings. None of this needs a broker."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streambayes.cli import options
from streambayes.errors import InputError
from streambayes.migrations import FORMAT
from streambayes.service.settings import ServiceSettings
from streambayes.service.station import Station
from streambayes.transports.kafka import partition, store
from streambayes.transports.kafka.clients.contract import Fetched
from streambayes.transports.kafka.clients.failures import failure
from streambayes.transports.kafka.schedule import Schedule
from streambayes.transports.kafka.settings import KafkaSettings

SOURCE = store.Source("readings", "id", 1)
PARTS = st.dictionaries(st.sampled_from(["head", "line/1", "line/10", "waiting/1"]), st.binary(max_size=40))


def compacted(records):
    return {key: value for key, value in records.items() if value is not None}


@given(st.lists(st.tuples(PARTS, st.booleans(), st.none() | st.integers(0, 20)), max_size=8))
def test_the_latest_records_are_the_latest_whole_snapshot_wherever_a_crash_falls(snapshots):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "CHUNK", 3)
        records, stored = store.PartIndex().snapshot({}, (), 0, SOURCE)[1] | store.position(99, {}), {}
        for offset, (parts, stage, crash) in enumerate(snapshots):
            changed = {name: data for name, data in parts.items() if stored.get(name) != data}
            index = store.assemble(records).part_index
            first, last = index.snapshot(changed, stored.keys() - parts.keys(), offset, SOURCE, stage)
            records = compacted(records | dict(list(first.items())[:crash]))
            assert store.assemble(records).parts == stored
            if crash is None:
                records, stored = compacted(records | last), parts
                assert store.assemble(records).parts == parts
                assert len(records) == 2 + sum(max(1, -(-len(data) // 3)) for data in parts.values())


def test_any_record_lost_or_changed_is_noticed():
    _, records = store.PartIndex().snapshot({"head": b"h", "line/0": bytes(2 * store.CHUNK + 1)}, [], 5, SOURCE)
    records |= store.position(7, {"messages": 7})
    for key in records:
        for value in None, b"\xff", b"{}", b'{"format": 1, "offset": 4, "counts": {}}':
            with pytest.raises(store.Damaged):
                store.assemble(compacted(records | {key: value}))


def test_format_one_still_opens_and_a_later_one_is_refused():
    records = {
        b"part/head/0": b"abc",
        b"snapshot": b'{"format":1,"offset":5,"partitions":2,"checksum":2810176876}',
        b"position": b'{"format":1,"offset":7,"counts":{"messages":7}}',
    }
    assert store.assemble(records)[:3] == (
        store.Snapshot(1, 5, 2, 2810176876),
        store.Position(1, 7, {"messages": 7}),
        {"head": b"abc"},
    )
    with pytest.raises(InputError, match="Upgrade streambayes"):
        store.assemble(records | {b"snapshot": b'{"format":%d}' % (FORMAT + 1)})


@given(st.lists(st.none() | st.binary(max_size=30), max_size=12))
def test_pieces_cover_a_batch_and_end_where_it_does(values):
    offsets = [3 + 2 * n for n in range(len(values))]
    held = partition.Partition(0, Station(ServiceSettings()), 2, SOURCE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partition, "PIECE_BYTES", 20)
        seen = []
        for piece, _ in held.handle(Fetched(0, offsets, values, values, 50), lambda *_: len(values)):
            seen += piece.values
            assert held.station.counters.messages == len(seen) == sum(offset < held.offset for offset in offsets)
    assert (seen, held.offset) == (values, 50)


def test_snapshots_come_on_time_after_a_burst_and_never_crowd_out_the_work():
    schedule = Schedule(5, now=0, handled=0)
    assert schedule.due(0, 0)
    schedule.taken(0, 0)
    assert [schedule.due(now, 100 * now) for now in range(1, 6)] == [False] * 4 + [True]
    schedule.taken(5, 0.01)
    assert [schedule.due(6, handled) for handled in (50_000, 100_000, 100_020)] == [False, False, True]
    schedule.taken(6, 2)
    assert [schedule.due(now, 100_020) for now in (12, 25.9, 26.1)] == [False, False, True]
    schedule.taken(30, 40)
    assert [schedule.due(now, 100_020) for now in (129, 131)] == [False, True]


def test_topics_are_named_after_the_service_unless_overridden():
    settings = options.settings(KafkaSettings, {"name": "fish", "state_topic": "kept", "bootstrap_servers": "a, b:1"})
    assert settings.topics[:5] == ("fish.readings", "fish.predictions", "fish.metrics", "fish.dead-letters", "kept")
    assert settings.topics[5:] == ("fish.labels", "fish.control")
    assert settings.bootstrap_servers == ("a:9092", "b:1")


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ({"name": "two words"}, "does not take the name"),
        ({"bootstrap_servers": "kafka://me:s3cret@host:1"}, "Write HOST:PORT"),
        ({"bootstrap_servers": "host:99999"}, "Write HOST:PORT"),
        ({"state_topic": "streambayes.readings"}, "a name of its own"),
        ({"sasl_password": "s3cret"}, "Set it to SASL_SSL"),
        ({"security_protocol": "sasl_ssl", "sasl_password": "s3cret"}, "needs sasl_username"),
        ({"security_protocol": "SSL", "ssl_ca_file": "absent.pem"}, "no file absent.pem"),
        ({"client_settings": json.dumps({"enable_auto_commit": True})}, "exactly-once"),
        ({"client_settings": json.dumps({"sasl.password": ["s3cret"]})}, "not valid"),
    ],
)
def test_settings_that_cannot_work(flags, advice):
    with pytest.raises(InputError, match=advice) as caught:
        options.settings(KafkaSettings, flags)
    assert "s3cret" not in str(caught.value)


def test_a_clients_words_lose_their_secrets():
    settings = KafkaSettings(
        security_protocol="SASL_SSL", sasl_username="me", sasl_password="s3cret", client_settings={"token": "t0ken"}
    )
    for text in repr(settings), str(failure(settings, 58, "s3cret and t0ken are wrong")):
        assert "s3cret" not in text
        assert "t0ken" not in text
