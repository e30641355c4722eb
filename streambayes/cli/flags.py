"""Command-line flags, made by hand or from the fields of a class of settings."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

from typer import Option

if TYPE_CHECKING:
    from pydantic import BaseModel
    from pydantic.fields import FieldInfo

Flags = dict[str, Any]
"""The shared options that were given, by the names of their settings."""
Group = dict[str, Any]
"""Options by name, each as the annotation that Typer wants."""

Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]

_WITH_COMMAS = {"classes", "bootstrap_servers"}
"""Lists that are given as one flag. Any other list repeats its flag, since an item may contain a comma."""


def flag(kind: Any, metavar: str, text: str) -> Any:
    """An option that is `None` unless given, so that a variable or the file can set it instead."""
    return Annotated[kind | None, Option(metavar=metavar, help=text, show_default=False)]


def flags_of(settings: type[BaseModel]) -> Group:
    """A flag for each field, with the field's docstring as its help. Secrets get none: other users can see flags."""
    fields = settings.model_fields.items()
    return {name: _flag_of(name, field) for name, field in fields if "Secret" not in str(field.annotation)}


def only(group: Group, *names: str) -> Group:
    return {name: group[name] for name in names}


def without(group: Group, *names: str) -> Group:
    return {name: option for name, option in group.items() if name not in names}


def takes(group: Group) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command the options in `group`. Those that the user gave reach it in its parameter `flags`."""

    def extend(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def extended(**arguments: Any) -> None:
            shared = {name: arguments.pop(name, None) for name in group}
            command(**arguments, flags={name: value for name, value in shared.items() if value not in (None, [])})

        keyword = inspect.Parameter.KEYWORD_ONLY
        own = [each for each in inspect.signature(command).parameters.values() if each.name != "flags"]
        added = [inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in group.items()]
        extended.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        extended.__annotations__ = {each.name: each.annotation for each in own + added}
        return extended

    return extend


def _flag_of(name: str, field: FieldInfo) -> Any:
    """What is not a switch, a number, a path or a list goes on as text, which is read as a variable's text is."""
    from streambayes.service.sources import alternatives, flag_name

    kinds = alternatives(field.annotation)
    shapes = [get_origin(kind) or kind for kind in kinds]
    text = " ".join((field.description or "").replace("`", "").split())
    if shapes == [bool]:
        return Annotated[bool | None, Option(f"{flag_name(name)}/{flag_name('no_' + name)}", help=text)]
    if shapes == [Literal]:
        text += f" One of {', '.join(map(str, get_args(kinds[0])))}."
    if default := field.get_default(call_default_factory=True):
        text += f" The default is {_shown(name, default)}."
    if name in _WITH_COMMAS:
        return flag(str, "A,B,...", text)
    if shapes in ([tuple], [list]):
        return flag(list[str], "NAME", text + " May be repeated.")
    if name == "http":
        return flag(str, "HOST:PORT", text)
    metavars = {int: "N", float: "N", Path: "FILE", dict: "JSON"}
    metavar = "|".join(dict.fromkeys(metavars.get(shape, name.rpartition("_")[2].upper()) for shape in shapes))
    return flag(shapes[0] if shapes in ([int], [float], [Path]) else str, metavar, text)


def _shown(name: str, default: object) -> str:
    if name.endswith("_bytes") and isinstance(default, int) and default % (1 << 20) == 0:
        return f"{default} ({default >> 20} MiB)"
    return ",".join(map(str, default)) if isinstance(default, tuple | list) else str(default)
