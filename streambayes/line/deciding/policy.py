"""From a prediction to a decision: the bin of its class, the action of least expected cost, or the fallback."""

from collections.abc import Sequence

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.structs import Struct, real, reals, whole, wholes
from streambayes.line.deciding.costs import CostTable, cheapest, read_action
from streambayes.line.health.wording import listed
from streambayes.line.intake.values import ClassNames, Label
from streambayes.line.predictions import BLIND, BY_COST, BY_PREDICTION, FOREIGN, UNTRAINED, Outcome
from streambayes.line.settings import LineSettings

_BY_TABLE = -2
_cheapest = kernel(cheapest)


class Rules(Struct):
    """A `Policy` in codes. It follows from the settings, so nothing is stored."""

    fallback = whole(stored=False)
    foreign_action = whole(stored=False)
    false_alarm_rate = real(stored=False)
    uncosted = whole(stored=False)
    """While a line knows from two to this many classes, the cost table is another product's, and is not used."""
    bins = wholes("classes", stored=False)
    """The action for each predicted class, or `_BY_TABLE`."""
    own_bins = wholes("classes", stored=False)
    """The action that has each class's name, or -1."""
    owners = wholes("actions", stored=False)
    """The class whose bin each action is, or -1."""
    own_columns = wholes("classes", stored=False)
    costs = reals("classes", "offered", stored=False)
    offered = wholes("offered", stored=False)
    """The action of each column of `costs`."""


