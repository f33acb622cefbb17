"""The Cholesky factor of the active columns' Hessian: made, solved with, and cut.

Loops run over whole vectors, so what lies below the diagonal or past column m is rubbish. It
never reaches a lane that counts.
"""

from math import sqrt

import numpy as np

from ..jit import helper
from .lanes import first, fma, load, store, total, zeros
from .layout import SPARE, STEP, WIDE_LANES

# The least share of a column's own curvature that its pivot keeps, as float32 products are rough.
LEAST_PIVOT = 1e-6


@helper
def cholesky(factor: np.ndarray, m: int, ridge: float) -> None:
    """In place, with `ridge` added to the diagonal of all but the intercept."""
    for i in range(m):
        floor = max(ridge, LEAST_PIVOT * factor[i, i]) if i else 0.0
        factor[i, i] += floor
        for j in range(i & -WIDE_LANES, m, 4 * WIDE_LANES):
            starts = j, j + WIDE_LANES, j + 2 * WIDE_LANES, j + 3 * WIDE_LANES
            row = load(factor, i, starts)
            for k in range(i):
                row = fma(load(factor, k, starts), -factor[k, i], row)
            store(factor, i, starts, row)
        pivot = sqrt(max(factor[i, i], floor))
        for j in range(i & -WIDE_LANES, m, WIDE_LANES):
            store(factor, i, j, load(factor, i, j) * (1.0 / pivot))
        factor[i, i] = pivot


@helper
def forward(factor: np.ndarray, m: int, vectors: np.ndarray) -> float:
    """Solve factor.T @ STEP = SPARE, which is used up. Returns the squared length of STEP."""
    squares = 0.0
    for i in range(m):
        value = vectors[STEP, i] = vectors[SPARE, i] * (1.0 / factor[i, i])
        squares += value * value
        for j in range((i + 1) & -WIDE_LANES, m, WIDE_LANES):
            store(vectors, SPARE, j, fma(load(factor, i, j), -value, load(vectors, SPARE, j)))
    return squares


@helper
def backward(factor: np.ndarray, m: int, vectors: np.ndarray) -> None:
    """STEP becomes the solution of factor @ x = STEP."""
    for i in range(m - 1, -1, -1):
        next_vector, sums = (i + WIDE_LANES) & -WIDE_LANES, zeros(factor)
        for j in range(next_vector, m, WIDE_LANES):
            sums = sums + first(load(factor, i, j) * load(vectors, STEP, j), m - j)
        value = vectors[STEP, i] - total(sums)
        for j in range(min(next_vector, m) - 1, i, -1):
            value -= factor[i, j] * vectors[STEP, j]
        vectors[STEP, i] = value * (1.0 / factor[i, i])


@helper
def delete(factor: np.ndarray, m: int, k: int, vectors: np.ndarray) -> None:
    """Take out column k, by Givens rotations."""
    for i in range(k):
        for j in range(k, m - 1, WIDE_LANES):
            store(factor, i, j, load(factor, i, j + 1))
    for j in range(k & -WIDE_LANES, m - 1, WIDE_LANES):
        store(vectors, SPARE, j, load(factor, k, j + 1))
    for i in range(k, m - 1):
        diagonal, spilt = factor[i + 1, i + 1], vectors[SPARE, i]
        inverse = 1.0 / sqrt(diagonal * diagonal + spilt * spilt)
        cos, sin = diagonal * inverse, spilt * inverse
        for j in range(i & -WIDE_LANES, m - 1, WIDE_LANES):
            below, spill = load(factor, i + 1, j + 1), load(vectors, SPARE, j)
            store(factor, i, j, fma(below, cos, spill * sin))
            store(vectors, SPARE, j, fma(below, -sin, spill * cos))
