"""The settings of a line and of its model."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, field_validator, model_validator

from streambayes.line.deciding.costs import checked_costs
from streambayes.line.intake.values import ClassNames

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

_Purity = Annotated[float, Field(gt=0, lt=1)]

_PARAMETERS = {
    "adaptive": (),
    "gaussian": ("covariance", "prior_strength", "half_life"),
    "categorical": ("alpha", "half_life"),
}


class ModelSettings(BaseModel):
    """Which model a new line starts with. A parameter left at `None` keeps the model's default."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    model: Literal["adaptive", "gaussian", "categorical"] = "adaptive"
    """The kind of model."""
    covariance: Literal["full", "diagonal", "tied"] | None = None
    """For gaussian, which takes full unless told otherwise."""
    prior_strength: Annotated[FiniteFloat, Field(ge=0)] | None = None
    """For gaussian: the prior's weight, in samples. 0 is maximum likelihood."""
    half_life: Annotated[FiniteFloat, Field(gt=0)] | None = None
    """For gaussian and categorical: forget with this half-life, in samples."""
    alpha: Annotated[FiniteFloat, Field(ge=0)] | None = None
    """For categorical: the count added to each cell. The default is 1."""

    def parameters(self) -> dict[str, Any]:
        """The model's parameters that were given."""
        given = {name: getattr(self, name) for name in ModelSettings.model_fields if name != "model"}
        return {name: value for name, value in given.items() if value is not None}

    @model_validator(mode="after")
    def _parameters_fit_the_model(self) -> Self:
        for name in self.parameters():
            if name not in _PARAMETERS[self.model]:
                takers = " or ".join(f"--model {kind}" for kind, names in _PARAMETERS.items() if name in names)
                raise ValueError(f"the {self.model} model has no {name.replace('_', '-')}: use {takers}")
        return self

    def new_model(self) -> BayesClassifier:
        from streambayes.models.kinds import KINDS

        return KINDS[self.model](**self.parameters())


class LineSettings(BaseModel):
    """How a line reads values, decides and scores. Each field is a flag, with its docstring as the help."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, ser_json_inf_nan="strings")

    ignore: tuple[str, ...] = ()
    """Features to leave out."""
    categorical: tuple[str, ...] = ()
    """Features whose numbers are codes."""
    keep: tuple[str, ...] = ()
    """Features to use although they look like an id, a counter or a clock."""
    ranges: dict[str, tuple[float, float]] = {}
    """Each feature's lowest and highest valid number, as {"tail": [0, 40]}. Others count as missing."""
    classes: tuple[int | str | bool, ...] | None = None
    """The allowed classes. The default allows any."""
    window: Annotated[int, Field(ge=1, le=1_000_000)] = 1000
    """How many of the latest scored readings the recent scores cover."""
    false_alarm_rate: Annotated[float, Field(ge=0, lt=1)] = 0.001
    """The share of ordinary readings that may be called foreign. 0 flags none."""
    costs: dict[str, dict[str, float]] | None = None
    """For each true class, the cost of each action, as {"bass": {"bass": 0, "reject": 1}}."""
    foreign_action: str | None = None
    """The decision for a foreign object. The default is to decide as for any other reading."""
    fallback: str | None = None
    """The decision for a reading with no prediction, and for one that is too doubtful for its bin."""
    min_purity: _Purity | dict[str, _Purity] | None = None
    """The least purity of every bin, as 0.98, or of some, as {"bass": 0.99}. It needs a fallback."""
    label_budget: Annotated[float, Field(gt=0, le=1)] | None = None
    """The share of readings whose labels the line may ask for, as 0.02. In replay and feed, only those get one."""

    @model_validator(mode="after")
    def _purity_has_a_fallback(self) -> Self:
        if self.min_purity and self.fallback is None:
            raise ValueError("min-purity needs a place for the doubtful items: give --fallback, such as reject")
        if isinstance(self.min_purity, dict):
            keys = list(
                map(ClassNames(self.classes or ()).key, map(str.strip, [*self.min_purity, self.fallback or ""]))
            )
            for name, key in zip(self.min_purity, keys, strict=False):
                if key == keys[-1]:
                    raise ValueError(
                        f"min-purity names the fallback {name!r}, which takes all doubtful items: remove it"
                    )
                if self.classes and key not in map(ClassNames(self.classes).key, self.classes):
                    raise ValueError(f"min-purity names the bin {name!r}, which is not among the classes: check it")
                if keys.count(key) > 1:
                    raise ValueError(f"min-purity names the bin {name!r} twice: remove one")
        return self

    @field_validator("costs", mode="before")
    @classmethod
    def _costs_are_whole(cls, table: Any) -> Any:
        return None if table is None else checked_costs(table)

    @field_validator("ranges")
    @classmethod
    def _ranges_rise(cls, ranges: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
        for name, (low, high) in ranges.items():
            if not low <= high:
                raise ValueError(f"the range of {name!r} is [{low}, {high}]: give the lower end first")
        return ranges

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """A pickle of an older release lacks the newer settings, which get their defaults."""
        defaults = {name: field.get_default() for name, field in type(self).model_fields.items()}
        super().__setstate__(state | {"__dict__": defaults | state["__dict__"]})
