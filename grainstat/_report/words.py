"""A comparison in plain words, and the methods that were really used."""

from typing import Any

import numpy as np
import xarray as xr

from .._base.errors import a_few
from .._base.status import FAILED, NOT_CONVERGED, TOO_RARE
from .._base.version import __version__
from .._inference.intervals import INTERVALS, WIDTHS
from .._ladder.schema import settings_of
from .._learners import kind_of

SOURCES = {
    "Nadeau and Bengio": "Nadeau C, Bengio Y (2003). Inference for the generalization error. "
    "Machine Learning 52, 239-281.",
    "Bates et al.": "Bates S, Hastie T, Tibshirani R (2024). Cross-validation: what does it "
    "estimate and how well does it do it? Journal of the American Statistical Association "
    "119(546).",
    "Allouche et al.": "Allouche O, Tsoar A, Kadmon R (2006). Assessing the accuracy of "
    "species distribution models. Journal of Applied Ecology 43, 1223-1232.",
}


def _listed(arms: Any) -> str:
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
        sentences.append(f"Shown to be worse than the best: {_listed(arms[~in_set])}.")
    if len(rivals := arms[in_set & (arms != best)]):
        sentences.append(f"Not shown to be worse: {_listed(rivals)}.")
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
                f"Shown to be within {margin:g} of the best: {_listed(within) or 'none'}."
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


def _fitting(ladder: xr.Dataset) -> tuple[list[str], set[str]]:
    """Sentences, and the works that they cite."""
    stored, sentences = settings_of(ladder).get("arms", {}), []
    arms = {label: stored[label] for label in ladder["arm"].values if label in stored}
    outside = [label for label in ladder["arm"].values if label not in arms]
    for arm in arms.values():
        if "candidates" in arm:
            sentences.append(
                f"For the selected arm, one of {', '.join(arm['candidates'])} was chosen inside "
                f"each training set by the rule '{arm['choose']}' on {arm['n_inner']} inner folds."
            )
    fitted = {
        **{k: v for arm in arms.values() for k, v in arm.get("candidates", {}).items()},
        **arms,
    }
    fitted = {label: arm for label, arm in fitted.items() if "learner" in arm}
    binned = [arm for arm in fitted.values() if arm["binning"]]
    if binned:
        grains = dict.fromkeys(arm["grain"] for arm in binned)
        channels = dict.fromkeys(channel for arm in binned for channel in arm["channels"])
        shares = dict.fromkeys(
            f"{100 * arm['binning'].get('min_coverage', 0):g}%" for arm in binned
        )
        sentences.append(
            f"Readings were binned by {', '.join(grains)} (as {', '.join(channels)}). A bin "
            f"with under {' or '.join(shares)} of its readings was treated as missing, and "
            "filled with the mean of the training units."
        )
    learners = dict.fromkeys(
        kind_of(arm["learner"]).describe(arm["name"], arm["learner"]) for arm in fitted.values()
    )
    if learners:
        sentences.append(
            f"Each species was modelled by {'; and by '.join(d.text for d in learners)}."
        )
    if outside:
        sentences.append(f"The models of {_listed(outside)} were fitted elsewhere.")
    return sentences, {work for learner in learners for work in learner.references}


def methods(
    ladder: xr.Dataset, metric: str, comparison: xr.Dataset | None
) -> tuple[str, list[str]]:
    """The paragraph, and its references."""
    settings, sizes, (sentences, works) = settings_of(ladder), ladder.sizes, _fitting(ladder)
    design = f"Performance was estimated for {sizes['variable']:,} species"
    design += f" by {sizes['fold']}-fold cross-validation"
    if "unit" in sizes:
        design += f" of {sizes['unit']:,} units"
        if (n_groups := len(np.unique(ladder["group"].values.astype(str)))) < sizes["unit"]:
            design += f", keeping {n_groups:,} groups whole"
    cited = " (the true skill statistic; Allouche et al. 2006)" * metric.startswith("tss")
    sentences.append(
        f"{design}. The metric, {metric}{cited}, was taken within each fold, and averaged over "
        "folds and then over species."
    )
    if comparison is not None:
        how = INTERVALS[comparison["interval"].values[0]].method.format(
            repeats=sizes.get("repeat"), width=WIDTHS.get(settings.get("width", ""), "")
        )
        n_pairs = int(comparison["interval_p"].count())
        sentences.append(
            "Arms were compared on the cells that both scored, with "
            f"{100 * comparison.attrs['level']:g}% intervals from "
            f"{how}{f', Bonferroni-adjusted for {n_pairs} pairs' * (n_pairs > 1)}."
        )
        if margin := comparison.attrs.get("margin"):
            sentences.append(
                f"Arms were called equivalent if the interval lay within {margin:g} of zero."
            )
    version = ladder.attrs.get("grainstat_version", __version__)
    text = " ".join([*sentences, f"The analysis used grainstat {version}."])
    return text, sorted(works | {work for cited_as, work in SOURCES.items() if cited_as in text})
