"""The labels that are held back while they contradict the model, and the alarm that names them."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from streambayes.line.health.labels.contradictions import LEAST_RATE

LASTING = 200
"""In labels. A burst that lasts so long may be a new meaning."""
_HELD = 3 * LASTING
_RELIEVED = 8.0
"""In nats: the evidence that labels agree with the model again."""
_ODD = 0.05
_NAMED = 8


class Held(NamedTuple):
    serial: int
    label: int
    name: str
    """The reading's id, or else "#" and its number on the line."""
    contradicts: bool
    rarity: float
    values: np.ndarray


def are_odd(labels: Sequence[Held]) -> bool:
    """Whether most of the readings are. In a lab's mistake they are not."""
    return 2 * sum(label.rarity < _ODD for label in labels) > len(labels)


class Doubt:
    """One burst. The labels after its last contradiction are not counted, since they may be right."""

    def __init__(self, suspects: Sequence[Held]) -> None:
        self.held: deque[Held] = deque(suspects, _HELD)
        self.first, self.last = suspects[0].name, suspects[-1].name
        self.labels, self.contradictions = suspects[-1].serial - suspects[0].serial + 1, len(suspects)
        """Up to the last label that belongs to the burst."""
        self.since = self.since_contradictions = 0
        """The labels after that."""
        self.began = suspects[-1].serial
        """Up to this serial, only the labels that contradict are held."""
        self.relief = 0.0
        self.review_at = LASTING

    def add(self, label: Held, usual: float) -> int:
        """Weighs one more label by a CUSUM, and returns how many labels this adds to the burst."""
        self.held.append(label)
        self.since, self.since_contradictions = self.since + 1, self.since_contradictions + label.contradicts
        usual = min(max(usual, LEAST_RATE), 0.5)
        burst = min(max(0.7 * self.contradictions / (self.labels + 4), usual + 0.08), 0.9)
        self.relief += math.log(usual / burst if label.contradicts else (1 - usual) / (1 - burst))
        if self.relief > 0:
            return 0
        added, self.last = self.since, label.name
        self.labels, self.contradictions = self.labels + added, self.contradictions + self.since_contradictions
        self.relief, self.since, self.since_contradictions = 0.0, 0, 0
        return added

    @property
    def is_over(self) -> bool:
        return self.relief >= _RELIEVED

    def review_is_due(self) -> bool:
        """True at `LASTING` labels, and from then on ever more seldom."""
        if due := self.labels >= self.review_at:
            self.review_at = self.labels + min(self.labels // 4, _HELD)
        return due

    def remove(self, serial: int) -> None:
        """Drops a label that was corrected."""
        self.held = deque((label for label in self.held if label.serial != serial), _HELD)

    def raised(self) -> str:
        names = ", ".join(label.name for label in list(self.held)[:_NAMED])
        return (
            f"Labels contradict the model although the readings look as usual: those of {names}. They and the next"
            " ones are not learned. Check the lab's sheet for slipped rows, swapped codes or a stuck key."
        )

    def cleared(self, outcome: str) -> str:
        return f"{self.labels:,} labels were doubted, from that of {self.first} to that of {self.last}. {outcome}"

    def state(self) -> dict[str, Any]:
        return vars(self) | {"held": [list(label) for label in self.held]}

    @classmethod
    def restore(cls, state: Mapping[str, Any], columns: int, classes: int) -> Self:
        doubt = cls([Held(0, 0, "", True, 1.0, np.zeros(0))])
        for name, first in vars(doubt).items():
            setattr(doubt, name, type(first)(state[name]))
        doubt.held = deque(map(Held._make, state["held"]), _HELD)
        if not all(label.label in range(classes) and len(label.values) <= columns for label in doubt.held):
            raise ValueError("a doubted label does not fit its model")
        return doubt
