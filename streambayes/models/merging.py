"""Merges two models' statistics into one. Each kind of view merges itself.

A common ancestor of both enters the same sums with a negative sign, faded as far as it has faded in the second model.
"""

import math

import numpy as np

from streambayes.models.kernels.glitches import FENCE
from streambayes.models.statistics import NO_ROWS, Statistics
from streambayes.models.views.parts import Part, add


def merge(result: Statistics, first: Statistics, second: Statistics, common: Statistics | None) -> None:
    """Fills `result`, which is new and of the same design."""
    slots: dict[int, int] = {}
    parts = [_register(result, stats, slots) for stats in (first, second, common) if stats]
    if common:
        parts[2].since = second.engine.clock - common.engine.clock
        if not (_descends(first, common) and _descends(second, common)):
            raise ValueError("`common` has learned more than a model that should have started from it")
    result.fit()
    result.sample.size = len(slots)
    result.sample.columns[: len(slots)] = list(slots)
    result.engine.placed[list(slots)] = 1
    _merge_records(result, parts)
    for view in result.design.views:
        view.merge(result, parts)
    if result.stacked:
        _merge_guards(result, parts[:2])
    result.engine.outdated = 1
    result.run(np.zeros((0, 3), np.int64), NO_ROWS)  # With no steps, the engine only refreshes the views.


def _descends(stats: Statistics, common: Statistics) -> bool:
    """Whether a model has learned at least as many samples of each class."""
    samples = dict(zip(stats.labels, stats.engine.samples.tolist(), strict=False))
    return all(samples.get(label, 0) >= common.engine.samples[code] for label, code in common.codes.items())


def _register(result: Statistics, stats: Statistics, slots: dict[int, int]) -> Part:
    stats.fit()
    columns = [
        result.columns.add(*column) for column in zip(stats.columns.names, stats.columns.categorical, strict=True)
    ]
    categories = np.zeros(stats.columns.category_count, int)
    for column, codes in stats.columns.codes.items():
        categories[list(codes.values())] = [result.columns.code(columns[column], category) for category in codes]
    placed = [slots.setdefault(columns[column], len(slots)) for column in stats.sample.columns[: stats.sample.size]]
    classes = [result.label_code(label) for label in stats.labels]
    return Part(stats, np.array(classes, int), np.array(placed, int), np.array(columns, int), categories)


def _merge_records(result: Statistics, parts: list[Part]) -> None:
    engine, sample, calibration = result.engine, result.sample, result.calibration
    met = np.zeros(len(sample.live), bool)
    for part in parts:
        other, size = part.stats, len(part.slots)
        engine.clock += int(part.sign()) * other.engine.clock
        add(engine.samples, other.engine.samples, part.sign(), part.classes)
        differs = met[part.slots] & (sample.first[part.slots] != other.sample.first[:size])
        sample.live[part.slots] = differs | (sample.live[part.slots] + other.sample.live[:size] > 0)
        sample.first[part.slots], met[part.slots] = other.sample.first[:size], True
        calibration.learned += part.sign() * other.calibration.learned
        if part.since is None:
            calibration.bins += other.calibration.bins
            calibration.groups += other.calibration.groups
            calibration.held += other.calibration.held
            if other.engine.classes:
                engine.previous = part.classes[other.engine.previous]
    engine.learned[:] = engine.samples > 0
    sample.live_count = int(sample.live.sum())
    engine.classes = int(np.flatnonzero(engine.learned).max(initial=-1)) + 1


def _merge_guards(result: Statistics, parts: list[Part]) -> None:
    """The stack is the mean of both, by samples learned. The gate admits what either admitted."""
    stack, gate = result.stack, result.gate
    if samples := sum(part.stats.engine.clock for part in parts):
        for field in ("weights", "covariance", "gap", "errors", "returns"):
            mean = sum(getattr(part.stats.stack, field) * (part.stats.engine.clock / samples) for part in parts)
            stack.restore(stack.state() | {field: mean})
    gate.lowest[:] = gate.low[:] = math.inf
    gate.highest[:] = gate.high[:] = -math.inf
    for part in parts:
        other, at = part.stats.gate, np.ix_(part.classes, part.slots)
        used = np.s_[: len(part.classes), : len(part.slots)]
        gate.counts[at] += other.counts[used]
        for field, widen in (("lowest", np.fmin), ("low", np.fmin), ("high", np.fmax), ("highest", np.fmax)):
            ends = np.where(other.counts[used] > 0, getattr(other, field)[used], math.nan)
            getattr(gate, field)[at] = widen(getattr(gate, field)[at], ends)
        gate.yardsticks[part.slots] = np.maximum(gate.yardsticks[part.slots], other.yardsticks[: len(part.slots)])
    gate.lately_lowest[:], gate.lately_highest[:] = gate.lowest, gate.highest
    gate.floors[:] = gate.lowest.min(0, initial=math.inf) - FENCE * gate.yardsticks
    gate.ceilings[:] = gate.highest.max(0, initial=-math.inf) + FENCE * gate.yardsticks
