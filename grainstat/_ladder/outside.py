"""Ladders from predictions or scores that were made elsewhere."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .._align import align_like, apply_kernel, labelled
from .._errors import InputError, a_few, warn
from .._features.calendar import NAMED_GRAINS
from .._folds import as_folds
from .._labels import kept_labels, labels_of, natural_order, text_labels, unique_index
from .._learners.base import FAILED, OK
from .._response import as_response, check_response, is_presence
from .._scoring.cells import cell_scores
from .._scoring.metrics import BUILT_IN, Metric, as_metrics
from .schema import CELL, ArmInfo, arm_coords, assemble, ladder_attrs, warn_of_bad_fits


def score_predictions(
    prediction: Any, y: Any, folds: Any, *, metrics: Any = ("roc_auc", "tss")
) -> xr.Dataset:
    """Turn held-out predictions made elsewhere into a ladder.

    Parameters
    ----------
    prediction
        A DataArray (arm, variable, unit), which may be dask-backed; a long DataFrame with the
        columns arm, unit, variable and prediction; or a dict of each arm's (unit, variable) table.
    y
        The observations.
    folds
        The fold in which each unit was held out, as a Series or DataArray over unit.
    metrics
        Names, functions of (y, p), or results of :func:`metric`. The first is the primary one.

    Returns
    -------
    xarray.Dataset
        A ladder. A cell that lacks the prediction for an observed unit is flagged as failed.

    Examples
    --------
    >>> y = pd.DataFrame({"sp": [0, 1, 0, 1]})
    >>> made = {"forest": pd.DataFrame({"sp": [0.2, 0.7, 0.6, 0.3]})}
    >>> gs.score_predictions(made, y, pd.Series([1, 1, 2, 2]))["roc_auc"].values
    array([[[1., 0.]]])
    """
    if folds is None:
        raise InputError("Pass the folds that these predictions were held out in.")
    response, scorers = as_response(y), as_metrics(metrics)
    presence = response_kind(scorers, [], response)
    checked = as_folds(folds, response)
    stacked = _stacked(prediction, response)
    arms = _arm_infos(stacked)
    if set(stacked.dims) != {"arm", "variable", "unit"} or stacked.dtype.kind not in "fiub":
        raise InputError(
            "prediction must hold numbers over 'arm', 'variable' and 'unit' alone, not "
            f"{stacked.dtype} over {stacked.dims}."
        )
    for dim in ("variable", "unit"):
        labels_of(stacked, dim, "prediction")
    values = align_like(stacked, response, "prediction", "y").astype(np.float64, copy=False)
    values = values.transpose("arm", "variable", "unit")
    results = {m.name: scored(values, response, m, checked.fold, presence).data for m in scorers}
    inputs = [(values, ["unit"]), (response, ["unit"])]
    outputs = [(np.int8, ["fold"]), (object, [])]
    status, error = apply_kernel(
        _status, inputs, outputs, {"fold": checked.n_folds}, fold=checked.fold
    )
    results |= {"prediction": values.data, "fit_status": status.data, "fit_error": error.data}
    settings = {"source": "predictions", "response": "presence" if presence else "abundance"}
    ladder = assemble(response, checked, arms, scorers, results, settings)
    if values.chunks is None:
        warn_of_bad_fits(ladder)
    return ladder


def response_kind(metrics: Sequence[Metric], learners: Sequence[Any], y: xr.DataArray) -> bool:
    """Whether `y` is taken as presence and absence. Checks it accordingly."""
    wishes = [item.presence for item in (*metrics, *learners) if item.presence is not None]
    presence = any(wishes) if wishes else bool(is_presence(y.values).all())
    check_response(y, presence)
    return presence


def scored(
    prediction: xr.DataArray, y: xr.DataArray, metric: Metric, fold: np.ndarray, presence: bool
) -> xr.DataArray:
    return apply_kernel(
        cell_scores,
        [(y, ["unit"]), (prediction, ["unit"])],
        [(float, ["fold"])],
        {"fold": int(fold.max()) + 1},
        metric=metric,
        fold=fold,
        presence=presence,
    ).transpose(*CELL, missing_dims="ignore")


def _status(p: np.ndarray, y: np.ndarray, fold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lacking = np.isnan(p) & ~np.isnan(y)
    failed = np.stack([lacking[..., fold == k].any(-1) for k in range(fold.max() + 1)], axis=-1)
    error = np.where(failed.any(-1), "an observed unit has no prediction", "")
    return np.where(failed, FAILED, OK).astype(np.int8), error.astype(object)


def _stacked(prediction: Any, y: xr.DataArray) -> xr.DataArray:
    if isinstance(prediction, pd.DataFrame):
        return from_long(prediction, ("arm", "variable", "unit"), ["prediction"])["prediction"]
    if isinstance(prediction, xr.DataArray):
        return prediction
    if not isinstance(prediction, Mapping) or not prediction or isinstance(prediction, xr.Dataset):
        raise InputError("prediction must be a DataArray, a long DataFrame or a dict of tables.")
    tables = {name: labelled(table) for name, table in prediction.items()}
    if not all(isinstance(table, xr.DataArray) for table in tables.values()):
        raise InputError("Each arm's predictions must be a DataFrame or a DataArray with labels.")
    arms = [align_like(table, y, f"prediction {name!r}", "y") for name, table in tables.items()]
    return xr.concat(arms, "arm").assign_coords({**y.coords, "arm": text_labels(tables)})


def from_long(table: pd.DataFrame, keys: Sequence[str], columns: Sequence[str]) -> xr.Dataset:
    """A long table's `columns` over `keys`, with NaN for combinations that have no row."""
    if set(keys) & (set(table.index.names) - set(table.columns)):
        table = table.reset_index()
    lacking = [name for name in (*keys, *columns) if name not in table.columns]
    if lacking or table.empty:
        raise InputError(
            f"The table needs rows with the columns {a_few([*keys, *columns], 9)}, and has "
            f"{len(table)} rows with {a_few(table.columns, 9)}. Rename its columns."
        )
    codes, coords = [], {}
    for key in keys:
        code, seen = pd.factorize(table[key])
        if (code < 0).any():
            raise InputError(f"{(code < 0).sum()} row(s) have no {key}. Label them or remove them.")
        seen = kept_labels(seen)
        merged, labels = pd.factorize(seen)
        order = np.arange(len(labels)) if key == "arm" else natural_order(labels)
        codes.append(np.argsort(order)[merged][code])
        coords[key] = labels[order]
    shape = tuple(map(len, coords.values()))
    if np.prod(shape, dtype=float) > max(1e7, 100 * len(table)):
        raise InputError(
            f"{len(table):,} rows fill almost none of {dict(zip(keys, shape, strict=True))}. "
            "Check that the columns hold what their names say."
        )
    flat = np.ravel_multi_index(codes, shape)
    repeated = pd.Index(flat).duplicated()
    if repeated.any():
        raise InputError(
            f"{repeated.sum()} row(s) repeat an earlier {', '.join(keys)}, such as "
            f"{a_few(table[list(keys)][repeated].iloc[0])}. Keep one row for each."
        )
    variables = {}
    for name in columns:
        numeric = table[name].dtype.kind in "fiub"
        dense = np.full(np.prod(shape), np.nan, float if numeric else object)
        dense[flat] = table[name].to_numpy(dense.dtype, na_value=np.nan)
        variables[name] = (keys, dense.reshape(shape))
    return xr.Dataset(variables, coords)


