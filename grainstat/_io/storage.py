"""Save and load results as netCDF or zarr."""

import json
import shutil
import tempfile
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import xarray as xr

from .._base.errors import InputError
from .._base.types import Chunks
from .._ladder.schema import FORMAT_VERSION

# One JSON attribute: the format version, what was saved, and whether the write finished.
STORED = "grainstat_stored"
UNNAMED = "values"
Storable = xr.Dataset | xr.DataArray | xr.DataTree


def absolute_url(path: str | PathLike[str]) -> str:
    """Workers have working folders of their own, so a relative path would split a store."""
    text = fspath(path).removeprefix("file://").rstrip("/")
    return text if "://" in text else str(Path(text).expanduser().resolve())


def stored_header(attrs: Mapping[Any, Any], url: str) -> dict[str, Any]:
    header = json.loads(attrs.get(STORED, "{}"))
    version = max(header.get("version", 0), int(attrs.get("format_version", 0)) if header else 0)
    if version > FORMAT_VERSION:
        raise InputError(
            f"{url} has format version {version}, and this grainstat reads up to "
            f"{FORMAT_VERSION}. Upgrade grainstat."
        )
    return header


def _is_zarr(url: str) -> bool:
    suffix = Path(url).suffix.lower()
    if suffix not in (".nc", ".zarr"):
        raise InputError(f"{url} must end in .nc (netCDF) or .zarr, which chooses the format.")
    return suffix == ".zarr"


def save(obj: Storable, path: str | PathLike[str]) -> None:
    """Write a ladder or any other result to netCDF or zarr.

    A local file is written beside its path and then renamed, so a failed write leaves an earlier
    file whole. At a URL, which must be new, the store is marked complete last.

    Parameters
    ----------
    obj
        A Dataset, DataArray or DataTree.
    path
        Ending in ``.nc`` or ``.zarr``.

    Raises
    ------
    InputError
        If the path has another ending, is a folder of other things, or is a URL that is taken or
        not zarr.

    See Also
    --------
    load : read it back.

    Examples
    --------
    >>> gs.save(ladder, folder / "ladder.nc")
    >>> gs.load(folder / "ladder.nc").identical(ladder)
    True
    """
    url = absolute_url(path)
    is_zarr, (tree, header) = _is_zarr(url), _as_tree(obj)
    tree.attrs[STORED] = json.dumps({**header, "complete": not is_zarr})
    if "://" in url:
        if not is_zarr:
            raise InputError("Only zarr can be written to a URL. End the path in .zarr.")
        _write_zarr(tree, url, header)
        return
    target = Path(url)
    if target.is_dir() and any(target.iterdir()) and not (target / "zarr.json").exists():
        raise InputError(f"{target} is a folder that holds other things. Choose another path.")
    target.parent.mkdir(parents=True, exist_ok=True)
    beside = Path(tempfile.mkdtemp(prefix=f".{target.name}.", dir=target.parent))
    try:
        if is_zarr:
            _write_zarr(tree, str(beside / "new"), header)
        else:
            tree.to_netcdf(beside / "new", engine="h5netcdf")
        if target.is_dir():  # a folder cannot be replaced in one step
            target.rename(beside / "old")
        (beside / "new").replace(target)
    finally:
        if not target.exists() and (beside / "old").exists():
            (beside / "old").rename(target)
        shutil.rmtree(beside)


def _write_zarr(tree: xr.DataTree, url: str, header: dict[str, Any]) -> None:
    import zarr

    encoding = {node.path: _chunks_by_arm(node.dataset) for node in tree.subtree}
    try:
        tree.to_zarr(url, mode="w-", encoding=encoding, consolidated=False, zarr_format=3)
    except FileExistsError:
        raise InputError(f"{url} exists and cannot be replaced safely. Use a new URL.") from None
    zarr.open_group(url, mode="r+").attrs[STORED] = json.dumps({**header, "complete": True})


