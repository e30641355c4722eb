"""Merges factor views. Their sketches add up once both use the same probes."""

from typing import TYPE_CHECKING

import numpy as np

from streambayes.models.views.factors.scoring import Factors
from streambayes.models.views.parts import Part, add, pooled_mean

if TYPE_CHECKING:
    from streambayes.models.statistics import Statistics


def _experience(part: Part) -> int:
    """Features count too, since the directions of a narrow model say nothing of the features that it lacks."""
    return int(part.stats.engine.clock) * len(part.slots)


def share_probes(parts: list[Part], size: int) -> None:
    """Moves each part to the coordinates of the one that has learned most. The parts must be copies."""
    lead, *others = sorted(parts, key=_experience, reverse=True)
    probes, centre = np.zeros((len(lead.stats.factors.probes), size)), np.zeros(size)
    probes[:, lead.slots] = lead.stats.factors.probes[:, : len(lead.slots)]
    centre[lead.slots] = lead.stats.factors.centre[: len(lead.slots)]
    for part in others:
        view, count = part.stats.factors, len(part.slots)
        view.spare[:], view.row[:], view.imposed, view.due = 0.0, 0.0, 1, 0
        view.spare[:, :count], view.row[:count] = probes[:, part.slots], centre[part.slots]
        part.stats.refresh()


def merge_factors(result: Statistics, name: str, parts: list[Part]) -> None:
    """The means are exact. The scatter fades at a pace that is not known, so a common ancestor stays in it twice."""
    view: Factors = result.views[name]
    size, lead = result.sample.size, max(parts[:2], key=_experience)
    first: Factors = lead.stats.views[name]
    view.probes[:, lead.slots], view.centre[lead.slots] = (
        first.probes[:, : len(lead.slots)],
        first.centre[: len(lead.slots)],
    )
    view.losses[:], view.powers[:], view.usual, view.deviation = (
        first.losses,
        first.powers,
        first.usual,
        first.deviation,
    )
    view.clock, view.age, view.judged, view.seeded = result.engine.clock, first.age, first.judged, 1
    result.coordinates.size = first.probes.shape[0]
    for part in parts:
        other, count = part.stats.views[name], len(part.slots)
        add(view.counts, other.counts, part.sign(), part.classes)
        if part.since is None:
            view.mass += other.mass
            view.sketch[:, part.slots] += other.sketch[:, :count]
            for field in ("squares", "spans", "noise_spans"):
                add(getattr(view, field), getattr(other, field), 1.0, part.slots)
    for label in range(result.engine.classes):
        seens, means = np.zeros((2, len(parts), size))
        for row, part in enumerate(parts):
            other, count = part.stats.views[name], len(part.slots)
            for own in np.flatnonzero(part.classes == label):
                seens[row, part.slots], means[row, part.slots] = (
                    part.sign() * other.seen[own, :count],
                    other.means[own, :count],
                )
        view.seen[label, :size], view.means[label, :size], steps = pooled_mean(seens, means)
        steps = steps[:2] * np.sqrt(
            min(1.0, view.mass / max(sum(p.stats.shares.counts.sum() for p in parts[:2]), 1e-290))
        )
        view.squares[:size] += (steps**2).sum(0)
        coordinates = np.einsum("ds,ps->dp", view.probes[:, :size], steps).clip(-1e50, 1e50)
        view.sketch[:, :size] += np.einsum("dp,ps->ds", coordinates, steps)
