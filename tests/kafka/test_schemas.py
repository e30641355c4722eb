import json
import random
import sys
import uuid
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import SchemaReference, header_schema_id_serializer
from pydantic import ValidationError

from streambayes.errors import InputError
from streambayes.formats.answers import dead_letter
from streambayes.service.settings import ServiceSettings
from streambayes.service.station import Station
from streambayes.transports.kafka.clients.contract import Fetched, Interrupted, client_of
from streambayes.transports.kafka.schemas.reader import Translator
from streambayes.transports.kafka.schemas.registry import Registry
from streambayes.transports.kafka.settings import KafkaSettings
from tests.kafka.serializers import avro, message_class, protobuf, record
from tests.kafka.stand_in_registry import StandInRegistry
from tests.waiting import until

FISH = record("Fish", id="long", x=["null", record("X", tail="double")], y=["null", "string"])
COLOR = """name: "plant/color.proto" package: "plant" syntax: "proto3"
message_type { name: "Color" field { name: "r" number: 1 type: TYPE_INT64 } }"""
ITEM = """name: "plant/item.proto" package: "plant" syntax: "proto3"
dependency: ["plant/color.proto", "google/protobuf/timestamp.proto", "google/protobuf/wrappers.proto"]
enum_type { name: "Grade" value { name: "GRADE_UNSPECIFIED" number: 0 } value { name: "GOOD" number: 1 } }
message_type { name: "First" }
message_type { name: "Outer" nested_type { name: "Item"
  field { name: "item_id" number: 1 type: TYPE_STRING }
  field { name: "mass_g" number: 2 type: TYPE_DOUBLE }
  field { name: "length" number: 3 type: TYPE_DOUBLE proto3_optional: true oneof_index: 0 }
  field { name: "nir" number: 4 type: TYPE_FLOAT label: LABEL_REPEATED }
  field { name: "color" number: 5 type: TYPE_MESSAGE type_name: ".plant.Color" }
  field { name: "grade" number: 6 type: TYPE_ENUM type_name: ".plant.Grade" }
  field { name: "ts" number: 7 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" }
  field { name: "wet" number: 8 type: TYPE_MESSAGE type_name: ".google.protobuf.DoubleValue" }
  field { name: "more" number: 9 type: TYPE_MESSAGE type_name: ".plant.Outer.Item.MoreEntry" label: LABEL_REPEATED }
  oneof_decl { name: "_length" }
  nested_type { name: "MoreEntry" options { map_entry: true }
    field { name: "key" number: 1 type: TYPE_STRING } field { name: "value" number: 2 type: TYPE_DOUBLE } } } }"""
Item = message_class("plant.Outer.Item", COLOR, ITEM)


@pytest.fixture
def registry():
    with StandInRegistry() as started:
        yield started


def translator_of(registry, **settings):
    return Translator(Registry(KafkaSettings(schema_registry_url=registry.url, **settings)))


def translated(translator, values, headers=()):
    return translator.translated(Fetched(0, [], [], values, 0, (), headers)).values


def fish(n):
    return {"id": n, "x": {"tail": n % 2 * 10 + n / 100}, "y": ["bass", "salmon"][n % 2]}


