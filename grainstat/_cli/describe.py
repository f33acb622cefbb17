"""Say what a study's files hold, before anything is fitted."""

import numpy as np
import pandas as pd
import xarray as xr

from .._base.errors import a_few
from .._io.loggers.summary import logger_summary
from .._report.coverage import binned_records, spread_of_coverage
from .shared import Options, say, show_table


def describe_readings(readings: pd.DataFrame | xr.Dataset, options: Options) -> None:
    unit, time = options["unit"], options["time"]
    if isinstance(readings, pd.DataFrame):
        times, units = readings[time], readings[unit].unique()
        some = readings[readings[unit].isin(units[:50])]
        gaps = some.sort_values(time).groupby(unit, observed=True)[time].diff()
    else:
        times, units = readings.indexes[time].to_series().sort_values(), readings[unit]
        gaps = pd.to_timedelta(pd.Series(np.diff(times.to_numpy())))
    step = _duration(gaps[gaps > pd.Timedelta(0)].median())
    say(f"Readings: {len(units):,} units from {times.min()} to {times.max()}; usual step {step}.")
    if options["dry_run"] and isinstance(readings, pd.DataFrame):
        summary = logger_summary(readings, unit, time).reset_index()
        show_table(
            summary.map(lambda cell: _duration(cell) if isinstance(cell, pd.Timedelta) else cell)
        )


def _duration(span: pd.Timedelta) -> str:
    return str(span).removeprefix("0 days ").removesuffix(" 00:00:00")


def describe_features(x: xr.DataTree) -> None:
    for name, child in x.children.items():
        if "bin" not in child.dims:
            say(f"  {name}: {child.sizes['feature']} variables.")
            continue
        empty = child["value"].isnull().any("channel")
        where = f"{int(empty.sum()):,} too empty to use, at {int(empty.any('bin').sum()):,} unit(s)"
        bins = f"{child.sizes['bin']:,} bins of {', '.join(child.indexes['channel'])}"
        say(f"  {name}: {bins}; {where if empty.any() else 'none too empty to use'}.")
    if records := binned_records(x):
        say(spread_of_coverage(records))


def describe_covariates(table: pd.DataFrame) -> None:
    named = [
        str(name) if cells.dtype.kind in "fiub" else f"{name} ({cells.nunique()} classes)"
        for name, cells in table.items()
    ]
    say(f"Covariates, in every model and alone: {', '.join(named)}.")
    if codes := [name for name, cells in table.items() if _may_be_classes(cells)]:
        say(f"  Few whole numbers, used as amounts: {a_few(codes)}. For classes, use --category.")


def _may_be_classes(cells: pd.Series) -> bool:
    """Two classes give the same model either way."""
    if cells.dtype.kind not in "fiu":
        return False
    distinct = cells.dropna().unique()
    return 2 < len(distinct) <= min(50, cells.count() / 3) and bool((distinct % 1 == 0).all())


def describe_folds(y: pd.DataFrame, folds: xr.DataArray) -> None:
    present = (y.abs() > 0).groupby(folds.values).sum()
    unscorable = y.columns[(present > 0).sum() < 2]
    thin = int((present.sum() < 10).sum())
    text = f"Species: {y.shape[1]:,}."
    if len(unscorable):
        text += f" {len(unscorable)} are too rare to score ({a_few(unscorable)})."
    if thin:
        text += f" {thin} have under 10 presences and mostly dilute contrasts; see --min-presences."
    say(text)
    if "group" in folds.coords:
        say(f"Folds: {len(present)}, keeping {len(set(folds['group'].values)):,} groups whole.")
    else:
        say(f"Folds: {len(present)}, of single units. To group them, see --group and --block-km.")
