"""The CF conventions that xarray leaves to its caller: invalid values, and station records."""

import warnings
from collections.abc import Hashable

import numpy as np
import pandas as pd
import xarray as xr

from .._base.errors import InputError, Option, a_few

# What the netCDF library leaves where nothing was written. Bytes have no value to spare.
_DEFAULT_FILL = {
    "i2": -32767,
    "u2": 65535,
    "i4": -2147483647,
    "u4": 4294967295,
    "i8": -9223372036854775806,
    "u8": 18446744073709551614,
    "f4": 9.969209968386869e36,
    "f8": 9.969209968386869e36,
}
_LIMITS = ("valid_range", "valid_min", "valid_max")


def decoded(raw: xr.Dataset, netcdf: bool) -> xr.Dataset:
    """Unpacked, with NaN for what was never written or is out of range, and with dates."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", xr.SerializationWarning)  # on how it will decode
        data = xr.decode_cf(raw, decode_times=False, decode_timedelta=False)
        for name, stored in raw.variables.items():
            variable = data.variables[name]
            is_axis = name in data.dims
            if variable.dtype.kind not in "fiu" or (is_axis and not _counts_time(variable)):
                continue
            invalid = _invalid(stored.to_base_variable(), variable.to_base_variable(), netcdf)
            may_be_label = variable.ndim < 2 and (is_axis or stored.dtype.kind != "f")
            if invalid is not None and (not may_be_label or invalid.any()):
                masked = variable.to_base_variable().where(~invalid)
                masked.attrs = {k: v for k, v in variable.attrs.items() if k not in _LIMITS}
                masked.encoding = variable.encoding | {"dtype": masked.dtype}
                data[name] = masked
        for dim in list(data.indexes):
            if _counts_time(data.variables[dim]) and data.indexes[dim].hasnans:
                data = data.isel({dim: data.indexes[dim].notna()})  # records never written
        dates = xr.coders.CFDatetimeCoder(time_unit="us")
        return xr.decode_cf(data, decode_times=dates, decode_timedelta=False)


def _counts_time(variable: xr.Variable) -> bool:
    return " since " in str(variable.attrs.get("units"))


def _invalid(stored: xr.Variable, unpacked: xr.Variable, netcdf: bool) -> xr.Variable | None:
    attrs, kind, invalid = stored.attrs, stored.dtype.str[1:], None
    if "_FillValue" not in attrs and kind in _DEFAULT_FILL and (netcdf or kind[0] == "f"):
        invalid = stored == np.array(_DEFAULT_FILL[kind], kind)
    limits = np.ravel(attrs.get("valid_range", ()))
    low, high = limits if len(limits) == 2 else (attrs.get("valid_min"), attrs.get("valid_max"))
    unsigned = kind[0] == "i" and str(attrs.get("_Unsigned")).lower() == "true"
    for limit, beyond in ((low, np.less), (high, np.greater)):
        if limit is None or np.asarray(limit).dtype.kind not in "fiu":
            continue
        limit = np.ravel(limit)[0]
        if kind[0] == "f":
            found = beyond(stored, limit.astype(kind))
        elif limit % 1:  # no packed value, so it is meant for the unpacked ones
            found = beyond(unpacked, limit)
        elif unsigned:
            found = beyond(stored.astype(f"u{kind[1]}"), limit.astype(kind).astype(f"u{kind[1]}"))
        else:
            found = beyond(stored, limit)
        invalid = found if invalid is None else invalid | found
    return invalid


def _with_attribute(data: xr.Dataset, name: str) -> list[Hashable]:
    return [key for key, variable in data.variables.items() if name in variable.attrs]


def station_names(data: xr.Dataset) -> Hashable | None:
    marked = _with_attribute(data, "cf_role")
    return next((name for name in marked if data[name].attrs["cf_role"] == "timeseries_id"), None)


def time_variable(data: xr.Dataset) -> Hashable | None:
    """The one variable of dates, bounds aside."""
    bounds = {variable.attrs.get("bounds") for variable in data.variables.values()}
    dated = [
        name
        for name, variable in data.variables.items()
        if " since " in str(variable.encoding.get("units")) and variable.ndim and name not in bounds
    ]
    return dated[0] if len(dated) == 1 else None


def by_unit(data: xr.Dataset, names: Hashable, unit: str) -> xr.Dataset:
    """With the variable `names` as the labels of a dimension called `unit`."""
    labels = data[names]
    data = data.drop_vars([names, *labels.dims, unit], errors="ignore")
    if labels.ndim == 0:
        series = {n: a.expand_dims(unit) for n, a in data.data_vars.items() if a.ndim}
        data = data.assign(series)
    elif labels.dims != (unit,) and labels.dims[0] in data.dims:
        data = data.rename_dims({labels.dims[0]: unit})
    return data.assign_coords({unit: np.atleast_1d(labels.values)})


def station_records(
    data: xr.Dataset, unit: str, time: str, values: list[str] | None
) -> xr.Dataset | pd.DataFrame:
    """Arrays where the stations share their times, and otherwise a long table in UTC."""
    times, layout = data[time], _with_attribute(data, "sample_dimension")
    layout += _with_attribute(data, "instance_dimension")
    if not layout and unit not in times.dims:
        shared = times.ndim == 1 and time not in data.dims
        return data.swap_dims({times.dims[0]: time}) if shared else data
    if not layout:
        owner = xr.Variable(unit, np.arange(data.sizes[unit])).set_dims(times.sizes)
        station = owner.transpose(*times.dims).values.ravel().astype(float)
    elif "sample_dimension" in data[layout[0]].attrs:
        counts = data[layout[0]].fillna(0).values.astype(int)
        if counts.min() < 0 or counts.sum() > times.size:
            raise InputError(f"{layout[0]!r} counts readings that the file lacks. Export it again.")
        station = np.full(times.size, np.nan)
        station[: counts.sum()] = np.repeat(np.arange(len(counts)), counts)
    else:
        station = data[layout[0]].values.astype(float)
    fitting = [
        str(name)
        for name, array in data.data_vars.items()
        if set(array.dims) == set(times.dims) and array.dtype.kind in "fiub" and name not in layout
    ]
    if not fitting or set(values or ()) - set(fitting) or len(station) != times.size:
        raise InputError(
            f"The readings along {time!r} are {a_few(fitting) or 'none'}. Name them with ",
            Option("value"),
            ".",
        )
    stamps = pd.Index(times.values.ravel())
    kept = ~np.isnan(station) & stamps.notna()  # the rest is padding
    if ((station[kept] < 0) | (station[kept] >= data.sizes[unit])).any():
        raise InputError(f"{layout[0]!r} points to stations that the file lacks. Export it again.")
    if isinstance(stamps, pd.DatetimeIndex):
        stamps = stamps.tz_localize("UTC")
    columns = {n: data[n].transpose(*times.dims).values.ravel()[kept] for n in values or fitting}
    units = pd.Categorical(data[unit].values).take(station[kept].astype(int))
    return pd.DataFrame({unit: units.remove_unused_categories(), time: stamps[kept], **columns})
