"""How large a study would decide a comparison."""

import numpy as np
from scipy.special import ndtri

POWER = 0.8


def units_needed(n_units: int, half: np.ndarray, se: np.ndarray, margin: float) -> np.ndarray:
    """For the interval to exclude zero with the chance `POWER`, if the difference is `margin`.

    `half` is its half-width at `n_units`. Errors are taken to fall with the root of the units.
    """
    return n_units * ((half + ndtri(POWER) * se) / margin) ** 2
