"""Merges the gains and offsets that two models apply to their features, once a line has confirmed a correction.

The statistics stay in the units that they were learned in, so no view has to convert what it holds.
"""

import numpy as np

from streambayes.models.statistics import Statistics
from streambayes.models.views.parts import Part


def merge_calibrations(result: Statistics, first: Part, second: Part) -> None:
    """Partitions of one line learn in the same units, though each is recalibrated at its own time. Others may not."""
    older, newer = sorted((first, second), key=lambda part: part.stats.sample.recalibrations)
    if not newer.stats.sample.recalibrations:
        return
    gains, offsets, means = np.ones((2, result.sample.size)), *np.zeros((2, 2, result.sample.size))
    for place, part in enumerate((older, newer)):
        sample, size = part.stats.sample, len(part.slots)
        gains[place, part.slots], offsets[place, part.slots] = sample.gains[:size], sample.offsets[:size]
        view = part.stats.factors if part.stats.projection.wide else part.stats.steady
        seen, centres = view.seen[:, :size], view.means[:, :size]
        means[place, part.slots] = (seen * centres).sum(0) / np.maximum(seen.sum(0), 1e-290)
        result.sample.gains[part.slots], result.sample.offsets[part.slots] = sample.gains[:size], sample.offsets[:size]
    both = np.intersect1d(older.slots, newer.slots)
    apart, apart_as_read = abs(means[0] - means[1]), abs(np.diff((means - offsets) / gains, axis=0)[0]) * gains[1]
    differ = abs(apart - apart_as_read) > 0.5 * np.maximum(apart, apart_as_read)
    if np.sign(apart - apart_as_read)[both][differ[both]].sum() > 0:
        raise ValueError("they learned their numbers in different units, since only one was recalibrated for a shift")
    result.sample.recalibrations = newer.stats.sample.recalibrations
