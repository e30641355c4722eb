"""A line's running totals, now and at evenly spaced readings: over its whole run, and over the latest part."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.structs import Struct, real, records, whole

POINTS = 128
LATEST_STRIDE = 256
SIZES = {"points": POINTS}


class Totals(Struct):
    readings = whole()
    labels = whole()
    foreign = whole()
    scored = whole()
    right = whole()
    majority = whole()
    """How many of the scored readings the most frequent label so far would have got right."""
    repeat_last = whole()
    """The same for the latest label."""
    judged = whole()
    """The scored readings in the blocks that the accuracy alarm has judged."""
    judged_right = real()
    """How many of those would have been right, had they been a random sample of the belt."""


class History(Struct):
    """Two rings of points, so its memory is fixed."""

    overall = records(Totals, "points")
    latest = records(Totals, "points")
    stride = whole(1)
    """The spacing of the overall points. It doubles whenever they are used up."""
    next_mark = whole()

    def tracks(self, totals: Totals) -> dict[str, dict[str, list[int]]]:
        """For each ring, each total at each point, oldest first, and then as it is now."""
        tracks, now = {}, totals.state()
        for name, ring, stride in (("whole", self.overall, self.stride), ("latest", self.latest, LATEST_STRIDE)):
            marks = -(-totals.readings // stride)
            points = ring[np.arange(max(0, marks - POINTS), marks) % POINTS]
            tracks[name] = {total: [*points[total].tolist(), count] for total, count in now.items()}
        return tracks

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        if not 1 <= self.stride < 2**55:
            raise ValueError("the history's spacing is out of range")


@kernel
def mark(history: History, totals: Totals) -> None:
    """Notes the totals. It is called just before a reading, whenever the count of readings is at `next_mark`."""
    readings = totals.readings
    if readings >= POINTS * history.stride:
        history.stride *= 2
        for point in range(POINTS // 2):
            history.overall[point] = history.overall[2 * point]
    for ring, stride in ((history.overall, history.stride), (history.latest, np.int64(LATEST_STRIDE))):
        if readings % stride == 0:
            noted = ring[readings // stride % POINTS]
            noted.readings, noted.labels, noted.foreign = readings, totals.labels, totals.foreign
            noted.scored, noted.right = totals.scored, totals.right
            noted.majority, noted.repeat_last = totals.majority, totals.repeat_last
            noted.judged, noted.judged_right = totals.judged, totals.judged_right
    history.next_mark = readings + min(history.stride, LATEST_STRIDE)
