"""From a prediction to a decision: the bin of its class, the action of least expected cost, or a stand-by."""

from collections.abc import Sequence

import numpy as np

from streambayes.line.arrays import widened
from streambayes.line.compiling import FLOAT, FLOAT_ROWS, INT, INT_ROWS, INTS, loop
from streambayes.line.deciding.costs import TIE, CostTable, read_action
from streambayes.line.intake.values import Label
from streambayes.line.settings import LineSettings
from streambayes.line.steps import DECISION, FOREIGN
from streambayes.models.steps import HEAD, KNOWN, LEARN, OPERATIONS, PREDICT, PREDICTION, RARITY, REMEMBERED, ROW

_BY_TABLE = -2


class Policy:
    """Actions are coded by their place in `actions`. That list only grows, since waiting readings hold its codes."""

    def __init__(self, settings: LineSettings, actions: Sequence[Label] = ()) -> None:
        self.actions = list(actions)
        self._codes = {repr(action): code for code, action in enumerate(self.actions)}  # 1 and True are two actions.
        self.table = None if settings.costs is None else CostTable(settings.costs)
        offered = self.table.actions if self.table else []
        self._offered = np.array([self._code(action) for action in offered], np.int64)
        self._fallback = self._named(settings.fallback)
        self._foreign_action = self._named(settings.foreign_action)
        self._false_alarm_rate = float(settings.false_alarm_rate)
        self._costs = np.zeros((0, len(offered)))
        self._bins = np.zeros((0, 2), np.int64)

    @property
    def fallback(self) -> Label | None:
        return None if self._fallback < 0 else self.actions[self._fallback]

    def cover(self, classes: Sequence[Label]) -> None:
        """Take in the classes that are new at the end of the list."""
        known = len(self._bins)
        self._costs = widened(self._costs, len(classes), len(self._offered))
        self._bins = widened(self._bins, len(classes), 2)
        for code, label in enumerate(classes[known:], known):
            self._bins[code] = self._bin(label)
            if self.table:
                self._costs[code] = self.table.row(label)

    def decide(self, steps: np.ndarray, made: np.ndarray) -> None:
        _decide.unchecked(
            steps,
            made,
            self._bins,
            self._costs,
            self._offered,
            self._fallback,
            self._foreign_action,
            self._false_alarm_rate,
        )

    def _bin(self, label: Label) -> tuple[int, int]:
        """The action for a predicted class, or `_BY_TABLE` and the column that wins a tie."""
        if self.table is None:
            return self._code(label), 0
        if label in self.table:
            return _BY_TABLE, self.table.column(label) or 0
        return self._fallback if self._fallback >= 0 else self._code(self.table.safe_action(label)), 0

    def _named(self, name: str | None) -> int:
        if name is None:
            return -1
        column = self.table.column(name) if self.table else None
        return self._code(read_action(name)) if column is None else int(self._offered[column])

    def _code(self, action: Label) -> int:
        if repr(action) not in self._codes:
            self._codes[repr(action)] = len(self.actions)
            self.actions.append(action)
        return self._codes[repr(action)]


@loop(INT_ROWS, FLOAT_ROWS, INT_ROWS, FLOAT_ROWS, INTS, INT, INT, FLOAT)
def _decide(
    steps: np.ndarray,
    made: np.ndarray,
    bins: np.ndarray,
    costs: np.ndarray,
    offered: np.ndarray,
    fallback: int,
    foreign_action: int,
    false_alarm_rate: float,
) -> None:
    for step in range(len(steps)):
        row, operations = steps[step, ROW], steps[step, OPERATIONS]
        if not operations & PREDICT:
            if operations & LEARN and not operations & REMEMBERED:  # Only learned.
                for column in range(made.shape[1]):
                    made[row, column] = 0.0
                made[row, PREDICTION] = made[row, DECISION] = -1.0
            continue
        prediction = int(made[row, PREDICTION])
        foreign = prediction >= 0 and made[row, RARITY] <= false_alarm_rate
        if prediction < 0:
            decision = fallback
        elif foreign and foreign_action >= 0:
            decision = foreign_action
        elif bins[prediction, 0] != _BY_TABLE:
            decision = bins[prediction, 0]
        else:
            least, decision = np.inf, -1
            for action in range(len(offered)):
                cost = 0.0
                for label in range(int(made[row, KNOWN])):
                    cost += made[row, HEAD + label] * costs[label, action]
                if action == bins[prediction, 1]:
                    cost -= TIE * abs(cost)
                if cost < least or (cost == least and action == bins[prediction, 1]):
                    least, decision = cost, offered[action]
        made[row, DECISION] = decision
        made[row, FOREIGN] = 1.0 if foreign else 0.0
