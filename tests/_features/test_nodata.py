"""No-data values are never averaged in silently."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import grainstat as gs
from grainstat._features.table import as_features

pytestmark = pytest.mark.filterwarnings("error::grainstat.GrainstatWarning")
IMPOSSIBLE = [-3.4e38, np.finfo("f4").min, 9.96921e36, 1e20, -1e30, -(2**31), 2**31 - 1, -9.99e8]


def forms(code, dtype):
    values = np.full((3, 14), 10, dtype)
    values[:, 2] = code
    array = xr.DataArray(values, {"unit": list("abc"), "time": pd.date_range("2024", periods=14)})
    both = xr.Dataset({"t": array, "u": array})
    return both, both.chunk(unit=1, time=5), both.to_dataframe()


def weeks(data, **options):
    return gs.grain_matrix(data, grain="week", **options)["week"]["value"].values


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("code", IMPOSSIBLE)
def test_what_cannot_be_a_reading_is_missing_with_one_warning(code, dtype):
    for data in forms(code, dtype):
        with pytest.warns(gs.GrainstatWarning, match="treated as missing") as said:
            assert (weeks(data) == 10).all()
        assert len(said) == 1
        assert (weeks(data, missing=code) == 10).all()


@pytest.mark.parametrize(("code", "dtype"), [(-9999, "f4"), (-32768, "i2"), (65535, "u2")])
def test_what_could_be_a_reading_is_kept_and_named_once(code, dtype):
    for data in forms(code, dtype):
        with pytest.warns(gs.GrainstatWarning, match=f"{code} .*missing=") as said:
            assert weeks(data)[0, 0, 0] == pytest.approx((60 + code) / 7)
        assert len(said) == 1


def test_a_code_is_not_averaged_with_its_duplicate():
    table = pd.DataFrame({"unit": "a", "time": pd.Timestamp("2024"), "t": [1e20, 4]})
    with pytest.warns(gs.GrainstatWarning, match="1e\\+20"):
        assert weeks(table, duplicates="mean").item() == 4


def test_ready_made_features_are_screened_and_left_unchanged():
    table = pd.DataFrame({"z": [1, -3.4e38, 3], "lon": [-101, -100, -90.0]}, list("abc"))
    array, units = xr.DataArray(table, dims=("unit", "f")), np.array(list("abc"))
    with pytest.warns(gs.GrainstatWarning, match="'one'.*'two'") as said:
        found = as_features({"one": table, "two": array}, units)
    assert len(said) == 1 and array.min() == -3.4e38
    assert [features.n_filled for features in found.values()] == [1, 1]
    with pytest.warns(gs.GrainstatWarning, match="-9999 "):
        assert as_features({"x": table.assign(z=[1, -9999, 3])}, units)["x"].n_filled == 0
