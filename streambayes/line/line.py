"""One sorting line: predict, decide, wait for the label, score, learn.

Invariants:

- The same readings and labels in the same order give the same predictions, scores, evictions and refusals, bit for
  bit, wherever `flush`, `state` and `restore` fall between them.
- A refused reading or label changes nothing, but for the count of labels whose id is unknown.
- A label is scored against the prediction that was made when its reading came, and is learned at most once. A second
  label of another class takes its place.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from streambayes.errors import InputError
from streambayes.line import replacing
from streambayes.line.checkpoints import Checkpoint, Checkpoints, Saved
from streambayes.line.health.recalibration import recalibrated
from streambayes.line.health.watch import Watch
from streambayes.line.intake.memory import Memory
from streambayes.line.intake.values import Label, shown
from streambayes.line.queue import Queue
from streambayes.line.scoring.estimates import belt_scores, recent_estimates
from streambayes.line.scoring.scores import scores_of
from streambayes.line.scoring.trade_off import trade_off
from streambayes.line.settings import LineSettings, ModelSettings
from streambayes.line.stages import Stages
from streambayes.line.submissions import Submissions
from streambayes.line.waiting.store import Waiting
from streambayes.migrations import FORMAT, is_absent, upgraded
from streambayes.models import revising
from streambayes.models.kinds import restore_model

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier


class Line(Submissions):
    """Test-then-train for one model, with labels that come at once, later by id, or never.

    Lines that are given the same `waiting` and `memory` share those budgets, and need different names. Once a model
    belongs to a line, teach it through the line.

    >>> from streambayes import GaussianBayes
    >>> line = Line(GaussianBayes())
    >>> for length, fish in [(1, "bass"), (2, "bass"), (11, "salmon"), (12, "salmon")]:
    ...     _ = line.classify({"length": length}, fish)
    >>> line.classify({"length": 11.5}, id="a17").decision
    'salmon'
    >>> line.label("a17", "salmon")
    >>> line.scores()["scored"]
    4
    """

    def __init__(
        self,
        model: BayesClassifier | None = None,
        settings: LineSettings | None = None,
        *,
        name: str = "default",
        waiting: Waiting | None = None,
        memory: Memory | None = None,
    ) -> None:
        model = ModelSettings().new_model() if model is None else model
        if not hasattr(model, "memo_width"):
            raise TypeError(
                f"a line takes AdaptiveBayes, GaussianBayes or CategoricalBayes, not {type(model).__name__}"
            )
        self._prepare(settings, name, waiting, memory)
        self._stages = Stages(model, self.settings, self._memory)
        self._stages.growth.check_start(name)
        self._claim()

    def _prepare(
        self, settings: LineSettings | None, name: str, waiting: Waiting | None, memory: Memory | None
    ) -> None:
        self.name = name
        self.settings = LineSettings() if settings is None else settings
        self._memory = Memory() if memory is None else memory
        self._alone = waiting is None
        self._waiting = Waiting() if waiting is None else waiting
        self._holder = "" if self._alone else name
        self._checkpoints = Checkpoints(self._memory, name)
        self._queue, self._results, self._submitted = Queue(), [], 0

    def _claim(self, borrow: bool = True) -> None:
        """Take the line's place in both budgets."""
        self._stages.growth.claim()
        self._stages.teacher.checkpoints = self._checkpoints
        if borrow:
            self._stages.teacher.fit_checkpoints()
        self._waiting.spare_asked(self._holder, self._is_asked if self.settings.label_budget else None)

    @property
    def model(self) -> BayesClassifier:
        return self.stages.model

    @property
    def watch(self) -> Watch:
        return self.stages.watch

    @property
    def proba_size(self) -> int:
        """About how many characters an answer's probabilities take. Nothing queued is run for this."""
        return self._stages.proba_size

    @property
    def fallback(self) -> Label | None:
        """The decision for a reading with no prediction."""
        return self._stages.policy.fallback

    @property
    def label_count(self) -> int:
        """`counts()["labels"]`, at a tenth of the cost."""
        self._run()
        return self._stages.board.totals.labels

    @property
    def answer_count(self) -> int:
        """The readings that were answered, and not only learned."""
        return int(self.stages.board.strata.decisions.sum())

    def counts(self) -> dict[str, int]:
        board = self.stages.board
        return {
            "rows": board.totals.readings,
            "scored": board.totals.scored,
            "labels": board.totals.labels,
            "foreign": board.totals.foreign,
            "invalid_values": board.invalid_values,
            "waiting": self._waiting.held(self._holder),
            "evicted": self._waiting.evicted[self._holder],
            "reused_ids": board.reused_ids,
            "unknown_labels": board.unknown_labels,
            "corrections": self._stages.teacher.corrections,
            "doubted_labels": self._stages.teacher.doubted_labels,
        }

    def scores(self) -> dict[str, Any]:
        """The counts and every score, ready for JSON. `recent` has the scores of the latest scored readings."""
        stages = self.stages
        names = stages.classes, stages.actions, stages.policy.table
        labelling = stages.watch.checks.labelling
        since_stop = labelling.run if labelling.stopped else 0
        return {
            **self.counts(),
            "features": [
                name for name in dict.fromkeys(stages.model.columns.names) if name not in stages.intake.ignored
            ],
            "classes": stages.classes.copy(),
            **scores_of(stages.board.overall(), *names),
            "sensors_alone_accuracy": stages.board.sensors_alone_accuracy(),
            **belt_scores(stages.board.strata, stages.actions, since_stop),
            "recent": scores_of(stages.board.recent(), *names)
            | {"estimated": recent_estimates(stages.board, stages.actions, since_stop)},
        }

    def trade_off(self) -> dict[str, dict[str, float | None]]:
        """Each bin's yield at several purities, with the thresholds that would have been best so far."""
        stages = self.stages
        return trade_off(stages.purity.ranking, stages.board.strata, stages.actions, stages.policy.targets())

    def reconfigure(self, settings: LineSettings) -> None:
        """Use other settings from here on. What was learned, scored and is waiting stays."""
        self._restage(self.model, settings)

    def _restage(self, model: BayesClassifier, settings: LineSettings) -> None:
        old = self.stages
        self._stages = Stages(model, settings, self._memory, old.state())
        self._stages.watch.repairer.left_out |= old.watch.repairer.left_out
        self.settings = settings
        old.growth.release()
        self._claim()

    @property
    def revision(self) -> int:
        """What the next answer will carry. It rises whenever the model changes."""
        return self.stages.teacher.teaching.revision

    @property
    def frozen(self) -> bool:
        return self.stages.teacher.teaching.frozen > 0

    def freeze(self) -> None:
        """Stop learning. Labels are still scored."""
        self.stages.teacher.teaching.frozen = 1

    def resume(self) -> None:
        """Learn again, from the next label on."""
        self.stages.teacher.teaching.frozen = 0

    def recalibrated(self, sensors: Iterable[str] = ()) -> str:
        """Tell the line that these sensors, or else all, were cleaned, recalibrated or replaced. Says what it did.

        Their repairs and alarms end, and a shift that follows is corrected and adopted, not taken for a fault.
        """
        return recalibrated(self.watch, [sensors] if isinstance(sensors, str) else list(sensors))

    def acknowledge(self, kind: str | None = None, feature: str | None = None) -> str:
        """Note that an operator has seen the active alarms, or those of one kind, sensor or bin, and say which.

        They stay active, and no repair changes. Raises `InputError` if no active alarm matches.
        """
        return self.watch.acknowledge(kind, feature)

    def checkpoints(self) -> list[Checkpoint]:
        """The earlier models that the line keeps, oldest first."""
        return [saved.checkpoint for saved in self.saved_models()]

    def saved_models(self) -> list[Saved]:
        """For an owner that stores the checkpoints' models apart: see `state`."""
        self._run()
        return list(self._checkpoints)

    def rollback(self, revision: int) -> None:
        """Go back to a checkpoint's model. Scores and waiting readings stay. The present model becomes a checkpoint."""
        kept = {saved.checkpoint.revision: saved for saved in self.saved_models()}
        if revision not in kept:
            choice = f"give one of {', '.join(map(str, kept))}" if kept else "it has none yet"
            raise InputError(f"the line {shown(self.name)} has no checkpoint of revision {shown(revision)}: {choice}")
        self._change_model(replacing.earlier(self.model, kept[revision].model()), kept[revision].ledger)

    def replace_model(self, model: BayesClassifier) -> None:
        """Go on with a copy of `model`. Scores and waiting readings stay. The present model becomes a checkpoint.

        Raises `InputError` if the model does not fit the line's features, classes or settings.
        """
        self._change_model(replacing.foreign(self.stages, model), None)

    def _change_model(self, model: BayesClassifier, ledger: Mapping[str, Any] | None) -> None:
        self._stages.teacher.save_checkpoint()
        if ledger is None or not revising.adopt(self._stages.model, model):
            self._restage(model, self.settings)
        self._stages.teacher.note_replacement(ledger)
        self._stages.forget_idleness()
        self._stages.check_settings()
        self._stages.watch.repairer.note_replacement()

    def close(self) -> None:
        """Give back the line's share of both budgets. Its waiting readings are dropped."""
        self.stages.growth.release()
        self._checkpoints.give_up()
        self._waiting.drop(self._holder)

    def state(self, checkpoint_models: bool = True) -> dict[str, Any]:
        """All but the settings and unflushed answers. A `Waiting` that the line was given is stored by its owner."""
        state = {"version": FORMAT, "model": self.model.state(), **self.stages.state()}
        state["checkpoints"] = self._checkpoints.state(checkpoint_models)
        if self._alone:
            segments = {str(number): self._waiting.segment(number) for number in self._waiting.segments()}
            state["waiting"] = {"head": self._waiting.head(), "segments": segments}
        return state

    @classmethod
    def restore(
        cls,
        state: Mapping[str, Any],
        settings: LineSettings | None = None,
        *,
        name: str = "default",
        waiting: Waiting | None = None,
        memory: Memory | None = None,
        checkpoint_models: Callable[[int], Callable[[], dict[str, Any]]] | None = None,
    ) -> Self:
        """The line that `state` describes. Its memory is claimed even past the budget.

        If the state lacks the checkpoints' models, `checkpoint_models` gives a loader of each one's state, by revision.
        """
        state = upgraded("line", state, state["version"], "this line")
        line = cls.__new__(cls)
        line._prepare(settings, name, waiting, memory)
        if waiting is None and "waiting" in state:
            segments = {int(number): segment for number, segment in state["waiting"]["segments"].items()}
            line._waiting = Waiting.restore(state["waiting"]["head"], segments)
        line._stages = Stages(restore_model(state["model"]), line.settings, line._memory, state)
        line._stages.check_waiting(line._waiting.take_restored(line._holder))
        line._claim(borrow=is_absent(state["checkpoints"]))
        if not is_absent(state["checkpoints"]):
            line._checkpoints.restore(state["checkpoints"], line._stages.model.nbytes, checkpoint_models)
        return line

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Line.restore, name=self.name), (self.state(), self.settings)


def warm_up(model: BayesClassifier) -> None:
    """Compile everything that a line runs for a model of this kind. The model itself is left alone."""
    line = Line(model.clone())
    line.classify({})
