"""Lookback windows beside timesift's: python tests/benchmarks/lookback.py [PLOTS]"""

import sys

import numpy as np
import pandas as pd
import timesift as ts
from common import cpu, row, warm_cpu

import grainstat as gs


def main(plots=894):
    """The reference study, with 52 weeks before a visit on a day of its last year."""
    dense = gs.simulate_study(plots, 2, 1096, step="1h")["temperature"]
    table = dense.to_dataframe().reset_index()
    days = pd.to_timedelta(np.random.default_rng(0).integers(731, 1096, plots), "D")
    visits = pd.Series(table["time"].min().normalize() + days, dense["unit"].values)
    at = {"id": visits.index.to_numpy(), "at": visits.to_numpy()}
    theirs, peer = cpu(
        ts.lookback_matrix, table, "unit", "time", "temperature", at, "364 days", bins=52
    )
    row("readings", "timesift, s", "grainstat, s", "ratio", "largest difference")
    for name, data in {"long table": table, "array": dense}.items():
        ours, seconds = warm_cpu(
            gs.lookback_matrix, data, visits, value="temperature", span="52W", bins=52
        )
        gap = np.abs(ours["lookback52"]["value"].values - theirs.values).max()
        row(name, peer, seconds, peer / seconds, gap)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
