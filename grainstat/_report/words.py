"""A comparison in plain words."""

from typing import Any

import xarray as xr

from .._base.errors import a_few
from .._base.status import FAILED, NOT_CONVERGED, TOO_RARE
from .._inference.intervals import INTERVALS


def listed(arms: Any) -> str:
    return (
        a_few(arms, 4).replace("'", "") if all("'" not in str(a) for a in arms) else a_few(arms, 4)
    )


def verdict(comparison: xr.Dataset) -> list[str]:
    best, metric = comparison["best"].item(), comparison["metric"].item()
    if best == "" or comparison["lower"].isnull().all():
        return [
            "No verdict is possible: too few cells could be scored, or the arms do not differ "
            "in any."
        ]
    arms, in_set = comparison["arm"].values, comparison["in_best_set"].values
    score = comparison["score"].sel(arm=best).item()
    sentences = [f"{best} comes out best, with a mean {metric} of {score:.3f}."]
    if not in_set.all():
        sentences.append(f"Shown to be worse than the best: {listed(arms[~in_set])}.")
    if len(rivals := arms[in_set & (arms != best)]):
        sentences.append(f"Not shown to be worse: {listed(rivals)}.")
    if margin := comparison.attrs.get("margin"):
        coarsest, within = (
            comparison["coarsest_adequate"].item(),
            arms[comparison["within_margin"].values],
        )
        if coarsest:
            sentences.append(
                f"The coarsest arm shown to be within {margin:g} of the best is {coarsest}."
            )
        else:
            sentences.append(
                f"Shown to be within {margin:g} of the best: {listed(within) or 'none'}."
            )
    elif len(rivals):
        sentences.append("That is not evidence of being as good; set a margin to test for that.")
    if "auc_disagrees" in comparison and (count := int(comparison["auc_disagrees"].sum())):
        sentences.append(
            f"AUC does not share {count} of these TSS verdicts, so treat them with care."
        )
    return sentences


def interval_meaning(comparison: xr.Dataset) -> str:
    n_pairs, percent = comparison.sizes["contrast"], f"{100 * comparison.attrs['level']:g}%"
    held = f"The {n_pairs} intervals hold together" if n_pairs > 1 else "It holds"
    meaning = INTERVALS[comparison["interval"].values[0]].meaning
    return f"{meaning} {held} with about {percent} confidence."


def omissions(ladder: xr.Dataset, scores: xr.DataArray) -> list[str]:
    """What was filled or left out."""
    notes = []
    if "n_filled" in ladder.coords:
        filled = dict(zip(ladder["grain"].values, ladder["n_filled"].values, strict=True))
        if counts := ", ".join(f"{n:,} at {grain}" for grain, n in filled.items() if n):
            notes.append(f"Missing feature values, filled with training means: {counts}.")
    if "n_presence" in ladder:
        observed = int((ladder["n_presence"] + ladder["n_absence"]).sum())
        if missing := ladder.sizes["variable"] * ladder.sizes["unit"] - observed:
            notes.append(
                f"{missing:,} missing observations are left out, each for its species only."
            )
    undefined = scores.isnull().compute()
    if len(unscored := ladder["variable"].values[undefined.all(["arm", "fold"]).values]):
        notes.append(
            f"{len(unscored)} species could not be scored in any fold: {a_few(unscored, 12)}."
        )
    if count := int(undefined.any("arm").sum()):
        total = ladder.sizes["variable"] * ladder.sizes["fold"]
        notes.append(f"{count:,} of {total:,} (species, fold) cells are undefined for some arm.")
    meanings = {
        TOO_RARE: "were too rare to fit in some folds. They are predicted at their prevalence "
        "there, which scores alike in every arm and dilutes each contrast",
        NOT_CONVERGED: "had a fit that did not converge, and was scored as it stood",
        FAILED: "had a fit that failed, whose cells are left out",
    }
    for flag, meaning in meanings.items() if "fit_status" in ladder else ():
        flagged = ((ladder["fit_status"] == flag) & (~undefined | (flag == FAILED))).any(
            ["arm", "fold"]
        )
        if len(names := ladder["variable"].values[flagged.values]):
            notes.append(f"{len(names)} species {meaning}: {a_few(names, 12)}.")
    return notes
