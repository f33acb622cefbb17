"""Run fitting tasks on whichever dask scheduler is active."""

import sys
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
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


class _BlasLimit:
    """BLAS threads are set for the whole process, so the last task to leave restores them."""

    lock, users = threading.Lock(), 0
    limit: Any = None


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Finding the pools is slow, and only an import can bring a new one."""
    return ThreadpoolController()


@contextmanager
def _one_thread() -> Iterator[None]:
    with _BlasLimit.lock:
        import scipy.linalg  # noqa: F401  (loads the BLAS that the kernels call)

        pools = _thread_pools(len(sys.modules))
        if not _BlasLimit.users:
            _BlasLimit.limit = pools.select(user_api="blas").limit(limits=1)
        _BlasLimit.users += 1
    try:
        with pools.select(user_api="openmp").limit(limits=1):
            yield
    finally:
        with _BlasLimit.lock:
            _BlasLimit.users -= 1
            if not _BlasLimit.users:
                _BlasLimit.limit.restore_original_limits()


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    with _one_thread():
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
    get = dask.base.get_scheduler() or dask.threaded.get
    total = sum(job.n_fits for job in jobs)
    with tqdm(total=total, unit="fit", disable=None if verbose else True, leave=False) as bar:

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
