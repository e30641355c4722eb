"""Carries a view's statistics over to new coordinates, when the directions of a wide model have moved."""

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, load, store, where_positive
from streambayes.models.kernels.projection import DIRECTIONS, Projection
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.triangles import cell
from streambayes.models.kernels.vectors import dots
from streambayes.models.views.gaussians.density import Gaussians


@kernel
def follow_projection(view: Gaussians, projection: Projection, sample: Sample, classes: int) -> None:
    """`sample` lends its scratch arrays."""
    size, mapping, old, new = projection.old_size, projection.mapping, sample.residual, projection.coordinates.line
    for unit in range(classes * view.components):
        mean, seen, label = view.means[unit], view.seen[unit], unit // view.components
        moves = view.mean_fading > 0 and view.weights[unit] > 0  # A mean that forgets nothing is the class's own.
        if moves:
            for slot in range(0, size, WIDTH):
                offset = load(mean, slot) - load(projection.old_means[label], slot)
                store(old, slot, where_positive(load(seen, slot), offset, 0.0))
            dots(mapping, DIRECTIONS, old, size, new)
        for slot in range(0, DIRECTIONS, WIDTH):
            store(mean, slot, load(projection.new_means[label], slot))
            if moves:
                store(mean, slot, load(mean, slot) + load(new, slot))
            store(seen, slot, view.weights[unit])

    scatters, mass = 1 if view.tied else classes, 1e-290
    for scatter in range(scatters):
        mass += view.masses[scatter]
    kept = min(1.0, projection.mass / mass)
    for scatter in range(scatters):
        squares, triangle, mass = view.squares[scatter], view.scatters[scatter], view.masses[scatter]
        for slot in range(0, size, WIDTH):
            store(old, slot, 0.0)
            for direction in range(DIRECTIONS):
                store(projection.halfway[direction], slot, load(mapping[direction], slot) * load(squares, slot))
        for row in range(0 if view.diagonal else size):
            for column in range(size):
                old[column] = triangle[cell(row, column)]
            dots(mapping, DIRECTIONS, old, size, new)
            for direction in range(DIRECTIONS):
                projection.halfway[direction, row] = new[direction]
        for row in range(DIRECTIONS):
            dots(mapping, row + 1, projection.halfway[row], size, new)
            for column in range(0 if view.diagonal else row + 1):
                triangle[cell(row, column)] = kept * (new[column] + mass * projection.unexplained[row, column])
            squares[row] = kept * max(0.0, new[row] + mass * projection.unexplained[row, row])
            view.spans[scatter, row] = kept * mass
        view.masses[scatter] = kept * mass
    view.due = 0
