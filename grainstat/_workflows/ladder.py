"""Cross-validate every arm on one fold map."""

import sys
from collections.abc import Sequence
from functools import partial
from math import ceil
from os import PathLike
from typing import Any

import numpy as np
import xarray as xr

from .._base.errors import InputError
from .._engine import store as stores
from .._engine.arms import Arm, warn_of_filling
from .._engine.lease import lease
from .._engine.plan import Plan, check_size, fit_block
from .._engine.tasks import Job, run
from .._io.storage import absolute_url, open_stored
from .._ladder.checks import warn_of_bad_fits
from .._ladder.schema import DEFAULT_WIDTH, ArmInfo
from .study import Study, make_study


def grain_ladder(
    x: Any,
    y: Any,
    learners: Any,
    folds: Any = None,
    *,
    metrics: Any = ("roc_auc", "tss"),
    interval: str = "variables",
    repeats: int = 1,
    width: str = DEFAULT_WIDTH,
    seed: int = 1,
    store: str | PathLike[str] | None = None,
    block_size: int | None = None,
    verbose: bool = True,
) -> xr.Dataset:
    """Cross-validate every learner at every grain, for every variable, on one fold map.

    Runs on dask's threads, or on the active ``distributed.Client``.

    Parameters
    ----------
    x
        A :func:`grain_matrix` result, or a dict of ready-made features, each a DataArray
        (unit, ...) or a DataFrame indexed by unit.
    y
        A DataFrame indexed by unit, or a DataArray (unit, variable). NaN is not observed.
    learners
        :func:`elasticnet` or a scikit-learn estimator; a list of them; or a dict that names them.
    folds
        A Series or DataArray over unit. By default ``fold_map(y, seed=seed)``.
    metrics
        Names, functions of (y, p), or results of :func:`metric`. The first is the primary one.
    interval
        ``"nested_cv"`` also makes the fits that this interval needs. The others need none.
    repeats, width
        For nested cross-validation: the number of fold maps, and how the width is estimated:
        ``"pooled"`` or ``"bates"`` (55 fits at ten folds), or ``"corrected"`` (175).
    seed
        Seeds inner folds, further fold maps, and estimators whose ``random_state`` is None.
    store
        A zarr path or URL to which workers write. The same call resumes it; new arms are added.
    block_size
        The number of variables in a task and in a stored chunk. By default about a second's work.
    verbose
        Say how many fits there are, and show progress.

    Returns
    -------
    xarray.Dataset
        The ladder: each metric over (arm, variable, fold), with the held-out predictions. Arms are
        labelled ``"grain|learner"``. With `store`, the predictions are read lazily.

    Examples
    --------
    >>> gs.grain_ladder(x, y, gs.elasticnet(), gs.fold_map(y, v=3), verbose=False)["roc_auc"].dims
    ('arm', 'variable', 'fold')
    """
    study, arms = make_study(x, y, learners, folds, metrics, interval, repeats, width, seed)
    size = study.block_size(arms, block_size)
    n_variables = study.y.sizes["variable"]
    n_tasks = len(arms) * ceil(n_variables / size)
    check_size(study.plan, len(arms) * n_variables, n_tasks, stored=store is not None)
    warn_of_filling(arms)
    if store is None:
        ladder = fit_in_memory(study, arms, size, verbose)
    else:
        ladder = _fit_into_store(study, arms, size, absolute_url(store), verbose)
    warn_of_bad_fits(ladder)
    return ladder


def announce(jobs: Sequence[Job], what: str, verbose: bool) -> None:
    if verbose:
        n_fits = sum(job.n_fits for job in jobs)
        print(f"{n_fits:,} fits to make, in {len(jobs):,} tasks: {what}", file=sys.stderr)


def _plan_in_words(study: Study, arms: Sequence[Arm]) -> str:
    return (
        f"{len(arms)} arm(s) x {study.y.sizes['variable']:,} variable(s) x "
        f"{study.plan.fits_per_variable} set(s) of left-out folds"
    )


def fit_in_memory(study: Study, arms: Sequence[Arm], size: int, verbose: bool) -> xr.Dataset:
    plan = study.plan
    results = {n: np.empty(a.shape, a.dtype) for n, a in study.placeholders(len(arms)).items()}

    def receive(arm: int, rows: slice, block: dict[str, np.ndarray]) -> None:
        for name, values in block.items():
            results[name][arm, rows] = values

    jobs = [
        Job(
            fit_block,
            arm,
            plan,
            (y, names),
            len(y) * plan.fits_per_variable,
            partial(receive, a, rows),
        )
        for a, arm in enumerate(arms)
        for rows, y, names in study.blocks(size)
    ]
    announce(jobs, _plan_in_words(study, arms), verbose)
    run(jobs, verbose)
    return study.ladder(
        [arm.info for arm in arms], {a.info.label: a.settings for a in arms}, results
    )


def _fit_into_store(
    study: Study, arms: Sequence[Arm], size: int, url: str, verbose: bool
) -> xr.Dataset:
    plan = study.plan
    names = [metric.name for metric in plan.metrics]
    inputs = stores.fingerprint(study.ladder([], {}, study.placeholders(0)), names)
    entries = {arm.info.label: stores.arm_entry(arm.info, arm.settings) for arm in arms}
    stores.merged_manifest(url, inputs, entries, size)  # refuse before even leaving a claim
    with lease(url):
        manifest = stores.merged_manifest(url, inputs, entries, size)
        order, stored = manifest["order"], manifest["arms"]
        template = study.ladder(
            [ArmInfo(**stored[label]["info"]) for label in order],
            {label: stored[label]["settings"] for label in order},
            study.placeholders(len(order)),
        )
        done = stores.lay_out(url, template, manifest, plan)
        places, jobs = [order.index(arm.info.label) for arm in arms], []
        for a, arm in zip(places, arms, strict=True):
            for b, (rows, y, variables) in enumerate(study.blocks(manifest["block_size"])):
                if not done[a, b]:
                    arguments = y, variables, stores.Block(url, manifest["id"], a, b, rows)
                    n_fits = len(y) * plan.fits_per_variable
                    jobs.append(Job(stores.fit_and_store, arm, plan, arguments, n_fits))
        resumed = f", less {done[places].sum():,} finished task(s)" if done[places].any() else ""
        announce(jobs, _plan_in_words(study, arms) + resumed, verbose)
        run(jobs, verbose)
        if not stores.mark_if_complete(url, template, manifest)[places].all():
            raise InputError(
                f"The workers' results did not reach {url}. A store must be on a file system or "
                "at a URL that every worker shares."
            )
    ladder = open_stored(url).isel(arm=places)
    large = {
        name: ladder[name].chunk({"arm": 1, "variable": _reading_size(manifest, plan)})
        for name in ladder.data_vars
        if str(name).endswith("prediction")
    }
    return ladder.drop_vars(large).load().assign(large)[list(template.data_vars)]


def _reading_size(manifest: dict[str, Any], plan: Plan) -> int:
    """Whole stored chunks, joined up to about 16 MB."""
    size = manifest["block_size"]
    return size * max(1, int(16e6 // (size * plan.bytes_per_variable)))
