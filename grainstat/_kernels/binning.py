"""One pass over readings, giving totals from which every grain can be built.

An *atom* is a stretch of time that no grain's edge cuts. A unit's *profile* holds its first and
last reading, a histogram of the gaps between readings, and counts of suspicious values. Profiles
of consecutive chunks merge exactly, so chunking cannot change a unit's sampling step.
"""

import numpy as np

from .jit import kernel

COUNT, SUM, MIN, MAX = 0, 1, 2, 3
FILL_VALUES = (-99999.0, -32768.0, -9999.9, -9999.0, -999.9, -999.0, -200.0, -100.0, -99.9, -99.0)
FILL_VALUES += (999.9, 9999.0, 32767.0, 99999.0, np.inf, -np.inf)  # type: ignore[assignment]
N_BUCKETS = 64  # half an octave each, from one second
DAY_BUCKET = int(2 * np.log2(86_400))
FIRST, LAST, GAP_COUNT = 0, 1, 2
GAP_SUM = GAP_COUNT + N_BUCKETS
SUSPECT = GAP_SUM + N_BUCKETS
PROFILE = SUSPECT + len(FILL_VALUES)


@kernel
def _add_gaps(profile: np.ndarray, gap: float, times: int) -> None:
    if times and gap > 0:
        bucket = min(max(int(2 * np.log2(gap / 1e6)), 0), N_BUCKETS - 1)
        profile[GAP_COUNT + bucket] += times
        profile[GAP_SUM + bucket] += times * gap


@kernel
def summarise(
    values: np.ndarray, ticks: np.ndarray, breaks: np.ndarray, n_totals: int
) -> tuple[np.ndarray, np.ndarray]:
    """Totals (unit, atom, total) and profiles of `values` (unit, time), sorted in time."""
    totals = np.empty((len(values), len(breaks) - 1, n_totals))
    profiles = np.zeros((len(values), PROFILE))
    for u in range(len(values)):
        profile, seen, last, gap, run = profiles[u], False, 0, 0, 0
        profile[FIRST] = np.nan
        for atom in range(len(breaks) - 1):
            count, total, low, high = 0, 0.0, np.inf, -np.inf
            readings = values[u, breaks[atom] : breaks[atom + 1]]
            times = ticks[breaks[atom] : breaks[atom + 1]]
            for t in range(len(readings)):
                value = np.float64(readings[t])
                if value != value:
                    continue
                count += 1
                total += value
                low = value if value < low else low
                high = value if value > high else high
                if not seen:
                    profile[FIRST], seen = times[t], True
                elif times[t] - last == gap:
                    run += 1
                else:
                    _add_gaps(profile, float(gap), run)
                    gap, run = times[t] - last, 1
                last = times[t]
            if low <= -99.0 or high >= 999.0:
                for i in range(len(FILL_VALUES)):
                    for t in range(len(readings)):
                        profile[SUSPECT + i] += np.float32(readings[t]) == np.float32(
                            FILL_VALUES[i]
                        )
            totals[u, atom, COUNT], totals[u, atom, SUM] = count, total
            if n_totals > MIN:
                totals[u, atom, MIN], totals[u, atom, MAX] = low, high
        _add_gaps(profile, float(gap), run)
        profile[LAST] = last
    return totals, profiles


@kernel
def merge_profiles(profiles: np.ndarray) -> np.ndarray:
    """(unit, chunk, PROFILE) of consecutive chunks, merged into (unit, 1, PROFILE)."""
    merged = np.zeros((len(profiles), 1, PROFILE))
    for u in range(len(profiles)):
        whole = merged[u, 0]
        whole[FIRST] = np.nan
        for c in range(profiles.shape[1]):
            part = profiles[u, c]
            if np.isnan(part[FIRST]):
                continue
            if np.isnan(whole[FIRST]):
                whole[FIRST] = part[FIRST]
            else:
                _add_gaps(whole, part[FIRST] - whole[LAST], 1)
            whole[LAST] = part[LAST]
            for i in range(GAP_COUNT, PROFILE):
                whole[i] += part[i]
    return merged


def sampling_step(profiles: np.ndarray) -> np.ndarray:
    """Each unit's usual gap in ticks: the mean of the gaps in the median's bucket, or NaN.

    Readings at uneven hours, such as 10:00 and 14:00, have no usual gap. They take the mean of
    their gaps of up to a day.
    """
    counts, sums = profiles[:, GAP_COUNT:GAP_SUM], profiles[:, GAP_SUM:SUSPECT]
    running = counts.cumsum(axis=1)
    median = (2 * running >= running[:, -1:]).argmax(axis=1)
    at = np.arange(len(counts)), median
    uneven = (median <= DAY_BUCKET) & (counts[at] < 0.75 * running[:, DAY_BUCKET])
    with np.errstate(invalid="ignore"):
        within_a_day = sums[:, : DAY_BUCKET + 1].sum(axis=1) / running[:, DAY_BUCKET]
        return np.where(uneven, within_a_day, sums[at] / counts[at])


def reduce_runs(how: np.ufunc, values: np.ndarray, breaks: np.ndarray, empty: float) -> np.ndarray:
    """Reduce the columns of `values` between consecutive breaks."""
    out = np.full((len(values), len(breaks) - 1), empty)
    filled = np.diff(breaks) > 0
    if filled.any():
        out[:, filled] = how.reduceat(values[:, : breaks[-1]], breaks[:-1][filled], axis=1)
    return out


@kernel
def rows_by_unit(codes: np.ndarray, counts: np.ndarray, order: np.ndarray) -> None:
    """Fill `order` with row numbers, unit after unit: a counting sort that needs no more room."""
    place = np.cumsum(counts) - counts
    for row in range(len(codes)):
        order[place[codes[row]]] = row
        place[codes[row]] += 1
