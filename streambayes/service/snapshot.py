"""A station's state as named parts, so that a snapshot writes only those that changed.

| part | holds |
| --- | --- |
| `head` | the settings, the tally, and the list of the other parts |
| `line/DIGEST` | a line, with its model and its scores |
| `waiting/N` | a segment of the readings that wait for labels |
| `start/DIGEST` | a model that lines started from |
"""

import json
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from streambayes.errors import InputError
from streambayes.formats.state import pack, restoring, unpack
from streambayes.line.line import Line
from streambayes.line.waiting import Waiting
from streambayes.service.roster import Roster, digest
from streambayes.service.settings import ServiceSettings
from streambayes.service.tally import Tally

_LOCAL_SETTINGS = {"load", "http"}


class Journal:
    """Knows which parts the last snapshot holds, and which lines have changed since."""

    def __init__(self, stored: Iterable[str] = ()) -> None:
        self.stored = set(stored)
        self.changed_lines: set[str] = set()

    def changes(self, roster: Roster, tally: Tally) -> tuple[dict[str, bytes], list[str]]:
        """The parts to write and the names to delete. From now on they count as stored."""
        makers = _makers(roster, tally)
        changed = {"head", *map(_line_part, self.changed_lines), *map(_waiting_part, roster.waiting.take_changed())}
        written = {name: make() for name, make in makers.items() if name in changed or name not in self.stored}
        deleted = sorted(self.stored - makers.keys())
        self.stored, self.changed_lines = set(makers), set()
        return written, deleted


def restore(parts: Mapping[str, bytes], name: str) -> tuple[Roster, Tally]:
    def stored(part: str) -> bytes:
        if part not in parts:
            raise InputError(f"it lacks the part {part!r}")
        return parts[part]

    def tree(part: str) -> Any:
        with restoring(name):
            data = stored(part)
        return unpack(part.partition("/")[0], data, f"the part {part!r} of {name}")

    head = tree("head")
    with restoring(name):
        settings = ServiceSettings(**json.loads(head["settings"]))
        if not head["model_chosen"]:
            settings.model_fields_set.remove("model")
        segments = {number: tree(_waiting_part(number)) for number in head["waiting"]["segments"]}
        roster = Roster(settings, Waiting.restore(head["waiting"], segments))
        roster.starts = {origin: stored(f"start/{origin}") for origin in head["starts"]}
        roster.start, roster.origins = head["start"], dict(head["origins"])
        if {digest(data) for data in roster.starts.values()} != {roster.start, *roster.origins.values()} - {None}:
            raise ValueError("a starting model is not the one that was stored")
        for line in roster.origins:
            state = tree(_line_part(line))
            roster.lines[line] = Line.restore(state, settings, name=line, waiting=roster.waiting, memory=roster.memory)
        return roster, Tally.restore(head["tally"])


def _makers(roster: Roster, tally: Tally) -> dict[str, Callable[[], bytes]]:
    makers: dict[str, Callable[[], bytes]] = {"head": partial(_packed, "head", _head, roster, tally)}
    for name, line in roster.lines.items():
        makers[_line_part(name)] = partial(_packed, "line", line.state)
    for number in roster.waiting.segments():
        makers[_waiting_part(number)] = partial(_packed, "waiting", roster.waiting.segment, number)
    for origin in roster.starts_in_use():
        makers[f"start/{origin}"] = partial(roster.starts.__getitem__, origin)
    return makers


def _packed(kind: str, state: Callable[..., Any], *arguments: object) -> bytes:
    return pack(kind, state(*arguments))


def _head(roster: Roster, tally: Tally) -> dict[str, Any]:
    """Holds every setting that bears on a result, so that a later release's defaults cannot change a re-run."""
    settings = roster.settings.model_dump(include=set(ServiceSettings.model_fields) - _LOCAL_SETTINGS)
    return {
        "settings": json.dumps(settings),
        "model_chosen": "model" in roster.settings.model_choices(),
        "tally": tally.state(),
        "start": roster.start,
        "starts": roster.starts_in_use(),
        "origins": roster.origins,
        "waiting": roster.waiting.head(),
    }


def _line_part(name: str) -> str:
    return f"line/{digest(name.encode())}"


def _waiting_part(number: int) -> str:
    return f"waiting/{number}"
