"""Reads ahead in a thread. The compiled loop releases the GIL, so reading and playing run at the same time."""

import queue
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

_DEPTH = 4


@contextmanager
def ahead[Item](items: Iterable[Item]) -> Iterator[Iterator[Item]]:
    """Gives the same items, made in a background thread. An error there is raised here, in its turn."""
    ready: queue.Queue[tuple[Any, BaseException | None]] = queue.Queue(_DEPTH)
    stop = threading.Event()

    def produce() -> None:
        try:
            for item in items:
                ready.put((item, None))
                if stop.is_set():
                    return
            ready.put((None, StopIteration()))
        except BaseException as error:
            ready.put((None, error))

    def consume() -> Iterator[Item]:
        while (entry := ready.get())[1] is None:
            yield entry[0]
        if not isinstance(entry[1], StopIteration):
            raise entry[1]

    thread = threading.Thread(target=produce, name="reader", daemon=True)  # It may be waiting on stdin at exit.
    thread.start()
    try:
        yield consume()
    finally:
        stop.set()
        with suppress(queue.Empty):
            while True:
                ready.get_nowait()
        thread.join(timeout=1)
