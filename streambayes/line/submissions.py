"""How a line takes readings and labels: it queues them, and runs the queue when it must."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from streambayes.errors import InputError
from streambayes.line.correcting import take_back_label
from streambayes.line.intake.values import LONGEST_TEXT, Label, read_id, shown
from streambayes.line.predictions import Answer, Predictions
from streambayes.line.queue import Queue
from streambayes.line.rows import UNFILLED
from streambayes.line.settings import LineSettings
from streambayes.line.stages import Stages
from streambayes.line.steps import LABELLED
from streambayes.line.waiting.store import Waiting
from streambayes.models.columns import Cell
from streambayes.models.steps import LEARN, PREDICT

_WITH_LABEL = PREDICT | LABELLED


class Submissions:
    """The part of `Line` that every reading passes through."""

    settings: LineSettings
    _stages: Stages
    _waiting: Waiting
    _holder: str
    """The line's name in `_waiting`."""
    _queue: Queue
    _results: list[np.ndarray]
    """What has been run and not yet flushed."""
    _submitted: int

    def classify(self, x: Mapping[str, Any], y: object = None, id: object = None) -> Answer:
        """Answer one reading now. With `y` it is then scored and learned; with only `id` it waits for `label`."""
        self.submit(x, y, id)
        self._run()
        self._submitted -= 1
        results = self._results.pop()
        if len(results) > 1:  # Readings that were submitted before this one keep their answers for `flush`.
            self._results.append(results[:-1])
        answer = self._stages.predictions(results)[-1]
        if not self._results:
            self._stages.watch.repairer.forget_answered()
        return answer

    def label(self, id: object, y: object) -> None:
        """Score the prediction that the waiting reading `id` was given, and learn the reading.

        For a reading that was labelled as another class, this is a correction.
        """
        self.submit_label(id, y)
        self._run()

    def submit(
        self, x: Mapping[str, Any], y: object = None, id: object = None, predict: bool = True, wait: bool = True
    ) -> int:
        """Queue a reading, and return its row in the next `flush`. Raises `InputError` with nothing changed.

        With `predict=False` it is only learned. With `wait=False` it waits for a label only if it is asked about.
        """
        queue = self._queue
        if queue.rows > queue.room:
            self._open_queue()
        if id is not None and not (type(id) is str and 0 < len(id) <= LONGEST_TEXT):
            id = read_id(id)
        intake, waiting = self._stages.intake, self._waiting
        code = -1 if y is None else intake.usual_code(y)
        values = intake.usual_row(x)
        if values is None or code is None or not predict:
            values, code = self._admit(x, y, values, code, predict)
        if id is None:
            queue.add(values, code, PREDICT if code < 0 else _WITH_LABEL if predict else LEARN)
        else:
            if (code < 0 or waiting.waits) and waiting.free(self._holder, id):
                self._stages.board.reused_ids += 1
            if code >= 0:
                records = waiting.keep(self._holder, id, queue.layout.kept_size)
                queue.add_kept(values, code, _WITH_LABEL if predict else LEARN, id, records)
            elif wait:
                waiting.hold(self._holder, id, queue.add_waiting(values, PREDICT, id))
            elif not self.settings.label_budget:
                queue.add(values, code, PREDICT)
            elif self._is_asked(record := queue.add_waiting(values, PREDICT, id)):
                waiting.hold(self._holder, id, record)
        self._submitted += 1
        return self._submitted - 1

    def submit_label(self, id: object, y: object) -> None:
        """Queue the label of a waiting reading. If it raises `InputError`, a reading that waited still waits."""
        queue, waiting, holder = self._queue, self._waiting, self._holder
        if queue.rows > queue.room:
            self._open_queue()
        name = id if type(id) is str and 0 < len(id) <= LONGEST_TEXT else read_id(id)
        if name is None:
            raise InputError("a label needs the id of its reading, or the reading's features as x")
        code = self._stages.intake.usual_code(y)
        if code is None:
            code = self._admit_label(name, y)
        record = waiting.take(holder, name)
        if record is not None and code is not None:
            queue.add_label(name, record, code, waiting.keep(holder, name, queue.layout.kept_size))
        elif code is not None and waiting.is_labelled(holder, name):
            self._open_queue()
            again, operations = take_back_label(self.stages, name, waiting.labelled(holder, name), code)
            queue.add_label(name, again, code, waiting.keep(holder, name, queue.layout.kept_size), operations)
        else:
            raise self._unknown(name)

    def flush(self) -> Predictions:
        """Run what is queued, and give the answers to the readings that were submitted since the last flush."""
        self._run()
        stages, parts = self._stages, self._results
        width = stages.layout.results.stop - stages.layout.results.start
        if len(parts) == 1 and parts[0].shape[1] == width:
            results = parts[0]
        else:
            results, start = np.zeros((self._submitted, width)), 0
            for part in parts:
                results[start : start + len(part), : part.shape[1]] = part
                start += len(part)
        self._results, self._submitted = [], 0
        answers = stages.predictions(results)
        stages.watch.repairer.forget_answered()
        return answers

    @property
    def stages(self) -> Stages:
        """For sources that bring whole arrays, such as `Playback`. Everything queued has been run."""
        self._run()
        self._stages.follow_model()
        return self._stages

    def _admit(
        self, x: Mapping[str, Any], y: object, values: bytes | None, code: int | None, predict: bool
    ) -> tuple[bytes, int]:
        """The row and class code, where they are not the usual ones. The model grows only once all has passed."""
        intake = self._stages.intake
        intake.used_checks = False
        if values is None and self._stages.layout.shape.values:
            self._stages.follow_model()  # The rules for values read the checks' arrays.
        values, cells, invalid = intake.row(x) if values is None else (values, [], 0)
        if intake.used_checks and self._queue.rows:
            self._open_queue()
            return self._admit(x, y, None, code, predict)
        label = None
        if code is None:
            label, code = intake.label(y)
        if code == -1 and not predict:
            raise InputError('a reading with "predict": false is only learned, so it needs a label as y')
        if cells or code is None:
            self._grow(cells, [label] if code is None and label is not None else [])
            return self._admit(x, y, intake.usual_row(x), code, predict)
        self._stages.board.invalid_values += invalid
        return values, code

    def _admit_label(self, name: str, y: object) -> int | None:
        """The class code. A new class gets one only if its reading is known."""
        label, code = self._stages.intake.label(y)
        if label is None:
            raise InputError(f"the label for the id {shown(name)} is empty: give the class as y")
        key = self._holder, name
        if code is None and (key in self._waiting or self._waiting.is_labelled(*key)):
            self._grow([], [label])
            return self._stages.intake.label(y)[1]
        return code

    def _grow(self, cells: Sequence[Cell], labels: Sequence[Label]) -> None:
        """A new line meets its features, then each class. Its arrays grow for all at once, when it first runs."""
        stages = self._stages
        if (cells and self._queue.rows) or not stages.is_untouched(self._queue.rows):
            self._open_queue()
            stages.grow(cells, labels)
        else:
            stages.register(cells, labels)
        self._queue.open(stages.layout)

    def _unknown(self, name: str) -> InputError:
        self._stages.board.unknown_labels += 1
        causes = (
            "it came before its reading, the reading was refused or not sampled, it went to another line or partition,"
            " or it was labelled too long ago to be corrected"
        )
        evicted = self._waiting.evicted[self._holder]
        if evicted:
            self._queue.add_missed()
            causes = f"it left to make room, as {evicted:,} have (raise the waiting budget), {causes}"
        return InputError(f"no reading with the id {shown(name)} is waiting for a label. Likely causes: {causes}")

    def _is_asked(self, record: bytearray) -> bool:
        """Whether a waiting reading's outcome has `ask`. Such readings are the last to leave."""
        if record.startswith(UNFILLED):
            self._run()
        return self._stages.layout.field(record, "ask") > 0

    def _open_queue(self) -> None:
        self._run()
        self._stages.follow_layout()
        self._queue.open(self._stages.layout)

    def _run(self) -> None:
        queue, stages = self._queue, self._stages
        if not queue.rows:
            queue.room = -1
            return
        stages.follow_model()
        results = queue.run(stages)
        if len(results):
            self._results.append(results)
