"""Bin a record at several grains."""

from collections.abc import Sequence
from functools import cache
from functools import partial as partial_call
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .._base.errors import InputError, Option, check_choice
from .._base.types import Grains, Readings, TimeZone
from .calendar import grain_edges, is_monthly, named_grains, parse_year_start
from .findings import Findings, Voice
from .recipe import with_recipe
from .records import DUPLICATES, ArrayRecord, Summaries, TableRecord
from .statistics import DAILY, STATS, Bins, Reducer, totals_needed

MAX_VALUES_IN_MEMORY = 500_000_000
# Months differ in length and loggers drift, so the last step may fall this much short.
STEP_SLACK = 1.05


def grain_matrix(
    data: Readings,
    unit: str = "unit",
    time: str = "time",
    value: str | Sequence[str] | None = None,
    *,
    grain: Grains,
    stats: str | Sequence[str] = ("mean",),
    tz: TimeZone | None = None,
    year_start: str = "01-01",
    partial: str = "keep",
    min_coverage: float = 0.5,
    duplicates: str = "raise",
    missing: float | Sequence[float] = (),
) -> xr.DataTree:
    """Bin each unit's readings at one or more temporal grains, reading the record once.

    Parameters
    ----------
    data
        A long table, or arrays over (unit, time). Dask-backed arrays give a lazy result.
    unit, time, value
        The names of the columns or dimensions. `value` may be a list; by default it is all others.
    grain
        One or a list of ``"native"``, ``"hour"``, ``"halfday"``, ``"day"``, ``"week"`` (from
        Monday), ``"month"``, ``"season"``, ``"year"`` and pandas frequencies; or bin edges; or a
        dict that names any of these.
    stats
        Any of ``"mean"``, ``"min"``, ``"max"``, ``"sum"``, ``"cold_day"``, ``"warm_day"``,
        ``"mean_daily_min"`` and ``"mean_daily_max"``.
    tz
        The zone on whose clock zone-aware times are binned. By default it is their own. Times
        read from netCDF or zarr are UTC.
    year_start
        The month and day on which years and seasons start.
    partial
        ``"keep"`` or ``"drop"`` bins that stick out past either end of the whole record.
    min_coverage
        A unit's bin is NaN with under this share of the readings that its sampling step would give.
        A ``sum`` with gaps is scaled up to the whole bin, unless this is 0.
    duplicates
        For repeated times in a unit: ``"raise"``, ``"mean"``, ``"first"`` or ``"last"``.
    missing
        Values that stand for a missing reading, such as -9999. Those that cannot be real, such as
        -3.4e38, need not be named.

    Returns
    -------
    xarray.DataTree
        One child for each grain, with ``value`` and ``n_readings`` over (unit, bin, channel).
        ``bin`` is each bin's start, and ``partial(bin)`` flags the partial ones.

    Raises
    ------
    InputError
        If a column is lacking or not numeric, a unit has two readings at one time, or the grains
        give more values than the limit.

    See Also
    --------
    read_readings : read a file for this.

    Examples
    --------
    >>> days = pd.date_range("2024-01-01", periods=14)
    >>> readings = pd.DataFrame({"unit": "a", "time": days, "temp": range(14)})
    >>> gs.grain_matrix(readings, grain="week")["week"]["value"].values.ravel()
    array([ 3., 10.])
    """
    grains, anchor = named_grains(grain), parse_year_start(year_start)
    stats = list(dict.fromkeys([stats] if isinstance(stats, str) else stats))
    for stat in stats or [""]:
        check_choice("stats", stat, STATS)
    check_choice("partial", partial, ("keep", "drop"))
    check_choice("duplicates", duplicates, DUPLICATES)
    if not 0 <= min_coverage <= 1:
        raise InputError(f"min_coverage is a share between 0 and 1, not {min_coverage!r}.")
    record = _record(data, unit, time, value, tz)
    first, last = record.ticks.min(), record.ticks.max()
    distinct = cache(lambda: np.sort(pd.unique(record.ticks)))

    def edges_of(definition: Any) -> np.ndarray:
        return grain_edges(definition, record.clock, first, last, anchor, distinct)

    edges = {name: edges_of(definition) for name, definition in grains.items()}
    days = edges_of("day") if set(stats) & set(DAILY) else np.empty(0, np.int64)
    _check_whole_days(edges, days, first, last)
    months = edges_of("month") if is_monthly(record.clock, record.ticks, distinct) else days[:0]
    cuts = np.unique(np.concatenate([*edges.values(), days, months, [first, last + 1]]))
    _check_size(record, len(cuts) * len(stats))
    codes = np.atleast_1d(np.asarray(missing, float)).tolist()
    atoms, summaries, steps = record.summarise(cuts, totals_needed(stats), codes, duplicates)

    # What the record spans, and the edges beyond which a bin has room for a further reading.
    if len(months):
        begin, end = months[[0, -1]]
        before, after = begin - 1, end
        lengths = np.diff(months)[np.searchsorted(months[1:-1], atoms, "right")].astype(float)
    else:
        begin, end = first, last + np.nan_to_num(steps.last)
        before, after = first - steps.first, last + STEP_SLACK * steps.last
        lengths = None

    def bins_of(at: np.ndarray, native: bool = False) -> Bins:
        bounds = None if native else np.clip(at, begin, end)
        return Bins(np.searchsorted(atoms, at), bounds, np.searchsorted(days[:-1], at))

    is_native = {name: isinstance(how, str) and how == "native" for name, how in grains.items()}
    reducer = Reducer(
        stats,
        [bins_of(at, is_native[name]) for name, at in edges.items()],
        bins_of(days) if len(days) else None,
        min_coverage,
        steps.usual,
        atoms,
        lengths,
    )
    reduced = _reduce(reducer, summaries, lazy=bool(getattr(record, "chunks", None)))
    attrs = {"year_start": year_start, "min_coverage": float(min_coverage), "partial": partial}
    attrs["time_zone"] = str(record.clock.zone or "")
    recipe = {"kind": "grain", "unit": unit, "time": time, **attrs}
    recipe |= {"stats": {str(name): stats for name in record.names}}
    recipe |= {"missing": codes, "duplicates": duplicates}
    children, start = {}, 0
    for name, at in edges.items():
        sticks_out = ~((at[:-1] > before) & (at[1:] <= after))
        child = _child(
            [part[:, start : start + len(at) - 1] for part in reduced], record, stats, at
        ).assign_coords(partial=("bin", sticks_out & (not is_native[name])))
        how = (
            grains[name]
            if isinstance(grains[name], str)
            else list(map(str, record.clock.labels(at)))
        )
        child["value"] = with_recipe(child["value"], {**recipe, "grain": how})
        children[name] = _without_partial(child, name) if partial == "drop" else child
        start += len(at) - 1
    return xr.DataTree(xr.Dataset(attrs=attrs), {n: xr.DataTree(c) for n, c in children.items()})


