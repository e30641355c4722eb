"""The file of predictions that replay writes: CSV, with a column of probabilities for each class."""

import re
from collections.abc import Mapping, Sequence
from typing import BinaryIO

import msgspec
import numpy as np
import polars as pl

from streambayes.formats.messages import Message, decode, line_name
from streambayes.line.intake.values import Label, label_key, label_text, read_id, read_label
from streambayes.line.line import Line
from streambayes.line.predictions import Predictions
from streambayes.line.readings import Coded
from streambayes.recordings.spool import Spool

_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")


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

    def add(self, rows: np.ndarray, labels: Coded, made: Predictions, model: str | None, skip: int = 0) -> None:
        """Rows of a table, but for the first `skip`. `model` is given when there are several."""
        spelled = {label_key(label): label for label in made.classes}
        columns = {
            "row": pl.Series(rows),
            "y": _cells(labels.codes, [spelled.get(label_key(label), label) for label in labels.values]),
            "prediction": _cells(made.prediction_codes, made.classes),
            "decision": _cells(made.decision_codes, made.actions),
            "foreign": pl.Series(made.foreign_flags),
        }
        shares = {self._column(label): pl.Series(made.probabilities[:, at]) for at, label in enumerate(made.classes)}
        self._add(columns, shares, model, skip)

    def add_messages(
        self, taken: Sequence[bytes | None], answers: Mapping[int, bytes], lines: Mapping[str, Line], model: str | None
    ) -> None:
        """Single messages, with `None` for each that was refused, and the answers by their positions."""
        spelled = {(name, label_key(label)): label for name, line in lines.items() for label in line.model.labels}
        records = []
        for position, data in enumerate(taken):
            message = decode(data) if data else Message()
            assert isinstance(message, Message)
            name, label = line_name(message.line), read_label(message.y)
            key = (model, name, read_id(message.id))
            y = None if label is None else cell(spelled.get((name, label_key(label)), label))
            if position in answers:
                row = self._rows[model] = self._rows.get(model, 0) + 1
                records.append({"row": row, "y": y, **msgspec.json.decode(answers[position])})
                if message.id is not None and y is None:
                    self._waiting[key] = row
            elif message.x is None and key in self._waiting:
                self._late[self._waiting.pop(key)] = y
        if not records:
            return
        columns = {"row": pl.Series([record["row"] for record in records])}
        columns["y"] = pl.Series([record["y"] for record in records], dtype=pl.String)
        for name in ("prediction", "decision", "id", "line"):
            columns[name] = pl.Series([cell(record[name]) for record in records], dtype=pl.String)
        columns["foreign"] = pl.Series([record["foreign"] for record in records])
        rows = [{self._column(label): share for label, share in record["proba"].items()} for record in records]
        shares = {
            name: pl.Series([row.get(name, 0.0) for row in rows], dtype=pl.Float64) for name in set().union(*rows)
        }
        self._add(columns, shares, model)

    def write(self, file: BinaryIO) -> None:
        front = self._front or ["row", "y", "prediction", "decision", "foreign"]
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

    def _column(self, label: Label) -> str:
        return self._columns.setdefault(label_key(label), f"p_{label_text(label)}")

    def _add(
        self, columns: dict[str, pl.Series], shares: dict[str, pl.Series], model: str | None, skip: int = 0
    ) -> None:
        if model is not None:
            columns["model"] = pl.Series([model] * len(columns["row"]))
        self._front = list(columns)
        self._frames.add(pl.DataFrame(columns | shares)[skip:])


def cell(value: Label | None) -> str | None:
    """Text that a spreadsheet would take for a formula gets an apostrophe. A number stays as it is.

    >>> [cell(value) for value in (-1, "bass", "=1+1", "-x")]
    ['-1', 'bass', "'=1+1", "'-x"]
    """
    if value is None:
        return None
    text = label_text(value)
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _cells(codes: np.ndarray, values: Sequence[Label]) -> pl.Series:
    return pl.Series([*map(cell, values), None], dtype=pl.String).gather(codes)
