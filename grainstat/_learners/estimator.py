"""A scikit-learn estimator as a learner."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.labels import seed_from
from .._base.status import FAILED, NOT_CONVERGED, OK, TOO_RARE
from .._data.folds import Splits
from .._features.table import Features
from .base import (
    Constant,
    Fit,
    LearnerFailed,
    Model,
    Settings,
    SingleLearner,
    can_learn,
    training_means,
)
from .encoding import Encoder
from .settings import settings_as_json


@dataclass(frozen=True)
class EstimatorModel(Model):
    encoder: Encoder
    estimator: Any  # fitted
    presence: bool

    def predict(self, values: np.ndarray) -> np.ndarray:
        numbers = self.encoder.apply(values)
        try:
            if not self.presence:
                predicted = self.estimator.predict(numbers)
            elif hasattr(self.estimator, "predict_proba"):
                predicted = self.estimator.predict_proba(numbers)[:, 1]
            else:
                predicted = self.estimator.decision_function(numbers)
            return np.asarray(predicted, np.float64).reshape(1, len(values))
        except Exception as fault:  # any estimator may raise anything
            raise LearnerFailed(f"{type(fault).__name__}: {fault}") from fault


@dataclass
class Estimator(SingleLearner[Features]):
    estimator: Any

    def __post_init__(self) -> None:
        self.name = type(self.estimator).__name__
        self.presence = any(
            hasattr(self.estimator, method) for method in ("predict_proba", "decision_function")
        )
        self.gives_probability = hasattr(self.estimator, "predict_proba")

    def seconds_per_fit(self, n_values: int) -> float:
        return 0.02 + 1e-7 * n_values

    def settings(self) -> Settings:
        return settings_as_json(self.estimator)

    def prepare(self, features: Features) -> Features:
        return features

    def train(self, prepared: Features, y: np.ndarray, splits: Splits, seed: int) -> Iterator[Fit]:
        learnable, means = can_learn(y, splits, splits.left_out, 1), training_means(y, splits)
        for f, left_out in enumerate(splits.left_out):
            if not learnable[f]:
                yield Fit(Constant(means[f]), TOO_RARE)
                continue
            training = ~splits.held(f) & ~np.isnan(y)
            yield self._fit(prepared, y, training, seed_from(seed, np.flatnonzero(left_out)))

    def _fit(self, features: Features, y: np.ndarray, training: np.ndarray, seed: int) -> Fit:
        values = features.values[training]
        encoder = Encoder.of(features.columns, values)
        try:
            fitted = self._fresh(seed)
            fitted.fit(encoder.apply(values), y[training].astype(int if self.presence else float))
            status = NOT_CONVERGED if _ran_out_of_iterations(fitted) else OK
        except Exception as fault:  # any estimator may raise anything; the ladder reports it
            return Fit(None, FAILED, f"{type(fault).__name__}: {fault}")
        return Fit(EstimatorModel(encoder, fitted, self.presence), status)

    def _fresh(self, seed: int) -> Any:
        from sklearn.base import clone

        model = clone(self.estimator, safe=False)
        parameters = model.get_params() if hasattr(model, "get_params") else {}
        unseeded = {
            name: seed
            for name, value in parameters.items()
            if name.rpartition("__")[2] == "random_state" and value is None
        }
        return model.set_params(**unseeded) if unseeded else model


def _ran_out_of_iterations(model: Any) -> bool:
    """Read from the model, as catching its warning is not safe among threads."""
    last = model.steps[-1][1] if hasattr(model, "steps") else model
    limit, used = getattr(last, "max_iter", None), getattr(last, "n_iter_", None)
    # For boosting, max_iter is the number of rounds that was asked for.
    if not limit or limit < 0 or used is None or hasattr(last, "n_trees_per_iteration_"):
        return False
    return bool(np.max(used) >= limit)
