"""Avro records as plain values."""

import json
from collections.abc import Callable, Iterable
from io import BytesIO
from typing import Any

from fastavro import parse_schema, schemaless_reader

_KEPT_LOGICAL_TYPES = ("decimal", "uuid")
"""Dates and times stay the numbers that were sent."""


def reader(schema: str, references: Iterable[str]) -> Callable[[bytes], Any]:
    """Each reference must come after those that it needs."""
    named: dict[str, Any] = {}
    for reference in references:
        parse_schema(_loaded(reference), named, _ignore_default_error=True)
    # A record of one field is encoded as that field is, and only a record keeps the named types with it.
    outer = {"type": "record", "name": "StreambayesOuter", "fields": [{"name": "value", "type": _loaded(schema)}]}
    parsed = parse_schema(outer, named, _ignore_default_error=True)
    _check_bounded(parsed, named, (), {})

    def read(body: bytes) -> Any:
        record: Any = schemaless_reader(file := BytesIO(body), parsed)
        if file.tell() < len(body):
            raise ValueError(f"{len(body) - file.tell():,} bytes are left over")
        return record["value"]

    return read


def _loaded(schema: str) -> Any:
    def plain(part: dict[str, Any]) -> dict[str, Any]:
        if part.get("logicalType") not in _KEPT_LOGICAL_TYPES:
            part.pop("logicalType", None)
        return part

    return json.loads(schema, object_hook=plain)


def _check_bounded(schema: Any, named: dict[str, Any], within: tuple[str, ...], known: dict[str, bool]) -> bool:
    """Whether a value takes any bytes. Refuses types with which a short message could exhaust the memory."""
    if isinstance(schema, str):
        if schema in within:
            raise ValueError(f"the type {schema} contains itself")
        if schema in named and schema not in known:
            known[schema] = _check_bounded(named[schema], named, within, known)
        return known.get(schema, schema != "null")
    if isinstance(schema, list):
        for branch in schema:
            _check_bounded(branch, named, within, known)
        return True
    if schema["type"] == "record":
        inside = (*within, schema["name"])
        return sum(_check_bounded(field["type"], named, inside, known) for field in schema["fields"]) > 0
    if schema["type"] == "array" and not _check_bounded(schema["items"], named, within, known):
        raise ValueError("it has an array of items that hold nothing")
    if schema["type"] == "map":
        _check_bounded(schema["values"], named, within, known)
    return schema["type"] != "null" and schema.get("size") != 0
