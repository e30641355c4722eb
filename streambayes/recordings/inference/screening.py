"""The checks that need readings and labels together: sentinels, and columns that give the label away.

They look at the first rows in the order of play. An export has been shuffled by then, so these hold all its classes.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from streambayes.line.intake.counters import ID, counts_within_classes
from streambayes.line.readings import Readings
from streambayes.recordings.choices import listed
from streambayes.recordings.inference.label import FLAG_WORDS
from streambayes.recordings.inference.leaks import Candidate, giveaways
from streambayes.recordings.inference.order import RowBatch
from streambayes.recordings.inference.roles import CATEGORICAL, NUMERIC
from streambayes.recordings.inference.schema import GIVEAWAY, LABEL, TableSchema
from streambayes.recordings.inference.sentinels import Sentinels
from streambayes.recordings.table import Note

_MOST_CELLS = 1 << 23
"""Where few rows have labels, the search for labelled rows stops after about this many cells."""


def screened(batches: Iterator[RowBatch], schema: TableSchema, size: int, note: Note) -> Iterator[RowBatch]:
    """Settles the roles at once, by `size` labelled rows. Gives the batches without what is left out."""
    held = [next(batches)]
    first = held[0].readings
    most = max(size, _MOST_CELLS // (len(first.numeric) + len(first.categorical))) if schema.classes else size
    labelled, height = int((first.labels.codes >= 0).sum()), len(first)
    while labelled < size and height < most and (batch := next(batches, None)):
        held.append(batch)
        labelled, height = labelled + int((batch.readings.labels.codes >= 0).sum()), height + len(batch.rows)
    classes = np.concatenate([each.readings.labels.codes for each in held])[:most]
    numbers = np.concatenate([each.readings.numbers[:, : len(first.numeric)] for each in held])
    sentinels = Sentinels(numbers[:size], classes[:size], schema.named_by("keep"))
    if len(rows := np.flatnonzero(classes >= 0)[:size]):
        features = [Candidate(*pair, False) for pair in zip(first.numeric, numbers[rows].T.copy(), strict=True)]
        for name in first.categorical:
            codes = np.concatenate([each.readings.categorical[name].codes for each in held])[rows]
            features.append(_coded(name, codes, held[-1].readings.categorical[name].values))
        _leave_out(schema, features, classes[rows], np.concatenate([each.rows for each in held])[rows], note)
    return _cleaned(chain(_drained(held), batches), schema, sentinels, note)


def _coded(name: str, codes: np.ndarray, categories: Sequence[object]) -> Candidate:
    """Yes and no count as 1 and 0."""
    flags = [FLAG_WORDS.get(str(each).lower()) for each in categories]
    is_text = None in flags or len(set(flags)) < len(flags)
    numbers = np.array([*(range(len(flags)) if is_text else flags), np.nan], float)
    return Candidate(name, numbers[codes], is_text)


def _leave_out(
    schema: TableSchema, features: list[Candidate], classes: np.ndarray, rows: np.ndarray, note: Note
) -> None:
    kept = {*schema.named_by("keep"), *schema.known}
    counters = [
        each.name
        for each in features
        if not each.is_text and each.name not in kept and counts_within_classes(each.values, classes, rows)
    ]
    position = {name: at for at, name in enumerate(schema.roles)}
    label = position[schema.with_role(LABEL)[0]]
    features = sorted((each for each in features if each.name not in counters), key=lambda each: position[each.name])
    before = [each for each in features if position[each.name] < label]
    verdicts = giveaways(before, features[len(before) :], schema.label, classes)
    leaks = [name for name, leak in verdicts.items() if leak and name not in kept]
    if len(leaks) == len(features):
        leaks = []
    if doubtful := [name for name in verdicts if name not in kept and name not in leaks]:
        remedy = "leave it out with --ignore" if len(doubtful) < len(features) else "the scores mean nothing"
        note(f"Kept, though they follow the label almost exactly: {listed(doubtful)}. If one is no sensor, {remedy}.")
    schema.leave_out(dict.fromkeys(counters, ID) | dict.fromkeys(leaks, GIVEAWAY))


def _cleaned(batches: Iterator[RowBatch], schema: TableSchema, sentinels: Sentinels, note: Note) -> Iterator[RowBatch]:
    for batch in batches:
        readings = batch.readings
        sentinels.blank(readings.numeric, readings.numbers)
        yield batch._replace(readings=_with_only(readings, set(schema.with_role(NUMERIC, CATEGORICAL))))
    for value, counts in sentinels.found.items():
        schema.count_missing(counts)
        note(
            f"{value:.12g} lies far outside the other values of {listed(counts)}, and is taken as missing in "
            f"{counts.total():,} cells. If it is a true value, name the column with --keep."
        )


def _with_only(readings: Readings, features: set[str]) -> Readings:
    used = [at for at, name in enumerate(readings.numeric) if name in features]
    numbers = readings.numbers if len(used) == len(readings.numeric) else readings.numbers.take(used, axis=1)
    categorical = {name: column for name, column in readings.categorical.items() if name in features}
    return Readings(tuple(readings.numeric[at] for at in used), numbers, categorical, readings.labels)


def _drained(held: list[RowBatch]) -> Iterator[RowBatch]:
    while held:
        yield held.pop(0)
