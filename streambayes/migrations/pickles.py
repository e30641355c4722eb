"""The modules that pickles of format 1 name, and that have since moved."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_MOVED = {
    "line.costs": {"CostTable": "line.deciding.costs.CostTable"},
    "line.decisions": {"LeastCost": "line.deciding.least_cost.LeastCost"},
}
"""For each former module, where each of its pickled names is now."""


class _FormerModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        home = _MOVED[self.__name__.removeprefix("streambayes.")].get(name)
        if home is None:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        module, _, name = home.rpartition(".")
        return getattr(import_module(f"streambayes.{module}"), name)


def register_former_modules() -> None:
    """Lets `pickle` import them. Nothing is loaded until it asks for a name."""
    for name in _MOVED:
        sys.modules[f"streambayes.{name}"] = _FormerModule(f"streambayes.{name}")
