"""Real `dask scheduler` and `dask worker` processes on 127.0.0.1."""

import functools
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import cluster_job
import dask
import pytest
import xarray as xr
import zarr
from cluster_job import fits_logged, held, is_held
from distributed import Client, get_task_stream
from helpers import TESTS, MeanDifference, fit, small_study
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_info, threadpool_limits

import grainstat as gs

pytestmark = pytest.mark.filterwarnings("ignore::grainstat.GrainstatWarning")
N_BLOCKS, FITS_PER_BLOCK = 16, 4


def start(*arguments):
    environment = {**os.environ, "PYTHONPATH": f"{TESTS}{os.pathsep}{TESTS.parent}"}
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)], env=environment, stderr=subprocess.DEVNULL
    )


def wait_until(condition):
    deadline = time.time() + 120
    while not condition():
        assert time.time() < deadline
        time.sleep(0.02)


class Cluster:
    def __init__(self, folder):
        self.file, self.folder = folder / "scheduler.json", folder
        self.processes = [
            start(
                "-m",
                "dask",
                "scheduler",
                "--host",
                "127.0.0.1",
                "--port",
                0,
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
                "--scheduler-file",
                self.file,
            )
        ]

    def add_worker(self):
        self.processes.append(
            start(
                "-m",
                "dask",
                "worker",
                "--scheduler-file",
                self.file,
                "--host",
                "127.0.0.1",
                "--nthreads",
                1,
                "--no-nanny",
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
                "--local-directory",
                self.folder,
            )
        )


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.add_worker(), cluster.add_worker()
        # Not as a context manager, which would make it the scheduler of every test here.
        cluster.client = Client(scheduler_file=str(cluster.file), set_as_default=False, timeout=120)
        cluster.client.wait_for_workers(2, timeout=120)
        yield cluster
        cluster.client.close()
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    return cluster_job.run(tmp_path_factory.mktemp("plain"))


def on(cluster, function, *arguments, **options):
    with dask.config.set(scheduler=cluster.client):
        return function(*arguments, **options)


def resume_and_check(cluster, folder, uninterrupted):
    """Only unfinished blocks are fitted, and the result is the uninterrupted one."""

    def is_busy(dask_worker):
        return bool(dask_worker.active_keys or dask_worker.state.ready)

    wait_until(lambda: not any(cluster.client.run(is_busy).values()))
    done = int(zarr.open_group(folder / "run.zarr", mode="r")["block_done"][:].sum())
    before = len(fits_logged(folder))
    assert 0 < done < N_BLOCKS
    with pytest.raises(gs.InputError, match="unfinished"):
        gs.load(folder / "run.zarr")
    resumed = on(cluster, cluster_job.run, folder, store=folder / "run.zarr")
    assert len(fits_logged(folder)) - before == (N_BLOCKS - done) * FITS_PER_BLOCK
    xr.testing.assert_equal(resumed, uninterrupted)


def test_every_scheduler_gives_identical_results(cluster):
    x, y = small_study(n_variables=3)
    arguments = x, y, [gs.elasticnet(), RandomForestClassifier(2)], gs.fold_map(y, 8)
    with dask.config.set(scheduler="sync"):
        expected = fit(*arguments)
    xr.testing.assert_identical(fit(*arguments, block_size=2), expected)
    xr.testing.assert_identical(on(cluster, fit, *arguments, block_size=1), expected)
    selections = gs.select_grain, x, y, MeanDifference(), gs.fold_map(y, 3)
    xr.testing.assert_identical(on(cluster, *selections), selections[0](*selections[1:]))


