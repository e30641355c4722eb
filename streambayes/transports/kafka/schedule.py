"""When to take a snapshot."""

SHARE = 0.1
"""The most of the time that snapshots may take."""
BURST, CALM = 20_000, 1000
"""Readings and labels: since the last snapshot, and in one step."""


class Schedule:
    """Every so many seconds, and as soon as a backlog is cleared, so that its large snapshot delays no live reading."""

    def __init__(self, seconds: float, now: float, handled: int) -> None:
        self._seconds = seconds
        self._taken = self._rested = now
        self._saved = self._seen = handled

    def due(self, now: float, handled: int) -> bool:
        """Ask once a step. `handled` counts readings and labels."""
        calm, self._seen = handled - self._seen < CALM, handled
        return now >= self._rested and (now >= self._taken + self._seconds or (calm and handled - self._saved >= BURST))

    def taken(self, began: float, ended: float) -> None:
        self._taken, self._rested, self._saved = began, began + (ended - began) / SHARE, self._seen
