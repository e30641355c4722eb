"""The service without its I/O: messages in, answers and dead letters out.

What a station answers and what it becomes depend on its messages and their order alone: not on how they are cut into
batches, nor on whether it was stored and restored in between. A refused message changes nothing but the counters.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from streambayes.line import line as lines
from streambayes.line.health.labels import meaning
from streambayes.line.line import Line
from streambayes.line.waiting.store import Waiting
from streambayes.service import commands, labels, snapshot
from streambayes.service.alarm_times import STATION, AlarmTimes
from streambayes.service.alarms import ServiceAlarms
from streambayes.service.batch import Handled, MessageBatch
from streambayes.service.commands import Report
from streambayes.service.configuration import Change, changes
from streambayes.service.counters import Counters
from streambayes.service.entries import Applied, Entry
from streambayes.service.registry import LineRegistry
from streambayes.service.settings import ServiceSettings, Starts

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier


class Station:
    """The lines of one partition, or of a pipe. New lines start from `start`, or else from nothing.

    >>> station = Station(ServiceSettings(model="gaussian"))
    >>> station.handle([b'{"x": {"tail": 11}, "y": "bass"}', b'{"id": 7, "x": {"tail": 12}}']).answers[1]
    b'{"id":7,"line":"default","prediction":"bass","proba":{"bass":1.0},"decision":"bass","foreign":false,"revision":2}'
    """

    def __init__(self, settings: ServiceSettings, start: BayesClassifier | Starts | None = None) -> None:
        self.registry = LineRegistry(settings)
        self.registry.start_from(start)
        self.counters = Counters()
        self.alarm_times = AlarmTimes()
        self.labels_topic: dict[str, int] = {}
        """What the transport has `seen`, has `taken` and has `pending` there, for the monitor."""
        self._tracker = snapshot.ChangeTracker()
        self._active: dict[str, None] = {}
        self._alarming: dict[str, None] = {}

    @property
    def lines(self) -> Mapping[str, Line]:
        return self.registry.lines

    @property
    def waiting(self) -> Waiting:
        return self.registry.waiting

    @property
    def settings(self) -> ServiceSettings:
        return self.registry.settings

    @property
    def alarms(self) -> ServiceAlarms:
        return self.counters.alarms

    @property
    def commands(self) -> Sequence[Report]:
        """The reports of the latest that found their line here, oldest first."""
        return self.counters.commands

    def handle(self, messages: Sequence[bytes | None]) -> Handled:
        return self.handle_some(messages, math.inf)[1]

    def handle_some(self, messages: Sequence[bytes | None], enough: float = 16 << 20) -> tuple[int, Handled]:
        """Stops early once the answers take about `enough` bytes, and says how many messages it took."""
        batch = MessageBatch(self.registry, self.counters)
        taken = batch.run(messages, enough)
        self._touch(batch.queues)
        return taken, batch.encoded()

    def play(self, messages: Sequence[bytes | None]) -> MessageBatch:
        """As `handle`, for a caller that wants the predictions in columns and not as JSON."""
        batch = MessageBatch(self.registry, self.counters)
        batch.run(messages, math.inf)
        self._touch(batch.queues)
        return batch

    def counts(self) -> dict[str, int]:
        """A few figures that any two runs over the same messages share."""
        return self.counters.counts() | {"lines": len(self.lines), "waiting": len(self.waiting)}

    def scores(self, names: Iterable[str] | None = None) -> dict[str, dict[str, Any]]:
        return {name: self.lines[name].scores() for name in (self.lines if names is None else names)}

    def unused_tables(self) -> list[str]:
        """The names in the setting `lines` that no line here answers to."""
        used = set(map(self.registry.names.table, self.lines))
        return [table for table in self.settings.lines if table not in used]

    def rest(self, name: str) -> None:
        """Notes that a line's silence is expected, until its next reading."""
        self.counters.rests[name] = self.lines[name].answer_count

    def take_active(self) -> list[str]:
        """The lines that have had messages since this was last called."""
        active, self._active = self._active, {}
        return [name for name in active if name in self.lines]

    def take_alarms(self, now: float | None = None) -> list[dict[str, Any]]:
        """What was announced since this was last called, each with its `line`, or `None` for none.

        `now` is the time of day, in seconds since 1970. It becomes their `time`, and is kept in `alarm_times`.
        """
        names, self._alarming = [name for name in self._alarming if name in self.lines], {}
        taken = {STATION: self.alarms.take()}
        taken |= {name: [{"line": name, **each} for each in self.lines[name].watch.take_alarms()] for name in names}
        for name, alarms in taken.items():
            if alarms:
                self._tracker.changed_lines.add(name)
            if alarms and now is not None:
                kept = self.alarms.active() if name == STATION else self.lines[name].watch.alarms
                self.alarm_times.stamp(name, alarms, kept, now)
        return [alarm for alarms in taken.values() for alarm in alarms]

    def reconfigure(self, settings: ServiceSettings, start: BayesClassifier | Starts | None = None) -> list[Change]:
        """Returns how the settings and the starting models differ from those before."""
        before = snapshot.configuration(self.registry)
        paths = self.settings.shape_paths()
        self.registry.reconfigure(settings, start)
        if settings.shape_paths() != paths:
            self.counters.refusals.start_over(self.counters.messages)
        running = set(map(self.registry.names.table, self.lines))
        if changed := changes(before, snapshot.configuration(self.registry), running):
            self._tracker.changed_lines.update(self.lines)
        return changed

    def apply(self, entry: Entry, model: bytes = b"") -> Applied:
        """`model` is for a command that loads one."""
        counters, report = self.counters, None
        causes = labels.teach(self.registry, counters, entry.labels)
        self._touch(str(label.line) for label in entry.labels)
        counters.dead_letters += len(causes) + len(entry.refusals)
        counters.causes.extend([*causes.values(), *entry.refusals])
        for kind, active, message in entry.alarms:
            (self.alarms.open if active else self.alarms.close)(kind, counters.messages, message)
        if command := entry.command:
            report = commands.run(self.registry, command, model)
            if command.is_about_silence and command.line in self.lines and self.lines[command.line].answer_count:
                self.rest(command.line)
                report |= {"outcome": "done", "message": f"{report['message']} If it has stopped, the line now rests."}
            if report["outcome"] != "skipped" and command.command != "status":
                counters.commands.append(report)
                self._touch([command.line])
            if command.line not in self.lines:
                self.alarm_times.pop(command.line, None)
                counters.rests.pop(command.line, None)
        return Applied(causes, report)

    def parts(self, earlier: Mapping[str, bytes] | None = None) -> dict[str, bytes]:
        """The whole state. Each part carries its own format version and checksum.

        `earlier` is the state as of the last `parts` or `forget_changes`. Unchanged lines are taken from it.
        """
        kept = {name: part for name, part in (earlier or {}).items() if name.startswith(("line/", "checkpoint/"))}
        self._tracker.stored = set(kept)
        written, deleted = self.changes()
        return {name: kept[name] for name in sorted(kept.keys() - deleted)} | written

    def forget_changes(self) -> None:
        """For when a forked copy of the station has taken its `parts`."""
        self._tracker.changed_lines.clear()

    def changes(self) -> tuple[dict[str, bytes], list[str]]:
        """The parts to write and the names to delete, since the last `parts`, `changes` or `restore`."""
        return self._tracker.changes(self.registry, self.counters, self.alarm_times)

    @classmethod
    def restore(cls, parts: Mapping[str, bytes], name: str = "the stored state") -> Self:
        """The station that gave these parts, under the settings and the starting model that it had then."""
        station = cls(ServiceSettings())
        station.registry, station.counters = snapshot.restore(parts, name)
        station.alarm_times = snapshot.alarm_times(parts, station.lines, name)
        station._tracker = snapshot.ChangeTracker(parts)
        station._alarming = dict.fromkeys(station.lines)
        return station

    def _touch(self, names: Iterable[str]) -> None:
        touched = dict.fromkeys(names)
        self._active |= touched
        self._alarming |= touched
        self._tracker.changed_lines.update(touched, self.registry.memory.take_called_in())


def warm_up(settings: ServiceSettings, start: BayesClassifier | Starts | None = None) -> None:
    """Compiles or loads the kernels and libraries, so that no message waits for them."""
    start = start.get(None) if isinstance(start, Mapping) else start
    lines.warm_up(settings.new_model() if start is None else start)  # All kinds of model share their kernels.
    meaning.load_libraries()
