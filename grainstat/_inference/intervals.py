"""From an estimate and its standard error to an interval and a p-value."""

import numpy as np
import xarray as xr
from scipy.special import stdtr, stdtrit

from .._base.align import apply_kernel
from .._base.errors import warn


def half_width(se: np.ndarray, df: np.ndarray, alpha: np.ndarray | float) -> np.ndarray:
    return stdtrit(df, 1 - alpha / 2) * se


def _interval(
    center: np.ndarray, se: np.ndarray, df: np.ndarray, tolerance: np.ndarray, *, level: float
) -> tuple[np.ndarray, ...]:
    # Values that do not vary say nothing of how they would vary: no interval, and never p = 0.
    se = np.where(se > tolerance, se, np.nan)
    half = half_width(se, df, 1 - level)
    p = np.maximum(2 * stdtr(df, -np.abs(center) / se), np.finfo(float).tiny)
    return center - half, center + half, se, p


def _warning_interval(*arrays: np.ndarray, level: float) -> tuple[np.ndarray, ...]:
    result = _interval(*arrays, level=level)
    if undefined := int(np.isnan(result[0]).sum()):
        warn(
            f"{undefined} interval(s) are undefined: too few cells are defined for both arms, or "
            "the values do not vary. See n_cell and n_variable."
        )
    return result


def t_interval(
    center: xr.DataArray,
    se: xr.DataArray,
    df: xr.DataArray,
    tolerance: xr.DataArray,
    level: float,
    quiet: bool = False,
) -> dict[str, xr.DataArray]:
    """Student's t, or the normal where `df` is infinite."""
    inputs = [(array, ()) for array in (center, se, df, tolerance)]
    kernel = _interval if quiet else _warning_interval
    columns = apply_kernel(kernel, inputs, [(float, ())] * 4, level=level)
    return dict(zip(("lower", "upper", "se", "interval_p"), columns, strict=True))


def best_interval(ladder: xr.Dataset) -> str:
    return "nested_cv" if "nested_prediction" in ladder else "folds"


INTERVALS = ("variables", "folds", "nested_cv")
