"""Merges Gaussian views by Chan's formula for means and scatters."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from streambayes.models.kernels.triangles import cells
from streambayes.models.views.gaussians.density import Gaussians
from streambayes.models.views.parts import Part, add, pooled_mean

if TYPE_CHECKING:
    from streambayes.models.statistics import Statistics


def merge_gaussians(result: Statistics, name: str, parts: list[Part], size: int) -> None:
    view: Gaussians = result.views[name]
    if view.own_clock:
        parts = parts[:2]  # Such a view soon forgets the common ancestor, at a pace that is not known.
    view.clock = view.age = result.engine.clock
    view.one = max((part.stats.views[name].one for part in parts if part.stats.engine.clock), default=1.0)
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
                add(view.spans[scatter], other.spans[own], sign, part.slots)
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


def _merge_units(view: Gaussians, name: str, parts: list[Part], label: int, size: int) -> list[tuple[float, Any]]:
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
    view.weights[label] = max(weights.sum(), 1e-290 if weights.any() else 0)
    view.seen[label, :size], view.means[label, :size], steps = pooled_mean(seens, means)
    return list(zip(np.sign(weights), steps, strict=True))


def _faded(view: Gaussians, time: float, fading: float) -> float:
    """A unit or a scatter fades only when it is next touched. This is what it has still to lose."""
    return 1.0 if view.own_clock else math.exp2((time - view.clock) * fading)


def _sound(matrix: np.ndarray) -> np.ndarray:
    """The nearest scatter, where taking the common ancestor out has left a negative variance in some direction."""
    scale = np.sqrt(np.maximum(abs(np.diag(matrix)), 1e-290))
    # A variance that has cancelled out gives absurd correlations, which would swell the other variances.
    sizes, directions = np.linalg.eigh((matrix / scale / scale[:, None]).clip(-10, 10))
    if sizes.min(initial=0) >= 0:
        return matrix
    return (directions * np.maximum(sizes, 0)) @ directions.T * scale * scale[:, None]
