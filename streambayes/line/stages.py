"""A model and its line's stages. `Line` and `Playback` both run their steps here."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from streambayes.line import loop, teaching, unlabelled
from streambayes.line.deciding import asking, purity
from streambayes.line.deciding.policy import Policy
from streambayes.line.health import checks
from streambayes.line.health.watch import Watch
from streambayes.line.intake import limits
from streambayes.line.intake.encoder import Intake
from streambayes.line.intake.growth import Growth
from streambayes.line.intake.memory import Memory
from streambayes.line.intake.values import Label, label_text
from streambayes.line.predictions import NO_BUDGET, UNCOUNTED, Predictions, outcomes_of
from streambayes.line.rows import RowLayout, Schema
from streambayes.line.scoring import history, strata
from streambayes.line.settings import LineSettings
from streambayes.line.teacher import Names, Teacher
from streambayes.models.columns import Cell
from streambayes.models.steps import ROW

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

_FIRST_READINGS = 64
"""Well below the labels that a doubt needs, and the readings before the first checkpoint."""


def _proba_size(labels: Sequence[Any]) -> int:
    return sum(len(str(label)) + 25 for label in labels)


class Stages:
    def __init__(
        self, model: BayesClassifier, settings: LineSettings, memory: Memory, state: Mapping[str, Any] | None = None
    ) -> None:
        """`state` is what `state()` gave, under any settings. The memory is not yet claimed.

        With a blank model and no state, the arrays are made only by `follow_model`, once their sizes are known.
        """
        self.model, self.settings = model, settings
        self._labels, self._features = model.labels, model.columns.names  # The model only ever adds to these.
        self.proba_size = _proba_size(model.labels)
        self.growth = Growth(model, memory, settings.window)
        self.policy = Policy(settings, state["actions"] if state else ())
        self._state = loop.LineState()
        self.board, self.purity = self._state.board, self._state.purity
        self.intake = Intake(model, settings, self._state.checks)
        self.watch = Watch(self._state.checks, self.board, model, settings)
        self.teacher = Teacher(model, self._state.teaching, self.watch)
        self.layout = RowLayout(model, [Schema(*map(list, names)) for names in state["schemas"]] if state else [])
        self._asking = bool(state and state["asking"])  # It stays on, since the estimates rest on who was asked.
        if state:
            self._holding = bool(state["holding"])
            self._resize(len(state["actions"]))
            self._state.restore(state["stages"])
            self.watch.restore(state["alarms"])
            if not 0 <= self._state.link.idle < 2**62:
                raise ValueError("the line's count of readings since a label is out of range")
        self._asking |= settings.label_budget is not None
        self._holding = bool(settings.min_purity)
        self._state.asker.budget = settings.label_budget or 0.0
        self._linked = 0, 0, 0
        self._fitted: RowLayout | None = None
        self.classes: list[Label] = []
        self.actions: list[Label] = []
        if state or self._labels or self._features:
            self._start(state)

    def _start(self, state: Mapping[str, Any] | None) -> None:
        self._fit_to_model()
        if state:
            self.watch.settle_purity()
            if self._holding and not state["holding"]:
                self.purity.pool_evidence()
        elif counts := self.model.counts:
            self.board.start_from([counts.get(label, 0.0) for label in self.classes])
        self.teacher.restore(state and state["teacher"])
        self.watch.repairer.start()
        self.check_settings()

    def state(self) -> dict[str, Any]:
        """All but the model."""
        return {
            "actions": self.actions.copy(),
            "asking": self._asking,
            "holding": self._holding,
            "schemas": [list(map(list, schema)) for schema in self.layout.schemas],
            "stages": self._state.state(),
            "alarms": self.watch.log.state(),
            "teacher": self.teacher.state(),
        }

    def grow(self, cells: Sequence[Cell], labels: Sequence[Label]) -> None:
        """Make room for what is new, or raise `InputError` with nothing changed."""
        self.register(cells, labels)
        self.follow_model()

    def register(self, cells: Sequence[Cell], labels: Sequence[Label]) -> None:
        """The part of `grow` that must keep its place among other lines' readings. `follow_model` does the rest."""
        self.growth.add(cells, labels)
        self.growth.claim()
        self.teacher.fit_checkpoints()
        self.follow_layout()

    def is_untouched(self, queued: int) -> bool:
        """Whether nothing has been run or learned, and so many readings are too few for a checkpoint or a doubt.

        Nothing that they leave behind then shows whether a later class was already registered.
        """
        return queued < _FIRST_READINGS and not (self.board.totals.readings or self._state.teaching.contradictions.seen)

    def follow_model(self) -> None:
        """Take in the features and classes that the model has gained."""
        self.follow_layout()
        if self._fitted is None:
            self._start(None)
        elif self._fitted is not self.layout:
            self._fit_to_model()

    def follow_layout(self) -> None:
        """The part of `follow_model` that is enough for queueing rows."""
        _, values, classes, _ = self.layout.shape
        if len(self._labels) != classes or len(self._features) != values:
            self.intake.refresh()
            self.layout = RowLayout(self.model, self.layout.schemas)
            self.proba_size = _proba_size(self._labels)

    def _fit_to_model(self) -> None:
        self._fitted = self.layout
        self.classes = list(self._labels)  # Answers share these two lists, so they are replaced, never changed.
        self.policy.add_classes(self.classes)
        self.actions = list(self.policy.actions)
        self._resize(len(self.actions))
        link = self._state.link
        _, link.values, link.classes, link.memos = self.layout.shape
        self.intake.write_to(self._state.bounds)
        self.policy.write_to(self._state.rules)
        self.board.strata.owners[1:] = self._state.rules.owners
        self.purity.hold(self.policy.targets())
        self.watch.bins = dict(zip(map(label_text, self.actions), self.purity.bins, strict=False))
        self.watch.add_features()

    def _resize(self, actions: int) -> None:
        shape = self.layout.shape
        sizes = {"columns": shape.values, "classes": shape.classes, "actions": actions, "one": 1, "step": 3}
        sizes |= {"window": self.settings.window, "offered": self.policy.offered}
        sizes |= unlabelled.sizes(shape.values, bool(self.model.memo_views))
        sizes |= strata.sizes(actions, self._asking) | asking.sizes(self._asking) | purity.sizes(actions, self._holding)
        sizes |= history.SIZES | teaching.SIZES | checks.sizes(shape.classes) | {"views": len(self.model.memo_views)}
        self._state.resize(sizes)

    def run(self, steps: np.ndarray, rows: np.ndarray, names: Names = lambda _: None) -> None:
        """Predict, decide, score, learn and check. The rows have the current layout."""
        state, step = self._state, 0
        with self.model.lock:
            while step < len(steps):
                if (addresses := self.model.addresses()) != self._linked:
                    state.link.entry, state.link.engine, state.link.result = self._linked = addresses
                step = loop.run.unchecked(state.address, steps, rows, step)
                if state.teaching.attention or state.checks.changed:
                    self._attend(rows, steps[step - 1, ROW], names)

    def _attend(self, rows: np.ndarray, row: int, names: Names) -> None:
        """Does what the loop has left to Python."""
        teaching, checks = self._state.teaching, self._state.checks
        stopped = teaching.calls or checks.changed
        if teaching.attention:
            self.teacher.attend(rows, row, self.layout.results, names)
        if checks.changed:
            self.watch.update(may_adopt=not teaching.frozen)
            teaching.revision += self.watch.repairer.adopted
        if stopped:
            self.check_settings()

    def check_settings(self) -> None:
        """Raises or clears the alarms about settings that name other classes than the line has."""
        misfits = self.misfits()
        if self.board.totals.readings < purity.NAMES_CHECKED_EVERY:  # A class may be yet to come.
            misfits["min_purity"] = None
        for setting, message in misfits.items():
            self.watch.note_misfit(setting, message)

    def misfits(self) -> dict[str, str | None]:
        learned = self._state.teaching.contradictions.learned
        return {"costs": self.policy.misfit_of_costs(learned), "min_purity": self.policy.misfit_of_purity(learned)}

    @property
    def idle(self) -> int:
        """Readings since the latest label."""
        return self._state.link.idle

    def forget_idleness(self) -> None:
        """For a model that has just taken another's place."""
        self._state.link.idle = 0

    def predictions(self, results: np.ndarray) -> Predictions:
        return Predictions(results, self.classes, self.actions, self.watch.repairer.left_out)

    def check_waiting(self, records: Iterable[bytearray]) -> None:
        """Refuse restored readings whose codes would lead a kernel outside its arrays."""
        columns = self.model.columns
        for rows in self.layout.tables(records):
            values, outcomes = rows[:, : self.layout.shape.values], outcomes_of(rows[:, self.layout.results])
            prediction, known, decision = outcomes["prediction"], outcomes["known"], outcomes["decision"]
            sound = (
                not (np.abs(values) > limits.LARGEST_NUMBER).any()
                and ((prediction >= -1) & (prediction < known) & (known >= 0) & (known <= len(self.classes))).all()
                and ((decision >= -1) & (decision < len(self.actions))).all()
                and ((outcomes["label"] >= -1) & (outcomes["label"] < len(self.classes))).all()
                and np.isin(outcomes["ask"], range(UNCOUNTED, NO_BUDGET + len(self.board.strata.counts))).all()
            )
            for column in columns.texts.values():
                codes = values[~np.isnan(values[:, column]), column]
                sound = sound and np.isin(codes, list(columns.codes[column].values())).all()
            if not sound:
                raise ValueError("a waiting reading holds a value, class or action that its line lacks")
