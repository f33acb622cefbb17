"""What the fitting engine asks of a learner."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True)
class Splits:
    """Fits to make on one fold map: each leaves out a set of folds."""

    fold: np.ndarray  # (unit,) from 0
    group: np.ndarray  # (unit,) from 0
    left_out: np.ndarray  # (fit, fold) bool
    repeat: int = 0


class Fitted(NamedTuple):
    prediction: np.ndarray  # (fit, unit); only left-out units are read
    status: np.ndarray  # (fit,)
    error: str = ""


class Learner(ABC):
    name: str
    # True when it models presence, False when it models an amount.
    presence: bool
    needs_counts: bool = False
    gives_probability: bool = True

    def seconds_per_fit(self, n_values: int) -> float:
        """A rough guess from the number of feature values, used only to size tasks."""
        return 0.003 + 1e-7 * n_values

    def prepare(self, features: np.ndarray) -> Any:
        """Work on the (unit, column) features that all variables share. It sees no labels."""
        return features

    @abstractmethod
    def fit(self, prepared: Any, y: np.ndarray, splits: Splits, seed: int) -> Fitted:
        """For one variable, make each fit without its folds and predict them."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Everything that decides its predictions, as plain JSON."""


def can_learn(y: np.ndarray, splits: Splits, left_out: np.ndarray, each: int) -> np.ndarray:
    """Whether each training set holds `each` units at its lowest value and `each` above it."""
    n_folds, seen = left_out.shape[1], ~np.isnan(y)
    fold, values = splits.fold[seen], y[seen]
    fold_lowest = np.full(n_folds, np.inf)
    np.minimum.at(fold_lowest, fold, values)
    at_lowest = np.bincount(fold, values == fold_lowest[fold], n_folds)
    training = np.where(left_out, np.inf, fold_lowest)
    low = (~left_out & (training == training.min(axis=1, keepdims=True))) @ at_lowest
    high = ~left_out @ np.bincount(fold, minlength=n_folds) - low
    is_binary = ((values == 0) | (values == 1)).all()
    return (high >= each) & (low >= (each if is_binary else 1))


def training_means(y: np.ndarray, splits: Splits) -> np.ndarray:
    """(fit, unit): what a variable too rare to fit is predicted at."""
    seen, means = ~np.isnan(y), np.zeros(len(splits.left_out))
    n_folds = splits.left_out.shape[1]
    count = ~splits.left_out @ np.bincount(splits.fold[seen], minlength=n_folds)
    total = ~splits.left_out @ np.bincount(splits.fold[seen], y[seen], n_folds)
    np.divide(total, count, out=means, where=count > 0)
    return np.repeat(means[:, None], len(y), axis=1)
