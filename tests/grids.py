"""A small model, and grids for it in the layouts that users bring."""

from functools import cache

import numpy as np
import pandas as pd
import xarray as xr
from pyproj import CRS

import grainstat as gs

MONTHS = pd.date_range("2017", periods=12, freq="MS")


@cache
def small_model(family="binomial"):
    rng = np.random.default_rng(0)
    warmth = rng.normal(size=80)
    values = warmth[:, None] + 0.2 * rng.normal(size=(80, 12))
    readings = xr.DataArray(values, {"unit": np.arange(80), "time": MONTHS}, name="t")
    signal = warmth[:, None] * [2, -2] + rng.normal(size=(80, 2))
    y = pd.DataFrame(signal > 0 if family == "binomial" else signal, columns=["Pícea a/b", "cold"])
    learner = gs.elasticnet(s=0.05, family=family)
    x = gs.grain_matrix(readings, grain="month")
    return gs.fit_model(x, y.astype(float), learner, gs.fold_map(y > 0, 3), verbose=False)


def grid(layout="degrees", rows=6, columns=8):
    """Cell (0, 0) is empty, and cell (1, 1) is far warmer than any training unit."""
    values = np.tile(np.linspace(-1.5, 1.5, rows * columns).reshape(rows, columns), (12, 1, 1))
    values[:, 0, 0], values[:, 1, 1] = np.nan, 30
    if layout in ("degrees", "ascending"):
        lat = 70.0 - 60 / rows * np.arange(rows)
        axes = {"lat": lat[:: 1 if layout == "degrees" else -1], "lon": 5.0 + np.arange(columns)}
        return xr.DataArray(values, {"time": MONTHS, **axes}).to_dataset(name="t")
    size = {"m": 1000, "km": 1}[layout]
    axes = {"y": 3000.0 - 10 * np.arange(rows), "x": 4300.0 + 10 * np.arange(columns)}
    coords = {dim: (dim, axis * size, {"units": layout}) for dim, axis in axes.items()}
    coords |= {"time": MONTHS, "laea": ((), 0, CRS(3035).to_cf())}
    return xr.Dataset({"t": (("time", "y", "x"), values, {"grid_mapping": "laea"})}, coords)


def curvilinear():
    plain = grid()
    lat, lon = (axis.values for axis in xr.broadcast(plain["lat"], plain["lon"]))
    bare = plain.drop_vars(["lat", "lon"]).rename(lat="j", lon="i")
    return bare.assign_coords(lon=(("j", "i"), lon + lat / 20), lat=(("j", "i"), lat))
