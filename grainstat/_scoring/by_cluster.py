"""An arm's nested scores, and what each cluster of units adds to them."""

import numpy as np

from .._kernels import slots
from .cells import as_scored, slot_scores
from .metrics import Metric


def cluster_scores(
    y: np.ndarray,
    p: np.ndarray,
    fold: np.ndarray,
    *,
    metric: Metric,
    cluster: np.ndarray,
    presence: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells, totals and shares that `jackknife.per_variable` takes, on one fold map.

    `y` is (..., unit) and `p` is (..., slot, unit).
    """
    assert metric.by_unit is not None
    left_out = slots.left_out(fold.max() + 1, 2)
    p = as_scored(metric, y, p[..., : left_out.shape[1], :], fold, left_out)
    cells = slot_scores(metric, y, p, fold, left_out, presence)
    y, p = np.broadcast_arrays(y, p[..., 0, :])
    scores, counted = np.empty(y.shape), np.empty((*y.shape[:-1], 2, y.shape[-1]))
    for k in range(len(left_out)):
        units = fold == k
        scores[..., units], stratum = metric.by_unit.of(y[..., units], p[..., units])
        within = stratum[..., None, :] == np.arange(2)[:, None]
        counted[..., units] = within / np.maximum(within.sum(-1, keepdims=True), 1)
    order, sizes = np.argsort(cluster, kind="stable"), np.bincount(cluster)
    totals, shares = (
        np.add.reduceat(values[..., order], sizes.cumsum() - sizes, -1)
        for values in (counted * np.nan_to_num(scores)[..., None, :], counted)
    )
    return cells, totals, shares
