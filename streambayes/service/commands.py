"""Commands that change one line of a station, and the reports of what they did."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import msgspec

from streambayes.errors import InputError
from streambayes.formats.model_file import model_from
from streambayes.line.intake.values import LONGEST_TEXT, shown
from streambayes.line.line import Line
from streambayes.service.configuration import Change, in_words
from streambayes.service.registry import LineRegistry

Name = Literal["load", "copy", "rollback", "freeze", "resume", "forget", "recalibrated", "acknowledge", "status"]
Report = dict[str, Any]
"""Its `outcome` is `done`, `refused`, or `skipped` where the command finds nothing to work on."""
_MOST_TOLD = 5
_Text = Annotated[str, msgspec.Meta(max_length=LONGEST_TEXT)]
_Count = Annotated[int, msgspec.Meta(ge=1, lt=1 << 62)]


class Command(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    command: Name
    line: _Text
    id: _Text = ""
    by: _Text = ""
    """Who says they gave it."""
    time: int = 0
    """In milliseconds since 1970."""
    revision: _Count | None = None
    """A rollback goes to this revision, or before it."""
    labels: _Count | None = None
    """A rollback takes back at least this many of the latest labels."""
    sensors: tuple[_Text, ...] = ()
    kind: _Text | None = None
    """Of the alarms to acknowledge."""
    source: Annotated[str, msgspec.Meta(max_length=4096)] = ""
    """Where the model to load comes from."""

    @property
    def is_about_silence(self) -> bool:
        """To acknowledge a whole line is also to acknowledge that its readings have stopped."""
        return self.command == "acknowledge" and self.kind is None and not self.sensors


class _Skipped(Exception):
    pass


def run(registry: LineRegistry, command: Command, model: bytes = b"") -> Report:
    """A load or a copy takes a model file's bytes, and also reaches a station that does not have the line."""
    line = registry.lines.get(command.line)
    try:
        if command.command in ("load", "copy"):
            return report(command, "done", _load(registry, command, model), registry.lines[command.line].revision)
        if line is None:
            raise _Skipped(f"There is no line {shown(command.line)}.")
        outcome, message = "done", _ACTIONS[command.command](registry, line, command)
    except _Skipped as reason:
        outcome, message = "skipped", str(reason)
    except InputError as error:
        outcome, message = "refused", _sentence(error)
    line = registry.lines.get(command.line)
    return report(command, outcome, message, line.revision if line else None)


def report(command: Command, outcome: str, message: str, revision: int | None = None) -> Report:
    given = {name: getattr(command, name) for name in ("id", "command", "line", "time", "by")}
    return given | {"outcome": outcome, "message": message, "revision": revision}


def settings_report(changes: Sequence[Change]) -> Report:
    """New settings stand in the audit trail like a command."""
    more = f" {len(changes) - _MOST_TOLD:,} more have changed." if len(changes) > _MOST_TOLD else ""
    message = " ".join(map(in_words, changes[:_MOST_TOLD])) + more
    return {"command": "settings", "line": None, "outcome": "done", "message": message, "revision": None}


def _load(registry: LineRegistry, command: Command, model: bytes) -> str:
    before = registry.lines.get(command.line)
    revision = before.revision if before else None
    registry.replace(command.line, model_from(model, "the model"))
    line, source = registry.lines[command.line], command.source or "a model"
    if line is not before:
        why = " The line had other features or classes, and started over." if before else ""
        return f"Started the line from {source}.{why}"
    frozen = " The line is still frozen." if line.frozen else ""
    return f"Put {source} in the place of revision {revision}.{frozen}"


def _rollback(registry: LineRegistry, line: Line, command: Command) -> str:
    labels, revision = line.label_count, line.revision
    fitting = [
        each
        for each in line.checkpoints()
        if each.revision <= (command.revision or revision - 1)
        if command.labels is None or each.labels <= labels - command.labels
    ]
    if not fitting:
        if not line.answer_count:
            raise _Skipped("The line has answered no reading here, and has no such checkpoint.")
        raise InputError(f"the line has no checkpoint that far back. {_checkpoints(line)}")
    chosen = fitting[-1]
    registry.rollback(line.name, chosen.revision)
    return (
        f"Went back from revision {revision} to the model of revision {chosen.revision}, which is from before the last "
        f"{labels - chosen.labels:,} labels."
    )


def _freeze(_registry: LineRegistry, line: Line, _command: Command) -> str:
    line.freeze()
    return "The line is frozen. It scores its labels, and does not learn them."


def _resume(_registry: LineRegistry, line: Line, _command: Command) -> str:
    line.resume()
    return "The line learns from the next label on."


def _forget(registry: LineRegistry, line: Line, _command: Command) -> str:
    waiting = line.counts()["waiting"]
    registry.close(line.name)
    return f"Forgot the line, with its scores and {waiting:,} waiting readings."


def _recalibrated(_registry: LineRegistry, line: Line, command: Command) -> str:
    return line.recalibrated(command.sensors)


def _acknowledge(_registry: LineRegistry, line: Line, command: Command) -> str:
    """Each partition of a line has alarms of its own, so one that lacks this alarm is no failure."""
    try:
        return line.acknowledge(command.kind, next(iter(command.sensors), None))
    except InputError as error:
        raise _Skipped(_sentence(error)) from None


def _status(_registry: LineRegistry, line: Line, _command: Command) -> str:
    counts, learning = line.counts(), "frozen" if line.frozen else "learning"
    had = f"{counts['rows']:,} readings and {counts['labels']:,} labels"
    return f"The line is {learning}, and has had {had}. {_checkpoints(line)}."


def _checkpoints(line: Line) -> str:
    kept = [f"{each.revision} (after {each.labels:,} labels)" for each in line.checkpoints()]
    return f"Its checkpoints are the revisions {', '.join(kept)}" if kept else "It has no checkpoint yet"


def _sentence(error: InputError) -> str:
    text = str(error)
    return f"{text[:1].upper()}{text[1:]}."


_ACTIONS: dict[str, Callable[[LineRegistry, Line, Command], str]] = {
    "rollback": _rollback,
    "freeze": _freeze,
    "resume": _resume,
    "forget": _forget,
    "recalibrated": _recalibrated,
    "acknowledge": _acknowledge,
    "status": _status,
}
