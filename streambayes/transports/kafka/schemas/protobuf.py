"""Protobuf messages as plain values, under their fields' own names.

A field that can be absent, and is, is left out. Any other has its value even if that is 0, which proto3 does not send.
"""

import base64
import json
from collections.abc import Callable, Mapping
from decimal import Decimal
from importlib import import_module
from io import BytesIO
from operator import attrgetter
from typing import Any

from confluent_kafka.schema_registry.common.serde import SchemaId
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto

import_module("confluent_kafka.schema_registry.common.protobuf")  # Loads the types that a registry takes as known.

type _Convert = Callable[[Any], Any]

_WITH_JSON_FORM = {f"google/protobuf/{name}.proto" for name in ("timestamp", "duration", "struct")}
_NO_ID = bytes(5)


def reader(schema: str, references: Mapping[str, str]) -> Callable[[bytes], Any]:
    """Schemas are file descriptors in base64. What is read begins with the indexes of its type in the schema."""
    pool, added = descriptor_pool.DescriptorPool(), set()

    def add(name: str, text: str | None) -> Any:
        added.add(name)
        data = base64.b64decode(text) if text else descriptor_pool.Default().FindFileByName(name).serialized_pb
        file = FileDescriptorProto.FromString(data)
        file.name = name
        for needed in file.dependency:
            if needed not in added:
                add(needed, references.get(needed))
        pool.Add(file)
        return file

    file = add("streambayes/value.proto", schema)
    converters: dict[str, _Convert] = {}
    kinds: dict[tuple[int, ...], tuple[Any, _Convert]] = {}

    def kind_at(indexes: tuple[int, ...]) -> tuple[Any, _Convert]:
        names, nested = [file.package] if file.package else [], file.message_type
        for index in indexes:
            if not 0 <= index < len(nested):
                raise ValueError(f"the schema has no message number {index}")
            names.append(nested[index].name)
            nested = nested[index].nested_type
        descriptor = pool.FindMessageTypeByName(".".join(names))
        return message_factory.GetMessageClass(descriptor).FromString, _of_message(descriptor, converters)

    def read(body: bytes) -> Any:
        indexes, start = (0,), 1
        if body[:1] != b"\0":
            start = (framing := SchemaId("PROTOBUF")).from_bytes(BytesIO(_NO_ID + body)).tell() - len(_NO_ID)
            indexes = tuple(framing.message_indexes)  # type: ignore[arg-type, assignment]
        parse, convert = kinds.get(indexes) or kinds.setdefault(indexes, kind_at(indexes))
        return convert(parse(body[start:]))

    return read


def _of_message(descriptor: Any, converters: dict[str, _Convert]) -> _Convert:
    if descriptor.file.name == "google/protobuf/wrappers.proto":
        return attrgetter("value")
    if descriptor.file.name in _WITH_JSON_FORM:
        return lambda message: json.loads(json_format.MessageToJson(message, sort_keys=True, indent=None))
    if descriptor.full_name == "confluent.type.Decimal":
        return lambda number: Decimal(f"{int.from_bytes(number.value, signed=True)}E{-number.scale}")
    if descriptor.full_name in converters:
        return converters[descriptor.full_name]
    fields: list[tuple[str, bool, _Convert | None]] = []

    def convert(message: Any) -> dict[str, Any]:
        plain = {}
        for name, optional, inner in fields:
            if optional and not message.HasField(name):
                continue
            if inner is None:
                plain[name] = getattr(message, name)
            elif (value := inner(getattr(message, name))) is not None:
                plain[name] = value
        return plain

    converters[descriptor.full_name] = convert  # Before its fields, since a type may contain itself.
    fields += [(field.name, field.has_presence, _of_field(field, converters)) for field in descriptor.fields]
    return convert


def _of_field(field: Any, converters: dict[str, _Convert]) -> _Convert | None:
    """An empty list or map is left out. A map is sorted, since its own order differs from one process to the next."""
    if field.message_type and field.message_type.GetOptions().map_entry:
        value = _of_field(field.message_type.fields_by_name["value"], converters) or (lambda each: each)
        return lambda table: {str(key): value(table[key]) for key in sorted(table)} or None
    one = _of_value(field, converters)
    if not field.is_repeated:
        return one
    return (lambda items: items[:] or None) if one is None else (lambda items: list(map(one, items)) or None)


def _of_value(field: Any, converters: dict[str, _Convert]) -> _Convert | None:
    """By Protobuf's convention, an enum's 0 that is called UNSPECIFIED means that it was not set."""
    if field.message_type:
        return _of_message(field.message_type, converters)
    if field.enum_type:
        names = {each.number: each.name for each in reversed(field.enum_type.values)}
        if names.get(0, "").upper().endswith("UNSPECIFIED"):
            names[0] = None
        return lambda number: names.get(number, f"enum {number}")
    return None
