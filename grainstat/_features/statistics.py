"""From totals over atoms to each bin's statistics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._base.errors import InputError, Option, warn
from .._kernels.binning import (
    COUNT,
    FILL_VALUES,
    MAX,
    MIN,
    SUM,
    SUSPECT,
    reduce_runs,
    sampling_step,
)

# Each daily statistic: what is taken of a day, then how the days of a bin are reduced.
DAILY = {
    "cold_day": ("mean", "min"),
    "warm_day": ("mean", "max"),
    "mean_daily_min": ("min", "mean"),
    "mean_daily_max": ("max", "mean"),
}
STATS = ("mean", "min", "max", "sum", *DAILY)


def totals_needed(stats: Sequence[str]) -> int:
    extremes = any(DAILY.get(stat, (stat,))[0] in ("min", "max") for stat in stats)
    return MAX + 1 if extremes else SUM + 1


@dataclass(frozen=True)
class Bins:
    atoms: np.ndarray  # the first atom of each bin, and the end
    recorded: np.ndarray  # ticks of each bin that lie inside the record
    days: np.ndarray  # the first day of each bin, and the end


@dataclass(frozen=True)
class Reducer:
    stats: Sequence[str]
    grains: Sequence[Bins]
    day: Bins | None
    min_coverage: float
    record_step: float

    def __call__(self, totals: np.ndarray, profiles: np.ndarray, name: str) -> np.ndarray:
        """(unit, bin, statistic then count), with the bins of all grains end to end."""
        _check_suspects(profiles, name)
        step = sampling_step(profiles)
        step = np.where(np.isnan(step), self.record_step, step)[:, None]
        daily = {}
        if self.day is not None:
            covered = self._covered(totals, self.day, step)[1]
            for stat in {DAILY[stat][0] for stat in self.stats if stat in DAILY}:
                daily[stat] = np.where(covered, _plain(stat, totals, self.day.atoms), np.nan)
        sizes = [len(bins.recorded) for bins in self.grains]
        out = np.empty((len(totals), sum(sizes), len(self.stats) + 1))
        for bins, part in zip(self.grains, np.split(out, np.cumsum(sizes)[:-1], 1), strict=True):
            part[..., -1], covered = self._covered(totals, bins, step)
            if 2 * covered.sum() < np.count_nonzero(part[..., -1]):
                warn(
                    f"Most bins of {name!r} hold too few readings for their sampling step, and "
                    "are NaN. If the loggers pause by design, as at night, lower ",
                    Option("min_coverage"),
                    ".",
                )
            for i, stat in enumerate(self.stats):
                if stat in DAILY:
                    values = _over_days(DAILY[stat][1], daily[DAILY[stat][0]], bins.days)
                else:
                    values = _plain(stat, totals, bins.atoms)
                part[..., i] = np.where(covered, values, np.nan)
        return out

    def _covered(
        self, totals: np.ndarray, bins: Bins, step: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        count = reduce_runs(np.add, totals[..., COUNT], bins.atoms, 0.0)
        return count, (count > 0) & ~(count < self.min_coverage * bins.recorded / step - 1e-9)


def _plain(stat: str, totals: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    if stat == "min":
        return reduce_runs(np.minimum, totals[..., MIN], atoms, np.nan)
    if stat == "max":
        return reduce_runs(np.maximum, totals[..., MAX], atoms, np.nan)
    total = reduce_runs(np.add, totals[..., SUM], atoms, np.nan)
    if stat == "sum":
        return total
    return total / np.maximum(reduce_runs(np.add, totals[..., COUNT], atoms, 0.0), 1)


def _over_days(how: str, daily: np.ndarray, days: np.ndarray) -> np.ndarray:
    if how != "mean":
        return reduce_runs(np.fmin if how == "min" else np.fmax, daily, days, np.nan)
    count = reduce_runs(np.add, np.isfinite(daily).astype(float), days, 0.0)
    total = reduce_runs(np.add, np.nan_to_num(daily), days, 0.0)
    return total / np.where(count > 0, count, np.nan)


class _Infinity(float):
    """Shown as it is typed: np.inf in Python, and inf on the command line."""

    def __repr__(self) -> str:
        return str(self).replace("inf", "np.inf")

    def __str__(self) -> str:
        return str(float(self))


def _check_suspects(profiles: np.ndarray, name: str) -> None:
    counts = profiles[:, SUSPECT:].sum(axis=0)
    found = {value: int(n) for value, n in zip(FILL_VALUES, counts, strict=True) if n}
    if np.isinf(list(found)).any():
        raise InputError(
            f"{name!r} holds infinite readings. Treat them as missing with ",
            Option("missing", [_Infinity("inf"), _Infinity("-inf")]),
            ".",
        )
    if found:
        listed = ", ".join(f"{value:g} ({n:,} times)" for value, n in found.items())
        warn(
            f"{name!r} holds {listed}, which loggers write for a missing reading. They are binned "
            "as real values; to treat them as missing pass ",
            Option("missing", list(found)),
            ".",
        )
