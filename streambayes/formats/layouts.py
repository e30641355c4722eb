"""Faster decoding of messages that are laid out like an earlier one.

A producer sends a few layouts again and again. For each, a msgspec type checks the keys, the lengths and the types
as it parses, and a generated function builds the flat reading. Any other message goes to the `Mapper`. The result is
the same either way, so layouts are only a cache and are not stored.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, TypedDict

import msgspec

from streambayes.formats.mapping import EACH, LARGEST_CARRIED, LARGEST_UNPACKED, REST, SWITCHES, Mapper, unchanged
from streambayes.formats.messages import DEEPEST, Mapped, Scalar, elements, encode
from streambayes.formats.paths import CONTAINERS, NAME_KEYS, Place, find, first, name_key, raw_at, typed_keys, value_key

Layout = Callable[[bytes], Any]
"""Gives a message, or an envelope's messages, or `None` for what does not fit."""

_NOT_OUTLINE = bytes(set(range(256)) - set(b"{[,"))
"""Without these bytes, a message leaves its outline."""
_LARGEST = 256 << 10
_MOST_LAYOUTS, _MOST_BYTES = 256, 1 << 20
_FIRST_WAIT, _LONGEST_WAIT = 8, 1024
"""Slow messages between two compiles. One compile costs about as much as a hundred of them."""
_NESTED: Any = Scalar
for _ in range(3):
    _NESTED = Scalar | list[_NESTED] | dict[str, _NESTED]


