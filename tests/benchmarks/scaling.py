"""Wall time and memory on a cluster of processes on 127.0.0.1."""

import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context

import dask
import dask.array as da
import numpy as np
import pandas as pd
import psutil
import xarray as xr
from common import reference_study, row, simulated
from distributed import Client

import grainstat as gs


@contextmanager
def cluster(workers, **options):
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        Client(n_workers=workers, **settings, **options) as client,
        tempfile.TemporaryDirectory() as folder,
    ):
        yield client, folder


def wall(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def fit(x, y, folds, **options):
    return gs.grain_ladder(x, y, gs.elasticnet(), folds, verbose=False, **options)


def two_workers():
    x, y, folds = simulated()
    x, runs = {g: x[g] for g in ("week", "month")}, []
    for workers in (1, 2):
        with cluster(workers):
            fit({"month": x["month"]}, y.iloc[:, :8], folds, block_size=1)  # loads the kernels
            runs.append(wall(fit, x, y, folds))
    xr.testing.assert_identical(runs[0][0], runs[1][0])
    row("one worker, then two (s)", runs[0][1], runs[1][1], runs[0][1] / runs[1][1])


def stored_run(n_species):
    """Seconds and the driver's peak memory in MB. Runs in a process of its own."""
    study = gs.simulate_study(894, 1000, 365, step="1D", true_grain="month")
    x, y = (
        gs.grain_matrix(study["temperature"], grain="season"),
        study["presence"][:, :n_species].copy(),
    )
    folds, peak, stop = gs.fold_map(y[:, :100]), [0], threading.Event()
    del study

    def watch():
        while not stop.wait(0.05):
            peak.append(psutil.Process().memory_info().rss / 1e6)

    with cluster(2) as (_, folder):
        fit(x, y[:, :8], folds, block_size=1)
        threading.Thread(target=watch, daemon=True).start()
        seconds = wall(fit, x, y, folds, interval="nested_cv", store=f"{folder}/run.zarr")[1]
        stop.set()
    return seconds, max(peak)


def ten_times_the_species():
    runs = []
    for n_species in (100, 1000):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            runs.append(pool.submit(stored_run, n_species).result())
    for name, (few, many) in zip(
        ("time (s)", "driver's peak memory (MB)"), np.transpose(runs), strict=True
    ):
        row(f"100 species, then 1,000: {name}", few, many, many / few)


def write(data, path):
    data.to_zarr(path, consolidated=False, encoding={name: {"compressors": None} for name in data})
    return xr.open_zarr(path, consolidated=False)


def larger_than_memory():
    rng = da.random.default_rng(0)
    with cluster(2, memory_limit="1GB") as (client, folder):
        workers = set(client.nthreads())
        coords = {
            "unit": np.arange(11_400),
            "time": pd.date_range("2010", periods=87_720, freq="h"),
        }
        record = xr.DataArray(rng.random((11_400, 87_720), chunks=(600, 8_772)), coords)
        record = write(record.to_dataset(name="t"), f"{folder}/record.zarr")["t"]
        x, seconds = wall(
            lambda: gs.grain_matrix(record, grain=["week", "month", "year"]).compute()
        )
        np.testing.assert_allclose(
            x["year"]["value"][7, :, 0], record[7].compute().resample(time="YS").mean()
        )
        row(f"bin a {record.nbytes / 1e9:.1f} GB zarr record (s)", seconds)

        coords = {
            "arm": [f"arm{i}" for i in range(20)],
            "variable": np.arange(5000),
            "unit": np.arange(5000),
        }
        made = xr.DataArray(rng.random((20, 5000, 5000), chunks=(1, 250, 5000)), coords)
        y = xr.DataArray(
            np.random.default_rng(0).random((5000, 5000)) < 0.3,
            {d: coords[d] for d in ("variable", "unit")},
        )
        with dask.config.set(scheduler="threads"):  # making the ladder is not what is measured
            ladder = gs.score_predictions(made, y, pd.Series(np.arange(5000) % 10), metrics="brier")
            gs.save(ladder, f"{folder}/ladder.zarr")
        lazy = gs.load(f"{folder}/ladder.zarr", chunks={"arm": 1, "variable": 250})
        result, seconds = wall(lambda: gs.compare_arms(gs.rescore(lazy, "roc_auc")).compute())
        assert abs(result["score"] - 0.5).max() < 0.002
        row(
            f"rescore {lazy['prediction'].nbytes / 1e9:.0f} GB of predictions and compare all "
            "pairs (s)",
            seconds,
        )
        pairs = coords["arm"][1:], ["arm0"] * 19
        tests, seconds = wall(lambda: gs.mcnemar_test(lazy, None, *pairs, threshold=0.5).compute())
        assert 0.03 < (tests["p_value"] < 0.05).mean() < 0.06
        row("McNemar of 19 arms against one, for each species (s)", seconds)
        row("workers restarted for lack of memory", len(workers - set(client.nthreads())))


def reference(width="pooled"):
    def whole_job():
        x = gs.grain_matrix(study["temperature"], grain=["week", "month"])
        ladder = fit(x, study["presence"], None, interval="nested_cv", width=width)
        return ladder, gs.paired_contrast(
            ladder, "week|elasticnet", "month|elasticnet", "nested_cv"
        )

    study = reference_study()
    (ladder, contrast), seconds = wall(whole_job)
    row(
        f"reference study, nested, width {width} (s)",
        seconds,
        f"worst status {ladder['nested_status'].max().item()}",
    )
    print(contrast.to_dataframe().iloc[0][["difference", "lower", "upper"]].to_dict())


def main():
    two_workers()
    ten_times_the_species()
    larger_than_memory()
