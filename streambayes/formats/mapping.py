"""Where the parts of one parsed message are. `layouts.py` has a faster way for a layout that repeats."""

import re
from collections.abc import Callable, Collection, Iterable
from copy import deepcopy
from types import NoneType
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator

from streambayes.errors import InputError
from streambayes.formats.messages import (
    EXAMPLE,
    NOT_UTF8,
    Mapped,
    Message,
    NoReading,
    Refused,
    address,
    encode,
    is_unicode,
    line_name,
    parsed,
    type_name,
    unwrapped,
)
from streambayes.formats.paths import CONTAINERS, Getter, Place, find, first, getter, named, raw_at
from streambayes.line.intake.limits import FEATURES
from streambayes.line.intake.values import LONGEST_TEXT, checked_length, shown

REST, EACH = ".", "*"
LARGEST_CARRIED = 64 << 10
LARGEST_UNPACKED = 64 << 20
"""Bytes of an envelope's own fields, times its readings."""
ROLES = ("id", "line", "y")
SWITCHES = ("predict", "sampled")
_MOST_PATHS = 64
_INDEX = re.compile(r"\[(\d*|\*)\](?=[.[]|$)")
_MOST_KEPT_NAMES = 16 * FEATURES
_ID_TYPES, _LINE_TYPES = frozenset({str, int, float, NoneType}), frozenset({str, int, NoneType})
_FEATURES = 'an object of features, such as {"tail": 11.0}, or an array'
_INEXACT = CONTAINERS | {float}
_all_plain = CONTAINERS.isdisjoint


def _tidy_paths(paths: tuple[str, ...]) -> tuple[str, ...]:
    """The usual ways to write a path in jq and JSONPath are taken too: `$.a[0].b` and `.a.0.b` are `a.0.b`."""
    tidy = []
    for path in map(str.strip, paths):
        if not 0 < len(path) <= LONGEST_TEXT or not is_unicode(path):
            raise ValueError(f"{shown(path)} is not a path. Write one such as lab.result")
        if path in (REST, "$"):
            path = REST
        else:
            path = _INDEX.sub(lambda match: f".{match[1] or EACH}", path).removeprefix("$.").removeprefix(".")
        tidy.append(path)
    if len(tidy) > _MOST_PATHS:
        raise ValueError(f"there are {len(tidy):,} paths, and the limit is {_MOST_PATHS}")
    return tuple(dict.fromkeys(tidy))


_Paths = Annotated[tuple[str, ...], AfterValidator(_tidy_paths)]


