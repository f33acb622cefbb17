"""Features keep their meaning on the way to a learner."""

import numpy as np
import pandas as pd
import pytest
from helpers import fit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import grainstat as gs
from grainstat._features.table import features_of


@pytest.fixture(scope="module")
def soils():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"soil": rng.choice(["peat", "sand", "clay"], 90), "z": rng.random(90)})
    table.loc[0, "soil"] = "rock"  # never in training when it is held out
    return table, pd.DataFrame({"sp": rng.random(90) < np.where(table["soil"] == "peat", 0.9, 0.1)})


def test_columns_know_their_bin_and_channel_and_the_recipe_is_saved(tmp_path):
    days = pd.date_range("2024-01-01", periods=14)
    readings = pd.DataFrame({"unit": "a", "time": days, "t": range(14)})
    gs.save(gs.grain_matrix(readings, grain="week", stats=["min", "max"]), tmp_path / "x.nc")
    found = features_of(gs.load(tmp_path / "x.nc")["week"], "x")
    assert dict(zip((c.name for c in found.columns), found.values[0], strict=True)) == {
        "t_min 2024-01-01": 0,
        "t_max 2024-01-01": 6,
        "t_min 2024-01-08": 7,
        "t_max 2024-01-08": 13,
    }
    assert [(c.bin, c.channel) for c in found.columns][1:3] == [(0, "t_max"), (1, "t_min")]
    assert (found.recipe["grain"], found.recipe["stats"]) == ("week", {"t": ["min", "max"]})


def test_categories_are_encoded_as_scikit_learn_does_inside_each_fold(soils):
    table, y = soils
    folds = gs.fold_map(y, 3)
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["soil"]), remainder="passthrough"
    )
    model = make_pipeline(encode, LogisticRegression(tol=1e-9))
    expected = cross_val_predict(
        model, table, y["sp"], cv=PredefinedSplit(folds), method="predict_proba"
    )
    ladder = fit({"site": table}, y, model[-1], folds)
    np.testing.assert_allclose(ladder["prediction"][0, 0], expected[:, 1], atol=1e-6)


def test_the_elastic_net_does_not_square_categories(soils):
    table, y = soils
    by_hand = pd.get_dummies(table["soil"]).assign(z=table["z"], squared=table["z"] ** 2)
    ours = fit({"x": table}, y, gs.elasticnet(s=0.02))
    expected = fit({"x": by_hand}, y, gs.elasticnet(s=0.02, squares=False))
    np.testing.assert_allclose(ours["prediction"], expected["prediction"], atol=1e-4)


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["1,5", "2,5"] * 45, "numbers or dates as text"), ([f"p{i}" for i in range(90)], "too many")],
)
def test_text_that_is_no_category_is_refused(soils, cells, message):
    with pytest.raises(gs.InputError, match=message):
        fit({"x": pd.DataFrame({"a": cells})}, soils[1])


def test_an_arm_without_bins_leaves_the_others_ranked_by_grain():
    study = gs.simulate_study(40, 2, 60)
    x, y = gs.grain_matrix(study["temperature"], grain=["5D", "20D"]), study["presence"]
    ladder = fit({"static": study["probability"].to_pandas(), **x.children}, y)
    assert ladder["n_bins"].values.tolist() == [0, 12, 3]
    assert gs.compare_arms(ladder, margin=5)["coarsest_adequate"] == "20D|m"


def test_units_are_matched_as_text_and_dropped_only_on_request(study):
    x, y, _ = study
    numbered = {"a": x["fine"].set_axis(range(60))[3:], "b": x["coarse"].set_axis(range(60))}
    y = y.set_axis(list(map(str, range(60))))[:50]
    with pytest.raises(gs.InputError, match="10 with readings.*3 with species.*unmatched='drop'"):
        gs.match_units(numbered, y)
    with pytest.warns(gs.GrainstatWarning, match="Units left out"):
        kept, observed = gs.match_units(numbered, y[::-1], unmatched="drop")
    assert list(kept["a"].index) == list(kept["b"].index) == list(map(int, observed.index))
    assert len(observed) == 47
