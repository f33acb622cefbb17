"""Feature values as a table of plain numbers, by rules learned from training units alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._features.table import Column


@dataclass(frozen=True, eq=False)
class Indicators:
    """The numbers as they are, then a 0/1 column for each level of each category."""

    source: np.ndarray  # the feature column that each comes from
    level: np.ndarray  # its level, or -1 for a number

    @staticmethod
    def of(columns: Sequence[Column], values: np.ndarray) -> "Indicators":
        """For the levels that `values` hold. Any other level gives zeros."""
        pairs = [(i, -1) for i, column in enumerate(columns) if not column.levels]
        for i, column in enumerate(columns):
            if column.levels:
                pairs += [(i, int(code)) for code in np.unique(values[:, i]) if code >= 0]
        return Indicators(*np.array(pairs, np.int64).reshape(-1, 2).T)

    @property
    def n_numbers(self) -> int:
        return int((self.level < 0).sum())

    def names(self, columns: Sequence[Column]) -> list[str]:
        return [
            columns[i].name if level < 0 else f"{columns[i].name}={columns[i].levels[level]}"
            for i, level in zip(self.source, self.level, strict=True)
        ]

    def apply(self, values: np.ndarray, which: np.ndarray | slice = slice(None)) -> np.ndarray:
        """(unit, column), with gaps still NaN."""
        picked, level = values.take(self.source[which], axis=1), self.level[which]
        if (level < 0).all():
            return picked
        return np.where((level < 0) | np.isnan(picked), picked, picked == level)


@dataclass(frozen=True, eq=False)
class Encoder:
    """Gaps take their column's mean over the training units, or 0 where these have none."""

    indicators: Indicators
    fill: np.ndarray

    @staticmethod
    def of(columns: Sequence[Column], training_values: np.ndarray) -> "Encoder":
        indicators = Indicators.of(columns, training_values)
        numbers = indicators.apply(training_values)
        seen = (~np.isnan(numbers)).sum(axis=0)
        return Encoder(indicators, np.nansum(numbers, axis=0) / np.maximum(seen, 1))

    def apply(self, values: np.ndarray) -> np.ndarray:
        numbers = self.indicators.apply(values)
        return np.where(np.isnan(numbers), self.fill, numbers)
