"""A recording played through a line in batches of columns, with no Python for each row."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
from numba import int64

from streambayes.compiled.jit import SoleEntry
from streambayes.compiled.spans import SpanType
from streambayes.errors import InputError
from streambayes.line.intake.encoder import INVALID
from streambayes.line.intake.values import Label
from streambayes.line.line import Line
from streambayes.line.predictions import Predictions, outcomes_of
from streambayes.line.readings import Coded, Readings
from streambayes.line.stages import Stages
from streambayes.line.steps import IF_ASKED, LABELLED, SCORE
from streambayes.line.withheld import Withheld
from streambayes.models.columns import Cell
from streambayes.models.steps import LABEL, LEARN, OPERATIONS, PREDICT, ROW

_CHUNK_BYTES = 1 << 19
"""Rows go through the model in chunks that stay in the processor's cache."""


class Playback:
    """Gives what `Line.submit` and `Line.submit_label` would give for the same readings, bit for bit.

    `delay` counts as river's does: the label of row `i` comes just before row `i + delay` is predicted, so 0 and 1
    both mean at once. With `train`, the first rows are only learned and the rest only tested.

    If the line has a `label_budget`, only the rows that it asks about get their labels, and it learns those even after
    `train`. `all_rows` then has the true scores.

    Rows whose labels are still to come are kept here, outside the line's waiting budget and its state.
    """

    def __init__(self, line: Line, delay: int = 0, train: int | None = None) -> None:
        if delay < 0 or (train or 0) < 0:
            raise InputError(
                f"the delay and the rows to train on cannot be negative, but one is {min(delay, train or 0)}"
            )
        self.line = line
        self._lag = min(max(delay - 1, 0), 1 << 62)
        self._train = min(train or 0, 1 << 62)
        self._labelled = LABELLED if train is None else SCORE
        self._withheld = Withheld() if line.settings.label_budget else None
        if self._withheld:
            self._labelled = LABELLED | IF_ASKED
        self._played = 0
        # A ring: row i of the recording is row `i % len` of each of these.
        self._codes = np.zeros(0, np.int64)
        self._layout = line.stages.layout
        self._rows = self._layout.blank(0)

    def push(self, readings: Readings) -> Predictions:
        """Play the next rows. Those that are only learned have no prediction and no decision."""
        stages, results = self.line.stages, np.empty((len(readings), 0))
        for rows, part in self._parts(readings):
            if part.shape[1] > results.shape[1]:  # At first, and when an asked row has brought a class.
                earlier, results = results[: rows.start], np.zeros((len(readings), part.shape[1]))
                results[: rows.start, : earlier.shape[1]] = earlier
            results[rows] = part
        predictions = stages.predictions(results if len(readings) else self._rows[:0, self._layout.results])
        stages.watch.repairer.forget_answered()
        return predictions

    def play(self, readings: Readings) -> None:
        """The same as `push`, and faster, for a caller that wants only the scores and the model."""
        for _ in self._parts(readings):
            self.line.stages.watch.repairer.forget_answered()

    def _parts(self, readings: Readings) -> Iterator[tuple[slice, np.ndarray]]:
        """Plays chunk after chunk. Gives the place of each, and its results, which the next may overwrite."""
        stages = self.line.stages
        batch = _EncodedReadings(stages, readings, self._withheld)
        chunk = max(_CHUNK_BYTES // stages.layout.size, 256)
        self._make_room(stages, len(readings), chunk)
        start = 0
        while start < len(readings):
            first = self._played % len(self._codes)
            count = min(chunk, len(readings) - start, len(self._codes) - first, len(self._codes) - self._pending())
            ring, rows = slice(first, first + count), slice(start, start + count)
            self._rows[ring] = self._layout.blank(1)
            batch.fill(self._rows[ring], rows)
            self._codes[ring] = batch.codes[rows]
            self._run(stages, self._played, self._played + count, self._played + count)
            self._played += count
            start += count
            results = self._rows[ring, self._layout.results]
            if self._withheld:
                self._withheld.check(batch.codes[rows], outcomes_of(results))
            yield rows, results

    def all_rows(self) -> dict[str, Any] | None:
        """Under a label budget: the accuracy, and each bin's purity and yield, by all the recording's labels."""
        return self._withheld.scores(self.line.stages) if self._withheld else None

    def finish(self) -> None:
        """Let the labels come that are still on their way."""
        stages, pending = self.line.stages, self._pending()
        self._make_room(stages, 0, 0)
        if pending:
            self._run(stages, self._played + self._lag - pending, self._played + self._lag, self._played)
            self._codes[:] = -1

    def _pending(self) -> int:
        return min(self._lag, self._played)

    def _run(self, stages: Stages, start: int, stop: int, rows: int) -> None:
        steps = np.empty((2 * (stop - start), 3), np.int64)
        count = _schedule.checked(steps, self._codes, start, stop, rows, self._lag, self._train, self._labelled)
        if self._withheld:
            self._withheld.run(stages, steps[:count], lambda: self._widened(stages))
        else:
            stages.run(steps[:count], self._rows)

    def _widened(self, stages: Stages) -> np.ndarray:
        if stages.layout.shape != self._layout.shape:
            self._rows = stages.layout.widened(self._rows, self._layout.shape)
        self._layout = stages.layout
        return self._rows

    def _make_room(self, stages: Stages, coming: int, chunk: int) -> None:
        """Widen the ring with the model. It has its full length before it first wraps, so no row ever moves."""
        length = held = len(self._codes)
        if self._played <= held < self._played + coming:
            length = max(held, min(2 * (self._played + coming), self._lag + chunk))
        self._widened(stages)
        if length > held:
            self._rows = np.concatenate([self._rows, self._layout.blank(length - held)])
            self._codes = np.concatenate([self._codes, np.zeros(length - held, np.int64)])


class _EncodedReadings:
    """Readings in a model's columns and codes. Making one grows the model to fit them."""

    def __init__(self, stages: Stages, readings: Readings, withheld: Withheld | None) -> None:
        intake, columns = stages.intake, stages.model.columns
        self._numbers = np.asarray(readings.numbers, np.float64)
        coded, sources = {}, {}
        for source, name in enumerate(readings.numeric):
            if name not in intake.ignored and intake.is_coded(name):
                distinct, codes = np.unique(self._numbers[:, source], return_inverse=True)
                coded[name] = Coded(codes, distinct.tolist())
            elif name not in intake.ignored:
                sources[name] = source
        coded.update(readings.categorical)
        cells = {name: [intake.cell(name, value, values) for value in values] for name, (_, values) in coded.items()}
        news = [Cell(name, False, 0.0) for name in sources if name not in columns.numbers]
        news += intake.with_room(_new_cells(stages, coded, cells))
        numbers = withheld.numbers(stages, readings.labels) if withheld else None
        labels = [] if withheld else _new_classes(stages, readings.labels)
        if news or labels:
            stages.grow(news, labels)

        self.codes = _class_codes(stages, readings.labels) if numbers is None else numbers
        self._sources = _as_slice(list(sources.values()))
        self._targets = _as_slice([columns.numbers[name] for name in sources])
        self._coded: list[tuple[int, np.ndarray, np.ndarray]] = []
        for name, column in coded.items():
            invalid = np.array([cell is INVALID for cell in cells[name]] + [False])
            stages.board.invalid_values += int(invalid[column.codes].sum()) if invalid.any() else 0
            places = [None if cell is None or cell is INVALID else intake.place(cell) for cell in cells[name]]
            numbers = np.array([np.nan if place is None else place[1] for place in [*places, None]], np.float64)
            self._coded += [(target, numbers, column.codes) for target in {place[0] for place in places if place}]

    def fill(self, values: np.ndarray, rows: slice) -> None:
        values[:, self._targets] = self._numbers[rows, self._sources]
        for target, numbers, codes in self._coded:
            values[:, target] = numbers[codes[rows]]


def _new_cells(stages: Stages, coded: dict[str, Coded], cells: dict[str, list[Cell | None]]) -> list[Cell]:
    """The categories that the model lacks, in the order that row after row would bring them."""
    found = []
    for name, column in coded.items():
        new = {
            code: cell
            for code, cell in enumerate(cells[name])
            if cell is not None and cell is not INVALID and stages.model.columns.place(cell) is None
        }
        found += [(row, new[code]) for row, code in _first_rows(column, list(new))]
    return [cell for _, cell in sorted(found, key=lambda pair: pair[0])]


def _new_classes(stages: Stages, labels: Coded) -> list[Label]:
    """The classes that the model lacks, in the order that they come and as they are first written."""
    unknown = [code for code, label in enumerate(labels.values) if stages.intake.usual_code(label) is None]
    new: dict[str, Label] = {}
    for _, code in _first_rows(labels, unknown):
        label, known = stages.intake.label(labels.values[code])
        if known is None and label is not None:
            new.setdefault(stages.intake.class_key(label), label)
    return list(new.values())


def _class_codes(stages: Stages, labels: Coded) -> np.ndarray:
    table = np.full(len(labels.values) + 1, -1, np.int64)
    present = np.zeros(len(table), np.bool_)
    present[labels.codes] = True
    for code in np.flatnonzero(present[:-1]).tolist():
        table[code] = cast(int, stages.intake.label(labels.values[code])[1])
    return table[labels.codes]


def _first_rows(column: Coded, codes: Sequence[int]) -> list[tuple[int, int]]:
    """The first row of each of `codes` that the column holds, with that code, earliest first."""
    if not codes:
        return []
    rows = len(column.codes)
    first = np.full(len(column.values) + 1, rows)
    np.minimum.at(first, column.codes, np.arange(rows))
    return sorted((row, code) for row, code in zip(first[codes].tolist(), codes, strict=True) if row < rows)


def _as_slice(columns: list[int]) -> slice | list[int]:
    """NumPy copies a slice several times faster than a list of the same columns."""
    first = columns[0] if columns else 0
    return slice(first, first + len(columns)) if columns == list(range(first, first + len(columns))) else columns


def _write_steps(
    steps: np.ndarray, codes: np.ndarray, start: int, stop: int, rows: int, lag: int, train: int, labelled: int
) -> int:
    """At each moment, predict that row if there is one, then bring the label of the row `lag` before it."""
    count, apart = 0, lag > 0 or labelled & IF_ASKED != 0
    for moment in range(start, stop):
        if moment < rows:
            row = moment % len(codes)
            code, operations = -1, PREDICT
            if moment < train:
                code, operations = codes[row], LEARN if codes[row] >= 0 else PREDICT
            elif not apart and codes[row] >= 0:
                code, operations = codes[row], PREDICT | labelled
            steps[count, ROW], steps[count, LABEL], steps[count, OPERATIONS] = row, code, operations
            count += 1
        if apart and moment - lag >= train:
            row = (moment - lag) % len(codes)
            if codes[row] >= 0:
                steps[count, ROW], steps[count, LABEL], steps[count, OPERATIONS] = row, codes[row], labelled
                count += 1
    return count


_schedule = SoleEntry(_write_steps, (SpanType(int64, 2), SpanType(int64, 1), *[int64] * 6))
