"""The messages that the service takes, on Kafka and on a pipe: readings and labels, and the JSON that they come in.

msgspec parses the usual message. Whatever it rejects goes to Python's `json`, which also reads NaN and Infinity, and
whose result shows what is wrong. `shapes.py` finds a message's parts.
"""

import codecs
import json
import math
from itertools import chain
from typing import Any, ClassVar

import msgspec

from streambayes.errors import InputError
from streambayes.formats.framing import unreadable
from streambayes.line.intake.values import LONGEST_TEXT, read_id

DEFAULT_LINE = "default"
LARGEST_MESSAGE = 8 << 20
MOST_ELEMENTS = 100_000
DEEPEST = 128
"""Levels of objects and arrays in a reading, with its ignored fields."""
EXAMPLE = '{"id": "a17", "x": {"tail": 11.0}, "y": "salmon"}'
NOT_UTF8 = "the message is not in UTF-8, as JSON must be. Send it with that encoding"

Id = str | int | float
"""A float must be whole: data frames write integers so."""
Scalar = float | int | str | bool | None


class Message(msgspec.Struct, omit_defaults=True, gc=False):
    """A reading (`x`), with or without its label (`y`); or the label of an earlier reading, by its `id`."""

    id: Id | None = None
    line: str | int | None = None
    x: dict[str, Scalar] | None = None
    y: Any = None
    predict: bool | None = True
    sampled: bool | None = None
    carried: ClassVar[dict[str, Any] | None] = None
    loose: ClassVar[bool] = False


class Mapped(Message, gc=False):
    """A message with what only the settings can give it."""

    carried: dict[str, Any] | None = None  # type: ignore[misc]
    loose: bool = False  # type: ignore[misc]
    """`x` is whatever had no other role, so it may also be the rest of a lab's message or of a heartbeat."""


class _Flat(Message, forbid_unknown_fields=True, gc=False):
    """A message that cannot be too deep."""

    y: Scalar = None


class Refused(InputError):
    """A message, or an element of one, that cannot be used. It has an `id` if a reading waits for its answer."""

    def __init__(
        self, cause: str, id: Id | None = None, line: str | None = None, carried: dict[str, Any] | None = None
    ) -> None:
        super().__init__(cause)
        self.id = id
        self.line = line
        self.carried = carried


class NoReading(Refused):
    """An object with neither features nor a label: a heartbeat, or a reading in another shape."""


class RefusedLabel(Refused):
    """A label that is well formed, and that its line does not take."""


class TooDeep(Refused):
    """Fails a whole array, since how much of one can be parsed at all would depend on Python's stack."""


encode = msgspec.json.Encoder().encode
_parse = msgspec.json.Decoder().decode
_parse_elements = msgspec.json.Decoder(list[msgspec.Raw]).decode
_parse_flat = msgspec.json.Decoder(list[_Flat]).decode
_parse_leniently = json.JSONDecoder(
    parse_constant={"NaN": None, "Infinity": math.inf, "-Infinity": -math.inf}.get
).decode
_TYPE_NAMES = {dict: "object", list: "array", type(None): "null"}


def line_name(line: object) -> str:
    """The name that a message's `line` gives."""
    name = ("" if line is None else str(line).strip()) or DEFAULT_LINE
    if len(name) > LONGEST_TEXT:
        raise InputError(f"the line's name has {len(name):,} characters, and the limit is {LONGEST_TEXT}. Shorten it")
    return name


def refused(message: Message, cause: str) -> Refused:
    """The refusal of a message that was well formed."""
    if message.x is None:
        return RefusedLabel(cause)
    if message.predict is False:
        return Refused(cause)
    return Refused(cause, *address(message.id, message.line), message.carried)


def address(id: Any, line: Any) -> tuple[Id | None, str | None]:
    """The id and the line of a refused reading, as far as they can be used."""
    try:
        read_id(id)
    except InputError:
        return None, None
    if not is_unicode([id, line]):
        return None, None
    readable = line is None or (type(line) in (int, str) and len(str(line)) <= LONGEST_TEXT)
    return id, line_name(line) if readable else None


