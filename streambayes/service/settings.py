"""The settings of a service, on a pipe or on Kafka."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, ValidationInfo, field_validator

from streambayes.errors import InputError
from streambayes.formats.mapping import Ignored, ShapeSettings
from streambayes.formats.messages import LARGEST_MESSAGE, line_name
from streambayes.formats.shapes import MessageShape
from streambayes.line.intake.limits import WAITING_BYTES
from streambayes.line.intake.values import ClassNames
from streambayes.line.settings import LineSettings, ModelSettings
from streambayes.service.line_names import LineNames
from streambayes.service.sources import checked_values, flag_name, read_table

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

MIB = 1 << 20

type Starts = Mapping[str | None, BayesClassifier]
"""The models that new lines start from: by the name of a table in `lines`, and under `None` for the other lines."""


class LearningSettings(ModelSettings, LineSettings):
    """What every command that learns takes: the model to start from, and the settings of its line."""

    load: Path | None = None
    """A model file that new lines start from."""

    def model_choices(self) -> dict[str, object]:
        """The settings of the model that the user gave."""
        return self.parameters() | ({"model": self.model} if "model" in self.model_fields_set else {})

    def at_odds_with(self, model: BayesClassifier) -> str | None:
        """The first given setting that the model does not have, in words."""
        for name, wanted in self.model_choices().items():
            found = model.kind if name == "model" else getattr(model, name, None)
            if found != wanted:
                flag = flag_name(name)
                return f"was made with {f'no {flag}' if found is None else f'{flag} {found}'}, not {flag} {wanted}"
        return None

    def loaded_model(self) -> BayesClassifier | None:
        """The model that `load` names, if it names one."""
        if self.load is None:
            return None
        from streambayes.formats.model_file import load

        return self._fitting(load(self.load))

    def _fitting(self, model: BayesClassifier) -> BayesClassifier:
        if difference := self.at_odds_with(model):
            raise InputError(f"the model in {self.load} {difference}. A loaded model keeps its own settings: drop that")
        return model


_OF_THE_MODEL = frozenset({*ModelSettings.model_fields, "load"})


def inherited(top: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that a line takes from the `top`. With a `model` or a `load` of its `own`, none about the model."""
    apart = _OF_THE_MODEL if "model" in own or own.get("load") else ()
    return {name: value for name, value in top.items() if name not in own and name not in apart}


class ServiceSettings(LearningSettings, ShapeSettings):
    """The limits and budgets are for each partition, or for the whole of a pipe."""

    http: str | None = None
    """Where to serve the dashboard, the metrics and the probes, as HOST:PORT."""
    sampled_only: bool = False
    """Let only readings marked `"sampled": true` wait for a label."""
    max_lines: Annotated[int, Field(ge=1)] = 2000
    """The most lines in a partition."""
    max_message_bytes: Annotated[int, Field(ge=100, le=1 << 30)] = LARGEST_MESSAGE
    """The size of the largest message."""
    memory_mib: Annotated[int, Field(ge=1)] = 2560
    """The memory for a partition's lines and their models, in MiB."""
    waiting_mib: Annotated[int, Field(ge=1)] = WAITING_BYTES // MIB
    """The memory for a partition's readings that wait for a label, in MiB."""
    lines: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Settings for single lines, by the line's name. In a file, each has a table such as [lines.rice]."""

    @field_validator("lines", mode="before")
    @classmethod
    def _tables_are_valid(cls, tables: Any, info: ValidationInfo) -> dict[str, dict[str, Any]]:
        if not isinstance(tables, Mapping) or not all(isinstance(table, Mapping) for table in tables.values()):
            raise ValueError("give each line a table of its settings, under a heading such as [lines.rice]")
        top = {name: value for name, value in info.data.items() if name in LearningSettings.model_fields}
        checked: dict[str, dict[str, Any]] = {}
        for key, table in tables.items():
            if (name := line_name(key)) in checked:
                raise ValueError(f"the line {name!r} has two tables: join them")
            own = read_table(LearningSettings, table, f"the line {name!r}", cls.model_fields)
            checked[name] = checked_values(LearningSettings, own, inherited(top, own), f"the line {name!r}")
        return checked

    def message_shape(self) -> MessageShape:
        own = {name for table in self.lines.values() for name in table.get("ignore", ())}
        if not any("ignore" in table for table in self.lines.values()):
            return MessageShape(self, self.ignore)
        names = LineNames(self.lines)

        def on_line(line: str) -> Collection[str]:
            return self.ignore if (table := names.table(line)) is None else self.lines[table].get("ignore", self.ignore)

        return MessageShape(self, Ignored(own.union(self.ignore), on_line))

    def of_line(self, name: str) -> Self:
        """The settings that hold for a line."""
        return self.of_table(LineNames(self.lines).table(name))

    def of_table(self, table: str | None) -> Self:
        if table is None:
            return self
        own, fields = self.lines[table], LearningSettings.model_fields
        dropped = fields.keys() - inherited(fields, own).keys() - own.keys()
        settings = self.model_copy(update={name: fields[name].get_default() for name in dropped} | own | {"lines": {}})
        settings.model_fields_set.difference_update(dropped)
        return settings

    def overruling(self, line: str, names: Collection[str]) -> Self:
        """With the top-level values of these settings in force on a line too."""
        if (table := LineNames(self.lines).table(line)) is None:
            return self
        own = inherited(self.lines[table], dict.fromkeys(names, True))
        top = {name: getattr(self, name) for name in LearningSettings.model_fields}
        own = checked_values(LearningSettings, own, inherited(top, own), f"the line {table!r}")
        return self.model_copy(update={"lines": self.lines | {table: own}})

    def model_files(self) -> list[Path]:
        return [path for path in (self.load, *(own.get("load") for own in self.lines.values())) if path]

    def starting_models(self) -> Starts:
        """Reads each model file once. A model that does not fit its line is refused now, not at the changeover."""
        from streambayes.formats.model_file import load

        top = self.loaded_model()
        starts: dict[str | None, BayesClassifier] = {} if top is None else {None: top}
        models = {self.load: top}
        for table, own in self.lines.items():
            if (settings := self.of_table(table)).load is None:
                continue
            try:
                model = models[settings.load] = models.get(settings.load) or load(settings.load)
                settings._check_start(model)
            except OSError as error:
                raise InputError(f"the line {table!r} cannot start from {settings.load}: {error.strerror}") from None
            except InputError as error:
                raise InputError(f"the line {table!r} cannot start: {error}") from None
            if "load" in own:
                starts[table] = model
        return starts

    def _check_start(self, model: BayesClassifier) -> None:
        from streambayes.line.health.wording import listed
        from streambayes.line.intake.encoder import check_declarations

        check_declarations(self._fitting(model), self)
        key = ClassNames(self.classes or ()).key
        if self.classes and model.classes and {*map(key, self.classes)}.isdisjoint(map(key, model.classes)):
            raise InputError(
                f"the model in {self.load} knows {listed(model.classes)}, and none of the line's classes."
                ' Give the line its own model with load, or none with load = ""'
            )
