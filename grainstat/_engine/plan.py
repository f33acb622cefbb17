"""A plan of fits, and the one task that carries it out for a block of variables."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.labels import seed_from
from .._base.status import FAILED
from .._kernels import slots
from .._learners.base import Fitted, Learner, Splits
from .._scoring.cells import cell_scores
from .._scoring.metrics import Metric

MAX_TASKS = 200_000
MAX_FITS_PER_VARIABLE = 20_000
MAX_BYTES_IN_MEMORY = 8e9
MAX_BYTES_STORED = 2e12
BYTES_PER_BLOCK = 64e6


@dataclass(frozen=True)
class Plan:
    """For each fold map, fit without every set of up to `depth` folds and predict those."""

    fold_maps: np.ndarray  # (repeat, unit) from 0
    group: np.ndarray
    depth: int
    metrics: Sequence[Metric]
    presence: bool
    seed: int

    @property
    def n_folds(self) -> int:
        return int(self.fold_maps.max()) + 1

    @property
    def fits_per_variable(self) -> int:
        return len(self.fold_maps) * slots.n_fits(self.n_folds, self.depth)

    def splits(self) -> list[Splits]:
        fits = slots.distinct_fits(self.n_folds, self.depth)[0]
        return [Splits(fold, self.group, fits, r) for r, fold in enumerate(self.fold_maps)]

    def outputs(self) -> dict[str, tuple[tuple[int, ...], Any]]:
        """The shape and dtype of each result for one arm and variable."""
        repeats, n_units = self.fold_maps.shape
        outputs: dict[str, Any] = {m.name: ((self.n_folds,), np.float64) for m in self.metrics}
        outputs["fit_status"] = (self.n_folds,), np.int8
        outputs["fit_error"] = (), object
        outputs["prediction"] = (n_units,), np.float64
        if self.depth > 1:
            shape = repeats, slots.n_slots(self.n_folds, self.depth), n_units
            outputs["nested_prediction"] = shape, np.float64
            outputs["nested_status"] = (repeats,), np.int8
        return outputs

    @property
    def bytes_per_variable(self) -> int:
        return sum(8 * int(np.prod(shape)) for shape, _ in self.outputs().values())

    def block_size(self, seconds_per_fit: float, n_variables: int) -> int:
        """Variables in a task: about a second's work, and a chunk that is easy to hold."""
        by_time = ceil(1 / (seconds_per_fit * self.fits_per_variable))
        return int(max(1, min(by_time, BYTES_PER_BLOCK // self.bytes_per_variable, n_variables)))


def check_size(plan: Plan, n_series: int, n_tasks: int, stored: bool) -> None:
    """Refuse a plan for `n_series` (arm, variable) pairs that is too large to run."""
    size = n_series * plan.bytes_per_variable
    if plan.fits_per_variable > MAX_FITS_PER_VARIABLE:
        raise InputError(
            f"This plan has {plan.fits_per_variable:,} fits for each variable and arm, and the "
            f"limit is {MAX_FITS_PER_VARIABLE:,}. Use fewer folds or repeats."
        )
    if size > (MAX_BYTES_STORED if stored else MAX_BYTES_IN_MEMORY):
        raise InputError(
            f"This plan holds {size / 1e9:,.1f} GB of predictions, and the limit is "
            f"{MAX_BYTES_IN_MEMORY / 1e9:,.0f} GB in memory and {MAX_BYTES_STORED / 1e9:,.0f} GB "
            "with store=. Use a store, fewer arms, folds or repeats, or split the variables."
        )
    check_tasks(n_tasks)


def check_tasks(n_tasks: int) -> None:
    if n_tasks > MAX_TASKS:
        raise InputError(
            f"This plan has {n_tasks:,} tasks, and the limit is {MAX_TASKS:,}. Raise block_size=, "
            "run fewer arms at a time, or split the variables."
        )


def fit_block(
    prepared: Any, learner: Learner, plan: Plan, y: np.ndarray, variables: np.ndarray
) -> dict[str, np.ndarray]:
    """Every fit of the plan for the rows of `y`, and their scores."""
    out = {n: np.empty((len(y), *shape), dtype) for n, (shape, dtype) in plan.outputs().items()}
    fit_of, units = slots.distinct_fits(plan.n_folds, plan.depth)[1], np.arange(y.shape[1])
    for v, variable in enumerate(variables):
        out["fit_error"][v] = ""
        for r, splits in enumerate(plan.splits()):
            fitted = _guarded_fit(
                learner, prepared, y[v], splits, seed_from(plan.seed, variable, r)
            )
            by_slot = fitted.prediction[fit_of[splits.fold].T, units]
            out["fit_error"][v] = out["fit_error"][v] or fitted.error
            if r == 0:
                out["prediction"][v], out["fit_status"][v] = by_slot[0], fitted.status[fit_of[:, 0]]
            if plan.depth > 1:
                out["nested_prediction"][v, r] = by_slot
                out["nested_status"][v, r] = fitted.status.max()
    for metric in plan.metrics:
        out[metric.name] = cell_scores(
            y, out["prediction"], metric=metric, fold=plan.fold_maps[0], presence=plan.presence
        )
    return out


def _guarded_fit(
    learner: Learner, prepared: Any, y: np.ndarray, splits: Splits, seed: int
) -> Fitted:
    """A fit that gives no finite prediction has failed, and a failed fit predicts nothing."""
    prediction, status, error = learner.fit(prepared, y, splits, seed)
    needed = splits.left_out[:, splits.fold] & ~np.isnan(y)
    broken = (needed & ~np.isfinite(prediction)).any(axis=1)
    if broken.any():
        status[broken], error = FAILED, error or "the learner predicted NaN or infinity"
    prediction[status == FAILED] = np.nan
    return Fitted(prediction, status, error)
