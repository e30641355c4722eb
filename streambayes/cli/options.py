"""The options that several commands share, written once."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from streambayes.service.sources import Settings

Flags = dict[str, Any]
"""The shared options that were given, by the names of their settings."""
Group = dict[str, Any]

Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]


def flag(kind: Any, metavar: str, text: str) -> Any:
    """An option that is `None` unless given, so that a variable or the file can set it instead."""
    return Annotated[kind | None, Option(metavar=metavar, help=text, show_default=False)]


CONFIG: Group = {"config": flag(Path, "FILE.toml", "Read settings from a file. Flags and STREAMBAYES_* variables win.")}
MODEL: Group = {"model": flag(str, "NAME", "adaptive (the default), gaussian or categorical.")}
PARAMETERS: Group = {
    "covariance": flag(str, "KIND", "For gaussian: full (the default), diagonal or tied."),
    "prior_strength": flag(float, "N", "For gaussian: the prior's weight, in samples. 0 is maximum likelihood."),
    "half_life": flag(float, "N", "For gaussian and categorical: forget with this half-life, in samples."),
    "alpha": flag(float, "A", "For categorical: the count added to each cell. The default is 1."),
    "load": flag(Path, "MODEL", "Start from a saved model."),
}
FEATURES: Group = {
    "ignore": flag(list[str], "NAME", "Leave a feature out. May be repeated."),
    "categorical": flag(list[str], "NAME", "A feature whose numbers are codes. May be repeated."),
}
LINE: Group = {
    "classes": flag(str, "A,B,...", "The allowed classes. The default allows any."),
    "window": flag(int, "N", "How many scored readings the recent scores cover. The default is 1000."),
    "false_alarm_rate": flag(float, "SHARE", "The share of ordinary readings called foreign. The default is 0.001."),
    "foreign_action": flag(str, "ACTION", "The decision for a foreign object."),
    "fallback": flag(str, "ACTION", "The decision for a reading with no prediction."),
    "ranges": flag(str, "JSON", 'Valid ranges, as {"tail": [0, 40]}. Other numbers count as missing.'),
    "costs": flag(str, "JSON", 'The cost of each action for each class, as {"bass": {"bass": 0, "reject": 1}}.'),
}
HTTP: Group = {"http": flag(str, "HOST:PORT", "Serve the dashboard, metrics and probes here.")}
LIMITS: Group = {
    "sampled_only": Annotated[
        bool | None,
        Option("--sampled-only/--no-sampled-only", help='Let only readings marked "sampled": true wait for a label.'),
    ],
    "max_lines": flag(int, "N", "The most lines in a partition. The default is 2000."),
    "max_message_bytes": flag(int, "N", "The largest message. The default is 8 MiB."),
    "memory_mib": flag(int, "MIB", "The memory for a partition's models. The default is 1024."),
    "waiting_mib": flag(int, "MIB", "The memory for a partition's readings that wait for labels. The default is 192."),
}
LEARNING: Group = MODEL | PARAMETERS | FEATURES | LINE | CONFIG
SERVICE: Group = LEARNING | HTTP | LIMITS
CLUSTER: Group = {
    "bootstrap_servers": flag(str, "HOST:PORT", "Kafka's brokers. The default is 127.0.0.1:9092."),
    "name": flag(str, "NAME", "The group id and the topics' prefix. The default is streambayes."),
} | CONFIG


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


def settings(kind: "type[Settings]", flags: Flags) -> "Settings":
    """A command's settings of one kind, from its flags, the variables and the file that all commands may share."""
    from streambayes.service.settings import ServiceSettings
    from streambayes.service.sources import read_settings
    from streambayes.transports.kafka.settings import KafkaSettings

    return read_settings(kind, flags, others=(ServiceSettings, KafkaSettings))
