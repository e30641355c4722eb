"""Where settings come from: a flag, then a STREAMBAYES_* variable, then a TOML file."""

import difflib
import json
import logging
import os
import tomllib
import types
import typing
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from streambayes.errors import InputError

PREFIX = "STREAMBAYES_"
LARGEST_FILE = 4 << 20

log = logging.getLogger(__name__)


class _Given(NamedTuple):
    value: Any
    source: str


def read_settings[Settings: BaseModel](
    kind: type[Settings], flags: Mapping[str, Any], others: Iterable[type[BaseModel]] = ()
) -> Settings:
    """The settings of one kind. `flags` holds the flags that were given, with the file's path under `config`.

    One file may serve several commands, so it may also hold the settings of `others`. Any other name is refused.
    """
    known = {name for model in others for name in model.model_fields} | kind.model_fields.keys()
    given = _from_file(path, kind, known) if (path := config_file(flags)) else {}
    given |= _from_variables(kind, known)
    given |= {name: _Given(value, flag_name(name)) for name, value in flags.items()}
    return _validated(kind, {name: entry for name, entry in given.items() if name in kind.model_fields})


def read_table(kind: type[BaseModel], table: Mapping[str, Any], where: str, wider: Collection[str]) -> dict[str, Any]:
    """A table of some of the settings, by their proper names. An empty value stands for the default.

    `wider` has the settings that cannot stand in such a table.
    """
    found: dict[str, Any] = {}
    for key, value in table.items():
        if (name := _setting_name(key)) not in kind.model_fields:
            close = difflib.get_close_matches(name, kind.model_fields, 1)
            remedy = (
                f"Did you mean {close[0]}?" if close else "If it is for all lines, move it above the first heading."
            )
            if isinstance(value, dict) and not close:
                remedy = 'If it is part of the line\'s name, put that in quotes, as [lines."belt.2"].'
            if name in wider:
                remedy = "It holds for all lines: move it above the first heading."
            raise InputError(f"{where} has no setting called {key!r}. {remedy}")
        if name in found:
            raise InputError(f"{where} sets {name} twice. Remove one")
        found[name] = kind.model_fields[name].get_default() if value in ("", [], {}) else value
    return found


def checked_values(
    kind: type[BaseModel], values: Mapping[str, Any], others: Mapping[str, Any], where: str
) -> dict[str, Any]:
    """The `values` in their settings' types. They must be valid together with the `others`."""
    given = {name: _Given(value, name) for name, value in {**others, **values}.items()}
    try:
        settings = _validated(kind, given)
    except InputError as error:
        raise InputError(f"for {where}, {error}") from None
    return {name: getattr(settings, name) for name in kind.model_fields if name in values}


def _validated[Settings: BaseModel](kind: type[Settings], given: Mapping[str, _Given]) -> Settings:
    try:
        return kind(**{name: _tidied(entry, kind.model_fields[name].annotation) for name, entry in given.items()})
    except ValidationError as error:
        raise InputError(_explained(error, kind, given)) from None


