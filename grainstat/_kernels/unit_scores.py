"""Scores that are means over units: what each unit of a cell scores.

A function here takes one fold's observations and predictions (..., unit). It returns each unit's
score and stratum. The cell's score is the mean within any one stratum. Stratum -1 is not counted.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .losses import Summed


class UnitScores(NamedTuple):
    of: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
    of_pairs: bool  # whether a unit is scored against the other class


def _counted_below(counted: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """In rising order, where a unit's tie runs from `first` to `last`. Ties count half."""
    through = np.cumsum(counted, axis=-1)
    before = np.take_along_axis(through - counted, first, -1)
    return (before + np.take_along_axis(through, last, -1)) / 2


def _placements(y: np.ndarray, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For AUC: the share of the other class that a unit is ranked rightly against."""
    order = np.argsort(p, axis=-1)
    rising, observed = np.take_along_axis(p, order, -1), np.take_along_axis(y, order, -1)
    place, steps = np.arange(p.shape[-1]), np.diff(rising, prepend=np.nan, append=np.nan) != 0
    first = np.maximum.accumulate(np.where(steps[..., :-1], place, 0), -1)
    last = np.minimum.accumulate(np.where(steps[..., 1:], place, len(place))[..., ::-1], -1)
    absent, present = (
        _counted_below(own, first, last[..., ::-1]) / np.maximum(own.sum(-1, keepdims=True), 1)
        for own in (observed == 0, observed == 1)
    )
    scores = np.empty(p.shape)
    np.put_along_axis(scores, order, np.where(observed == 1, absent, 1 - present), -1)
    return scores, np.nan_to_num(y, nan=-1)


def _tss(threshold: float, y: np.ndarray, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """TSS at a given cut is twice the AUC of the calls, less one."""
    scores, stratum = _placements(y, (p >= threshold).astype(float))
    return 2 * scores - 1, stratum


def _own(loss: Summed, y: np.ndarray, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A unit scores what a cell of that unit alone would. Sensitivity thus skips absences."""
    scores = loss.score(y[..., None], p[..., None])
    counted = ~np.isnan(loss.score(y[..., None], y[..., None]))
    return scores, np.where(counted, 0, -1)


AUC = UnitScores(_placements, of_pairs=True)


def tss_at(threshold: float) -> UnitScores:
    return UnitScores(partial(_tss, threshold), of_pairs=True)


def mean_of(loss: Summed) -> UnitScores:
    return UnitScores(partial(_own, loss), of_pairs=False)
