"""Plots' series from a grid."""

from typing import TypeVar

import numpy as np
import xarray as xr

from .._base.errors import InputError, a_few
from .._base.labels import labels_of
from .._base.types import PerUnit
from .._data.places import positions

Gridded = TypeVar("Gridded", xr.DataArray, xr.Dataset)


def extract_points(
    cube: Gridded,
    lon: PerUnit,
    lat: PerUnit,
    *,
    lon_dim: str = "lon",
    lat_dim: str = "lat",
) -> Gridded:
    """Take each plot's series from the grid cell that it lies in.

    Parameters
    ----------
    cube
        Gridded data over (time, lat, lon). Dask-backed data stays lazy.
    lon, lat
        The plots' decimal degrees, as Series or DataArrays over unit. Longitudes may run from
        -180 or from 0, whichever the grid uses. Plots outside the grid are refused.
    lon_dim, lat_dim
        The names of the grid's dimensions, whose labels are the cells' centres.

    Returns
    -------
    xarray.DataArray or xarray.Dataset
        Over (unit, time), for :func:`grain_matrix`, with each cell's centre as coordinates.

    Raises
    ------
    InputError
        If a plot lies outside the grid, or the grid lacks labels along its dimensions.

    See Also
    --------
    grain_matrix : bin the series.

    Examples
    --------
    >>> cube = xr.DataArray([[[1, 2], [3, 4]]], {"time": [0], "lat": [46, 47], "lon": [10, 11]})
    >>> gs.extract_points(cube, pd.Series({"a": 10.1}), pd.Series({"a": 46.8})).values
    array([[3]])
    """
    units, east, north = positions(lon, lat)
    column, east_outside = _nearest(labels_of(cube, lon_dim, "The grid"), east, circular=True)
    row, north_outside = _nearest(labels_of(cube, lat_dim, "The grid"), north, circular=False)
    if (outside := east_outside | north_outside).any():
        extent = ", ".join(
            f"{dim} {float(cube[dim].min()):g} to {float(cube[dim].max()):g}"
            for dim in (lon_dim, lat_dim)
        )
        raise InputError(
            f"{outside.sum()} plot(s) lie outside the grid ({extent}): {a_few(units[outside])}. "
            "Check that lon and lat are not swapped, or leave these plots out."
        )
    picks = {lon_dim: xr.Variable("unit", column), lat_dim: xr.Variable("unit", row)}
    return cube.isel(picks).assign_coords(unit=units).transpose("unit", ...)


def _nearest(
    centres: np.ndarray, points: np.ndarray, circular: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest cell of each point, and whether the point is beyond the outer cells' edges."""
    axis = np.unwrap(centres.astype(float), period=360) if circular else centres.astype(float)
    order = np.argsort(axis)
    axis = axis[order]
    if len(axis) < 2 or not np.diff(axis).all():
        raise InputError("The grid needs two or more distinct cells each way, to show their size.")
    low, high = 1.5 * axis[0] - 0.5 * axis[1], 1.5 * axis[-1] - 0.5 * axis[-2]
    if circular:
        points = (points - low) % 360 + low
    nearest = np.searchsorted((axis[1:] + axis[:-1]) / 2, points)
    return order[nearest], (points < low) | (points > high)
