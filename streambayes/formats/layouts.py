"""Faster decoding of messages that are laid out like an earlier one.

A producer sends a few layouts again and again. For each, a msgspec type checks the keys, the lengths and the types
as it parses, and a generated function builds the flat reading. Any other message goes to the `Mapper`. The result is
the same either way, so layouts are only a cache and are not stored.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, TypedDict

import msgspec

from streambayes.formats.mapping import LARGEST_CARRIED, REST, SWITCHES, Mapper, unchanged
from streambayes.formats.messages import Mapped, Message, Scalar, encode
from streambayes.formats.paths import CONTAINERS, NAME_KEYS, Place, find, first, name_key, typed_keys, value_key

Layout = Callable[[bytes], Message | None]
"""Gives `None` for a message that does not fit."""

NOT_OUTLINE = bytes(set(range(256)) - set(b"{[,"))
"""Without these bytes, a message leaves its outline."""
_LARGEST = 256 << 10
_MOST_LAYOUTS, _MOST_BYTES = 256, 1 << 20
_FIRST_WAIT, _LONGEST_WAIT = 8, 1024
"""Slow messages between two compiles. One compile costs about as much as a hundred of them."""


class Layouts:
    """`known` has one layout for each outline. It is emptied when it is full."""

    def __init__(self, mapper: Mapper) -> None:
        self.known: dict[bytes, Layout] = {}
        self._mapper = mapper
        self._wait = self._left = _FIRST_WAIT
        self._bytes = 0

    def note_slow(self, data: bytes) -> None:
        """Now and then, compiles the layout of a message that goes to the mapper."""
        self._left -= 1
        if self._left <= 0 and len(data) <= _LARGEST:
            self._left = self._wait = min(self._wait * 5 // 4, _LONGEST_WAIT)
            self.learn(data)

    def learn(self, data: bytes) -> None:
        with suppress(ValueError, RecursionError):  # It is refused or not strict JSON, or msgspec cannot name a key.
            if (layout := _Compiler(self._mapper, data).compiled()) and layout(data):
                self._bytes += len(data)
                if len(self.known) >= _MOST_LAYOUTS or self._bytes > _MOST_BYTES:
                    self.known.clear()
                    self._bytes = len(data)
                self.known[data.translate(None, NOT_OUTLINE)] = layout


class _Compiler:
    """A message fits if it has every key and element of the sample, and no further comma and so nothing else.

    To learn where each value goes, the mapper is given a copy of the sample with a serial number in place of each.
    The order of the features is that of a model's columns, so objects that hold features must also keep their order.
    A message's keys and values enter the generated source only through `repr`.
    """

    def __init__(self, mapper: Mapper, data: bytes) -> None:
        self._mapper, self._data, self._value = mapper, data, msgspec.json.decode(data)
        paths = mapper.settings.shape_paths()
        every, (nest, *others) = [path for each in paths.values() for path in each], paths["x_field"]
        alone = not others and nest != REST and not any(path.startswith(f"{nest}.") for path in every)
        self._free = found.place if alone and (found := first(self._value, [nest])) else None
        """The place of the features, if no path leads to one of them. Their names may then vary."""
        self._free_source: str | None = None
        self._typed = self._places(*every)
        self._constant = self._places(*SWITCHES, *(paths["line_field"] if mapper.ignored.on_line else ()))
        self._nests = self._places(*paths["x_field"]) | ({()} if REST in paths["x_field"] else set())
        self._entries: set[Place] = set()
        self._sources: dict[Place, str] = {}
        self._numbered: list[str] = []
        self._lines: list[str] = []
        self._commas = data.count(b",")  # Those that the structure does not account for.
        self._texts: list[str] = []  # The sources of values that hold commas of their own.

    def compiled(self) -> Layout | None:
        kind, copy = self._walk(self._value, (), "parse(data)", False)
        real, numbered = (self._mapper.message(each, self._data) for each in (msgspec.json.decode(self._data), copy))
        if type(real.y) in CONTAINERS:
            return None
        if self._texts:
            counts = " + ".join(f"{source}.count(',')" for source in self._texts)
            self._lines.append(f"if {counts} != {self._commas} or b'\\\\u002' in data: return None")
        elif self._commas:
            return None
        fields = {name: self._source(getattr(numbered, name), getattr(real, name)) for name in Mapped.__struct_fields__}
        if numbered.x is not None:
            x: Any = real.x
            features = ((name, self._source(each, x[name])) for name, each in numbered.x.items())
            fields["x"] = self._free_source or _display(dict(features))
            fields["carried"] = self._carried() if real.carried else "None"
        self._lines.append(f"return Mapped({', '.join(fields.values())})")
        scope = {"parse": msgspec.json.Decoder(kind).decode, "Mapped": Mapped, "unchanged": unchanged, "encode": encode}
        body = "\n  ".join(self._lines)
        exec(f"def layout(data):\n try:\n  {body}\n except ValueError, RecursionError: return None", scope)
        return scope["layout"]  # type: ignore[return-value]

    def _places(self, *paths: str) -> set[Place]:
        return {found.place for path in paths for found in find(self._value, path)}

    def _source(self, number: Any, constant: Any) -> str:
        return self._numbered[number] if type(number) is int else repr(constant)

    def _carried(self) -> str:
        sources = {}
        for path, place, value in self._mapper.to_carry(self._value):
            source = "[]" if type(value) in CONTAINERS else self._sources[place]
            sources[path] = f"unchanged({source}, data, {place!r})" if type(value) in (float, dict, list) else source
        self._lines.append(f"carried = {_display(sources)}")
        small = self._mapper.surely_small
        self._lines.append(f"if len(data) > {small} and len(encode(carried)) > {LARGEST_CARRIED}: return None")
        return "carried"

    def _walk(self, value: Any, place: Place, source: str, in_nest: bool) -> tuple[Any, Any]:
        """The type of the value at one place, where `source` gives it, and its numbered copy."""
        self._sources[place] = source
        if type(value) not in CONTAINERS:
            return self._leaf(value, place, source)
        name, in_nest = f"v{len(self._sources)}", in_nest or place in self._nests
        self._lines.append(f"{name} = {source}")
        self._commas -= max(len(value) - 1, 0)
        if place == self._free and (kind := self._free_type(value, name)):
            self._lines.append(f"if len({name}) != {len(value)}: return None")
            return kind, {"": None}
        if type(value) is list:
            self._note_entries(value, place)
            items = [self._walk(each, (*place, at), f"{name}[{at}]", in_nest) for at, each in enumerate(value)]
            return tuple[*(kind for kind, _ in items)], [copy for _, copy in items]  # type: ignore[misc]
        if ordered := in_nest and len(value) > 1 and place not in self._entries:
            self._lines.append(f"if tuple({name}) != {tuple(value)!r}: return None")
        fields, copy = {}, {}
        for at, (key, each) in enumerate(value.items()):
            inner = f"{name}[{key!r}]" if ordered else f"{name}.k{at}"
            fields[key], copy[key] = self._walk(each, (*place, key), inner, in_nest)
        return TypedDict("Object", fields) if ordered else _struct(fields), copy  # type: ignore[operator]

    def _free_type(self, nest: Any, source: str) -> Any:
        """For an object of plain values, or a list of names and plain values, a type that takes any names."""
        if type(nest) is dict:
            if CONTAINERS.isdisjoint(map(type, nest.values())):
                self._free_source = source
                return dict[str, Scalar]
        elif (name := name_key(nest)) and all(entry.keys() == nest[0].keys() for entry in nest):
            keys, plain = list(nest[0]), all(CONTAINERS.isdisjoint(map(type, entry.values())) for entry in nest)
            if plain and len(typed_keys(nest[0])) < 2 and name == next(key for key in NAME_KEYS if key in keys):
                self._commas -= len(nest) * (len(keys) - 1)
                pair = f"each.k{keys.index(name)}: each.k{keys.index(value_key(nest[0]))}"
                self._free_source = f"{{{pair} for each in {source}}}"
                return list[_struct(dict.fromkeys(keys, Scalar) | {name: str})]  # type: ignore[misc]
        return None

    def _leaf(self, value: Any, place: Place, source: str) -> tuple[Any, Any]:
        if has_commas := type(value) is str and "," in value:
            self._texts.append(source)
        if place in self._constant:
            if type(value) is str:
                return Literal[value], value
            self._lines.append(f"if repr({source}) != {repr(value)!r}: return None")
            return Scalar, str(value) if type(value) is int else value
        if place in self._typed and value is None:
            return None, None
        self._numbered.append(source)
        if has_commas or place in self._typed:
            return int | float if type(value) is float else type(value), len(self._numbered) - 1
        return Scalar, len(self._numbered) - 1

    def _note_entries(self, array: list[Any], place: Place) -> None:
        """Notes the values that decide whether an array is a list of names and values, and what those are."""
        names = name_key(array)
        for at, entry in enumerate(array):
            if type(entry) is dict:
                rivals = typed_keys(entry)
                self._typed.update((*place, at, key) for key in (*NAME_KEYS, *(rivals if len(rivals) > 1 else ())))
                if names:
                    self._constant.add((*place, at, names))
                    self._entries.add((*place, at))


def _struct(kinds: dict[str, Any]) -> Any:
    """Its fields are called k0, k1 and so on."""
    keys = {f"k{at}": key for at, key in enumerate(kinds)}
    fields = list(zip(keys, kinds.values(), strict=True))
    return msgspec.defstruct("Object", fields, rename=keys, forbid_unknown_fields=True, gc=False)


def _display(sources: dict[str, str]) -> str:
    return "{" + ", ".join(f"{key!r}: {source}" for key, source in sources.items()) + "}"
