"""Products of columns, four at a time. A list of columns is padded by repeating its last."""

import numpy as np

from ..jit import helper, inlined_helper
from .lanes import fma, load, store, total, zeros
from .layout import ETA, FACTORED_CURVATURE, LANES, PRODUCT, SLOT, WEIGHTED, Work


@inlined_helper
def _four(lists: np.ndarray, which: int, at: int, count: int) -> tuple[int, int, int, int]:
    last = count - 1
    return (
        lists[which, at],
        lists[which, min(at + 1, last)],
        lists[which, min(at + 2, last)],
        lists[which, min(at + 3, last)],
    )


@helper
def dots(columns: np.ndarray, work: Work, which: int, count: int, row: int) -> None:
    """PRODUCT becomes each column of the list `which` times that row of `by_row`."""
    by_row, out, zero = work.by_row, work.by_column, zeros(columns)
    for a in range(0, count, 4):
        four, sums = _four(work.lists, which, a, count), (zero, zero, zero, zero)
        for i in range(0, columns.shape[1], LANES):
            sums = fma(load(columns, four, i), load(by_row, row, i), sums)
        out[PRODUCT, a], out[PRODUCT, a + 1] = total(sums[0]), total(sums[1])
        out[PRODUCT, a + 2], out[PRODUCT, a + 3] = total(sums[2]), total(sums[3])


@helper
def combine(work: Work, count: int) -> None:
    """ETA becomes the loaded columns times the coefficients in PRODUCT, which end in 3 zeros."""
    loaded, by_row, beta = work.loaded, work.by_row, work.by_column
    for a in range(0, count, 4):
        four = _four(work.lists, SLOT, a, count)
        b0, b1 = beta[PRODUCT, a], beta[PRODUCT, a + 1]
        b2, b3 = beta[PRODUCT, a + 2], beta[PRODUCT, a + 3]
        for i in range(0, loaded.shape[1], LANES):
            x0, x1, x2, x3 = load(loaded, four, i)
            eta = load(by_row, ETA, i) if a else zeros(by_row)
            store(by_row, ETA, i, fma(x3, b3, fma(x2, b2, fma(x1, b1, fma(x0, b0, eta)))))


@helper
def hessian(work: Work, first: int, count: int) -> None:
    """The loaded columns' Hessian, into `factor`, in tiles of 4 by 4.

    From row 0 it is the upper triangle. From a later row it is the lower one.
    """
    loaded, by_row, factor, zero = work.loaded, work.by_row, work.factor, zeros(work.loaded)
    weighted = WEIGHTED, WEIGHTED + 1, WEIGHTED + 2, WEIGHTED + 3
    for a in range(first, count, 4):
        four = _four(work.lists, SLOT, a, count)
        for i in range(0, loaded.shape[1], LANES):
            curvature = load(by_row, FACTORED_CURVATURE, i)
            store(by_row, weighted, i, fma(load(loaded, four, i), curvature, zero))
        for b in range(0, min(a + 4, count), 4) if first else range(a, count, 4):
            four = _four(work.lists, SLOT, b, count)
            s0 = s1 = s2 = s3 = zero, zero, zero, zero
            for i in range(0, loaded.shape[1], LANES):
                x, w = load(loaded, four, i), load(by_row, weighted, i)
                s0, s1, s2, s3 = (
                    fma(x, w[0], s0),
                    fma(x, w[1], s1),
                    fma(x, w[2], s2),
                    fma(x, w[3], s3),
                )
            for k in range(4):
                factor[a + k, b], factor[a + k, b + 1] = total(s0[0]), total(s0[1])
                factor[a + k, b + 2], factor[a + k, b + 3] = total(s0[2]), total(s0[3])
                s0, s1, s2 = s1, s2, s3
