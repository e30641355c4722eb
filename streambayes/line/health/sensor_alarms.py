"""When the alarms about sensors hold, and what they say: what is wrong, what was done, and what that costs."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from streambayes.line.health import set_aside
from streambayes.line.health.faults.diagnosis import MOST_LEFT_OUT
from streambayes.line.health.repairs import DEAD, SHIFTED, STUCK, TRIAL_LABELS
from streambayes.line.health.tally import BLOCK, OVERALL
from streambayes.line.health.wording import apart, listed, percent

if TYPE_CHECKING:
    from streambayes.line.health.watch import Watch


def faulty(watch: Watch, fault: int) -> Iterator[Any]:
    """The sensors that are left out for this fault, or that show it and are left out for no other."""
    sensors, faults = watch.checks.sensors, watch.checks.repairs.columns["fault"]
    flags = {DEAD: sensors["missing"], SHIFTED: sensors["shifted"], STUCK: sensors["stuck"] > sensors["excused"]}
    shown = (flags[fault] > 0) & ((faults == 0) | (fault == DEAD)) if fault in flags else False
    if fault == SHIFTED:
        shown = shown & np.isnan(watch.checks.repairs.columns["code"])  # An error code moves the level too.
    if fault == SHIFTED and 0 < len(corrected := watch.repairer.corrected) <= MOST_LEFT_OUT:
        shown = shown | np.isin(range(len(faults)), corrected) & (not watch.repairer.was_announced())
    for column in np.flatnonzero(
        ((faults == fault) | (watch.checks.repairs.columns["borne"] == fault) | shown) & (sensors["aside"] == 0)
    ).tolist():
        name = watch.columns.names[column]
        if watch.columns.in_use(name) == column and name not in watch.settings.ignore:
            yield name


def missing(watch: Watch, name: Any) -> str:
    column = watch.columns.in_use(name)
    if watch.checks.gaps[column]["dead"]:
        seen = f"it has had no usable value for {watch.checks.gaps[column]['run']:,.0f} readings"
    elif watch.checks.sensors[column]["stuck"] and watch.columns.categorical[column]:
        seen = "it keeps giving a category that was never learned"
    else:
        seen = f"it had a value in {len(watch.latest(name))} of the last {BLOCK} readings"
    return f"Sensor {name} went missing: {seen}.{_measures(watch, name)}"


def stuck(watch: Watch, name: Any) -> str:
    sensor = watch.checks.sensors[watch.columns.in_use(name)]
    seen = f"it has read {sensor['previous']:.6g} for {sensor['run'] + 1:,.0f} readings in a row"
    return f"Sensor {name} is stuck: {seen}.{_measures(watch, name)}"


def shifted(watch: Watch, name: Any) -> str:
    column, present = watch.columns.in_use(name), np.sort(watch.latest(name))
    levels = watch.checks.usual[column, OVERALL]
    trimmed = present[len(present) // 50 : len(present) - len(present) // 50]
    level = trimmed.mean() if len(trimmed) else watch.checks.sensors[column]["previous"]
    usual = levels["mean"] if watch.checks.sensors[column]["learned"] >= 3 else watch.learned_level(column)
    now, before = apart(level, usual)
    seen = f"{'up' if level > usual else 'down'}: it averages {now}, and used to average {before}"
    return f"Sensor {name} shifted {seen}.{_measures(watch, name)}"


def noisy(watch: Watch, name: Any) -> str:
    return f"Sensor {name} is noisy: its values no longer agree with the other sensors.{_measures(watch, name)}"


def erring(watch: Watch) -> list[Any]:
    names = (watch.columns.names[column] for column in np.flatnonzero(watch.checks.repairs.columns["erring"]))
    return [name for name in names if name not in watch.settings.ignore]


def error_code(watch: Watch, name: Any) -> str:
    code = watch.checks.repairs.columns[watch.columns.numbers[name]]["code"]
    return f"Sensor {name} sometimes reads {code:.15g}, which looks like an error code. That value counts as missing."


def recovered(watch: Watch, name: Any, usual_words: str) -> str:
    column = watch.columns.in_use(name)
    sensor = watch.checks.sensors[column]
    if sensor["aside"]:
        return f"The feature {name} is now set aside."
    if watch.checks.repairs.columns[column]["fault"]:
        return f"Sensor {name} is still left out, for another fault."
    if column in watch.repairer.corrected:
        return f"Sensor {name} is used again, with a correction."
    if sensor["accepted"]:
        return f"Sensor {name} kept its new level. The labels show that sorting is right, so that now counts as usual."
    return f"Sensor {name} {usual_words}."


def corrected(watch: Watch, _: None) -> str:
    repairer, checks = watch.repairer, watch.checks
    columns, (gains, offsets) = repairer.corrected, repairer.correction
    levels, spreads = checks.usual["mean"][:, OVERALL], np.maximum(checks.sensors["spread"], 1e-150)
    moves = abs((gains - 1) * levels + offsets) / spreads
    names = [watch.columns.names[column] for column in sorted(columns, key=lambda each: -moves[each])]
    subject = (
        f"Sensor {names[0]} has shifted, and is"
        if len(names) == 1
        else f"{len(names)} sensors have shifted together, and are"
    )
    most = "" if len(names) == 1 else f" Those that moved most: {listed(names)}."
    return f"{subject} corrected.{most} Expected accuracy: {percent(checks.repairs.expected)}."


def correction_ended(watch: Watch, _: None) -> str:
    if watch.repairer.adopted and watch.checks.repairs.tried < TRIAL_LABELS:
        return "The correction has held since the recalibration, and the model has adopted it."
    if watch.repairer.adopted:
        return "The labels confirm the correction, and the model has adopted it."
    if watch.checks.repairs.refuted:
        return "The labels contradict the correction, so it is withdrawn."
    return "The correction no longer fits the readings, so it has ended."


def features_set_aside(watch: Watch) -> list[Any]:
    names = (watch.columns.names[column] for column in np.flatnonzero(watch.checks.sensors["aside"]))
    return [name for name in names if name not in watch.settings.ignore]


def feature_set_aside(watch: Watch, name: Any) -> str:
    kind = set_aside.KINDS[max(watch.checks.sensors["aside"][watch.columns.of(name)])]
    return f"The feature {name} looks like {kind}, so it is set aside. Name it in `keep` to use it, or in `ignore`."


def class_lost(watch: Watch, _: None) -> str:
    sensors, lost = listed(watch.repairer.left_out[watch.checks.repairs.left_out]), listed(watch.repairer.lost)
    return f"Without {sensors}, {lost} cannot be told from the other classes. {_fallback(watch)}"


def _measures(watch: Watch, name: Any) -> str:
    repairs, column = watch.checks.repairs, watch.columns.in_use(name)
    if repairs.columns[column]["borne"]:
        return " It is still used, since sorting would be worse without it."
    if not repairs.columns[column]["fault"]:
        return " It is corrected." if column in watch.repairer.corrected else ""
    done = (
        " It is left out."
        if repairs.columns[column]["fault"] in (STUCK, DEAD)
        else " It is left out until it agrees again."
    )
    if repairs.expected_before:
        done += f" Expected accuracy: {percent(repairs.expected)}, against {percent(repairs.expected_before)} before."
    if lost := watch.repairer.lost:
        done += f" Now {listed(lost)} cannot be told from the other classes. {_fallback(watch)}"
    return done


def _fallback(watch: Watch) -> str:
    if watch.settings.fallback is None:
        return "Set a fallback to keep such items out of the other bins."
    return f"Every item goes to the fallback, {watch.settings.fallback}."