def test_a_learner_that_raises_for_one_species(cluster, tmp_path, uninterrupted):
    with pytest.warns(gs.GrainstatWarning, match="'sp3'.*too few for me"):
        ladder = on(cluster, cluster_job.run, tmp_path, store=tmp_path / "run.zarr")
    assert ladder["fit_status"].max(["arm", "fold"]).values.tolist() == [0, 0, 0, 3, 0, 0, 0, 0]
    assert len(set(fits_logged(tmp_path))) == 2
    xr.testing.assert_equal(ladder, uninterrupted)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_the_driver_is_stopped_and_rerun(cluster, tmp_path, uninterrupted, how):
    with held(tmp_path):
        driver = start(cluster_job.__file__, cluster.client.scheduler.address, tmp_path)
        try:
            wait_until(lambda: is_held(tmp_path))
            driver.send_signal(how)
            driver.wait(120)
        finally:
            driver.kill()
            driver.wait()
        wait_until(lambda: not any(cluster.client.processing().values()))
    resume_and_check(cluster, tmp_path, uninterrupted)


def test_a_write_that_fails(cluster, tmp_path, uninterrupted):
    def break_writes():
        original = zarr.Array.__setitem__

        def failing(array, where, values):
            zarr.written = getattr(zarr, "written", 0) + 1
            if zarr.written == 16:  # in the middle of a block
                raise OSError("No space left on device")
            original(array, where, values)

        zarr.Array.__setitem__ = failing

    cluster.client.run(break_writes)
    with pytest.raises(OSError, match="No space"):
        on(cluster, cluster_job.run, tmp_path, store=tmp_path / "run.zarr")
    wait_until(lambda: not any(cluster.client.processing().values()))
    cluster.client.run(lambda: setattr(zarr, "written", 100))
    resume_and_check(cluster, tmp_path, uninterrupted)


def test_a_worker_killed_mid_run(cluster, tmp_path, uninterrupted):
    with ThreadPoolExecutor() as pool, held(tmp_path):
        running = pool.submit(on, cluster, cluster_job.run, tmp_path, store=tmp_path / "run.zarr")
        wait_until(lambda: is_held(tmp_path))
        cluster.processes[-1].kill()
        cluster.processes[-1].wait()
    cluster.add_worker()
    xr.testing.assert_equal(running.result(), uninterrupted)
    assert len(fits_logged(tmp_path)) <= (N_BLOCKS + 1) * FITS_PER_BLOCK


def test_the_command_line_fits_on_a_scheduler(cluster, tmp_path):
    study = gs.simulate_study(30, 2, 40)
    study[["temperature"]].to_netcdf(tmp_path / "r.nc")
    study["presence"].to_pandas().to_csv(tmp_path / "y.csv")
    with get_task_stream(cluster.client) as stream:
        driver = start(
            "-m",
            "grainstat",
            "run",
            tmp_path / "r.nc",
            tmp_path / "y.csv",
            "--grain",
            "week",
            "--folds",
            3,
            "--scheduler",
            cluster.client.scheduler.address,
            "--out",
            tmp_path,
        )
        assert driver.wait() == 0
    assert any("fit-" in str(task["key"]) for task in stream.data)
    assert gs.load(tmp_path / "ladder.zarr")["tss"].notnull().all()


def test_a_scheduler_that_only_returns_results(cluster, study, ladder):
    x, y, folds = study
    with dask.config.set(scheduler=functools.partial(cluster.client.get, retries=2)):
        xr.testing.assert_identical(fit(x, y, folds=folds, interval="nested_cv"), ladder)


def test_fitting_inside_tasks_that_hold_every_thread(cluster, study, ladder):
    x, y, folds = study
    cluster.client.wait_for_workers(2, timeout=120)
    futures = [
        cluster.client.submit(
            fit, x, y, None, folds, interval="nested_cv", workers=[worker], pure=False
        )
        for worker in cluster.client.nthreads()
    ]
    for future in futures:
        xr.testing.assert_identical(future.result(timeout=120), ladder)


def test_blas_runs_on_one_thread_inside_a_fit_only():
    def threads():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    inside = set()

    class Watching(MeanDifference):
        def fit(self, x, y):
            inside.update(threads())
            return super().fit(x, y)

    with threadpool_limits(2, "blas"):  # whatever the environment says
        fit(*small_study(n_variables=1), Watching())
        assert inside == {1} and set(threads()) == {2}
