"""The lines of one partition, the budgets that they share, and the models that they started from."""

import hashlib
from typing import TYPE_CHECKING

from streambayes.errors import InputError
from streambayes.formats.model_file import model_bytes, model_from
from streambayes.formats.shapes import MessageShape
from streambayes.line.deciding.policy import Policy
from streambayes.line.intake.memory import Memory
from streambayes.line.line import Line
from streambayes.line.waiting.store import Waiting
from streambayes.service.settings import MIB, ServiceSettings

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier


class LineRegistry:
    """A saved model that lines start from is kept once, under its digest, for as long as any of them lives."""

    def __init__(self, settings: ServiceSettings, waiting: Waiting | None = None) -> None:
        self.settings = settings
        self.fallback = Policy(settings).fallback
        self.shape = MessageShape(settings)
        self.waiting = Waiting(settings.waiting_mib * MIB) if waiting is None else waiting
        self.memory = Memory(settings.memory_mib * MIB)
        self.lines: dict[str, Line] = {}
        self.starts: dict[str, bytes] = {}
        self.start: str | None = None
        """The digest of the model that new lines start from."""
        self.origins: dict[str, str | None] = {}
        """For each line, the digest of the model that it started from."""
        self.earlier_origins: dict[str, list[tuple[int, str | None]]] = {}
        """For each line whose model was replaced, the origins of its models before certain revisions, oldest first."""

    def open(self, name: str, origin: str | None) -> Line:
        """Adds a line that starts from a kept model, or from nothing."""
        if len(self.lines) >= self.settings.max_lines:
            raise InputError(
                f"there is no room for the line {name!r}: the limit is {self.settings.max_lines:,} lines."
                " Check the name, or raise --max-lines"
            )
        model = self.settings.new_model() if origin is None else self.starting_model(origin)
        line = Line(model, self.settings, name=name, waiting=self.waiting, memory=self.memory)
        self.lines[name], self.origins[name] = line, origin
        return line

    def replace(self, name: str, model: BayesClassifier) -> None:
        """A line keeps its scores and waiting readings. If the model does not fit and none waits, it starts over."""
        if line := self.lines.get(name):
            try:
                line.replace_model(model)
                self._note_origin(name, self.keep(model))
                return
            except InputError as error:
                if waiting := line.counts()["waiting"]:
                    raise InputError(f"{error}. A reset of {name!r} drops its {waiting:,} waiting readings") from None
            self.close(name)
        self.open(name, self.keep(model))

    def rollback(self, name: str, revision: int) -> None:
        """As `Line.rollback`. The line then counts as started from the model that the checkpoint had started from."""
        origin = self._origin_at(name, revision)
        self.lines[name].rollback(revision)
        self._note_origin(name, origin)

    def _origin_at(self, name: str, revision: int) -> str | None:
        earlier = self.earlier_origins.get(name, ())
        return next((origin for until, origin in earlier if revision < until), self.origins[name])

    def _note_origin(self, name: str, origin: str | None) -> None:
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
        return sorted(filter(None, {self.start, *self.origins.values(), *earlier}))

    def reconfigure(self, settings: ServiceSettings, start: BayesClassifier | None) -> None:
        """Applies new settings. Those of the model stay as they were unless some are given, and must fit the lines."""
        if not self.lines or start is not None or settings.model_choices():
            self._check_models(settings)
        else:
            settings = settings.model_copy(update=self.settings.model_choices())
        self.waiting.resize(settings.waiting_mib * MIB)
        self.memory.resize(settings.memory_mib * MIB)
        for line in self.lines.values():
            line.reconfigure(settings)
        self.settings, self.fallback = settings, Policy(settings).fallback
        self.shape = MessageShape(settings)
        self.start = None if start is None else self.keep(start)

    def _check_models(self, settings: ServiceSettings) -> None:
        changed = settings.model_choices() != self.settings.model_choices()
        for name, line in self.lines.items():
            if changed and (difference := settings.at_odds_with(line.model)):
                raise InputError(
                    f"the stored model of the line {name!r} {difference}. Drop that setting to go on, or start"
                    " over: with `streambayes reset` for a worker, with a new state file for a pipe"
                )


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
