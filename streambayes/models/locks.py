"""The models' locks. A fork waits for them all, so that the child gets whole models and no lock that nobody holds."""

import os
import threading
import weakref
from typing import Any

_living: set[weakref.ref[Any]] = set()
_forking = threading.RLock()
_held: list[Any] = []


def new_lock() -> Any:
    """A reentrant lock. Whoever takes several must take them in the order of their `id`."""
    lock = threading.RLock()
    _living.add(weakref.ref(lock, _living.discard))
    return lock


def _take_all() -> None:
    _forking.acquire()
    while untaken := {reference() for reference in _living.copy()} - {None, *_held}:
        for lock in sorted(untaken, key=id):
            lock.acquire()  # type: ignore[union-attr]
            _held.append(lock)


def _release_all() -> None:
    while _held:
        _held.pop().release()
    _forking.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)
