"""Rank metrics of each row, and what they become when a cluster of units is deleted.

Units with equal predictions form a *block*. A cut at block c calls c and all above it present.
Missing observations are left out, and a missing prediction makes its row NaN.
"""

import numpy as np

from .jit import kernel
from .ordering import auc, best_tss

AUC, TSS, AVERAGE_PRECISION, BEST_CUT = 0, 1, 2, 3


def _rows(y: np.ndarray, p: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shape = np.broadcast_shapes(y.shape, p.shape)
    flat = int(np.prod(shape[:-1])), shape[-1]
    y, p = (
        np.array(np.broadcast_to(x, shape), np.float64, order="C").reshape(flat) for x in (y, p)
    )
    return y, p, np.argsort(p, axis=1)


def rank_score(which: int, y: np.ndarray, p: np.ndarray) -> np.ndarray:
    if which in (AUC, TSS):
        return auc(y, p) if which == AUC else best_tss(y, p)
    precision, cut = _precision_and_cut(*_rows(y, p))
    scores = cut if which == BEST_CUT else precision
    return scores.reshape(np.broadcast_shapes(y.shape, p.shape)[:-1])


def rank_score_deleted(which: int, y: np.ndarray, p: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """(..., cluster): AUC or TSS without each cluster in turn. Clusters count from 0."""
    members = np.argsort(cluster, kind="stable")
    start = np.concatenate([[0], np.bincount(cluster).cumsum()])
    out = (_auc_deleted if which == AUC else _tss_deleted)(*_rows(y, p), members, start)
    return out.reshape(*np.broadcast_shapes(y.shape, p.shape)[:-1], len(start) - 1)


@kernel
def _blocks(
    y: np.ndarray, p: np.ndarray, order: np.ndarray, counts: np.ndarray, block: np.ndarray
) -> tuple[int, float, float]:
    """Fill each block's absences, presences and prediction. Returns 0 blocks if undefined."""
    n_blocks, absences, presences = 0, 0.0, 0.0
    for u in order:
        if np.isnan(y[u]):
            continue
        if np.isnan(p[u]):
            return 0, 0.0, 0.0
        if n_blocks == 0 or p[u] != counts[2, n_blocks - 1]:
            counts[0, n_blocks], counts[1, n_blocks], counts[2, n_blocks] = 0.0, 0.0, p[u]
            n_blocks += 1
        block[u] = n_blocks - 1
        counts[0, n_blocks - 1] += 1.0 - y[u]
        counts[1, n_blocks - 1] += y[u]
        absences += 1.0 - y[u]
        presences += y[u]
    return (n_blocks if absences and presences else 0), absences, presences


@kernel
def _best_cut(
    counts: np.ndarray, n_blocks: int, absences: float, presences: float
) -> tuple[float, int]:
    """The largest TSS and its block. Whole numbers are compared, so ties are exact."""
    best, at, running = 0.0, 0, 0.0
    for b in range(n_blocks - 1):
        running += counts[0, b] * presences - counts[1, b] * absences
        if running > best:
            best, at = running, b + 1
    return best / (absences * presences), at


@kernel
def _precision_and_cut(y: np.ndarray, p: np.ndarray, order: np.ndarray) -> np.ndarray:
    out = np.full((2, len(y)), np.nan)
    counts, block = np.empty((3, y.shape[1])), np.empty(y.shape[1], np.int64)
    for row in range(len(y)):
        n_blocks, absences, presences = _blocks(y[row], p[row], order[row], counts, block)
        if n_blocks == 0:
            continue
        precision, false, true = 0.0, 0.0, 0.0
        for b in range(n_blocks - 1, -1, -1):
            false += counts[0, b]
            true += counts[1, b]
            precision += counts[1, b] * true / (true + false)
        out[0, row] = precision / presences
        _, at = _best_cut(counts, n_blocks, absences, presences)
        below, above = counts[2, max(at - 1, 0)], counts[2, at]
        middle = 0.5 * (below + above)
        out[1, row] = middle if middle > below else above
    return out


@kernel
def _auc_deleted(
    y: np.ndarray, p: np.ndarray, order: np.ndarray, members: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """A deleted unit takes its placement count with it; pairs inside a cluster go only once."""
    n = y.shape[1]
    out = np.full((len(y), len(start) - 1), np.nan)
    counts, block, placement = np.empty((3, n)), np.empty(n, np.int64), np.empty((2, n))
    for row in range(len(y)):
        n_blocks, absences, presences = _blocks(y[row], p[row], order[row], counts, block)
        wins, false, true = 0.0, 0.0, 0.0
        for b in range(n_blocks):
            placement[0, b] = presences - true - 0.5 * counts[1, b]
            placement[1, b] = false + 0.5 * counts[0, b]
            wins += counts[1, b] * placement[1, b]
            false += counts[0, b]
            true += counts[1, b]
        for g in range(len(start) - 1 if n_blocks else 0):
            left, false, true = wins, absences, presences
            for i in range(start[g], start[g + 1]):
                u = members[i]
                if y[row, u] == 0:
                    left, false = left - placement[0, block[u]], false - 1
                elif y[row, u] == 1:
                    left, true = left - placement[1, block[u]], true - 1
                    for j in range(start[g], start[g + 1]):
                        w = members[j]
                        if y[row, w] == 0:
                            left += (block[u] > block[w]) + 0.5 * (block[u] == block[w])
            if false and true:
                out[row, g] = left / (false * true)
    return out


@kernel
def _tss_deleted(
    y: np.ndarray, p: np.ndarray, order: np.ndarray, members: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Single units are read from prefix and suffix maxima; a cluster takes one sweep, unsorted."""
    n = y.shape[1]
    out = np.full((len(y), len(start) - 1), np.nan)
    counts, block = np.empty((3, n)), np.empty(n, np.int64)
    curve, without = np.empty(n + 1), np.empty((2, n))
    for row in range(len(y)):
        n_blocks, absences, presences = _blocks(y[row], p[row], order[row], counts, block)
        for label in range(2):
            false, true = absences - (1 - label), presences - label
            # Deleting a unit changes the count below only those cuts that lie above it.
            lost = true if label == 0 else -false
            curve[0], best = 0.0, 0.0
            for b in range(n_blocks):
                best = max(best, curve[b])
                without[label, b] = best
                curve[b + 1] = curve[b] + counts[0, b] * true - counts[1, b] * false
            best = -np.inf
            for b in range(n_blocks - 1, -1, -1):
                best = max(best, curve[b + 1] - lost)
                without[label, b] = max(without[label, b], best)
        for g in range(len(start) - 1 if n_blocks else 0):
            false, true, units = absences, presences, members[start[g] : start[g + 1]]
            for u in units:
                if not np.isnan(y[row, u]):
                    counts[int(y[row, u]), block[u]] -= 1.0
                    false, true = false - (1.0 - y[row, u]), true - y[row, u]
            if false and true and len(units) == 1 and not np.isnan(y[row, units[0]]):
                out[row, g] = without[int(y[row, units[0]]), block[units[0]]] / (false * true)
            elif false and true:
                out[row, g] = _best_cut(counts, n_blocks, false, true)[0]
            for u in units:
                if not np.isnan(y[row, u]):
                    counts[int(y[row, u]), block[u]] += 1.0
    return out


@kernel
def planted_tss(absences: np.ndarray, presences: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """(shift, row): TSS after adding each shift to the presences. Rows are sorted, without ties."""
    out = np.empty((len(shifts), len(absences)))
    n_absent, n_present = absences.shape[1], presences.shape[1]
    for s in range(len(shifts)):
        for row in range(len(absences)):
            below, best = 0, 0
            for missed in range(n_present):
                cut = presences[row, missed] + shifts[s]
                while below < n_absent and absences[row, below] < cut:
                    below += 1
                best = max(best, below * n_present - missed * n_absent)
            out[s, row] = best / (n_absent * n_present)
    return out
