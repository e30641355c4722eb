"""Whether a recording's label column can be trusted to be that. It is the last column unless named."""

import polars as pl

from streambayes.errors import InputError
from streambayes.line.intake.counters import are_dates, words_of
from streambayes.recordings.choices import Choices, find_name, listed
from streambayes.recordings.inference.codes import Classes, could_be_classes, unlike_classes
from streambayes.recordings.inference.header import LABEL_NAMES
from streambayes.recordings.table import Note

_NAMES = LABEL_NAMES - {"y"}
"""Without y, which is as often a coordinate."""
_ONLY_LABELS = {"class", "label", "target"}
"""Of the names of labels, those that a feature seldom has."""
_ENDINGS = {"id", "name", "code", "no", "nr", "num", "number", "index", "value"}
_GUESSES = {"predicted", "prediction", "pred"}


class LabelCheck:
    """`features` are the columns that the user, or a saved model, has given another role."""

    def __init__(
        self, sample: pl.DataFrame, label: str, features: set[str | None], name: str, choices: Choices, note: Note
    ) -> None:
        self._label, self._name, self._choices, self._note = label, name, choices, note
        others = [column for column in sample if column.name != label and column.name not in features]
        named = [
            column.name
            for column in others
            if column.name.lower() in _NAMES and could_be_classes(column, choices.classes) and not _holds_dates(column)
        ]
        self._rivals = sorted(named, key=lambda name: name.lower() not in _ONLY_LABELS)
        few = [column.name for column in others if 2 <= column.n_unique() <= min(50, sample.height // 3)]
        self._candidates = list(dict.fromkeys(self._rivals + few[::-1]))

    def start(self, sample: pl.DataFrame) -> None:
        column = sample[self._label]
        if self._choices.classes is None and (reason := unlike_classes(column)):
            raise self._refusal(reason, self._candidates)
        if self._choices.label:
            return
        if find_name(self._label, self._choices.known):
            raise self._refusal("is a feature of the loaded model", self._candidates)
        if _holds_dates(column):
            raise self._refusal("holds dates or times", self._candidates)
        if not self._rivals or self._label.lower() in (_NAMES if find_name("x", sample.columns) else LABEL_NAMES):
            return
        rival = self._rivals[0]
        if not _speaks_of_a_label(self._label) and (rival.lower() in _ONLY_LABELS or _counts(column)):
            raise self._refusal(f"could be the label, but {rival!r} is named like one", [rival, self._label])
        self._note(f"The label is the last column, {self._label!r}. If it is {rival!r}, give --label.")

    def finish(self, classes: Classes) -> None:
        """What only the whole recording shows."""
        if len(classes.values) < 2:
            found = f"the one class {classes.values[0]!r}" if classes.values else "no labels"
            if self._candidates and not self._choices.label and self._label.lower() not in LABEL_NAMES:
                raise self._refusal(f"has {found}", self._candidates)
            self._note(f"{self._name}: the label column, {self._label!r}, has {found}.")

    def _refusal(self, reason: str, candidates: list[str]) -> InputError:
        which = "column" if self._choices.label else "last column"
        perhaps = f" (perhaps {listed(candidates[:3])})" if candidates else ""
        return InputError(
            f"{self._name}: the {which}, {self._label!r}, {reason}. "
            f"Name the label's column with --label{perhaps}, or give --no-labels if it has none"
        )


def _speaks_of_a_label(name: str) -> bool:
    """true_class and Label ID do, and class_weight and predicted_class do not."""
    words = [word for word in words_of(name) if word not in _ENDINGS]
    return bool(words) and words[-1] in _NAMES | {"classes", "labels", "targets"} and _GUESSES.isdisjoint(words)


def _holds_dates(column: pl.Series) -> bool:
    return column.dtype == pl.String and are_dates(column.name, column.drop_nulls().to_list())


def _counts(column: pl.Series) -> bool:
    return column.cast(pl.Float64, strict=False).drop_nulls().n_unique() > 2
