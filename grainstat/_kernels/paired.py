"""Statistics of paired cell differences."""

import numpy as np
from scipy.special import ndtr

# Differences within this share of the scores' size count as zero or tied.
TOLERANCE = 1e-12
_CELLS_AT_ONCE = 2**18


def mean_of_defined(values: np.ndarray, axis: int | tuple[int, ...] | None) -> np.ndarray:
    """nanmean, without its warning for an empty slice."""
    count = (~np.isnan(values)).sum(axis)
    return np.nansum(values, axis) / np.where(count > 0, count, np.nan)


def standard_error(
    values: np.ndarray, overlap: bool, held_out: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Of the mean along the last axis, and its degrees of freedom.

    With `overlap` the values are folds, whose training sets overlap (Nadeau and Bengio). Each
    holds out the share `held_out` of the units; by default they are one round of k folds.
    """
    n = (~np.isnan(values)).sum(-1)
    df = np.where(n > 1, n - 1, np.nan)
    variance = np.nansum((values - mean_of_defined(values, -1)[..., None]) ** 2, -1) / df
    tested_per_trained = 1 / df if held_out is None else held_out / (1 - held_out)
    return np.sqrt(variance * (1 / (df + 1) + overlap * tested_per_trained)), df


def tolerances(scores: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(..., pair) from scores (..., arm, variable, fold)."""
    size = np.fmax.reduce(np.abs(scores), axis=(-2, -1), initial=0.0)
    return TOLERANCE * np.maximum(size[..., a], size[..., b])


def summarise_pairs(
    scores: np.ndarray,
    *,
    a: np.ndarray,
    b: np.ndarray,
    sign: int,
    over_folds: bool,
    held_out: float | None = None,
) -> tuple[np.ndarray, ...]:
    """Each (..., pair): difference, se, df, tolerance, n_favour, n_cell, n_variable, p, exact."""
    scores = np.asarray(scores, np.float64)
    tolerance, parts = tolerances(scores, a, b), []
    # Folds before variables, so that both sums run along contiguous memory.
    scores = np.ascontiguousarray(np.swapaxes(scores, -1, -2))
    step = max(1, _CELLS_AT_ONCE * scores.shape[-3] // max(scores.size, 1))
    for start in range(0, len(a), step):
        pairs = slice(start, start + step)
        cells = scores[..., a[pairs], :, :] - scores[..., b[pairs], :, :]
        defined, small = ~np.isnan(cells), tolerance[..., pairs]
        cells[~defined] = 0.0
        with np.errstate(invalid="ignore"):
            by_variable = cells.sum(-2) / defined.sum(-2, dtype=np.int32)
            per_fold = np.count_nonzero(defined, axis=-1)
            by_fold = cells.sum(-1) / per_fold
        parts.append(
            (
                mean_of_defined(by_variable, -1),
                *standard_error(by_fold if over_folds else by_variable, over_folds, held_out),
                small,
                (sign * by_variable > small[..., None]).sum(-1),
                per_fold.sum(-1),
                (~np.isnan(by_variable)).sum(-1),
                *signed_rank(by_variable, small),
            )
        )
    return tuple(np.concatenate(column, axis=-1) for column in zip(*parts, strict=True))


def signed_rank(differences: np.ndarray, tolerance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilcoxon's two-sided p along the last axis, and whether it is exact, chosen row by row."""
    n_defined = (~np.isnan(differences)).sum(-1)
    size = np.where(np.abs(differences) > tolerance[..., None], np.abs(differences), np.inf)
    order = np.argsort(size, axis=-1)
    size, positive = (
        np.take_along_axis(size, order, -1),
        np.take_along_axis(differences > 0, order, -1),
    )
    used, place = np.isfinite(size), np.arange(size.shape[-1])
    with np.errstate(invalid="ignore"):
        tied = np.diff(size, axis=-1) <= tolerance[..., None]
    edge = np.zeros((*size.shape[:-1], 1), bool)
    first = np.maximum.accumulate(np.where(np.concatenate([edge, tied], -1), 0, place), -1)
    last = np.where(np.concatenate([tied, edge], -1), len(place), place)
    last = np.minimum.accumulate(last[..., ::-1], -1)[..., ::-1]
    n = used.sum(-1).astype(float)
    centred = ((first + last + 2) * (used & positive)).sum(-1) / 2 - n * (n + 1) / 4
    ties = (((last - first + 1.0) ** 2 - 1) * used).sum(-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        z = np.maximum(np.abs(centred) - 0.5, 0) / np.sqrt(
            n * (n + 1) * (2 * n + 1) / 24 - ties / 48
        )
    p = np.where(n > 0, 2 * ndtr(-z), np.where(n_defined > 0, 1.0, np.nan))
    exact = (n > 0) & (n < 50) & (n == n_defined) & (ties == 0)
    for count in np.unique(n[exact]).astype(int):
        from scipy.stats import wilcoxon  # slow to import

        rows = exact & (n == count)
        ranks = np.where(positive[rows][:, :count], 1.0, -1.0) * (place[:count] + 1)
        p[rows] = wilcoxon(ranks, method="exact", axis=-1).pvalue
    return p, exact
