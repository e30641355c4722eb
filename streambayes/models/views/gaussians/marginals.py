"""What a covariance says when some features are missing, from its factor alone."""

import math

import numpy as np

from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.lanes import WIDTH, counting, fma, load, spread, store, total, where_equal
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.triangles import panel
from streambayes.models.kernels.vectors import dot, mix, subtract

_ACCURATE = 1e-3
"""Where less than this share of a squared length is left, rounding calls for a second pass."""


@kernel
def marginalise(factor: np.ndarray, sample: Sample, filling: bool, again: bool) -> float:
    """Takes from `sample.white` all that the missing features could explain, by Gram-Schmidt.

    Returns the squared length that is left. Leaving them out divides the matrix's determinant by each of
    `sample.inverses`. With `filling`, the residual gets their conditional means, and the outer products of
    `sample.fills` sum to their conditional matrix. `again` says that the factor is the same as in the last call, so its
    basis still holds.
    """
    size = sample.size
    for gap in range(0 if again else sample.gap_count):
        slot, basis, fill, squares = sample.gaps[gap], sample.basis[gap], sample.fills[gap], spread(0.0)
        for column in range(0, size, WIDTH):
            lanes = load(factor, panel(column) + slot * WIDTH) if slot < column + WIDTH else spread(0)
            store(basis, column, lanes)
            squares = fma(lanes, lanes, squares)
        for column in range(0, size * filling, WIDTH):
            store(fill, column, where_equal(counting(column), slot, 1.0, 0.0))
        length = total(squares)
        for _ in range(2 if gap else 0):
            before, length = length, _project_out(sample, gap, basis, fill, filling)
            if length > _ACCURATE * before:
                break
        sample.inverses[gap] = 1 / max(1e-300, length)
    left = _project_out(sample, sample.gap_count, sample.white, sample.residual, filling)
    for gap in range(sample.gap_count * filling):
        mix(sample.fills[gap], 0.0, sample.fills[gap], math.sqrt(sample.inverses[gap]), size)
    return left


@inlined
def _project_out(sample: Sample, rows: int, vector: np.ndarray, filled: np.ndarray, filling: bool) -> float:
    """Takes the first rows of the basis out of a vector, and returns the squared length that is left."""
    basis, weights, squares = sample.basis, sample.line, spread(0.0)
    for row in range(rows):
        weights[row] = dot(basis[row], vector, sample.size) * sample.inverses[row]
    if filling:
        subtract(filled, sample.fills, rows, weights, sample.size)
    for slot in range(0, sample.size, WIDTH):
        lanes = load(vector, slot)
        for row in range(rows):
            lanes = fma(-weights[row], load(basis[row], slot), lanes)
        store(vector, slot, lanes)
        squares = fma(lanes, lanes, squares)
    return total(squares)
