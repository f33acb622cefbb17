"""`grainstat run`: from readings to a report."""

import warnings
from pathlib import Path
from typing import Any

import click
import pandas as pd

from .._base.errors import GrainstatWarning
from .._inference.intervals import INTERVALS, best_interval
from .._inference.verdicts import compare_arms
from .._io.storage import save
from .._kernels.slots import n_fits
from .._ladder.reuse import combine_ladders
from .._ladder.schema import DEPTHS
from .._learners.presets import preset
from .._report.page import species_csv, write_page
from .._report.tables import contrast_frame, write_csv
from .._workflows.ladder import grain_ladder
from .._workflows.selection import select_grain
from .flags import FOLDER, run_options
from .shared import dask_client, say, show_comparison
from .study import Inputs, read_study


@click.command(context_settings={"show_default": True})
@click.argument("readings")
@click.argument("species")
@click.option(
    "--out", type=FOLDER, required=True, help="The results' folder. The same command resumes it."
)
@run_options
def run(**options: Any) -> None:
    """Compare grains of READINGS as predictors of SPECIES.

    READINGS is a table, a netCDF or zarr file, a grid to sample at --sites, or a folder or quoted
    glob with a table or a raw export for each logger. Writes ladder.zarr, contrasts.csv,
    report.html and report-species.csv.
    """
    chosen = {name: options[name] for name in ("family", "penalty", "balance")}
    learners = {name: preset(name, **chosen) for name in options["learners"]}
    inputs, out = read_study(options), options["out"]
    depth = DEPTHS[options["width"]] if INTERVALS[options["interval"]].nested else 1
    per_arm = inputs.y.shape[1] * options["repeats"] * n_fits(options["folds"], depth)
    further = ", and those of the selection" if options["select"] else ""
    n_arms = (len(inputs.x.children) + (inputs.covariates is not None)) * len(learners)
    say(f"Fits: {per_arm * n_arms:,}{further}.")
    if options["dry_run"]:
        return
    usual = ("roc_auc", "tss") if options["family"] == "binomial" else ("rmse", "mae")
    arguments = inputs.x, inputs.y, learners, inputs.folds
    settings = {name: options[name] for name in ("interval", "repeats", "width", "seed")}
    settings["metrics"] = options["metrics"] or usual
    settings["covariates"] = inputs.covariates
    with dask_client(options["scheduler"]):
        ladder = grain_ladder(*arguments, store=out / "ladder.zarr", **settings)
        if options["select"]:
            # The ladder's own warning has counted these.
            warnings.filterwarnings("ignore", "Many fits predict", GrainstatWarning)
            selection = select_grain(*arguments, choose=options["select"], **settings)
            save(selection, out / "selection.nc")
            counts = selection["selection"]["chosen"].to_series().value_counts()
            say(f"Selected: {', '.join(f'{arm} in {n} fold(s)' for arm, n in counts.items())}.")
            ladder = combine_ladders([ladder, selection["ladder"].to_dataset()])
        conclude(ladder, inputs, out, options["margin"])


def conclude(ladder: Any, inputs: Inputs, out: Path, margin: float | None) -> None:
    comparison, contrasts = None, out / "contrasts.csv"
    if ladder.sizes["arm"] > 1:
        comparison = compare_arms(ladder, interval=best_interval(ladder), margin=margin).compute()
        write_csv(contrast_frame(comparison), contrasts)
    else:
        write_csv(pd.DataFrame(columns=["a", "b", "metric", "difference"]), contrasts)
    show_comparison(ladder, comparison)
    page = write_page(
        ladder, comparison, out / "report.html", None, 0.95, inputs.x, inputs.notes, inputs.places
    )
    click.echo(f"\nWrote {out / 'ladder.zarr'}, {contrasts}, {species_csv(page)} and {page}")
