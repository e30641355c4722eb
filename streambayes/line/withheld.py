"""A recording's labels under a label budget: the line gets only those that it asks for, and the rest check it."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from streambayes.line.intake.values import Label, label_text
from streambayes.line.predictions import outcomes_of
from streambayes.line.readings import Coded
from streambayes.line.stages import Stages
from streambayes.line.steps import IF_ASKED
from streambayes.models.steps import LABEL, OPERATIONS, ROW

_NO_CLASS_YET = -2


class Withheld:
    """Labels have numbers of their own here, since a label becomes a class only when the line first gets it."""

    def __init__(self) -> None:
        self._labels: list[Label] = []
        self._numbers: dict[str, int] = {}
        self._outcomes: Counter[tuple[int, int, int]] = Counter()  # By label, prediction and decision.

    def numbers(self, stages: Stages, labels: Coded) -> np.ndarray:
        """Each row's number, or -1. Refuses a label that the line would refuse."""
        table = np.full(len(labels.values) + 1, -1, np.int64)
        codes, firsts = np.unique(labels.codes, return_index=True)
        for code in codes[np.argsort(firsts)].tolist():
            label = None if code < 0 else stages.intake.label(labels.values[code])[0]
            if label is not None:
                table[code] = self._numbers.setdefault(stages.intake.class_key(label), len(self._labels))
                if table[code] == len(self._labels):
                    self._labels.append(label)
        return table[labels.codes]

    def run(self, stages: Stages, steps: np.ndarray, rows: Callable[[], np.ndarray]) -> None:
        """Takes steps whose labels are numbers. `rows` gives the rows in the model's present layout."""
        while len(steps):
            codes = [stages.intake.label(label)[1] for label in self._labels]
            coded, table, done = steps.copy(), rows(), 0
            coded[:, LABEL] = np.array([_NO_CLASS_YET if code is None else code for code in [*codes, -1]])[
                steps[:, LABEL]
            ]
            asks = outcomes_of(table[:, stages.layout.results])["ask"]
            for step in np.flatnonzero(coded[:, LABEL] == _NO_CLASS_YET).tolist():
                stages.run(coded[done:step], table)
                if asks[steps[step, ROW]] > 0 or not steps[step, OPERATIONS] & IF_ASKED:
                    stages.grow([], [self._labels[steps[step, LABEL]]])
                    steps = steps[step:]
                    break
                done = step + 1
            else:
                stages.run(coded[done:], table)
                return

    def check(self, numbers: np.ndarray, outcomes: np.ndarray) -> None:
        """Notes what the line did with these rows."""
        scored = (numbers >= 0) & (outcomes["prediction"] >= 0)
        columns = numbers[scored], outcomes["prediction"][scored], outcomes["decision"][scored] + 1
        if scored.any():
            shape = [int(column.max()) + 1 for column in columns]
            cells, counts = np.unique(np.ravel_multi_index(columns, shape), return_counts=True)
            triples = zip(*(each.tolist() for each in np.unravel_index(cells, shape)), strict=True)
            self._outcomes.update(dict(zip(triples, counts.tolist(), strict=True)))

    def scores(self, stages: Stages) -> dict[str, Any]:
        """The true figures of every predicted row that has a label in the recording, asked for or not."""
        key = stages.intake.class_key
        predicted = [self._numbers.get(key(label)) for label in stages.classes]
        names = [None, *map(label_text, stages.actions)]
        owners = {name: self._numbers.get(key(name)) for name in names if name is not None}
        true: Counter[int | None] = Counter()
        sent: Counter[str | None] = Counter()
        own: Counter[str | None] = Counter()
        right = 0
        for (number, prediction, slot), count in self._outcomes.items():
            name = names[slot]
            true[number] += count
            sent[name] += count
            own[name] += count * (name is not None and owners[name] == number)
            right += count * (predicted[prediction] == number)
        actions = {
            name: {
                "purity": own[name] / sent[name] if owner is not None and sent[name] else None,
                "yield": own[name] / true[owner] if true[owner] else None,
            }
            for name, owner in owners.items()
        }
        return {"scored": true.total(), "accuracy": right / true.total() if true else None, "actions": actions}
