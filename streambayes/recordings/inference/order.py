"""The order in which a recording's rows are played, and which of their labels come."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from streambayes.line.readings import Coded, Readings
from streambayes.recordings.spool import Spool
from streambayes.recordings.table import Note, rows_in_a_table

SEED = 0
"""For the shuffle of an export, and for the choice of the labels that come."""


class RowBatch(NamedTuple):
    readings: Readings
    rows: np.ndarray
    """Each reading's row, from 1, counted on through the files."""
    file: int
    share: float
    """How much of the recording has been given, with this batch."""


def exports_shuffled(batches: Iterator[RowBatch], names: Sequence[str], note: Note) -> Iterator[RowBatch]:
    """Shuffles the whole if each class forms one block in it, and otherwise each file in which that is so."""
    sorted_by_class, batches = _look_ahead(batches)
    if sorted_by_class:
        note(shuffle_note(", ".join(dict.fromkeys(names))))
        yield from shuffled(batches, SEED)
    elif len(names) == 1:
        yield from batches
    else:
        for file, part in groupby(batches, lambda batch: batch.file):
            yield from exports_shuffled(part, [names[file]], note)


def shuffle_note(where: str) -> str:
    return (
        f"Each class forms one block in {where}, as in an export, so the rows are shuffled with seed {SEED}. "
        "If the items really came in that order, give --keep-order."
    )


def shuffled(batches: Iterable[RowBatch], seed: int) -> Iterator[RowBatch]:
    parts = list(batches)
    last, file = parts[-1].readings, parts[-1].file
    rows = np.concatenate([part.rows for part in parts])
    numbers = np.full((len(rows), len(last.numeric)), np.nan)
    codes = {name: np.full(len(rows), -1) for name in last.categorical}
    labels = np.concatenate([part.readings.labels.codes for part in parts])
    end = len(rows)
    while parts:  # Later batches only add columns, at the end.
        readings = parts.pop().readings
        span = slice(end - len(readings), end)
        numbers[span, : len(readings.numeric)] = readings.numbers
        for name, column in readings.categorical.items():
            codes[name][span] = column.codes
        end = span.start
    order = np.random.RandomState(seed).permutation(len(rows))  # NumPy never changes this generator's output.
    step = rows_in_a_table(numbers.shape[1] + len(codes))
    for start in range(0, len(rows), step):
        some = order[start : start + step]
        categorical = {name: Coded(codes[name][some], column.values) for name, column in last.categorical.items()}
        readings = Readings(last.numeric, numbers[some], categorical, Coded(labels[some], last.labels.values))
        yield RowBatch(readings, rows[some], file, (start + len(some)) / len(rows))


def thinned(batches: Iterable[RowBatch], fraction: float) -> Iterator[RowBatch]:
    """Each label comes with this probability."""
    random = np.random.RandomState(SEED + 1)
    for batch in batches:
        codes, values = batch.readings.labels
        labels = Coded(np.where(random.random_sample(len(codes)) < fraction, codes, -1), values)
        yield batch._replace(readings=replace(batch.readings, labels=labels))


def _look_ahead(batches: Iterator[RowBatch]) -> tuple[bool, Iterator[RowBatch]]:
    """Whether each class forms one block, and the same batches again. It reads only until a class comes back."""
    held = Spool[RowBatch]()
    blocks: list[int] = []
    for batch in batches:
        codes = batch.readings.labels.codes
        codes = codes[codes >= 0]
        blocks += codes[np.diff(codes, prepend=blocks[-1:] or -1) != 0].tolist()
        if len(set(blocks)) < len(blocks):
            return False, chain(held.drain(), [batch], batches)
        held.add(batch)
    return len(blocks) > 1, held.drain()
