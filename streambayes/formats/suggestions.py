"""From messages that were refused, the settings that would read them. They are only shown, never applied."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from streambayes.formats.mapping import EACH, REST, ShapeSettings
from streambayes.formats.messages import DEEPEST, Message, Refused, encode, parsed
from streambayes.formats.paths import CONTAINERS, first, members, name_key
from streambayes.formats.shapes import MessageShape
from streambayes.formats.text import printable
from streambayes.line.intake.values import LONGEST_TEXT

type _Leaves = dict[tuple[str, ...], Any]

_MOST_OBJECTS, _MOST_LEAVES = 100, 5000
_LINE = re.compile(r"(.* )?(line|belt|lane|conveyor|recipe|machine|sorter|station)( (id|name|no|number))?")
_ID = re.compile(r"(.* )?(id|uuid|guid|serial|barcode)( (no|number))?|(item|piece|object|sample)( (no|number))?|seq")
_LABEL = re.compile(r"(.* )?(y|label|class|result|grade|species|truth|category|verdict)")
_TIME = re.compile(r"(.* )?(ts|time|timestamp|datetime|date|at)( (ms|us|ns|s|utc))?")
_ITEM = re.compile(r"\b(item|piece|object|sample|fruit|fish)\b")
_HEARTBEAT = re.compile(rb"heart.?beat|alive|uptime|\bping\b|\b(on|off)line\b", re.IGNORECASE)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_SMALL = 1024


def suggested_flags(samples: Iterable[bytes], shape: MessageShape) -> str | None:
    """The flags under which most of the samples are read, if they are not read so now.

    >>> suggested_flags([b'{"ts": 5, "itemId": "a", "belt": 2, "sensors": {"mass": 1.5}}'], MessageShape())
    '--id-field itemId --line-field belt --x-field sensors --carry ts'
    """
    objects = list(islice(_objects(samples), _MOST_OBJECTS))
    paths, now = _guess(objects), shape.settings.shape_paths()
    changes = {}
    for name, path in paths.items():
        in_use = any(first(each, now[name]) for each in objects) and name not in ("x_field", "y_field")
        if (path,) != now[name] and not in_use and len(path) <= LONGEST_TEXT:
            changes[name] = (path,)
    try:
        other = MessageShape(ShapeSettings(**now | changes), shape.ignored)
    except ValueError:
        return None
    if _usable(objects, other) <= max(_usable(objects, shape), len(objects) // 2):
        return None
    return " ".join(f"--{name.replace('_', '-')} {shlex.quote(printable(path))}" for name, (path,) in changes.items())


def is_heartbeat(data: bytes, numbers_in_a_reading: int) -> bool:
    """Whether a message with no features is a sign of life, and not a reading in another shape."""
    if len(data) > _SMALL:
        return False
    numbers = sum(type(value) in (int, float) for each in _objects([data]) for _, value in _leaves(each))
    return numbers < numbers_in_a_reading or (numbers <= 4 and bool(_HEARTBEAT.search(data)))


def is_mostly_nested(samples: Iterable[bytes], ignored: Iterable[str]) -> bool:
    """Whether most of the numbers lie in nested objects and arrays, which a table's cells cannot hold."""
    skipped, objects = set(ignored), islice(_objects(samples), _MOST_OBJECTS)
    leaves = (leaf for each in objects for leaf in islice(_leaves(each), _MOST_LEAVES))
    nested = Counter(len(path) > 1 for path, value in leaves if _is_measure(path, value) and path[0] not in skipped)
    return nested[True] > nested[False]


def _objects(samples: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    for data in samples:
        with suppress(Refused):
            value = parsed(data, DEEPEST + 1)
            yield from (each for each in (value if type(value) is list else [value]) if type(each) is dict)


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if type(value) not in CONTAINERS:
        yield path, value
    elif EACH not in path and _holds_items(value):
        yield from _leaves(value[0], (*path, EACH))
    else:
        for name, _, child in members(value):
            yield from _leaves(child, (*path, name))


def _holds_items(value: Any) -> bool:
    if type(value) is not list or not value or type(value[0]) is not dict or name_key(value):
        return False
    return any(_ID.fullmatch(_words([key])) for key in value[0])


def _words(names: Iterable[str]) -> str:
    return _WORD_BREAK.sub(" ", " ".join(names)[-LONGEST_TEXT:]).lower().strip()


def _is_measure(path: tuple[str, ...], value: Any) -> bool:
    return type(value) in (int, float) and not _TIME.fullmatch(_words(path[-1:]))


def _guess(objects: list[dict[str, Any]]) -> dict[str, str]:
    flat = [dict(islice(_leaves(each), _MOST_LEAVES)) for each in objects]
    values: dict[tuple[str, ...], list[Any]] = {}
    for leaves in flat:
        for path, value in leaves.items():
            if type(value) in (str, int) or (type(value) is float and _TIME.fullmatch(_words(path[-1:]))):
                values.setdefault(path, []).append(value)
    words = {path: _words(path[-2:]) for path in values}

    def named(pattern: re.Pattern[str]) -> list[tuple[str, ...]]:
        return [path for path in values if pattern.fullmatch(words[path]) or pattern.fullmatch(_words(path[-1:]))]

    lines = [path for path in named(_LINE) if not _ITEM.search(words[path])]
    ids = [path for path in named(_ID) if path not in lines]
    labels = [path for path in named(_LABEL) if len(set(values[path])) <= 20 and (path[-1] != "y" or len(path) == 1)]
    found = {
        "id_field": max(ids, key=lambda path: (len(set(values[path])), bool(_ITEM.search(words[path]))), default=None),
        "line_field": max(lines, key=lambda path: len(values[path]), default=None),
        "y_field": max(labels, key=lambda path: type(values[path][0]) is str, default=None),
    }
    found["x_field"] = _features(flat, set(found.values()))
    found["carry"] = min(named(_TIME), key=lambda path: (EACH not in path, len(path)), default=None)
    order = ("id_field", "line_field", "x_field", "y_field", "carry")
    return {name: ".".join(keys) or REST for name in order if (keys := found[name]) is not None}


def _features(flat: list[_Leaves], taken: set[tuple[str, ...] | None]) -> tuple[str, ...] | None:
    """The object that holds most of the numbers, or the object inside it that holds them all."""
    paths = [path for each in flat for path, value in each.items() if path not in taken and _is_measure(path, value)]
    nest: tuple[str, ...] = ()
    while nests := Counter(path[: len(nest) + 1] for path in paths if len(path) > len(nest) + 1):
        inner, count = nests.most_common(1)[0]
        wrapper = not nest or nest[-1] == EACH
        fractions = any(
            type(each.get(path)) is float for each in flat for path in set(paths) if path[: len(inner)] != inner
        )
        if count < len(paths) and (not wrapper or fractions or 2 * count < len(paths)):
            break
        nest, paths = inner, [path for path in paths if path[: len(inner)] == inner]
    return nest if paths else None


def _usable(objects: list[dict[str, Any]], shape: MessageShape) -> int:
    """How many of the objects are readings or labels. None counts unless some are readings."""
    decoded: list[Message | Refused] = []
    for each in objects:
        with suppress(Refused, UnicodeError):
            result = shape.decode(encode(each))
            decoded += result[:1] if isinstance(result, list) else [result]
    usable = [each for each in decoded if isinstance(each, Message) and type(each.y) not in CONTAINERS]
    return len(usable) if any(each.x for each in usable) else 0
