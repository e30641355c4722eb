"""One record for each kind of alarm: when it holds, and what it says when it is raised and when it clears."""

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from streambayes.line.health import sensor_alarms
from streambayes.line.health.repairs import DEAD, NOISY, SHIFTED, STUCK
from streambayes.line.health.wording import percent

if TYPE_CHECKING:
    from streambayes.line.health.checks import Checks
    from streambayes.line.health.detectors import Share
    from streambayes.line.health.watch import Watch


class AlarmKind(NamedTuple):
    """A subject is a feature's or a bin's name, or `None` for the whole line."""

    title: str
    subjects: Callable[[Watch], Iterable[Any]]
    """Those for which the alarm holds now."""
    raised: Callable[[Watch, Any], str]
    cleared: Callable[[Watch, Any], str]


class Worsening(NamedTuple):
    """For an alarm about a share that can rise further after it was acknowledged."""

    shares: Callable[[Checks], tuple[Share, Share]]
    """The share against its usual level, and against the level that was acknowledged."""
    message: Callable[[Share, Share], str]


def _line_if(holds: int) -> list[None]:
    return [None] if holds else []


def _labels_doubted(watch: Watch) -> list[None]:
    return _line_if(("labels_doubted", None) in watch.log.active)


def _accuracy_fell(watch: Watch, _: None) -> str:
    errors = watch.checks.errors
    return f"Accuracy fell from {percent(1 - errors.usual)} to about {percent(1 - errors.latest)}."


def _guessing(watch: Watch, _: None) -> str:
    skill = watch.skill
    return (
        f"The predictions are no better than guessing: {percent(skill.accuracy)} of the last {skill.count:,} were "
        f"right, and chance gives {percent(skill.chance)}. Check the sensors, and the ids on the labels."
    )


def _foreign_rose(watch: Watch, _: None) -> str:
    foreign = watch.checks.foreign
    return f"Foreign objects rose from {percent(foreign.usual)} to about {percent(foreign.latest)} of the readings."


def _of_sensors(title: str, fault: int, raised: Callable[[Watch, Any], str], cleared: str) -> AlarmKind:
    return AlarmKind(
        title,
        lambda watch: sensor_alarms.faulty(watch, fault),
        raised,
        lambda watch, name: sensor_alarms.recovered(watch, name, cleared),
    )


def _purity_unreachable(watch: Watch, name: Any) -> str:
    target, best = watch.bins[name]["target"], watch.bins[name]["best"]
    digits = max(1, math.ceil(-math.log10(1 - target) - 1e-9) - 1)
    message = f"Bin {name} cannot be held at {_target(watch, name)} purity, so its items go to the fallback."
    if best >= target:
        return f"{message} The model is less sure of them than it was."
    shown = math.floor(best * 10 ** (digits + 2)) / 10**digits
    return f"{message} The best that the labels so far support is about {shown:.10g} %."


def _purity_unproven(watch: Watch, name: Any) -> str:
    held = watch.bins[name]
    return (
        f"Bin {name} may be below {_target(watch, name)} purity: {held['tested']:,} of its {held['sent']:,} "
        "items have labels, which is too few to tell. Have more of them tested."
    )


def _target(watch: Watch, name: Any) -> str:
    return f"{100 * watch.bins[name]['target']:.10g} %"


def _bins_with(flag: str) -> Callable[[Watch], list[str]]:
    return lambda watch: [name for name, held in watch.bins.items() if held[flag]]


KINDS = {
    "accuracy_fell": AlarmKind(
        "Accuracy fell",
        lambda watch: _line_if(watch.checks.errors.risen),
        _accuracy_fell,
        lambda *_: "Accuracy is back to normal.",
    ),
    "no_better_than_guessing": AlarmKind(
        "No better than guessing",
        lambda watch: _line_if(watch.skill.guessing),
        _guessing,
        lambda *_: "The predictions are clearly better than guessing.",
    ),
    "sensor_shifted": _of_sensors("Sensor shifted", SHIFTED, sensor_alarms.shifted, "is back to normal"),
    "sensor_stuck": _of_sensors("Sensor stuck", STUCK, sensor_alarms.stuck, "moves again"),
    "sensor_missing": _of_sensors("Sensor missing", DEAD, sensor_alarms.missing, "is back"),
    "sensor_noisy": _of_sensors("Sensor noisy", NOISY, sensor_alarms.noisy, "agrees with the others again"),
    "sensor_error_code": AlarmKind(
        "Sensor gives an error code",
        sensor_alarms.erring,
        sensor_alarms.error_code,
        lambda watch, name: sensor_alarms.recovered(watch, name, "has stopped giving its error code"),
    ),
    "shift_corrected": AlarmKind(
        "Shift corrected",
        lambda watch: _line_if(len(watch.repairer.corrected)),
        sensor_alarms.corrected,
        sensor_alarms.correction_ended,
    ),
    "class_lost": AlarmKind(
        "Class cannot be told",
        lambda watch: _line_if(watch.checks.repairs.blind),
        sensor_alarms.class_lost,
        lambda *_: "Every class can be told again.",
    ),
    "feature_set_aside": AlarmKind(
        "Feature set aside",
        sensor_alarms.features_set_aside,
        sensor_alarms.feature_set_aside,
        lambda _, name: f"The feature {name} is used again.",
    ),
    "foreign_rose": AlarmKind(
        "Foreign objects rose",
        lambda watch: _line_if(watch.checks.foreign.risen),
        _foreign_rose,
        lambda *_: "The share of foreign objects is back to normal.",
    ),
    "purity_unreachable": AlarmKind(
        "Purity out of reach",
        _bins_with("unreachable"),
        _purity_unreachable,
        lambda _, name: f"Bin {name} takes items again.",
    ),
    "purity_low": AlarmKind(
        "Purity below target",
        _bins_with("impure"),
        lambda watch, name: f"The latest labels show that bin {name} is below {_target(watch, name)} purity.",
        lambda _, name: f"Bin {name} no longer takes too many strays.",
    ),
    "purity_unproven": AlarmKind(
        "Purity not checked",
        _bins_with("unproven"),
        _purity_unproven,
        lambda _, name: f"Bin {name} has had enough labels for a first check.",
    ),
    "settings_misfit": AlarmKind(  # `Watch.note_misfit` raises and clears this one. Its subject is a setting.
        "Settings do not fit",
        lambda watch: [setting for kind, setting in watch.log.active if kind == "settings_misfit"],
        lambda *_: "",
        lambda *_: "",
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

WORSE = {
    "accuracy_fell": Worsening(
        lambda checks: (checks.errors, checks.errors_since),
        lambda share, since: (
            f"Accuracy fell further, from {percent(1 - share.usual)} to about {percent(1 - since.latest)}."
        ),
    ),
    "foreign_rose": Worsening(
        lambda checks: (checks.foreign, checks.foreign_since),
        lambda share, since: (
            f"Foreign objects rose further, from {percent(share.usual)} to about {percent(since.latest)}."
        ),
    ),
}