class ShapeSettings(BaseModel):
    """Where a message has its parts. Each is a list of dotted paths, of which the first that is present counts."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    id_field: _Paths = ("id",)
    """Where a message has its id, as a dotted path."""
    line_field: _Paths = ("line",)
    """Where a message names its line."""
    y_field: _Paths = ("y",)
    """Where a message has its label, such as lab.result."""
    x_field: _Paths = ("x",)
    """Where a message has its features. A dot alone means every field that has no other role."""
    carry: _Paths = ()
    """A path whose value is copied into the answer."""

    def shape_paths(self) -> dict[str, tuple[str, ...]]:
        return {name: getattr(self, name) for name in ShapeSettings.model_fields}

    def envelopes(self) -> set[str]:
        """The arrays whose elements a `*` stands for."""
        dotted = (f".{path}." for paths in self.shape_paths().values() for path in paths)
        return {path.partition(f".{EACH}.")[0][1:] for path in dotted if f".{EACH}." in path}

    @model_validator(mode="after")
    def _paths_agree(self) -> Self:
        if not self.x_field:
            raise ValueError("x-field is empty: give the path of the features, or a dot for every other field")
        for name, paths in self.shape_paths().items():
            if REST in paths and name != "x_field":
                raise ValueError(f"{name.replace('_', '-')} is '.', which only x-field takes: give a field's path")
            for path in paths:
                if path.split(".").count(EACH) > 1 or path.split(".")[0] == EACH:
                    raise ValueError(
                        f"the path {path!r} may have one *, after the name of an array of readings. "
                        "A message that is itself an array needs none"
                    )
        if len(arrays := sorted(self.envelopes())) > 1:
            raise ValueError(f"every * must stand for the same array of readings, not for {' and '.join(arrays)}")
        for path in set(self.y_field) & {*self.id_field, *self.line_field, *self.x_field}:
            raise ValueError(f"y-field and another setting both name {path!r}: give the label a path of its own")
        return self


OWN = ShapeSettings().shape_paths()


class Ignored(NamedTuple):
    """The names of features to leave out. An object or array of such a name is left out whole."""

    anywhere: Collection[str] = ()
    on_line: Callable[[str], Collection[str]] | None = None
    """Where lines differ, gives those of one line."""


class _Nest(NamedTuple):
    """One of the paths to the features. The names in `taken` have another role, and `skipped` adds the ignored ones."""

    get: Getter | None
    taken: tuple[str, ...]
    skipped: frozenset[str]
    label_inside: Getter | None


class Mapper:
    """Turns parsed objects into messages. It may change an object as it does so."""

    def __init__(self, settings: ShapeSettings, ignored: Ignored = Ignored()) -> None:  # noqa: B008
        self.settings, self.ignored = settings, ignored
        self._id, self._line, self._y = map(getter, (settings.id_field, settings.line_field, settings.y_field))
        self._nests = list(map(self._nest, settings.x_field))
        self._carry = settings.carry
        self.surely_small = LARGEST_CARRIED // max(len(self._carry), 1) - len(encode(self._carry))
        """A message of up to this many bytes cannot carry too much."""
        self._own_nest = settings.x_field == OWN["x_field"]
        self._needs_id = settings.id_field not in (OWN["id_field"], ())
        self._most_values = 4 * FEATURES + len(ignored.anywhere)
        self._numbered: dict[str, list[str]] = {}  # A cache of the names of arrays' elements, by their prefix.
        self._kept_names = 0

    def _nest(self, path: str) -> _Nest:
        settings, prefix = self.settings, "" if path == REST else f"{path}."
        roles = (*settings.id_field, *settings.line_field, *settings.y_field, *(() if prefix else settings.carry))
        taken = tuple(each.removeprefix(prefix) for each in roles if each.startswith(prefix))
        labels = [each for each in settings.y_field if each.startswith(prefix)]
        skipped = frozenset({*taken, *self.ignored.anywhere})
        return _Nest(getter([path]) if prefix else None, taken, skipped, getter(labels) if labels else None)

    def message(self, value: dict[str, Any], data: bytes, strict: bool = True) -> Message:
        """Raises `Refused` unless the object is a reading or a label. `strict` says that `data` is strict JSON."""
        carried = self._carried(value, data) if self._carry else None
        id, line, y, x, loose = self._id(value), self._line(value), self._y(value), None, False
        predict, sampled = True, None
        try:
            if type(id) not in _ID_TYPES:
                raise _wrong_type(value, self.settings.id_field, "text or an integer")
            if type(line) not in _LINE_TYPES:
                raise _wrong_type(value, self.settings.line_field, "text")
            if "predict" in value or "sampled" in value:
                predict, sampled = self._switch(value, "predict") is not False, self._switch(value, "sampled")
            for get, taken, skipped, label_inside in self._nests:
                if (nest := get(value) if get else value) is None:
                    continue
                if type(nest) not in CONTAINERS:
                    raise _wrong_type(value, self.settings.x_field, _FEATURES)
                if type(nest) is list and not _all_plain(map(type, nest)):
                    nest = named(nest)
                if type(nest) is dict and _all_plain(map(type, nest.values())):
                    x = nest.copy() if taken else nest
                else:
                    if self.ignored.on_line:
                        skipped = self.skipped(line).union(taken)
                    self.flatten(nest, "", x := {}, skipped)
                for name in taken:
                    x.pop(name, None)
                loose = not get or (label_inside is not None and label_inside(value) is not None)
                if not x and y is not None and id is not None and not self._own_nest:
                    x = None  # A lab's message in a schema that it shares with the readings.
                break
            if x is not None and not (loose and (not x or (id is None and self._needs_id))):
                message: Message = Mapped(id, line, x, y, predict, sampled, carried, loose)
            elif y is not None and id is not None:
                message = Message(id, line, None, y, predict, sampled)
            else:
                raise NoReading(self._lack(bool(x), y is not None))
            if not strict and not is_unicode(message):
                raise InputError(NOT_UTF8)
            if carried and message.x is not None and (not strict or len(data) > self.surely_small):
                _check_carried(carried)
        except InputError as error:
            raise self.refusal(str(error), data, NoReading if type(error) is NoReading else Refused) from None
        return message

    def refusal(self, cause: str, data: bytes, kind: type[Refused] = Refused, cut: bool = False) -> Refused:
        """It has the id and the line to answer, if the object looks like a reading that wants an answer.

        If `data` is `cut` short, its objects and arrays may not be whole, and are not carried.
        """
        value, paths = parsed(data), self.settings
        if type(value) is not dict or value.get("predict") is False:
            return kind(cause)
        has_features = first(value, paths.x_field) or (REST in paths.x_field and kind is not NoReading)
        if not has_features and self._is_a_labs(value):
            return kind(cause)
        whole = (each for each in self.to_carry(value) if not cut or type(each[2]) not in CONTAINERS)
        carried = {path: unchanged(each, data, place) for path, place, each in whole} or None
        try:
            _check_carried(carried)
        except InputError:
            carried = None
        return kind(cause, *address(self._id(value), self._line(value)), carried)

    def _is_a_labs(self, value: dict[str, Any]) -> bool:
        """Whether it has a label's field, or the object for that alone, as when the result is still to come."""
        paths = self.settings
        others = [f"{path}." for path in (*paths.id_field, *paths.line_field, *paths.x_field)]
        parents = {path.rpartition(".")[0] for path in paths.y_field} - {""}
        own = [parent for parent in parents if not any(path.startswith(f"{parent}.") for path in others)]
        return first(value, own) is not None or any(next(find(value, path), None) for path in paths.y_field)

    def _switch(self, value: dict[str, Any], name: str) -> bool | None:
        """Takes it out of the object. In another shape, a field of this name may mean something else."""
        if type(value.get(name)) is bool:
            return value.pop(name)
        if value.get(name) is not None and self._own_nest:
            raise _wrong_type(value, [name], "true or false")
        return None

    def skipped(self, line: object) -> frozenset[str]:
        return frozenset(self.ignored.on_line(line_name(line)) if self.ignored.on_line else self.ignored.anywhere)

    def flatten(self, nest: Any, prefix: str, x: dict[str, Any], skipped: frozenset[str]) -> None:
        """Adds the values of an object or an array to `x`, under their dotted names."""
        if len(x) + len(nest) > self._most_values:
            raise InputError(
                f"with {shown(prefix[:-1] or 'its features')}, this reading has {len(x) + len(nest):,} values or more, "
                f"but a line takes {FEATURES:,} features: send fewer, or leave some out with --ignore"
            )
        if type(nest) is list:
            if _all_plain(map(type, nest)):
                if len(names := self._numbered.get(prefix, ())) < len(nest):
                    names = self._number(prefix, len(nest))
                x.update(zip(names, nest))  # noqa: B905
                return
            nest = named(nest)
        for key, value in nest.items():
            if type(value) not in CONTAINERS:
                x[prefix + key] = value
            elif (name := prefix + key) not in skipped:
                if len(name) > LONGEST_TEXT:
                    checked_length(name, "the name of a feature")
                self.flatten(value, name + ".", x, skipped)

    def _number(self, prefix: str, count: int) -> list[str]:
        self._kept_names += count
        if self._kept_names > _MOST_KEPT_NAMES:
            self._numbered, self._kept_names = {}, count
        names = self._numbered[prefix] = [f"{prefix}{at}" for at in range(count)]
        return names

    def to_carry(self, value: dict[str, Any]) -> list[tuple[str, Place, Any]]:
        """Each path to carry that is present, with its place and its value."""
        found = ((path, first(value, [path]) or next(find(value, path), None)) for path in self._carry)
        return [(path, *each) for path, each in found if each]

    def _carried(self, value: dict[str, Any], data: bytes) -> dict[str, Any] | None:
        carried = {}
        for path in self._carry:
            if (each := value.get(path)) is None:
                return {path: unchanged(each, data, place) for path, place, each in self.to_carry(value)} or None
            carried[path] = unchanged(each, data, (path,)) if type(each) in _INEXACT else each
        return carried

    def _lack(self, has_features: bool, has_label: bool) -> str:
        id, x, y = (
            " or ".join(map('"{}"'.format, self.settings.shape_paths()[f"{role}_field"])) for role in ("id", "x", "y")
        )
        if has_features:
            return f"the message has no id in {id}, so it is not taken for a reading. Check --id-field"
        lack = f"a label but no {x} or {id}" if has_label else f"neither features in {x} nor a label in {y}"
        if self.settings.shape_paths() == OWN:
            return f"the message has {lack}. Send JSON such as {EXAMPLE}, or give their paths: --x-field, --y-field"
        return f"the message has {lack}. Check --id-field, --x-field and --y-field"


