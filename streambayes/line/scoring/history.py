"""A line's running totals, now and at evenly spaced readings: over its whole run, and over the latest part."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.structs import Struct, real, records, whole

POINTS = 128
LATEST_STRIDE = 256
SIZES = {"points": POINTS}


class Point(Struct):
    """The totals that the history keeps."""

    readings = whole()
    labels = whole()
    scored = whole()
    right = whole()
    judged = whole()
    """The scored readings in the blocks that the accuracy alarm has judged."""
    judged_right = real()
    """How many of those would have been right, had they been a random sample of the belt."""
    recent = whole(dtype=np.int32)
    """The scored readings in the window. The next four count among these."""
    recent_right = whole(dtype=np.int32)
    recent_judged_right = whole(dtype=np.int32)
    recent_majority = whole(dtype=np.int32)
    recent_repeat_last = whole(dtype=np.int32)


class Totals(Point):
    foreign = whole()
    majority = whole()
    """How many of the scored readings the most frequent label so far would have got right."""
    repeat_last = whole()
    """The same for the latest label."""


class History(Struct):
    """Three arrays of points, so its memory is fixed."""

    overall = records(Point, "points")
    lowest = records(Point, "points")
    """Between each overall point and the next, the one where a full window was least accurate. Blank if none was."""
    latest = records(Point, "points")
    """A ring."""
    stride = whole(1)
    """The spacing of the overall points. It doubles whenever they are used up."""
    place = whole()
    """Of the last overall point."""
    next_mark = whole()

    def tracks(self, totals: Totals) -> dict[str, np.ndarray]:
        """The evenly spaced points of the `whole` run and of its `latest` part, oldest first, and then the present."""
        now = Point.blank()[None]
        now[0] = tuple(getattr(totals, name) for name in now.dtype.names or ())
        tracks = {}
        for name, ring, stride in (("whole", self.overall, self.stride), ("latest", self.latest, LATEST_STRIDE)):
            marks = -(-totals.readings // stride)
            tracks[name] = np.concatenate([ring[np.arange(max(0, marks - POINTS), marks) % POINTS], now])
        return tracks

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        if not (1 <= self.stride < 2**55 and 0 <= self.place < POINTS):
            raise ValueError("the history's spacing is out of range")


@kernel
def mark(history: History, totals: Totals) -> None:
    """Notes the totals. It is called just before a reading, whenever the count of readings is at `next_mark`."""
    readings, lowest = totals.readings, history.lowest
    if readings >= POINTS * history.stride:
        history.stride *= 2
        for point in range(POINTS // 2):
            history.overall[point] = history.overall[2 * point]
            first, second = lowest[2 * point], lowest[2 * point + 1]
            lowest[point] = lowest[2 * point + _is_lower(second.recent_right, second.recent, first)]
        for point in range(POINTS // 2, POINTS):
            lowest[point].recent = 0
    if readings % history.stride == 0:
        history.place = readings // history.stride
        _note(totals, history.overall[history.place])
    if readings % LATEST_STRIDE == 0:
        _note(totals, history.latest[readings // LATEST_STRIDE % POINTS])
    history.next_mark = readings + min(history.stride, LATEST_STRIDE)


@inlined
def note_if_lowest(history: History, totals: Totals) -> None:
    if _is_lower(totals.recent_right, totals.recent, history.lowest[history.place]):
        _note(totals, history.lowest[history.place])


@inlined
def _is_lower(right: int, count: int, point: Point) -> bool:
    return point.recent == 0 or right * point.recent < point.recent_right * count


@kernel
def _note(totals: Totals, point: Point) -> None:
    point.readings, point.labels, point.scored, point.right = (
        totals.readings,
        totals.labels,
        totals.scored,
        totals.right,
    )
    point.judged, point.judged_right = totals.judged, totals.judged_right
    point.recent, point.recent_right = totals.recent, totals.recent_right
    point.recent_judged_right = totals.recent_judged_right
    point.recent_majority, point.recent_repeat_last = totals.recent_majority, totals.recent_repeat_last
