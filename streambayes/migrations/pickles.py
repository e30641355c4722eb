"""The modules that pickles of format 1 name, and that have since moved."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_MOVED = {
    "line.costs": {"CostTable": "line.deciding.costs.CostTable"},
    "line.decisions": {"LeastCost": "line.deciding.least_cost.LeastCost"},
    "models.core": {"Core": "migrations.pickles.FormerStatistics"},
    "models.kernels.gaussians": {"Gaussians": "models.views.gaussians.density.Gaussians"},
    "models.kernels.tables": {"Tables": "models.views.tables.Tables", "Priors": "models.views.shares.Shares"},
}
"""For each former module, where each of its pickled names is now."""


class _FormerModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        home = _MOVED[self.__name__.removeprefix("streambayes.")].get(name)
        if home is None:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        module, _, name = home.rpartition(".")
        return getattr(import_module(f"streambayes.{module}"), name)


class FormerStatistics:
    """Receives what a pickled model of format 1 had learned. The design that comes with it is not needed."""

    def __init__(self, design: object) -> None:
        self.tree: Any = None

    def __setstate__(self, tree: Any) -> None:
        self.tree = tree


def pickled_model(pickled: dict[str, Any]) -> tuple[int, Any, dict[str, Any]]:
    """The format, the tree and the other attributes of a pickled model."""
    attributes = dict(pickled)
    if "_core" in attributes:
        return 1, {"core": attributes.pop("_core").tree}, attributes
    return attributes.pop("_format"), attributes.pop("_state"), attributes


def register_former_modules() -> None:
    """Lets `pickle` import them. Nothing is loaded until it asks for a name."""
    for name in _MOVED:
        sys.modules[f"streambayes.{name}"] = _FormerModule(f"streambayes.{name}")
