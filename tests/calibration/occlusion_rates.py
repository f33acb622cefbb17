"""Whether occlusion finds planted weeks, and clears useless parts. Run it as a script.

Every species follows two of twelve weeks. A covariate of pure noise is useless by construction, and
so is every other week when weeks are independent. Errors are Monte Carlo's, between studies.
"""

import sys

import dask
import numpy as np
import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

import grainstat as gs

N_WEEKS, N_SPECIES, N_NOISE = 12, 3, 4
# The learner, its units and folds, and the correlation between neighbouring weeks.
DESIGNS = {
    "tuned elastic net": (gs.elasticnet(n_inner=3), 200, 5, 0.0),
    "tuned elastic net, correlated weeks": (gs.elasticnet(n_inner=3), 200, 5, 0.7),
    "ridge": (gs.elasticnet(0, s=0.05, squares=False), 200, 10, 0.0),
    "ridge, correlated weeks": (gs.elasticnet(0, s=0.05, squares=False), 200, 10, 0.7),
}


def one_study(learner, n_units, n_folds, correlation, number):
    rng, units = np.random.default_rng(number), [f"u{i:03}" for i in range(n_units)]
    apart = np.abs(np.subtract.outer(range(N_WEEKS), range(N_WEEKS)))
    weeks = rng.multivariate_normal(np.zeros(N_WEEKS), correlation**apart, n_units)
    planted = rng.choice(N_WEEKS, 2, replace=False)
    signal = weeks[:, planted].sum(axis=1, keepdims=True) * rng.choice([-1, 1], N_SPECIES)
    y = pd.DataFrame(signal - 0.5 + rng.logistic(size=signal.shape) > 0, units).astype(int)
    found = gs.occlusion(
        {"week": xr.DataArray(weeks, {"unit": units, "bin": range(N_WEEKS)})},
        y,
        learner,
        gs.fold_map(y, n_folds, seed=number),
        covariates=pd.DataFrame(rng.normal(size=(n_units, N_NOISE)), units).add_prefix("noise"),
        seed=number,
        verbose=False,
    )
    above, below = found["lower"].values > 0, found["upper"].values < 0
    useless = found["kind"].values == "covariate"
    if not correlation:
        useless = ~np.isin(np.arange(len(useless)), planted)
    return {
        "planted weeks rank first": set(found["importance"].values.argsort()[-2:]) == set(planted),
        "planted: above 0": above[planted].mean(),
        "useless: excludes 0": (above | below)[useless].mean(),
        "useless: above 0": above[useless].mean(),
    }


def main(n_studies=200):
    for name, design in DESIGNS.items():
        rates = 100 * pd.DataFrame([one_study(*design, n) for n in range(n_studies)], dtype=float)
        cells = [f"{what} {own.mean():.1f} ± {own.sem():.1f}" for what, own in rates.items()]
        print(name, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1), dask.config.set(scheduler="sync"):
        main(*map(int, sys.argv[1:]))
