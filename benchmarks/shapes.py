"""A gateway's own messages beside ours, with the same simulated values: nested JSON, Avro and Protobuf.

`pipe` and `replay` run as whole processes, less their start-up. `station` is the processor time of the service's core,
from bytes to bytes. Avro and Protobuf come from Confluent's serializers, through the tests' stand-in for the registry.
Name some of `station`, `processes` and `schemas` to run only those.
"""

import json
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import batched
from pathlib import Path

from benchmarks.harness import compare, simulated
from benchmarks.pipe import seconds
from streambayes.service.settings import ServiceSettings
from streambayes.service.station import Station, warm_up

COMMAND = [sys.executable, "-m", "streambayes"]
PATHS = {"id_field": "item_id", "line_field": "belt", "x_field": "sensors", "y_field": "lab.result", "carry": "ts"}
FLAGS = [part for name, path in PATHS.items() for part in (f"--{name.replace('_', '-')}", path)]
MAPPED = ServiceSettings(**{name: [path] for name, path in PATHS.items()})
IN_ITEMS = {name: (f"items.*.{PATHS[name]}",) for name in ("id_field", "x_field", "y_field")}
SIZES = [(4, 2, 10_000), (16, 7, 10_000), (256, 7, 2000)]
"""Features, classes and readings."""
THROUGH_PROCESSES = 16, 7, 60_000
TARGET = 0.7
BATCH = 5000
GAPS = 0.1
"""How often a feature is left out: each of the last three with "gaps", and each of all with "many gaps"."""
IN_ENVELOPE = 10
CASES = {
    "nested": (MAPPED, "own"),
    "flat": (MAPPED.model_copy(update={"x_field": (".",)}), "own"),
    "names and values": (MAPPED, "own"),
    "envelopes": (MAPPED.model_copy(update=IN_ITEMS), "own"),
    "nested with gaps": (MAPPED, "own with gaps"),
    "nested with many gaps": (MAPPED, "own with many gaps"),
}
"""Each layout's settings, and the layout of the same values in our own shape."""

row = partial(compare, peer_name="our own shape")


def messages(count: int, features: int, classes: int, layout: str) -> Iterator[dict]:
    numbers, codes = simulated(count, features, classes)
    names = [*(f"nir.{at}" for at in range(features - 3)), "color.r", "color.g", "mass_g"]
    optional = names if "many gaps" in layout else names[-3:] if "gaps" in layout else []
    draw = random.Random(0)
    for at, values in enumerate(numbers.round(4).tolist()):
        id, y, x = f"B2-{at}", f"class_{codes[at]}", dict(zip(names, values, strict=True))
        for name in optional:
            if draw.random() < GAPS and len(x) > 1:
                del x[name]
        if layout.startswith("own"):
            yield {"id": id, "line": "B2", "x": x, "y": y}
            continue
        sensors = {"nir": values[:-3], "color": members(x, "color."), **{name: x[name] for name in {"mass_g"} & {*x}}}
        if "many gaps" in layout:
            sensors["nir"] = members(x, "nir.")
        listed = [{"name": name, "value": value} for name, value in x.items()]
        parts = x if layout == "flat" else {"sensors": listed if layout == "names and values" else sensors}
        yield {"ts": 1_767_545_000_000 + at, "item_id": id, "belt": "B2", **parts, "lab": {"result": y}}


def members(x: dict[str, float], prefix: str) -> dict[str, float]:
    return {name.removeprefix(prefix): value for name, value in x.items() if name.startswith(prefix)}


@lru_cache(2)
def as_json(count: int, features: int, classes: int, layout: str) -> list[bytes]:
    values: Iterable[dict] = messages(count, features, classes, layout)
    if layout == "envelopes":
        items = ({key: each[key] for key in ("item_id", "sensors", "lab")} for each in values)
        groups = enumerate(batched(items, IN_ENVELOPE, strict=True))
        values = ({"ts": 1_767_545_000_000 + at, "belt": "B2", "items": each} for at, each in groups)
    return [json.dumps(each).encode() for each in values]


