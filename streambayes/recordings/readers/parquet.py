"""Parquet, a row group at a time."""

import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr
from typing import BinaryIO

import numpy as np
import polars as pl

from streambayes.errors import InputError
from streambayes.line.intake import limits
from streambayes.recordings.choices import find_name
from streambayes.recordings.table import Source, Table, check_width, rows_in_a_table


def read_parquet(file: BinaryIO, name: str, ignored: Sequence[str]) -> Source:
    def tables() -> Iterator[Table]:
        try:
            file.seek(0)
            scan = _with_lists_spread(pl.scan_parquet(file), ignored)
            schema, total, given = scan.collect_schema(), scan.select(pl.len()).collect().item(), 0
            check_width(len(schema), name)
            source.categorical |= {column: True for column, kind in schema.items() if kind in (pl.Categorical, pl.Enum)}
            index = [each for each in schema if re.fullmatch(r"__index_level_\d+__", each)]  # pandas puts it last.
            scan = scan.select(pl.selectors.by_name(index), ~pl.selectors.by_name(index)) if index else scan
            for frame in scan.collect_batches(chunk_size=rows_in_a_table(len(schema))):
                yield Table(frame, np.arange(given, given + frame.height) + 1, (given + frame.height) / max(total, 1))
                given += frame.height
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            cause = str(error).partition(os.linesep)[0]
            raise InputError(f"{name} cannot be read as Parquet: {cause}. Copy or save it again") from None
        if given != total:  # After a panic in one of its threads, Polars just stops.
            raise InputError(f"{name} is damaged: {given:,} of its {total:,} rows can be read. Copy or save it again")

    source = Source(tables(), context=_panics_hidden())
    return source


def _with_lists_spread(scan: pl.LazyFrame, ignored: Sequence[str]) -> pl.LazyFrame:
    """A list of numbers that has one length in all rows, such as a spectrum, becomes the columns `name.0` and on."""
    columns, schema = list[pl.Expr](), scan.collect_schema()
    for at, (name, kind) in enumerate(schema.items()):
        spread = [pl.nth(at)]
        if isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric() and not find_name(name, ignored):
            lists = pl.nth(at).cast(pl.List(kind.inner)).list
            lengths = scan.select(lists.len().drop_nulls().unique()).collect(engine="streaming").to_series()
            lengths = lengths.filter(lengths > 0)
            if len(lengths) == 1 and lengths[0] <= limits.FEATURES:
                spread = [lists.get(place, null_on_oob=True).alias(f"{name}.{place}") for place in range(lengths[0])]
        columns += spread
    return scan.select(columns) if len(columns) > len(schema) else scan


@contextmanager
def _panics_hidden() -> Iterator[None]:
    """Polars' threads print their panics over a damaged file to descriptor 2, and no setting stops that.

    Python's own output goes on to a copy of the descriptor.
    """
    with ExitStack() as stack, open(os.devnull, "w") as null:
        copy = stack.enter_context(open(os.dup(2), "w", 1, errors="backslashreplace"))
        for handler in logging.root.handlers:
            if isinstance(handler, logging.StreamHandler) and handler.stream is sys.stderr:
                stack.callback(handler.setStream, handler.setStream(copy))
        stack.enter_context(redirect_stderr(copy))
        os.dup2(null.fileno(), 2)
        stack.callback(os.dup2, copy.fileno(), 2)
        yield
