"""A study: the checked inputs, and the plan of fits that they call for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from .._base.errors import InputError, check_choice, check_count
from .._base.labels import seed_from
from .._data.folds import Folds, as_folds
from .._data.response import as_response, response_kind
from .._engine.arms import Arm, check_arms, make_arms
from .._engine.plan import Plan
from .._inference.intervals import INTERVALS
from .._kernels.folding import deal
from .._ladder.schema import DEPTHS, ArmInfo, assemble
from .._scoring.metrics import as_metrics


@dataclass(frozen=True)
class Study:
    y: xr.DataArray
    folds: Folds
    plan: Plan
    settings: dict[str, Any]

    def block_size(self, arms: Sequence[Arm], given: int | None) -> int:
        n_variables = self.y.sizes["variable"]
        if given is not None:
            check_count("block_size", given, 1)
            return min(int(given), n_variables)
        quickest = min(arm.learner.seconds_per_fit(arm.features.size) for arm in arms)
        return self.plan.block_size(quickest, n_variables)

    def blocks(self, size: int) -> list[tuple[slice, np.ndarray, np.ndarray]]:
        """Each block's rows, observations and variable names."""
        values, names = self.y.values, self.y["variable"].values
        rows = [slice(start, start + size) for start in range(0, len(names), size)]
        return [(block, values[block], names[block]) for block in rows]

    def ladder(
        self, arms: Sequence[ArmInfo], described: dict[str, Any], results: dict[str, Any]
    ) -> xr.Dataset:
        if self.plan.depth > 1:
            results = {**results, "nested_fold": self.plan.fold_maps + 1}
        settings = {**self.settings, "arms": described}
        return assemble(self.y, self.folds, arms, self.plan.metrics, results, settings)

    def placeholders(self, n_arms: int) -> dict[str, np.ndarray]:
        """Results of the right shape that take no memory."""
        return {
            name: np.broadcast_to(np.zeros((), dtype), (n_arms, self.y.sizes["variable"], *shape))
            for name, (shape, dtype) in self.plan.outputs().items()
        }


def make_study(
    x: Any,
    y: Any,
    learners: Any,
    folds: Any,
    metrics: Any,
    interval: str,
    repeats: int,
    width: str,
    seed: int,
) -> tuple[Study, list[Arm]]:
    """Check everything that can be checked before fitting."""
    check_choice("interval", interval, INTERVALS)
    check_choice("width", width, DEPTHS)
    check_count("repeats", repeats, 1)
    check_count("seed", seed, 0)
    if repeats > 1 and interval != "nested_cv":
        raise InputError("repeats= applies to nested cross-validation. Add interval='nested_cv'.")
    response, scorers = as_response(y), as_metrics(metrics)
    arms = make_arms(x, response, learners)
    presence = response_kind(
        response, [m.presence for m in scorers] + [a.learner.presence for a in arms]
    )
    check_arms(arms, scorers, response)
    checked = as_folds(folds, response, seed)
    depth = DEPTHS[width] if interval == "nested_cv" else 1
    if checked.n_folds <= depth:
        raise InputError(
            f"Nested cross-validation with width={width!r} needs at least {depth + 1} folds, and "
            f"there are {checked.n_folds}. Use gs.fold_map(y, v=10)."
        )
    further = [
        deal(response.values > 0, checked.group, checked.n_folds, seed_from("repeat", seed, r))
        for r in range(1, repeats)
    ]
    plan = Plan(np.stack([checked.fold, *further]), checked.group, depth, scorers, presence, seed)
    settings = {
        "source": "fits",
        "seed": int(seed),
        "response": "presence" if presence else "abundance",
    }
    if depth > 1:
        settings |= {"width": width, "repeats": int(repeats)}
    study = Study(response, checked, plan, settings)
    study.ladder([], {}, study.placeholders(0))  # refuses a metric's name now, not after fitting
    return study, arms
