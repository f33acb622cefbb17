"""The bioclimatic variables of monthly values."""

import numpy as np

from .jit import kernel


@kernel
def _describe(year: np.ndarray, quarters: np.ndarray) -> tuple[float, float, int, int]:
    """The mean, the deviation, and the first of the lowest and of the highest quarters."""
    total = squares = 0.0
    for m in range(12):
        total += year[m]
        quarters[m] = year[m] + year[(m + 1) % 12] + year[(m + 2) % 12]
    low = high = 0
    for m in range(12):
        squares += (year[m] - total / 12) ** 2
        # The order of a sum must not break a tie.
        slack = 1e-12 * abs(quarters[m])
        low = m if quarters[m] < quarters[low] - slack else low
        high = m if quarters[m] > quarters[high] + slack else high
    return total / 12, np.sqrt(squares / 11), low, high


@kernel
def _normal_year(
    values: np.ndarray, months: np.ndarray, year: np.ndarray, counts: np.ndarray
) -> tuple[float, float]:
    """Fill `year` with each calendar month's mean. Gives its extremes: NaN if one is lacking."""
    for m in range(12):
        year[m] = counts[m] = 0.0
    for t in range(len(values)):
        if values[t] == values[t]:
            year[months[t]] += values[t]
            counts[months[t]] += 1
    low, high, whole = np.inf, -np.inf, True
    for m in range(12):
        year[m] /= counts[m]
        low, high, whole = min(low, year[m]), max(high, year[m]), whole and counts[m] > 0
    return (low, high) if whole else (np.nan, np.nan)


@kernel
def biovars(tmin: np.ndarray, tmax: np.ndarray, rain: np.ndarray, months: np.ndarray) -> np.ndarray:
    """(cell, 19) from arrays over (cell, time), whose calendar months from 0 are `months`."""
    out = np.full((len(tmin), 19), np.nan)
    work = np.empty((7, 12))
    low, high, mean, wet = work[0], work[1], work[2], work[3]
    heat, wetness, counts = work[4], work[5], work[6]
    for u in range(len(tmin)):
        bio = out[u]
        least = _normal_year(tmin[u], months, low, counts)[0]
        most = _normal_year(tmax[u], months, high, counts)[1]
        driest, wettest = _normal_year(rain[u], months, wet, counts)
        has_heat, has_rain = np.isfinite(most - least), np.isfinite(driest)
        daily_range = 0.0
        for m in range(12):
            mean[m] = (low[m] + high[m]) / 2
            daily_range += (high[m] - low[m]) / 12
        level, spread, cold, warm = _describe(mean, heat)
        usual, scatter, dry, moist = _describe(wet, wetness)
        if has_heat:
            bio[0], bio[1], bio[2] = level, daily_range, 100 * daily_range / (most - least)
            bio[3], bio[4], bio[5], bio[6] = 100 * spread, most, least, most - least
            bio[9], bio[10] = heat[warm] / 3, heat[cold] / 3
        if has_rain:
            bio[11], bio[12], bio[13] = 12 * usual, wettest, driest
            bio[14], bio[15], bio[16] = 100 * scatter / (usual + 1), wetness[moist], wetness[dry]
        if has_heat and has_rain:
            bio[7], bio[8] = heat[moist] / 3, heat[dry] / 3
            bio[17], bio[18] = wetness[warm], wetness[cold]
    return out
