"""The headers of an answer or a dead letter: those of its reading, then where and when that reading was stored."""

import re
from collections.abc import Sequence
from functools import lru_cache

from streambayes.transports.kafka.clients.contract import Fetched, Header

OFFSET, TIMESTAMP, PARTITION = "streambayes.offset", "streambayes.timestamp", "streambayes.partition"
RENAMED = "reading."
"""Goes before the name of a header that would be untrue of our record."""

_ABOUT_THE_VALUE = re.compile(
    r"streambayes\.|ce[_-]|(apicurio\.)?value\.|__value_schema_id$|__(content|key)?typeid__$"
    r"|content[_-]?(type|encoding|length)$",
    re.IGNORECASE,
)
"""Ours, and those by which CloudEvents, schema registries, Spring and HTTP gateways say how to read the value."""
_FRAMING_BYTES = 8


def traced(batch: Fetched, sources: Sequence[int], most_bytes: int, with_partition: bool) -> list[list[Header]]:
    """The headers for each of these records of the batch. Its own headers get `most_bytes`."""
    offsets, timestamps = batch.offsets, batch.timestamps or [0] * len(batch.offsets)
    stamps = {each: (TIMESTAMP, b"%d" % each) for each in set(timestamps)}
    headers: list[list[Header]] = [[(OFFSET, b"%d" % offsets[n]), stamps[timestamps[n]]] for n in sources]
    if with_partition:
        for each in headers:
            each.append((PARTITION, b"%d" % batch.partition))
    if any(batch.headers):
        own = {n: _passed_on(batch.headers[n] or (), most_bytes) for n in set(sources)}
        return [own[n] + ours for n, ours in zip(sources, headers, strict=True)]
    return headers


def _passed_on(headers: Sequence[Header], room: int) -> list[Header]:
    """In their order, without those that no longer fit."""
    kept = []
    for name, value in headers:
        if len(name) < room:
            outer, size = _outer_name(name)
            size += len(value) if value else 0
            if size <= room:
                room -= size
                kept.append((outer, value))
    return kept


@lru_cache(256)
def _outer_name(name: str) -> tuple[str, int]:
    """A header's name on our record, and the bytes that it takes there without its value."""
    outer = RENAMED + name if _ABOUT_THE_VALUE.match(name) else name
    return outer, len(outer.encode()) + _FRAMING_BYTES
