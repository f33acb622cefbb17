import pytest
from helpers import fit, small_study
from hypothesis import HealthCheck, settings

import grainstat as gs

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def study():
    x, y = small_study()
    return x, y, gs.fold_map(y, 5)


@pytest.fixture(scope="session")
def ladder(study):
    """Arms "fine|m" and "coarse|m", with nested cross-validation."""
    x, y, folds = study
    return fit(x, y, folds=folds, interval="nested_cv")
