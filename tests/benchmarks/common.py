"""Data and clocks for the benchmarks."""

import gc
import time
import warnings
from functools import cache
from pathlib import Path
from statistics import median

import dask
import pandas as pd
import xarray as xr

import grainstat as gs

BIRDS = Path(__file__).parents[3] / "shared" / "data" / "birds"
BIRDS_GRID = BIRDS.with_name("birds-grid")
GRAINS = ["season", "month", "week", "day"]


def cpu(function, *arguments, **options):
    """The result and its CPU seconds, on one thread."""
    gc.collect()  # as R's system.time does
    with dask.config.set(scheduler="sync"), warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        result = function(*arguments, **options)
        return result, time.process_time() - start


def warm_cpu(function, *arguments, **options):
    """For quick jobs: the median of three runs that follow one to compile.

    Their results are let go, as a virtual machine is slow to give memory that it never used.
    """
    result = cpu(function, *arguments, **options)[0]
    return result, median(cpu(function, *arguments, **options)[1] for _ in range(3))


def row(*cells):
    print(
        "|",
        " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


@cache
def reference_study():
    """894 plots, 101 species and three years of hourly readings."""
    return gs.simulate_study(894, 101, 1096, step="1h", prevalence=(0.03, 0.5))


def simulated():
    study = reference_study()
    y = study["presence"].to_pandas()
    return gs.grain_matrix(study["temperature"], grain=GRAINS), y, gs.fold_map(y)


def birds():
    x = gs.grain_matrix(
        pd.read_csv(BIRDS / "readings.csv.gz"), "site", "time", "tavg", grain=GRAINS
    )
    y = pd.read_csv(BIRDS / "species.csv", index_col="site")
    return x, y, gs.fold_map(y, group=pd.read_csv(BIRDS / "sites.csv", index_col="site")["station"])


def birds_grid():
    """The 2,569 routes that lie on land, with two years of three climate variables."""
    sites = gs.read_sites(BIRDS_GRID / "sites.csv")
    with (
        xr.open_dataset(BIRDS_GRID / "climate.nc") as grid,
        warnings.catch_warnings(action="ignore"),
    ):
        climate = gs.extract_points(grid, sites["lon"], sites["lat"], outside="nan").load()
    climate = climate.dropna("unit", how="all")
    y = pd.read_csv(BIRDS_GRID / "species.csv", index_col="site").loc[climate["unit"].values]
    return gs.grain_matrix(climate, grain=["season", "month"]), y, gs.fold_map(y)
