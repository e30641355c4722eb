"""From messages that were refused, the settings that would read them. They are only shown, never applied."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import compress, islice, starmap
from operator import not_
from typing import Any

from streambayes.formats.mapping import EACH, OWN, REST, ShapeSettings
from streambayes.formats.messages import DEEPEST, Message, Refused, encode, parsed
from streambayes.formats.paths import CONTAINERS, find, first, members, name_key
from streambayes.formats.shapes import MessageShape
from streambayes.formats.text import printable
from streambayes.line.intake.values import LONGEST_TEXT

type _Path = tuple[str, ...]
type _Leaves = dict[_Path, Any]

_MOST_OBJECTS, _MOST_LEAVES = 100, 5000
_LINE = re.compile(r"(.* )?(line|belt|lane|conveyor|recipe|machine|sorter|station)( (id|name|no|number))?")
_ID = re.compile(r"(.* )?(id|uuid|guid|serial|barcode)( (no|number))?|(item|piece|object|sample)( (no|number))?|seq")
_LABEL = re.compile(r"(.* )?(y|label|class|result|grade|species|truth|category|verdict)")
_TIME = re.compile(r"(.* )?(ts|time|timestamp|datetime|date|at)( (ms|us|ns|s|utc))?")
_ITEM = re.compile(r"\b(item|piece|object|sample|fruit|fish)\b")
_HEARTBEAT = re.compile(rb"heart.?beat|alive|uptime|\bping\b|\b(on|off)line\b", re.IGNORECASE)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_NUMBER = re.compile(r"[+-]?\d{1,12}(\.\d+)?")
_SMALL = 1024


def suggested_flags(samples: Iterable[bytes], shape: MessageShape) -> str | None:
    """The flags under which most of the samples are read, if they are not read so now.

    >>> suggested_flags([b'{"ts": 5, "itemId": "a", "belt": 2, "sensors": {"mass": 1.5}}'], MessageShape())
    '--id-field itemId --line-field belt --x-field sensors --carry ts'
    """
    objects = list(islice(_objects(samples), _MOST_OBJECTS))
    now, changes = shape.settings.shape_paths(), {}
    for name, paths in _guess(objects).items():
        chosen = name not in ("x_field", "y_field") and now[name] != OWN[name]
        if paths != now[name] and not (chosen and any(first(each, now[name]) for each in objects)):
            changes[name] = paths
    try:
        other = MessageShape(ShapeSettings(**now | changes), shape.ignored)
    except ValueError:
        return None
    if _usable(objects, other) <= max(_usable(objects, shape), len(objects) // 2):
        return None
    flags = ((f"--{name.replace('_', '-')}", path) for name, paths in changes.items() for path in paths)
    return " ".join(f"{flag} {shlex.quote(printable(path))}" for flag, path in flags)


def is_heartbeat(data: bytes, numbers_in_a_reading: int) -> bool:
    """Whether a message with no features is a sign of life, and not a reading in another shape."""
    if len(data) > _SMALL:
        return False
    numbers = sum(_is_number(value) for each in _objects([data]) for _, value in _leaves(each))
    return numbers < numbers_in_a_reading or (numbers <= 4 and bool(_HEARTBEAT.search(data)))


def unread_label(data: bytes, settings: ShapeSettings) -> tuple[str, Any, Any] | None:
    """The path of what looks like a label in a message with no features, and the message's id and line.

    >>> unread_label(b'{"id": 7, "lab": {"grade": "A"}}', ShapeSettings())
    ('lab.grade', 7, None)
    """
    for value in _objects([data] if len(data) <= 16 * _SMALL else []):
        pending = any(next(find(value, path), None) for path in settings.y_field)
        if not pending and (id := first(value, settings.id_field)) and (label := _label(_flat([value]))):
            line = first(value, settings.line_field)
            return ".".join(label)[:LONGEST_TEXT], id.value, line and line.value
    return None


def is_mostly_nested(samples: Iterable[bytes], ignored: Iterable[str]) -> bool:
    """Whether most of the numbers lie in nested objects and arrays, which a table's cells cannot hold."""
    skipped, objects = set(ignored), islice(_objects(samples), _MOST_OBJECTS)
    leaves = (leaf for each in objects for leaf in islice(_leaves(each), _MOST_LEAVES))
    nested = Counter(len(path) > 1 for path, value in leaves if _is_measure(path, value) and path[0] not in skipped)
    return nested[True] > nested[False]


