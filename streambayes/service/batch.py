"""One batch of messages on its way through a partition's lines."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from streambayes.errors import InputError
from streambayes.formats import messages as contract
from streambayes.formats.answers import Refusal, as_arrays, encoded_answers, refused_answer
from streambayes.formats.mapping import is_no_reading
from streambayes.formats.messages import Message, NoReading, Refused, encode, line_name
from streambayes.line.intake.values import read_id, shown
from streambayes.line.line import Line
from streambayes.line.predictions import Predictions
from streambayes.models.columns import Columns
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


class _LineQueue:
    """The readings that a line has queued: the id of each, and the place of its answer among the batch's."""

    __slots__ = ("carried", "ids", "labels_before", "line", "places")

    def __init__(self, line: Line) -> None:
        self.line, self.labels_before = line, line.label_count
        self.ids: list[Any] = []
        self.places: list[int] = []
        self.carried: list[Any] = []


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
        self._carries = bool(registry.settings.carry)
        self._watch = counters.refusals
        self._columns: dict[object, Columns] = {}  # By a line's spelling.

    def run(self, messages: Sequence[bytes | None], enough: float) -> int:
        """Takes messages until their answers' probabilities pass `enough` characters, and says how many it took."""
        largest, take, taken = self._registry.settings.max_message_bytes, self._take, len(messages)
        decode, watch = self._registry.shape.decode, self._watch
        for source, data in enumerate(messages):
            if self._answered > enough:
                taken = source
                break
            try:
                message = decode(data, largest)
                if type(message) is not list:
                    take(message, source)  # type: ignore[arg-type]
                    if watch.excess:
                        watch.note_taken(self._number(source), message.y is not None)  # type: ignore[union-attr]
                else:
                    self._take_array(message, source, data)  # type: ignore[arg-type]
            except Refused as refused:
                self._refuse(refused, Refusal(source, str(refused), None, data or b""))
        self._counters.messages += taken
        for name, queue in self.queues.items():
            predictions = queue.line.flush()
            self._counters.readings += len(queue.ids)
            self._counters.labels += queue.line.label_count - queue.labels_before
            if queue.ids:
                self.predicted.append(Predicted(name, queue.ids, queue.places, predictions))
        return taken

    def encoded(self) -> Handled:
        """The answers as JSON, once the batch has run."""
        answers, sources = self._grouped(self._answers()) if self._arrays else (self._answers(), self.sources)
        return Handled(answers, sources, self.refusals)

    def _take(self, message: Message, source: int) -> None:
        try:
            if message.loose and (message.y is not None or message.id is None):
                message = self._settled(message)
            queue = self._spellings.get(message.line)
            if queue is None:
                self._take_first(message, source)
                return
            line = queue.line
            if message.x is None:
                line.submit_label(message.id, message.y)
            else:
                predict = message.predict is not False
                line.submit(message.x, message.y, message.id, predict, self._waits or message.sampled is True)
                queue.ids.append(message.id)
                if self._carries:
                    queue.carried.append(message.carried)
                if predict:
                    queue.places.append(len(self.sources))
                    self.sources.append(source)
                    self._answered += line.proba_size
                else:
                    queue.places.append(_UNANSWERED)
        except Refused:
            raise
        except InputError as error:
            raise contract.refused(message, str(error)) from None

    def _settled(self, message: Message) -> Message:
        """A `loose` message as a reading or as a label, by its line's features. Without a line, by the first line's."""
        columns = self._columns.get(message.line)
        if columns is None:
            lines = self._registry.lines
            if line := lines.get(line_name(message.line)):
                columns = self._columns[message.line] = line.model.columns
            else:
                other = next(iter(lines.values()), None) if message.line is None else None
                columns = other.model.columns if other else Columns(True, True)
        x: Any = message.x
        if 2 * len(x.keys() & columns.numbers.keys()) >= max(len(columns.names), 1) and None not in x.values():
            return message
        key, waiting = (line_name(message.line), read_id(message.id) or ""), self._registry.waiting
        if not is_no_reading(message, set(columns.names), key in waiting or waiting.is_labelled(*key)):
            return message
        if message.id is None:
            raise NoReading("the message has no id and almost none of its line's features, so it is not a reading")
        return Message(message.id, message.line, None, message.y)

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
            self.queues[name] = _LineQueue(opened)
        self._spellings[message.line] = self.queues[name]
        try:
            self._take(message, source)
        except Refused:
            if line is None:
                del self.queues[name], self._spellings[message.line]
                self._columns.pop(message.line, None)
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
                if self._watch.excess:
                    self._watch.note_taken(self._number(source), element.y is not None)
            except Refused as refused:
                originals = originals or self._registry.shape.element_bytes(data)
                self._refuse(refused, Refusal(source, str(refused), index, originals[index]))
                refused.__traceback__ = None
        self._arrays.append((first, len(self.sources)))

    def _number(self, source: int) -> int:
        """A message's number among all of the station's, from 1."""
        return self._counters.messages + source + 1

    def _refuse(self, refused: Refused, refusal: Refusal) -> None:
        self.refusals.append(refusal)
        self._counters.dead_letters += 1
        self._counters.causes.append(refusal.cause)
        self._watch.note_refused(refused, refusal, self._number(refusal.source), self._registry)
        if refused.id is not None:
            self.errors[len(self.sources)] = refused_answer(refused, self._registry.fallback_of(refused.line))
            self.sources.append(refusal.source)

    def _answers(self) -> list[bytes]:
        answers = [b""] * (len(self.sources) + 1)  # The last place takes what is not answered.
        for place, error in self.errors.items():
            answers[place] = encode(error)
        for name, ids, places, predictions in self.predicted:
            encoded = encoded_answers(ids, name, predictions, self.queues[name].carried)
            for place, answer in zip(places, encoded):  # noqa: B905 (a keyword is slow)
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
