"""A cost table: what each action costs for each true class."""

import numbers
from collections.abc import Mapping
from typing import Any

from streambayes.errors import InputError
from streambayes.line.intake.values import Label, label_key, label_text, read_label

TIE = 1e-12
"""An action must be cheaper by this share to beat the predicted class's own bin, so rounding decides nothing."""


class CostTable:
    """A checked table that answers for any class, however it is spelled."""

    def __init__(self, table: object) -> None:
        rows = checked_costs(table)
        self.actions = [read_action(action) for action in next(iter(rows.values()))]
        self._rows = {label_key(name): list(row.values()) for name, row in rows.items()}
        self._columns = {label_key(action): column for column, action in enumerate(self.actions)}
        self.classes = list(rows)
        self.has_all_bins = self._rows.keys() <= self._columns.keys()
        """Whether each class has a bin. Only then will a plant know what to do with a decision that names a class."""
        self._worst = [max(column) for column in zip(*self._rows.values(), strict=True)]

    def __contains__(self, label: object) -> bool:
        return label_key(label) in self._rows

    def row(self, label: object) -> list[float]:
        """The cost of each action. For a class that the table lacks, that is the most it costs for any class."""
        return self._rows.get(label_key(label), self._worst)

    def column(self, action: object) -> int | None:
        return self._columns.get(label_key(action))

    def safe_action(self, label: Label) -> Label:
        """Where a class that the table lacks can go without spoiling the bin of a class that it has."""
        spare = [(worst, action) for worst, action in zip(self._worst, self.actions, strict=True) if action not in self]
        return min(spare, key=lambda pair: pair[0])[1] if spare else label


def cheapest(chances: Any, classes: int, costs: Any, own: int) -> int:
    """The column of `costs` with the least expected cost. `own` wins a tie. It runs as Python and as a kernel."""
    least, found = 0.0, -1
    for column in range(len(costs[0])):
        cost = 0.0
        for label in range(classes):
            cost += chances[label] * costs[label][column]
        if column == own:
            cost -= TIE * abs(cost)
        if found < 0 or cost < least or (cost == least and column == own):
            least, found = cost, column
    return found


def read_action(name: str) -> Label:
    """An action is written as a class would be, so that the bin "1" is the class 1."""
    action = read_label(name)
    return name if action is None else action


def checked_costs(table: object) -> dict[str, dict[str, float]]:
    """The table with the same actions in each row, spelled as first seen. A bad cell is refused by name."""
    if not isinstance(table, Mapping) or not table:
        raise InputError("a cost table needs a row for each class, such as {'salmon': {'salmon': 0, 'reject': 1}}")
    rows = {name: _by_key(row, f"the row {name!r}") for name, row in _by_key(table, "the table").values()}
    actions: dict[str, str] = {}
    for row in rows.values():
        for key, (action, _) in row.items():
            actions.setdefault(key, action)
    return {
        name: {action: _cell(name, action, row.get(key)) for key, action in actions.items()}
        for name, row in rows.items()
    }


def _by_key(entries: object, where: str) -> dict[str, tuple[str, object]]:
    if not isinstance(entries, Mapping) or not entries:
        raise InputError(f"costs: {where} must give a cost for each action, not {entries!r}")
    keyed: dict[str, tuple[str, object]] = {}
    for name, entry in entries.items():
        if label_key(name) in keyed:
            raise InputError(f"costs: {where} names {name!r} twice: remove one")
        keyed[label_key(name)] = label_text(name).strip(), entry
    return keyed


def _cell(name: str, action: str, entry: tuple[str, object] | None) -> float:
    where = f"costs: the cell for class {name!r} and action {action!r}"
    if entry is None:
        raise InputError(f"{where} is missing: every class needs a cost for every action")
    cost = entry[1]
    if isinstance(cost, bool) or not isinstance(cost, numbers.Real) or not abs(cost) < 1e100:  # type: ignore[operator]
        raise InputError(f"{where} is {cost!r}: give a finite number")
    return float(cost)
