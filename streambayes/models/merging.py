"""Merges two models' statistics into one. Each kind of view merges itself.

A common ancestor of both enters the same sums with a negative sign, faded as far as it has faded in the second model.
"""

import copy
import math
from dataclasses import replace

import numpy as np

from streambayes.models.kernels.glitches import FENCE
from streambayes.models.kernels.projection import NARROW
from streambayes.models.recalibrating import merge_calibrations
from streambayes.models.statistics import Statistics
from streambayes.models.views.factors.merging import share_probes
from streambayes.models.views.parts import Part, add


def merge(result: Statistics, first: Statistics, second: Statistics, common: Statistics | None) -> None:
    """Fills `result`, which is new and of the same design."""
    for name in sorted(
        (first.columns.texts | second.columns.texts).keys() & (first.columns.numbers | second.columns.numbers), key=repr
    ):
        if not all(
            stats.columns.categorical[stats.columns.in_use(name)] for stats in (first, second) if stats.columns.of(name)
        ):
            result.columns.add(name, True)  # Numeric in one model, so its numeric column must be the later one.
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
    if result.factors and (len(slots) > NARROW or any(part.stats.projection.wide for part in parts)):
        result.projection.wide = 1
        parts = [replace(part, stats=_wide_copy(part.stats, result)) for part in parts]
        share_probes(parts[:2], len(slots))
    _merge_records(result, parts)
    merge_calibrations(result, *parts[:2])
    if result.stacked:
        _merge_guards(result, parts[:2])
    for view in result.design.views:
        view.merge(result, parts)
    result.refresh()


def _wide_copy(stats: Statistics, result: Statistics) -> Statistics:
    twin = copy.deepcopy(stats)
    for name in result.columns.numbers:
        twin.columns.add(name, False)
    twin.fit()
    if not twin.projection.wide:
        twin.projection.wide, twin.projection.old_size = 1, twin.sample.size
        twin.refresh()
    return twin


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
    engine.previous *= engine.previous < engine.classes


def _merge_guards(result: Statistics, parts: list[Part]) -> None:
    """The stack and the squashing are the mean of both, by samples learned. The gate admits what either admitted."""
    stack, gate = result.stack, result.gate
    if samples := sum(part.stats.engine.clock for part in parts):
        for field in ("weights", "covariance", "gap", "errors", "returns"):
            mean = sum(getattr(part.stats.stack, field) * (part.stats.engine.clock / samples) for part in parts)
            stack.restore(stack.state() | {field: mean})
    sample = result.sample
    for part in parts:
        own, size = part.stats.sample, len(part.slots)
        sample.counts[part.slots] += own.counts[:size]
        share = own.counts[:size] / np.maximum(sample.counts[part.slots], 1)
        sample.centres[part.slots] += share * (own.centres[:size] - sample.centres[part.slots])
        sample.spreads[part.slots] += share * (own.spreads[:size] - sample.spreads[part.slots])
    lead = max(parts, key=lambda part: part.stats.engine.clock)
    sample.anchors[lead.slots] = lead.stats.sample.anchors[: len(lead.slots)]
    sample.scales[lead.slots] = lead.stats.sample.scales[: len(lead.slots)]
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
