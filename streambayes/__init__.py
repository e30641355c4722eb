"""A streaming Bayes classifier for sorting-line sensor feeds.

Names load on first use, so that a command imports only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streambayes.migrations.pickles import register_former_modules

if TYPE_CHECKING:
    from streambayes.formats.model_file import load, save
    from streambayes.line.deciding.least_cost import LeastCost
    from streambayes.line.line import Line
    from streambayes.line.settings import LineSettings
    from streambayes.models.adaptive import AdaptiveBayes
    from streambayes.models.categorical import CategoricalBayes
    from streambayes.models.gaussian import GaussianBayes

__all__ = ["AdaptiveBayes", "CategoricalBayes", "GaussianBayes", "LeastCost", "Line", "LineSettings", "load", "save"]

_HOMES = {
    "AdaptiveBayes": "models.adaptive",
    "CategoricalBayes": "models.categorical",
    "GaussianBayes": "models.gaussian",
    "LeastCost": "line.deciding.least_cost",
    "Line": "line.line",
    "LineSettings": "line.settings",
    "load": "formats.model_file",
    "save": "formats.model_file",
}

register_former_modules()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
