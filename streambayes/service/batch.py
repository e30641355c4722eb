"""One batch of messages on its way through a partition's lines."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from streambayes.errors import InputError
from streambayes.formats import messages as contract
from streambayes.formats.answers import Refusal, as_arrays, encoded_answers, refused_answer
from streambayes.formats.messages import Message, Refused, decode, encode, line_name
from streambayes.line.intake.values import shown
from streambayes.line.line import Line
from streambayes.line.predictions import Predictions
from streambayes.service.counters import Counters
from streambayes.service.registry import LineRegistry

_UNANSWERED = -1
MOST_ANSWERED = 64 << 20
"""Characters of probabilities in answer to one array. A small reading on a line of many classes has a large answer."""


class Handled(NamedTuple):
    """`sources` has, for each answer, the index of its message. A label has no answer, and a long array several."""

    answers: list[bytes]
    sources: list[int]
    refusals: list[Refusal]


class Predicted(NamedTuple):
    """A line's readings in one batch. `places` orders the answers of all lines; a reading that wants none has -1."""

    line: str
    ids: list[Any]
    places: list[int]
    predictions: Predictions


class _LineQueue(NamedTuple):
    """The readings that a line has queued: the id of each, and the place of its answer among the batch's."""

    line: Line
    ids: list[Any]
    places: list[int]
    labels_before: int


class MessageBatch:
    """Queues the messages on their lines in order, since lines share budgets. Then each line runs once."""

    def __init__(self, registry: LineRegistry, counters: Counters) -> None:
        self.queues: dict[str, _LineQueue] = {}
        self._registry = registry
        self._counters = counters
        self._spellings: dict[object, _LineQueue] = {}
        self._waits = not registry.settings.sampled_only
        self.sources: list[int] = []
        """For each place among the answers, the index of its message."""
        self._arrays: list[tuple[int, int]] = []  # The places of each array's answers.
        self.predicted: list[Predicted] = []
        self.errors: dict[int, Any] = {}
        """The answers to refused readings, by their places."""
        self.refusals: list[Refusal] = []
        self._answered = 0

    def run(self, messages: Sequence[bytes | None], enough: float) -> int:
        """Takes messages until their answers' probabilities pass `enough` characters, and says how many it took."""
        largest, take, taken = self._registry.settings.max_message_bytes, self._take, len(messages)
        for source, data in enumerate(messages):
            if self._answered > enough:
                taken = source
                break
            try:
                message = decode(data, largest)
                if type(message) is Message:
                    take(message, source)
                else:
                    self._take_array(message, source, data)  # type: ignore[arg-type]
            except Refused as refused:
                self._refuse(refused, Refusal(source, str(refused), None, data or b""))
        self._counters.messages += taken
        for name, (line, ids, places, labels_before) in self.queues.items():
            predictions = line.flush()
            self._counters.readings += len(ids)
            self._counters.labels += line.counts()["labels"] - labels_before
            if ids:
                self.predicted.append(Predicted(name, ids, places, predictions))
        return taken

    def encoded(self) -> Handled:
        """The answers as JSON, once the batch has run."""
        return Handled(*self._grouped(self._answers()), self.refusals)

    def _take(self, message: Message, source: int) -> None:
        try:
            queue = self._spellings.get(message.line)
            if queue is None:
                self._take_first(message, source)
                return
            line, ids, places, _ = queue
            if message.x is None:
                line.submit_label(message.id, message.y)
            else:
                predict = message.predict is not False
                line.submit(message.x, message.y, message.id, predict, self._waits or message.sampled is True)
                ids.append(message.id)
                if predict:
                    places.append(len(self.sources))
                    self.sources.append(source)
                    self._answered += line.proba_size
                else:
                    places.append(_UNANSWERED)
        except InputError as error:
            raise contract.refused(message, str(error)) from None

    def _take_first(self, message: Message, source: int) -> None:
        """Finds or opens the message's line. A line whose first reading is refused is closed again."""
        name = line_name(message.line)
        line = self._registry.lines.get(name)
        if line is None and message.x is None:
            raise InputError(
                f"no reading with the id {shown(message.id)} is waiting for a label: the line {shown(name)} has had"
                " no readings. Likely causes: the reading named another line, was refused, or went to another partition"
            )
        if name not in self.queues:
            opened = line or self._registry.open(name, self._registry.start_of(name))
            self.queues[name] = _LineQueue(opened, [], [], opened.counts()["labels"])
        self._spellings[message.line] = self.queues[name]
        try:
            self._take(message, source)
        except Refused:
            if line is None:
                del self.queues[name], self._spellings[message.line]
                self._registry.close(name)
            raise

    def _take_array(self, elements: Iterable[Message | Refused], source: int, data: bytes) -> None:
        first, originals, most = len(self.sources), None, self._answered + MOST_ANSWERED
        for index, element in enumerate(elements):
            try:
                if isinstance(element, Refused):
                    raise element
                if self._answered > most and element.x is not None:
                    raise contract.refused(
                        element, f"the answers to this array pass {MOST_ANSWERED >> 20} MiB: send shorter ones"
                    )
                self._take(element, source)
            except Refused as refused:
                originals = originals or contract.element_bytes(data)
                self._refuse(refused, Refusal(source, str(refused), index, bytes(originals[index])))
                refused.__traceback__ = None
        self._arrays.append((first, len(self.sources)))

    def _refuse(self, refused: Refused, refusal: Refusal) -> None:
        self.refusals.append(refusal)
        self._counters.dead_letters += 1
        self._counters.causes.append(refusal.cause)
        if refused.id is not None:
            fallback = self._registry.fallback_of(refused.line)
            answer = refused_answer(refused.id, refused.line, fallback, refusal.cause)
            self.errors[len(self.sources)] = answer
            self.sources.append(refusal.source)

    def _answers(self) -> list[bytes]:
        answers = [b""] * (len(self.sources) + 1)  # The last place takes what is not answered.
        for place, error in self.errors.items():
            answers[place] = encode(error)
        for name, ids, places, predictions in self.predicted:
            for place, answer in zip(places, encoded_answers(ids, name, predictions), strict=True):
                answers[place] = answer
        answers.pop()
        return answers

    def _grouped(self, answers: list[bytes]) -> tuple[list[bytes], list[int]]:
        """With each array's answers in arrays again."""
        grouped: list[bytes] = []
        sources: list[int] = []
        done = 0
        for first, end in self._arrays:
            arrays = list(as_arrays(answers[first:end]))
            grouped += answers[done:first] + arrays
            sources += self.sources[done:first] + self.sources[first : first + 1] * len(arrays)
            done = end
        return grouped + answers[done:], sources + self.sources[done:]
