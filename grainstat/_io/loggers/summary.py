"""What each unit's record covers."""

import numpy as np
import pandas as pd

from ..._base.errors import InputError

_GAP = 1.5  # usual steps
_RUN = 3  # equal steps in a row are a logger's setting, and no gaps


def logger_summary(readings: pd.DataFrame, unit: str = "unit", time: str = "time") -> pd.DataFrame:
    """A row for each unit: first, last, step, readings, gaps and longest_gap.

    The step is the median time between rows. A gap is a time between rows of more than one and a
    half steps, unless the logger kept to that step for a while. Repeated times count once.
    """
    if readings[time].dtype.kind != "M":
        raise InputError(
            f"The column {time!r} does not hold times. Convert it with pd.to_datetime."
        )
    times, labels = pd.DatetimeIndex(readings[time], copy=False), readings[unit].astype("category")
    codes, ticks = labels.array.codes, times.asi8
    if times.hasnans or labels.hasnans:
        known = ~times.isna() & (codes >= 0)
        codes, ticks = codes[known], ticks[known]
    changes = codes[1:] != codes[:-1]
    if np.count_nonzero(changes) >= len(labels.cat.categories):  # units are interleaved
        order = np.argsort(codes, kind="stable")
        codes, ticks = codes[order], ticks[order]
        changes = codes[1:] != codes[:-1]
    starts = np.r_[0, np.flatnonzero(changes) + 1][: len(codes)]
    runs: dict[int, list[np.ndarray]] = {}
    for code, run in zip(codes[starts], np.split(ticks, starts[1:]), strict=False):
        runs.setdefault(int(code), []).append(run)
    rows = [_described(np.concatenate(runs[code])) for code in sorted(runs)]
    first, last, step, count, gaps, longest = np.array(rows, np.int64).reshape(-1, 6).T

    def moments(values: np.ndarray) -> pd.DatetimeIndex:
        naive = pd.DatetimeIndex(values.astype(f"M8[{times.unit}]"))
        return naive if times.tz is None else naive.tz_localize("UTC").tz_convert(times.tz)

    columns = {
        "first": moments(first),
        "last": moments(last),
        "step": step.astype(f"m8[{times.unit}]"),
        "readings": count,
        "gaps": gaps,
        "longest_gap": longest.astype(f"m8[{times.unit}]"),
    }
    return pd.DataFrame(columns, labels.cat.categories[sorted(runs)].rename(unit))


def _described(ticks: np.ndarray) -> tuple[int, ...]:
    steps = np.diff(ticks)
    if len(steps) and steps.min() <= 0:
        ticks = np.unique(ticks)
        steps = np.diff(ticks)
    if not len(steps):
        return ticks[0], ticks[0], pd.NaT.value, 1, 0, 0
    middle = (len(steps) - 1) // 2
    step = steps[0] if (steps == steps[0]).mean() > 0.5 else np.partition(steps, middle)[middle]
    long = np.flatnonzero(steps > _GAP * step)
    stretch = np.cumsum(np.r_[True, (np.diff(long) > 1) | (np.diff(steps[long]) != 0)])[: len(long)]
    gaps = steps[long[np.bincount(stretch)[stretch] < _RUN]]
    return ticks[0], ticks[-1], step, len(ticks), len(gaps), gaps.max(initial=0)
