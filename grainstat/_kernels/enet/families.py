"""Each family's residuals, curvature and held-out deviance."""

from math import log

import numpy as np

from ..jit import helper, inlined_helper
from .lanes import at_least, at_most, fma, load, power_of_two, store, total, zeros
from .layout import (
    AFTER,
    BEFORE,
    BINOMIAL,
    CURVATURE,
    ETA,
    LANES,
    LOG_Y,
    OBSERVED,
    OLD_ETA,
    POISSON,
    REAL,
    RESIDUAL,
    TARGET,
    WEIGHT,
)

# Held-out probabilities are kept within 1e-5 of 0 and 1, as cv.glmnet's are.
MOST_LOGIT = log(1e5 - 1)
# Adding this to a float32 rounds it to a whole number.
ROUNDER = 1.5 * 2**23
# log(2) in two parts, of which the first has so few bits that its multiples are exact.
LOG_2, LOG_2_HEAD, LOG_2_TAIL = log(2), 355 / 512, log(2) - 355 / 512


@inlined_helper
def _exp(x: np.ndarray) -> np.ndarray:
    """To float32's precision on [-32, 32], and level beyond."""
    x = at_most(at_least(x, -32.0), 32.0)
    twos = fma(x, 1 / LOG_2, ROUNDER) - ROUNDER
    z = fma(twos, -LOG_2_TAIL, fma(twos, -LOG_2_HEAD, x))
    series = fma(fma(fma(fma(z, 1 / 5040, 1 / 720), z, 1 / 120), z, 1 / 24), z, 1 / 6)
    return fma(fma(fma(series, z, 0.5), z, 1.0), z, 1.0) * power_of_two(twos)


@inlined_helper
def _softplus(x: np.ndarray) -> np.ndarray:
    """log(1 + exp(x)), by the series of 2 artanh(s)."""
    small = _exp(at_most(x, 0.0 - x))
    s = small / (small + 2.0)
    z = s * s
    series = fma(fma(fma(fma(z, 2 / 13, 2 / 11), z, 2 / 9), z, 2 / 7), z, 2 / 5)
    return fma(fma(fma(series, z, 2 / 3), z, 2.0), s, at_least(x, 0.0))


@helper
def residuals(family: int, by_row: np.ndarray) -> tuple[float, float]:
    """Weighted residuals and curvature at ETA, which then becomes OLD_ETA.

    Returns the total curvature, and the loss's slope at ETA along the move from OLD_ETA.
    """
    curvatures = rise = zeros(by_row)
    for i in range(0, by_row.shape[1], LANES):
        weight, target, eta = load(by_row, (WEIGHT, TARGET, ETA), i)
        if family == BINOMIAL:
            odds = _exp(eta)
            absent = 1.0 / (odds + 1.0)
            present = odds * absent
            residual = target * absent - (1.0 - target) * present
            curvature = weight * fma(present, absent, 1e-9)
        elif family == POISSON:
            mean = _exp(eta)
            residual, curvature = target - mean, weight * mean
        else:
            residual, curvature = target - eta, weight
        residual = weight * residual
        curvatures = curvatures + curvature
        rise = fma(residual, load(by_row, OLD_ETA, i) - eta, rise)
        store(by_row, (RESIDUAL, CURVATURE, OLD_ETA), i, (residual, curvature, eta))
    return total(curvatures), total(rise)


@helper
def deviance(
    family: int,
    by_unit: np.ndarray,
    start: int,
    stop: int,
    share: float,
    offset: float,
    presence_weight: float,
) -> float:
    """Weighted deviance of a run of units, `share` of the way from BEFORE to AFTER."""
    sums = zeros(by_unit)
    for i in range(start, stop, LANES):
        y, log_y, weight, before, after = load(by_unit, (OBSERVED, LOG_Y, REAL, BEFORE, AFTER), i)
        eta = fma(after - before, share, before) + offset
        if family == BINOMIAL:
            against = at_most(at_least(eta * fma(y, -2.0, 1.0), -MOST_LOGIT), MOST_LOGIT)
            loss = _softplus(against) * fma(y, 2.0 * (presence_weight - 1.0), 2.0)
        elif family == POISSON:
            loss = fma(y, log_y - eta, _exp(eta) - y) * 2.0
        else:
            loss = at_most((y - eta) * (y - eta), 1e30)
        sums = fma(loss, weight, sums)
    return total(sums)
