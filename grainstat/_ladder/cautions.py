"""Scores that are computed rightly and would still mislead."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from .._base.errors import MessagePart, Option, a_few, warn
from .._base.status import TOO_RARE
from .._learners import kind_of
from .._learners.base import Settings
from .constant import constant_cells
from .schema import metric_names, settings_of

MANY_CONSTANT = 0.1
FEW_PRESENCES = 10
FEWEST_UNITS_FOR_R2 = 20


def _learners(ladder: xr.Dataset) -> dict[str, list[Settings]]:
    """By arm, the settings of each learner that may have made its predictions."""
    described = settings_of(ladder).get("arms", {})
    arms = {label: described.get(label, {}) for label in ladder["arm"].values}
    return {
        label: [a["learner"] for a in (arm, *arm.get("candidates", {}).values()) if "learner" in a]
        for label, arm in arms.items()
    }


def warn_of_misleading_metrics(ladder: xr.Dataset, names: Sequence[str]) -> None:
    """`names` are metrics that the ladder holds."""
    known_as = {str(ladder[name].attrs.get("definition")) for name in names} | set(names)
    if known_as & {"brier", "log_loss"}:
        remedies = {
            arm: remedy
            for arm, learners in _learners(ladder).items()
            for settings in learners
            if (remedy := kind_of(settings).remedy_for_inflation(settings))
        }
        if remedies:
            warn(  # the same words for either metric, so that a run with both says them once
                f"brier and log_loss judge probabilities, and those of {len(remedies)} arm(s) "
                f"({a_few(remedies)}) are too high on purpose: presences were weighted up to "
                "balance absences. Score with roc_auc, or set ",
                *next(iter(remedies.values())),
                ".",
            )
    if "r2" in known_as:
        size = np.median(np.unique(ladder["unit_fold"], return_counts=True)[1])
        if size < FEWEST_UNITS_FOR_R2:
            warn(
                f"r2 is taken within folds of about {size:.0f} units, whose own spread can be so "
                "small that r2 falls far below 0 for a fair model. Compare arms by rmse or mae, "
                f"or use folds of {FEWEST_UNITS_FOR_R2} units or more."
            )


def warn_of_constant_cells(ladder: xr.Dataset) -> None:
    scores = ladder[metric_names(ladder)[0]]
    if parts := caution_of_constant(ladder, scores, constant_cells(ladder, scores).compute()):
        warn(*parts)


def caution_of_constant(
    ladder: xr.Dataset, scores: xr.DataArray, constant: xr.DataArray
) -> list[MessagePart]:
    """Empty unless many of some arm's scored cells are `constant`."""
    cell = ["variable", "fold"]
    counts, scored = constant.sum(cell).values, scores.count(cell).values
    if not (many := (counts >= MANY_CONSTANT * scored) & (counts > 0)).any():
        return []
    arms, learners = ladder["arm"].values[many], _learners(ladder)
    shares = [
        f"{n:,} of {of:,} ({n / of:.0%}) in {arm!r}"
        for arm, n, of in zip(arms, counts[many], scored[many], strict=True)
    ]
    more = f" and in {len(shares) - 5} more arms" * (len(shares) > 5)
    parts: list[MessagePart] = [
        "Many fits predict the same value for every held-out unit, which scores as chance and "
        f"can hide or reverse a difference between models: {', '.join(shares[:5])}{more}."
    ]
    unfitted = (constant & (ladder["fit_status"] == TOO_RARE)).isel(arm=many).sum(["arm", "fold"])
    rare, few = int(unfitted.sum()), ladder["n_presence"].sum("fold") < FEW_PRESENCES
    remedies = {kind_of(s).remedy_for_constant(s) for arm in arms for s in learners[arm]} - {""}
    if rare < counts[many].sum():
        parts += [f" {remedy}" for remedy in sorted(remedies)]
    if rare:
        parts.append(
            f" In {rare:,} of them the species had too few presences or absences to fit, or was "
            "found in too few groups: leave such species out"
        )
        by_option: list[MessagePart] = [
            ", as with ",
            Option("min_presences", FEW_PRESENCES),
            " (gs.drop_rare).",
        ]
        parts += by_option if unfitted[few].any() else ["."]
    if len(parts) == 1:
        parts.append(" These features may say little about those species: try other ones.")
    return parts
