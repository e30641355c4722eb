"""How a model gains features, categories and classes: within the limits and the memory budget, or not at all."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from streambayes.errors import InputError
from streambayes.line.intake import limits
from streambayes.line.intake.memory import Memory
from streambayes.line.intake.values import Label, checked_length, shown
from streambayes.line.scoring.scoreboard import WINDOW_BYTES
from streambayes.models.columns import Cell

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

# About the bytes that a line needs beside its model's statistics.
_LINE = 128 << 10
_FEATURE = 4 << 10
_FEATURE_IN_CLASS = 64
_COUNT = 24

_USUAL_CLASSES = 8
"""How many classes a line reserves room for."""
_CATEGORY_STEP = 64
"""Room is claimed for this many categories at a time, since working out a claim is slow."""


class Growth:
    """Holds one line's claim on the memory budget."""

    def __init__(self, model: BayesClassifier, memory: Memory, window: int) -> None:
        self._model = model
        self._memory = memory
        self._cost = lru_cache(4)(model.cost)
        self._window = window
        self._claimed = self._reserved = 0
        self._characters = _characters(category for codes in model.columns.codes.values() for category in codes)

    def check_start(self, line: str) -> None:
        self._memory.check(self._need(), f"the new line {shown(line)}")
        self._memory.check_new_line(self._reserve(), 0, f"the new line {shown(line)}")

    def claim(self) -> None:
        """Bring the claim up to date with the model."""
        need, reserve = self._need(), self._reserve()
        self._memory.used_bytes += need - self._claimed
        self._memory.reserved_bytes += reserve - self._reserved
        self._claimed, self._reserved = need, reserve

    def release(self) -> None:
        self._memory.used_bytes -= self._claimed
        self._memory.reserved_bytes -= self._reserved
        self._claimed = self._reserved = 0

    def add(self, cells: Sequence[Cell], labels: Sequence[Label]) -> None:
        """Register the new features and categories among `cells`, and the new classes `labels`, in order."""
        if not (cells or labels):
            return
        model, columns = self._model, self._model.columns
        features = [
            (name, categorical)
            for name, categorical in dict.fromkeys(cell[:2] for cell in cells)
            if name not in (columns.texts if categorical else columns.numbers)
        ]
        categories = list(dict.fromkeys((cell.name, cell.value) for cell in cells if cell.categorical))
        numeric = [name for name, categorical in features if not categorical]
        if cells:
            self._check_features([name for name, _ in features])
            self._check_categories(categories)
        self._check_classes(labels)
        characters = _characters(category for _, category in categories)
        need = self._need(len(features), len(features) - len(numeric), len(labels), len(categories), characters)
        self._memory.check(need - self._claimed, _named(features, categories, labels))
        if features and not columns.names:  # Only its first features show how large a new line is.
            reserve = max(need, self._reserve(len(features), len(features) - len(numeric)))
            self._memory.check_new_line(reserve, self._reserved, f"a new line of {len(features):,} features")
        try:
            for label in labels:  # First, since a model with fixed priors may refuse.
                model.label_code(label)
        except ValueError as error:
            raise InputError(str(error)) from None
        for name, categorical in features:
            columns.add(name, categorical)
        for name, category in categories:
            columns.code(columns.texts[name], category)
        self._characters += characters

    def _check_features(self, names: Sequence[str]) -> None:
        for name in names:
            if not isinstance(name, str | int):
                raise InputError(f"a feature's name must be text or an integer, not {shown(name)}")
            checked_length(name, "a feature's name")
        limit = limits.QUADRATIC_FEATURES if self._model.is_quadratic else limits.FEATURES
        room = max(limit - len(self._model.columns.names), 0)
        if len(names) > room:
            raise InputError(
                f"the feature {shown(names[room])} would pass the limit of {limit:,} features on a line: "
                "use the same names in every reading, or ignore some"
                + (f". AdaptiveBayes takes {limits.FEATURES:,}" if limit < limits.FEATURES else "")
            )

    def _check_categories(self, categories: Sequence[tuple[str, Label]]) -> None:
        columns = self._model.columns
        added: Counter[str] = Counter()
        for name, category in categories:
            checked_length(category, f"a category of the feature {shown(name)}")
            added[name] += 1
            known = len(columns.codes[columns.texts[name]]) if name in columns.texts else 0
            if known + added[name] > limits.CATEGORIES:
                raise InputError(
                    f"the value {shown(category)} would pass the limit of {limits.CATEGORIES:,} categories in the "
                    f"feature {shown(name)}: take it out of `keep` if it is an id, a time or free text"
                )

    def _check_classes(self, labels: Sequence[Label]) -> None:
        room = max(limits.CLASSES - len(self._model.labels), 0)
        if len(labels) > room:
            raise InputError(
                f"the label {shown(labels[room])} would pass the limit of {limits.CLASSES} classes on a line: "
                "check that labels are classes, not ids or measurements"
            )

    def _reserve(self, features: int = 0, coded: int = 0) -> int:
        """The bytes that the line would need with these features more, and at least the usual number of classes."""
        return self._need(features, coded, max(_USUAL_CLASSES - len(self._model.labels), 0))

    def _need(
        self, features: int = 0, coded: int = 0, classes: int = 0, categories: int = 0, characters: int = 0
    ) -> int:
        """The bytes that the line would need with this much more."""
        model, columns = self._model, self._model.columns
        features += len(columns.names)
        classes += len(model.labels)
        categories = -(-(columns.category_count + categories) // _CATEGORY_STEP) * _CATEGORY_STEP
        return (
            _LINE
            + WINDOW_BYTES * self._window
            + (_FEATURE + _FEATURE_IN_CLASS * classes) * features
            + self._cost(features, classes, len(columns.texts) + coded, categories)
            + _COUNT * classes**2
            + 4 * (self._characters + characters)
        )


def _characters(categories: Iterable[object]) -> int:
    return sum(len(str(category)) for category in categories)


def _named(
    features: Sequence[tuple[str, bool]], categories: Sequence[tuple[str, Label]], labels: Sequence[Label]
) -> str:
    if features:
        return f"the feature {shown(features[-1][0])}"
    if labels:
        return f"the class {shown(labels[-1])}"
    return f"the value {shown(categories[-1][1])} of the feature {shown(categories[-1][0])}"
