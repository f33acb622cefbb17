"""adelie and glum on the files of cv_glmnet.R. Prints each one's name, CPU seconds and predictions.

Run by the Python that PEERS_PYTHON names, as they need not be installed beside grainstat.
"""

import sys
import time
import warnings

import adelie
import glum
import numpy as np
from scipy.special import expit
from sklearn.model_selection import PredefinedSplit
from threadpoolctl import threadpool_limits


def with_adelie(x, y, weight, inner, held, span):
    """It takes no folds, so it deals as many of its own."""
    x, family = np.asfortranarray(x), adelie.glm.binomial(y, weights=weight / weight.sum())
    options = {"alpha": 0.5, "progress_bar": False}
    tuned = adelie.cv_grpnet(x, family, min_ratio=span, n_folds=len(set(inner)), seed=1, **options)
    fit = tuned.fit(x, family, **options)
    return expit(held @ fit.betas[-1].toarray().ravel() + fit.intercepts[-1])


def with_glum(x, y, weight, inner, held, span):
    model = glum.GeneralizedLinearRegressorCV(
        family="binomial", l1_ratio=0.5, min_alpha_ratio=span, cv=PredefinedSplit(inner)
    )
    return model.fit(x, y, sample_weight=weight).predict(held)


def main(n_rows, *files):
    for file in files:
        table = np.fromfile(file).reshape(-1, int(n_rows)).T
        train, x = table[:, 2] > 0, table[:, 3:]
        y, weight, inner = table[train, :3].T.copy()
        x = x - np.average(x[train], 0, weight)
        x /= np.sqrt(np.average(x[train] ** 2, 0, weight))
        span = 1e-2 if x.shape[1] > len(y) else 1e-4
        for name, peer in {"adelie": with_adelie, "glum": with_glum}.items():
            start = time.process_time()
            prediction = peer(x[train], y, weight, inner, x[~train], span)
            print(name, time.process_time() - start, *prediction)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main(*sys.argv[1:])
