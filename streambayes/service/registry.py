"""The lines of one partition, the budgets that they share, and the models that they started from."""

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING

from streambayes.errors import InputError
from streambayes.formats.model_file import digest, model_bytes, model_from
from streambayes.line.deciding.policy import Policy
from streambayes.line.intake.encoder import check_declarations
from streambayes.line.intake.memory import Memory
from streambayes.line.intake.values import Label
from streambayes.line.line import Line
from streambayes.line.waiting.store import Waiting
from streambayes.service.configuration import stored_settings
from streambayes.service.line_names import LineNames
from streambayes.service.settings import MIB, ServiceSettings, Starts, inherited

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier


class LineRegistry:
    """A saved model that lines start from is kept once, under its digest, for as long as any of them lives."""

    def __init__(self, settings: ServiceSettings, waiting: Waiting | None = None) -> None:
        self._use(settings)
        self.waiting = Waiting(settings.waiting_mib * MIB) if waiting is None else waiting
        self.memory = Memory(settings.memory_mib * MIB)
        self.lines: dict[str, Line] = {}
        self.starts: dict[str, bytes] = {}
        self.start: str | None = None
        """The digest of the model that new lines start from."""
        self.line_starts: dict[str, str] = {}
        """The same for each table of `settings.lines` that names its own."""
        self.origins: dict[str, str | None] = {}
        """For each line, the digest of the model that it started from."""
        self.earlier_origins: dict[str, list[tuple[int, str | None]]] = {}
        """For each line whose model was replaced, the origins of its models before certain revisions, oldest first."""

    def _use(self, settings: ServiceSettings) -> None:
        self.settings, self.stored_settings = settings, stored_settings(settings)
        self.shape = settings.message_shape()
        self.names = LineNames(settings.lines)
        self._fallbacks: dict[str | None, Label | None] = {}

    def settings_of(self, name: str) -> ServiceSettings:
        return self.settings.of_table(self.names.table(name))

    def start_of(self, name: str) -> str | None:
        """The digest of the model that this line would start from now."""
        table = self.names.table(name)
        if table is None or "load" in inherited({"load": None}, self.settings.lines[table]):
            return self.start
        return self.line_starts.get(table)

    def fallback_of(self, name: str | None) -> Label | None:
        """The decision for a refused reading, whether or not its line exists. `None` is a name that cannot be read."""
        table = None if name is None else self.names.table(name)
        if table not in self._fallbacks:
            self._fallbacks[table] = Policy(self.settings.of_table(table)).fallback
        return self._fallbacks[table]

    def start_from(self, start: BayesClassifier | Starts | None) -> None:
        """Sets the models that new lines start from. A single model is for the lines that name none of their own."""
        models = start if isinstance(start, Mapping) else {} if start is None else {None: start}
        digests = {key: self.keep(model) for key, model in {id(model): model for model in models.values()}.items()}
        self.start = digests[id(models[None])] if None in models else None
        self.line_starts = {table: digests[id(model)] for table, model in models.items() if table is not None}

    def open(self, name: str, origin: str | None) -> Line:
        """Adds a line that starts from a kept model, or from nothing."""
        if len(self.lines) >= self.settings.max_lines:
            raise InputError(
                f"there is no room for the line {name!r}: the limit is {self.settings.max_lines:,} lines."
                " Check the name, or raise --max-lines"
            )
        settings = self.settings_of(name)
        model = settings.new_model() if origin is None else self.starting_model(origin)
        line = Line(model, settings, name=name, waiting=self.waiting, memory=self.memory)
        self.lines[name], self.origins[name] = line, origin
        if self.names.similar(name) is not None:
            self._check_name(line)
        return line

    def _check_name(self, line: Line) -> None:
        message = None
        if (table := self.names.similar(line.name)) is not None:
            message = (
                f"There are settings for the line {table!r}, but none for {line.name!r}, which has the common ones."
                " Correct the name, or give this line a table too. It may be empty."
            )
        line.watch.note_misfit("lines", message)

    def replace(self, name: str, model: BayesClassifier) -> None:
        """A line keeps its scores and waiting readings. If the model does not fit and none waits, it starts over."""
        if line := self.lines.get(name):
            try:
                line.replace_model(model)
                self.note_origin(name, self.keep(model))
                return
            except InputError as error:
                if waiting := line.counts()["waiting"]:
                    raise InputError(f"{error}. A reset of {name!r} drops its {waiting:,} waiting readings") from None
            Line(
                copy.deepcopy(model), line.settings, name=name, memory=self.memory
            ).close()  # Raises while it is whole.
            self.close(name)
        self.open(name, self.keep(model))

    def rollback(self, name: str, revision: int) -> None:
        """As `Line.rollback`. The line then counts as started from the model that the checkpoint had started from."""
        origin = self._origin_at(name, revision)
        self.lines[name].rollback(revision)
        self.note_origin(name, origin)

    def _origin_at(self, name: str, revision: int) -> str | None:
        earlier = self.earlier_origins.get(name, ())
        return next((origin for until, origin in earlier if revision < until), self.origins[name])

    def note_origin(self, name: str, origin: str | None) -> None:
        """Call it when the line's model has just been replaced. Only origins that a checkpoint has are remembered."""
        line = self.lines[name]
        revisions = [checkpoint.revision for checkpoint in line.checkpoints()]
        self.earlier_origins[name] = [(revision + 1, self._origin_at(name, revision)) for revision in revisions]
        self.origins[name] = origin
        self.starts = {kept: self.starts[kept] for kept in self.starts_in_use()}

    def close(self, name: str) -> None:
        self.lines.pop(name).close()
        del self.origins[name]
        self.earlier_origins.pop(name, None)

    def keep(self, model: BayesClassifier) -> str:
        """Keeps a copy of a model for lines to start from, and returns its digest."""
        data = model_bytes(model)
        origin = digest(data)
        self.starts[origin] = data
        return origin

    def starting_model(self, origin: str) -> BayesClassifier:
        return model_from(self.starts[origin], "the stored starting model")

    def starts_in_use(self) -> list[str]:
        earlier = (origin for each in self.earlier_origins.values() for _, origin in each)
        return sorted(filter(None, {self.start, *self.line_starts.values(), *self.origins.values(), *earlier}))

    def reconfigure(self, settings: ServiceSettings, start: BayesClassifier | Starts | None) -> None:
        """Applies new settings. Those of the model stay as they were unless some are given, and must fit the lines."""
        loaded = None in start if isinstance(start, Mapping) else start is not None
        if self.lines and not loaded and not settings.model_choices():
            settings = settings.model_copy(update=self.settings.model_choices())
        names = LineNames(settings.lines)
        own = {name: settings.of_table(names.table(name)) for name in self.lines}
        self._check_models(own)
        self.waiting.resize(settings.waiting_mib * MIB)
        self.memory.resize(settings.memory_mib * MIB)
        self._use(settings)
        self.start_from(start)
        for name, line in self.lines.items():
            line.reconfigure(own[name])
            self._check_name(line)

    def _check_models(self, own: Mapping[str, ServiceSettings]) -> None:
        for name, line in self.lines.items():
            try:
                check_declarations(line.model, own[name])
            except InputError as error:
                raise InputError(f"on the line {name!r}, {error}") from None
            changed = own[name].model_choices() != self.settings_of(name).model_choices()
            if changed and (difference := own[name].at_odds_with(line.model)):
                raise InputError(
                    f"the stored model of the line {name!r} {difference}. Drop that setting to go on, or start"
                    " over: with `streambayes reset` for a worker, with a new state file for a pipe"
                )
