"""The networks' defaults against the elastic net and timesift's networks, on the same folds."""

import pandas as pd
import timesift as ts
import xarray as xr
from common import BIRDS, cpu, reference_study, row

import grainstat as gs

GRID = BIRDS.with_name("birds-grid")


def birds_grid(seed=1):
    """Features, species, folds and covariates."""
    sites = gs.read_sites(GRID / "sites.csv")
    climate, cover = (
        gs.extract_points(
            xr.open_dataset(GRID / name), sites["lon"], sites["lat"], search_km=50, outside="nan"
        )
        for name in ("climate.nc", "landcover.nc")
    )
    stats = {"tmax": ("mean",), "tmin": ("mean",), "ppt": ("sum",)}
    x = gs.grain_matrix(climate.sel(time="2017"), grain=["month"], stats=stats)
    y = pd.read_csv(GRID / "species.csv", index_col="site")
    y = y.loc[:, y.sum() >= 20]
    blocks = gs.spatial_blocks(sites["lon"], sites["lat"], 300)
    return x, y, gs.fold_map(y, 5, group=blocks, seed=seed), cover


def simulated(study):
    y = study["presence"].to_pandas()
    return gs.grain_matrix(study["temperature"], grain=["week"]), y, gs.fold_map(y, 5), None