def has_labels_apart(samples: Iterable[bytes]) -> bool:
    """Whether the labels come in rows of their own, with the ids of earlier rows that have the numbers."""
    flat = _flat(islice(_objects(samples), _MOST_OBJECTS))
    readings, others = _readings_and_others(flat)
    id, label = _id(readings), _label(flat)
    if id is None or label is None or any(leaves.get(label) is not None for leaves in readings):
        return False
    return not {each.get(id) for each in readings}.isdisjoint(
        each[id] for each in others if label in each and id in each
    )


def _objects(samples: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    for data in samples:
        with suppress(Refused):
            value = parsed(data, DEEPEST + 1)
            yield from (each for each in (value if type(value) is list else [value]) if type(each) is dict)


def _leaves(value: Any, path: _Path = ()) -> Iterator[tuple[_Path, Any]]:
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


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) or (type(value) is str and bool(_NUMBER.fullmatch(value)))


def _is_named(path: _Path, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.fullmatch(_words(path[-2:])) or pattern.fullmatch(_words(path[-1:])))


def _is_measure(path: _Path, value: Any) -> bool:
    return _is_number(value) and not _TIME.fullmatch(words := _words(path[-1:])) and not _ID.fullmatch(words)


def _flat(objects: Iterable[dict[str, Any]]) -> list[_Leaves]:
    return [dict(islice(_leaves(each), _MOST_LEAVES)) for each in objects]


def _readings_and_others(flat: list[_Leaves]) -> tuple[list[_Leaves], list[_Leaves]]:
    """A lab's message or a heartbeat has at most half as many numbers as the fullest reading."""
    counts = [sum(starmap(_is_measure, leaves.items())) for leaves in flat]
    full = [2 * count > max(counts) for count in counts]
    return list(compress(flat, full)), list(compress(flat, map(not_, full)))


def _values(flat: list[_Leaves], pattern: re.Pattern[str], *types: type) -> dict[_Path, list[Any]]:
    """For each path whose name fits, its values that are text, whole numbers or of the other `types`."""
    values: dict[_Path, list[Any]] = {}
    for leaves in flat:
        for path, value in leaves.items():
            if type(value) in (str, int, *types):
                values.setdefault(path, []).append(value)
    return {path: each for path, each in values.items() if _is_named(path, pattern)}


def _of_an_item(path: _Path) -> bool:
    return bool(_ITEM.search(_words(path[-2:])))


def _id(flat: list[_Leaves]) -> _Path | None:
    ids = {path: each for path, each in _values(flat, _ID).items() if _of_an_item(path) or not _is_named(path, _LINE)}
    return max(ids, key=lambda path: (len(set(ids[path])), _of_an_item(path), path == ("id",)), default=None)


def _line(flat: list[_Leaves]) -> _Path | None:
    lines = {path: each for path, each in _values(flat, _LINE).items() if not _of_an_item(path)}
    return max(lines, key=lambda path: (path == ("line",), len(lines[path])), default=None)


def _label(flat: list[_Leaves]) -> _Path | None:
    values = _values(flat, _LABEL, bool)
    labels = [path for path in values if len(set(values[path])) <= 20 and (path[-1] != "y" or len(path) == 1)]
    return max(labels, key=lambda path: type(values[path][0]) is str, default=None)


def _guess(objects: list[dict[str, Any]]) -> dict[str, tuple[str, ...]]:
    readings, others = _readings_and_others(flat := _flat(objects))
    label = _label(flat)

    def in_both(guess: Callable[[list[_Leaves]], _Path | None]) -> list[_Path | None]:
        """The readings' path, and a second one if the labels do not have that."""
        path = guess(readings)
        return [path, guess([leaves for leaves in others if label in leaves and path not in leaves])]

    ids, lines = in_both(_id), in_both(_line)
    found = {
        "id_field": ids,
        "line_field": lines,
        "x_field": [_features(readings, {*ids, *lines, label})],
        "y_field": [label],
        "carry": [min(_values(readings, _TIME, float), key=lambda path: (EACH not in path, len(path)), default=None)],
    }
    dotted = {
        name: tuple(".".join(path) or REST for path in paths if path is not None) for name, paths in found.items()
    }
    return {name: paths for name, paths in dotted.items() if paths and max(map(len, paths)) <= LONGEST_TEXT}


def _features(flat: list[_Leaves], taken: set[_Path | None]) -> _Path | None:
    """The object that holds most of the numbers, or the object inside it that holds them all."""
    paths = [path for each in flat for path, value in each.items() if path not in taken and _is_measure(path, value)]
    nest: _Path = ()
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
