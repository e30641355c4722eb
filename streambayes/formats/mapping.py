"""Where the parts of one parsed message are. This is the plain, slow definition, which `layouts.py` compiles."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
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
    type_name,
    unwrapped,
)
from streambayes.formats.paths import CONTAINERS, Found, Place, find, first, members, raw_at
from streambayes.line.intake.limits import FEATURES
from streambayes.line.intake.values import LONGEST_TEXT, checked_length, shown

REST, EACH = ".", "*"
LARGEST_CARRIED = 64 << 10
ROLES = ("id", "line", "y")
SWITCHES = ("predict", "sampled")
_MOST_PATHS = 64
_INDEX = re.compile(r"\[(\d*|\*)\](?=[.[]|$)")
_WANTED = {
    "id": ((str, int, float), "text or an integer"),
    "line": ((str, int), "text"),
    "x": (CONTAINERS, 'an object of features, such as {"tail": 11.0}, or an array'),
    "predict": ((bool,), "true or false"),
    "sampled": ((bool,), "true or false"),
}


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


class Parts:
    """The parts of one object."""

    def __init__(self, value: dict[str, Any], settings: ShapeSettings, ignored: Ignored = Ignored()) -> None:  # noqa: B008
        self.value = value
        self._settings, self._ignored = settings, ignored
        self.candidates: set[Place] = set()
        """The places that the paths lead to. Other values have no bearing on where the parts are."""
        self.roles = {role: found for role in ROLES if (found := self._first(getattr(settings, f"{role}_field")))}
        own = settings.x_field == OWN["x_field"]
        for name in SWITCHES:  # In another shape, a field of this name may mean something else.
            if (found := self._first([name])) and (own or type(found.value) is bool):
                self.roles[name] = found
        self._taken = {place for place in self.candidates if place[0] not in SWITCHES or place[0] in self.roles}
        self.carried = {}
        for path in settings.carry:
            if found := self._first([path]) or next(find(value, path), None):
                self.carried[path] = found
        for path in settings.x_field:
            if found := Found((), value) if path == REST else self._first([path]):
                self.roles["x"] = found
                break
        self.loose = False
        if x := self.roles.get("x"):
            self._taken |= set() if x.place else {found.place for found in self.carried.values()}
            self.loose = not x.place or ("y" in self.roles and self.roles["y"].place[: len(x.place)] == x.place)
        self.features: dict[str, Found] = {}
        self.depends_on_line = False
        self._visits = 0

    def message(self, data: bytes) -> Message:
        """Raises `Refused`, with the cause, unless the object is a reading or a label."""
        fields = {role: found.value for role, found in self.roles.items()}
        for role, (types, words) in _WANTED.items():
            if role in fields and type(fields[role]) not in types:
                where = ".".join(map(str, self.roles[role].place))
                raise self.refusal(f'"{where}" must be {words}, and its type is {type_name(fields[role])}', data)
        if "x" in fields:
            try:
                self._flatten(self.roles["x"], "")
            except InputError as error:
                raise self.refusal(str(error), data) from None
            fields["x"] = {name: found.value for name, found in self.features.items()}
            nameless = "id" not in fields and self._settings.id_field not in (OWN["id_field"], ())
            if self.loose and (not self.features or nameless):
                del fields["x"], self.roles["x"]
        if not is_unicode(fields):
            raise self.refusal(NOT_UTF8, data)
        if "x" not in fields:
            if "y" not in fields or "id" not in fields:
                raise self.refusal(self._lack(), data, NoReading)
            return Message(**fields)
        try:
            return Mapped(**fields, carried=self._carried(data), loose=self.loose)
        except InputError as error:
            raise self.refusal(str(error), data) from None

    def refusal(self, cause: str, data: bytes, kind: type[Refused] = Refused) -> Refused:
        """It has the id and the line to answer, if the object looks like a reading that wants an answer."""
        fields = {role: found.value for role, found in self.roles.items()}
        is_label = "x" not in fields and any(next(find(self.value, path), None) for path in self._settings.y_field)
        if is_label or fields.get("predict") is False:
            return kind(cause)
        try:
            carried = self._carried(data)
        except InputError:
            carried = None
        return kind(cause, *address(fields.get("id"), fields.get("line")), carried)

    def _first(self, paths: Collection[str]) -> Found | None:
        found = [each for path in paths for each in find(self.value, path)]
        self.candidates.update(each.place for each in found)
        return next((each for each in found if each.value is not None), None)

    def _flatten(self, nest: Found, prefix: str) -> None:
        self._visits += len(nest.value)
        if self._visits > 4 * FEATURES + len(self._ignored.anywhere):
            raise InputError(
                f"with {shown(prefix[:-1] or 'its features')}, this reading has over {self._visits - 1:,} values, "
                f"but a line takes {FEATURES:,} features: send fewer, or leave some out with --ignore"
            )
        for key, steps, value in members(nest.value):
            name, found = prefix + key, Found(nest.place + steps, value)
            if found.place in self._taken:
                continue
            if type(value) not in CONTAINERS:
                self.features[name] = found
            elif not self._is_ignored(name):
                self._flatten(found, f"{checked_length(name, 'the name of a feature')}.")

    def _is_ignored(self, name: str) -> bool:
        anywhere, on_line = self._ignored
        if on_line is None or name not in anywhere:
            return name in anywhere
        self.depends_on_line = True
        return name in on_line(line_name(self.roles["line"].value if "line" in self.roles else None))

    def _carried(self, data: bytes) -> dict[str, Any] | None:
        carried = {path: unchanged(found.value, data, found.place) for path, found in self.carried.items()}
        if not is_unicode([found.value for found in self.carried.values()]):
            raise InputError(NOT_UTF8)
        if (size := len(encode(carried))) > LARGEST_CARRIED:
            raise InputError(
                f"the fields to carry take {size:,} bytes, and the limit is {LARGEST_CARRIED:,}. Carry less"
            )
        return carried or None

    def _lack(self) -> str:
        id, x, y = (
            " or ".join(map('"{}"'.format, self._settings.shape_paths()[f"{role}_field"])) for role in ("id", "x", "y")
        )
        if self.features:
            return f"the message has no id in {id}, so it is not taken for a reading. Check --id-field"
        lack = f"a label but no {x} or {id}" if "y" in self.roles else f"neither features in {x} nor a label in {y}"
        if self._settings.shape_paths() == OWN:
            return f"the message has {lack}. Send JSON such as {EXAMPLE}, or give their paths: --x-field, --y-field"
        return f"the message has {lack}. Check --id-field, --x-field and --y-field"


def unchanged(value: Any, data: bytes, place: Place) -> Any:
    """A value to carry. Where a float would lose digits, as of a time in nanoseconds, it is the bytes that came."""
    if type(value) in (float, dict, list):
        with suppress(ValueError):  # It is not strict JSON.
            return raw_at(unwrapped(data), place)
    return value


def label_in(value: dict[str, Any], settings: ShapeSettings) -> Message:
    """A lab's message, at the given paths or else at our own. Only its id, its line and its label count."""
    paths = {role: (*getattr(settings, f"{role}_field"), role) for role in ROLES}
    fields = {role: found.value for role in ROLES if (found := first(value, paths[role]))}
    for role, noun in ("id", "id"), ("y", "label"):
        if role not in fields:
            where = " or ".join(map('"{}"'.format, dict.fromkeys(paths[role])))
            raise Refused(f"the lab's message has no {noun} in {where}. Check --{role}-field")
    return Parts(fields, ShapeSettings()).message(b"")


def is_no_reading(message: Message, known: Collection[object], seen: bool) -> bool:
    """Whether a `loose` message is a lab's result or a heartbeat, by the `known` features of its line.

    It is if it has under half of them, and either an id that the line has `seen` or at most one, such as a time.
    """
    given = [name for name, value in (message.x or {}).items() if value is not None]
    shared, features = sum(map(known.__contains__, given)), len(known)
    if message.id is None:
        return message.y is None and shared <= 1 and 0 < 2 * len(given) < features
    return message.y is not None and (not given or (2 * shared < features and (seen or shared <= 1)))