def unchanged(value: Any, data: bytes, place: Place) -> Any:
    """A value to carry. Where a float would lose digits, as of a time in nanoseconds, it is the bytes that came."""
    if type(value) not in _INEXACT:
        return value
    try:
        return raw_at(unwrapped(data), place)
    except ValueError:  # It is not strict JSON.
        return deepcopy(value)


def _wrong_type(value: dict[str, Any], paths: Iterable[str], wanted: str) -> InputError:
    path, found = next((path, found) for path in paths if (found := first(value, [path])))
    return InputError(f'"{path}" must be {wanted}, and its type is {type_name(found.value)}')


def _check_carried(carried: dict[str, Any] | None) -> None:
    if not is_unicode(carried):
        raise InputError(NOT_UTF8)
    if (size := len(encode(carried))) > LARGEST_CARRIED:
        raise InputError(f"the fields to carry take {size:,} bytes, and the limit is {LARGEST_CARRIED:,}. Carry less")


_OWN_MAPPER = Mapper(ShapeSettings())


def label_in(value: dict[str, Any], settings: ShapeSettings) -> Message:
    """A lab's message, at the given paths or else at our own. Only its id, its line and its label count."""
    paths = {role: (*getattr(settings, f"{role}_field"), role) for role in ROLES}
    fields = {role: found.value for role in ROLES if (found := first(value, paths[role]))}
    for role, noun in ("id", "id"), ("y", "label"):
        if role not in fields:
            where = " or ".join(map('"{}"'.format, dict.fromkeys(paths[role])))
            raise Refused(f"the lab's message has no {noun} in {where}. Check --{role}-field")
    return _OWN_MAPPER.message(fields, b"{}", strict=False)


def is_no_reading(message: Message, known: Collection[object], seen: bool) -> bool:
    """Whether a `loose` message is a lab's result or a heartbeat, by the `known` features of its line.

    It is if it has under half of them, and either an id that the line has `seen` or at most one, such as a time.
    """
    given = [name for name, value in (message.x or {}).items() if value is not None]
    shared, features = sum(map(known.__contains__, given)), len(known)
    if message.id is None:
        return message.y is None and shared <= 1 and 0 < 2 * len(given) < features
    return message.y is not None and (not given or (2 * shared < features and (seen or shared <= 1)))