def through_station(settings: ServiceSettings, data: Sequence[bytes], translate: Callable = lambda each: each) -> float:
    station, began = Station(settings), time.process_time()
    for first in range(0, len(data), BATCH):
        station.handle(translate(data[first : first + BATCH]))
    assert station.counters.labels >= len(data) and not station.counters.dead_letters
    return (time.process_time() - began) / station.counters.labels


def station() -> None:
    warm_up(MAPPED)
    for features, classes, count in SIZES:
        for layout, (settings, ours) in CASES.items():
            own = partial(through_station, ServiceSettings(), as_json(count, features, classes, ours))
            mapped = partial(through_station, settings, as_json(count, features, classes, layout))
            row("station", f"{layout}, {features} x {classes}", mapped, own, target=TARGET, rounds=5)


def processes() -> None:
    features, classes, count = THROUGH_PROCESSES

    def runner(name: str, file: Path, layout: str) -> Callable[[], float]:
        command = [*COMMAND, name, *(["-", "--json"] if name == "replay" else []), *(FLAGS if layout != "own" else [])]
        data = as_json(count, features, classes, layout)
        file.write_bytes(data[0])
        start_up = min(seconds(command, file) for _ in range(2))
        file.write_bytes(b"\n".join(data))
        return lambda: (seconds(command, file) - start_up) / count

    with tempfile.TemporaryDirectory() as folder:
        for name in "pipe", "replay":
            pair = (runner(name, Path(folder, f"{each}.jsonl"), each) for each in ("nested", "own"))
            row(name, f"nested, {features} x {classes}, {count:,} readings", *pair, target=TARGET)


def schemas() -> None:
    from streambayes.transports.kafka.clients.contract import Fetched
    from streambayes.transports.kafka.schemas.reader import Translator
    from streambayes.transports.kafka.schemas.registry import Registry
    from streambayes.transports.kafka.settings import KafkaSettings
    from tests.kafka.serializers import avro, message_class, protobuf, record
    from tests.kafka.stand_in_registry import StandInRegistry

    def message(name: str, **fields: str) -> str:
        listed = (f'field {{ name: "{key}" number: {at} {kind} }}' for at, (key, kind) in enumerate(fields.items(), 1))
        return f'message_type {{ name: "{name}" {" ".join(listed)} }}'

    number, text, of = "type: TYPE_DOUBLE", "type: TYPE_STRING", 'type: TYPE_MESSAGE type_name: ".{}"'.format
    kind = message_class(
        "Item",
        'name: "item.proto" syntax: "proto3"'
        + message("Color", r=number, g=number)
        + message("Lab", result=text)
        + message("Sensors", nir=f"{number} label: LABEL_REPEATED", color=of("Color"), mass_g=number)
        + message("Item", ts="type: TYPE_INT64", item_id=text, belt=text, sensors=of("Sensors"), lab=of("Lab")),
    )
    color, lab = record("Color", r="double", g="double"), ["null", record("Lab", result="string")]
    sensors = record("Sensors", nir={"type": "array", "items": "double"}, color=color, mass_g="double")
    schema = record("Item", ts="long", item_id="string", belt="string", sensors=sensors, lab=lab)
    warm_up(MAPPED)
    with StandInRegistry() as registry:
        translator = Translator(Registry(KafkaSettings(schema_registry_url=registry.url)))
        to_avro, to_protobuf = avro(registry.url, schema), protobuf(registry.url, kind)

        def translate(values: list) -> list:
            return translator.translated(Fetched(0, [], [], values, 0)).values

        for features, classes, count in SIZES:
            size = max(count // 2, 2000), features, classes
            own = partial(through_station, ServiceSettings(), as_json(*size, "own"))
            for name, serialize in ("Avro", to_avro), ("Protobuf", lambda each: to_protobuf(kind(**each))):
                data = list(map(serialize, messages(*size, "nested")))
                row(
                    "station", f"{name}, {features} x {classes}", partial(through_station, MAPPED, data, translate), own
                )


if __name__ == "__main__":
    for part in (station, processes, schemas):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
