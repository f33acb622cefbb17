"""Run fitting tasks on whichever dask scheduler is active."""

import sys
import uuid
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import dask.base
import dask.threaded
from dask.callbacks import Callback
from dask.task_spec import DataNode, Task, TaskRef
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

from .arms import Arm
from .plan import Plan


class Job(NamedTuple):
    """`function(prepared features, learner, plan, *arguments)`, to be run as one task."""

    function: Callable[..., Any]
    arm: Arm
    plan: Plan
    arguments: tuple[Any, ...]
    n_fits: int
    receive: Callable[[Any], None] | None = None


@lru_cache(maxsize=1)
def _pools_given(n_modules: int) -> ThreadpoolController:
    """Finding the pools is slow, and only an import can bring a new one."""
    return ThreadpoolController()


def _one_thread(user_api: str) -> Any:
    import scipy.linalg  # noqa: F401  (loads the BLAS that the kernels call)

    return _pools_given(len(sys.modules)).select(user_api=user_api).limit(limits=1)


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    # BLAS is limited for a whole process, so a task cannot restore it while others run. In the
    # driver `run` has limited it already and restores it; a worker keeps the limit.
    _one_thread("blas")
    with _one_thread("openmp"):
        return function(*arguments)


def _prepare(learner: Any, features: Any) -> Any:
    return learner.prepare(features)


def build_graph(jobs: Sequence[Job]) -> tuple[dict[Any, Any], list[Any]]:
    """Features, learners and plans enter once each, however many tasks use them."""
    token, graph = uuid.uuid4().hex, dict[Any, Any]()

    def shared(kind: str, value: Any) -> TaskRef:
        key = (f"{kind}-{token}", id(value))
        graph.setdefault(key, DataNode(key, value))
        return TaskRef(key)

    keys = [(f"fit-{token}", i) for i in range(len(jobs))]
    for key, job in zip(keys, jobs, strict=True):
        learner, prepared = shared("learner", job.arm.learner), (f"prepare-{token}", id(job.arm))
        if prepared not in graph:
            graph[prepared] = Task(
                prepared, _prepare, learner, shared("features", job.arm.features)
            )
        inputs = TaskRef(prepared), learner, shared("plan", job.plan)
        graph[key] = Task(key, _call, job.function, *inputs, *job.arguments)
    return graph, keys


def run(jobs: Sequence[Job], verbose: bool) -> None:
    if not jobs:
        return
    graph, keys = build_graph(jobs)
    job_of = dict(zip(keys, jobs, strict=True))
    get: Any = dask.base.get_scheduler() or dask.threaded.get
    total = sum(job.n_fits for job in jobs)
    bar = tqdm(total=total, unit="fit", disable=None if verbose else True, leave=False)
    with bar, _one_thread("blas"):

        def finished(key: Any, result: Any, *_: Any) -> None:
            if job := job_of.get(key):
                bar.update(job.n_fits)
                if job.receive:
                    job.receive(result)
                    result.clear()  # the scheduler keeps the emptied dict, not a second copy

        if hasattr(getattr(get, "__self__", None), "submit"):
            _run_on_cluster(get.__self__, graph, keys, finished)
        else:
            # Passed in, not registered, so that runs in other threads cannot take it away.
            get(graph, keys, callbacks=[*Callback.active, (None, None, None, finished, None)])


def _run_on_cluster(
    client: Any, graph: dict[Any, Any], keys: list[Any], finished: Callable[[Any, Any], None]
) -> None:
    from distributed import as_completed

    # Features travel in the graph on purpose: scattered data dies with the worker that holds it.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        pending = {future.key: future for future in client.get(graph, keys, sync=False)}
    try:
        for future in as_completed(list(pending.values()), loop=client.loop):
            finished(future.key, future.result())
            pending.pop(future.key).release()
    finally:
        if pending and client.status == "running":
            client.cancel(list(pending.values()))
