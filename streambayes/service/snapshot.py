"""A station's state as named parts, so that a snapshot writes only those that changed.

| part | holds |
| --- | --- |
| `head` | the settings, the counters, and the list of the other parts |
| `line/DIGEST` | a line, with its model and its scores |
| `checkpoint/DIGEST-REVISION` | an earlier model of that line |
| `times/DIGEST` | the time of day of that line's alarms. No other part depends on a clock. |
| `waiting/N` | a segment of the readings that wait for labels |
| `start/DIGEST` | a model that lines started from |
"""

import json
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from streambayes.errors import InputError
from streambayes.formats.model_file import digest
from streambayes.formats.state import pack, restoring, unpack
from streambayes.line.line import Line
from streambayes.line.waiting.store import Waiting
from streambayes.service.alarm_times import STATION, AlarmTimes
from streambayes.service.counters import Counters
from streambayes.service.registry import LineRegistry
from streambayes.service.settings import ServiceSettings


class ChangeTracker:
    """Knows which parts the last snapshot holds, and which lines have changed since."""

    def __init__(self, stored: Iterable[str] = ()) -> None:
        self.stored = set(stored)
        self.changed_lines: set[str] = set()

    def changes(
        self, registry: LineRegistry, counters: Counters, times: AlarmTimes
    ) -> tuple[dict[str, bytes], list[str]]:
        """The parts to write and the names to delete. From now on they count as stored."""
        packers = _packers(registry, counters)
        packers |= {_times_part(line): partial(pack, "times", own) for line, own in times.items()}
        changed = {"head", *map(_line_part, self.changed_lines), *map(_waiting_part, registry.waiting.take_changed())}
        changed.update(map(_times_part, self.changed_lines & times.keys()))
        for line in self.changed_lines & registry.lines.keys():
            for saved in registry.lines[line].saved_models():
                if not saved.written:  # A line that started over can come to the same revision again.
                    changed.add(_checkpoint_part(line, saved.checkpoint.revision))
                    saved.written = True
        written = {name: make() for name, make in packers.items() if name in changed or name not in self.stored}
        deleted = sorted(self.stored - packers.keys())
        self.stored, self.changed_lines = set(packers), set()
        return written, deleted


def restore(parts: Mapping[str, bytes], name: str) -> tuple[LineRegistry, Counters]:
    def stored(part: str) -> bytes:
        if part not in parts:
            raise InputError(f"it lacks the part {part!r}")
        return bytes(parts[part])  # A view would keep a whole file in memory.

    def tree(part: str) -> Any:
        with restoring(name):
            data = stored(part)
        return unpack(part.partition("/")[0], data, f"the part {part!r} of {name}")

    def checkpoint(line: str, revision: int) -> Callable[[], Any]:
        """It is unpacked only when it is needed."""
        part = _checkpoint_part(line, revision)
        return partial(unpack, "model", stored(part), f"the part {part!r} of {name}")

    head = tree("head")
    with restoring(name):
        settings = ServiceSettings(**json.loads(head["settings"]))
        if not head["model_chosen"]:
            settings.model_fields_set.remove("model")
        segments = {number: tree(_waiting_part(number)) for number in head["waiting"]["segments"]}
        registry = LineRegistry(settings, Waiting.restore(head["waiting"], segments))
        registry.starts = {origin: stored(f"start/{origin}") for origin in head["starts"]}
        registry.start, registry.origins = head["start"], dict(head["origins"])
        registry.line_starts = dict(head["line_starts"])
        registry.earlier_origins = {line: list(each) for line, each in head["earlier_origins"].items()}
        if sorted(map(digest, registry.starts.values())) != registry.starts_in_use():
            raise ValueError("a starting model is not the one that was stored")
        for line in registry.origins:
            state = tree(_line_part(line))
            registry.lines[line] = Line.restore(
                state,
                registry.settings_of(line),
                name=line,
                waiting=registry.waiting,
                memory=registry.memory,
                checkpoint_models=partial(checkpoint, line),
            )
        return registry, Counters.restore(head["tally"])


def alarm_times(parts: Mapping[str, bytes], lines: Iterable[str], name: str) -> AlarmTimes:
    stored = {line: part for line in (STATION, *lines) if (part := _times_part(line)) in parts}
    return AlarmTimes(
        {line: unpack("times", parts[part], f"the part {part!r} of {name}") for line, part in stored.items()}
    )


def _packers(registry: LineRegistry, counters: Counters) -> dict[str, Callable[[], bytes]]:
    packers: dict[str, Callable[[], bytes]] = {"head": partial(_packed, "head", _head, registry, counters)}
    for name, line in registry.lines.items():
        packers[_line_part(name)] = partial(_packed, "line", line.state, False)
        for saved in line.saved_models():
            packers[_checkpoint_part(name, saved.checkpoint.revision)] = partial(_packed, "model", saved.model)
    for number in registry.waiting.segments():
        packers[_waiting_part(number)] = partial(_packed, "waiting", registry.waiting.segment, number)
    for origin in registry.starts_in_use():
        packers[f"start/{origin}"] = partial(registry.starts.__getitem__, origin)
    return packers


def _packed(kind: str, state: Callable[..., Any], *arguments: object) -> bytes:
    return pack(kind, state(*arguments))


def configuration(registry: LineRegistry) -> dict[str, Any]:
    """All that a re-run needs of the settings."""
    return {
        "settings": registry.stored_settings,
        "model_chosen": "model" in registry.settings.model_choices(),
        "start": registry.start,
        "line_starts": registry.line_starts,
    }


def _head(registry: LineRegistry, counters: Counters) -> dict[str, Any]:
    return {
        **configuration(registry),
        "tally": counters.state(),
        "starts": registry.starts_in_use(),
        "origins": registry.origins,
        "earlier_origins": registry.earlier_origins,
        "waiting": registry.waiting.head(),
    }


def _line_part(name: str) -> str:
    return f"line/{digest(name.encode())}"


def _times_part(line: str) -> str:
    return f"times/{digest(line.encode())}"


def _checkpoint_part(line: str, revision: int) -> str:
    return f"checkpoint/{digest(line.encode())}-{revision}"


def _waiting_part(number: int) -> str:
    return f"waiting/{number}"
