"""From a message's bytes to a reading or a label, in our own shape or in the producer's."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import msgspec

from streambayes.formats import messages
from streambayes.formats.framing import unmarked
from streambayes.formats.layouts import Layouts
from streambayes.formats.mapping import (
    EACH,
    LARGEST_UNPACKED,
    OWN,
    REST,
    ROLES,
    Ignored,
    Mapper,
    ShapeSettings,
    label_in,
)
from streambayes.formats.messages import (
    DEEPEST,
    EXAMPLE,
    LARGEST_MESSAGE,
    NOT_UTF8,
    Message,
    Refused,
    TooDeep,
    encode,
    may_be_too_deep,
    parsed,
    type_name,
    unwrapped,
    without_nan,
)
from streambayes.formats.paths import first, raw_at, with_raw

type Decoded = Message | list[Message | Refused]

_BRACKET, _BRACE = b"[{"
_SHALLOW = DEEPEST * len('{"":}')
"""A message of fewer bytes, with no array, cannot be too deep."""
_TOKEN = re.compile(rb'"(?:[^"\\]|\\.)*+"?|[][{},]', re.DOTALL)
_OPENING_BYTES = 2048


class MessageShape:
    """Decodes by the paths in `settings`. What it gives depends on the message alone.

    >>> shape = MessageShape(ShapeSettings(id_field=["item"], x_field=["sensors"], carry=["ts"]))
    >>> message = shape.decode(b'{"ts": 5, "item": 7, "sensors": {"nir": [0.1, NaN], "color": {"r": 120}}}')
    >>> message.id, message.x, message.carried
    (7, {'nir.0': 0.1, 'nir.1': None, 'color.r': 120}, {'ts': 5})
    """

    def __init__(self, settings: ShapeSettings | None = None, ignored: Collection[str] | Ignored = ()) -> None:
        self.settings = (
            ShapeSettings() if settings is None else ShapeSettings.model_construct(None, **settings.shape_paths())
        )
        self.ignored = ignored if isinstance(ignored, Ignored) else Ignored(frozenset(ignored))
        self.own = self.settings.shape_paths() == OWN
        self._envelopes = self.settings.envelopes()
        self._mapper = Mapper(self.settings, self.ignored)
        self._layouts = Layouts(self._mapper)
        self._envelope_layouts = Layouts(self._mapper, of_envelopes=True)
        self._known = self._layouts.known
        self._parse: Callable[[bytes], Any] = msgspec.json.Decoder(Message if self.own else dict).decode

    def decode(self, data: bytes | None, largest: int = LARGEST_MESSAGE) -> Decoded:
        """A message, or an array's elements, each of which stands or fails alone. Raises `Refused` for the whole."""
        if data and data[0] == _BRACE and len(data) <= largest:
            if not self._envelopes:
                return self._message(data)
            if readings := self._envelope_layouts.decode(data):
                return readings
        if self.own and data and len(data) <= largest and (array := messages.usual_array(data)):
            return array
        return self._decoded(data, largest, self._message)

    def decode_label(self, data: bytes | None, largest: int = LARGEST_MESSAGE) -> Decoded:
        """As `decode`, for the labels topic. Only the id, the line and the label count, and our own shape will do."""
        try:
            return self._decoded(data, largest, lambda each: label_in(self._object(each), self.settings))
        except Refused as error:
            raise Refused(str(error)) from None

    def element_bytes(self, data: bytes) -> list[bytes]:
        """The elements of what `decode` took for an array. Each is a message by itself."""
        return self.split(data) or []

    def split(self, data: bytes) -> list[bytes] | None:
        """The messages in an array or in an envelope, or `None` for a single one."""
        if data[0] != _BRACE and unwrapped(data).lstrip(b" \t\r\n").startswith(b"["):
            return messages.elements(data)
        return self._unpacked(data) if self._envelopes else None

    def encode(self, message: Message) -> bytes:
        """A message that `decode` reads as this one. Each path is written as one key, with its dots."""
        if self.own:
            return encode(message)
        fields: dict[str, Any] = {}
        if message.x is not None:
            fields |= message.x if self.settings.x_field[0] == REST else {self.settings.x_field[0]: message.x}
        for role in ROLES:
            if (value := getattr(message, role)) is not None:
                fields |= dict.fromkeys(getattr(self.settings, f"{role}_field")[:1], value)
        return encode(fields)

    def _decoded(self, data: bytes | None, largest: int, single: Callable[[bytes], Message]) -> Decoded:
        if not data:
            raise Refused(f"the message is empty. Send JSON such as {EXAMPLE}")
        if cause := unmarked(data)[0]:
            raise Refused(cause)
        if len(data) > largest:
            cause = f"the message is larger than {largest:,} bytes. Send smaller ones, or raise --max-message-bytes"
            raise self._refusal_by_opening(cause, data)
        if (elements := self.split(data)) is None:
            return single(data)
        decoded: list[Message | Refused] = []
        for element in elements:
            try:
                decoded.append(single(element))
            except TooDeep as error:
                raise Refused(str(error)) from None
            except Refused as error:
                decoded.append(error.with_traceback(None))
        return decoded

    def _message(self, whole: bytes, original: bytes | None = None) -> Message:
        """`original` is the message as it came, if NaN has been replaced in `whole`."""
        data = whole if whole[0] == _BRACE else unwrapped(whole)
        if self._known and (message := self._layouts.decode(data)):
            return message
        try:
            value = self._parse(data)
        except ValueError, RecursionError:
            if original is None and (strict := without_nan(data)):
                return self._message(whole[: len(whole) - len(data)] + strict, whole)
        else:
            if len(data) <= 2 * DEEPEST or not ((len(data) > _SHALLOW or _BRACKET in data) and may_be_too_deep(data)):
                if not self.own:
                    self._layouts.note_slow(data)
                    return self._mapper.message(value, data)
                if value.x is not None or (value.y is not None and value.id is not None):
                    return value
        value = self._object(original or whole)
        self._layouts.note_slow(data)
        return self._mapper.message(value, whole, strict=False)

    def _object(self, data: bytes) -> dict[str, Any]:
        try:
            value = parsed(data)
        except TooDeep as error:
            raise self._refusal_by_opening(str(error), data, TooDeep) from None
        if type(value) is not dict:
            raise Refused(f"a message must be an object such as {EXAMPLE}, and its type is {type_name(value)}")
        return value

    def _unpacked(self, data: bytes) -> list[bytes] | None:
        """For each of an envelope's readings, the envelope with only that one, under the key `*`."""
        value = self._object(data)
        found = first(value, self._envelopes)
        if found is None or type(found.value) is not list:
            return None
        try:
            array = raw_at(data := unwrapped(data), found.place)
        except ValueError:  # It is not strict JSON.
            if not messages.is_unicode(value):
                raise Refused(NOT_UTF8) from None
            array = raw_at(data := encode(value), found.place)
        head, _, tail = bytes(with_raw(data, found.place, b'{"%s":\0}' % EACH.encode())).partition(b"\0")
        if (len(head) + len(tail)) * len(found.value) > LARGEST_UNPACKED:
            raise Refused(
                f"with a copy of the other fields for each of its {len(found.value):,} readings, the message would "
                f"pass {LARGEST_UNPACKED >> 20} MiB. Send fewer readings in one"
            )
        if unpacked := [head + element + tail for element in messages.elements(bytes(array))]:
            self._envelope_layouts.note_slow(data, unpacked[0])
        return unpacked

    def _refusal_by_opening(self, cause: str, data: bytes, kind: type[Refused] = Refused) -> Refused:
        """Of a message that cannot be parsed whole, the first fields may still say whom to answer."""
        with suppress(Refused):
            return self._mapper.refusal(cause, _opening(unwrapped(data[:_OPENING_BYTES])), kind, cut=True)
        return kind(cause)


def _opening(data: bytes) -> bytes:
    """The start of some JSON, cut after its last whole value and closed.

    >>> _opening(b'{"id": "a,b", "x": {"nir": [1, 2')
    b'{"id": "a,b", "x": {"nir": [1]}}'
    """
    closers, opening = b"", (0, b"")
    for token in _TOKEN.finditer(data):
        if (mark := token[0]) in (b"{", b"["):
            if len(closers) == DEEPEST:
                break
            closers = (b"}" if mark == b"{" else b"]") + closers
            opening = token.end(), closers
        elif mark == b",":
            opening = token.start(), closers
        elif mark in (b"}", b"]"):
            closers = closers[1:]
            opening = token.end(), closers
    return data[: opening[0]] + opening[1]
