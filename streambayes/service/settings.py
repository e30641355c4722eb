"""The settings of a service, on a pipe or on Kafka."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from streambayes.errors import InputError
from streambayes.formats.messages import LARGEST_MESSAGE
from streambayes.formats.shapes import ShapeSettings
from streambayes.line.intake.limits import WAITING_BYTES
from streambayes.line.settings import LineSettings, ModelSettings
from streambayes.service.sources import flag_name

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

MIB = 1 << 20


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

        model = load(self.load)
        if difference := self.at_odds_with(model):
            raise InputError(f"the model in {self.load} {difference}. A loaded model keeps its own settings: drop that")
        return model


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
