"""What a line answers: the outcome that its stages write for a reading, one answer, and many in columns."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from streambayes.compiled.structs import Struct, real, whole
from streambayes.line.intake.values import Label
from streambayes.line.readings import Coded

REASONS = ("prediction", "cost", "foreign", "blind", "untrained", "refused", "purity")
"""Why a decision was made. An outcome holds a place in this list, so a new reason goes at its end."""
BY_PREDICTION, BY_COST, FOREIGN, BLIND, UNTRAINED, REFUSED, BY_PURITY = range(len(REASONS))
UNCOUNTED, NO_BUDGET, NOT_ASKED, ASKED_FOR_DOUBT, ASKED_BY_LOT = range(-2, 3)
"""How a reading was chosen for the lab. One that was not predicted, or that an older format stored, is uncounted."""


class Outcome(Struct):
    """What the stages decided about one reading. It waits with the reading for its label. The code -1 means none."""

    prediction = whole(-1)
    """The code of the likeliest class."""
    known = whole()
    """How many class codes the probabilities cover."""
    decision = whole(-1)
    """The code of the action."""
    foreign = whole()
    reason = whole()
    left_out = whole()
    """The number of the set of sensors that were left out."""
    ask = whole(UNCOUNTED)
    fadings = whole(-1)
    """If a bin that is held at a purity took the reading: how often its account had faded by then."""
    majority = whole(-1)
    """The most frequent label when the prediction was made."""
    last = whole(-1)
    """The latest label when the prediction was made."""
    sensors_alone = whole(-1)
    """The prediction without the views that use the order of the labels."""
    revision = whole()
    number = whole()
    """The reading's place among the line's, from 1."""
    rarity = real(1.0)
    label = whole(-1)
    serial = whole()
    """The label's place among those that were to be learned, from 1."""
    lesson = whole()
    """The operations by which the label was learned when it came, or 0."""
    scored = whole()
    """The reading's place among the scored ones, from 1."""


class Answer(NamedTuple):
    """`Predictions` has a column of each name. A message leaves out a field that has its default."""

    prediction: Label | None
    """`None` until something is learned."""
    proba: dict[Label, float]
    decision: Label | None
    foreign: bool
    reason: str = REASONS[BY_PREDICTION]
    left_out: tuple[Any, ...] = ()
    """The sensors that were judged faulty, and not used."""
    ask: bool = False
    """Whether the line asks for this reading's label."""
    revision: int = 0
    """Rises whenever the line's model changes. A line starts at 1."""


BLANK_OUTCOME = Outcome.blank()
OUTCOME_FIELDS: tuple[str, ...] = tuple(BLANK_OUTCOME.dtype.names or ())
OUTCOME_WORDS = len(OUTCOME_FIELDS)

_WORD = {name: word for word, name in enumerate(OUTCOME_FIELDS)}
_REASONS = list(REASONS)  # A list's `__getitem__` is called faster than a tuple's.
_new = tuple.__new__
_shown = itemgetter(*(_WORD[name] for name in Answer._fields if name != "proba"), _WORD["known"])
_unpack = struct.Struct(
    "".join("d" if BLANK_OUTCOME[name].dtype == float else "q" for name in OUTCOME_FIELDS)
).unpack_from


class Predictions:
    """A row for each reading, in order. Each column is worked out when it is first read.

    Iterating gives each row's `Answer`.
    """

    def __init__(
        self,
        results: np.ndarray,
        classes: Sequence[Label],
        actions: Sequence[Label],
        left_out: Mapping[int, tuple[Any, ...]],
    ) -> None:
        """Each row of `results` holds an `Outcome`, and then the probabilities."""
        self._results = results
        self.classes = classes
        self.actions = actions
        self._left_out = left_out

    def __len__(self) -> int:
        return len(self._results)

    def __iter__(self) -> Iterator[Answer]:
        return map(Answer, *(getattr(self, name) for name in Answer._fields), strict=False)

    def __getitem__(self, row: int) -> Answer:
        return _new(Answer, self.fields(row, self.classes))

    def fields(self, row: int, names: Sequence[Any]) -> tuple[Any, ...]:
        """The fields of one row's `Answer`, with these names for the classes in `proba`."""
        result = self._results[row]
        prediction, decision, foreign, reason, left_out, ask, revision, known = _shown(_unpack(result))
        return (
            None if prediction < 0 else self.classes[prediction],
            dict(zip(names, result.tolist()[OUTCOME_WORDS : OUTCOME_WORDS + known])),  # noqa: B905 (a keyword is slow)
            None if decision < 0 else self.actions[decision],
            foreign > 0,
            REASONS[reason],
            self._left_out[left_out],
            ask > 0,
            revision,
        )

    @cached_property
    def outcomes(self) -> np.ndarray:
        """A record for each reading, with the fields of `Outcome`."""
        return outcomes_of(self._results)

    def column(self, name: str) -> np.ndarray | Coded:
        """A field of `Answer` other than `proba`, with no Python object for each row."""
        field = self.outcomes[name]
        if name == "left_out":
            numbers = sorted(self._left_out)
            return Coded(np.searchsorted(numbers, field), [self._left_out[number] for number in numbers])  # type: ignore[misc]
        coded = {"prediction": self.classes, "decision": self.actions, "reason": REASONS}
        if name in coded:
            return Coded(field, coded[name])
        return field > 0 if Answer.__annotations__[name] is bool else field

    def _field(self, name: str) -> np.ndarray:
        return self._results[:, _WORD[name]].view(np.int64)

    def _decoded(self, name: str, values: Any) -> list[Any]:
        return list(map(values.__getitem__, self._field(name).tolist()))

    @cached_property
    def prediction(self) -> list[Label | None]:
        return self._decoded("prediction", [*self.classes, None])

    @cached_property
    def decision(self) -> list[Label | None]:
        return self._decoded("decision", [*self.actions, None])

    @cached_property
    def foreign(self) -> list[bool]:
        return self._decoded("foreign", [False, True])

    @cached_property
    def reason(self) -> list[str]:
        return self._decoded("reason", _REASONS)

    @cached_property
    def left_out(self) -> list[tuple[Any, ...]]:
        return self._decoded("left_out", self._left_out)

    @cached_property
    def revision(self) -> list[int]:
        return self._field("revision").tolist()

    @cached_property
    def ask(self) -> list[bool]:
        return [each > 0 for each in self._field("ask").tolist()]

    @cached_property
    def known(self) -> list[int]:
        """How many of `classes` each row's probabilities cover."""
        return self._field("known").tolist()

    @cached_property
    def proba(self) -> list[dict[Label, float]]:
        """Each row has the classes that were known when it was predicted."""
        rows = zip(self.probabilities.tolist(), self.known, strict=True)
        return [dict(zip(self.classes, row[:known], strict=False)) for row, known in rows]

    @property
    def probabilities(self) -> np.ndarray:
        """A column for each of `classes`, with zeros for those that were not yet known."""
        return self._results[:, OUTCOME_WORDS:]


def outcomes_of(results: np.ndarray) -> np.ndarray:
    """The outcomes at the start of each row, as a view."""
    return results[:, :OUTCOME_WORDS].view(BLANK_OUTCOME.dtype)[:, 0]
