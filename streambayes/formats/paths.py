"""Dotted paths into parsed JSON.

An object's members are named by their keys, and an array's by their numbers from 0. In a list of names and values, as
`[{"name": "mass", "value": 1.2}]`, they are named by the names. A key may itself hold dots.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from operator import methodcaller
from typing import Any, NamedTuple

import msgspec

Place = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""
type Getter = Callable[[dict[str, Any]], Any]

CONTAINERS = frozenset({dict, list})
NAME_KEYS = ("name", "key", "tag", "id")
_all_objects, _all_text = frozenset({dict}).issuperset, frozenset({str}).issuperset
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
    inside = value if type(value) is dict else {name: (steps, child) for name, steps, child in members(value)}
    end = len(path)
    while end >= 0:
        if (key := path[:end]) in inside:
            steps, child = ((key,), value[key]) if inside is value else inside[key]
            if end == len(path):
                yield Found(place + steps, child)
            else:
                yield from find(child, path[end + 1 :], place + steps)
        end = path.rfind(".", 0, end)


def getter(paths: Sequence[str]) -> Getter:
    """A quick way to the value that `first` finds in an object, or to `None`.

    An array that a path goes through is replaced by its `named` members, so that the next path finds them ready.
    """
    getters = list(map(_getter, paths))

    def get(value: dict[str, Any]) -> Any:
        for each in getters:
            if (found := each(value)) is not None:
                return found
        return None

    return getters[0] if len(getters) == 1 else get


@lru_cache(1024)
def _getter(path: str) -> Getter:
    splits = [(path[:end], _getter(path[end + 1 :])) for end in reversed(range(len(path))) if path[end] == "."]

    def get(value: dict[str, Any]) -> Any:
        if path in value and value[path] is not None:
            return value[path]
        for key, rest in splits:
            if key in value:
                if type(inner := value[key]) is list:
                    inner = value[key] = named(inner)
                if type(inner) is dict and (found := rest(inner)) is not None:
                    return found
        return None

    return get if splits else methodcaller("get", path)


def members(value: Any) -> Iterable[tuple[str, Place, Any]]:
    """Each member's name, the steps to it, and its value."""
    if type(value) is dict:
        return [(key, (key,), child) for key, child in value.items()]
    if (name := name_key(value)) is None:
        return [(str(index), (index,), child) for index, child in enumerate(value)]
    return [(each[name], (at, key), each[key]) for at, each in enumerate(value) if (key := value_key(each))]


def named(array: list[Any]) -> dict[str, Any]:
    """An array's members by their names."""
    try:  # The usual list of names and values takes half the time this way.
        if (usual := {each["name"]: each["value"] for each in array}) and _all_text(map(type, usual)):
            return usual
    except KeyError, TypeError:
        pass
    if (name := name_key(array)) is None:
        return dict(zip(map(str, range(len(array))), array, strict=True))
    return {each[name]: each[key] for each in array if (key := value_key(each))}


def name_key(array: list[Any]) -> str | None:
    """The key that holds the names, if this is a list of names and values. A missing value may be left out."""
    if _all_objects(map(type, array)) and any(map(value_key, array)):
        for key in NAME_KEYS:
            if _all_text(map(type, map(dict.get, array, repeat(key)))):
                return key
    return None


def typed_keys(entry: dict[str, Any]) -> list[str]:
    """Sparkplug's Protobuf has a key for each type of value, such as `double_value`."""
    return [key for key in entry if key.endswith(("_value", "Value"))]


def value_key(entry: dict[str, Any]) -> str | None:
    if "value" in entry or "v" in entry:
        return "value" if "value" in entry else "v"
    keys = typed_keys(entry)
    return keys[0] if len(keys) == 1 else min(keys, key=lambda key: (entry[key] is None, key), default=None)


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
