"""The plan of occlusion: cross-validation, whose models also predict with each part permuted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._base.labels import seed_from
from .._features.table import Features
from .._kernels.paired import TOLERANCE
from .._learners.base import Constant, Model
from .crossval import CrossValidation
from .plan import Outcome, Outputs, Results

VALUES_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class Occlusion(CrossValidation):
    """Also keeps the fall in the first metric, for each part and fold."""

    part_of: np.ndarray  # by column: its part from 0, or -1 if it is never permuted
    permutations: int
    units: np.ndarray  # their labels

    @cached_property
    def n_parts(self) -> int:
        return int(self.part_of.max()) + 1

    @cached_property
    def orders(self) -> list[np.ndarray]:
        """For each fold, (permutation, held-out unit). All parts and variables share them."""
        orders = []
        for k in range(self.n_folds):
            units = self.units[self.splits[0].fold == k]
            rng = np.random.default_rng(seed_from("occlusion", self.seed, units))
            orders.append(np.array([rng.permutation(len(units)) for _ in range(self.permutations)]))
        return orders

    def outputs(self) -> Outputs:
        return {**super().outputs(), "decrease": ((self.n_parts, self.n_folds), np.float64)}

    def examine(
        self, model: Model, features: Features, y: np.ndarray, held: np.ndarray
    ) -> Sequence[object]:
        metric, values = self.metrics[0], features.values[held]
        decrease = np.zeros((len(y), self.n_parts))
        if len(values) < 2:  # there is no other unit to change places with
            return list(decrease + np.nan)
        if isinstance(model, Constant):
            return list(decrease)
        observed, orders = y[:, None, None, held], self.orders[self.splits[0].fold[held][0]]
        intact = metric.score(observed, model.predict(values)[:, None, None])
        step = max(1, VALUES_AT_ONCE // (len(values) * max(values.shape[1], len(y))))
        for first in range(0, len(orders), step):
            for parts, p in model.permuted(values, self.part_of, orders[first : first + step]):
                decrease[:, parts] += (intact - metric.score(observed, p)).sum(axis=-1)
        decrease /= len(orders) if metric.greater_is_better else -len(orders)
        return list(np.where(np.abs(decrease) <= TOLERANCE * np.abs(intact[:, 0]), 0.0, decrease))

    def gather(self, y: np.ndarray, outcomes: list[list[list[Outcome]]]) -> Results:
        results, failed = super().gather(y, outcomes), np.full(self.n_parts, np.nan)
        found = np.array(
            [[failed if o.finding is None else o.finding for o in fits] for [fits] in outcomes]
        )
        decrease = found[:, self.fit_of[:, 0]].swapaxes(1, 2)
        unscored = np.isnan(results[self.metrics[0].name])[:, None]
        return {**results, "decrease": np.where(unscored, np.nan, decrease)}
