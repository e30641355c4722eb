"""A line's running totals at evenly spaced readings, in fixed memory: over its whole run, and over the latest part."""

import numpy as np

from streambayes.compiled.jit import kernel

TOTALS = ("readings", "labels", "foreign", "scored", "right", "majority", "repeat_last")
READINGS, LABELS, FOREIGNERS, SCORED, RIGHT, MAJORITY_RIGHT, LAST_RIGHT, STRIDE, NEXT_MARK, TOTAL_FIELDS = range(10)
"""The fields of `totals`. STRIDE is the spacing of the whole run's points, and doubles whenever they are used up."""

POINTS = 128
LATEST_STRIDE = 256
WHOLE, LATEST = range(2)


def new_history() -> tuple[np.ndarray, np.ndarray]:
    """The totals and the two tracks of a line that has had no reading."""
    totals = np.zeros(TOTAL_FIELDS, np.int64)
    totals[STRIDE] = 1
    return totals, np.zeros((2, POINTS, len(TOTALS)), np.int64)


@kernel
def mark(totals: np.ndarray, tracks: np.ndarray) -> None:
    """Notes the totals. It is called just before a reading, whenever the count of readings is at NEXT_MARK."""
    readings = totals[READINGS]
    if readings >= POINTS * totals[STRIDE]:
        totals[STRIDE] *= 2
        for point in range(POINTS // 2):
            for field in range(STRIDE):
                tracks[WHOLE, point, field] = tracks[WHOLE, 2 * point, field]
    for track in range(2):
        stride = LATEST_STRIDE if track == LATEST else totals[STRIDE]
        if readings % stride == 0:
            for field in range(STRIDE):
                tracks[track, readings // stride % POINTS, field] = totals[field]
    totals[NEXT_MARK] = readings + min(totals[STRIDE], LATEST_STRIDE)


def track(totals: np.ndarray, tracks: np.ndarray, which: int) -> dict[str, list[int]]:
    """Each total at each of a track's points, oldest first, and then as it is now."""
    stride = LATEST_STRIDE if which == LATEST else int(totals[STRIDE])
    marks = -(-int(totals[READINGS]) // stride)
    points = np.vstack([tracks[which, np.arange(max(0, marks - POINTS), marks) % POINTS], totals[:STRIDE]])
    return dict(zip(TOTALS, points.T.tolist(), strict=True))