def parsed(data: bytes, in_array: int = DEEPEST) -> Any:
    """Any JSON value. Raises `Refused` if it is malformed or too deep. An array may be `in_array` deep."""
    try:
        try:
            value = _parse(unwrapped(data))
        except ValueError:
            value = _parse_leniently(_text(data))
        if not (may_be_too_deep(data) and _deeper_than(value, in_array if isinstance(value, list) else DEEPEST)):
            return value
    except RecursionError:
        pass
    except ValueError as error:
        raise Refused(unreadable(data) or _malformed(data, error)) from None
    raise TooDeep(f"the message is nested more than {DEEPEST} levels deep. Send flat readings such as {EXAMPLE}")


def elements(data: bytes) -> list[bytes]:
    """The elements of an array. Those of an array that is not strict JSON are written anew."""
    try:
        return list(map(bytes, _counted(_parse_elements(unwrapped(data)))))
    except msgspec.DecodeError, RecursionError:
        _counted(parsed(data, DEEPEST + 1))
        return [json.dumps(element).encode() for element in json.loads(_text(data))]


def usual_array(data: bytes) -> list[Any] | None:
    """An array of sound messages that have our own fields alone, parsed in one pass. `None` for anything else."""
    try:
        array = _parse_flat(data)
    except ValueError:
        return None
    for message in _counted(array):
        if message.x is None and (message.y is None or message.id is None):
            return None
    return array


def unwrapped(data: bytes) -> bytes:
    """Without Schema Registry's prefix or a byte-order mark."""
    return data[5:] if data.startswith(b"\0") else data.removeprefix(codecs.BOM_UTF8)


def without_nan(data: bytes) -> bytes | None:
    """With null for each NaN, so that a failed sensor costs little time. `None` if there is none, or one may be text.

    >>> without_nan(b'{"a": NaN}'), without_nan(b'{"a": NaN, "b": "NaN"}')
    (b'{"a": null}', None)
    """
    if b"NaN" in data and b'\\"' not in data and b"NaN" not in b"".join(data.split(b'"')[1::2]):
        return data.replace(b"NaN", b"null")
    return None


def is_unicode(value: object) -> bool:
    try:
        encode(value)
    except UnicodeEncodeError:
        return False
    return True


def may_be_too_deep(data: bytes) -> bool:
    """An object that follows another in an array adds no level."""
    opened = data.count(b"{") + data.count(b"[")
    return opened > DEEPEST and opened - data.count(b"},{") - data.count(b"}, {") > DEEPEST


def type_name(value: object) -> str:
    return _TYPE_NAMES.get(type(value), type(value).__name__)


def _counted(array: list[Any]) -> list[Any]:
    if len(array) > MOST_ELEMENTS:
        raise Refused(f"the array has {len(array):,} elements, and the limit is {MOST_ELEMENTS:,}. Send shorter ones")
    return array


def _malformed(data: bytes, error: ValueError) -> str:
    if not is_unicode(_text(data)):
        return NOT_UTF8
    syntax = isinstance(error, json.JSONDecodeError)
    detail = f"{error.msg}, at character {error.pos}" if syntax else "a number is too long"  # type: ignore[attr-defined]
    return f"the message is not valid JSON ({detail}). Send one whole object or array, such as {EXAMPLE}"


def _text(data: bytes) -> str:
    """Bytes that are not UTF-8 become lone surrogates, so that the rest of the message can still be read."""
    return unwrapped(data).decode(errors="surrogateescape")


def _deeper_than(value: Any, levels: int) -> bool:
    nested = [[value]]
    for _ in range(levels + 1):
        children = (each.values() if type(each) is dict else each for each in nested)
        nested = [child for child in chain.from_iterable(children) if type(child) in (dict, list)]
    return bool(nested)
