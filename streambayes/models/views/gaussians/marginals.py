"""What a covariance says when some features are missing, from its factor alone."""

import math

import numpy as np

from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.lanes import WIDTH, fma, load, spread, store, total
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.triangles import panel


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
                overlap = _dot(basis, sample.basis[earlier], size)
                _mix(basis, 1.0, sample.basis[earlier], -overlap, size)
                _mix(fill, 1.0, sample.fills[earlier], -overlap, size * filling)
            length = max(1e-300, _dot(basis, basis, size))
            _mix(basis, 0.0, basis, 1 / math.sqrt(length), size)
            _mix(fill, 0.0, fill, 1 / math.sqrt(length), size * filling)
            change += math.log(length)
        overlap = _dot(basis, white, size)
        _mix(white, 1.0, basis, -overlap, size)
        _mix(sample.residual, 1.0, fill, -overlap, size * filling)
    return change, _dot(white, white, size)


@inlined
def _dot(a: np.ndarray, b: np.ndarray, size: int) -> float:
    products = spread(0.0)
    for start in range(0, size, WIDTH):
        products = fma(load(a, start), load(b, start), products)
    return total(products)


@inlined
def _mix(target: np.ndarray, kept: float, other: np.ndarray, added: float, size: int) -> None:
    """`target = kept * target + added * other`."""
    for start in range(0, size, WIDTH):
        store(target, start, fma(added, load(other, start), load(target, start) * kept))