class Policy:
    """Actions are coded by their place in `actions`. That list only grows, since waiting readings hold its codes."""

    def __init__(self, settings: LineSettings, actions: Sequence[Label] = ()) -> None:
        self.actions = list(actions)
        self._codes = {repr(action): code for code, action in enumerate(self.actions)}  # 1 and True are two actions.
        self.table = None if settings.costs is None else CostTable(settings.costs)
        offered = self.table.actions if self.table else []
        self._offered = [self._code(action) for action in offered]
        self.offered = len(offered)
        self._fallback = self._named(settings.fallback)
        self._foreign_action = self._named(settings.foreign_action)
        self._false_alarm_rate = float(settings.false_alarm_rate)
        self._min_purity = settings.min_purity
        self._bins: list[tuple[int, int, int]] = []
        self._costs: list[list[float]] = []
        self._classes: list[Label] = []
        self._uncosted = 0

    @property
    def fallback(self) -> Label | None:
        return None if self._fallback < 0 else self.actions[self._fallback]

    def add_classes(self, classes: Sequence[Label]) -> None:
        """Take in the classes that are new at the end of the list."""
        for label in classes[len(self._bins) :]:
            self._classes.append(label)
            self._bins.append(self._bin(label))
            self._costs.append(self.table.row(label) if self.table else [])
            if self.table and self.table.has_all_bins and label not in self.table:
                self._uncosted += self._uncosted == len(self._classes) - 1
                for code in range(self._uncosted if self._uncosted == len(self._classes) > 1 else 0):
                    self._bins[code] = self._bins[code][0], self._code(self._classes[code]), 0

    def owners(self) -> list[int]:
        """For each action, the class whose bin it is, or -1."""
        key = ClassNames(self._classes).key
        codes = {key(label): code for code, label in enumerate(self._classes)}
        return [codes.get(key(action), -1) for action in self.actions]

    def targets(self) -> list[float]:
        """For each action, its least purity, or 0. The fallback cannot be held, even if it is a class's bin."""
        if not self._min_purity:
            return [0.0] * len(self.actions)
        table = self._min_purity if isinstance(self._min_purity, dict) else {}
        default = 0.0 if isinstance(self._min_purity, dict) else self._min_purity
        key = ClassNames(self._classes).key
        shares = {key(name.strip()): share for name, share in table.items()} | {key(self.fallback): 0.0}
        return [shares.get(key(action), default) for action in self.actions]

    def misfit_of_costs(self, learned: np.ndarray) -> str | None:
        """What a user should know if the cost table lacks classes that have a count in `learned`."""
        if self.table is None:
            return None
        classes = self._learned(learned)
        if not (absent := [label for label in classes if label not in self.table]):
            return None
        if 2 <= len(classes) == len(absent) <= self._uncosted:
            return (
                f"The costs are for {listed(self.table.classes)}, but this line has {listed(classes)}. They are not"
                " used: each item goes to the bin of its predicted class. Give the line its own costs."
            )
        actions = dict.fromkeys(self.actions[self._bins[self._classes.index(label)][0]] for label in absent)
        return (
            f"The costs have no row for {listed(absent)}, so such items go to {listed([*actions])}."
            f" Add a row, or check the spelling of those for {listed(self.table.classes)}."
        )

    def misfit_of_purity(self, learned: np.ndarray) -> str | None:
        """The same if a table of purities names a class that has none."""
        if not isinstance(self._min_purity, dict):
            return None
        key = ClassNames(self._classes).key
        known = set(map(key, self._learned(learned)))
        if not (unknown := [name for name in self._min_purity if key(name.strip()) not in known]):
            return None
        return f"There is a least purity for {listed(unknown)}, but no such class has been learned. Check its spelling."

    def _learned(self, learned: np.ndarray) -> list[Label]:
        return [label for label, count in zip(self._classes, learned, strict=False) if count]

    def write_to(self, rules: Rules) -> None:
        rules.fallback, rules.foreign_action = self._fallback, self._foreign_action
        rules.false_alarm_rate, rules.offered[:] = self._false_alarm_rate, self._offered
        rules.owners[:], rules.uncosted = self.owners(), self._uncosted
        if self._bins:
            rules.bins[:], rules.own_bins[:], rules.own_columns[:] = zip(*self._bins, strict=True)
            rules.costs[:] = self._costs

    def _bin(self, label: Label) -> tuple[int, int, int]:
        """The action for a predicted class or `_BY_TABLE`, the class's own bin, and the column that wins a tie."""
        if self.table is None:
            return self._code(label), self._code(label), 0
        column = self.table.column(label)
        if label in self.table:
            return _BY_TABLE, -1 if column is None else self._offered[column], column or 0
        action = self._fallback if self._fallback >= 0 else self._code(self.table.safe_action(label))
        return action, self._codes.get(repr(label), -1), 0

    def _named(self, name: str | None) -> int:
        if name is None:
            return -1
        column = self.table.column(name) if self.table else None
        return self._code(read_action(name)) if column is None else self._offered[column]

    def _code(self, action: Label) -> int:
        if repr(action) not in self._codes:
            self._codes[repr(action)] = len(self.actions)
            self.actions.append(action)
        return self._codes[repr(action)]


@kernel
def decide(rules: Rules, outcome: Outcome, chances: np.ndarray, rarity: float, blind: bool) -> None:
    """`blind` says that the sensors cannot tell the class."""
    prediction = outcome.prediction
    outcome.foreign = prediction >= 0 and rarity <= rules.false_alarm_rate and rules.false_alarm_rate > 0
    if prediction < 0:
        outcome.decision, outcome.reason = rules.fallback, UNTRAINED
    elif outcome.foreign and rules.foreign_action >= 0:
        outcome.decision, outcome.reason = rules.foreign_action, FOREIGN
    elif blind:
        outcome.decision, outcome.reason = rules.fallback, BLIND
    else:
        action = intended(rules, outcome, chances)
        outcome.decision, outcome.reason = action, BY_PREDICTION if action == rules.own_bins[prediction] else BY_COST


@kernel
def intended(rules: Rules, outcome: Outcome, chances: np.ndarray) -> int:
    """The action for a prediction: its class's bin, or that of least expected cost."""
    if 2 <= outcome.known <= rules.uncosted:
        return rules.own_bins[outcome.prediction]
    action = rules.bins[outcome.prediction]
    if action != _BY_TABLE:
        return action
    return rules.offered[_cheapest(chances, outcome.known, rules.costs, rules.own_columns[outcome.prediction])]
