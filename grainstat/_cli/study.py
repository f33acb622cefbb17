"""Read a study's files, and say what they hold before anything is fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .._base.errors import InputError, Option, a_few, options_renamed, parts_of
from .._base.labels import text_labels
from .._data.folds import fold_map
from .._data.places import spatial_blocks
from .._data.rare import drop_rare
from .._features.grains import grain_matrix
from .._features.matching import match_units
from .._io.readings import read_readings
from .._io.sites import read_sites
from .._io.species import read_species
from .._report.coverage import binned_records, spread_of_coverage
from .shared import file_settings, noted, say


@dataclass
class Inputs:
    x: xr.DataTree
    y: pd.DataFrame
    folds: xr.DataArray
    notes: list[str]  # what was left out, for the report
    places: tuple[pd.Series, pd.Series] | None = None  # longitudes and latitudes


def read_study(options: dict[str, Any]) -> Inputs:
    unit, time, value = options["unit"], options["time"], list(options["value"]) or None
    files, notes = file_settings(options), list[str]()
    readings = read_readings(options["readings"], unit, time, value, tz=options["tz"], **files)
    binning = {
        name: options[name]
        for name in ("tz", "year_start", "partial", "min_coverage", "duplicates")
    }
    x = grain_matrix(
        readings,
        unit,
        time,
        value,
        grain=list(options["grain"]),
        stats=options["stats"],
        missing=options["missing"],
        **binning,
    ).compute()
    _describe_readings(readings, x, unit, time)
    logged = pd.Index(text_labels(next(iter(x.children.values()))["unit"]))
    y = _species(options, logged)
    with noted(notes):
        x, y = _matched(x, y, options["unmatched"])
        say(f"Units: {len(y):,} matched{'' if notes else '; none unmatched'}.")
        y = drop_rare(y, options["min_presences"])
    group, places = _sites(options, y.index, files)
    folds = fold_map(y, options["folds"], seed=options["seed"], group=group)
    _describe_folds(y, folds, group)
    return Inputs(x, y, folds, notes, places)


def _species(options: dict[str, Any], logged: pd.Index) -> pd.DataFrame:
    # Here --value is about the readings.
    with options_renamed(value="amount_column", variable="species_column"):
        return read_species(
            options["species"],
            options["unit"],
            variable=options["species_column"],
            value=options["amount_column"],
            amounts=options["amounts"],
            empty=options["empty"],
            units=logged if options["unmatched"] == "absent" else None,
            **file_settings(options),
        )


def _matched(x: xr.DataTree, y: pd.DataFrame, policy: str) -> tuple[Any, pd.DataFrame]:
    try:
        return match_units(x, y, unmatched="drop" if policy == "drop" else "refuse")
    except InputError as fault:
        raise InputError(
            *parts_of(fault),
            " If the species are a list of records and those units had none, set ",
            Option("unmatched", "absent"),
            ".",
        ) from None


def _describe_readings(
    readings: pd.DataFrame | xr.Dataset, x: xr.DataTree, unit: str, time: str
) -> None:
    if isinstance(readings, pd.DataFrame):
        times = readings[time]
        some = readings[readings[unit].isin(readings[unit].unique()[:50])]
        gaps = some.sort_values(time).groupby(unit, observed=True)[time].diff()
    else:
        times = readings.indexes[time].to_series().sort_values()
        gaps = pd.to_timedelta(pd.Series(np.diff(times.to_numpy())))
    finest = max(x.children.values(), key=lambda child: child.sizes["bin"])
    step = (
        str(gaps[gaps > pd.Timedelta(0)].median()).removeprefix("0 days ").removesuffix(" 00:00:00")
    )
    say(
        f"Readings: {finest.sizes['unit']:,} units from {times.min()} to {times.max()}; usual "
        f"step {step}."
    )
    for name, child in x.children.items():
        empty = child["value"].isnull().any("channel")
        where = f"{int(empty.sum()):,} too empty to use, at {int(empty.any('bin').sum()):,} unit(s)"
        bins = f"{child.sizes['bin']:,} bins of {', '.join(child.indexes['channel'])}"
        say(f"  {name}: {bins}; {where if empty.any() else 'none too empty to use'}.")
    say(spread_of_coverage(binned_records(x)))


def _sites(
    options: dict[str, Any], units: pd.Index, files: dict[str, Any]
) -> tuple[Any, tuple[pd.Series, pd.Series] | None]:
    """The groups and the coordinates, as far as they are given."""
    column, size = options["group"], options["block_km"]
    if not (options["sites"] or column or size):
        return None, None
    if not options["sites"] or (column and size):
        raise InputError("Groups need --sites together with either --group or --block-km.")
    lon, lat = options["lon"], options["lat"]
    wanted: dict[str, Any] = {
        "text": [column] if column else [],
        "numeric": [lon, lat] if size else [],
    }
    sites = read_sites(options["sites"], options["unit"], **wanted, **files)
    if len(lacking := units.difference(sites.index)):
        raise InputError(
            f"{options['sites']} lacks {len(lacking)} unit(s): {a_few(lacking)}. Add their rows."
        )
    sites = sites.loc[units]
    places = _places(sites, lon, lat)
    if not (column or size):
        say("Units are dealt into folds one by one. --group or --block-km keeps neighbours in one.")
        return None, places
    return sites[column] if column else spatial_blocks(sites[lon], sites[lat], size), places


def _places(sites: pd.DataFrame, lon: str, lat: str) -> tuple[pd.Series, pd.Series] | None:
    """For the map of the folds, which is left out unless every unit has degrees."""
    spelled = {name.casefold(): name for name in sites.columns}
    columns = [
        spelled.get(a.casefold(), spelled.get(b))
        for a, b in ((lon, "longitude"), (lat, "latitude"))
    ]
    if None in columns:
        return None
    east, north = (pd.to_numeric(sites[name], errors="coerce") for name in columns)
    return (east, north) if (east.abs() <= 360).all() and (north.abs() <= 90).all() else None


def _describe_folds(y: pd.DataFrame, folds: xr.DataArray, group: Any) -> None:
    present = (y.abs() > 0).groupby(folds.values).sum()
    unscorable = y.columns[(present > 0).sum() < 2]
    thin = int((present.sum() < 10).sum())
    text = f"Species: {y.shape[1]:,}."
    if len(unscorable):
        text += f" {len(unscorable)} are too rare to score ({a_few(unscorable)})."
    if thin:
        text += f" {thin} have under 10 presences and mostly dilute contrasts; see --min-presences."
    say(text)
    groups = "" if group is None else f", keeping {len(set(group.values)):,} groups whole"
    say(f"Folds: {len(present)}{groups}.")
