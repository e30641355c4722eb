"""A progress bar on stderr, shown only on a terminal and only once a run has proved long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

DELAY = 1.0
"""Seconds before the bar appears."""


@contextmanager
def progress(unit: str) -> Iterator[Callable[[int, float], None]]:
    """Gives a function to call with the count so far and the share done, which is 0 if unknown."""
    start, bar = time.monotonic(), None

    def advance(count: int, share: float) -> None:
        nonlocal bar
        if bar is None:
            if time.monotonic() - start < DELAY or not sys.stderr.isatty():
                return
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
            bar.add_task("", total=1 if share else None)
        bar.update(bar.task_ids[0], completed=share, description=f"{count:,} {unit}")

    with ExitStack() as stack:
        yield advance
