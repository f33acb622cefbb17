"""Carry out a plan into a store, fitting only the blocks that it lacks."""

from collections.abc import Callable, Sequence

import xarray as xr

from .._base.errors import a_few, warn
from .._base.types import Chunks
from .._io.inventory import Inventory
from .._io.lazy import Source
from .._io.location import Location
from .._io.runs import read_arms
from .._ladder.schema import ArmInfo
from .._learners.base import Settings
from .._scoring.metrics import Metric
from .arms import Arm
from .jobs import Job, blocks, run
from .lease import lease
from .manifest import merged, new_manifest, read_header
from .plan import Plan
from .store import Store, patiently

# The ladder of these arms, with these settings by label, before anything is fitted.
Template = Callable[[Sequence[ArmInfo], dict[str, Settings]], xr.Dataset]


def run_into_store(
    where: Location,
    plan: Plan,
    metrics: Sequence[Metric],
    arms: Sequence[Arm],
    y: xr.DataArray,
    size: int,
    template_of: Template,
    what: str | None,
) -> xr.Dataset:
    """The ladder of `arms`, with its predictions read lazily from the store."""
    given = new_manifest(template_of([], {}), metrics, arms, size)
    with where.reaching():
        merged(where, read_header(where), given)  # refuse before even leaving a claim
    with lease(where) as claim:
        with where.reaching():
            header = read_header(where)
            manifest, replaced = merged(where, header, given)
            order, stored, size = manifest["order"], manifest["arms"], manifest["block_size"]
            template = template_of(
                [ArmInfo(**stored[label]["info"]) for label in order],
                {label: stored[label]["settings"] for label in order},
            )
            if replaced:
                warn(
                    f"{len(replaced)} unfinished arm(s) of {where} had other features or settings, "
                    f"and are fitted anew: {a_few(replaced)}."
                )
            store = Store(claim, template, manifest, header.get("finished", []))
            done = store.lay_out(plan, header, replaced)
        places, jobs = [order.index(label) for label in given["order"]], []
        for a, arm in zip(places, arms, strict=True):
            destinations = [
                None if done[a, b] else store.block(a, b, rows)
                for b, rows in enumerate(blocks(y.sizes["variable"], size))
            ]
            jobs.append(Job(plan, [arm], destinations=destinations))
        if what is not None and done[places].any():
            what += f", less {done[places].sum():,} finished task(s)"
        run(jobs, y, size, what)
        patiently(claim, lambda: store.conclude(places))
        with where.reaching():
            chunks: Chunks = {"arm": 1, "variable": _reading_size(size, plan)}
            source = Source.now(where, is_zarr=True)
            large = [str(name) for name in template.data_vars if str(name).endswith("prediction")]
            ladder = read_arms(source, Inventory(where), manifest, given["order"], chunks, large)
    return ladder[list(template.data_vars)]


def _reading_size(block_size: int, plan: Plan) -> int:
    """Whole stored chunks, joined up to about 16 MB."""
    return block_size * max(1, int(16e6 // (block_size * plan.bytes_per_variable)))
