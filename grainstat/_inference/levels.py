"""Each arm's own level."""

import pandas as pd
import xarray as xr

from .._base.errors import InputError
from .._kernels.paired import mean_of_defined, standard_error
from .._ladder.design import held_out_share
from .._ladder.schema import CELL
from .._scoring.metrics import MetricLike
from .inputs import scores_of
from .intervals import half_width


def levels(ladder: xr.Dataset, metric: MetricLike | None, level: float = 0.95) -> pd.DataFrame:
    """Each arm's level, with the "folds" interval."""
    scores = scores_of(ladder, metric)
    if set(scores.dims) != set(CELL):
        raise InputError(f"Select one of each dimension other than {CELL} first, with .sel().")
    cells = scores.transpose(*CELL).values
    center = mean_of_defined(mean_of_defined(cells, 2), 1)
    se, df = standard_error(mean_of_defined(cells, 1), True, held_out_share(ladder))
    half = half_width(se, df, 1 - level)
    return pd.DataFrame(
        {"level": center, "lower": center - half, "upper": center + half}, ladder["arm"].values
    )
