"""One record for each kind of alarm: when it holds, and what it says when it is raised and when it clears."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from streambayes.line.health.sensors import BLOCK, OVERALL

if TYPE_CHECKING:
    from streambayes.line.health.detectors import Share
    from streambayes.line.health.watch import Watch


class AlarmKind(NamedTuple):
    """A subject is a feature's or a bin's name, or `None` for the whole line."""

    title: str
    subjects: Callable[["Watch"], Iterable[Any]]
    """Those for which the alarm holds now."""
    raised: Callable[["Watch", Any], str]
    cleared: Callable[["Watch", Any], str]


def percent(share: float) -> str:
    return f"{100 * share:.{0 if 0.1 <= share <= 0.9 else 1}f} %"


def apart(first: float, second: float) -> tuple[str, str]:
    """Two numbers, with enough digits to show how they differ."""
    digits = 3
    while digits < 15 and 0 < abs(first - second) < abs(second) * 10.0 ** (2 - digits):
        digits += 1
    shown = [f"{float(f'{number:.{digits}g}'):.15g}" for number in (first, second)]
    return shown[0], shown[1]


def _line_if(holds: int) -> list[None]:
    return [None] if holds else []


def _sensors_that_are(watch: "Watch", flag: str) -> Iterator[Any]:
    sensors = watch.checks.sensors
    for column in sensors[flag].nonzero()[0].tolist():
        name = watch.columns.names[column]
        replaced = watch.column(name) != column and sensors[watch.column(name)]["blocks"] > 0
        if not replaced and name not in watch.settings.ignore:
            yield name


def _labels_doubted(watch: "Watch") -> list[None]:
    return _line_if(("labels_doubted", None) in watch.log.active)


def _accuracy_fell(watch: "Watch", _: None) -> str:
    errors = watch.checks.errors
    return f"Accuracy fell from {percent(1 - errors.usual)} to about {percent(1 - errors.latest)}."


def _foreign_rose(watch: "Watch", _: None) -> str:
    foreign = watch.checks.foreign
    return f"Foreign objects rose from {percent(foreign.usual)} to about {percent(foreign.latest)} of the readings."


def _missing(watch: "Watch", name: Any) -> str:
    return f"Sensor {name} went missing: it had a value in {len(watch.latest(name))} of the last {BLOCK} readings."


def _stuck(watch: "Watch", name: Any) -> str:
    sensor = watch.checks.sensors[watch.column(name)]
    return (
        f"Sensor {name} is stuck: it has read {sensor['previous']:.6g} for {sensor['run'] + 1:,.0f} readings in a row."
    )


def _shifted(watch: "Watch", name: Any) -> str:
    column, present = watch.column(name), np.sort(watch.latest(name))
    usual = watch.checks.usual[column, OVERALL]["mean"]
    trimmed = present[len(present) // 50 : len(present) - len(present) // 50]
    level = trimmed.mean() if len(trimmed) else watch.checks.sensors[column]["previous"]
    now, before = apart(level, usual)
    return (
        f"Sensor {name} shifted {'up' if level > usual else 'down'}: it averages {now}, and used to average {before}."
    )


def _shift_ended(watch: "Watch", name: Any) -> str:
    return _settled(f"Sensor {name}", watch.checks.sensors[watch.column(name)]["learned"] <= 1)


def _rise_ended(subject: str, share: "Share") -> str:
    return _settled(subject, share.seen == 0)


def _settled(subject: str, accepted: bool) -> str:
    return f"{subject} kept its new level, which now counts as usual." if accepted else f"{subject} is back to normal."


def _purity_unreachable(watch: "Watch", name: Any) -> str:
    target, best = watch.bins[name]["target"], watch.bins[name]["best"]
    digits = max(1, math.ceil(-math.log10(1 - target) - 1e-9) - 1)
    return (
        f"Bin {name} cannot be held at {100 * target:.10g} % purity, so its items go to the fallback. The best that "
        f"the labels so far support is about {math.floor(best * 10 ** (digits + 2)) / 10**digits:.10g} %."
    )


KINDS = {
    "accuracy_fell": AlarmKind(
        "Accuracy fell",
        lambda watch: _line_if(watch.checks.errors.risen),
        _accuracy_fell,
        lambda watch, _: _rise_ended("Accuracy", watch.checks.errors),
    ),
    "sensor_shifted": AlarmKind(
        "Sensor shifted", lambda watch: _sensors_that_are(watch, "shifted"), _shifted, _shift_ended
    ),
    "sensor_stuck": AlarmKind(
        "Sensor stuck",
        lambda watch: _sensors_that_are(watch, "stuck"),
        _stuck,
        lambda _, name: f"Sensor {name} moves again.",
    ),
    "sensor_missing": AlarmKind(
        "Sensor missing",
        lambda watch: _sensors_that_are(watch, "missing"),
        _missing,
        lambda _, name: f"Sensor {name} is back.",
    ),
    "foreign_rose": AlarmKind(
        "Foreign objects rose",
        lambda watch: _line_if(watch.checks.foreign.risen),
        _foreign_rose,
        lambda watch, _: _rise_ended("The share of foreign objects", watch.checks.foreign),
    ),
    "purity_unreachable": AlarmKind(
        "Purity out of reach",
        lambda watch: [name for name, held in watch.bins.items() if held["unreachable"]],
        _purity_unreachable,
        lambda _, name: f"Bin {name} takes items again.",
    ),
    "labels_stopped": AlarmKind(
        "Labels stopped",
        lambda watch: _line_if(watch.checks.labelling.stopped),
        lambda watch, _: f"Labels stopped: none came during the last {watch.checks.labelling.run:,.0f} readings.",
        lambda *_: "Labels are coming again.",
    ),
    "labels_doubted": AlarmKind(  # The line's `Teacher` raises and clears this one.
        "Labels doubted",
        _labels_doubted,
        lambda *_: "",
        lambda *_: "",
    ),
    "labels_late": AlarmKind(
        "Labels too late",
        lambda watch: _line_if(watch.checks.labelling.late),
        lambda *_: "Labels come too late to be used: their readings had already left the memory for waiting readings.",
        lambda *_: "Labels come in time again.",
    ),
}
