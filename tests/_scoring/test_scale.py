"""A threshold must be on the scale of the predictions that it cuts."""

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import fit, refuse_to_compute, small_study

import grainstat as gs

COORDS = {"arm": ["a", "b"], "variable": ["s", "t"], "unit": range(40)}
P = xr.DataArray(np.random.default_rng(0).random((2, 2, 40)), COORDS)
Y = (P.mean("arm") > 0.5).astype(int)
FOLDS = pd.Series(np.arange(40) % 2)


def at(cut):
    return gs.metric("kappa", threshold=cut, name="k")


USES = {
    "mcnemar": lambda p, cut: gs.mcnemar_test(p, Y, "a", "b", threshold=cut)["p_value"],
    "cochran": lambda p, cut: gs.cochran_q(p, Y, threshold=cut)["p_value"],
    "function": lambda p, cut: gs.tss(Y, p, threshold=cut),
    "by species": lambda p, cut: gs.accuracy(Y, p, threshold=xr.full_like(Y[:, 0], cut, float)),
    "metric": lambda p, cut: gs.score_predictions(p, Y, FOLDS, metrics=at(cut))["k"],
    "rescore": lambda p, cut: gs.rescore(gs.score_predictions(p, Y, FOLDS), at(cut))["k"],
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_threshold_on_another_scale_is_refused(use):
    one_arm = P * xr.DataArray([1, 1000], {"arm": ["a", "b"]})
    for p, cut, said in [
        (one_arm, 0.5, "'b' .* 0 to 1000,"),
        (P * 100, 0.3, "0 to 100,"),
        (P, 500, "0 to 1,"),
        (P * 100, 500, "0 to 100,"),
    ]:
        with pytest.raises(gs.InputError, match=said):
            use(p, cut)
    with dask.config.set(scheduler=refuse_to_compute):
        lazy = use(one_arm.chunk(variable=1), 0.5)
    with pytest.raises(gs.InputError, match="0 to 1000"):
        lazy.compute()


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_threshold_on_the_scores_own_scale_works(use):
    p = P.where((P["variable"] == "s") | (P["arm"] == "a"), P / 2000)  # one is hardly predicted
    for scores, cut in [(p * 1000, 500), (p * 100, 50), (20 * p - 10, 0), (20 * p - 9.5, 0.5)]:
        np.testing.assert_allclose(use(scores.chunk(variable=1), cut), use(p, 0.5))


def test_plain_arrays_and_fits_are_checked_too():
    with pytest.raises(gs.InputError, match="threshold=500"):
        gs.sensitivity([0, 1], [120, 870], threshold=0.5)
    with pytest.raises(gs.InputError, match="0 to 1,"):
        fit(*small_study(), metrics=at(500))
