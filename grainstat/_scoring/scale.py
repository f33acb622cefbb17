"""Whether a threshold is on the scale of the predictions that it cuts."""

import numpy as np
import xarray as xr

from .._base.align import apply_kernel
from .._base.errors import InputError, Option
from .._base.types import Threshold

# A linear model's probabilities may overshoot 1, but not by this much.
_BEYOND_PROBABILITY = 2


def _check(low: float, high: float, cut: float, whose: str) -> None:
    span = f"The predictions{whose} run from {low:g} to {high:g}"
    if 0 < cut < 1 and high > _BEYOND_PROBABILITY and low > -0.01 * high:
        top = 10 ** max(2, int(np.ceil(np.log10(min(high, 1e300)))))
        raise InputError(
            f"{span}, as on a scale of 0 to {top}, so a threshold of {cut:g} makes nearly every "
            f"unit a presence. Divide them by {top}, or cut on their own scale, as with ",
            Option("threshold", float(f"{cut * top:g}")),
            ".",
        )
    for top in (1, 100):
        if low >= 0 and 0 < high <= top < cut < np.inf:
            raise InputError(
                f"{span}, as on a scale of 0 to {top}, so a threshold of {cut:g} makes every unit "
                "an absence. Cut on their own scale, as with ",
                Option("threshold", top / 2),
                ".",
            )


def _typical(cuts: np.ndarray) -> float:
    """Of many thresholds, one species' may rightly be extreme."""
    finite = cuts[np.isfinite(cuts)]
    return float(np.median(finite)) if finite.size else np.nan


def check_scale(p: np.ndarray, threshold: Threshold | np.ndarray) -> None:
    cut = _typical(np.asarray(threshold, float))
    low, high = np.fmin.reduce(p, None, initial=np.inf), np.fmax.reduce(p, None, initial=-np.inf)
    _check(low, high, cut, "")


def _passed(low: np.ndarray, high: np.ndarray, cuts: np.ndarray, *, whose: str) -> np.ndarray:
    _check(float(low), float(high), _typical(np.asarray(cuts, float)), whose)
    return np.zeros((), np.int8)


def scale_check(prediction: xr.DataArray, threshold: Threshold | str | None) -> xr.Variable | int:
    """Zero, once each arm has passed. Added to a lazy result, it is checked when that is computed.

    An arm is judged on all its predictions, so chunks cannot change the outcome. `threshold` is a
    number, or in the order of `prediction`.
    """
    if threshold is None or isinstance(threshold, str) or not prediction.size:
        return 0
    passed: xr.Variable | int = 0
    for i in range(prediction.sizes.get("arm", 1)):
        p, cuts = (
            x.isel(arm=i, missing_dims="ignore") for x in (prediction, xr.DataArray(threshold))
        )
        whose = f" of {p['arm'].values.item()!r}" if "arm" in p.coords and not p["arm"].ndim else ""
        ends = p.variable.fillna(np.inf).min(), p.variable.fillna(-np.inf).max()
        inputs = [(xr.DataArray(x), x.dims) for x in (*ends, cuts.variable)]
        passed = passed + apply_kernel(_passed, inputs, [(np.int8, ())], whose=whose).variable
    return passed
