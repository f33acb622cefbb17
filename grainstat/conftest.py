"""The names that docstring examples use."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import grainstat as gs

# It has no examples, and importing it needs torch.
collect_ignore = ["_learners/networks/training.py"]


@pytest.fixture(scope="session")
def _example() -> dict[str, Any]:
    study = gs.simulate_study(60, 3, 60)
    x, y = gs.grain_matrix(study["temperature"], grain=["week", "month"]), study["presence"]
    folds = gs.fold_map(y, 4)
    ladder = gs.grain_ladder(
        x, y, gs.elasticnet(s=0.05), folds, interval="nested_cv", verbose=False
    )
    model = gs.fit_model(x, y, gs.elasticnet(s=0.05), folds, grain="month", verbose=False)
    cells = {"lat": 47 + np.arange(6) / 10, "lon": 11 + np.arange(10) / 10}
    readings = study["temperature"].transpose("time", "unit")
    grid = xr.DataArray(readings.values.reshape(-1, 6, 10), {"time": readings["time"], **cells})
    return {
        "grid": grid,
        "model": model,
        "gs": gs,
        "np": np,
        "pd": pd,
        "xr": xr,
        "x": x,
        "y": y,
        "ladder": ladder,
    }


@pytest.fixture(autouse=True)
def _names(doctest_namespace: dict[str, Any], _example: dict[str, Any], tmp_path: Path) -> None:
    doctest_namespace.update(_example, folder=tmp_path)
