"""The kernel that starts the samples' paths, from sums by fold that all of them share."""

from math import sqrt

import numpy as np

from ..jit import helper, light_kernel
from .bare import bare
from .layout import FILL, INVERSE_SD, MEAN, SLOPE, Design, Samples, Units

# Rows of `sums`, by fold. Each is followed by the same sum, weighted by the response's deviation
# from its fold's mean. Deviations keep their digits however far from zero the response lies.
VALUES, SQUARES, GAPS = 0, 2, 4
N_SUMS = 6


@helper
def _sum_by_fold(
    design: Design, units: Units, c: int, is_gap: np.ndarray, sums: np.ndarray
) -> None:
    for g in range(design.gap_start[c], design.gap_start[c + 1]):
        is_gap[design.gap_rows[g]] = 1.0
    for k in range(sums.shape[1]):
        values = y_values = squares = y_squares = gaps = y_gaps = 0.0
        for u in range(units.start[k], units.start[k] + units.size[k]):
            x, gap = 0.0 + design.columns[c, units.row[u]], is_gap[units.row[u]]
            deviation = units.y[u] - units.mean[k]
            values, y_values = values + x, y_values + deviation * x
            squares, y_squares = squares + x * x, y_squares + deviation * (x * x)
            gaps, y_gaps = gaps + gap, y_gaps + deviation * gap
        sums[VALUES, k], sums[VALUES + 1, k] = values, y_values
        sums[SQUARES, k], sums[SQUARES + 1, k] = squares, y_squares
        sums[GAPS, k], sums[GAPS + 1, k] = gaps, y_gaps
    for g in range(design.gap_start[c], design.gap_start[c + 1]):
        is_gap[design.gap_rows[g]] = 0.0


@light_kernel
def standardise(
    design: Design, units: Units, samples: Samples, is_gap: np.ndarray, sums: np.ndarray
) -> None:
    """Each sample's scale and filling of every column, and its slope with the intercept alone.

    `is_gap` is zeros by row, and `sums` is room for N_SUMS rows by fold.
    """
    design, units, is_gap, sums = bare(design), bare(units), bare(is_gap), bare(sums)
    left_out, state, n_plain = (
        bare(samples.left_out),
        bare(samples.state),
        design.twice_median.shape[0],
    )
    for c in range(design.columns.shape[0]):
        _sum_by_fold(design, units, c, is_gap, sums)
        for s in range(len(samples.about)):
            about = samples.about[s]
            # A unit's weight, and its weighted residual, are both straight lines in its response.
            heavier, mean = about["presence_weight"] - 1.0, about["mean"]
            steeper = 1.0 + heavier * (1.0 - mean)
            plain = first = second = gap_weight = slope = gap_slope = 0.0
            seen = about["n_units"]
            for k in range(sums.shape[1]):
                if not left_out[s, k]:
                    weight, residual = 1.0 + heavier * units.mean[k], steeper * units.mean[k] - mean
                    plain, seen = plain + sums[VALUES, k], seen - sums[GAPS, k]
                    first += weight * sums[VALUES, k] + heavier * sums[VALUES + 1, k]
                    second += weight * sums[SQUARES, k] + heavier * sums[SQUARES + 1, k]
                    gap_weight += weight * sums[GAPS, k] + heavier * sums[GAPS + 1, k]
                    slope += residual * sums[VALUES, k] + steeper * sums[VALUES + 1, k]
                    gap_slope += residual * sums[GAPS, k] + steeper * sums[GAPS + 1, k]
            if c < n_plain:
                fill = plain / seen if seen > 0.0 else 0.0
            else:
                fill = state[s, FILL, c - n_plain]
                fill *= fill + design.twice_median[c - n_plain]
            first = (first + gap_weight * fill) / about["mass"]
            second = (second + gap_weight * fill * fill) / about["mass"]
            variance = second - first * first
            inverse_sd = 1.0 / sqrt(variance) if variance > 1e-11 * second + 1e-60 else 0.0
            slope = (slope + gap_slope * fill) * inverse_sd / (about["mass"] * about["spread"])
            state[s, MEAN, c], state[s, INVERSE_SD, c] = first, inverse_sd
            state[s, FILL, c], state[s, SLOPE, c] = fill, slope
