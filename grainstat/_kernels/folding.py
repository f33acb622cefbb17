"""Deal groups into folds of even size, spreading each variable's presences."""

import numpy as np

from .jit import kernel, vector_kernel


def deal(present: np.ndarray, group: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """A fold from 0 for each unit, given `present` (variable, unit) and group codes from 0."""
    size = np.bincount(group).astype(np.float64)
    counts = np.zeros((len(size), len(present)), np.float32)
    for v, row in enumerate(present):  # one at a time, so that `counts` is the only large array
        counts[:, v] = np.bincount(group, row)
    # Dividing by the total makes imbalance a chi-square, in which a rare variable counts as much
    # as a common one. The rarer class is the one that decides whether a cell is defined.
    for v in np.flatnonzero(counts.sum(axis=0) > size.sum() / 2).tolist():
        counts[:, v] = size - counts[:, v]
    counts /= np.sqrt(np.maximum(counts.sum(axis=0), 1))
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(size))
    # Large groups first, as small ones can even out what they leave.
    order = order[np.argsort(-size[order], kind="stable")]
    swaps = rng.integers(len(size), size=(min(40 * len(size), 200_000), 2))
    fold = _fill_smallest(size, order, n_folds)
    _swap(counts, size, fold, swaps, n_folds)
    return fold[group]


@kernel
def _fill_smallest(size: np.ndarray, order: np.ndarray, n_folds: int) -> np.ndarray:
    fold, load = np.empty(len(size), np.int64), np.zeros(n_folds)
    for g in order:
        fold[g] = np.argmin(load)
        load[fold[g]] += size[g]
    return fold


@vector_kernel
def _swap(
    counts: np.ndarray, size: np.ndarray, fold: np.ndarray, swaps: np.ndarray, n_folds: int
) -> None:
    """Take each proposed swap that spreads presences better and leaves sizes as even."""
    held, load = np.zeros((n_folds, counts.shape[1])), np.zeros(n_folds)
    for g in range(len(size)):
        load[fold[g]] += size[g]
        for v in range(counts.shape[1]):
            held[fold[g], v] += counts[g, v]
    for s in range(len(swaps)):
        g, h = swaps[s, 0], swaps[s, 1]
        a, b, moved = fold[g], fold[h], size[h] - size[g]
        if a == b or moved * (load[a] - load[b] + moved) > 0:
            continue
        change = 0.0
        for v in range(counts.shape[1]):
            shift = np.float64(counts[h, v]) - counts[g, v]
            change += shift * (held[a, v] - held[b, v] + shift)
        if change < -1e-6:
            for v in range(counts.shape[1]):
                shift = np.float64(counts[h, v]) - counts[g, v]
                held[a, v] += shift
                held[b, v] -= shift
            load[a], load[b], fold[g], fold[h] = load[a] + moved, load[b] - moved, b, a
