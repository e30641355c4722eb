"""Fits another model to a line's codes, so that its scores and waiting readings keep their meaning."""

from typing import TYPE_CHECKING, Any

from streambayes.errors import InputError
from streambayes.line.intake.encoder import check_declarations
from streambayes.line.intake.values import ClassNames, shown
from streambayes.line.stages import Stages
from streambayes.models import revising
from streambayes.models.columns import Cell
from streambayes.models.kinds import restore_model

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier


def earlier(model: BayesClassifier, state: dict[str, Any]) -> BayesClassifier:
    """A checkpoint's model, with the features and classes that the line has gained since."""
    try:
        stored = restore_model(state)
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"this checkpoint is damaged ({error!s:.200}): choose another") from error
    _check_kind(model, stored)
    return revising.aligned(state, model.columns, model.labels)


def foreign(stages: Stages, model: BayesClassifier) -> BayesClassifier:
    """A copy of a model from elsewhere. The line gains the features and classes that only this model has."""
    own, columns, state = stages.model, model.columns, model.state()
    _check_kind(own, model)
    _check_kind(model, own, "the line's model")
    check_declarations(model, stages.settings)
    key = ClassNames([*own.labels]).key
    spellings = {key(label): label for label in own.labels}
    labels = state["statistics"]["labels"] = [spellings.get(key(label), label) for label in model.labels]
    cells = [Cell(name, False, 0.0) for name in columns.numbers if name not in own.columns.numbers]
    cells += [
        Cell(name, True, category)
        for name in columns.texts
        for category in columns.categories(name)
        if category not in own.columns.categories(name)
    ]
    new = [label for label in labels if label not in own.labels]
    if cells or new:
        stages.grow(cells, new)
    return revising.aligned(state, own.columns, own.labels)


def _check_kind(holder: BayesClassifier, model: BayesClassifier, subject: str = "this model") -> None:
    """Refuses a `model` that cannot take all the features and classes of `holder`."""
    columns = holder.columns
    unfit = [name for name in columns.numbers if not model.takes_numbers]
    unfit += [name for name in columns.texts if not model.takes_categories]
    if unfit:
        raise InputError(f"{subject} cannot take the feature {shown(unfit[0])}: give another model, or reset the line")
    priors = getattr(model, "priors", None) or {}
    for label in holder.labels if priors else ():
        if label not in priors:
            raise InputError(f"{subject} has no prior for the class {shown(label)}: add one, or reset the line")
