"""Upper triangles of matrices, packed for lanes.

A triangle is a flat array of panels. The panel that starts at column `c` holds columns `c` to `c + 8` of rows 0 to
`c + 8`, a row at a time, so every pass reads memory in order and a new feature only appends.

A *factor* `U` of a matrix `M` is the triangle with `Uᵀ M U = I`. It whitens: `|Uᵀ v|²` is `vᵀ M⁻¹ v`.
"""

import math
from typing import Any

import numpy as np

from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.lanes import (
    WIDTH,
    Lanes,
    fma,
    last,
    load,
    root,
    spread,
    store,
    sum_before,
    total,
)


def triangle_size(width: Any) -> Any:
    """The floats in a triangle of a padded width."""
    return width * (width + WIDTH) >> 1


panel = kernel(triangle_size)
"""Where the panel that starts at a column lies: after the triangle of that width."""


@inlined
def cell(row: int, column: int) -> int:
    """Where an entry of a symmetric matrix lies in its triangle."""
    upper, right = min(row, column), max(row, column)
    return panel(right - right % WIDTH) + upper * WIDTH + right % WIDTH


def cells(size: int) -> np.ndarray:
    """`cell` of every entry."""
    rows, columns = np.indices((size, size))
    rows, columns = np.minimum(rows, columns), np.maximum(rows, columns)
    return triangle_size(columns - columns % WIDTH) + rows * WIDTH + columns % WIDTH


@inlined
def _combine(triangle: np.ndarray, column: int, weights: np.ndarray, first: int, end: int) -> Lanes:
    """The weighted sum of some rows of one panel."""
    summed = spread(0.0)
    for row in range(first, end):
        summed = fma(weights[row], load(triangle, panel(column) + row * WIDTH), summed)
    return summed


@inlined
def _add_rows(factor: np.ndarray, at: int, vector: np.ndarray, row: int, summed: Lanes) -> Lanes:
    """Adds four rows of a panel, each times its entry of the vector."""
    summed = fma(vector[row], load(factor, at), summed)
    summed = fma(vector[row + 1], load(factor, at + WIDTH), summed)
    summed = fma(vector[row + 2], load(factor, at + 2 * WIDTH), summed)
    return fma(vector[row + 3], load(factor, at + 3 * WIDTH), summed)


@inlined
def whiten(factor: np.ndarray, size: int, vector: np.ndarray, white: np.ndarray) -> float:
    """Writes `Uᵀ v` to `white`, and returns its squared length."""
    squares, at = spread(0.0), 0
    for column in range(0, size, WIDTH):
        even = odd = spread(0.0)
        for first in range(0, column + 1, WIDTH):
            even = _add_rows(factor, at, vector, first, even)  # Rows past the size are zero.
            odd = _add_rows(factor, at + 4 * WIDTH, vector, first + 4, odd)
            at += WIDTH * WIDTH
        store(white, column, even + odd)
        squares = fma(even + odd, even + odd, squares)
    return total(squares)


@inlined
def add_outer(triangle: np.ndarray, size: int, kept: float, vector: np.ndarray) -> None:
    """`M = kept M + v vᵀ`."""
    for column in range(0, size, WIDTH):
        start = panel(column)
        lanes = load(vector, column)
        for row in range(min(column + WIDTH, size)):
            at = start + row * WIDTH
            store(triangle, at, fma(vector[row], lanes, load(triangle, at) * kept))


@kernel
def follow_outer(factor: np.ndarray, size: int, kept: float, white: np.ndarray, carry: np.ndarray) -> None:
    """Makes `factor` that of `kept M + v vᵀ`, given `white = Uᵀ v`. `carry` is scratch.

    The factor of `I + z zᵀ` has a closed form in the running sums of `z²` (Gill, Golub, Murray and Saunders 1974).
    """
    passed = spread(kept)
    for column in range(0, size, WIDTH):
        start = panel(column)
        z = load(white, column)
        before = passed + sum_before(z * z)
        after = fma(z, z, before)
        passed = last(after)
        scale = root(before / (after * kept))
        pull = (0.0 - z) / before
        for row in range(min(column + WIDTH, size)):
            at = start + row * WIDTH
            old = load(factor, at)
            terms = z * old
            earlier = sum_before(terms)
            if row < column:
                earlier = earlier + load(carry, row * WIDTH)
            store(carry, row * WIDTH, last(earlier + terms))
            store(factor, at, scale * fma(pull, earlier, old))


@kernel
def factorise(matrix: np.ndarray, size: int, pivots: np.ndarray, factor: np.ndarray, line: np.ndarray) -> float:
    """Writes the factor of `matrix` and returns the log-determinant. It overwrites the other arrays.

    `pivots` has the least pivot to accept in each row, which mends a singular matrix. A 0 leaves the row out.
    """
    log_determinant = 0.0
    for row in range(size):
        home = row - row % WIDTH
        for above in range(row):
            line[above] = matrix[panel(home) + above * WIDTH + row - home]
        for column in range(home, size, WIDTH):
            at = panel(column) + row * WIDTH
            store(matrix, at, load(matrix, at) - _combine(matrix, column, line, 0, row))
            if column == home and pivots[row] > 0:
                pivot = max(pivots[row], matrix[at + row - home])
                log_determinant += math.log(pivot)
                pivots[row] = 1 / math.sqrt(pivot)
            store(matrix, at, load(matrix, at) * pivots[row])
    for row in range(size - 1, -1, -1):
        home = row - row % WIDTH
        for column in range(home, size, WIDTH):
            at = panel(column) + row * WIDTH
            store(line, column, load(matrix, at))
            store(factor, at, _combine(factor, column, line, row + 1, min(column + WIDTH, size)) * -pivots[row])
        factor[panel(home) + row * WIDTH + row - home] = pivots[row]
    return log_determinant
