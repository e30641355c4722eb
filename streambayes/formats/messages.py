"""The messages that the service takes, on Kafka and on a pipe: readings and labels.

msgspec parses the usual message. Whatever it rejects goes to Python's `json`, which also reads NaN and Infinity, and
whose result shows what is wrong and which reading is waiting for an answer.
"""

import codecs
import json
import math
import re
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec

from streambayes.errors import InputError
from streambayes.line.intake.values import LONGEST_TEXT, read_id

DEFAULT_LINE = "default"
LARGEST_MESSAGE = 8 << 20
MOST_ELEMENTS = 100_000
DEEPEST = 128
"""Levels of objects and arrays in a reading, with its ignored fields."""

Id = str | int | float
"""A float must be whole: data frames write integers so."""


class Message(msgspec.Struct, omit_defaults=True, gc=False):
    """A reading (`x`), with or without its label (`y`); or the label of an earlier reading, by its `id`."""

    id: Id | None = None
    line: str | int | None = None
    x: dict[str, Any] | None = None
    y: Any = None
    predict: bool | None = True
    sampled: bool | None = None


class Refused(InputError):
    """A message, or an element of one, that cannot be used. It has an `id` if a reading waits for its answer."""

    def __init__(self, cause: str, id: Id | None = None, line: str | None = None) -> None:
        super().__init__(cause)
        self.id = id
        self.line = line


class _TooDeep(Refused):
    """Fails a whole array, since how much of one can be parsed at all would depend on Python's stack."""


encode = msgspec.json.Encoder().encode
_parse = msgspec.json.Decoder(Message | list[msgspec.Raw]).decode
_parse_leniently = json.JSONDecoder(
    parse_constant={"NaN": None, "Infinity": math.inf, "-Infinity": -math.inf}.get
).decode

_EXAMPLE = '{"id": "a17", "x": {"tail": 11.0}, "y": "salmon"}'
_NOT_UTF8 = "the message is not in UTF-8, as JSON must be. Send it with that encoding"
_WANTED = {
    "id": ((str, int, float), "text or an integer"),
    "line": ((str, int), "text"),
    "x": ((dict,), 'an object of features, such as {"tail": 11.0}'),
    "predict": ((bool,), "true or false"),
    "sampled": ((bool,), "true or false"),
}
_TYPE_NAMES = {dict: "object", list: "array", type(None): "null"}
_BRACKET, _BRACE = b"[{"
_SHALLOW = DEEPEST * len('{"":}')
"""A message of fewer bytes, with no array, cannot be too deep."""
_FEATURES_KEY = re.compile(rb'"x"\s*:')


def decode(data: bytes | None, largest: int = LARGEST_MESSAGE) -> Message | list[Message | Refused]:
    """A message, or an array's elements, each of which stands or fails alone. Raises `Refused` for the whole.

    >>> decode(b'{"id": 7, "x": {"tail": NaN}, "shift": "night"}').x
    {'tail': None}
    """
    if not data:
        raise Refused(f"the message is empty. Send JSON such as {_EXAMPLE}")
    if len(data) > largest:
        cause = f"the message is larger than {largest:,} bytes. Send smaller ones, or raise --max-message-bytes"
        raise Refused(cause, *_opening_addressee(data))
    parsed = _parsed(data)
    if type(parsed) is Message:
        return parsed
    assert isinstance(parsed, list)
    if len(parsed) > MOST_ELEMENTS:
        raise Refused(f"the array has {len(parsed):,} elements, and the limit is {MOST_ELEMENTS:,}. Send shorter ones")
    return list(map(_element, parsed))


def element_bytes(data: bytes) -> list[msgspec.Raw]:
    """The elements of an array that `decode` took. Those of an array that is not strict JSON are written anew."""
    try:
        return msgspec.json.decode(_unwrapped(data), type=list[msgspec.Raw])
    except ValueError:
        return [msgspec.Raw(json.dumps(element)) for element in json.loads(_text(data))]


def line_name(line: object) -> str:
    """The name that a message's `line` gives."""
    name = ("" if line is None else str(line).strip()) or DEFAULT_LINE
    if len(name) > LONGEST_TEXT:
        raise InputError(f"the line's name has {len(name):,} characters, and the limit is {LONGEST_TEXT}. Shorten it")
    return name


def refused(message: Message, cause: str) -> Refused:
    """The refusal of a message that was well formed."""
    if message.x is None or message.predict is False:
        return Refused(cause)
    return Refused(cause, *_address(message.id, message.line))


def _parsed(data: bytes) -> Message | list[Any]:
    """A message, or an array's elements as bytes or as values."""
    try:
        parsed = _parse(data if data[0] == _BRACE else _unwrapped(data))
    except ValueError, RecursionError:
        value = _value(data, in_array=DEEPEST + 1)
        return value if isinstance(value, list) else _message(value)
    if type(parsed) is Message:
        if parsed.x is None and (parsed.y is None or parsed.id is None):
            return _message(_value(data))
        if (len(data) > _SHALLOW or _BRACKET in data) and _may_be_too_deep(data):
            _value(data)  # msgspec skips the fields that are ignored, and those count too.
    return parsed


