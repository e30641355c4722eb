"""What happens seldom between a label and the model: doubts, corrections, checkpoints and going back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from streambayes.line.checkpoints import Checkpoint, Checkpoints, next_due
from streambayes.line.health.labels import meaning
from streambayes.line.health.labels.contradictions import GROWN, SETTLED, SUSPECTS
from streambayes.line.health.labels.doubt import LASTING, Doubt, Held, are_odd
from streambayes.line.health.labels.movement import CLEARLY, SOMEWHAT
from streambayes.line.health.watch import Watch
from streambayes.line.ledger import Given, Ledger
from streambayes.line.predictions import outcomes_of
from streambayes.line.teaching import Teaching
from streambayes.migrations import is_absent
from streambayes.models import revising
from streambayes.models.steps import ALL_CLIPPED, LEARN

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

ALARM = "labels_doubted"
_ASSUMED_RATES = 0.05, 0.02, 0.01
"""Of contradictions in each grade, for a model that was trained elsewhere."""
_IN_RUNS = 0.45
"""Below this independence, labels come in such long runs that their readings are always on the move."""
_FEWEST = 16
_EARLY = 120
"""In labels. Readings that move later than this in a burst do not explain it."""

Names = Callable[[int], str | None]
"""Gives the id of a row of the present run."""


class Teacher:
    def __init__(self, model: BayesClassifier, teaching: Teaching, watch: Watch) -> None:
        self.teaching = teaching
        self.checkpoints: Checkpoints | None = None
        self.corrections = self.doubted_labels = 0
        self._model, self._check, self._watch = model, teaching.contradictions, watch
        self._ledger = Ledger()
        self._doubt: Doubt | None = None
        self._names: list[str | None] = [None] * SUSPECTS
        teaching.stacked = bool(model.memo_views)
        self._check.anchor.stack = revising.stack(model).address

    def state(self) -> dict[str, Any]:
        return {
            "corrections": self.corrections,
            "doubted_labels": self.doubted_labels,
            "ledger": self._ledger.state(self.teaching.serial),
            "replaced": self._ledger.corrections(),
            "doubt": self._doubt and self._doubt.state(),
            "names": self._names.copy(),
        }

    def restore(self, state: Mapping[str, Any] | None) -> None:
        """Without a state, the model counts as trained elsewhere."""
        if state is None or is_absent(state):
            self._meet_model()
            self.teaching.checkpoint_due = next_due(self._watch.totals.readings)
            return
        self.corrections, self.doubted_labels = int(state["corrections"]), int(state["doubted_labels"])
        self._ledger.restore(state["ledger"], self.teaching.serial)
        if not is_absent(state["replaced"]):
            self._ledger.restore_corrections(state["replaced"], len(self._check.learned))
        self._names = [state["names"][place] for place in range(SUSPECTS)]
        if state["doubt"]:
            self._doubt = Doubt.restore(state["doubt"], self._check.values.shape[1], len(self._check.learned))
        self._check.doubting = self._doubt is not None

    def _meet_model(self) -> None:
        check = self._check
        check.learned[:], check.grown_at[:] = revising.samples(self._model), 0
        check.anchor.stack = revising.stack(self._model).address
        check.seen, check.rates[:] = min(check.learned.sum(), SETTLED), _ASSUMED_RATES

    def attend(self, rows: np.ndarray, row: int, results: slice, names: Names) -> None:
        """Does what the loop left to Python, when it has stopped after a step on `row`."""
        check, teaching = self._check, self.teaching
        teaching.attention = 0
        if check.unnamed:
            start, size = rows.ctypes.data, rows.strides[0]
            for place, address in enumerate(check.rows.tolist()):
                if address:
                    self._names[place] = names((address - start) // size)
            check.rows.fill(0)
            check.unnamed = 0
        if not teaching.calls:
            return
        teaching.calls = 0
        if self._doubt:
            serial, label, number = outcomes_of(rows[row : row + 1, results])[0][["serial", "label", "number"]].item()
            values, name = rows[row, : check.values.shape[1]].copy(), _named(names(row), number)
            self._hold(self._doubt, Held(serial, label, name, check.contradicts > 0, check.rarity, values))
        elif check.doubting:
            self._begin_doubt()
        else:
            teaching.checkpoint_due = next_due(self._watch.totals.readings + teaching.serial)
            self.save_checkpoint()

    def fit_checkpoints(self) -> None:
        if self.checkpoints is not None:
            self.checkpoints.fit(self._model.nbytes)

    def save_checkpoint(self) -> None:
        if self.checkpoints is not None:
            teaching, totals = self.teaching, self._watch.totals
            checkpoint = Checkpoint(teaching.revision, totals.readings, totals.labels)
            self.checkpoints.add(checkpoint, self._ledger.state(teaching.serial), self._model.state)

    def _begin_doubt(self) -> None:
        """The evidence is enough. All suspects but the last have been learned."""
        check, suspects = self._check, []
        places = [count % SUSPECTS for count in range(max(0, check.suspected - SUSPECTS), check.suspected)]
        for place in places:
            label, serial, number, lesson, rarity = check.suspects[place].item()
            suspects.append(
                (
                    Held(serial, label, _named(self._names[place], number), True, rarity, check.values[place].copy()),
                    lesson,
                )
            )
        check.evidence = check.suspected = 0
        if self._have_moved([held for held, _ in suspects]):
            check.doubting = 0
            self._learn([suspects[-1][0]])
            return
        for held, lesson in reversed(suspects):
            if self._take_back(held.values, Given(held.label, held.serial, lesson)):
                self._ledger.note(held.serial, held.serial, 0)
        check.rates[:] = check.usual
        if check.anchor.held:
            stack, views = revising.stack(self._model), slice(len(check.anchor.weights))
            stack.weights[views], stack.errors[views] = check.anchor.weights, check.anchor.errors
            stack.covariance[views, views] = check.anchor.covariance
            self.teaching.revision += 1
        self._doubt = Doubt([held for held, _ in suspects])
        self.doubted_labels += self._doubt.labels
        self._watch.log.open(ALARM, None, self._watch.totals.readings, self._doubt.raised())
        self.save_checkpoint()

    def _hold(self, doubt: Doubt, label: Held) -> None:
        self.doubted_labels += doubt.add(label, float(self._check.rates.sum()))
        if self.teaching.frozen:
            doubt.held.pop()  # It is never learned, even after the line has resumed.
            if doubt.is_over:
                self._end_doubt("They were not learned, and labels agree with the model again.")
            elif not doubt.since and self._is_drift(doubt):
                self._end_doubt("The readings have changed too, but the line is frozen. They were not learned.")
        elif doubt.is_over:
            self._learn([held for held in list(doubt.held)[-doubt.since :] if not held.contradicts])
            self._end_doubt("They were not learned, and labels agree with the model again.")
        elif not doubt.since and self._is_drift(doubt):
            self._learn(list(doubt.held))
            self._check.seen = 0
            self._end_doubt("The readings have changed too, so they were learned after all.")
        elif doubt.review_is_due() and len(doubt.held) >= LASTING // 2:
            self._review(list(doubt.held))

    def _have_moved(self, held: Iterable[Held]) -> bool:
        if self._check.independence < _IN_RUNS:
            return True
        return self._check.sides.shift > CLEARLY or are_odd([label for label in held if label.contradicts])

    def _is_drift(self, doubt: Doubt) -> bool:
        """Early in a burst: whether the readings have clearly moved, or somewhat where no usual mistake fits."""
        if len(doubt.held) > _EARLY:
            return False
        if self._have_moved(doubt.held):
            return True
        held, check = [label for label in doubt.held if label.serial > doubt.began], self._check
        if len(held) < _FEWEST or check.sides.shift <= SOMEWHAT:
            return False
        values, labels = self._table(held)
        return meaning.is_no_known_mistake(revising.chances(self._model, values), values, labels, check.rates.sum())

    def _review(self, held: list[Held]) -> None:
        """Follows a meaning that has lasted, if it is consistent."""
        model, (values, labels) = self._model, self._table(held)
        codes = meaning.renaming(revising.chances(model, values[-LASTING:]), labels[-LASTING:])
        if codes is not None:
            revising.rename(model, codes.tolist())
            self._check.anchor.stack = revising.stack(model).address
            self._check.learned[codes] = self._check.learned.copy()
            self._ledger.note(0, self.teaching.serial, 0)
            self._learn(held[-LASTING:])
            self.teaching.replaced_at = self.teaching.revision
            moves = [f"{model.labels[old]} is now {model.labels[new]}" for old, new in enumerate(codes) if old != new]
            self._end_doubt(f"The new meaning lasted, and the model follows it: {', '.join(moves[:10])}.")
        elif meaning.is_learnable(model, values, labels):
            self._learn(held)
            self._check.seen = 0
            self._end_doubt("The new meaning lasted, and the model follows it.")

    def _end_doubt(self, outcome: str) -> None:
        if self._doubt:
            self._watch.log.close(ALARM, None, self._watch.totals.readings, self._doubt.cleared(outcome))
        self._doubt = None
        self._check.doubting = self._check.evidence = self._check.suspected = 0

    def _table(self, held: Sequence[Held]) -> tuple[np.ndarray, np.ndarray]:
        values = np.full((len(held), self._check.values.shape[1]), np.nan)
        for row, label in zip(values, held, strict=True):
            row[: len(label.values)] = label.values
        return values, np.array([label.label for label in held], np.int64)

    def _learn(self, held: Sequence[Held]) -> None:
        revising.learn(self._model, *self._table(held))
        for label in held:
            self.teaching.revision += 1
            self._ledger.note(label.serial, label.serial, LEARN | ALL_CLIPPED)
            self._check.learned[label.label] += 1
            if self._check.learned[label.label] == GROWN:
                self._check.grown_at[label.label] = self.teaching.revision

    def holds_another(self, given: Given) -> bool:
        """Whether a rollback has brought back a label of another class, which this one had corrected."""
        standing = self._ledger.standing(given)
        return standing.label != given.label and self._ledger.lesson(standing) > 0

    def correct(self, values: np.ndarray, given: Given) -> bool:
        """Makes way for the next label, which replaces `given`. Says whether the long memories held the reading."""
        standing, suspects = self._ledger.standing(given), self._check.suspects
        suspects["lesson"][suspects["serial"] == given.serial] = 0
        self._ledger.note_correction(self.teaching.serial + 1, given)
        return self._take_back(values, standing)

    def _take_back(self, values: np.ndarray, given: Given) -> bool:
        """Takes a label out of those that are held back, or out of the long memories. Says whether it was in those."""
        if self._doubt:
            self._doubt.remove(given.serial)
        lesson = 0 if self.teaching.frozen else self._ledger.lesson(given)
        if lesson:
            revising.unlearn(self._model, values, given.label, lesson, self.teaching.serial - given.serial)
            self._check.learned[given.label] -= 1
            self.teaching.revision += 1
        return lesson != 0

    def note_replacement(self, ledger: Mapping[str, Any] | None) -> None:
        """The model is now a checkpoint's, which had this `ledger`, or else one from elsewhere."""
        teaching = self.teaching
        self._end_doubt("They were not learned, and the model was replaced.")
        self._ledger.restore(ledger or {"serial": 0, "spans": []}, teaching.serial)
        self._meet_model()
        teaching.revision += 1
        teaching.replaced_at, teaching.late = teaching.revision, 0


def _named(name: str | None, number: int) -> str:
    return f"#{number}" if name is None else name