class Layouts:
    """Has one layout for each outline, and a free one for each outline without its commas. It is emptied when full.

    A free layout takes features of any names, and so also a reading with gaps.
    """

    def __init__(self, mapper: Mapper, of_envelopes: bool = False) -> None:
        self.known: dict[bytes, Layout] = {}
        self._free: dict[bytes, Layout] = {}
        self._mapper, self._of_envelopes = mapper, of_envelopes
        self._wait = self._left = _FIRST_WAIT
        self._bytes = 0

    def decode(self, data: bytes) -> Any:
        outline = (data[: data.find(b"}")] if self._of_envelopes else data).translate(None, _NOT_OUTLINE)
        if (layout := self.known.get(outline)) and (decoded := layout(data)):
            return decoded
        free = self._free.get(outline.replace(b",", b""))
        if not free or free is layout or not (decoded := free(data)):
            return None
        if layout:
            self.known[outline] = free
        return decoded

    def note_slow(self, data: bytes, sample: bytes | None = None) -> None:
        """Now and then, compiles the layout of a message that goes to the mapper."""
        self._left -= 1
        if self._left <= 0 and len(data) <= _LARGEST:
            self._left = self._wait = min(self._wait * 5 // 4, _LONGEST_WAIT)
            self.learn(data, sample)

    def learn(self, data: bytes, sample: bytes | None = None) -> None:
        """If `data` is an envelope, `sample` is one of the messages in it."""
        outline = (data[: data.find(b"}")] if self._of_envelopes else data).translate(None, _NOT_OUTLINE)
        with suppress(ValueError, RecursionError):  # It is refused or not strict JSON, or msgspec cannot name a key.
            found = sample and first(msgspec.json.decode(data), self._mapper.settings.envelopes())
            for nested in True, False:
                compiler = _Compiler(self._mapper, sample or data, nested, found.place if found else None)
                if (layout := compiler.compiled()) and layout(data):
                    self._keep(outline, layout, bool(compiler.free_source), len(data))
                if not compiler.flattens:
                    break

    def _keep(self, outline: bytes, layout: Layout, is_free: bool, size: int) -> None:
        self._bytes += size
        if len(self.known) >= _MOST_LAYOUTS or self._bytes > _MOST_BYTES:
            self.known.clear()
            self._free.clear()
            self._bytes = size
        self.known[outline] = layout
        if is_free:
            self._free[outline.replace(b",", b"")] = layout


class _Compiler:
    """A message fits if it has every key and element of the sample, and no further comma and so nothing else.

    A free layout needs no count of commas: outside the features, its types refuse every other key.
    With `nested`, features in further objects and arrays are free too. `array` is the place of an envelope's readings.

    To learn where each value goes, the mapper is given a copy of the sample with a serial number in place of each.
    The order of the features is that of a model's columns, so objects that hold features must also keep their order.
    A message's keys and values enter the generated source only through `repr`.
    """

    def __init__(self, mapper: Mapper, data: bytes, nested: bool, array: Place | None) -> None:
        self._nested, self._array = nested, array
        self._mapper, self._data, self._value = mapper, data, msgspec.json.decode(data)
        paths = mapper.settings.shape_paths()
        every, (nest, *others) = [path for each in paths.values() for path in each], paths["x_field"]
        alone = not others and nest != REST and not any(path.startswith(f"{nest}.") for path in every)
        self._free = found.place if alone and (found := first(self._value, [nest])) else None
        """The place of the features, if no path leads to one of them. Their names may then vary."""
        self.free_source: str | None = None
        self.flattens = False
        self._typed = self._places(*every, *mapper.settings.envelopes())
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
        if type(real.y) in CONTAINERS or (self.free_source and not real.x):
            return None
        fields = {name: self._source(getattr(numbered, name), getattr(real, name)) for name in Mapped.__struct_fields__}
        if self.free_source:
            self._lines += [self.free_source, "if not x: return None"]
            fields["x"] = "x"
        elif self._texts and self._array is None:
            counts = " + ".join(f"{source}.count(',')" for source in self._texts)
            self._lines.append(f"if {counts} != {self._commas} or b'\\\\u002' in data: return None")
        elif self._commas:
            return None
        if numbered.x is not None:
            if not self.free_source:
                x: Any = real.x
                fields["x"] = _display({name: self._source(each, x[name]) for name, each in numbered.x.items()})
            fields["carried"] = self._carried() if real.carried else "None"
        message = f"Mapped({', '.join(fields.values())})"
        body = "\n  ".join([*self._lines, f"return {message}"] if self._array is None else self._in_a_loop(message))
        used: Any = Mapped, unchanged, encode, elements, raw_at, self._mapper.flatten
        scope = {each.__name__: each for each in used}
        scope |= {"parse": msgspec.json.Decoder(kind).decode, "skipped": self._mapper.skipped(real.line)}
        exec(f"def layout(data):\n try:\n  {body}\n except ValueError, RecursionError: return None", scope)
        return scope["layout"]

    def _in_a_loop(self, message: str) -> list[str]:
        """The lines for an envelope: those from its array on run for each reading."""
        start = next(at for at, line in enumerate(self._lines) if line.startswith("items = ")) + 1
        checks = [f"if (len(data) + 8) * len(items) > {LARGEST_UNPACKED}: return None"]
        if not self.free_source:
            each = bytes(raw_at(self._data, self._array or ())).count(b",") + 1
            checks.append(f"if data.count(b',') != {self._data.count(b',')} + {each} * (len(items) - 1): return None")
        loop = (f" {line}" for line in (*self._lines[start:], f"messages.append({message})"))
        return [*self._lines[:start], *checks, "messages = []", "for item in items:", *loop, "return messages"]

    def _places(self, *paths: str) -> set[Place]:
        return {found.place for path in paths for found in find(self._value, path)}

    def _source(self, number: Any, constant: Any) -> str:
        return self._numbered[number] if type(number) is int else repr(constant)

    def _carried(self) -> str:
        sources = {}
        for path, place, value in self._mapper.to_carry(self._value):
            source = "[]" if type(value) in CONTAINERS else self._sources[place]
            sources[path] = self._unchanged(source, place) if type(value) in (float, dict, list) else source
        self._lines.append(f"carried = {_display(sources)}")
        small = self._mapper.surely_small
        self._lines.append(f"if len(data) > {small} and len(encode(carried)) > {LARGEST_CARRIED}: return None")
        return "carried"

    def _unchanged(self, source: str, place: Place) -> str:
        """The source of a value's own bytes. An envelope is searched for them once, and not for each reading."""
        if self._array is None:
            return f"unchanged({source}, data, {place!r})"
        item, name = (*self._array, EACH), f"c{len(self._lines)}"
        if place == item[: len(place)]:
            raise ValueError("the value holds the readings")
        if place[: len(item)] != item:
            self._lines.append(f"if not messages: {name} = unchanged({source}, data, {place!r})")
            return name
        self._lines.append(f"if not messages: {name} = elements(bytes(raw_at(data, {self._array!r})))")
        return f"unchanged({source}, {name}[len(messages)], {place[len(item) :]!r})"

    def _walk(self, value: Any, place: Place, source: str, in_nest: bool) -> tuple[Any, Any]:
        """The type of the value at one place, where `source` gives it, and its numbered copy."""
        self._sources[place] = source
        if type(value) not in CONTAINERS:
            return self._leaf(value, place, source)
        name, in_nest = f"v{len(self._sources)}", in_nest or place in self._nests
        if place == self._array:
            self._lines.append(f"items = {source}")
            kind, item = self._walk(value[EACH], (*place, EACH), "item", in_nest)
            return list[kind], {EACH: item}  # type: ignore[valid-type]
        self._lines.append(f"{name} = {source}")
        self._commas -= max(len(value) - 1, 0)
        if place == self._free and type(place[-1]) is str and (kind := self._free_type(value, name)):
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
        """For an object, or a list of names and plain values, a type that takes any names."""
        if type(nest) is dict and nest:
            if CONTAINERS.isdisjoint(map(type, nest.values())):
                self.free_source = f"x = {source}"
                return dict[str, Scalar]
            if self._nested and len(self._free or ()) < DEEPEST // 2:
                self.free_source, self.flattens = f"flatten({source}, '', x := {{}}, skipped)", True
                return dict[str, _NESTED]
        elif (name := name_key(nest)) and all(entry.keys() == nest[0].keys() for entry in nest):
            keys, plain = list(nest[0]), all(CONTAINERS.isdisjoint(map(type, entry.values())) for entry in nest)
            if plain and len(typed_keys(nest[0])) < 2 and name == next(key for key in NAME_KEYS if key in keys):
                pair = f"each.k{keys.index(name)}: each.k{keys.index(value_key(nest[0]))}"
                self.free_source = f"x = {{{pair} for each in {source}}}"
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
