"""Which columns join a file of labels to the readings."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from streambayes.line.intake.counters import TIMESTAMP, are_dates, counter_kind, mostly_distinct, names_an_id
from streambayes.recordings.inference.header import names_remarks

Pair = tuple[pl.Series, pl.Series]
"""A column of the readings, and its counterpart among the labels."""


def ids_of(columns: Iterable[pl.Series]) -> pl.Series:
    """Each row's id as text. 17, 17.0 and 0017 are one id, since a spreadsheet turns each into the others."""
    parts = [
        column.cast(pl.String).str.strip_chars().str.replace(r"^0*([0-9]+)(?:\.0*)?$", "${1}") for column in columns
    ]
    return pl.select(pl.concat_str([pl.lit(part) for part in parts], separator=" / ")).to_series()


def choose_key(common: list[Pair]) -> list[Pair]:
    """The likeliest id among the common columns, with any that it needs to tell readings apart, such as its batch.

    Times, measurements and row numbers come last, since each file may have its own.
    """

    def rank(pair: Pair) -> tuple[bool, bool, int]:
        doubtful = holds_times(pair[1]) or is_measured(pair[1]) or all(map(counts_rows, pair))
        distinct = pair[1].n_unique()
        identifies = names_an_id(pair[1].name) or distinct > 0.9 * len(pair[1])
        return identifies and not doubtful, _is_varied(pair[1]), distinct

    key: list[Pair] = []
    for pair in sorted(common, key=rank, reverse=True):
        if not key or _refines(pair, key):
            key.append(pair)
    return key if key and _is_varied(ids_of(own for _, own in key).alias(key[0][1].name)) else []


def counts_rows(column: pl.Series) -> bool:
    numbers = _numbers(column)
    return bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())


def shows_another_order(column: pl.Series, readings: pl.DataFrame) -> bool:
    """Whether a column among the labels holds ids, so that their rows may not be in the order of the readings."""
    if counts_rows(column):
        own = _numbers(column)
        return any(_is_shuffle(_numbers(each), own) for each in readings)
    if is_measured(column) or names_remarks(column.name):
        return False
    distinct = column.n_unique()
    return names_an_id(column.name) or distinct == len(column) or mostly_distinct(distinct, len(column))


def _refines(pair: Pair, key: list[Pair]) -> bool:
    """Whether a further column tells more readings apart, and the two files agree on it."""
    (theirs, own), (more_theirs, more_own), (both_theirs, both_own) = (
        map(ids_of, zip(*pairs, strict=True)) for pairs in (key, [pair], [*key, pair])
    )
    each_found = own.is_in(theirs.implode()) & more_own.is_in(more_theirs.implode())
    agreeing = both_own.is_in(both_theirs.implode()).sum()
    return both_theirs.n_unique() > theirs.n_unique() and agreeing > 0.9 * int(each_found.sum())


def _is_varied(column: pl.Series) -> bool:
    """Whether it has enough different values to be an id, or is named as one."""
    return names_an_id(column.name) or 10 * column.n_unique() > len(column)


def _is_shuffle(numbers: np.ndarray, count: np.ndarray) -> bool:
    """Whether `numbers` are different members of `count`, in another order."""
    members = len(np.intersect1d(numbers, count)) == len(numbers) >= 10
    return members and not np.array_equal(numbers, count[: len(numbers)])


def _numbers(column: pl.Series) -> np.ndarray:
    return column.cast(pl.Float64, strict=False).to_numpy()


def is_measured(column: pl.Series) -> bool:
    numbers = _numbers(column)
    return bool((numbers > np.floor(numbers)).any())


def holds_times(column: pl.Series) -> bool:
    texts = column.drop_nulls().cast(pl.String).to_list()
    return are_dates(column.name, texts) or counter_kind(column.name, _numbers(column)) == TIMESTAMP