def _arm_infos(data: xr.DataArray | xr.Dataset) -> list[ArmInfo]:
    """Grain and learner come from coordinates, or from a label that starts with a named grain."""
    infos = []
    for i, label in enumerate(unique_index(labels_of(data, "arm", "prediction"), "arm", "arms")):
        grain = next((g for g in NAMED_GRAINS if label.startswith(f"{g}|")), "")
        parts = {"grain": grain, "learner": label[len(grain) + bool(grain) :], "n_bins": 0}
        for name, default in parts.items():
            if name in data.coords and data[name].dims == ("arm",):
                parts[name] = type(default)(data[name].values[i])
        infos.append(ArmInfo(label, **parts))
    return infos


def ladder_from_scores(
    table: pd.DataFrame, *, greater_is_better: bool | Mapping[str, bool] | None = None
) -> xr.Dataset:
    """Turn a long table of cell scores into a ladder without predictions.

    Parameters
    ----------
    table
        The columns arm, variable and fold, and one for each metric; or, in their place, the two
        columns metric and score. All arms must have been scored on the same folds.
    greater_is_better
        The direction of metrics that are not built in: one for all, or a dict by name. Without
        it, higher is taken as better, with a warning.

    Returns
    -------
    xarray.Dataset
        Enough for every interval but nested cross-validation.

    Examples
    --------
    >>> cells = pd.DataFrame({"arm": "a", "variable": "sp", "fold": [1, 2], "brier": [0.2, 0.1]})
    >>> gs.ladder_from_scores(cells)["brier"].attrs["greater_is_better"]
    0
    """
    if "metric" in table.columns:
        cells = from_long(table, ("metric", *CELL), ["score"])["score"]
        scores = cells.sel(metric=text_labels(table["metric"].unique())).to_dataset("metric")
    else:
        names = [name for name in table.columns if name not in (*CELL, "grain", "learner")]
        scores = from_long(table, CELL, names or ["score"])
    for name, values in scores.data_vars.items():
        if values.dtype.kind != "f" or np.isinf(values).any():
            raise InputError(
                f"The column {name!r} does not hold finite numbers, so it is no metric. Drop it."
            )
        values.attrs["greater_is_better"] = int(_direction(str(name), greater_is_better))
    attrs = ladder_attrs(str(next(iter(scores.data_vars))), {"source": "scores"})
    return scores.assign_coords(arm_coords(_arm_infos(scores))).assign_attrs(attrs)


def _direction(name: str, given: bool | Mapping[str, bool] | None) -> bool:
    stated = given.get(name) if isinstance(given, Mapping) else given
    if name in BUILT_IN:
        return BUILT_IN[name].greater_is_better
    if stated is None:
        warn(f"Higher values of {name!r} are taken as better. State it with greater_is_better=.")
    return stated is None or stated
