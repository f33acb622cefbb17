"""Plans as dask tasks.

Results come, and are stored, in blocks of variables. A single learner's fits are made in the
block's own task. A joint learner has a task for each left-out set, from which the blocks take
their rows, so that the size of a block cannot change what it learns.
"""

import sys
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import xarray as xr
from dask.task_spec import DataNode, List, Task, TaskRef
from tqdm.auto import tqdm

from .._learners.base import JointLearner
from .arms import Arm
from .fitting import fit_block, fit_jointly, prepare
from .plan import Plan, Results
from .schedulers import Graph, Key, compute, on_one_thread


class Destination(Protocol):
    """Where the worker itself puts a block's results."""

    def write(self, fit: Callable[[], Results]) -> None: ...


@dataclass(frozen=True)
class Job:
    """A plan, carried out by one arm, or by the one of several that `choice` names for each fit."""

    plan: Plan
    arms: Sequence[Arm]
    choice: np.ndarray | None = None  # (fold map, left-out set)
    # For each block, where it goes, or None if it is there already. Without them it is returned.
    destinations: Sequence[Destination | None] | None = None


def check_splits(plan: Plan, arms: Sequence[Arm]) -> None:
    for splits in plan.splits:
        for arm in arms:
            arm.learner.check(splits)


def blocks(n_variables: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, n_variables, size)]


def _fit_and_write(destination: Destination, *arguments: object) -> None:
    destination.write(lambda: fit_block(*arguments))  # type: ignore[arg-type]


def _as_dict(results: Mapping[Any, TaskRef]) -> Task:
    return Task(None, _zipped, list(results), List(*results.values()))


def _zipped(keys: list[Any], values: list[object]) -> dict[Any, object]:
    return dict(zip(keys, values, strict=True))


class _Builder:
    """Features, learners, plans and observations enter the graph once, however many use them."""

    def __init__(self, y: xr.DataArray, size: int) -> None:
        self.token, self.y = uuid.uuid4().hex, y.values
        names = y["variable"].values
        self.blocks = [(rows, self.y[rows], names[rows]) for rows in blocks(len(names), size)]
        self.tasks: dict[Key, Task | DataNode] = {}
        self.n_fits: dict[Key, int] = {}  # of each task that fits or gives a block

    def shared(self, kind: str, value: object) -> TaskRef:
        key = f"{kind}-{self.token}", id(value)
        if key not in self.tasks:
            self.tasks[key] = DataNode(key, value)
        return TaskRef(key)

    def trainer(self, arm: Arm) -> TaskRef:
        key = f"prepare-{self.token}", id(arm)
        inputs = self.shared("learner", arm.learner), self.shared("features", arm.features)
        self.tasks.setdefault(key, Task(key, prepare, *inputs))
        return TaskRef(key)

    def task(self, kind: str, n_fits: int, *call: object) -> Key:
        key = f"{kind}-{self.token}", len(self.n_fits)
        self.tasks[key], self.n_fits[key] = Task(key, on_one_thread, *call), n_fits
        return key

    def add(self, job: Job) -> list[Key]:
        """The keys of the blocks that the job still needs."""
        if job.destinations is not None and not any(job.destinations):
            return []
        choice, plan = job.choice, self.shared("plan", job.plan)
        if choice is None:
            choice = np.zeros((len(job.plan.splits), len(job.plan.splits[0].left_out)), int)
        trainers, joint, keys = {}, {}, []
        for c in np.unique(choice).tolist():
            trainer = self.trainer(job.arms[c])
            if not isinstance(job.arms[c].learner, JointLearner):
                trainers[c] = trainer
                continue
            for r, f in np.argwhere(choice == c).tolist():
                call = fit_jointly, trainer, plan, self.shared("observed", self.y), r, f
                joint[r, f] = TaskRef(self.task("joint-fit", 1, *call))
        for b, (rows, y, names) in enumerate(self.blocks):
            start = (
                (fit_block,) if job.destinations is None else (_fit_and_write, job.destinations[b])
            )
            if start[-1] is not None:
                inputs = (
                    plan,
                    choice,
                    _as_dict(trainers),
                    _as_dict(joint),
                    rows,
                    self.shared("observed", y),
                )
                n_fits = len(y) * (choice.size - len(joint))
                keys.append(self.task("fit", n_fits, *start, *inputs, names))
        return keys


def run(
    jobs: Sequence[Job], y: xr.DataArray, block_size: int, what: str | None
) -> list[list[Results]]:
    """Each job's results by block, for y (variable, unit). `what` is said, with progress shown."""
    for learner in {id(arm.learner): arm.learner for job in jobs for arm in job.arms}.values():
        if isinstance(learner, JointLearner):
            learner.check_observations(y)
    builder = _Builder(y, block_size)
    keys = [builder.add(job) for job in jobs]
    total, wanted = sum(builder.n_fits.values()), [key for own in keys for key in own]
    if what is not None:
        print(f"{total:,} fits to make, in {len(builder.n_fits):,} tasks: {what}", file=sys.stderr)
    if not wanted:
        return [[] for _ in jobs]
    with tqdm(total=total, unit="fit", disable=True if what is None else None, leave=False) as bar:
        graph = Graph(builder.tasks, wanted)
        results = iter(compute(graph, lambda key: bar.update(builder.n_fits.get(key, 0))))
    return [[next(results) for _ in own] for own in keys]


def run_in_memory(jobs: Sequence[Job], y: xr.DataArray, size: int, what: str | None) -> Results:
    """Results over (job, variable, ...), for jobs whose plans have the same outputs."""
    by_job, lead = run(jobs, y, size, what), (len(jobs), y.sizes["variable"])
    joined = {n: np.zeros((*lead, *shape), t) for n, (shape, t) in jobs[0].plan.outputs().items()}
    for j, by_block in enumerate(by_job):
        for rows, block in zip(blocks(lead[1], size), by_block, strict=True):
            for name, array in joined.items():
                array[j, rows] = block.pop(name)  # so that no result is held twice
    return joined
