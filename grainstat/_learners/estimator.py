"""A scikit-learn estimator as a learner."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.labels import digest, seed_from
from .._base.status import FAILED, NOT_CONVERGED, OK, TOO_RARE
from .base import Fitted, Learner, Splits, can_learn, training_means


@dataclass
class Estimator(Learner):
    estimator: Any

    def __post_init__(self) -> None:
        self.name = type(self.estimator).__name__
        self.presence = any(
            hasattr(self.estimator, method) for method in ("predict_proba", "decision_function")
        )
        self.gives_probability = hasattr(self.estimator, "predict_proba")

    def seconds_per_fit(self, n_values: int) -> float:
        return 0.02 + 1e-7 * n_values

    def settings(self) -> dict[str, Any]:
        return _describe(self.estimator)

    def fit(self, prepared: np.ndarray, y: np.ndarray, splits: Splits, seed: int) -> Fitted:
        prediction, error = training_means(y, splits), ""
        status = np.where(can_learn(y, splits, splits.left_out, 1), OK, TOO_RARE)
        for i in np.flatnonzero(status == OK):
            held = splits.left_out[i][splits.fold]
            training = ~held & ~np.isnan(y)
            features = _filled(prepared, training)
            try:
                model = self._fresh(seed_from(seed, np.flatnonzero(splits.left_out[i])))
                model.fit(features[training], y[training].astype(int if self.presence else float))
                prediction[i, held] = self._predict(model, features[held])
                if _ran_out_of_iterations(model):
                    status[i] = NOT_CONVERGED
            except Exception as fault:  # any learner may raise anything; the ladder reports it
                status[i], error = FAILED, error or f"{type(fault).__name__}: {fault}"
        return Fitted(prediction, status, error)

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

    def _predict(self, model: Any, features: np.ndarray) -> np.ndarray:
        if not self.presence:
            return np.ravel(model.predict(features))
        if hasattr(model, "predict_proba"):
            return model.predict_proba(features)[:, 1]
        return model.decision_function(features)


def _ran_out_of_iterations(model: Any) -> bool:
    """Read from the model, as catching its warning is not safe among threads."""
    last = model.steps[-1][1] if hasattr(model, "steps") else model
    limit, used = getattr(last, "max_iter", None), getattr(last, "n_iter_", None)
    # For boosting, max_iter is the number of rounds that was asked for.
    if not limit or limit < 0 or used is None or hasattr(last, "n_trees_per_iteration_"):
        return False
    return bool(np.max(used) >= limit)


def _filled(features: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Gaps take their column's mean over the training units, or 0 where these have none."""
    gaps = np.isnan(features)
    if not gaps.any():
        return features
    seen = (~gaps[training]).sum(axis=0)
    return np.where(gaps, np.nansum(features[training], axis=0) / np.maximum(seen, 1), features)


def _describe(value: Any) -> Any:
    if hasattr(value, "get_params") and not isinstance(value, type):
        return {"learner": type(value).__name__, **_describe(value.get_params(deep=False))}
    if isinstance(value, dict):
        return {str(name): _describe(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    if isinstance(value, np.ndarray):
        return digest(value.ravel())
    if value is None or isinstance(value, bool | int | str):
        return value
    if hasattr(value, "fit") and hasattr(value, "__dict__"):
        return {"learner": type(value).__name__, **_describe(vars(value))}
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
