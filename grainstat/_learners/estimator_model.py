"""A fitted scikit-learn estimator as a model."""

from dataclasses import dataclass

import numpy as np

from .base import LearnerFailed, Model
from .encoding import Encoder
from .naming import Naming, table_for
from .parts import Part


@dataclass(frozen=True)
class EstimatorModel(Model):
    encoder: Encoder
    estimator: Part  # fitted
    presence: bool
    naming: Naming | None = None

    def predict(self, values: np.ndarray) -> np.ndarray:
        numbers = table_for(values, self.encoder, self.naming)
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
