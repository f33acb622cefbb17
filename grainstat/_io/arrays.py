"""netCDF and zarr files that other programs wrote."""

from pathlib import Path

import xarray as xr

from .._base.errors import InputError, Option, a_few
from .._base.types import Chunks, PathOrURL
from .storage import UNNAMED, load


def is_array_file(path: PathOrURL) -> bool:
    return Path(path).suffix.lower() in (".nc", ".nc4", ".zarr")


def open_arrays(path: PathOrURL, names: list[str], chunks: Chunks | None) -> xr.Dataset:
    """A netCDF or zarr file from anywhere, with `names` found in any letter case."""
    data = load(path, chunks)
    if isinstance(data, xr.DataArray):
        data = data.to_dataset(name=data.name or UNNAMED)
    if isinstance(data, xr.DataTree):
        data = (data["ladder"] if "ladder" in data.children else data).to_dataset()
    held = [*data.variables, *data.dims]
    spelled = {str(name).casefold(): name for name in held}
    for name in names:
        if name.casefold() not in spelled:
            raise InputError(
                f"{path} has no {name!r}, only {a_few(dict.fromkeys(held), 12)}. Name the right "
                "ones with ",
                Option("unit"),
                ", ",
                Option("time"),
                " and ",
                Option("value"),
                ".",
            )
    return data.rename({spelled[name.casefold()]: name for name in names if name not in held})
