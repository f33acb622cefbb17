"""Cochran's Q on predictions stacked along "arm"."""

import numpy as np
import xarray as xr
from scipy.special import chdtrc

from .._base.align import apply_kernel
from .._base.errors import InputError, warn
from .._base.types import Dims, Response, Threshold
from .._kernels import discordance
from .classes import (
    as_classes,
    as_rows,
    check_labels,
    numeric_labels,
    observed_like,
    threshold_check,
)
from .mcnemar_arms import counted_dims, own_clusters


def cochran_q(
    prediction: xr.DataArray | xr.Dataset,
    observed: Response | None,
    *,
    dim: Dims = "unit",
    threshold: Threshold | str | None = None,
) -> xr.Dataset:
    """Test whether several arms classify the same units equally well.

    Parameters
    ----------
    prediction, observed, dim, threshold
        As in :func:`mcnemar_test`. Rows are taken as independent, and a row that any arm or the
        observations lack is left out.

    Returns
    -------
    xarray.Dataset
        Over the dimensions left: ``statistic``, ``df``, ``p_value``, ``n`` and ``n_missing``.

    Raises
    ------
    InputError
        If there are under two arms, or the observations do not match the predictions.

    See Also
    --------
    mcnemar_test : two arms, with an interval and clusters.

    References
    ----------
    Cochran (1950).

    Examples
    --------
    >>> gs.cochran_q(ladder, None, threshold=0.5)["p_value"].dims
    ('variable',)
    """
    prediction, observed = observed_like(prediction, observed)
    dims, n_arms = counted_dims(dim, prediction), prediction.sizes["arm"]
    if n_arms < 2:
        raise InputError("Cochran's Q needs at least two arms.")
    if (shared := own_clusters(prediction, dims)) is not None:
        warn(
            f"Cochran's Q treats rows that share a {shared.name} as independent, which overstates "
            "the evidence. gs.mcnemar_test() allows for them."
        )
    right = apply_kernel(
        _correctness,
        [(as_classes(prediction, observed, threshold), []), (observed, [])],
        [(np.float32, [])],
        needs_presence=threshold is not None,
    )
    by_row = right.sum("arm", skipna=False).astype(float)
    by_arm = right.where(by_row.notnull()).sum(dims, dtype=float)
    total, n = by_arm.sum("arm"), by_row.count(dims)
    total = total + threshold_check(prediction, threshold)
    spread = n_arms * total - (by_row**2).sum(dims)
    between = (n_arms - 1) * (n_arms * (by_arm**2).sum("arm") - total**2)
    statistic = (between / spread.where(spread > 0, 1.0)).where(n > 0)
    return xr.Dataset(
        {
            "statistic": statistic,
            "df": n_arms - 1,
            "p_value": chdtrc(n_arms - 1, statistic),
            "n": n,
            "n_missing": by_row.isnull().sum(dims),
        }
    )


def _correctness(p: np.ndarray, y: np.ndarray, *, needs_presence: bool) -> np.ndarray:
    (p, y), shape = as_rows(numeric_labels(p, y), 0)
    check_labels(discordance.tally(p.T, p.T, y.T, -1)[0], needs_presence)
    return np.where((p == p) & (y == y), p == y, np.float32("nan")).reshape(shape)
