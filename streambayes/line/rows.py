"""A reading as one row of 8-byte words: its values, its `Outcome`, its probabilities and the model's memo.

A reading that waits for its label is kept as a record: a header that gives its `Shape`, and then its row.
"""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from streambayes.line.predictions import BLANK_OUTCOME, OUTCOME_FIELDS, OUTCOME_WORDS, outcomes_of

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

HEADER = struct.Struct("=4I")
UNFILLED = bytes(HEADER.size)
"""The header of a record whose reading is still queued."""
_WHOLE = struct.Struct("q")
_MEMOS_IN_A_WORD = 4
_NAN, _BLANK_OUTCOME = np.float64(np.nan).tobytes(), BLANK_OUTCOME.tobytes()


class Shape(NamedTuple):
    schema: int
    """A place in the line's list of `Schema`."""
    values: int
    classes: int
    memos: int


class Schema(NamedTuple):
    """The names of what a row holds. A line lists all that it has used, so records of older releases stay readable."""

    fields: list[str]
    views: list[str]


class RowLayout:
    """Where each part lies in a row of the model as it stands."""

    def __init__(self, model: BayesClassifier, schemas: Sequence[Schema]) -> None:
        self._model = model
        current = Schema(list(OUTCOME_FIELDS), list(model.memo_views))
        self.schemas = list(schemas) if schemas and schemas[-1] == current else [*schemas, current]
        shape = self.shape = Shape(len(self.schemas) - 1, len(model.columns.names), len(model.labels), model.memo_width)
        self.header = HEADER.pack(*shape)
        self.results = slice(shape.values, shape.values + OUTCOME_WORDS + shape.classes)
        """The outcome and the probabilities."""
        self.words = self._words(shape)
        self.size = 8 * self.words
        self.record_size = HEADER.size + self.size
        kept = Shape(*shape[:3], memos=1)
        self.kept_header, self.kept_size = HEADER.pack(*kept), 8 * self._words(kept)
        """Of the record of a labelled reading, which needs no memo."""
        self.blank_values = _NAN * shape.values
        self.blank_rest = _BLANK_OUTCOME.ljust(self.size - len(self.blank_values), b"\0")

    def blank(self, count: int) -> np.ndarray:
        return np.frombuffer(self.blank_values + self.blank_rest)[None].repeat(count, 0)

    def row(self, record: bytes | bytearray) -> bytes | bytearray:
        """The row of a record of this shape or an earlier one."""
        if record.startswith(self.header):
            return record[HEADER.size :]
        return self.widened(
            np.frombuffer(record, offset=HEADER.size)[None], Shape(*HEADER.unpack_from(record))
        ).tobytes()

    def narrowed(self, row: bytearray, header: bytes) -> bytes:
        """A row as a record with this header. It leaves out classes that were not yet learned when the row was run."""
        shape, memos = Shape(*HEADER.unpack(header)), 8 * self.results.stop
        front = row[: 8 * (shape.values + OUTCOME_WORDS + shape.classes)]
        return (header + front + row[memos:])[: HEADER.size + 8 * self._words(shape)]

    def field(self, record: bytes | bytearray, name: str) -> int:
        """An integer field of a record's outcome, or 0 if the record is older than that field."""
        schema, values, _, _ = HEADER.unpack_from(record)
        fields = self.schemas[schema].fields
        return _WHOLE.unpack_from(record, HEADER.size + 8 * (values + fields.index(name)))[0] if name in fields else 0

    def widened(self, old: np.ndarray, shape: Shape) -> np.ndarray:
        """Rows of an earlier shape in this one. What they lack is blank."""
        fields, views = self.schemas[shape.schema]
        rows, chances = self.blank(len(old)), shape.values + len(fields)
        rows[:, : shape.values] = old[:, : shape.values]
        results = rows[:, self.results]
        results[:, OUTCOME_WORDS : OUTCOME_WORDS + shape.classes] = old[:, chances : chances + shape.classes]
        memos = old[:, chances + shape.classes :].view(np.int16)[:, : shape.memos]
        if shape.schema == self.shape.schema:
            results[:, :OUTCOME_WORDS] = old[:, shape.values : chances]
        else:
            outcomes, memos = outcomes_of(results), self._model.upgraded_memos(memos, views)
            for word, name in enumerate(fields, shape.values):
                if name in OUTCOME_FIELDS:
                    outcomes[name] = old[:, word].view(outcomes.dtype[name])
        rows[:, self.results.stop :].view(np.int16)[:, : memos.shape[1]] = memos
        return rows

    def tables(self, records: Iterable[bytearray]) -> Iterator[np.ndarray]:
        """Stored records as rows in this layout, a table for each shape among them. Refuses one that does not fit."""
        alike = defaultdict(list)
        for record in records:
            alike[bytes(record[: HEADER.size]), len(record)].append(record)
        for (header, size), group in alike.items():
            shape = Shape(*HEADER.unpack(header.ljust(HEADER.size)))
            if any(np.greater(shape[:3], self.shape[:3])) or size != HEADER.size + 8 * self._words(shape):
                raise ValueError("a waiting reading does not fit its model")
            rows = np.frombuffer(b"".join(group)).reshape(len(group), -1)[:, HEADER.size // 8 :]
            yield rows if shape == self.shape else self.widened(rows, shape)

    def _words(self, shape: Shape) -> int:
        fields = len(self.schemas[shape.schema].fields)
        return shape.values + fields + shape.classes + -(-shape.memos // _MEMOS_IN_A_WORD)
