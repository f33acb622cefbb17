"""Choose an arm inside each training set, so that the choice itself is cross-validated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import xarray as xr

from .._base.errors import InputError, check_choice, check_count, warn
from .._base.labels import seed_from
from .._base.status import FAILED
from .._engine.arms import Arm, warn_of_filling
from .._engine.plan import Plan, check_size, fit_block
from .._engine.tasks import Job, run
from .._inference.contrast import paired_contrast
from .._kernels import slots
from .._kernels.folding import deal
from .._kernels.paired import TOLERANCE, mean_of_defined, standard_error
from .._ladder.checks import like, need_predictions, warn_of_bad_fits
from .._ladder.reuse import combine_ladders
from .._ladder.schema import DEFAULT_WIDTH, NESTED, ArmInfo, arm_coords
from .._learners.base import Fitted, Learner, Splits
from .ladder import announce, fit_in_memory
from .study import Study, make_study

RULES = ("argmax", "coarsest_adequate")
SELECTED = "selected"


def select_grain(
    x: Any,
    y: Any,
    learners: Any,
    folds: Any = None,
    *,
    n_inner: int = 5,
    choose: str = "argmax",
    compare: xr.Dataset | None = None,
    metrics: Any = ("roc_auc", "tss"),
    interval: str = "folds",
    repeats: int = 1,
    width: str = DEFAULT_WIDTH,
    seed: int = 1,
    block_size: int | None = None,
    verbose: bool = True,
) -> xr.DataTree:
    """Cross-validate the procedure "choose the best arm, then fit it".

    Inside each outer training set every arm is cross-validated on inner folds. One is chosen for
    all variables, refitted on the whole training set, and predicts the outer fold once.

    Parameters
    ----------
    x, y, learners, folds, metrics, repeats, width, seed, block_size, verbose
        As in :func:`grain_ladder`. The choice is made on the first metric.
    n_inner
        The number of inner folds, or of groups if there are fewer.
    choose
        ``"argmax"`` takes the best level, the first declared on a tie. ``"coarsest_adequate"``
        takes the fewest bins within one standard error of the best.
    compare
        A ladder on the same units, observations and folds, to contrast the selection with.
    interval
        The interval of that contrast. ``"nested_cv"`` repeats the selection in every nested fit.

    Returns
    -------
    xarray.DataTree
        ``ladder`` has the one arm ``"selected"``. ``selection`` has what each fold ``chosen``, and
        each candidate's ``inner_score`` and ``inner_se``. With `compare` there is ``contrast``.

    Examples
    --------
    >>> result = gs.select_grain(x, y, gs.elasticnet(s=0.05), gs.fold_map(y, v=3), verbose=False)
    >>> result["selection"]["chosen"].dims
    ('fold',)
    """
    check_choice("choose", choose, RULES)
    check_count("n_inner", n_inner, 2)
    study, arms = make_study(x, y, learners, folds, metrics, interval, repeats, width, seed)
    if compare is not None:
        _check_comparable(compare, study)
    size, n_variables = study.block_size(arms, block_size), study.y.sizes["variable"]
    n_tasks = study.plan.fits_per_variable * len(arms) * ceil(n_variables / size)
    check_size(study.plan, n_variables, n_tasks, stored=False)
    warn_of_filling(arms)

    level, se = _inner_levels(study, arms, n_inner, size, verbose)
    sign = 1 if study.plan.metrics[0].greater_is_better else -1
    chosen = _choose(sign * level, se, arms, choose)
    described = {"choose": choose, "n_inner": n_inner}
    described["candidates"] = {arm.info.label: arm.settings for arm in arms}
    learner = _Chosen([arm.learner for arm in arms], chosen)
    arm = Arm(ArmInfo(SELECTED, "", SELECTED), [a.features for a in arms], learner, described)
    ladder = fit_in_memory(study, [arm], size, verbose)
    warn_of_bad_fits(ladder)

    outer = slots.distinct_fits(study.plan.n_folds, study.plan.depth)[1][:, 0]
    candidates = xr.Dataset(coords=arm_coords([a.info for a in arms])).rename(arm="candidate")
    selection = candidates.assign(
        chosen=("fold", candidates["candidate"].values[chosen[0, outer]]),
        inner_score=(("fold", "candidate"), level[0, outer]),
        inner_se=(("fold", "candidate"), se[0, outer]),
    ).assign_coords(fold=ladder["fold"])
    nodes = {"ladder": ladder, "selection": selection.assign_attrs(choose=choose, n_inner=n_inner)}
    if compare is not None:
        both = _joined(ladder, compare)
        others = list(both["arm"].values[1:])
        nodes["contrast"] = paired_contrast(
            both, [SELECTED] * len(others), others, interval
        ).compute()
    return xr.DataTree.from_dict(nodes)


def _joined(ladder: xr.Dataset, compare: xr.Dataset) -> xr.Dataset:
    if "nested_fold" not in ladder:
        compare = compare.drop_vars([*NESTED, "repeat"], errors="ignore")
    return combine_ladders([ladder, compare])


def _check_comparable(compare: xr.Dataset, study: Study) -> None:
    """Before fitting, not after."""
    empty = study.ladder([], {}, study.placeholders(0))
    compare = like(need_predictions(compare, "compare="), empty)
    if study.plan.depth > 1 and not (
        compare.sizes.get("slot") == empty.sizes["slot"]
        and np.array_equal(compare["nested_fold"], empty["nested_fold"])
    ):
        raise InputError(
            "For interval='nested_cv', fit the compare= ladder with interval='nested_cv' and the "
            "same repeats, width and seed."
        )
    _joined(empty, compare.isel(arm=slice(0, 0)))
    if SELECTED in compare["arm"].values:
        raise InputError(f"The compare= ladder already has an arm {SELECTED!r}. Rename it.")


def _inner_scores(
    prepared: Any, learner: Learner, plan: Plan, y: np.ndarray, names: np.ndarray, held: np.ndarray
) -> dict[str, np.ndarray]:
    """The outer folds take part as units that were never observed."""
    block = fit_block(prepared, learner, plan, np.where(held, np.nan, y), names)
    return {"scores": block[plan.metrics[0].name], "failed": block["fit_status"] == FAILED}


def _inner_levels(
    study: Study, arms: Sequence[Arm], n_inner: int, size: int, verbose: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's inner level and its standard error, as (repeat, outer fit, candidate)."""
    plan, all_splits, jobs = study.plan, study.plan.splits(), []
    shape = len(all_splits), len(all_splits[0].left_out), len(arms)
    scores = np.full((*shape, study.y.sizes["variable"], n_inner), np.nan)
    failed = set()

    def receive(at: tuple[int, int, int], rows: slice, block: dict[str, np.ndarray]) -> None:
        scores[*at, rows, : block["scores"].shape[1]] = block["scores"]
        if block["failed"].any():
            failed.add(arms[at[2]].info.label)

    for r, f in np.ndindex(shape[:2]):
        left_out = all_splits[r].left_out[f]
        held = left_out[all_splits[r].fold]
        groups, group = np.unique(plan.group[~held], return_inverse=True)
        if len(groups) < 2:
            raise InputError(
                "A training set holds one group, which cannot be split. Use more folds."
            )
        fold, seed = (
            np.zeros(len(held), np.int64),
            seed_from(plan.seed, r, np.flatnonzero(left_out)),
        )
        fold[~held] = deal(study.y.values[:, ~held] > 0, group, min(n_inner, len(groups)), seed)
        inner = replace(plan, fold_maps=fold[None], depth=1, metrics=plan.metrics[:1], seed=seed)
        jobs += [
            Job(
                _inner_scores,
                arm,
                inner,
                (y, names, held),
                len(y) * inner.n_folds,
                partial(receive, (r, f, c), rows),
            )
            for c, arm in enumerate(arms)
            for rows, y, names in study.blocks(size)
        ]
    announce(
        jobs, f"inner folds of {len(arms)} candidate(s), before the chosen are refitted", verbose
    )
    run(jobs, verbose)
    if failed:
        warn(
            f"Inner fits failed for {sorted(failed)}. Candidates are compared on the cells all "
            "scored."
        )
    # A candidate must not gain by failing on the hard cells; one that scored nothing drops out.
    unscored = np.isnan(scores)
    lost = (unscored & ~unscored.all(axis=(-2, -1), keepdims=True)).any(axis=2, keepdims=True)
    scores = np.where(lost, np.nan, scores)
    level = mean_of_defined(mean_of_defined(scores, -1), -1)
    if np.isnan(level).all(axis=-1).any():
        warn("In some training sets no inner cell could be scored, so the first arm was chosen.")
    return level, standard_error(mean_of_defined(scores, -2), overlap=False)[0]


