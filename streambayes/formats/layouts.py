"""Fast decoding of messages that are laid out like an earlier one.

A producer sends a few layouts again and again. For each, a msgspec type checks the keys, the lengths and the types
as it parses, and a generated function builds the flat reading. A message that fits no layout takes the slow way. The
result is the same either way, so layouts are only a cache and are not stored.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, TypedDict

import msgspec

from streambayes.formats.mapping import LARGEST_CARRIED, Parts, unchanged
from streambayes.formats.messages import Mapped, Message, Scalar, encode
from streambayes.formats.paths import NAME_KEYS, Place, name_key, value_keys

Layout = Callable[[bytes], Message | None]
"""Gives `None` for a message that does not fit."""

_LARGEST = 256 << 10
_MOST_COUNTS, _MOST_ALIKE = 64, 4
_FIRST_WAIT, _LONGEST_WAIT = 8, 1024
"""Slow messages between two compiles. One compile costs about as much as a hundred of them."""


class Layouts:
    """`known` has the layouts by their number of commas, which is quick to count. The last to fit comes first."""

    def __init__(self) -> None:
        self.known: dict[int, list[Layout]] = {}
        self._wait = self._left = _FIRST_WAIT

    def read(self, data: bytes) -> Message | None:
        alike = self.known.get(data.count(b","), [])
        for at, layout in enumerate(alike):
            if message := layout(data):
                alike.insert(0, alike.pop(at))
                return message
        return None

    def note_slow(self, parts: Parts, data: bytes) -> None:
        """Now and then, compiles the layout of a message that took the slow way."""
        self._left -= 1
        if self._left <= 0 and len(data) <= _LARGEST:
            self._left = self._wait = min(2 * self._wait, _LONGEST_WAIT)
            self.learn(parts, data)

    def learn(self, parts: Parts, data: bytes) -> None:
        with suppress(ValueError, RecursionError):  # It is not strict JSON, or msgspec cannot name one of its keys.
            if (layout := _Compiler(parts).compiled(data.count(b","))) and layout(data):
                alike = self.known.pop(data.count(b","), [])
                self.known[data.count(b",")] = [layout, *alike][:_MOST_ALIKE]
                if len(self.known) > _MOST_COUNTS:
                    del self.known[next(iter(self.known))]


class _Compiler:
    """A message fits if it has every key and element of the sample, and no further comma and so nothing else.

    The order of the features is that of a model's columns, so objects that hold features must also keep their order.
    A message's keys enter the generated source only through `repr`.
    """

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        places = (found.place for found in parts.features.values())
        self._ordered = {place[:end] for place in places for end in range(len(place))}
        self._typed = set(parts.candidates)
        self._constant: set[Place] = set()
        if parts.depends_on_line and "line" in parts.roles:
            self._constant.add(parts.roles["line"].place)
        self._sources: dict[Place, str] = {}
        self._lines: list[str] = []
        self._commas = 0
        self._texts: list[str] = []  # The sources of values that hold commas of their own.

    def compiled(self, commas: int) -> Layout | None:
        parts = self._parts
        if "y" in parts.roles and type(parts.roles["y"].value) in (dict, list):
            return None
        kind = self._type(parts.value, (), "parse(data)")
        if self._texts:
            counts = " + ".join(f"{source}.count(',')" for source in self._texts)
            self._lines.append(f"if {counts} != {commas - self._commas} or b'\\\\u002' in data: return None")
        elif commas != self._commas:
            return None
        fields = {role: self._sources[found.place] for role, found in parts.roles.items()}
        if "x" in fields:
            fields["x"] = _display({name: self._sources[found.place] for name, found in parts.features.items()})
            fields["loose"] = repr(parts.loose)
            if parts.carried:
                fields["carried"] = self._carried()
        defaults = {field.name: repr(field.default) for field in msgspec.structs.fields(Mapped)}
        self._lines.append(f"return Mapped({', '.join((defaults | fields).values())})")
        scope = {"parse": msgspec.json.Decoder(kind).decode, "Mapped": Mapped, "unchanged": unchanged, "encode": encode}
        body = "\n  ".join(self._lines)
        exec(f"def layout(data):\n try:\n  {body}\n except ValueError, RecursionError: return None", scope)
        return scope["layout"]  # type: ignore[return-value]

    def _carried(self) -> str:
        sources = {}
        for path, (place, value) in self._parts.carried.items():
            source = self._sources[place]
            exact = type(value) not in (float, dict, list)
            sources[path] = source if exact else f"unchanged({source if type(value) is float else []}, data, {place!r})"
        self._lines.append(f"carried = {_display(sources)}")
        small = LARGEST_CARRIED // 2 // len(sources) - len(encode(list(sources)))
        self._lines.append(f"if len(data) > {small} and len(encode(carried)) > {LARGEST_CARRIED}: return None")
        return "carried"

    def _type(self, value: Any, place: Place, source: str) -> Any:
        """The type of the value at one place, where `source` gives it."""
        self._sources[place] = source
        if type(value) not in (dict, list):
            if place in self._constant:
                self._texts += [source] * (type(value) is str and "," in value)
                return Literal[value]
            if type(value) is str and "," in value:
                self._texts.append(source)
                return str
            if place in self._typed:
                return int | float if type(value) is float else type(value)
            return Scalar
        name = f"v{len(self._sources)}"
        self._lines.append(f"{name} = {source}")
        self._commas += max(len(value) - 1, 0)
        if type(value) is list:
            self._note_entries(value, place)
            return tuple[*(self._type(each, (*place, at), f"{name}[{at}]") for at, each in enumerate(value))]  # type: ignore[misc]
        if place in self._ordered and len(value) > 1:
            self._lines.append(f"if tuple({name}) != {tuple(value)!r}: return None")
            kinds = {key: self._type(each, (*place, key), f"{name}[{key!r}]") for key, each in value.items()}
            return TypedDict("Object", kinds)  # type: ignore[operator]
        keys = {f"k{at}": key for at, key in enumerate(value)}
        fields = [(field, self._type(value[key], (*place, key), f"{name}.{field}")) for field, key in keys.items()]
        return msgspec.defstruct("Object", fields, rename=keys, forbid_unknown_fields=True, gc=False)

    def _note_entries(self, array: list[Any], place: Place) -> None:
        """Notes the values that decide whether an array is a list of names and values, and what those are."""
        names = name_key(array)
        for at, entry in enumerate(array):
            if type(entry) is dict:
                values = value_keys(entry)
                self._typed.update((*place, at, key) for key in (*NAME_KEYS, *(values if len(values) > 1 else ())))
                if names:
                    self._constant.add((*place, at, names))
                    self._ordered.discard((*place, at))


def _display(sources: dict[str, str]) -> str:
    return "{" + ", ".join(f"{key!r}: {source}" for key, source in sources.items()) + "}"
