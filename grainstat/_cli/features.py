"""From READINGS to the features that the flags ask for."""

from typing import TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from .._base.errors import InputError, a_few, options_renamed
from .._base.labels import text_labels
from .._features.bioclim import bioclim
from .._features.grains import grain_matrix
from .._features.lookback import lookback_matrix
from .._io.arrays import holds_grid, open_grid
from .._io.loggers import is_logger_export, read_loggers
from .._io.readings import read_readings
from .shared import Options, file_settings
from .sites import Sites

Record: TypeAlias = pd.DataFrame | xr.Dataset
_USUAL_NAMES = {
    "tmin": ("tmin", "tasmin", "tmmn", "tmn", "tn"),
    "tmax": ("tmax", "tasmax", "tmmx", "tmx", "tx"),
    "precipitation": ("precipitation", "ppt", "prcp", "prec", "precip", "pr", "rain", "rr"),
}


def check_flags(options: Options) -> None:
    if not (options["grain"] or options["span"] or options["bioclim"]):
        raise InputError("Say what to compare, with --grain, --lookback or --bioclim.")
    if len({bool(options[name]) for name in ("span", "bins", "visit")}) > 1:
        raise InputError("--lookback, --bins and --visit go together.")
    if (options["start"] or options["end"]) and not (options["grain"] or options["bioclim"]):
        raise InputError("--start and --end cut grains and bioclim. A lookback has its own window.")
    if options["logger"] and not options["span"]:
        raise InputError("--logger is for repeat visits, and needs --lookback.")


def read_record(options: Options, sites: Sites) -> tuple[Record, pd.Index]:
    """The readings under the names of --unit and --time, and the sites that a grid has none for."""
    source, unit, time = options["readings"], options["unit"], options["time"]
    if holds_grid(source, unit):
        sampled = sites.sample(
            open_grid(source, [time, *(_wanted(options) or [])]), source
        ).compute()
        timed = sampled[
            [name for name, array in sampled.items() if {"unit", time} <= set(array.dims)]
        ]
        empty = timed.isnull().all(time).to_dataarray().all("variable").values
        return timed.isel(unit=~empty).rename(unit=unit), timed.indexes["unit"][empty]
    if options["deployments"] or is_logger_export(source):
        readings = read_loggers(
            source, options["deployments"], tz=options["tz"], date_order=options["date_order"]
        )
        return readings.rename(columns={"unit": unit, "time": time}), pd.Index([])
    files = file_settings(options)
    return read_readings(source, unit, time, _wanted(options), tz=options["tz"], **files), pd.Index(
        []
    )


def _wanted(options: Options) -> list[str] | None:
    """The columns to read, if --value limits them."""
    named = [*options["value"], *(options[flag] for flag in _USUAL_NAMES if options[flag])]
    return list(dict.fromkeys(named)) if options["value"] else None


def _channels(record: Record, options: Options) -> list[str]:
    keys = {options["unit"], options["time"]}
    if isinstance(record, pd.DataFrame):
        return [name for name in record.columns if name not in keys]
    return [str(name) for name, array in record.items() if keys <= set(array.dims)]


def _spelled(name: str, channels: list[str], flag: str) -> str:
    found = [c for c in channels if c == name] or [
        c for c in channels if c.casefold() == name.casefold()
    ]
    if not found:
        raise InputError(
            f"{flag} names {name!r}, and the readings in use are {a_few(channels, 12)}."
        )
    return found[0]


def _statistics(options: Options, channels: list[str]) -> dict[str, list[str]]:
    """A channel that --stat names takes those statistics, and the others take the unnamed ones."""
    channels = [_spelled(name, channels, "--value") for name in options["value"]] or channels
    own: dict[str, list[str]] = {}
    for column, _, stat in (text.rpartition("=") for text in options["stats"]):
        own.setdefault(column and _spelled(column.strip(), channels, "--stat"), []).append(stat)
    return {channel: own.get(channel, own.get("", ["mean"])) for channel in channels}


def _bioclim_columns(options: Options, channels: list[str]) -> Options:
    found = {
        flag: _spelled(options[flag], channels, f"--{flag}")
        if options[flag]
        else next((c for c in channels if c.casefold() in usual), None)
        for flag, usual in _USUAL_NAMES.items()
    }
    others = [channel for channel in channels if channel != found["precipitation"]]
    if len(others) == 1:  # a logger's one temperature gives both daily extremes
        found |= {"tmin": others[0], "tmax": others[0]}
    if not (found["tmin"] and found["tmax"]):
        raise InputError(
            f"--bioclim cannot tell the temperatures among {a_few(channels, 12)}. Name them with "
            "--tmin and --tmax, which may be one column."
        )
    return found


def make_features(record: Record, options: Options, sites: Sites) -> xr.DataTree:
    unit, time, channels = options["unit"], options["time"], _channels(record, options)
    cleaning = {name: options[name] for name in ("tz", "min_coverage", "duplicates", "missing")}
    period, stats = (
        {name: options[name] for name in ("start", "end")},
        _statistics(options, channels),
    )
    x = xr.DataTree()
    if options["grain"]:
        calendar = {name: options[name] for name in ("year_start", "partial")}
        x = grain_matrix(
            record,
            unit,
            time,
            grain=list(options["grain"]),
            stats=stats,
            **calendar,
            **period,
            **cleaning,
        )
    nodes = x.to_dict()
    if options["bioclim"]:
        columns = _bioclim_columns(options, channels)
        variables = bioclim(record, **columns, unit=unit, time=time, **period, **cleaning)
        if not columns["precipitation"]:  # these two are of the wettest and the driest quarter
            variables = variables.drop_sel(feature=["bio8", "bio9"])
        nodes["bioclim"] = variables.rename(
            {unit: "unit"} if unit in variables.dims else {}
        ).to_dataset(name="value")
    if options["span"]:
        window = {"span": options["span"], "bins": list(options["bins"]), "lag": options["lag"]}
        with options_renamed(visits="visit"):
            looked = lookback_matrix(
                record,
                _visits(record, options, sites),
                unit,
                time,
                stats=stats,
                **window,
                **cleaning,
            )
        nodes = _by_visit(nodes, sites) | {
            name: node.to_dataset() for name, node in looked.children.items()
        }
    return xr.DataTree.from_dict(nodes).compute()


def _visits(record: Record, options: Options, sites: Sites) -> pd.DataFrame | pd.Series:
    """Those with readings. The rest are then reported as units without any."""
    dates, unit = sites.column("visit"), options["unit"]
    logged = text_labels(
        pd.unique(np.asarray(record[unit]) if isinstance(record, xr.Dataset) else record[unit])
    )
    if not options["logger"]:
        return dates[dates.index.isin(logged)]
    visits = pd.DataFrame({unit: sites.column("logger"), options["time"]: dates})
    return visits[visits[unit].isin(logged)].rename_axis("visit")


def _by_visit(nodes: dict[str, xr.Dataset], sites: Sites) -> dict[str, xr.Dataset]:
    """With repeat visits, each takes the grains of its logger."""
    if not sites.options["logger"]:
        return nodes
    for name, node in nodes.items():
        if "unit" in node.dims:
            node = node.assign_coords(unit=text_labels(node["unit"]))
            loggers = sites.column("logger")
            loggers = loggers[loggers.isin(node["unit"].values)]
            nodes[name] = node.sel(unit=loggers.to_numpy(object)).assign_coords(
                unit=loggers.index.to_numpy(object)
            )
    return nodes
