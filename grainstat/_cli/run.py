"""`grainstat run` and `grainstat demo`: from readings to a report."""

import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click
import pandas as pd

from .._base.errors import GrainstatWarning, InputError
from .._data.folds import fold_map
from .._features.grains import grain_matrix
from .._features.records import DUPLICATES
from .._features.statistics import STATS
from .._inference.intervals import INTERVALS, best_interval
from .._inference.verdicts import compare_arms
from .._io.species import AMOUNTS
from .._io.storage import save
from .._kernels.slots import n_fits
from .._ladder.reuse import combine_ladders
from .._ladder.schema import DEFAULT_WIDTH, DEPTHS
from .._learners.elasticnet import FAMILIES, elasticnet
from .._learners.presets import PRESETS, preset
from .._report.page import species_csv, write_page
from .._report.tables import contrast_frame, write_csv
from .._scoring.metrics import BUILT_IN
from .._workflows.ladder import grain_ladder
from .._workflows.selection import RULES, select_grain
from .._workflows.simulate import simulate_study
from .shared import POSITIVE, file_options, margin_option, say, show_comparison
from .study import Inputs, read_study

FOLDER = click.Path(file_okay=False, path_type=Path)


def _penalty(text: str) -> str | float:
    if (rule := str(text).lower().removeprefix("lambda.")) in ("min", "1se"):
        return rule
    try:
        return POSITIVE(text)
    except click.BadParameter:
        raise click.BadParameter(f"{text!r} is not min, 1se or a positive number.") from None


