"""The file of predictions that replay writes: CSV, with a column of probabilities for each class."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import polars as pl

from streambayes.formats.messages import Message, encode, line_name
from streambayes.formats.shapes import MessageShape
from streambayes.line.intake.values import ClassNames, Label, label_key, label_text, read_id
from streambayes.line.line import Line
from streambayes.line.predictions import Answer, Predictions
from streambayes.line.readings import Coded
from streambayes.recordings.spool import Spool

_FIELDS = [name for name in Answer._fields if name != "proba"]
_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")


class DumpAnswers(NamedTuple):
    """What the service answered to a batch of messages. An answer's place is its position among them all."""

    sources: Sequence[int]
    """For each place, its message."""
    predicted: Sequence[tuple[str, Sequence[Any], Sequence[int], Predictions]]
    """For each line: its name, and its readings' ids, places and predictions. The place -1 means no answer."""
    errors: Mapping[int, Any]
    """The `AnswerMessage` of each refused reading, by its place."""


class PredictionsFile:
    """Rows are held until the end, since a class that comes last needs its column in the header."""

    def __init__(self) -> None:
        self._frames = Spool[pl.DataFrame]()
        self._columns: dict[str, str] = {}
        """For each class's key, its column."""
        self._front: list[str] = []
        self._rows: dict[str | None, int] = {}
        self._waiting: dict[tuple[str | None, str, str | None], int] = {}
        self._late: dict[int, str | None] = {}

    def add(self, rows: np.ndarray, labels: Coded, predictions: Predictions, model: str | None, skip: int = 0) -> None:
        """Rows of a table, but for the first `skip`. `model` is given when there are several."""
        y = _cells(labels.codes, list(map(_spelling(predictions.classes), labels.values)))
        front = {"row": pl.Series(rows), "y": y, **_answer_columns(predictions)}
        self._add(pl.DataFrame(front | self._shares(predictions))[skip:], list(front), model)

    def add_messages(
        self,
        taken: Sequence[bytes | None],
        shape: MessageShape,
        answers: DumpAnswers,
        lines: Mapping[str, Line],
        model: str | None,
    ) -> None:
        """`taken` has single messages, with `None` for each that was refused."""
        messages: list[Any] = [shape.decode(data, len(data)) if data else Message() for data in taken]
        rows, labels = self._rows_and_labels(messages, set(answers.sources), lines, model)
        if not rows:
            return
        frames = []
        for name, ids, places, predictions in answers.predicted:
            whose = {"place": pl.Series(places), "id": _texts(ids), "line": _texts([name] * len(ids))}
            frames.append(pl.DataFrame(whose | _answer_columns(predictions) | self._shares(predictions)))
        if errors := answers.errors.values():
            cells = {name: [getattr(each, name) for each in errors] for name in ("id", "line", *_FIELDS)}
            refused = {
                name: own if Answer.__annotations__.get(name) in (bool, int) else _texts(own)
                for name, own in cells.items()
            }
            frames.append(pl.DataFrame({"place": list(answers.errors), **refused}))
        frame = pl.concat(frames, how="diagonal").filter(pl.col("place") >= 0).sort("place")
        frame = frame.with_columns(row=pl.Series(rows), y=_texts(labels))
        front = ["row", "y", "prediction", "decision", "id", "line"]
        for path in shape.settings.carry:
            values = [(messages[source].carried or {}).get(path) for source in answers.sources]
            for place, error in answers.errors.items():
                values[place] = (error.carried or {}).get(path)
            frame = frame.with_columns(_texts(list(map(_carried_text, values))).alias(f"carried.{path}"))
        front += [name for name in frame.columns if name not in (*front, "place", *self._columns.values())]
        self._add(frame, front, model)

    def _rows_and_labels(
        self, messages: Sequence[Message], answered: set[int], lines: Mapping[str, Line], model: str | None
    ) -> tuple[list[int], list[Label | None]]:
        """For each answered message, its row and its own label. A late label is kept for `write`."""
        spelled = {name: _spelling(line.model.labels) for name, line in lines.items()}
        rows, labels = [], []
        for position, message in enumerate(messages):
            name = line_name(message.line)
            key = (model, name, read_id(message.id))
            y = None if message.y is None else spelled[name](message.y)
            if position in answered:
                row = self._rows[model] = self._rows.get(model, 0) + 1
                rows.append(row)
                labels.append(y)
                if message.id is not None and y is None:
                    self._waiting[key] = row
            elif (message.x is None or message.loose) and key in self._waiting:
                self._late[self._waiting.pop(key)] = cell(y)
        return rows, labels

    def write(self, file: BinaryIO) -> None:
        front = self._front or ["row", "y", *_FIELDS]
        shares = list(self._columns.values())
        pl.DataFrame(schema=front + shares).write_csv(file)
        for frame in self._frames.drain():
            if self._late:
                late = pl.Series([self._late.get(row) for row in frame["row"]], dtype=pl.String)
                frame = frame.with_columns(pl.col("y").fill_null(late))
            predicted = pl.col("prediction").is_not_null()
            known = {name: pl.lit(frame.get_column(name, default=None)).fill_null(0.0) for name in shares}
            frame = frame.select(*front, *(pl.when(predicted).then(each).alias(name) for name, each in known.items()))
            frame.write_csv(file, include_header=False)

    def _shares(self, predictions: Predictions) -> dict[str, pl.Series]:
        """Lines share a class's column, however each spells it. Within a line, a declared `A` is not `a`."""
        keys: list[str] = []
        for label in predictions.classes:
            keys.append(f" {label}" if label_key(label) in keys else label_key(label))
        names = [
            self._columns.setdefault(key, f"p_{label_text(label)}")
            for key, label in zip(keys, predictions.classes, strict=True)
        ]
        return {name: pl.Series(predictions.probabilities[:, at]) for at, name in enumerate(names)}

    def _add(self, frame: pl.DataFrame, front: list[str], model: str | None) -> None:
        """`front` names the columns that stand before the probabilities."""
        self._front = front if model is None else [*front, "model"]
        self._frames.add(frame if model is None else frame.with_columns(model=pl.lit(model)))


def _carried_text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else encode(value).decode()


def _spelling(classes: Sequence[Label]) -> Callable[[object], Label | None]:
    """A function that writes a label as these classes do."""
    names = ClassNames(classes)
    spelled = {names.key(label): label for label in classes}
    return lambda value: None if (label := names.read(value)) is None else spelled.get(names.key(label), label)


def _answer_columns(predictions: Predictions) -> dict[str, pl.Series]:
    """The fields of an answer, but for the probabilities."""
    columns = {name: predictions.column(name) for name in _FIELDS}
    return {
        name: _cells(*column) if isinstance(column, Coded) else pl.Series(column) for name, column in columns.items()
    }


def cell(value: Label | tuple[Any, ...] | None) -> str | None:
    """Text that a spreadsheet would take for a formula gets an apostrophe. A number stays as it is.

    >>> [cell(value) for value in (-1, "bass", "=1+1", "-x")]
    ['-1', 'bass', "'=1+1", "'-x"]
    """
    if value is None or value == ():
        return None
    text = "; ".join(map(label_text, value)) if isinstance(value, tuple) else label_text(value)
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _cells(codes: np.ndarray, values: Sequence[Label | None]) -> pl.Series:
    return _texts([*values, None]).gather(codes)


def _texts(values: Sequence[Any]) -> pl.Series:
    return pl.Series(list(map(cell, values)), dtype=pl.String)
