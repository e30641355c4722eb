"""A recording as the service's messages, in the order in which replay plays it."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from streambayes.formats.messages import Message
from streambayes.line.intake.values import Label
from streambayes.line.readings import Coded
from streambayes.recordings.inference.order import RowBatch

if TYPE_CHECKING:
    from streambayes.line.line import Line


def as_messages(batches: Iterable[RowBatch], line: str | None, delay: int) -> Iterator[Message]:
    """A reading's id is its row. With a delay, the label of reading `i` comes just before reading `i + delay`."""
    coming: deque[tuple[int, Label | None]] = deque()
    for batch in batches:
        readings = batch.readings
        names = [*readings.numeric, *readings.categorical]
        numbers = np.clip(readings.numbers, -1e308, 1e308).tolist()  # JSON has no infinity. Both count as invalid.
        categories = [_decoded(column) for column in readings.categorical.values()]
        for row, y, values, *texts in zip(
            batch.rows.tolist(), _decoded(readings.labels), numbers, *categories, strict=True
        ):
            yield Message(id=row, line=line, x=dict(zip(names, values + texts, strict=True)), y=None if delay else y)
            if delay:
                coming.append((row, y))
                if len(coming) == delay:
                    yield from _labels([coming.popleft()], line)
    yield from _labels(coming, line)


def asked_only(batches: Iterable[RowBatch], twin: Line, delay: int) -> Iterator[RowBatch]:
    """Without the labels that `twin` does not ask for. A new line with its settings asks for the same."""
    from streambayes.line.playback import Playback

    playback = Playback(twin, delay)
    for batch in batches:
        codes, values = batch.readings.labels
        labels = Coded(np.where(playback.push(batch.readings).outcomes["ask"] > 0, codes, -1), values)
        yield batch._replace(readings=replace(batch.readings, labels=labels))


def _labels(labels: Iterable[tuple[int, Label | None]], line: str | None) -> Iterator[Message]:
    return (Message(id=row, line=line, y=y) for row, y in labels if y is not None)


def _decoded(column: Coded) -> list[Label | None]:
    return list(map([*column.values, None].__getitem__, column.codes.tolist()))
