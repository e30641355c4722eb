"""Two cores into one, by Chan's formula for means and scatters and by sums for counts.

A stats that both started from enters the same sums with a negative sign, faded as far as it has faded in the second.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from streambayes.models.kernels.gaussians import Gaussians
from streambayes.models.kernels.glitches import FENCE
from streambayes.models.kernels.triangles import cells
from streambayes.models.statistics import NO_ROWS, Statistics

_LONGEST_STEP = 1e152
"""The square of a longer one, added to others, would overflow."""


@dataclass
class _Part:
    """A stats, and where each of its classes, slots, columns and categories lies in the result."""

    stats: Statistics
    classes: np.ndarray
    slots: np.ndarray
    columns: np.ndarray
    categories: np.ndarray
    since: int | None = None
    """For the common core: the samples that the second has learned since."""

    def sign(self, fading: float = 0.0) -> float:
        return 1.0 if self.since is None else -math.exp2(-self.since * fading)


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
    for name, view in result.views.items():
        if view in result.gaussians:
            _merge_gaussians(result, name, parts)
        else:
            (_merge_tables if view in result.tables else _merge_priors)(view, name, parts)
    if result.stacked:
        _merge_guards(result, parts[:2])
    result.run(np.zeros((0, 3), np.int64), NO_ROWS)  # With no steps, the engine builds the factors that are due.


def _descends(stats: Statistics, common: Statistics) -> bool:
    """Whether a core has learned at least as many samples of each class."""
    samples = dict(zip(stats.labels, stats.engine.samples.tolist(), strict=False))
    return all(samples.get(label, 0) >= common.engine.samples[code] for label, code in common.codes.items())


def _register(result: Statistics, stats: Statistics, slots: dict[int, int]) -> _Part:
    stats.fit()
    columns = [
        result.columns.add(*column) for column in zip(stats.columns.names, stats.columns.categorical, strict=True)
    ]
    categories = np.zeros(stats.columns.category_count, int)
    for column, codes in stats.columns.codes.items():
        categories[list(codes.values())] = [result.columns.code(columns[column], category) for category in codes]
    placed = [slots.setdefault(columns[column], len(slots)) for column in stats.sample.columns[: stats.sample.size]]
    classes = [result.label_code(label) for label in stats.labels]
    return _Part(stats, np.array(classes, int), np.array(placed, int), np.array(columns, int), categories)


def _add(total: np.ndarray, added: np.ndarray, sign: float, *places: np.ndarray) -> None:
    """Adds the used corner of an array to where it lies in `total`. A count never falls below 0."""
    at = np.ix_(*places)
    total[at] = np.maximum(0, total[at] + sign * added[tuple(slice(len(axis)) for axis in places)])


def _merge_records(result: Statistics, parts: list[_Part]) -> None:
    engine, sample, calibration = result.engine, result.sample, result.calibration
    met = np.zeros(len(sample.live), bool)
    for part in parts:
        other, size = part.stats, len(part.slots)
        engine.clock += int(part.sign()) * other.engine.clock
        _add(engine.samples, other.engine.samples, part.sign(), part.classes)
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


def _merge_tables(view: Any, name: str, parts: list[_Part]) -> None:
    for part in parts:
        other = part.stats.views[name]
        sign = part.sign(view.fading) / other.unit
        _add(view.counts, other.counts, sign, part.categories, part.classes)
        _add(view.totals, other.totals, sign, part.columns, part.classes)
        new = other.learned[: len(part.categories)] > view.learned[part.categories]
        view.learned[part.categories[new]] = 1
        np.add.at(view.distinct, part.columns[part.stats.columns.state()["owners"][new]], 1)


def _merge_priors(view: Any, name: str, parts: list[_Part]) -> None:
    for part in parts:
        if len(part.classes) and (part.since is None or not view.follows):
            rows = part.classes if view.follows else np.zeros(1, int)
            _add(view.counts, part.stats.views[name].counts, part.sign(view.fading), rows, part.classes)


def _merge_gaussians(result: Statistics, name: str, parts: list[_Part]) -> None:
    view: Gaussians = result.views[name]
    size = result.sample.size
    if view.own_clock:
        parts = parts[:2]  # Such a view soon forgets the common core, at a pace that is not known.
    view.clock = view.age = result.engine.clock
    view.unit_times[:] = view.scatter_times[:] = view.clock
    at = None if view.diagonal else cells(size)
    for scatter in range(min(1, result.engine.classes) if view.tied else result.engine.classes):
        matrix = np.zeros(size if view.diagonal else (size, size))
        for label in range(result.engine.classes) if view.tied else [scatter]:
            for sign, step in _merge_units(view, name, parts, label, size):
                matrix += sign * (step**2 if view.diagonal else np.outer(step, step))
        for part in parts:
            other, count = part.stats.views[name], len(part.slots)
            for own in [0] if view.tied else np.flatnonzero(part.classes == scatter):
                sign = part.sign(view.scatter_fading) * _faded(other, other.scatter_times[own], view.scatter_fading)
                view.masses[scatter] = max(0, view.masses[scatter] + sign * other.masses[own])
                _add(view.spans[scatter], other.spans[own], sign, part.slots)
                if view.diagonal:
                    matrix[part.slots] += sign * other.squares[own, :count]
                else:
                    matrix[np.ix_(part.slots, part.slots)] += sign * other.scatters[own][cells(count)]
        if at is None:
            view.squares[scatter, :size] = np.maximum(matrix, 0)
        else:
            matrix = _sound(matrix) if len(parts) > 2 else matrix
            view.scatters[scatter][at] = matrix
            view.squares[scatter, :size] = np.diag(matrix)


def _merge_units(view: Gaussians, name: str, parts: list[_Part], label: int, size: int) -> list[tuple[float, Any]]:
    """Sets a class's means. Returns the signed steps from the parts' means, whose outer products join the scatter."""
    found = []
    for part in parts:
        other, count = part.stats.views[name], len(part.slots)
        for own in np.flatnonzero(part.classes == label):
            for unit in range(own * view.components, (own + 1) * view.components):
                sign = part.sign(view.mean_fading) * _faded(other, other.unit_times[unit], view.mean_fading)
                seen, mean = np.zeros((2, size))
                seen[part.slots], mean[part.slots] = sign * other.seen[unit, :count], other.means[unit, :count]
                found.append((sign * other.weights[unit], seen, mean))
    if view.components > 1:  # The heaviest units stay as they are.
        heaviest = sorted(found, key=lambda unit: -unit[0])[: view.components]
        for unit, (weight, seen, mean) in enumerate(heaviest, label * view.components):
            view.weights[unit], view.seen[unit, :size], view.means[unit, :size] = weight, seen, mean
        return []
    weights, seens, means = map(np.array, zip(*found, strict=True))
    origin = means[seens.argmax(0), np.arange(size)]
    seen = np.maximum(seens.sum(0), 0)
    mean = origin + (seens * (means - origin)).sum(0) / np.where(seen > 0, seen, math.inf)
    view.weights[label] = max(weights.sum(), 1e-290 if weights.any() else 0)
    view.seen[label, :size], view.means[label, :size] = seen, mean
    steps = np.clip(np.sqrt(abs(seens)) * (means - mean), -_LONGEST_STEP, _LONGEST_STEP)
    return list(zip(np.sign(weights), steps, strict=True))


def _faded(view: Gaussians, time: float, fading: float) -> float:
    """A unit or a scatter fades only when it is next touched. This is what it has still to lose."""
    return 1.0 if view.own_clock else math.exp2((time - view.clock) * fading)


def _sound(matrix: np.ndarray) -> np.ndarray:
    """The nearest scatter, where taking the common core out has left a negative variance in some direction."""
    scale = np.sqrt(np.maximum(abs(np.diag(matrix)), 1e-290))
    sizes, directions = np.linalg.eigh(matrix / scale / scale[:, None])
    if sizes.min(initial=0) >= 0:
        return matrix
    return (directions * np.maximum(sizes, 0)) @ directions.T * scale * scale[:, None]


def _merge_guards(result: Statistics, parts: list[_Part]) -> None:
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
