import numpy as np
import pandas as pd
import pytest
import xarray as xr

import grainstat as gs


@pytest.fixture
def cube():
    coords = {
        "time": pd.date_range("2020", periods=9),
        "lat": [48.0, 47, 46],
        "lon": [350.0, 351, 352],
    }
    return xr.DataArray(np.arange(81.0).reshape(9, 3, 3), coords).chunk(time=4, lat=2)


def test_plots_take_their_cells_series_lazily(cube):
    lon, lat = pd.Series({"a": -10.4, "b": -8.2}), pd.Series({"b": 47.9, "a": 46.3})
    series = gs.extract_points(cube, lon, lat)
    assert series.dims == ("unit", "time") and series.chunks
    np.testing.assert_array_equal(series, [cube[:, 2, 0], cube[:, 0, 2]])
    assert gs.grain_matrix(series, grain="year")["year"]["value"][0] == cube[:, 2, 0].mean()


def test_plots_outside_the_grid_are_refused(cube):
    with pytest.raises(gs.InputError, match="2 plot.*'a', 'c'"):
        gs.extract_points(
            cube, pd.Series({"a": -10.6, "b": -9, "c": -9}), pd.Series({"a": 47, "b": 47, "c": 49})
        )
