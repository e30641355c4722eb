"""The messages that the service takes, on Kafka and on a pipe: readings and labels."""

import codecs
import re
from contextlib import suppress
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


class _Outline(msgspec.Struct):
    """What can still be read of a refused message."""

    id: Any = None
    line: Any = None
    x: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)
    y: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)
    predict: Any = True


encode = msgspec.json.Encoder().encode
_parse = msgspec.json.Decoder(Message | list[msgspec.Raw]).decode
_parse_any_number = msgspec.json.Decoder(Message | list[msgspec.Raw], float_hook=float).decode
_parse_outline = msgspec.json.Decoder(_Outline, float_hook=float).decode

_EXAMPLE = '{"id": "a17", "x": {"tail": 11.0}, "y": "salmon"}'
_WANTED = {
    "id": "text or an integer",
    "line": "text",
    "x": 'an object of features, such as {"tail": 11.0}',
    "predict": "true or false",
    "sampled": "true or false",
}
_BRACKET, _QUOTE, _BACKSLASH = b'["\\'
_SHALLOW = DEEPEST * len('{"":}')
_TOKENS = {b"NaN": b"null", b"Infinity": b"1e999"}
_NOT_MARKS = bytes(set(range(256)) - set(b'"[]{}'))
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
        raise Refused(cause, *_addressee(_opening(data)))
    parsed = _parsed(data)
    if type(parsed) is Message:
        return parsed
    assert isinstance(parsed, list)
    if len(parsed) > MOST_ELEMENTS:
        raise Refused(f"the array has {len(parsed):,} elements, and the limit is {MOST_ELEMENTS:,}. Send shorter ones")
    return [_element(bytes(raw)) for raw in parsed]


def element_bytes(data: bytes) -> list[msgspec.Raw]:
    """The elements of an array that `decode` took."""
    return msgspec.json.decode(_mended(data), type=list[msgspec.Raw])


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


def _parsed(data: bytes) -> Message | list[msgspec.Raw]:
    try:
        parsed = _parse(data)
    except (ValueError, RecursionError):
        parsed = _parsed_with_care(data)
    if type(parsed) is Message:
        if len(data) > _SHALLOW or _BRACKET in data:
            _check_depth(data)
        if parsed.x is None and (parsed.y is None or parsed.id is None):
            lack = 'neither features in "x" nor a label in "y"' if parsed.y is None else 'a label but no "x" or "id"'
            raise Refused(f"the message has {lack}. Send JSON such as {_EXAMPLE}", *_addressee(_mended(data)))
    return parsed


def _parsed_with_care(data: bytes) -> Message | list[msgspec.Raw]:
    given, data = data, _mended(data)
    if data is not given:
        with suppress(ValueError, RecursionError):
            return _parse(data)
    _check_depth(data, DEEPEST + data.lstrip().startswith(b"["))
    try:
        return _parse_any_number(data)
    except ValueError as error:
        raise Refused(_explained(error), *_addressee(data)) from None


def _element(data: bytes) -> Message | Refused:
    try:
        parsed = _parsed(data)
    except _TooDeep as error:
        raise Refused(str(error)) from None
    except Refused as error:
        return error.with_traceback(None)
    if isinstance(parsed, Message):
        return parsed
    _check_depth(b"[%s]" % data, DEEPEST + 1)
    return Refused(f"an array's elements must be objects such as {_EXAMPLE}, not arrays")


def _mended(data: bytes) -> bytes:
    """Strict JSON: no Schema Registry prefix, no byte-order mark, and none of Python's NaN and Infinity."""
    data = _unwrapped(data)
    for token, strict in _TOKENS.items():
        if (at := data.find(token)) < 0:
            continue
        mended, plain, done, quotes = bytearray(), _without_escapes(data), 0, 0
        while at >= 0:
            quotes += plain.count(_QUOTE, done, at)
            mended += data[done:at] + (token if quotes % 2 else strict)
            done = at + len(token)
            at = data.find(token, done)
        data = bytes(mended) + data[done:]
    return data


def _unwrapped(data: bytes) -> bytes:
    return data[5:] if data.startswith(b"\0") else data.removeprefix(codecs.BOM_UTF8)


def _without_escapes(data: bytes) -> bytes:
    """Of the same length, with each quote that is left opening or closing a text."""
    return data.replace(b"\\\\", b"__").replace(b'\\"', b"__") if _BACKSLASH in data else data


def _check_depth(data: bytes, deepest: int = DEEPEST) -> None:
    if data.count(b"{") + data.count(b"[") <= deepest:
        return
    depth, in_text = 0, False
    for mark in _without_escapes(_unwrapped(data)).translate(None, _NOT_MARKS).replace(b'""', b""):
        if mark == _QUOTE:
            in_text = not in_text
        elif not in_text:
            depth += 1 if mark in b"[{" else -1
            if depth > deepest:
                cause = f"the message is nested more than {DEEPEST} levels deep. Send flat readings such as {_EXAMPLE}"
                raise _TooDeep(cause, *_addressee(_opening(data)))


def _explained(error: ValueError) -> str:
    text = str(error)
    if isinstance(error, UnicodeError) or "UTF-8" in text:
        return "the message is not in UTF-8, as JSON must be. Send it with that encoding"
    mismatch = re.fullmatch(r"Expected `.*`, got `(\w+)`(?: - at `\$\.(\w+)`)?", text)
    if mismatch and mismatch[2]:
        return f'"{mismatch[2]}" must be {_WANTED[mismatch[2]]}, and its type is {mismatch[1]}'
    if mismatch:
        return f"a message must be an object such as {_EXAMPLE}, and its type is {mismatch[1]}"
    detail = text.removeprefix("JSON is malformed: ")
    return f"the message is not valid JSON ({detail}). Send one whole object or array, such as {_EXAMPLE}"


def _opening(data: bytes) -> bytes:
    """The fields that come before `x`, as a message of their own."""
    head = _mended(data[:2048])
    features = _FEATURES_KEY.search(head)
    opening = head[: features.end()] if features else b""
    return opening + b"{}}" if opening.count(b"{") + opening.count(b"[") < DEEPEST else b""


def _addressee(data: bytes) -> tuple[Id | None, str | None]:
    """The id and line to answer, if the bytes look like a reading that wants an answer."""
    try:
        outline = _parse_outline(data)
    except ValueError:
        return None, None
    is_label = len(outline.y) and bytes(outline.x) in (b"", b"null")
    return (None, None) if is_label or outline.predict is False else _address(outline.id, outline.line)


def _address(id: Any, line: Any) -> tuple[Id | None, str | None]:
    try:
        read_id(id)
    except InputError:
        return None, None
    readable = line is None or (type(line) in (int, str) and len(str(line)) <= LONGEST_TEXT)
    return id, line_name(line) if readable else None
