"""Dotted paths into parsed JSON.

An object's members are named by their keys, and an array's by their numbers from 0. In a list of names and values, as
`[{"name": "mass", "value": 1.2}]`, they are named by the names. A key may itself hold dots.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

Place = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

CONTAINERS = (dict, list)
NAME_KEYS = ("name", "key", "tag", "id")
_raw_members: dict[type, Callable[[Any], Any]] = {
    str: msgspec.json.Decoder(dict[str, msgspec.Raw]).decode,
    int: msgspec.json.Decoder(list[msgspec.Raw]).decode,
}


class Found(NamedTuple):
    place: Place
    value: Any


def first(value: Any, paths: Iterable[str]) -> Found | None:
    """The first of the paths that leads to something other than null.

    >>> first({"lab": {"a.b": [5, 6]}}, ["y", "lab.a.b.1"])
    Found(place=('lab', 'a.b', 1), value=6)
    """
    for path in paths:
        for found in find(value, path):
            if found.value is not None:
                return found
    return None


def find(value: Any, path: str, place: Place = ()) -> Iterator[Found]:
    """Everything that the path can mean, with the longest keys first."""
    if type(value) not in CONTAINERS:
        return
    named = value if type(value) is dict else {name: (steps, child) for name, steps, child in members(value)}
    end = len(path)
    while end >= 0:
        if (key := path[:end]) in named:
            steps, child = ((key,), value[key]) if named is value else named[key]
            if end == len(path):
                yield Found(place + steps, child)
            else:
                yield from find(child, path[end + 1 :], place + steps)
        end = path.rfind(".", 0, end)


def members(value: Any) -> Iterable[tuple[str, Place, Any]]:
    """Each member's name, the steps to it, and its value."""
    if type(value) is dict:
        return [(key, (key,), child) for key, child in value.items()]
    if (name := name_key(value)) is None:
        return [(str(index), (index,), child) for index, child in enumerate(value)]
    keys = map(_value_key, value)
    return [(each[name], (at, key), each[key]) for at, (each, key) in enumerate(zip(value, keys, strict=True)) if key]


def name_key(array: list[Any]) -> str | None:
    """The key that holds the names, if this is a list of names and values. A missing value may be left out."""
    if array and all(type(each) is dict for each in array) and any(map(_value_key, array)):
        return next((key for key in NAME_KEYS if all(type(each.get(key)) is str for each in array)), None)
    return None


def value_keys(entry: dict[str, Any]) -> list[str]:
    """Sparkplug's Protobuf has a key for each type, such as `double_value`."""
    if "value" in entry:
        return ["value"]
    return sorted(key for key in entry if key == "v" or key.endswith(("_value", "Value")))


def _value_key(entry: dict[str, Any]) -> str | None:
    return min(value_keys(entry), key=lambda key: entry[key] is None, default=None)


def raw_at(data: Any, place: Place) -> msgspec.Raw:
    """The bytes of a value in strict JSON, as they were sent."""
    for step in place:
        data = _raw_members[type(step)](data)[step]
    return data


def with_raw(data: Any, place: Place, new: bytes) -> msgspec.Raw:
    """Strict JSON with other bytes at one place. All other values keep their bytes."""
    if not place:
        return msgspec.Raw(new)
    parts = _raw_members[type(place[0])](data)
    parts[place[0]] = with_raw(parts[place[0]], place[1:], new)
    return msgspec.Raw(msgspec.json.encode(parts))