def test_avros_types(registry):
    kinds = {
        "ts": {"type": "long", "logicalType": "timestamp-millis"},
        "id": {"type": "string", "logicalType": "uuid"},
        "mass": {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
        "grade": {"type": "enum", "name": "Grade", "symbols": ["good", "bad"]},
        "either": ["null", "double", record("Inner", a="int")],
        "nir": {"type": "array", "items": "double"},
        "more": {"type": "map", "values": ["null", "long"]},
        "raw": "bytes",
    }
    sent = {"ts": datetime.fromtimestamp(5, UTC), "id": uuid.UUID(int=1), "mass": Decimal("-1.20"), "grade": "bad"}
    sent |= {"either": {"a": 0}, "nir": [0.0, float("nan")], "more": {"b": None}, "raw": b"\xff"}
    [data] = translated(translator_of(registry), [avro(registry.url, record("All", **kinds))(sent)])
    changed = {"ts": 5000, "id": str(sent["id"]), "mass": -1.2, "nir": [0, None], "raw": "/w=="}
    assert json.loads(data) == sent | changed


def test_avro_references_that_share_a_type(registry):
    def referred(name, schema, *references):
        needs = [each.to_dict() for each in references]
        registry.registered(name, {"schema": json.dumps(schema), "schemaType": "AVRO", "references": needs})
        return SchemaReference(name, name, 1)

    unit = referred("Unit", record("Unit", v="int"))
    left, right = (referred(name, record(name, u="Unit"), unit) for name in ("Left", "Right"))
    sent = {"a": {"u": {"v": 1}}, "b": {"u": {"v": 2}}}
    data = avro(registry.url, record("Top", a="Left", b="Right"), [left, right])(sent)
    assert json.loads(translated(translator_of(registry), [data])[0]) == sent


def test_protobufs_types_and_its_zeros(registry):
    full = Item(item_id="a", length=0, nir=[0.5], color={"r": 2**60}, grade="GOOD", ts={"seconds": 1}, wet={"value": 0})
    full.more.update(dict.fromkeys("dbca", 1))
    send = protobuf(registry.url, Item)
    empty, whole = map(json.loads, translated(translator_of(registry), [send(Item()), send(full)]))
    assert empty == {"item_id": "", "mass_g": 0}
    assert list(whole.pop("more")) == list("abcd")
    rest = {"nir": [0.5], "color": {"r": 2**60}, "grade": "GOOD", "ts": "1970-01-01T00:00:01Z", "wet": 0}
    assert whole == {"item_id": "a", "mass_g": 0, "length": 0, **rest}


def test_a_schema_may_be_named_in_a_header(registry):
    conf, headers = {"schema.id.serializer": header_schema_id_serializer}, [[], [], [("trace", b"1")]]
    values = [avro(registry.url, FISH, conf=conf)(fish(0), headers[0])]
    values += [protobuf(registry.url, Item, conf)(Item(), headers[1]), b"{}"]
    expected = [fish(0), {"item_id": "", "mass_g": 0}, {}]
    assert list(map(json.loads, translated(translator_of(registry), values, headers))) == expected


def test_json_goes_on_working_with_or_without_a_prefix(registry):
    registry.registered("j", {"schema": "{}", "schemaType": "JSON"})
    text = json.dumps(fish(1)).encode()
    values = [text, b"\0\0\0\0\x01" + text, b"\0\0\0\0\x09" + text, None]
    assert translated(translator_of(registry), values) == [text, text, text, None]


def test_what_cannot_be_read_is_a_dead_letter_with_its_own_bytes(registry):
    good = avro(registry.url, FISH)(fish(1))
    endless = avro(registry.url, record("Chain", next=["null", "Chain"]))({"next": None})
    hollow = avro(registry.url, record("Hollow", a={"type": "array", "items": "null"}))({"a": []})
    bad = {
        b"\0\0\0\0\x63\x02": "no schema 99",
        b"\0\x7f": "ends within",
        good[:8]: "does not fit its Avro schema",
        good + b"\0": "1 bytes are left over",
        endless: "contains itself",
        hollow: "hold nothing",
        protobuf(registry.url, Item)(Item())[:5] + b"\x02\x10": "no message number 8",
    }
    station, translator = Station(ServiceSettings(model="gaussian")), translator_of(registry)
    answers, _, refusals = station.handle(translated(translator, [*bad, good]))
    assert len(answers) == 1
    for (data, cause), refusal in zip(bad.items(), refusals, strict=True):
        assert cause in refusal.cause
        assert dead_letter(refusal, {}) == dead_letter(refusal._replace(data=data), {})
    before = registry.requests
    translated(translator, [*bad, good])
    assert registry.requests == before


def test_damaged_messages_raise_nothing(registry):
    rng, translator = random.Random(0), translator_of(registry)
    for good in avro(registry.url, FISH)(fish(1)), protobuf(registry.url, Item)(Item(nir=[1], ts={"seconds": 1})):
        places = [rng.randrange(5, len(good)) for _ in range(2000)]
        values = [good[:at] + rng.randbytes(rng.randrange(9)) + good[at + 1 :] for at in places]
        assert {each[:1] for each in translated(translator, values)} == {b"{", b"\xff"}


@pytest.mark.parametrize("outage", ["drop", 503, 429, 404, 200])
def test_a_registry_that_is_away_interrupts_and_known_schemas_go_on(registry, outage):
    translator = translator_of(registry)
    known, new = avro(registry.url, FISH)(fish(1)), protobuf(registry.url, Item)(Item())
    expected = translated(translator, [known])
    registry.outage = outage
    assert translated(translator, [known]) == expected
    for attempt in lambda: translated(translator, [new]), translator.check:
        with pytest.raises(Interrupted, match="waiting for the Schema Registry"):
            attempt()
    registry.outage = None
    translator.check()
    assert translated(translator, [new])[0].startswith(b'{"item_id"')


def test_credentials(registry):
    data, registry.login = avro(registry.url, FISH)(fish(1)), b"plant:right:one"
    login = {"schema_registry_username": "plant", "schema_registry_password": "right:one"}
    assert json.loads(translated(translator_of(registry, **login), [data])[0]) == fish(1)
    with pytest.raises(InputError, match="--schema-registry-username") as wrong:
        translated(translator_of(registry, **login | {"schema_registry_password": "hunter2"}), [data])
    with pytest.raises(ValidationError, match="schema_registry_username") as in_url:
        KafkaSettings(schema_registry_url="http://plant:hunter2@127.0.0.1:1")
    assert "hunter2" not in f"{wrong.value} {in_url.value}"


def test_without_the_extra_or_the_url_the_remedy_is_named(registry, monkeypatch):
    in_header = avro(registry.url, FISH, conf={"schema.id.serializer": header_schema_id_serializer})(fish(1), [])
    for refusal in Station(ServiceSettings()).handle([avro(registry.url, FISH)(fish(1)), in_header]).refusals:
        assert all(words in refusal.cause for words in ("Avro or Protobuf", "[schemas]", "--schema-registry-url"))
    for name in [name for name in sys.modules if name.startswith("streambayes.transports.kafka.schemas")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "fastavro", None)
    with pytest.raises(InputError, match=r"extra \[schemas\]"):
        client_of(KafkaSettings(schema_registry_url=registry.url))


def test_a_worker_waits_for_the_registry_and_then_answers_everything_once(each_plant, registry, caplog):
    plant, service = each_plant, ServiceSettings(model="gaussian")
    plant.given["schema_registry_url"] = registry.url
    plant.create()
    first, second = avro(registry.url, FISH), avro(registry.url, FISH | {"name": "Fish2"})
    plant.send([first(fish(n)) for n in range(20)])
    worker = plant.thread(service)
    plant.drain()
    registry.outage = 503
    plant.send([*(second(fish(n) | {"y": None}) for n in range(20, 40)), b"\0\0\0\0\x63\x02"])
    until(lambda: caplog.text.count("waiting for the Schema Registry") >= 4)
    assert (worker.ready, worker.pauses, plant.committed()) == (False, 1, {0: 20})
    registry.outage = None
    plant.drain()
    plant.send([first(fish(39) | {"x": None})], topic=plant.topics.labels)
    until(lambda: worker.stations and worker.stations[0].counters.labels == 21)
    worker.stop()
    plain = [json.dumps(fish(n) | ({"y": None} if n >= 20 else {})).encode() for n in range(40)]
    assert plant.values(plant.topics.predictions) == list(map(json.loads, Station(service).handle(plain).answers))
    assert ["no schema 99" in each["cause"] for each in plant.values(plant.topics.dead_letters)] == [True]
