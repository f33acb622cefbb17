import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import MeanDifference, fit

import grainstat as gs


@pytest.fixture(scope="module")
def site(study):
    y, rng = study[1], np.random.default_rng(5)
    return pd.DataFrame(
        {"height": rng.normal(size=60), "soil": rng.choice(["peat", "sand"], 60)}, y.index
    )


def test_covariates_join_every_arm_and_make_their_own_in_any_order(study, site):
    x, y, folds = study
    ladder = fit(x, y, folds=folds, covariates=site.iloc[::-1, ::-1])
    by_hand = {name: table.join(site) for name, table in x.items()} | {"covariates": site}
    assert ladder["arm"].values.tolist() == ["fine|m", "coarse|m", "covariates|m"]
    xr.testing.assert_equal(ladder["prediction"], fit(by_hand, y, folds=folds)["prediction"])
    as_dataset = fit(x, y, folds=folds, covariates=site.rename_axis("unit").to_xarray())
    xr.testing.assert_identical(as_dataset, ladder)


def test_a_selection_may_choose_the_covariates_alone(study, site):
    x, y, folds = study
    result = gs.select_grain(
        {"coarse": x["coarse"] * 50},
        y,
        MeanDifference(),
        folds,
        covariates=y.add_suffix("!"),
        verbose=False,
    )
    assert set(result["selection"]["chosen"].values) == {"covariates|MeanDifference"}


@pytest.mark.parametrize("learner", [gs.elasticnet(s=0.01), MeanDifference()])
def test_a_level_seen_only_in_a_held_out_fold_changes_no_other_prediction(study, site, learner):
    x, y, folds = study
    held = np.flatnonzero(folds == 1)
    changed = site.copy()
    changed.iloc[held[0], 1] = "rock"
    before, after = (fit(x, y, learner, folds, covariates=c)["prediction"] for c in (site, changed))
    np.testing.assert_allclose(after[..., held[1:]], before[..., held[1:]], atol=1e-6)
    assert after.notnull().all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda site: site[1:], "in y but not in the features of 'covariates'"),
        (lambda site: site.assign(depth=np.nan), "'depth' have no value"),
        (lambda site: site.rename(columns={"height": 0}), "both covariates and features"),
        (lambda site: site.to_numpy(), "must be a DataFrame"),
    ],
)
def test_bad_covariates_are_refused(study, site, change, message):
    with pytest.raises(gs.InputError, match=message):
        fit(*study[:2], covariates=change(site))


def test_the_report_says_what_the_readings_add(study, site, tmp_path):
    x, y, folds = study
    ladder = fit({"fine": x["fine"]}, y, folds=folds, covariates=site)
    gain = gs.paired_contrast(ladder, "fine|m", "covariates|m")["difference"].item()
    page = gs.report(ladder.isel(arm=[1, 0]), tmp_path / "r.html").read_text()
    assert (
        f"The readings add to the covariates: fine|m differs from covariates|m by {gain:+.3f}"
        in page
    )
    assert "The covariates height, soil were part" in page
