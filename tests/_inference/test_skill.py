"""Chance, and constant cells."""

from itertools import combinations

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import cells, refuse_to_compute
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.metrics import average_precision_score, brier_score_loss, roc_curve
from statsmodels.stats.multitest import multipletests

import grainstat as gs


def best_tss(y, p):
    false, true, _ = roc_curve(y, p)
    return (true - false).max()


@pytest.mark.parametrize(
    ("metric", "score"), [("tss", best_tss), ("average_precision", average_precision_score)]
)
@pytest.mark.parametrize("present", [1, 3, 6])
def test_chance_under_a_rank_metric_is_its_mean_over_every_ranking(metric, score, present):
    y = pd.DataFrame({"sp": np.tile(np.arange(8) < present, 2)})
    made = dict.fromkeys("ab", y * 0.5)
    ladder = gs.score_predictions(made, y, pd.Series(np.arange(16) // 8), metrics=metric)
    rankings = [np.isin(range(8), places) for places in combinations(range(8), present)]
    expected = np.mean([score(observed, np.arange(8)) for observed in rankings])
    with pytest.warns(gs.GrainstatWarning, match="undefined"):
        np.testing.assert_allclose(gs.compare_arms(ladder)["chance"], expected)


def test_chance_under_tss_is_what_tss_inflation_reads_back(study, ladder):
    simulated = gs.tss_inflation(study[1], study[2], 0, replicates=4000)["reported"].item()
    np.testing.assert_allclose(
        gs.compare_arms(ladder, metric="tss")["chance"], simulated, atol=2e-3
    )
    assert (gs.compare_arms(ladder)["chance"] == 0.5).all()


def test_chance_under_a_loss_is_that_of_the_training_mean(study, ladder):
    _, y, folds = study
    expected = [
        brier_score_loss(y[v][held], DummyRegressor().fit(y[~held], y[v][~held]).predict(y[held]))
        for v in y
        for held in (folds.values == k for k in range(1, 6))
    ]
    np.testing.assert_allclose(gs.compare_arms(ladder, metric="brier")["chance"], np.mean(expected))


@pytest.mark.parametrize("seed", range(6))
def test_above_chance_is_holm_over_the_corrected_t_tests(seed):
    rng = np.random.default_rng(seed)
    auc = 0.5 + np.linspace(0.02, 0.07, 6)[:, None, None] + rng.normal(0, 0.05, (6, 4, 8))
    gain = auc.mean(axis=1) - 0.5
    t = gain.mean(axis=1) / np.sqrt(gain.var(axis=1, ddof=1) * (1 / 8 + 1 / 7))
    expected = multipletests(2 * stats.t.sf(t, 7), method="holm")[0]
    result = gs.compare_arms(cells(auc).rename("roc_auc"))
    assert result["above_chance"].values.tolist() == expected.tolist()
    assert result["share_constant"].isnull().all()


def test_a_perfect_arm_beats_chance_and_a_reversed_or_constant_one_does_not(study):
    _, y, folds = study
    half = y * 0.8
    half.loc[folds.values <= 2, "sp0"] = 0.3
    made = {"perfect": y, "reversed": 1 - y, "flat": y * 0, "half": half}
    ladder = gs.score_predictions(made, y, folds)
    with dask.config.set(scheduler=refuse_to_compute):
        lazy = gs.compare_arms(ladder.assign({n: ladder[n].chunk(variable=3) for n in ladder}))
    with pytest.warns(gs.GrainstatWarning, match="undefined"):
        result = lazy.compute()
        xr.testing.assert_allclose(result, gs.compare_arms(ladder))
    assert result["above_chance"].values.tolist() == [True, False, False, True]
    assert result["share_constant"].values.tolist() == [0, 0, 1, 0.1]


def test_tss_that_is_inflated_by_groups_is_not_called_skill():
    rng, site = np.random.default_rng(0), np.arange(400) // 8
    y = pd.DataFrame((rng.random((50, 30)) < 0.4)[site])
    made = {arm: pd.DataFrame(rng.random((50, 30))[site]) for arm in "ab"}
    ladder = gs.score_predictions(made, y, gs.fold_map(y, 5, group=pd.Series(site)))
    result = gs.compare_arms(ladder, metric="tss")
    assert (result["score"] > result["chance"] + 0.1).all() and not result["above_chance"].any()
