"""Sets aside the features that are no sensors: ids, counters and clocks."""

import numpy as np

from streambayes.line.health.checks import RECENT, Checks
from streambayes.line.intake.counters import ID, ROW_NUMBER, TIMESTAMP, are_dates, counter_kind, may_count, names_an_id
from streambayes.line.settings import LineSettings
from streambayes.models.columns import Columns

KINDS = (None, ID, ROW_NUMBER, TIMESTAMP)
"""By the value of `Sensor.aside`."""
_FEWEST_VALUES = 50


def set_aside(checks: Checks, columns: Columns, settings: LineSettings) -> None:
    """Judges each feature once, by replay's rule, when it has filled the ring of recent readings."""
    sensors = checks.sensors
    due = ((sensors["blocks"] >= 2) & (sensors["judged"] == 0)).nonzero()[0]
    if not len(due):
        return
    sensors["judged"][due], names = 1, [str(columns.names[column]) for column in due.tolist()]
    suspect = may_count(names, np.roll(checks.recent.values[:, due], -checks.recent.end, 0))
    for column in due[suspect | (sensors["numeric"][due] == 0)].tolist():
        name, values = columns.names[column], checks.latest(column, RECENT)
        if len(values) >= _FEWEST_VALUES and name not in settings.keep and not sensors[column]["aside"]:
            if columns.categorical[column]:
                categories = {code: category for category, code in columns.codes[column].items()}
                kind = _kind_of_categories(str(name), [categories[code] for code in values.tolist()])
            else:
                kind = counter_kind(str(name), values)
            if name not in settings.categorical:
                sensors[column]["aside"] = KINDS.index(kind)


def _kind_of_categories(name: str, values: list[object]) -> str | None:
    """So few readings of a feature with many categories are mostly distinct too, so an id must hardly ever repeat."""
    if all(isinstance(value, int) for value in values):
        return counter_kind(name, np.array(values, float))
    texts = list(map(str, values))
    if are_dates(name, texts) or names_an_id(name) or len(set(texts)) >= 0.99 * len(texts):
        return counter_kind(name, texts)
    return None
