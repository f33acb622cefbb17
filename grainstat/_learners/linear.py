"""The columns that the elastic net regresses on, and the model that it returns."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .._features.table import Features
from .._kernels import enet
from .base import Model
from .encoding import Indicators

INVERSE_LINKS = {"binomial": expit, "gaussian": np.asarray, "poisson": np.exp}


@dataclass(frozen=True, eq=False)
class Terms:
    """Every plain column, then the squares of the numbers.

    Centring keeps float32 accurate, and scaling by a power of two keeps squares in its range.
    Neither changes the fit, which standardises again on its own training units.
    """

    indicators: Indicators
    median: np.ndarray  # by plain column
    size: np.ndarray

    def apply(self, values: np.ndarray, which: np.ndarray) -> np.ndarray:
        """(term, unit) float32, NaN in gaps."""
        squared, plain = np.divmod(which, len(self.median))
        median, size = self.median[plain, None], self.size[plain, None]
        centred = (self.indicators.apply(values, plain).T - median) / size
        terms = np.where(squared[:, None], centred * (centred + 2 * median / size), centred)
        return np.ascontiguousarray(terms, np.float32)


def make_design(features: Features, squares: bool) -> tuple[Terms, enet.Design]:
    # Plots that share a station or a grid cell have one row of features between them.
    rows: dict[bytes, int] = {}
    row_of_unit = np.array([rows.setdefault(row.tobytes(), len(rows)) for row in features.values])
    distinct = features.values[np.unique(row_of_unit, return_index=True)[1]]
    # A level that a fit's training units lack is constant there, so that fit never uses it.
    indicators = Indicators.of(features.columns, distinct)
    plain = indicators.apply(distinct)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        median = np.nan_to_num(np.nanmedian(plain, axis=0))
    size = 2.0 ** np.frexp(np.nan_to_num(np.abs(plain - median)).max(axis=0))[1]
    terms = Terms(indicators, median, size)
    columns = terms.apply(distinct, np.arange(len(median) + squares * indicators.n_numbers))
    gaps = np.isnan(columns)
    columns[gaps] = 0.0
    return terms, enet.Design(
        columns,
        2 * median / size,
        np.concatenate([[0], gaps.sum(axis=1).cumsum()]).astype(np.uint32),
        np.nonzero(gaps)[1].astype(np.uint32),
        row_of_unit.astype(np.uint32),
    )


@dataclass(frozen=True, eq=False)
class LinearModel(Model):
    family: str
    terms: Terms
    solution: enet.Solution

    def predict(self, values: np.ndarray) -> np.ndarray:
        used, coefficients, scale, centre, spread, _ = self.solution
        mean, inverse_sd, fill = scale[:, :, None]
        terms = self.terms.apply(values, used)
        standardised = np.ones((len(used) + 1, len(values)))
        standardised[1:] = (np.where(np.isnan(terms), fill, terms) - mean) * inverse_sd
        # Summed term by term, not by BLAS, so that equal features give equal predictions.
        linear = (coefficients[:, None] * standardised).sum(axis=0)
        with np.errstate(over="ignore"):
            return INVERSE_LINKS[self.family](centre + spread * linear)[None]
