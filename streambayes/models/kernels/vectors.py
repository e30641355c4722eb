"""Products of a matrix and a vector. Both are padded with zeros to whole lanes."""

import numpy as np

from streambayes.compiled.jit import inlined, kernel
from streambayes.compiled.lanes import WIDTH, fma, load, load_or, spread, store, store_within, total


@kernel
def dots(matrix: np.ndarray, rows: int, vector: np.ndarray, size: int, products: np.ndarray) -> None:
    """Writes the dot product of the vector with each of the first `rows` rows, rounded up to a multiple of 4."""
    stride = matrix.shape[1]
    for row in range(0, rows, 4):
        a = b = c = d = spread(0.0)
        for slot in range(0, size, WIDTH):
            lanes, at = load(vector, slot), row * stride + slot
            a, b = fma(lanes, load(matrix, at), a), fma(lanes, load(matrix, at + stride), b)
            c, d = fma(lanes, load(matrix, at + 2 * stride), c), fma(lanes, load(matrix, at + 3 * stride), d)
        products[row], products[row + 1], products[row + 2], products[row + 3] = total(a), total(b), total(c), total(d)


@kernel
def combine(matrix: np.ndarray, rows: int, weights: np.ndarray, size: int, summed: np.ndarray) -> None:
    """Writes the weighted sum of the first `rows` rows."""
    stride = matrix.shape[1]
    for slot in range(0, size, WIDTH):
        lanes = spread(0.0)
        for row in range(rows):
            lanes = fma(weights[row], load(matrix, row * stride + slot), lanes)
        store(summed, slot, lanes)


@kernel
def subtract(target: np.ndarray, matrix: np.ndarray, rows: int, weights: np.ndarray, size: int) -> None:
    """Takes the weighted sum of the first `rows` rows from the target."""
    stride = matrix.shape[1]
    for slot in range(0, size, WIDTH):
        lanes = spread(0.0)
        for row in range(rows):
            lanes = fma(weights[row], load(matrix, row * stride + slot), lanes)
        store(target, slot, load(target, slot) - lanes)


@inlined
def mix(target: np.ndarray, kept: float, other: np.ndarray, added: float, size: int) -> None:
    """`target = kept * target + added * other`."""
    for start in range(0, size, WIDTH):
        store(target, start, fma(added, load(other, start), load(target, start) * kept))


@kernel
def multiply(product: np.ndarray, a: np.ndarray, b: np.ndarray, size: int) -> None:
    for start in range(0, size, WIDTH):
        store(product, start, load(a, start) * load(b, start))


@inlined
def dot(a: np.ndarray, b: np.ndarray, size: int) -> float:
    products = spread(0.0)
    for start in range(0, size, WIDTH):
        products = fma(load(a, start), load(b, start), products)
    return total(products)


@inlined
def copy(target: np.ndarray, other: np.ndarray) -> None:
    """Fills the target. These two need no padding, and zeros follow the end of the other."""
    for start in range(0, len(target), WIDTH):
        store_within(target, start, load_or(other, start, 0.0))


@kernel
def assign(target: np.ndarray, other: np.ndarray, size: int) -> None:
    for start in range(0, size, WIDTH):
        store(target, start, load(other, start))
