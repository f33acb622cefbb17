"""Arms: each grain's features, matched to the response, with each learner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import dask
import numpy as np
import pandas as pd
import xarray as xr

from .._base.errors import InputError, warn
from .._base.labels import digest, labels_of, match, unique_index
from .._data.response import check_values
from .._ladder.schema import ArmInfo
from .._learners import as_learners
from .._learners.base import Learner
from .._scoring.metrics import Metric


@dataclass(frozen=True)
class Arm:
    info: ArmInfo
    features: Any  # (unit, column), one object for all arms of a grain
    learner: Learner
    settings: dict[str, Any]


def make_arms(x: Any, y: xr.DataArray, learners: Any) -> list[Arm]:
    named, arms = as_learners(learners), []
    binned = {key: x.attrs[key] for key in x.attrs} if isinstance(x, xr.DataTree) else {}
    for grain, array in _matched(x, y["unit"].values).items():
        features = np.ascontiguousarray(array.values, np.float64).reshape(array.shape[0], -1)
        n_filled = int(np.isnan(features).sum())
        if np.isinf(features).any() or n_filled == features.size:
            raise InputError(
                f"The features of {grain!r} are all missing or hold infinite values. "
                "Check the readings, and use NaN for what is missing."
            )
        n_bins = array.sizes.get("bin", features.shape[1])
        channels = [str(c) for c in array["channel"].values] if "channel" in array.dims else []
        described = {"features": digest(features), "channels": channels, "binning": binned}
        for name, learner in named.items():
            info = ArmInfo(f"{grain}|{name}", grain, name, n_bins, n_filled)
            arms.append(
                Arm(
                    info,
                    features,
                    learner,
                    {**described, "grain": grain, "name": name, "learner": learner.settings()},
                )
            )
    unique_index([arm.info.label for arm in arms], "arm", "the grains and learners")
    return arms


def _matched(x: Any, units: np.ndarray) -> dict[str, xr.DataArray]:
    if isinstance(x, xr.DataTree):
        x = dict(x.children) or {x.name: x}
    if not isinstance(x, Mapping) or isinstance(x, xr.Dataset) or not x:
        raise InputError(
            "x must be the result of gs.grain_matrix(), or a dict that names ready-made features: "
            "{'climate': DataArray(unit, ...)}."
        )
    arrays = {}
    for name, features in x.items():
        where, array = f"the features of {name!r}", _as_array(features, name)
        order = match(labels_of(array, "unit", where), units, "unit", where)
        arrays[str(name)] = array.transpose("unit", ...), order
    # Together, so that lazy grains read their record once.
    computed = dask.compute(*(array for array, _ in arrays.values()))
    return {n: a.isel(unit=arrays[n][1]) for n, a in zip(arrays, computed, strict=True)}


def _as_array(features: Any, name: Any) -> xr.DataArray:
    if isinstance(features, xr.DataTree | xr.Dataset) and "value" in features:
        features = features["value"]
    if isinstance(features, pd.DataFrame) and all(t.kind in "fiub" for t in features.dtypes):
        values = features.to_numpy(np.float64, na_value=np.nan)
        features = xr.DataArray(values, {"unit": features.index.to_numpy()}, ("unit", "column"))
    if not isinstance(features, xr.DataArray) or features.dtype.kind not in "fiub":
        raise InputError(
            f"The features of {name!r} must be numbers, in a DataArray with a 'unit' dimension "
            "or a DataFrame indexed by unit."
        )
    return features


def check_arms(arms: Sequence[Arm], metrics: Sequence[Metric], y: xr.DataArray) -> None:
    for arm in arms:
        if arm.learner.needs_counts:
            check_values(y, ~(y.values < 0), "0 or more for Poisson", "Use family='gaussian'.")
        for metric in metrics:
            if metric.needs_probability and not arm.learner.gives_probability:
                raise InputError(
                    f"{metric.name} needs probabilities, and {arm.info.learner!r} has no "
                    "predict_proba. Use a rank metric such as roc_auc, or calibrate the learner."
                )


def warn_of_filling(arms: Sequence[Arm]) -> None:
    filled = {
        arm.info.grain: f"{arm.info.n_filled:,} of {arm.features.size:,} in {arm.info.grain!r}"
        for arm in arms
        if arm.info.n_filled
    }
    if filled:
        warn(
            "Missing feature values are filled with the mean of each fit's training units: "
            f"{', '.join(filled.values())}."
        )
