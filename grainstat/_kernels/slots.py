"""The order in which a unit's nested predictions are stored.

A unit of fold k is predicted by every fit that leaves out k. Slot 0 is the fit without k alone;
then come those without k and one other fold, and those without k and two others, with the other
folds in increasing order.
"""

from functools import cache
from itertools import combinations
from math import comb

import numpy as np


def n_slots(n_folds: int, depth: int) -> int:
    return sum(comb(n_folds - 1, extra) for extra in range(depth))


def n_fits(n_folds: int, depth: int) -> int:
    return sum(comb(n_folds, size) for size in range(1, depth + 1))


@cache
def left_out(n_folds: int, depth: int) -> np.ndarray:
    """(fold, slot, fold): the folds that the fit in each slot leaves out."""
    table = np.zeros((n_folds, n_slots(n_folds, depth), n_folds), bool)
    for k in range(n_folds):
        others = [j for j in range(n_folds) if j != k]
        extras = [extra for size in range(depth) for extra in combinations(others, size)]
        for slot, extra in enumerate(extras):
            table[k, slot, [k, *extra]] = True
    return table


@cache
def distinct_fits(n_folds: int, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """Each set of left-out folds once, as (fit, fold), and the fit in each (fold, slot)."""
    table = left_out(n_folds, depth)
    fits, fit_of = np.unique(table.reshape(-1, n_folds), axis=0, return_inverse=True)
    return fits, fit_of.reshape(table.shape[:2])