def _record(data: Any, *names_and_zone: Any) -> TableRecord | ArrayRecord:
    if isinstance(data, pd.DataFrame):
        return TableRecord(data, *names_and_zone)
    if isinstance(data, xr.DataArray | xr.Dataset):
        return ArrayRecord(data, *names_and_zone)
    raise InputError(
        f"The readings must be a DataFrame, DataArray or Dataset, not {type(data).__name__}. "
        "To read a file use gs.read_readings()."
    )


def _check_whole_days(
    edges: dict[str, np.ndarray], days: np.ndarray, first: int, last: int
) -> None:
    for name, at in edges.items():
        if len(days) and not np.isin(at[(at > first) & (at <= last)], days).all():
            raise InputError(
                f"The statistics {', '.join(DAILY)} need bins of whole days, and {name!r} cuts "
                "days. Bin that grain in a call of its own, with 'mean', 'min' or 'max'."
            )


def _check_size(record: TableRecord | ArrayRecord, per_series: int) -> None:
    size = len(record.units) * len(record.names) * per_series
    if size > MAX_VALUES_IN_MEMORY and not getattr(record, "chunks", None):
        raise InputError(
            f"These grains give {size:,} values, and the limit in memory is "
            f"{MAX_VALUES_IN_MEMORY:,}. Use coarser grains or pass a dask-backed array."
        )


def _reduce(reducer: Reducer, summaries: Summaries, lazy: bool) -> list[Any]:
    voice = Voice(lazy)
    if lazy:
        return [_reduce_lazily(reducer, *parts, str(n), voice) for n, parts in summaries.items()]
    found = {name: Findings(str(name)) for name in summaries}
    reduced = [reducer(*parts, found[name]) for name, parts in summaries.items()]
    voice.say(list(found.values()))
    return reduced


def _reduce_lazily(
    reducer: Reducer, totals: Any, profiles: Any, traces: Any, name: str, voice: Voice
) -> Any:
    import dask.array as da

    units = max(1, min(totals.chunksize[0], 2**21 // (totals.shape[1] * totals.shape[2])))
    split = tuple(min(units, n - i) for n in totals.chunks[0] for i in range(0, n, units))
    return da.blockwise(
        partial_call(reducer.of_block, name=name, voice=voice),
        "ubs",
        totals.rechunk((split, -1, -1), method="tasks"),
        "uat",
        profiles.rechunk((split, -1), method="tasks"),
        "up",
        traces.rechunk((split, -1), method="tasks"),
        "uc",
        new_axes={"b": sum(map(len, reducer.grains)), "s": len(reducer.stats) + 1},
        concatenate=True,
        meta=np.empty((0, 0, 0)),
    )


def _child(
    parts: list[Any], record: TableRecord | ArrayRecord, stats: list[str], edges: np.ndarray
) -> xr.Dataset:
    dims = ("unit", "bin", "channel")
    counts = [part[..., -1:].astype(np.int32) for part in parts for _ in stats]
    channels = [f"{name}_{stat}" for name in record.names for stat in stats]
    return xr.Dataset(
        {
            "value": (dims, np.concatenate([part[..., :-1] for part in parts], axis=2)),
            "n_readings": (dims, np.concatenate(counts, axis=2)),
        },
        coords={
            "unit": record.units,
            "bin": record.clock.labels(edges[:-1]),
            "channel": np.array(channels, dtype=object),
        },
    )


def _without_partial(child: xr.Dataset, name: str) -> xr.Dataset:
    if child["partial"].all():
        raise InputError(
            f"The record covers no whole bin of {name!r}. Use ",
            Option("partial", "keep"),
            " or a finer grain.",
        )
    return child.isel(bin=~child["partial"].values)
