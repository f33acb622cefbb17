"""Plots in space: their series from a grid, and blocks for spatial cross-validation."""

from typing import Any

import numpy as np
import xarray as xr

from .._base.align import labelled
from .._base.errors import InputError, a_few
from .._base.labels import kept_labels, labels_of, per_unit, unique_index

KM_PER_DEGREE = 111.195


def _positions(lon: Any, lat: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if not isinstance(labelled(lon), xr.DataArray):
        raise InputError("lon and lat must be Series indexed by unit, or DataArrays over 'unit'.")
    units = kept_labels(labels_of(labelled(lon), "unit", "lon"))
    unique_index(units, "unit", "lon")
    try:
        east = per_unit(lon, units, "lon", "lon").astype(float)
        north = per_unit(lat, units, "lat", "lon").astype(float)
    except InputError:
        raise
    except ValueError as fault:
        raise InputError(f"lon and lat must be numbers, in decimal degrees: {fault}") from None
    if (wrong := (np.abs(north) > 90) | (np.abs(east) > 360)).any():
        raise InputError(
            f"{wrong.sum()} unit(s) are not on the globe ({a_few(units[wrong])}). Give longitude "
            "first, then latitude, in decimal degrees."
        )
    return units, east, north


def spatial_blocks(lon: Any, lat: Any, size_km: float) -> xr.DataArray:
    """Group units into roughly square blocks, for spatial cross-validation.

    Blocks are bands of latitude, each cut into equal pieces about `size_km` wide. Neighbours on
    either side of an edge fall in different blocks, so choose a size well over the range at which
    plots resemble each other.

    Parameters
    ----------
    lon, lat
        Decimal degrees, as Series or DataArrays over unit.
    size_km
        The side of a block.

    Returns
    -------
    xarray.DataArray
        Each unit's block, to pass to ``fold_map(y, group=...)``.

    Examples
    --------
    >>> blocks = gs.spatial_blocks(pd.Series([11.0, 11.01, 14.0]), pd.Series([47.0] * 3), 50)
    >>> len(set(blocks.values))
    2
    """
    if not 0 < size_km < np.inf:
        raise InputError(f"size_km must be a positive distance, not {size_km!r}.")
    units, east, north = _positions(lon, lat)
    height = size_km / KM_PER_DEGREE
    band = np.floor((north + 90) / height)
    middle = np.radians(np.minimum((band + 0.5) * height - 90, 90))
    pieces = np.maximum(np.round(360 * np.cos(middle) / height), 1)
    piece = np.floor((east + 180) % 360 / 360 * pieces)
    labels = np.array([f"{b:.0f}_{p:.0f}" for b, p in zip(band, piece, strict=True)], object)
    return xr.DataArray(labels, {"unit": units}, "unit", name="group")


def extract_points(
    cube: xr.DataArray | xr.Dataset,
    lon: Any,
    lat: Any,
    *,
    lon_dim: str = "lon",
    lat_dim: str = "lat",
) -> Any:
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

    Examples
    --------
    >>> cube = xr.DataArray([[[1, 2], [3, 4]]], {"time": [0], "lat": [46, 47], "lon": [10, 11]})
    >>> gs.extract_points(cube, pd.Series({"a": 10.1}), pd.Series({"a": 46.8})).values
    array([[3]])
    """
    units, east, north = _positions(lon, lat)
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
