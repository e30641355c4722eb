"""What a covariance says when some features are missing, from its factor alone."""

import math

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, load, spread, store
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.triangles import panel
from streambayes.models.kernels.vectors import dot, mix


@kernel
def marginalise(factor: np.ndarray, sample: Sample, filling: bool, again: bool) -> tuple[float, float]:
    """Takes from `sample.white` all that the missing features could explain, by Gram-Schmidt.

    Returns what leaving them out adds to the log-determinant of the matrix, and the squared length that is left. With
    `filling`, the residual gets their conditional means, and the outer products of `sample.fills` sum to their
    conditional matrix. `again` says that the factor is the same as in the last call, so its basis still holds.
    """
    size, white, change = sample.size, sample.white, 0.0
    for gap in range(sample.gap_count):
        slot, basis, fill = sample.gaps[gap], sample.basis[gap], sample.fills[gap]
        if not again:
            for column in range(0, size, WIDTH):
                store(basis, column, load(factor, panel(column) + slot * WIDTH) if slot < column + WIDTH else spread(0))
                store(fill, column, 0.0)
            fill[slot] = 1.0
            for earlier in range(gap):
                overlap = dot(basis, sample.basis[earlier], size)
                mix(basis, 1.0, sample.basis[earlier], -overlap, size)
                mix(fill, 1.0, sample.fills[earlier], -overlap, size * filling)
            length = max(1e-300, dot(basis, basis, size))
            mix(basis, 0.0, basis, 1 / math.sqrt(length), size)
            mix(fill, 0.0, fill, 1 / math.sqrt(length), size * filling)
            change += math.log(length)
        overlap = dot(basis, white, size)
        mix(white, 1.0, basis, -overlap, size)
        mix(sample.residual, 1.0, fill, -overlap, size * filling)
    return change, dot(white, white, size)
