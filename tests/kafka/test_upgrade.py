"""Going on from the topics that a worker of format 1 left when it was killed.

The samples hold the committed records, as (key, value), of release 0.1.0 on simulated readings. It ran with
`--load adaptive.model`, took its last snapshot at offset 80, answered up to 210 and then got `kill -9`. The readings
topic goes on to 263, and has late labels, second labels of another class, a stuck sensor and bad messages.
"""

import json
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from streambayes import load
from streambayes.migrations import FORMAT
from streambayes.service.station import Station
from streambayes.transports.kafka import store
from tests.kafka.verifier import stored_station
from tests.service.streams import labelled, merged_line, send, station

SAMPLES = Path(__file__).parents[1] / "formats" / "samples" / "format-1"


def sample(role):
    return msgspec.msgpack.decode((SAMPLES / f"worker-{role}.msgpack").read_bytes())


def put_back(plant, version=1, **counts):
    """Fills the topics. The readings topic cannot be given its old id, so the snapshot is given the new one."""
    plant.create()
    state = dict(sample("state"))
    with closing(plant.client.Admin(plant.settings())) as admin:
        snapshot = json.loads(state[store.SNAPSHOT]) | {"topic": admin.identity(plant.topics.readings)}
    position = json.loads(state[store.POSITION]) | {"format": version}
    position["counts"] |= counts
    state |= {store.SNAPSHOT: json.dumps(snapshot), store.POSITION: json.dumps(position)}
    for role, records in {
        "state": state.items(),
        **{role: sample(role) for role in ("readings", "predictions")},
    }.items():
        for key, value in records:
            plant.producer.produce(getattr(plant.topics, role), value, key, 0)
    assert plant.producer.flush(60) == 0


@pytest.mark.parametrize(
    ("client", "counts"),
    [("kafka-python", {}), ("confluent", {"readings": 121, "labels": 70, "dead_letters": 19, "waiting": 3})],
    ids=["as it was left", "counted otherwise"],
)
def test_no_answer_is_lost_or_repeated(plant, client, counts):
    put_back(plant, **counts)
    plant.work(client=client)
    assert [each["id"] for each in plant.values(plant.topics.predictions)] == [f"r{n}" for n in range(150)]
    assert all(each["origin"]["offset"] >= 210 for each in plant.values(plant.topics.dead_letters))

    upgraded, stored = stored_station(plant, 0)
    assert (stored.snapshot.format, stored.position.format, stored.position.offset) == (FORMAT, FORMAT, 263)
    assert (upgraded.counters.messages, upgraded.counters.readings) == (263, 150)
    assert send(upgraded, {"id": "r5", "y": "cod"}) == ([], []), "it has waited since before the snapshot"


@pytest.mark.parametrize(("version", "name"), [(FORMAT, "readings"), (1, "messages")])
def test_a_count_that_must_agree_and_does_not_is_caught(plant, version, name):
    put_back(plant, version, **{name: 999})
    assert f"for {name}, not the stored 999" in str(plant.refusal())


def test_a_start_from_before_the_upgrade_and_the_same_file_loaded_after_it_count_once():
    start = load(SAMPLES / "adaptive.model")
    old, new = Station.restore(store.assemble(dict(sample("state"))).parts), station(start)
    send(new, *labelled(30))
    learned = [sum(each.lines["default"].model.counts.values()) for each in (old, new)]
    merged = merged_line([old, Station.restore(new.parts())])
    assert sum(merged.counts.values()) == pytest.approx(sum(learned) - sum(start.counts.values()))
