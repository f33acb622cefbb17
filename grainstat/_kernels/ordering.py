"""AUC and TSS of each row in plain numpy, so that a worker that only scores never loads numba.

A unit's key holds its prediction, with its class in the last bit, so one sort by value orders both.
All sums are of whole numbers, and so exact.
"""

import numpy as np

_ABSENT = np.uint64(1)
_MISSING = np.iinfo(np.uint64).max


def _ordinals(p: np.ndarray) -> np.ndarray:
    """Whole numbers whose last 63 bits order and tie as `p` does along its rows."""
    if not (p < 0).any():
        return p.view(np.uint64)  # without their sign, the bits of floats sort as the floats do
    order = np.argsort(p, axis=-1)
    rising = np.take_along_axis(p, order, -1)
    ranks = np.zeros(p.shape, np.uint64)
    steps = np.cumsum(rising[..., 1:] != rising[..., :-1], axis=-1, dtype=np.uint64)
    np.put_along_axis(ranks, order[..., 1:], steps, -1)
    return ranks


def _sorted_keys(y: np.ndarray, p: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rising, with presences first in a tie and missing observations last. Then each row's
    presences and absences, of which the latter are NaN where no score is defined."""
    y, p = np.broadcast_arrays(np.asarray(y, np.float64), np.asarray(p, np.float64))
    absent, seen = y == 0, ~np.isnan(y)
    keys = np.left_shift(_ordinals(p), _ABSENT, order="C")
    keys |= absent
    keys[~seen] = _MISSING
    keys.sort(axis=-1)
    absences = np.count_nonzero(absent, axis=-1)
    presences = np.count_nonzero(seen, axis=-1) - absences
    defined = (presences > 0) & (absences > 0) & ~(np.isnan(p) & seen).any(axis=-1)
    return keys, np.asarray(presences), np.where(defined, absences, np.nan)


def _is_present(keys: np.ndarray) -> np.ndarray:
    return (keys.astype(np.uint8) & 1) == 0


def auc(y: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Ties get half credit: the mean of ranking their presences first, and last."""
    keys, presences, absences = _sorted_keys(y, p)
    places = np.arange(keys.shape[-1], dtype=np.float64)
    first = last = np.einsum("...u,u", _is_present(keys), places)
    if ((keys[..., 1:] ^ keys[..., :-1]) == _ABSENT).any():
        keys ^= _ABSENT
        keys.sort(axis=-1)
        last = np.einsum("...u,u", _is_present(keys ^ _ABSENT), places)
    wins = (first + last - presences * (presences - 1)) / 2
    return np.asarray(wins / (presences * absences))


def best_tss(y: np.ndarray, p: np.ndarray) -> np.ndarray:
    """With a tie's presences first, no cut inside it can beat both of its ends."""
    keys, presences, absences = _sorted_keys(y, p)
    steps = np.where(_is_present(keys), -absences[..., None], presences[..., None])
    steps[keys == _MISSING] = 0
    best = np.cumsum(steps, axis=-1, out=steps).max(axis=-1, initial=0)
    return np.asarray(best / (presences * absences))
