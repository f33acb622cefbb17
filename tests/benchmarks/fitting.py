"""grain_ladder with the default elastic net, against cv.glmnet making the same fits."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import BIRDS, GRAINS, birds, cpu, row, simulated
from scipy.stats import gmean

import grainstat as gs
from grainstat._data.folds import Splits
from grainstat._features.table import features_of


def cv_glmnet(features, y, fold, held):
    """CPU seconds, the penalty and the held-out predictions, tuned on the other folds."""
    train = fold != held
    filled = np.where(np.isnan(features), np.nanmean(features[train], axis=0), features)
    weight = np.where(y == 1, np.clip((1 - y[train]).sum() / y[train].sum(), 1, 50), 1)
    inner = np.where(train, fold + (fold < held), 0)
    with tempfile.NamedTemporaryFile() as file:
        np.column_stack([y, weight, inner, filled, filled**2]).T.tofile(file.name)
        command = ["Rscript", Path(__file__).with_name("cv_glmnet.R"), file.name, str(len(y))]
        printed = subprocess.check_output(command, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"})
    seconds, penalty, *prediction = map(float, printed.split())
    return seconds, penalty, np.array(prediction)


def compare(name, study, n_species, n_folds_each):
    x, y, folds = study
    y = y.loc[:, y.sum() >= 10]
    y = y.iloc[:, np.linspace(0, y.shape[1] - 1, n_species).astype(int)]
    ratios, learner = [], gs.elasticnet()
    cpu(gs.grain_ladder, {"warm": x["season"]}, y.iloc[:, :1], learner, folds, verbose=False)
    for grain in GRAINS:
        arguments = {grain: x[grain]}, y
        ladder, ours = cpu(gs.grain_ladder, *arguments, learner, folds, verbose=False)
        whole_path = gs.elasticnet(early_stop=False)
        _, whole = cpu(
            gs.grain_ladder, arguments[0], y.iloc[:, ::3], whole_path, folds, verbose=False
        )
        features = x[grain]["value"].sel(unit=ladder["unit"]).values[..., 0]
        fold, design = (
            ladder["unit_fold"].values - 1,
            learner.prepare(features_of(pd.DataFrame(features), grain))[1],
        )
        splits, seconds, steps, aucs = Splits(fold, fold, np.eye(10, dtype=bool)), [], [], []
        step = np.log(1e2 if 2 * features.shape[1] > 0.9 * len(fold) else 1e4) / 99
        for v, observed in enumerate(ladder["observed"].values):
            penalties = learner.choose_penalties(design, observed, splits, 1)[0]
            usable = np.flatnonzero(ladder["roc_auc"][0, v].notnull().values & ~np.isnan(penalties))
            for k in np.roll(usable, -v)[:n_folds_each]:
                took, penalty, prediction = cv_glmnet(features, observed, fold, k)
                seconds.append(took)
                steps.append(abs(np.log(penalties[k] / penalty)) / step)
                aucs.append(
                    ladder["roc_auc"].values[0, v, k] - gs.roc_auc(observed[fold == k], prediction)
                )
        per_fit = ours / (10 * n_species), whole / (10 * len(y.columns[::3]))
        ratios.append(np.mean(seconds) / np.array(per_fit))
        within = f"{(np.array(steps) < 1.01).sum()} of {len(steps)}"
        row(name, grain, np.mean(seconds), per_fit[0], *ratios[-1], within, f"{np.mean(aucs):+.4f}")
    row(name, "geometric mean", "", "", *gmean(ratios), "", "")


def main():
    row(
        "data",
        "grain",
        "cv.glmnet, s",
        "grainstat, s",
        "ratio",
        "ratio, whole path",
        "penalty within a step",
        "AUC difference",
    )
    if BIRDS.exists():
        compare("birds", birds(), 12, 2)
    compare("simulated", simulated(), 6, 1)