def _chunks_by_arm(data: xr.Dataset) -> dict[Any, Any]:
    """So that a question about two arms reads no others."""
    encoding = {}
    for name, array in data.data_vars.items():
        if array.dims[:2] == ("arm", "variable") and array.size and not array.chunks:
            rows = min(array.shape[1], max(1, 2**20 // array[0, 0].size))
            encoding[name] = {"chunks": (1, rows, *array.shape[2:])}
    return encoding


def _as_tree(obj: Storable) -> tuple[xr.DataTree, dict[str, Any]]:
    if not isinstance(obj, Storable):
        raise InputError(f"Only xarray objects can be saved, not {type(obj).__name__}.")
    header: dict[str, Any] = {"version": FORMAT_VERSION, "kind": type(obj).__name__}
    if isinstance(obj, xr.DataArray):
        header["name"] = obj.name
        obj = obj.to_dataset(name=UNNAMED)
    nodes = obj.to_dict(relative=True) if isinstance(obj, xr.DataTree) else {".": obj}
    # zarr forgets the order of children and of variables.
    header["order"] = {path: list(node.data_vars) for path, node in nodes.items()}
    return xr.DataTree.from_dict({path: _writable(node) for path, node in nodes.items()}), header


def _writable(data: xr.Dataset) -> xr.Dataset:
    for dim, index in data.indexes.items():
        if index.nlevels > 1:
            raise InputError(f"A stacked dimension cannot be stored. Use .unstack({dim!r}) first.")
    data = _with_plain_text(data)
    # zarr needs chunks of one size, which slicing and joining may have upset.
    even = {
        name: variable.chunk({dim: max(sizes) for dim, sizes in variable.chunksizes.items()})
        for name, variable in data.variables.items()
        if variable.chunks
    }
    return data.assign({n: v.compute() if v.dtype.kind == "O" else v for n, v in even.items()})


def _with_plain_text(data: xr.Dataset) -> xr.Dataset:
    """Object strings and no encoding: a remembered fixed width would cut longer labels short."""
    data = data.drop_encoding()
    text = {n: v.to_base_variable() for n, v in data.variables.items() if v.dtype.kind in "UT"}
    text = {name: variable.astype(object) for name, variable in text.items()}
    coords = {name: text.pop(name) for name in list(text) if name in data.coords}
    return data.assign(text).assign_coords(coords)


def open_stored(url: str) -> xr.Dataset:
    """A store's root as it stands, complete or not, with nothing read yet."""
    return _tidy(xr.open_dataset(url, engine="zarr", consolidated=False), None)


def _tidy(data: xr.Dataset, order: list[str] | None) -> xr.Dataset:
    data = _with_plain_text(data.drop_vars("block_done", errors="ignore"))
    data.attrs = {name: value for name, value in data.attrs.items() if name != STORED}
    # Labels and fold maps shape every question, so they are read now.
    for name in (*data.coords, "nested_fold"):
        if name in data and name not in data.indexes:
            data.variables[name].load(scheduler="synchronous")
    names = [*(order or []), *data.data_vars]
    return xr.Dataset({name: data.variables[name] for name in names}, data.coords, data.attrs)


def load(path: str | PathLike[str], chunks: Chunks | None = None) -> Storable:
    """Read what :func:`save` or ``store=`` wrote.

    Parameters
    ----------
    path
        A netCDF file, or a zarr path or URL.
    chunks
        None reads everything into memory. Otherwise it is read lazily with dask, in chunks such
        as ``{"arm": 1, "variable": 200}``, or ``{}`` for the stored ones.

    Returns
    -------
    xarray.Dataset, xarray.DataArray or xarray.DataTree
        Whichever was saved. An unfinished store is refused.

    Raises
    ------
    InputError
        If the file cannot be read, is unfinished, or has a newer format.

    See Also
    --------
    save : write a result.

    Examples
    --------
    >>> gs.save(ladder, folder / "ladder.zarr")
    >>> gs.load(folder / "ladder.zarr", chunks={"arm": 1})["prediction"].chunks[0]
    (1, 1)
    """
    url = absolute_url(path)
    is_zarr = "://" in url and not url.endswith(".nc") or Path(url).is_dir()
    options: dict[str, Any] = {"engine": "zarr", "consolidated": False} if is_zarr else {}
    if is_zarr:  # an unfinished store may not even open
        _check_complete(_zarr_header(url), url)
    try:
        tree = xr.open_datatree(url, chunks=chunks, **options)
    except (OSError, ValueError, KeyError) as fault:
        raise InputError(
            f"{url} cannot be read as netCDF or zarr ({str(fault)[:90]}). Check the path."
        ) from fault
    try:
        header = stored_header(tree.attrs, url)
        order = header.get("order", {})
        nodes = (tree.load() if chunks is None else tree).to_dict(relative=True)
    finally:
        tree.close()  # lazy arrays reopen their file when they are read
    nodes = {path: _tidy(nodes[path], order.get(path)) for path in (*order, *nodes)}
    if header.get("kind") == "DataArray":
        array = nodes["."][UNNAMED]
        array.name = header["name"]
        return array
    is_tree = header.get("kind") == "DataTree" or len(nodes) > 1
    return xr.DataTree.from_dict(nodes) if is_tree else nodes["."]


def _zarr_header(url: str) -> dict[str, Any]:
    import zarr

    try:
        return stored_header(zarr.open_group(url, mode="r").attrs, url)
    except (OSError, json.JSONDecodeError):
        return {}


def _check_complete(header: dict[str, Any], url: str) -> None:
    if not header.get("complete", True):
        remedy = "Repeat the call that began it, to resume" if "run" in header else "Save it again"
        raise InputError(f"{url} is unfinished: its writing was interrupted or goes on. {remedy}.")