def _choose(merit: np.ndarray, se: np.ndarray, arms: Sequence[Arm], rule: str) -> np.ndarray:
    merit = np.where(np.isnan(merit), -np.inf, merit)

    def first_best(values: np.ndarray) -> np.ndarray:
        top = values.max(axis=-1, keepdims=True)
        return (values >= top - TOLERANCE * np.abs(np.nan_to_num(top))).argmax(axis=-1)

    best = first_best(merit)
    if rule == "argmax":
        return best
    bar = np.take_along_axis(merit - np.nan_to_num(se), best[..., None], -1)
    n_bins = np.where(merit >= bar, [arm.info.n_bins for arm in arms], np.inf)
    return first_best(np.where(n_bins == n_bins.min(axis=-1, keepdims=True), merit, -np.inf))


@dataclass
class _Chosen(Learner):
    """Makes each fit with the candidate that its training set chose."""

    learners: list[Learner]
    chosen: np.ndarray  # (repeat, fit)

    def settings(self) -> dict[str, Any]:
        return {"candidates": [learner.settings() for learner in self.learners]}

    def prepare(self, features: Any) -> dict[int, Any]:
        return {c: self.learners[c].prepare(features[c]) for c in np.unique(self.chosen)}

    def fit(self, prepared: Any, y: np.ndarray, splits: Splits, seed: int) -> Fitted:
        chosen, error = self.chosen[splits.repeat], ""
        prediction, status = np.empty((len(chosen), len(y))), np.empty(len(chosen), int)
        for c in np.unique(chosen):
            own = replace(splits, left_out=splits.left_out[chosen == c])
            fitted = self.learners[c].fit(prepared[c], y, own, seed)
            prediction[chosen == c], status[chosen == c] = fitted.prediction, fitted.status
            error = error or fitted.error
        return Fitted(prediction, status, error)
