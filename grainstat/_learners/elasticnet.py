"""The built-in learner: an elastic net whose penalty is tuned inside the training units."""

import warnings
from dataclasses import asdict, dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import expit

from .._base.errors import InputError, check_choice, check_count
from .._base.labels import seed_from
from .._base.status import NOT_CONVERGED, OK, TOO_RARE
from .._kernels import enet
from .._kernels.folding import deal
from .base import Fitted, Learner, Splits, can_learn, training_means

FAMILIES = {"binomial": enet.BINOMIAL, "gaussian": enet.GAUSSIAN, "poisson": enet.POISSON}
PATIENCE = 20
# With fewer outer folds than this, too few would be left to tune the deepest nested fits on.
FEWEST_SHARED_FOLDS = 8


@dataclass(frozen=True)
class ElasticNet(Learner):
    alpha: float
    squares: bool
    s: str | float
    n_inner: int
    balance: bool
    early_stop: bool
    family: str

    name = "elasticnet"

    @property
    def presence(self) -> bool:  # type: ignore[override]
        return self.family == "binomial"

    @property
    def needs_counts(self) -> bool:  # type: ignore[override]
        return self.family == "poisson"

    @property
    def _model(self) -> enet.Model:
        return enet.Model(FAMILIES[self.family], self.alpha, self.balance, enet.MAX_ACTIVE)

    def settings(self) -> dict[str, Any]:
        return {"learner": self.name, **asdict(self)}

    def shares_folds(self, n_folds: int) -> bool:
        return FEWEST_SHARED_FOLDS <= n_folds <= self.n_inner + 1

    def prepare(self, features: np.ndarray) -> enet.Design:
        # Plots that share a station or a grid cell have one row of features between them.
        rows: dict[bytes, int] = {}
        row_of_unit = np.array([rows.setdefault(row.tobytes(), len(rows)) for row in features])
        plain = features[np.unique(row_of_unit, return_index=True)[1]].T
        gaps = np.isnan(plain)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            median = np.nan_to_num(np.nanmedian(plain, axis=1, keepdims=True))
        # Centring keeps float32 accurate, and scaling by a power of two keeps squares in its range.
        centred = np.where(gaps, 0.0, plain - median)
        size = 2.0 ** np.frexp(np.abs(centred).max(axis=1, keepdims=True))[1]
        centred, twice_median = centred / size, 2 * median / size
        if self.squares:
            centred = np.concatenate([centred, centred * (centred + twice_median)])
            gaps = np.concatenate([gaps, gaps])
        return enet.Design(
            np.ascontiguousarray(centred, dtype=np.float32),
            twice_median.ravel(),
            np.concatenate([[0], gaps.sum(axis=1).cumsum()]).astype(np.uint32),
            np.nonzero(gaps)[1].astype(np.uint32),
            row_of_unit.astype(np.uint32),
        )

    def fit(self, prepared: enet.Design, y: np.ndarray, splits: Splits, seed: int) -> Fitted:
        penalty, status = self.choose_penalties(prepared, y, splits, seed)
        prediction, fitted = training_means(y, splits), status != TOO_RARE
        eta, converged = enet.fit_at(
            prepared, self._model, y, splits.fold, splits.left_out[fitted], penalty[fitted]
        )
        link = {"binomial": expit, "gaussian": np.asarray, "poisson": np.exp}[self.family]
        with np.errstate(over="ignore"):
            prediction[fitted] = link(eta)
        status[np.flatnonzero(fitted)[~converged]] = NOT_CONVERGED
        return Fitted(prediction, status)

    def choose_penalties(
        self, design: enet.Design, y: np.ndarray, splits: Splits, seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each fit's penalty and status."""
        if not isinstance(self.s, str):
            status = np.where(can_learn(y, splits, splits.left_out, 1), OK, TOO_RARE)
            return np.full(len(status), self.s), status
        if self.shares_folds(splits.left_out.shape[1]):
            return self._tune(design, y, splits)
        tuned = [
            self._tune(design, y, self._inner_splits(y, splits, left_out, seed))
            for left_out in splits.left_out
        ]
        penalty, status = map(np.concatenate, zip(*tuned, strict=True))
        return penalty, status

    def _inner_splits(
        self, y: np.ndarray, splits: Splits, left_out: np.ndarray, seed: int
    ) -> Splits:
        """One fit on a fold map of its own, in which fold 0 is everything it may not see."""
        training = ~left_out[splits.fold] & ~np.isnan(y)
        groups, group = np.unique(splits.group[training], return_inverse=True)
        n_inner, fold = min(self.n_inner, len(groups)), np.zeros(len(y), np.int64)
        if n_inner:
            fit_seed = seed_from(seed, np.flatnonzero(left_out))
            fold[training] = 1 + deal(y[None, training] > 0, group, n_inner, fit_seed)
        return replace(splits, fold=fold, left_out=np.arange(n_inner + 1)[None] == 0)

    def _tune(
        self, design: enet.Design, y: np.ndarray, splits: Splits
    ) -> tuple[np.ndarray, np.ndarray]:
        """Tune each fit on the folds that it keeps."""
        n_fits, n_folds = splits.left_out.shape
        fit, inner = np.nonzero(~splits.left_out)
        without = splits.left_out[fit] | np.eye(n_folds, dtype=bool)[inner]
        tunable = can_learn(y, splits, splits.left_out, 2)
        tunable[fit[~can_learn(y, splits, without, 2)]] = False
        penalty, status = np.full(n_fits, np.nan), np.full(n_fits, TOO_RARE)
        if not tunable.any():
            return penalty, status
        wanted = tunable[fit]
        paths, path = np.unique(without[wanted], axis=0, return_inverse=True)
        served = np.full(paths.shape, -1)
        served[path.ravel(), inner[wanted]] = (np.cumsum(tunable) - 1)[fit[wanted]]
        penalties, deviance, weight, walked, stalled = enet.inner_deviance(
            design,
            self._model,
            y,
            splits.fold,
            splits.left_out[tunable],
            paths,
            served,
            PATIENCE if self.early_stop else enet.N_PENALTIES,
        )
        chosen = _choose(deviance, weight, walked, one_se=self.s == "1se")
        penalty[tunable] = penalties[np.arange(len(chosen)), chosen]
        status[tunable] = np.where(stalled < walked, NOT_CONVERGED, OK)
        return penalty, status


def _choose(
    deviance: np.ndarray, weight: np.ndarray, walked: np.ndarray, one_se: bool
) -> np.ndarray:
    """The index of each fit's penalty, from its (fold, penalty) deviances."""
    fits, total = np.arange(len(deviance)), weight.sum(axis=1, keepdims=True)
    mean = deviance.sum(axis=1) / total
    mean[np.arange(enet.N_PENALTIES) >= walked[:, None]] = np.inf
    best = mean.argmin(axis=1)
    if not one_se:
        return best
    lowest = mean[fits, best][:, None]
    by_fold = deviance[fits, :, best] / np.where(weight > 0, weight, 1)
    variance = (weight * (by_fold - lowest) ** 2 / total).sum(axis=1)
    se = np.sqrt(variance / ((weight > 0).sum(axis=1) - 1))
    return (mean <= lowest + se[:, None]).argmax(axis=1)


def elasticnet(
    alpha: float = 0.5,
    *,
    squares: bool = True,
    s: str | float = "1se",
    n_inner: int = 10,
    balance: bool = True,
    early_stop: bool = True,
    family: str = "binomial",
) -> Learner:
    """A penalised regression for each variable, with glmnet's objective.

    Parameters
    ----------
    alpha
        The lasso's share of the penalty: 1 is the lasso and 0 is ridge regression.
    squares
        Add the square of every column, so that a response can have an optimum.
    s
        ``"min"`` takes the penalty with the lowest inner deviance and ``"1se"`` the largest
        within one standard error of it. A positive number is a fixed penalty, on glmnet's scale.
    n_inner
        The most inner folds to tune on. With 8 to ``n_inner + 1`` outer folds, those that a fit
        keeps are its inner folds. Otherwise each fit deals its own, with groups whole.
    balance
        Weigh a presence by absences / presences, held within 1 to 50. Binomial family only.
    early_stop
        Stop 20 penalties past the lowest inner deviance, in place of walking all 100.
    family
        ``"binomial"`` for presence, ``"gaussian"`` for cover and ``"poisson"`` for counts.

    Returns
    -------
    learner
        To hand to :func:`grain_ladder` or :func:`select_grain`.

    Examples
    --------
    >>> gs.elasticnet(alpha=1, s="min").alpha
    1.0
    """
    if not isinstance(alpha, Real) or not 0 <= float(alpha) <= 1:
        raise InputError(f"alpha must lie between 0 (ridge) and 1 (lasso), not {alpha!r}.")
    if s not in ("min", "1se") and not (isinstance(s, Real) and 0 < float(s) < np.inf):
        raise InputError(f"s must be 'min', '1se' or a positive penalty, not {s!r}.")
    check_count("n_inner", n_inner, 2)
    check_choice("family", family, FAMILIES)
    return ElasticNet(
        float(alpha),
        bool(squares),
        s if isinstance(s, str) else float(s),
        int(n_inner),
        bool(balance),
        bool(early_stop),
        family,
    )
