"""When to take a snapshot."""

SHARE = 0.1
"""The largest share of the time that snapshots may take."""
LONGEST_PAUSE = 60
"""Seconds between slow snapshots, whatever their share. It bounds what a restore has to catch up."""
BACKLOG, SMALL_STEP = 20_000, 1000
"""A backlog is cleared when BACKLOG readings and labels came since the last snapshot, and the last step was small."""


class Schedule:
    """A snapshot is due at once, then at a fixed interval, and right after a backlog."""

    def __init__(self, seconds: float, now: float, handled: int) -> None:
        self._seconds = seconds
        self._due = self._not_before = now
        self._saved = self._seen = handled

    def due(self, now: float, handled: int) -> bool:
        """Ask once a step, except while a snapshot is written. `handled` counts readings and labels."""
        small, self._seen = handled - self._seen < SMALL_STEP, handled
        return now >= self._not_before and (now >= self._due or (small and handled - self._saved >= BACKLOG))

    def taken(self, began: float, spent: float) -> None:
        cycle = min(spent / SHARE, spent + LONGEST_PAUSE)
        self._due, self._not_before, self._saved = began + self._seconds, began + cycle, self._seen
