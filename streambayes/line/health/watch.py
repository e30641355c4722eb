"""Keeps an eye on one line: its history, its latest readings and its alarms."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from streambayes.line.arrays import widened
from streambayes.line.health import detectors, sensors, watching
from streambayes.line.health.alarms import Alarm, AlarmLog, apart, percent
from streambayes.line.health.sensors import BLOCK, FIRST_CLASS, VALUES
from streambayes.line.health.watching import DONE, ERRORS, KEPT_FOREIGN, LABELLING, RECENT, STRANGERS, watch_steps
from streambayes.line.scoring import history
from streambayes.line.settings import LineSettings

_ARRAYS = ("totals", "tracks", "gauges", "recent", "sensors", "usual")
_SENSOR_FLAGS = {"sensor_missing": sensors.MISSING, "sensor_stuck": sensors.STUCK, "sensor_shifted": sensors.SHIFTED}
_LINE_FLAGS = {
    "accuracy_fell": (ERRORS, detectors.RISEN),
    "foreign_rose": (STRANGERS, detectors.RISEN),
    "labels_stopped": (LABELLING, watching.STOPPED),
    "labels_late": (LABELLING, watching.LATE),
}


class Watch:
    """Time is counted in readings, so the alarms are the same however the readings were batched or restored.

    The compiled loop sets and clears flags, and stops whenever one changes. This class puts the change into words.
    """

    def __init__(self) -> None:
        self._ignored: Collection[str] = ()
        self.log = AlarmLog()
        self._totals, self._tracks = history.new_history()
        self._gauges = np.zeros((watching.GAUGES, watching.GAUGE_FIELDS))
        self._recent = np.zeros((RECENT + KEPT_FOREIGN, VALUES))
        self._sensors = np.zeros((0, sensors.SENSOR_FIELDS))
        self._usual = np.zeros((0, FIRST_CLASS, sensors.USUAL_FIELDS))

    def configure(self, settings: LineSettings) -> None:
        """An ignored feature is not missed, and the foreign objects that the settings allow for are no rise."""
        self._ignored = settings.ignore
        self._gauges[STRANGERS, watching.EXPECTED] = settings.false_alarm_rate
        for kind, name in [key for key in self.log.active if key[1] in settings.ignore]:
            self.log.close(kind, name, self.totals["readings"], f"Sensor {name} is now ignored.")

    @property
    def totals(self) -> dict[str, int]:
        return dict(zip(history.TOTALS, self._totals.tolist(), strict=False))

    @property
    def alarms(self) -> list[Alarm]:
        """The active alarms and the last hundred to have ended."""
        return self.log.latest()

    def observe(self, steps: np.ndarray, values: np.ndarray, made: np.ndarray, columns: Any) -> None:
        """Takes the steps that the model has just run. `columns` is the model's."""
        if len(columns.names) != len(self._sensors):
            self._add_sensors(columns)
        while True:
            taken, slots = watch_steps.checked(
                steps, values, made, self._totals, self._tracks, self._gauges, self._recent, self._sensors, self._usual
            )
            if taken == DONE:
                return
            if slots:
                self._usual = widened(self._usual, len(self._usual), slots, sensors.USUAL_FIELDS)
            else:
                self._update_log(columns)
            steps = steps[taken:]

    def take_alarms(self) -> list[Alarm]:
        """What was raised or cleared since the last call."""
        taken, self.log.untaken = self.log.untaken, []
        return taken

    def view(self) -> dict[str, Any]:
        """The history, and the latest readings and foreign objects: a row each, in the model's columns."""
        count = min(int(self._totals[history.READINGS]), RECENT)
        ordinary = self._recent[:count][self._recent[:count, sensors.FLAGGED] == 0]
        foreign = self._recent[RECENT : RECENT + int(self._totals[history.FOREIGNERS])]
        return {
            "whole": history.track(self._totals, self._tracks, history.WHOLE),
            "latest": history.track(self._totals, self._tracks, history.LATEST),
            "readings": ordinary[:, VALUES:],
            "predictions": ordinary[:, sensors.SLOT].astype(int) - FIRST_CLASS,
            "foreign": foreign[:, VALUES:].copy(),
        }

    def state(self) -> dict[str, Any]:
        return {"log": self.log.state(), **{name: getattr(self, f"_{name}").copy() for name in _ARRAYS}}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Watch":
        watch = cls()
        watch.log = AlarmLog.restore(state["log"])
        width, slots, _ = np.shape(state["usual"])
        shapes = {
            "recent": (RECENT + KEPT_FOREIGN, VALUES + width),
            "sensors": (width, sensors.SENSOR_FIELDS),
            "usual": (width, max(slots, FIRST_CLASS), sensors.USUAL_FIELDS),
        }
        for name in _ARRAYS:
            new = getattr(watch, f"_{name}")
            stored = np.array(state[name], new.dtype, order="C")
            if stored.shape != shapes.get(name, new.shape):
                raise ValueError(f"the watch's {name} have the shape {stored.shape}")
            setattr(watch, f"_{name}", stored)
        stored_slots = watch._recent[:, sensors.SLOT]
        counts_fit = watch._totals.min() >= 0 and watch._totals.max() < 2**55 and watch._totals[history.STRIDE] >= 1
        if not (counts_fit and np.all((stored_slots >= 0) & (stored_slots < slots))):
            raise ValueError("the watch's counts are out of range")
        return watch

    def _add_sensors(self, columns: Any) -> None:
        width = len(columns.names)
        if width < len(self._sensors):
            raise ValueError(f"the watch has {len(self._sensors)} sensors, but the model has {width}")
        self._recent = widened(self._recent, len(self._recent), VALUES + width, fill=np.nan)
        self._usual = widened(self._usual, width, *self._usual.shape[1:])
        self._sensors = widened(self._sensors, width, sensors.SENSOR_FIELDS)
        self._sensors[:, sensors.NUMERIC] = np.logical_not(columns.categorical)

    def _update_log(self, columns: Any) -> None:
        reading = int(self._totals[history.READINGS])
        flagged = dict(self._flagged(columns))
        for kind, feature in [key for key in self.log.active if key not in flagged]:
            self.log.close(kind, feature, reading, self._outcome(kind, feature, columns))
        for kind, feature in sorted(flagged.keys() - self.log.active.keys(), key=lambda key: (key[0], str(key[1]))):
            column = flagged[kind, feature]
            message = self._line_trouble(kind) if feature is None else self._sensor_trouble(kind, feature, column)
            self.log.open(kind, feature, reading, message)

    def _flagged(self, columns: Any) -> Iterator[tuple[tuple[str, str | None], int]]:
        for kind, place in _LINE_FLAGS.items():
            if self._gauges[place]:
                yield (kind, None), -1
        for kind, flag in _SENSOR_FLAGS.items():
            for column in self._sensors[:, flag].nonzero()[0].tolist():
                name = columns.names[column]
                numeric = columns.numbers.get(name, column)
                turned_numeric = numeric != column and self._sensors[numeric, sensors.BLOCKS] > 0
                if not turned_numeric and name not in self._ignored:
                    yield (kind, name), column

    def _line_trouble(self, kind: str) -> str:
        gauge = self._gauges[_LINE_FLAGS[kind][0]]
        latest, usual = gauge[detectors.LATEST], gauge[detectors.USUAL]
        if kind == "accuracy_fell":
            return f"Accuracy fell from {percent(1 - usual)} to about {percent(1 - latest)}."
        if kind == "foreign_rose":
            return f"Foreign objects rose from {percent(usual)} to about {percent(latest)} of the readings."
        if kind == "labels_stopped":
            return f"Labels stopped: none came during the last {gauge[detectors.RUN]:,.0f} readings."
        return "Labels come too late to be used: their readings had already left the memory for waiting readings."

    def _sensor_trouble(self, kind: str, name: str, column: int) -> str:
        sensor = self._sensors[column]
        start = (int(self._totals[history.READINGS]) - 1) % RECENT // BLOCK * BLOCK
        block = self._recent[start : start + BLOCK, VALUES + column]
        present = np.sort(block[~np.isnan(block)])
        if kind == "sensor_missing":
            return f"Sensor {name} went missing: it had a value in {len(present)} of the last {BLOCK} readings."
        if kind == "sensor_stuck":
            value, times = sensor[sensors.PREVIOUS], sensor[detectors.RUN] + 1
            return f"Sensor {name} is stuck: it has read {value:.6g} for {times:,.0f} readings in a row."
        usual = self._usual[column, sensors.OVERALL, sensors.MEAN]
        trimmed = present[len(present) // 50 : len(present) - len(present) // 50]
        level = trimmed.mean() if len(trimmed) else sensor[sensors.PREVIOUS]
        now, before = apart(level, usual)
        way = "up" if level > usual else "down"
        return f"Sensor {name} shifted {way}: it averages {now}, and used to average {before}."

    def _outcome(self, kind: str, feature: str | None, columns: Any) -> str:
        if kind == "sensor_shifted":
            return _settled(f"Sensor {feature}", self._sensors[columns.numbers[feature], sensors.LEARNED] <= 1)
        if kind in ("accuracy_fell", "foreign_rose"):
            subject = "Accuracy" if kind == "accuracy_fell" else "The share of foreign objects"
            return _settled(subject, self._gauges[_LINE_FLAGS[kind][0], detectors.SEEN] == 0)
        return {
            "sensor_missing": f"Sensor {feature} is back.",
            "sensor_stuck": f"Sensor {feature} moves again.",
            "labels_stopped": "Labels are coming again.",
            "labels_late": "Labels come in time again.",
        }[kind]


def _settled(subject: str, accepted: bool) -> str:
    return f"{subject} kept its new level, which now counts as usual." if accepted else f"{subject} is back to normal."
