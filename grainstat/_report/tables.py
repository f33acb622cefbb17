"""The tables that the report and the command line share."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .._base.types import PathOrURL
from .._inference.levels import levels
from .._ladder.schema import metric_names

CONTRAST_COLUMNS = ["a", "b", "difference", "lower", "upper", "p_adjusted", "verdict"]


def arm_table(ladder: xr.Dataset, comparison: xr.Dataset | None) -> pd.DataFrame:
    table = pd.DataFrame({name: levels(ladder, name)["level"] for name in metric_names(ladder)})
    if "n_bins" in ladder.coords and ladder["n_bins"].values.all():
        table.insert(0, "bins", ladder["n_bins"].values)
    if comparison is not None:
        table["may be best"] = np.where(comparison["in_best_set"], "yes", "no")
        if "margin" in comparison.attrs:
            table["within margin"] = np.where(comparison["within_margin"], "yes", "not shown")
    return table.rename_axis("arm").reset_index()


def contrast_frame(comparison: xr.Dataset) -> pd.DataFrame:
    """One row for each pair."""
    names = [name for name, data in comparison.data_vars.items() if "contrast" in data.dims]
    frame = comparison[names].to_dataframe().reset_index(drop=True)
    return frame[["a", "b", "metric", *names]]


def write_csv(frame: pd.DataFrame, path: PathOrURL) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def as_text(cell: object) -> Any:
        runs = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if runs else cell

    frame.map(as_text).to_csv(path, index=False, encoding="utf-8-sig")


def readable(frame: pd.DataFrame) -> pd.DataFrame:
    """Numbers as they are shown to people."""

    def show(value: Any, name: str) -> str:
        if not isinstance(value, float):
            return str(value)
        if np.isnan(value):
            return "undefined"
        if name.startswith("p_") or name.endswith("_p"):
            return "<0.001" if value < 0.001 else f"{value:.3f}"
        return f"{value:.4f}"

    return pd.DataFrame(
        {name: [show(v, str(name)) for v in column] for name, column in frame.items()}
    )
