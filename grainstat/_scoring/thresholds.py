"""From which probability a species counts as present."""

import numpy as np

RULES = ("youden", "kappa", "prevalence")


def thresholds(y: np.ndarray, p: np.ndarray) -> np.ndarray:
    """(rule,) for one variable. Each lies midway between two predictions.

    It is 0.5 where the predictions tell nothing apart, as any cut near them would call the species
    present everywhere or nowhere by accident.
    """
    seen = ~np.isnan(y + p)
    values, block = np.unique(p[seen], return_inverse=True)
    n, present = int(seen.sum()), y[seen].sum()
    if len(values) < 2 or not 0 < present < n:
        return np.full(len(RULES), 0.5)
    called = n - np.bincount(block).cumsum()[:-1]
    hits = present - np.bincount(block, y[seen]).cumsum()[:-1]
    excess = hits * n - called * present  # over the hits of chance, times n
    if excess.max() <= 0:
        return np.full(len(RULES), 0.5)
    kappa = excess / (called * (n - present) + present * (n - called))
    best = np.array([excess.argmax(), kappa.argmax(), np.abs(called - present).argmin()])
    return np.maximum((values[best] + values[best + 1]) / 2, np.nextafter(values[best], np.inf))
