"""A ladder that workers write straight to zarr, block by block, and that can be resumed.

One task owns each chunk. A block's mark in `block_done` is written after its results, and the
store's `complete` flag after all the marks.
"""

import json
import uuid
from collections.abc import Callable
from dataclasses import asdict, dataclass
from math import ceil
from typing import Any

import numpy as np
import xarray as xr

from .._base.errors import InputError
from .._base.labels import digest
from .._io.storage import STORED, stored_header
from .._ladder.schema import ArmInfo, settings_of
from .lease import FOLDER
from .plan import Plan, Results


def fingerprint(ladder: xr.Dataset, metrics: list[str]) -> dict[str, Any]:
    """What must be the same for two runs to share a store, under the words used to report it."""
    settings = settings_of(ladder)
    return {
        "units": digest(ladder["unit"].values),
        "variables": digest(ladder["variable"].values),
        "observations": digest(ladder["observed"].values),
        "folds": digest(ladder["unit_fold"].values),
        "groups": digest(ladder["group"].values),
        "metrics": [[name, *ladder[name].attrs.values()] for name in metrics],
        "fold maps of the repeats": digest(ladder["nested_fold"].values[1:])
        if "nested_fold" in ladder
        else digest(np.empty((0, ladder.sizes["unit"]))),
        **{name: settings.get(name) for name in ("seed", "width", "repeats", "response")},
    }


def read_manifest(url: str) -> dict[str, Any] | None:
    """What the store at `url` was made from, or None if there is nothing there yet."""
    import fsspec
    import zarr

    fs, root = fsspec.url_to_fs(url)
    fs.invalidate_cache()
    names = {p.rpartition("/")[2] for p in fs.ls(root, detail=False)} if fs.exists(root) else set()
    if not {name for name in names if name != FOLDER and not name.endswith(".partial")}:
        return None
    attrs: Any = zarr.open_group(url, mode="r").attrs if "zarr.json" in names else {}
    manifest = stored_header(attrs, url).get("run")
    if manifest is None:
        raise InputError(
            f"{url} holds something that was not written by store=, and is left untouched. "
            "Choose a new path."
        )
    return manifest


def merged_manifest(
    url: str, inputs: dict[str, Any], arms: dict[str, dict[str, Any]], block_size: int
) -> dict[str, Any]:
    """The stored manifest with any new arms after its own. Refuses a store that differs."""
    inputs, arms = json.loads(json.dumps([inputs, arms]))
    stored = read_manifest(url)
    if stored is None:
        return {
            "id": uuid.uuid4().hex,
            "inputs": inputs,
            "arms": arms,
            "block_size": block_size,
            "order": list(arms),
        }
    faults = _differences(stored["inputs"], inputs)
    for label in arms.keys() & stored["arms"].keys():
        old, new = stored["arms"][label]["settings"], arms[label]["settings"]
        if old["features"] != new["features"]:
            faults.append(f"the features of {label!r}")
        faults += [f"{label!r}'s {fault}" for fault in _differences(old["learner"], new["learner"])]
    if faults:
        raise InputError(
            f"{url} was made from other inputs or settings, and is left untouched. What differs: "
            f"{'; '.join(faults)}. Use a new path, or delete it to start again."
        )
    order = list(dict.fromkeys([*stored["order"], *arms]))
    return {**stored, "arms": {**arms, **stored["arms"]}, "order": order}


def _differences(stored: dict[str, Any], given: dict[str, Any]) -> list[str]:
    faults = []
    for name in dict.fromkeys([*stored, *given]):
        old, new = stored.get(name), given.get(name)
        if old != new:
            is_digest = isinstance(old, str) and len(old) == 32
            faults.append(name if is_digest else f"{name} (stored {old!r}, now {new!r})")
    return faults


def arm_entry(info: ArmInfo, settings: dict[str, Any]) -> dict[str, Any]:
    return {"info": asdict(info), "settings": settings}


def lay_out(url: str, template: xr.Dataset, manifest: dict[str, Any], plan: Plan) -> np.ndarray:
    """Create or extend the store's arrays; safe to repeat. Returns `block_done`."""
    import zarr

    def header(complete: bool, arms_laid_out: int) -> dict[str, Any]:
        return _attrs(template, manifest, complete, arms_laid_out)

    n_arms, size = template.sizes["arm"], manifest["block_size"]
    if read_manifest(url) is None:
        zarr.create_group(url, attributes=header(False, 0))
    root = zarr.open_group(url, mode="r+")
    if stored_header(root.attrs, url)["arms_laid_out"] < n_arms:
        root.attrs.put(header(False, 0))
        done = np.broadcast_to(np.int8(0), (n_arms, ceil(template.sizes["variable"] / size)))
        variables = {**template.variables, "block_done": xr.Variable(("arm", "block"), done)}
        for name, variable in variables.items():
            by_task = name in plan.outputs() or name == "block_done"
            if by_task and str(name) in root:
                _array(root, str(name)).resize(variable.shape)
            else:
                _create(root, str(name), variable, size, by_task)
        root.attrs.put(header(False, n_arms))
    return np.asarray(_array(root, "block_done")[:], bool)


def _array(root: Any, name: str) -> Any:
    return root[name]


def _attrs(
    template: xr.Dataset, manifest: dict[str, Any], complete: bool, arms_laid_out: int
) -> dict[str, Any]:
    header = {
        "version": template.attrs["format_version"],
        "kind": "Dataset",
        "complete": complete,
        "arms_laid_out": arms_laid_out,
        "run": manifest,
    }
    extra = " ".join(str(name) for name in template.coords if name not in template.dims)
    return {**template.attrs, "coordinates": extra, STORED: json.dumps(header)}


def _create(root: Any, name: str, variable: xr.Variable, block_size: int, by_task: bool) -> None:
    kind = variable.dtype.kind
    steps = {"arm": 1, "variable": block_size, "block": 1} if by_task else {}
    if name == "observed":
        steps = {"variable": block_size}
    array = root.create_array(
        name,
        shape=variable.shape,
        dtype=str if kind in "OU" else variable.dtype,
        chunks=tuple(steps.get(str(dim), n) for dim, n in variable.sizes.items()),
        fill_value={"f": np.nan, "i": 0}.get(kind, ""),
        dimension_names=variable.dims,
        attributes={k: np.asarray(v).tolist() for k, v in variable.attrs.items()},
        overwrite=True,
    )
    if not by_task:
        array[...] = variable.values


def mark_if_complete(url: str, template: xr.Dataset, manifest: dict[str, Any]) -> np.ndarray:
    """Returns which arms are finished."""
    import zarr

    root = zarr.open_group(url, mode="r+")
    finished = _array(root, "block_done")[:].all(axis=1)
    if finished.all() and not stored_header(root.attrs, url)["complete"]:
        root.attrs.put(_attrs(template, manifest, True, len(finished)))
    return finished


@dataclass(frozen=True)
class Block:
    url: str
    store_id: str
    arm: int
    index: int
    variables: slice

    def open(self) -> Any:
        import zarr

        root = zarr.open_group(self.url, mode="r+")
        if stored_header(root.attrs, self.url).get("run", {}).get("id") != self.store_id:
            raise InputError(f"{self.url} was replaced during this run. Run it again.")
        return root

    def write(self, fit: Callable[[], Results]) -> None:
        # A cluster reruns a finished task whose worker has died.
        if self.open()["block_done"][self.arm, self.index]:
            return
        results, root = fit(), self.open()
        for name, values in results.items():
            root[name][self.arm, self.variables] = values
        root["block_done"][self.arm, self.index] = 1
