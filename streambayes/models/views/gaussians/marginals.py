"""What a covariance says when some features are missing, from its factor alone."""

import math

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, load, spread, store
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.triangles import panel
from streambayes.models.kernels.vectors import dot, dots, mix, subtract

_ACCURATE = 1e-3
"""Where less than this share of a squared length is left, rounding calls for a second pass."""


@kernel
def marginalise(factor: np.ndarray, sample: Sample, filling: bool, again: bool) -> tuple[float, float]:
    """Takes from `sample.white` all that the missing features could explain, by Gram-Schmidt.

    Returns what leaving them out adds to the log-determinant of the matrix, and the squared length that is left. With
    `filling`, the residual gets their conditional means, and the outer products of `sample.fills` sum to their
    conditional matrix. `again` says that the factor is the same as in the last call, so its basis still holds.
    """
    size, white, change = sample.size, sample.white, 0.0
    for gap in range(0 if again else sample.gap_count):
        slot, basis, fill = sample.gaps[gap], sample.basis[gap], sample.fills[gap]
        for column in range(0, size, WIDTH):
            store(basis, column, load(factor, panel(column) + slot * WIDTH) if slot < column + WIDTH else spread(0))
            store(fill, column, 0.0)
        fill[slot] = 1.0
        length = dot(basis, basis, size)
        for _ in range(2 if gap else 0):
            before, length = length, _project_out(sample, gap, basis, fill, filling)
            if length > _ACCURATE * before:
                break
        scale = 1 / math.sqrt(max(1e-300, length))
        mix(basis, 0.0, basis, scale, size)
        mix(fill, 0.0, fill, scale, size * filling)
        change -= 2 * math.log(scale)
    return change, _project_out(sample, sample.gap_count, white, sample.residual, filling)


@kernel
def _project_out(sample: Sample, rows: int, vector: np.ndarray, filled: np.ndarray, filling: bool) -> float:
    """Takes the first rows of the basis out of a vector, and returns the squared length that is left."""
    dots(sample.basis, rows, vector, sample.size, sample.line)
    if filling:
        subtract(filled, sample.fills, rows, sample.line, sample.size)
    subtract(vector, sample.basis, rows, sample.line, sample.size)
    return dot(vector, vector, sample.size)
