"""store=: resuming, extending and refusing."""

import dask
import numpy as np
import pytest
import xarray as xr
import zarr
from helpers import MeanDifference, fit

import grainstat as gs
from grainstat._engine.lease import lease


class Counted(MeanDifference):
    fits, stop_at = [], None

    def fit(self, x, y):
        if len(Counted.fits) == Counted.stop_at:
            raise KeyboardInterrupt
        Counted.fits.append(1)
        return super().fit(x, y)


@pytest.fixture
def run(study, tmp_path):
    Counted.fits, Counted.stop_at = [], None

    def run(x=study[0], y=study[1], learners=None, **options):
        options = {"store": tmp_path / "run.zarr", "block_size": 1, **options}
        return fit(x, y, learners or {"m": Counted()}, **options)

    return run


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("options", [{}, {"interval": "nested_cv", "repeats": 2, "block_size": 3}])
def test_a_store_holds_what_memory_does_and_is_not_fitted_again(run, tmp_path, options):
    in_memory, stored = run(**options, store=None), run(**options)
    assert stored["prediction"].chunks
    xr.testing.assert_identical(stored, in_memory)
    xr.testing.assert_identical(gs.load(tmp_path / "run.zarr"), in_memory)
    Counted.fits.clear()
    xr.testing.assert_identical(run(**options), in_memory)
    assert not Counted.fits


def test_fsspec_urls(run, tmp_path):
    url = f"memory://{tmp_path.name}/run.zarr"
    xr.testing.assert_identical(run(store=url), run(store=None))
    gs.save(gs.load(url), url + "-copy.zarr")
    xr.testing.assert_identical(gs.load(url + "-copy.zarr"), gs.load(url))


def test_ctrl_c_leaves_a_store_that_refuses_to_load_and_resumes(run, tmp_path):
    Counted.stop_at = 3 * 4 + 2
    with dask.config.set(scheduler="sync"), pytest.raises(KeyboardInterrupt):
        run()
    with pytest.raises(gs.InputError, match="unfinished.*resume"):
        gs.load(tmp_path / "run.zarr")
    Counted.fits, Counted.stop_at = [], None
    resumed = run()
    assert len(Counted.fits) == 5 * 4
    xr.testing.assert_identical(resumed, run(store=None))


def test_adding_an_arm_fits_only_that_arm(run, study, tmp_path):
    x = study[0]
    run({"coarse": x["coarse"]})
    Counted.fits.clear()
    both = run(x, block_size=2)
    assert len(Counted.fits) == 4 * 4
    xr.testing.assert_identical(both, run(store=None))
    assert gs.load(tmp_path / "run.zarr")["arm"].values.tolist() == ["coarse|m", "fine|m"]


def test_a_crash_while_adding_an_arm_loses_nothing(run, study, monkeypatch):
    run({"coarse": study[0]["coarse"]})
    with monkeypatch.context() as patch:
        patch.setattr(zarr.Group, "create_array", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run()
    Counted.fits.clear()
    assert run()["roc_auc"].notnull().all() and len(Counted.fits) == 4 * 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, y: {"y": 1 - y}, "observations"),
        (lambda x, y: {"folds": gs.fold_map(y, 4, seed=5)}, "folds"),
        (lambda x, y: {"x": {"fine": x["fine"] + 1e-9}}, r"features of 'fine\|m'"),
        (lambda x, y: {"learners": {"m": gs.elasticnet(s=0.2)}}, r"s \(stored 0.1, now 0.2\)"),
        (lambda x, y: {"seed": 2}, "seed"),
        (lambda x, y: {"metrics": "tss"}, "metrics"),
        (lambda x, y: {"interval": "nested_cv"}, "width"),
    ],
)
def test_other_inputs_are_refused_and_the_store_is_untouched(run, study, tmp_path, change, message):
    learners = {"learners": {"m": gs.elasticnet(s=0.1)}}
    run(**learners)
    before = snapshot(tmp_path)
    with pytest.raises(gs.InputError, match=message):
        run(**{**learners, **change(*study[:2])})
    assert snapshot(tmp_path) == before


def test_a_second_run_and_a_foreign_folder_are_refused(run, tmp_path):
    with lease(str(tmp_path / "run.zarr")), pytest.raises(gs.InputError, match="Another run"):
        run()
    assert np.isfinite(run()["tss"]).all()
    with pytest.raises(gs.InputError, match="not written by store="):
        run(store=tmp_path)
