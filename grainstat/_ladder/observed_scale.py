"""Learn from a ladder's held-out predictions how to put an arm on the observed scale."""

import numpy as np
import xarray as xr

from .._base.labels import natural_codes
from .._base.status import TOO_RARE
from .._learners import kind_of
from .._scoring.calibration import (
    Calibration,
    has_both_classes,
    log_odds,
    recalibrate,
    shift_to_prevalence,
)
from .._scoring.cells import class_counts
from .schema import settings_of


def calibrate_arm(
    ladder: xr.Dataset, arm: str, on_training: np.ndarray | None = None
) -> tuple[Calibration, np.ndarray]:
    """The map for that arm's fit on all units, and its held-out probabilities under that map.

    `on_training` (variable, unit) is what that fit predicts. It serves only for a variable whose
    held-out predictions can teach no map: its mean is then brought to the prevalence.
    """
    one = ladder.sel(arm=arm)
    y, p = (one[name].transpose("variable", "unit").values for name in ("observed", "prediction"))
    fold = natural_codes(ladder["unit_fold"])[0]
    settings = settings_of(ladder).get("arms", {}).get(arm, {}).get("learner", {})
    probability = not ((p < 0) | (p > 1)).any()

    def added(present: np.ndarray, absent: np.ndarray) -> np.ndarray:
        """To the log odds, by a fit with these counts that weighs its presences."""
        weight = kind_of(settings).presence_weight(
            settings, np.maximum(present, 1), np.maximum(absent, 1)
        )
        return np.log(weight) * probability

    present, absent = class_counts(y, fold)
    totals = present.sum(axis=1, keepdims=True), absent.sum(axis=1, keepdims=True)
    z = log_odds(p, probability) - added(totals[0] - present, totals[1] - absent)[:, fold]
    # These predict the training prevalence, which is on the observed scale already.
    unfitted = (one["fit_status"].transpose("variable", "fold").values == TOO_RARE)[:, fold]
    telling = np.where(unfitted, np.nan, z)
    intercept, slope = recalibrate(y, telling)
    final, untaught = intercept - slope * added(*totals)[:, 0], ~has_both_classes(y, telling)
    intercept[untaught] = shift_to_prevalence(y[untaught], telling[untaught])
    if on_training is not None:
        own = log_odds(on_training[untaught], probability)
        final[untaught] = shift_to_prevalence(y[untaught], own)
    held_out = np.where(unfitted, p, Calibration(intercept, slope, False).apply(z))
    return Calibration(final, slope, probability), held_out
