"""The models by name."""

from typing import Any

from streambayes.models.adaptive import AdaptiveBayes
from streambayes.models.base import BayesClassifier
from streambayes.models.categorical import CategoricalBayes
from streambayes.models.gaussian import GaussianBayes

KINDS: dict[str, Any] = {model.kind: model for model in (AdaptiveBayes, GaussianBayes, CategoricalBayes)}


def restore_model(state: dict[str, Any]) -> BayesClassifier:
    """The model whose `state()` this is."""
    parameters = {
        name: dict(value) if isinstance(value, list) else value for name, value in state["parameters"].items()
    }
    model: BayesClassifier = KINDS[state["kind"]](**parameters)
    model._stats.restore(state["statistics"])
    return model
