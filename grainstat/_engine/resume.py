"""Carry out a plan into a store, fitting only the blocks that it lacks."""

from collections.abc import Callable, Sequence

import xarray as xr

from .._base.errors import InputError
from .._io.storage import open_stored
from .._ladder.schema import ArmInfo
from .._learners.base import Settings
from . import store as stores
from .arms import Arm
from .crossval import CrossValidation
from .jobs import Job, blocks, run
from .lease import lease
from .plan import Plan

# The ladder of these arms, with these settings by label, before anything is fitted.
Template = Callable[[Sequence[ArmInfo], dict[str, Settings]], xr.Dataset]


def run_into_store(
    url: str,
    plan: CrossValidation,
    arms: Sequence[Arm],
    y: xr.DataArray,
    size: int,
    template_of: Template,
    what: str | None,
) -> xr.Dataset:
    """The ladder of `arms`, with its predictions read lazily from the store."""
    inputs = stores.fingerprint(template_of([], {}), [metric.name for metric in plan.metrics])
    entries = {arm.info.label: stores.arm_entry(arm.info, arm.settings) for arm in arms}
    stores.merged_manifest(url, inputs, entries, size)  # refuse before even leaving a claim
    with lease(url):
        manifest = stores.merged_manifest(url, inputs, entries, size)
        order, stored, size = manifest["order"], manifest["arms"], manifest["block_size"]
        template = template_of(
            [ArmInfo(**stored[label]["info"]) for label in order],
            {label: stored[label]["settings"] for label in order},
        )
        done = stores.lay_out(url, template, manifest, plan)
        places, jobs = [order.index(arm.info.label) for arm in arms], []
        for a, arm in zip(places, arms, strict=True):
            destinations = [
                None if done[a, b] else stores.Block(url, manifest["id"], a, b, rows)
                for b, rows in enumerate(blocks(y.sizes["variable"], size))
            ]
            jobs.append(Job(plan, [arm], destinations=destinations))
        if what is not None and done[places].any():
            what += f", less {done[places].sum():,} finished task(s)"
        run(jobs, y, size, what)
        if not stores.mark_if_complete(url, template, manifest)[places].all():
            raise InputError(
                f"The workers' results did not reach {url}. A store must be on a file system or "
                "at a URL that every worker shares."
            )
    ladder = open_stored(url).isel(arm=places)
    large = {
        name: ladder[name].chunk({"arm": 1, "variable": _reading_size(size, plan)})
        for name in ladder.data_vars
        if str(name).endswith("prediction")
    }
    return ladder.drop_vars(large).load().assign(large)[list(template.data_vars)]


def _reading_size(block_size: int, plan: Plan) -> int:
    """Whole stored chunks, joined up to about 16 MB."""
    return block_size * max(1, int(16e6 // (block_size * plan.bytes_per_variable)))