def flag_name(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def alternatives(annotation: Any) -> list[Any]:
    """The types that a setting takes, without `None` and without their constraints."""
    origin, inner = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return alternatives(inner[0])
    if origin in (typing.Union, types.UnionType):
        return [kind for each in inner for kind in alternatives(each)]
    return [] if annotation is types.NoneType else [annotation]


def config_file(flags: Mapping[str, Any]) -> Path | None:
    named = flags.get("config") or os.environ.get(PREFIX + "CONFIG")
    return Path(named) if named else None


def _setting_name(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def _from_file(path: Path, kind: type[BaseModel], known: Collection[str]) -> dict[str, _Given]:
    given: dict[str, _Given] = {}
    for key, value in _read_toml(path).items():
        name = _setting_name(key)
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            remedy = f"Did you mean {close[0]}?" if close else "Use a flag's name, such as half_life."
            if isinstance(value, dict) and not close:
                remedy = f"Settings stand at the top of the file: remove the heading [{key}]."
                remedy += f" For the settings of one line, write [lines.{key}]."
            raise InputError(f"{path}: there is no setting called {key!r}. {remedy}")
        if name in given:
            raise InputError(f"{path}: {name} is set twice. Remove one")
        if isinstance(value, dict) and name == "model":
            raise InputError(f"{path}: settings stand at the top of the file: remove the heading [{key}]")
        given[name] = _Given(_with_paths(name, value, kind, path), f"{key} in {path}")
    return given


def _with_paths(name: str, value: Any, kind: type[BaseModel], file: Path) -> Any:
    """A path in a file starts from that file's folder, and `~` is the home folder."""
    if name == "lines" and isinstance(value, dict) and all(isinstance(table, dict) for table in value.values()):
        return {
            line: {key: _with_paths(_setting_name(key), each, kind, file) for key, each in table.items()}
            for line, table in value.items()
        }
    field = kind.model_fields.get(name)
    if not (isinstance(value, str) and value.strip() and field and alternatives(field.annotation) == [Path]):
        return value
    folder = Path() if file.is_relative_to("/dev") else file.parent  # A pipe from the shell is in no folder.
    return folder / os.path.expanduser(value.strip())


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            data = file.read(LARGEST_FILE + 1)
        if len(data) > LARGEST_FILE:
            raise ValueError(f"it is larger than {LARGEST_FILE >> 20} MiB")
        return tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the settings in {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not in UTF-8, as TOML must be. Save it with that encoding") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f'{path} is not valid TOML: {error}. A setting looks like: model = "gaussian"') from None


def _from_variables(kind: type[BaseModel], known: Collection[str]) -> dict[str, _Given]:
    """Other programs set variables with the prefix too, as Kubernetes does, so an unknown name only gets a note."""
    given = {}
    for variable, text in os.environ.items():
        if not variable.upper().startswith(PREFIX) or not text.strip():
            continue
        name = variable[len(PREFIX) :].lower()
        if name in kind.model_fields:
            given[name] = _Given(text, variable)
        elif name not in known and (close := difflib.get_close_matches(name, kind.model_fields, 1, 0.85)):
            log.warning("%s is not a setting, and is ignored. Did you mean %s?", variable, PREFIX + close[0].upper())
    return given


def _tidied(entry: _Given, annotation: Any) -> Any:
    """Text as the list, table or choice that its setting wants. Pydantic reads numbers and switches itself."""
    if not isinstance(entry.value, str):
        return entry.value
    text, kinds = entry.value.strip(), alternatives(annotation)
    wanted = next((kind for kind in kinds if (typing.get_origin(kind) is dict) == text.startswith("{")), kinds[0])
    shape = typing.get_origin(wanted)
    if shape is typing.Literal:
        return next((choice for choice in typing.get_args(wanted) if str(choice).lower() == text.lower()), text)
    if shape in (tuple, list) and not text.startswith("["):
        return [item.strip() for item in text.split(",") if item.strip()]
    if shape in (tuple, list, dict):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{entry.source} must be JSON: {error}") from None
    return entry.value


def _explained(error: ValidationError, kind: type[BaseModel], given: Mapping[str, _Given]) -> str:
    problems = error.errors()  # A setting with several types has one for each. The type that fits says the most.
    rivals = [each for each in problems if each["loc"][:1] == problems[0]["loc"][:1]]
    problem = next((each for each in rivals if len(each["loc"]) > 2 or not each["type"].endswith("_type")), rivals[0])
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should").replace("tuple", "list")
    if not problem["loc"]:
        return reason
    name, *inside = map(str, problem["loc"])
    source = given[name].source if name in given else name
    if problem["type"] == "value_error":
        return f"{source}: {reason}"
    field = kind.model_fields[name]
    if len(alternatives(field.annotation)) > 1:
        inside = inside[1:]  # Pydantic names the type first.
    secret = not field.repr or "Secret" in str(field.annotation)
    value = "not valid" if secret else f"{problem['input']!r:.100}"
    return f"{source}{f', at {inside[0]!r},' if inside else ''} is {value}: {reason}"
