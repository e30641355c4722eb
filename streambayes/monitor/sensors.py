"""The data of the sensors panel: which features matter most, and which are left out or corrected."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from streambayes.line.health import set_aside
from streambayes.line.health.repairs import DEAD, NOISY, SHIFTED, STUCK

if TYPE_CHECKING:
    from streambayes.line.line import Line

_MOST_TELLING, _MOST_TREATED = 12, 50
_FAULTS = {STUCK: "stuck", DEAD: "missing", SHIFTED: "shifted", NOISY: "noisy"}


def sensors(line: Line) -> dict[str, Any]:
    """`listed` has those that are not used as they come, and then the most telling of the others."""
    importances = line.model.importances
    treated = {name: {"state": state, "why": why} for name, state, why in _treatments(line)}
    first = sorted(treated, key=lambda name: -importances.get(name, 0))[:_MOST_TREATED]
    others = [name for name in importances if name not in treated][:_MOST_TELLING]
    return {
        "count": len(importances.keys() | treated.keys()),
        "treated": len(treated),
        "listed": [
            {"name": str(name), "importance": importances.get(name), **treated.get(name, {"state": "in use"})}
            for name in first + others
        ],
    }


def _treatments(line: Line) -> Iterator[tuple[Any, str, str]]:
    """A name, a state and the reason. Of several for one name, the last counts."""
    watch = line.watch
    names, repairs, aside = watch.columns.names, watch.checks.repairs.columns, watch.checks.sensors["aside"]
    for kind, name in watch.log.active:
        if kind == "sensor_missing":
            yield name, "missing", "used when it has a value"
        elif kind.startswith("sensor_"):
            yield name, "faulty, but used", kind.removeprefix("sensor_").replace("_", " ")
    for column in watch.repairer.corrected.tolist():
        yield names[column], "corrected", f"× {repairs['gain'][column]:.3g} {repairs['offset'][column]:+.3g}"
    for column in np.flatnonzero(repairs["fault"]).tolist():
        yield names[column], "left out", _FAULTS[repairs["fault"][column]]
    for column in np.flatnonzero(aside).tolist():
        yield names[column], "set aside", f"looks like {set_aside.KINDS[aside[column]]}"
    for name in line.settings.ignore:
        yield name, "ignored", "by the settings"
