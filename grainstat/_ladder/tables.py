"""Long tables as arrays, and tables of cell scores as ladders."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from .._base.errors import InputError, Option, a_few, warn
from .._base.labels import kept_labels, labels_of, natural_order, text_labels, unique_index
from .._features.calendar import NAMED_GRAINS
from .._scoring.metrics import BUILT_IN, built_in_name
from .design import fold_labels, split_columns, with_held_out
from .schema import CELL, ArmInfo, arm_coords, ladder_attrs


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


def arm_infos(data: xr.DataArray | xr.Dataset) -> list[ArmInfo]:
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
    table: pd.DataFrame,
    *,
    greater_is_better: bool | Mapping[str, bool] | None = None,
    held_out: float | None = None,
) -> xr.Dataset:
    """Turn a long table of cell scores into a ladder without predictions.

    Parameters
    ----------
    table
        The columns arm, variable and fold, and one for each metric; or, in their place, the two
        columns metric and score. All arms must have been scored on the same folds. Repeats are
        read from labels such as ``Fold1.Rep01``, or from a column such as repeat, rep or run.
    greater_is_better
        The direction of metrics that are not built in: one for all, or a dict by name. Without
        it, higher is taken as better, with a warning.
    held_out
        The share of the units that each fit was tested on, such as 0.2. Random splits need it, as
        do repeats that are only numbered through.

    Returns
    -------
    xarray.Dataset
        Enough for every interval but nested cross-validation.

    Raises
    ------
    InputError
        If a column is missing, or a metric does not hold finite numbers.

    See Also
    --------
    read_scores : the same from a file.
    score_predictions : a ladder that keeps its predictions.

    Examples
    --------
    >>> cells = pd.DataFrame({"arm": "a", "variable": "sp", "fold": [1, 2], "brier": [0.2, 0.1]})
    >>> gs.ladder_from_scores(cells)["brier"].attrs["greater_is_better"]
    0
    """
    if set(table.index.names) - {None, *table.columns}:
        keys = [n for n in table.index.names if n in (*CELL, "metric", *split_columns([n]))]
        table = table.reset_index([key for key in keys if key not in table.columns])
    if splits := split_columns(table.columns):
        table = table.drop(columns=splits).assign(fold=fold_labels(table[splits]))
    if "metric" in table.columns:
        cells = from_long(table, ("metric", *CELL), ["score"])["score"]
        scores = cells.sel(metric=text_labels(table["metric"].unique())).to_dataset("metric")
    else:
        others = (
            *CELL,
            "grain",
            "learner",
            "n_bins",
            "n_filled",
            "held_out",
            "index",
            "Unnamed: 0",
        )  # pandas adds the last two
        names = [name for name in table.columns if name not in others]
        scores = from_long(table, CELL, names or ["score"])
    for name, values in scores.data_vars.items():
        if values.dtype.kind != "f" or np.isinf(values).any():
            raise InputError(
                f"The column {name!r} does not hold finite numbers, so it is no metric. Drop it."
            )
        values.attrs["greater_is_better"] = int(direction(str(name), greater_is_better))
    for name in {"grain", "learner"} & set(table.columns):
        by_arm = table[["arm", name]].drop_duplicates()
        scores.coords[name] = "arm", text_labels(from_long(by_arm, ["arm"], [name])[name])
    primary = min(map(str, scores.data_vars), key=lambda name: built_in_name(name) is None)
    attrs = ladder_attrs(primary, {"source": "scores"})
    ladder = scores.assign_coords(arm_coords(arm_infos(scores))).assign_attrs(attrs)
    if held_out is None and "held_out" in table.columns:
        by_fold = table.groupby("fold", observed=True)["held_out"].mean().reset_index()
        return with_held_out(ladder, from_long(by_fold, ["fold"], ["held_out"])["held_out"].values)
    return with_held_out(ladder, held_out)


def direction(name: str, given: bool | Mapping[str, bool] | None) -> bool:
    stated = given.get(name) if isinstance(given, Mapping) else given
    if known := built_in_name(name):
        return BUILT_IN[known].greater_is_better
    if stated is None:
        warn(
            f"Higher values of {name!r} are taken as better. State it with ",
            Option("greater_is_better"),
            ", as an argument or an attribute.",
        )
    return stated is None or stated
