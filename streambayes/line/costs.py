"""The check of a cost table: what each action costs for each true class."""

import math
import numbers
from collections.abc import Mapping

from streambayes.errors import InputError
from streambayes.line.values import label_key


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
        keyed[label_key(name)] = str(name).strip(), entry
    return keyed


def _cell(name: str, action: str, entry: tuple[str, object] | None) -> float:
    where = f"costs: the cell for class {name!r} and action {action!r}"
    if entry is None:
        raise InputError(f"{where} is missing: every class needs a cost for every action")
    cost = entry[1]
    if isinstance(cost, bool) or not isinstance(cost, numbers.Real) or not math.fabs(cost) < 1e100:
        raise InputError(f"{where} is {cost!r}: give a finite number")
    return float(cost)