@click.command(context_settings={"show_default": True})
@click.argument("readings")
@click.argument("species")
@click.option(
    "--out", type=FOLDER, required=True, help="The results' folder. The same command resumes it."
)
@click.option("--unit", default="unit", help="The column that names units, in all files.")
@click.option("--time", default="time", help="The column of times.")
@click.option(
    "--value", multiple=True, help="A column of readings; repeatable. By default all others."
)
@click.option(
    "--grain", multiple=True, required=True, help="Such as day, week, month or 10D; repeatable."
)
@click.option(
    "--stat", "stats", type=click.Choice(STATS), multiple=True, default=["mean"], help="Repeatable."
)
@click.option("--tz", help="The zone on whose clock times with UTC offsets are binned.")
@click.option(
    "--year-start", default="01-01", help="The month and day on which years and seasons start."
)
@click.option(
    "--partial",
    type=click.Choice(["keep", "drop"]),
    default="keep",
    help="Bins past the record's ends.",
)
@click.option(
    "--min-coverage",
    type=click.FloatRange(0, 1),
    default=0.5,
    help="The share of readings a bin needs.",
)
@click.option(
    "--duplicates", type=click.Choice(DUPLICATES), default="raise", help="Two readings at one time."
)
@click.option(
    "--missing", type=float, multiple=True, help="A code for missing readings; repeatable."
)
@click.option("--species-column", help="In a list of records, the column of species.")
@click.option(
    "--amount-column", help="In a list of records, the column of presence, count or cover."
)
@click.option(
    "--amounts",
    type=click.Choice(AMOUNTS),
    default="refuse",
    help="What to do with counts or cover.",
)
@click.option(
    "--empty", type=click.Choice(["absent", "missing"]), help="What an empty species cell means."
)
@click.option(
    "--unmatched",
    type=click.Choice(["refuse", "drop", "absent"]),
    default="refuse",
    help="Units in one file only.",
)
@click.option("--min-presences", type=click.IntRange(0), default=0, help="Leave out rarer species.")
@click.option("--sites", help="A table with a row for each unit.")
@click.option("--group", help="The column of --sites whose groups stay in one fold.")
@click.option("--block-km", type=POSITIVE, help="Keep spatial blocks of this size in one fold.")
@click.option("--lon", default="lon", help="The column of --sites with longitudes.")
@click.option("--lat", default="lat", help="The column of --sites with latitudes.")
@click.option("--folds", type=click.IntRange(2), default=10, help="The number of folds.")
@click.option("--seed", type=click.IntRange(0), default=1, help="Seeds the folds.")
@click.option(
    "--learner",
    "learners",
    type=click.Choice(list(PRESETS)),
    multiple=True,
    default=["elasticnet"],
    help="Repeatable.",
)
@click.option(
    "--penalty",
    type=_penalty,
    metavar="min|1se|NUMBER",
    default="1se",
    help="The elastic net's. min usually predicts better, and 1se keeps fewer predictors.",
)
@click.option(
    "--balance/--no-balance", default=True, help="Weigh presences up to balance absences."
)
@click.option(
    "--family",
    type=click.Choice(list(FAMILIES)),
    default="binomial",
    help="Others need --amounts keep.",
)
@click.option(
    "--metric",
    "metrics",
    type=click.Choice(list(BUILT_IN)),
    multiple=True,
    help="Repeatable; the first decides. By default roc_auc and tss, or rmse and mae.",
)
@click.option(
    "--interval",
    type=click.Choice([name for name, kind in INTERVALS.items() if kind.about_new_units]),
    default="folds",
    help="What verdicts rest on.",
)
@click.option("--repeats", type=click.IntRange(1), default=1, help="Fold maps, for nested_cv.")
@click.option(
    "--width", type=click.Choice(list(DEPTHS)), default=DEFAULT_WIDTH, help="For nested_cv."
)
@click.option(
    "--select", type=click.Choice(RULES), help="Add an arm that chooses its grain inside the folds."
)
@margin_option
@click.option("--scheduler", metavar="ADDRESS", help="A dask scheduler to fit on.")
@click.option("--dry-run", is_flag=True, help="Say what the files hold, and fit nothing.")
@file_options
def run(**options: Any) -> None:
    """Compare grains of READINGS as predictors of SPECIES.

    READINGS is a table, a netCDF or zarr file, or a folder or quoted glob with a file for each
    logger. Writes ladder.zarr, contrasts.csv, report-species.csv and report.html.
    """
    chosen = {name: options[name] for name in ("family", "penalty", "balance")}
    learners = {name: preset(name, **chosen) for name in options["learners"]}
    inputs, out = read_study(options), options["out"]
    depth = DEPTHS[options["width"]] if INTERVALS[options["interval"]].nested else 1
    per_arm = inputs.y.shape[1] * options["repeats"] * n_fits(options["folds"], depth)
    further = ", and those of the selection" if options["select"] else ""
    say(f"Fits: {per_arm * len(options['grain']) * len(learners):,}{further}.")
    if options["dry_run"]:
        return
    usual = ("roc_auc", "tss") if options["family"] == "binomial" else ("rmse", "mae")
    arguments = inputs.x, inputs.y, learners, inputs.folds
    settings = {name: options[name] for name in ("interval", "repeats", "width", "seed")}
    settings["metrics"] = options["metrics"] or usual
    with _client(options["scheduler"]):
        ladder = grain_ladder(*arguments, store=out / "ladder.zarr", **settings)
        if options["select"]:
            # The ladder's own warning has counted these.
            warnings.filterwarnings("ignore", "Many fits predict", GrainstatWarning)
            selection = select_grain(*arguments, choose=options["select"], **settings)
            save(selection, out / "selection.nc")
            counts = selection["selection"]["chosen"].to_series().value_counts()
            say(f"Selected: {', '.join(f'{arm} in {n} fold(s)' for arm, n in counts.items())}.")
            ladder = combine_ladders([ladder, selection["ladder"].to_dataset()])
        _conclude(ladder, inputs, out, options["margin"])


def _client(address: str | None) -> Any:
    if address is None:
        return nullcontext()
    from distributed import Client

    try:
        client = Client(address, timeout=15)
    except (OSError, ValueError) as fault:
        raise InputError(
            f"No dask scheduler answers at {address} ({fault}). Check --scheduler."
        ) from None
    if not client.nthreads():
        say("The scheduler has no workers yet. Fitting starts when one joins.")
    return client


def _conclude(ladder: Any, inputs: Inputs, out: Path, margin: float | None) -> None:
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


@click.command()
@click.option(
    "--out", type=FOLDER, default="grainstat-demo", show_default=True, help="The results' folder."
)
def demo(out: Path) -> None:
    """Run a simulated study whose species respond to one week's warmth."""
    say("Simulating 200 plots, 12 species and a year of readings. The true grain is the week.")
    say("The first run compiles the solver, which takes about half a minute.")
    say("It uses --penalty min, which keeps weak signal that the default, 1se, often drops.")
    study = simulate_study()
    x = grain_matrix(study["temperature"], grain=["day", "week", "month", "season"])
    y = study["presence"].to_pandas()
    inputs = Inputs(x, y, fold_map(y), [])
    _conclude(
        grain_ladder(x, y, elasticnet(s="min"), inputs.folds, store=out / "ladder.zarr"),
        inputs,
        out,
        0.02,
    )
