"""What every source of readings shares: one model with its decisions, scores and watch, run on arrays of steps."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from streambayes.line.deciding.policy import Policy
from streambayes.line.health.watch import Watch
from streambayes.line.intake import limits
from streambayes.line.intake.encoder import Cell, Intake
from streambayes.line.intake.growth import Growth
from streambayes.line.intake.memory import Memory
from streambayes.line.intake.values import Label
from streambayes.line.scoring.scoreboard import Scoreboard
from streambayes.line.settings import LineSettings
from streambayes.line.steps import DECISION
from streambayes.line.waiting import records
from streambayes.line.waiting.records import Layout, Shape
from streambayes.models.kinds import restore_model
from streambayes.models.steps import HEAD, KNOWN, PREDICTION

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier


class Stages:
    def __init__(
        self,
        model: "BayesClassifier",
        settings: LineSettings,
        memory: Memory,
        watch: Watch,
        state: Mapping[str, Any] | None = None,
    ) -> None:
        """A core that has not yet claimed its memory. `state` is what `counts()` gave, under any settings."""
        self.model = model
        self.watch = watch
        self.intake = Intake(model, settings)
        self.growth = Growth(model, memory, settings.window, int(state["widenings"]) if state else 0)
        self.policy = Policy(settings, state["actions"] if state else ())
        self.idle = int(state["idle"]) if state else 0
        self.invalid_values = int(state["invalid_values"]) if state else 0
        self.board = (
            Scoreboard.restore(state["board"], settings.window, len(model.labels), len(state["actions"]))
            if state
            else Scoreboard(settings.window)
        )
        watch.configure(settings)
        self._cover()

    def grow(self, cells: Sequence[Cell], labels: Sequence[Label]) -> None:
        """Make room for what is new, or raise `InputError` with nothing changed."""
        self.growth.add(cells, labels)
        self.growth.claim()
        self.follow_model()

    def follow_model(self) -> bool:
        """Take in the features and classes that the model has gained, and say whether there were any."""
        if len(self.model.labels) == len(self.classes) and len(self.model.columns.names) == self.layout.shape.values:
            return False
        self.intake.refresh()
        self._cover()
        return True

    def _cover(self) -> None:
        self.classes = list(self.model.labels)  # Answers share these two lists, so they are replaced, never changed.
        self.proba_size = sum(len(str(label)) + 25 for label in self.classes)
        self.policy.cover(self.classes)
        self.actions = list(self.policy.actions)
        self.board.cover(len(self.classes), len(self.actions))
        self.layout = Layout(Shape(len(self.model.columns.names), HEAD + len(self.classes), self.model.memo_width))

    def run(self, steps: np.ndarray, values: np.ndarray, made: np.ndarray, memos: np.ndarray) -> None:
        """Predict, decide, score, learn and watch. The arrays have the layout's shape, and `values` is clean."""
        self.idle = self.model.run(steps, values, made, memos, self.idle)  # It checks the arrays' types for all.
        self.policy.decide(steps, made)
        self.board.record(steps, made)
        self.watch.observe(steps, values, made, self.model.columns)

    def counts(self) -> dict[str, Any]:
        """The state without the model and the watch."""
        return {
            "actions": self.actions.copy(),
            "idle": self.idle,
            "invalid_values": self.invalid_values,
            "widenings": self.growth.widenings,
            "board": self.board.state(),
        }

    def state(self) -> dict[str, Any]:
        return {"model": self.model.state(), "watch": self.watch.state(), **self.counts()}

    @classmethod
    def restore(cls, state: Mapping[str, Any], settings: LineSettings, memory: Memory) -> Self:
        if not 0 <= state["idle"] < 2**62:
            raise ValueError("the line's count of readings since a label is out of range")
        return cls(restore_model(state["model"]), settings, memory, Watch.restore(state["watch"]), state)

    def check_waiting(self, stored: Iterable[bytearray]) -> None:
        """Refuse restored readings whose codes would lead a kernel outside its arrays."""
        columns = self.model.columns
        for shape, values, made in records.tables(stored):
            if shape.made < HEAD or any(np.greater(shape, self.layout.shape)):
                raise ValueError("a waiting reading does not fit its model")
            prediction, known, decision = made[:, PREDICTION], made[:, KNOWN], made[:, DECISION]
            sound = (
                not (np.abs(values) > limits.LARGEST_NUMBER).any()
                and ((prediction >= -1) & (prediction < known) & (known >= 0) & (known <= shape.made - HEAD)).all()
                and ((decision >= np.where(prediction > -1, 0, -1)) & (decision < len(self.actions))).all()
            )
            for column in (column for column in columns.texts.values() if column < shape.values):
                codes = values[~np.isnan(values[:, column]), column]
                sound = sound and np.isin(codes, list(columns.codes[column].values())).all()
            if not sound:
                raise ValueError("a waiting reading holds a value, class or action that its line lacks")
