"""The calibration study: python tests/calibration/run.py [intervals] [verdicts]

Prints the tables of docs/intervals.md, docs/verdicts.md and docs/mcnemar.md. Replicates are kept in
build/calibration; delete that folder after changing the statistics.
"""

import sys

import numpy as np
import pandas as pd
from designs import DESIGNS
from replicates import replicates
from scipy.special import stdtrit
from verdict_rates import compare_arms_rates, mcnemar_rates

from grainstat._kernels import nested

# Replicates and repeats by learner.
EFFORT = {"ridge": (500, 3), "elasticnet": (200, 1)}
WIDTHS = ("pooled", "bates", "corrected")


def intervals(table, n_folds):
    """Each interval's name, center and half-width."""
    once = table[table["repeats"] == 1]
    for name in ("variables", "folds"):
        yield (
            name,
            once,
            once["difference"],
            stdtrit(once[f"{name}_df"], 0.975) * once[f"{name}_se"],
        )
    for repeats, rows in table.groupby("repeats"):
        for width in WIDTHS:
            center, se, df = nested.interval(rows, width, n_folds)
            yield width + f" x{repeats:g}" * (repeats > 1), rows, center, stdtrit(df, 0.975) * se


def interval_results():
    results = []
    for number, design in enumerate(DESIGNS, 1):
        for metric, table in replicates(design, *EFFORT[design.learner]).groupby("metric"):
            truth = 0 if design.extra_noise == 1 else table["this_fit"].mean()
            for name, rows, center, half in intervals(table, design.folds):
                given = half > 1e-12  # otherwise no interval is reported
                results.append(
                    {
                        "design": f"{number}{'*' * design.tuning}",
                        "metric": metric,
                        "interval": name,
                        "n": given.sum(),
                        "coverage": 100 * (abs(center - truth) <= half)[given].mean(),
                        "this fit": 100 * (abs(center - rows["this_fit"]) <= half)[given].mean(),
                        "width": 2 * half[given].mean(),
                        "width error": 2 * half[given].sem(),
                        "power": 100 * ((center > half) & given).mean() if truth else np.nan,
                    }
                )
    return pd.DataFrame(results)


def markdown(frame, title):
    rows = [frame.columns, ["---"] * frame.shape[1], *frame.fillna("").values]
    print(f"\n### {title}\n", *(f"| {' | '.join(map(str, row))} |" for row in rows), sep="\n")


def print_intervals():
    results = interval_results()
    listed = [(f"{i}{'*' * d.tuning}", d.label, d.species) for i, d in enumerate(DESIGNS, 1)]
    markdown(pd.DataFrame(listed, columns=["design", "study", "species"]), "Designs")
    for column in ("coverage", "power"):
        error = np.sqrt(results[column] * (100 - results[column]) / results["n"])
        shown = results[column].map("{:.1f}".format) + error.map(" ±{:.1f}".format)
        results[f"{column} shown"] = shown.where(results[column].notna())
    results["width shown"] = results["width"].map("{:.3f}".format)
    for column, title in (
        ("coverage", "Coverage (%)"),
        ("power", "Power (%)"),
        ("width", "Mean width"),
    ):
        wide = results.pivot_table(
            f"{column} shown", ["metric", "design"], "interval", "first", sort=False
        )
        markdown(wide.sort_index(level=0, sort_remaining=False).reset_index(), title)
    worst = (results["width error"] / results["width"]).max()
    print(f"\nWidths have a Monte Carlo error of at most {worst:.1%}.")
    print(f"The fewest defined intervals in a design: {results['n'].min()}.")
    by_interval = results.assign(hit=results["coverage"].between(93, 98)).groupby(
        "interval", sort=False
    )
    summary = by_interval.agg(
        lowest=("coverage", "min"),
        highest=("coverage", "max"),
        on_target=("hit", "sum"),
        of=("hit", "size"),
        mean_power=("power", "mean"),
        this_fit_lowest=("this fit", "min"),
        this_fit_highest=("this fit", "max"),
    )
    markdown(summary.round(1).reset_index(), "Summary")


if __name__ == "__main__":
    parts = sys.argv[1:] or ["intervals", "verdicts"]
    if "intervals" in parts:
        print_intervals()
    if "verdicts" in parts:
        markdown(mcnemar_rates(), "McNemar: false positives (%)")
        markdown(compare_arms_rates(), "compare_arms (%)")
