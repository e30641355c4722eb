"""A simulated stream for each feature of a line, as a table and as messages."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import simulated
from streambayes import Line, LineSettings
from streambayes.line.playback import Playback
from streambayes.line.readings import Coded, Readings

CLASSES = [f"c{code}" for code in range(7)]
COSTS = {true: {**{other: 10 * (other != true) for other in CLASSES}, "reject": 3} for true in CLASSES}

Change = Callable[[np.ndarray, np.ndarray], None]
"""Changes the readings and their labels in place. The label -1 means none."""


class Scenario(NamedTuple):
    settings: dict[str, Any] = {}  # noqa: RUF012
    change: Change | None = None
    alarm: str | None = None
    """One that shows that the line has done the work."""
    features: int = 16
    corrected: float = 0.0
    """The share of the labels that come wrong, and are corrected 100 readings later. A table cannot hold these."""

    def flags(self) -> list[str]:
        texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in self.settings.items()}
        return [f"--{name.replace('_', '-')}={text}" for name, text in texts.items()]

    def line(self) -> Line:
        return Line(settings=LineSettings(**self.settings))

    def stream(self, rows: int) -> Stream:
        """The sensors of all classes share most of their noise, so that they can check each other."""
        numbers, labels = simulated(rows, 16, len(CLASSES))
        random = np.random.default_rng(1)
        if self.features > 16:
            peaks = np.exp(-((np.linspace(0, 15, self.features) - np.arange(16)[:, None]) ** 2))
            numbers = numbers @ peaks + random.normal(0, 0.05, (rows, self.features))
        else:
            numbers += 0.6 * random.normal(size=(len(CLASSES), 16))[labels] + 2 * random.normal(size=(rows, 1))
        numbers += 20
        if self.change:
            self.change(numbers, labels)
        return Stream(self, [f"f{column}" for column in range(self.features)], numbers.round(4), labels)


class Stream(NamedTuple):
    scenario: Scenario
    names: list[str]
    numbers: np.ndarray
    labels: np.ndarray

    def messages(self, for_peer: bool = False) -> Iterator[dict[str, Any]]:
        """Under a budget, a label follows each reading that the line asks about. A peer gets no corrections."""
        labels, budget = self.labels.tolist(), "label_budget" in self.scenario.settings
        asked = self._asked() if budget else []
        wrong = (np.random.default_rng(2).random(len(labels)) < self.scenario.corrected).tolist()
        for row, values in enumerate(self.numbers.tolist()):
            reading = {"id": row, "x": dict(zip(self.names, values, strict=True))}
            label = {"y": CLASSES[labels[row] - wrong[row]]} if labels[row] >= 0 else {}
            yield reading if budget else reading | label
            if budget and asked[row]:
                yield {"id": row} | label
            if row >= 100 and wrong[row - 100] and not for_peer:
                yield {"id": row - 100, "y": CLASSES[labels[row - 100]]}

    def _asked(self) -> list[bool]:
        readings = Readings(self.names, self.numbers, {}, Coded(self.labels, CLASSES))
        return list(Playback(self.scenario.line()).push(readings).ask)


def _sensor_sticks(numbers: np.ndarray, _: np.ndarray) -> None:
    numbers[len(numbers) // 2 :, 3] = 20.0


def _sensor_shifts(numbers: np.ndarray, labels: np.ndarray) -> None:
    numbers[len(numbers) // 2 :, 3] += 6
    labels[len(numbers) // 2 :] = -1


def _lamp_dims(numbers: np.ndarray, labels: np.ndarray) -> None:
    """With no labels the correction is never adopted, so the line goes on checking it."""
    numbers[len(numbers) // 2 :] *= 0.6
    labels[len(numbers) // 2 :] = -1


def _sheets_slip(_: np.ndarray, labels: np.ndarray) -> None:
    for start in range(1000, len(labels) - 100, 2000):
        labels[start : start + 100] = np.roll(labels[start : start + 100], 1)


def _few_labels(_: np.ndarray, labels: np.ndarray) -> None:
    labels[np.random.default_rng(3).random(len(labels)) >= 0.02] = -1


SCENARIOS = {
    "plain": Scenario(),
    "min_purity": Scenario({"min_purity": 0.95, "fallback": "reject"}),
    "label_budget": Scenario({"label_budget": 0.02}),
    "costs": Scenario({"costs": COSTS}),
    "stuck sensor": Scenario(change=_sensor_sticks, alarm="sensor_stuck"),
    "shifted sensor": Scenario(change=_sensor_shifts, alarm="sensor_shifted"),
    "shift correction": Scenario(change=_lamp_dims, alarm="shift_corrected"),
    "5 % doubted labels": Scenario(change=_sheets_slip, alarm="labels_doubted"),
    "2 % corrections": Scenario(corrected=0.02),
    "2 % of labels": Scenario(change=_few_labels),
    "spectra of 600": Scenario(features=600),
}
