"""Figures of the study itself: its readings and its folds."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from .._base.errors import InputError, check_choice
from .style import new_axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_coverage(x: xr.DataTree, grain: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
    """The readings in each unit's bins, as a share of what its fullest bins hold.

    Parameters
    ----------
    x
        From :func:`grain_matrix`. With several channels the emptiest is shown.
    grain
        By default the finest.
    ax
        The matplotlib axes to draw on. By default a new figure's.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If `x` is not from :func:`grain_matrix`, or lacks the grain.

    Examples
    --------
    >>> gs.plot_coverage(x).get_xlabel()
    'week'
    """
    if not isinstance(x, xr.DataTree) or not x.children:
        raise InputError("Pass a result of gs.grain_matrix().")
    grain = grain or max(x.children, key=lambda name: x[name].sizes["bin"])
    check_choice("grain", grain, x.children)
    data = x.children[grain].dataset
    counts = data["n_readings"].transpose("unit", "bin", "channel").values
    share = (counts / np.maximum(counts.max(axis=1, keepdims=True), 1)).min(axis=2)
    order = np.argsort(share.mean(axis=1), kind="stable")
    ax = new_axes(ax)
    image = ax.imshow(
        share[order],
        "cividis_r",
        vmin=0,
        vmax=1,
        aspect="auto",
        interpolation="nearest" if max(share.shape) < 500 else "antialiased",
    )
    ax.figure.colorbar(image, ax=ax, label="share of readings present")
    ticks = np.unique(np.linspace(0, share.shape[1] - 1, 5).astype(int))
    ax.set_xticks(ticks, data["bin"][ticks].dt.strftime("%Y-%m-%d").values, fontsize=9)
    if len(order) <= 25:
        ax.set_yticks(range(len(order)), map(plain, data["unit"].values[order]), fontsize=8)
    ax.set(xlabel=plain(grain), ylabel="units, the emptiest first")
    return ax
