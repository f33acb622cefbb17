import numpy as np
import pytest

import grainstat as gs

EDGES = [0.0, -0.0, 5e-324, 0.5, np.nextafter(0.5, 1), 3.0, 1e308]


@pytest.mark.parametrize("values", [EDGES, [*EDGES, -5e-324, -2.0]])
def test_auc_and_tss_equal_a_count_of_pairs_and_cuts(values):
    rng = np.random.default_rng(0)
    for n in rng.integers(0, 12, 200):
        y = np.r_[0, 1, rng.choice([0, 1, np.nan], n)]
        p = np.where(np.isnan(y), np.nan, rng.choice(values, len(y)))
        present, absent = p[y == 1, None], p[y == 0]
        assert gs.roc_auc(y, p) == ((present > absent) + (present == absent) / 2).mean()
        best = max((present >= cut).mean() - (absent >= cut).mean() for cut in p[y >= 0])
        assert gs.tss(y, p) == pytest.approx(best, abs=1e-15)