def _element(element: Any) -> Message | Refused:
    try:
        if type(element) is msgspec.Raw:
            data = bytes(element)
            element = _parsed(data) if data[0] == _BRACE else _value(data)
        if isinstance(element, list):
            return Refused(f"an array's elements must be objects such as {_EXAMPLE}, not arrays")
        return element if type(element) is Message else _message(element)
    except _TooDeep as error:
        raise Refused(str(error)) from None
    except Refused as error:
        return error.with_traceback(None)


def _value(data: bytes, in_array: int = DEEPEST) -> Any:
    """Any JSON value. Raises `Refused` if it is malformed or too deep. An array may be `in_array` deep."""
    try:
        value = _parse_leniently(text := _text(data))
        if not (_may_be_too_deep(data) and _deeper_than(value, in_array if isinstance(value, list) else DEEPEST)):
            return value
    except RecursionError:
        pass
    except ValueError as error:
        if not _is_unicode(text):
            raise Refused(_NOT_UTF8) from None
        detail = (
            f"{error.msg}, at character {error.pos}"
            if isinstance(error, json.JSONDecodeError)
            else "a number is too long"
        )
        raise Refused(
            f"the message is not valid JSON ({detail}). Send one whole object or array, such as {_EXAMPLE}"
        ) from None
    cause = f"the message is nested more than {DEEPEST} levels deep. Send flat readings such as {_EXAMPLE}"
    raise _TooDeep(cause, *_opening_addressee(data))


def _message(value: Any) -> Message:
    """Raises `Refused`, with the cause, unless the value is a reading or a label."""
    if not isinstance(value, dict):
        raise Refused(f"a message must be an object such as {_EXAMPLE}, and its type is {_type_name(value)}")
    fields = {name: value[name] for name in Message.__struct_fields__ if name in value}
    if not _is_unicode(fields):
        raise Refused(_NOT_UTF8, *_addressee(value))
    for name, (types, words) in _WANTED.items():
        if fields.get(name) is not None and type(fields[name]) not in types:
            cause = f'"{name}" must be {words}, and its type is {_type_name(fields[name])}'
            raise Refused(cause, *_addressee(value))
    message = Message(**fields)
    if message.x is None and (message.y is None or message.id is None):
        lack = 'neither features in "x" nor a label in "y"' if message.y is None else 'a label but no "x" or "id"'
        raise Refused(f"the message has {lack}. Send JSON such as {_EXAMPLE}", *_addressee(value))
    return message


def _unwrapped(data: bytes) -> bytes:
    """Without Schema Registry's prefix or a byte-order mark."""
    return data[5:] if data.startswith(b"\0") else data.removeprefix(codecs.BOM_UTF8)


def _text(data: bytes) -> str:
    """Bytes that are not UTF-8 become lone surrogates, so that the rest of the message can still be read."""
    return _unwrapped(data).decode(errors="surrogateescape")


def _is_unicode(value: object) -> bool:
    try:
        encode(value)
    except UnicodeEncodeError:
        return False
    return True


def _may_be_too_deep(data: bytes) -> bool:
    return data.count(b"{") + data.count(b"[") > DEEPEST


def _deeper_than(value: Any, levels: int) -> bool:
    nested = [[value]]
    for _ in range(levels + 1):
        children = (each.values() if type(each) is dict else each for each in nested)
        nested = [child for child in chain.from_iterable(children) if type(child) in (dict, list)]
    return bool(nested)


def _type_name(value: object) -> str:
    return _TYPE_NAMES.get(type(value), type(value).__name__)


def _opening_addressee(data: bytes) -> tuple[Id | None, str | None]:
    """Of a message that cannot be parsed whole, the fields before `x` may still say whom to answer."""
    if features := _FEATURES_KEY.search(data, 0, 2048):
        with suppress(ValueError):
            opening = data[: features.end()] + b"{}}"
            return (None, None) if _may_be_too_deep(opening) else _addressee(_parse_leniently(_text(opening)))
    return None, None


def _addressee(fields: dict[str, Any]) -> tuple[Id | None, str | None]:
    """The id and line to answer, if the fields look like a reading that wants an answer."""
    id, line = fields.get("id"), fields.get("line")
    is_label = "y" in fields and fields.get("x") is None
    if is_label or fields.get("predict") is False or not _is_unicode([id, line]):
        return None, None
    return _address(id, line)


def _address(id: Any, line: Any) -> tuple[Id | None, str | None]:
    try:
        read_id(id)
    except InputError:
        return None, None
    readable = line is None or (type(line) in (int, str) and len(str(line)) <= LONGEST_TEXT)
    return id, line_name(line) if readable else None
