"""Answers that would be empty or misleading come with a warning, or are refused."""

import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import fit, small_study
from sklearn.linear_model import LogisticRegression, Ridge

import grainstat as gs


def warnings_of(function, *arguments, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        function(*arguments, **options)
    return [str(w.message) for w in caught if w.category is gs.GrainstatWarning]


@pytest.mark.parametrize("family", ["binomial", "gaussian"])
def test_constant_fits_are_counted_once_with_the_remedy(family):
    x, y = small_study(effect=0.5)
    [said] = warnings_of(fit, x, y, gs.elasticnet(family=family))
    assert 's="min"' in said and "--penalty min" in said and " of 16 (" in said


def test_a_study_with_signal_gets_no_warning():
    x, y = small_study(120, effect=3)
    assert warnings_of(fit, {"fine": x["fine"]}, y, gs.elasticnet(s="min")) == []


def test_constant_fits_of_rare_species_name_the_other_remedy():
    x, y = small_study(120, 1, effect=3)
    y["rare"] = np.arange(120) < 2
    [said] = warnings_of(fit, {"fine": x["fine"]}, y, gs.elasticnet(s="min"))
    assert "min_presences=10" in said and "--penalty" not in said


@pytest.mark.parametrize(
    ("sites", "n_folds", "run", "options"),
    [
        (2, 2, gs.grain_ladder, {}),
        (3, 2, gs.grain_ladder, {}),
        (3, 3, gs.grain_ladder, {"interval": "nested_cv"}),
        (3, 3, gs.select_grain, {}),
    ],
)
def test_tuning_on_one_group_is_refused(study, sites, n_folds, run, options):
    x, y, _ = study
    folds = gs.fold_map(y, n_folds, group=pd.Series(np.arange(60) % sites, y.index))
    with pytest.raises(gs.InputError, match="two training groups"):
        run(x, y, gs.elasticnet(), folds, **options)
    run(x, y, gs.elasticnet(s=0.01), folds, **options)


@pytest.mark.parametrize("metric", ["brier", "log_loss"])
def test_probabilities_of_balanced_fits_are_not_judged_without_a_word(study, metric):
    x, y, _ = study
    [said] = warnings_of(fit, x, y, gs.elasticnet(s=0.01), metrics=metric)
    assert metric in said and "balance=False" in said
    assert not warnings_of(fit, x, y, gs.elasticnet(s=0.01, balance=False), metrics=metric)


def test_r2_in_small_folds_names_their_size(study):
    x, y, _ = study
    [said] = warnings_of(fit, x, y, Ridge(), gs.fold_map(y, 12), metrics="r2")
    assert "about 5 units" in said and "rmse" in said
    assert not warnings_of(fit, x, y, Ridge(), gs.fold_map(y, 2), metrics="r2")


def test_both_losses_share_their_warning(study):
    """The command line says each text once."""
    ladder = fit(*study[:2], LogisticRegression(class_weight="balanced"))
    [said] = warnings_of(gs.rescore, ladder, ["brier", "log_loss"])
    assert warnings_of(gs.compare_arms, ladder, metric="brier") == [said]
