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

# These start first, so that no process is left with a long file when the others have finished.
SLOWEST_FILES = [
    "test_cluster.py",
    "test_docs.py",
    "test_commands.py",
    "test_joint_learners.py",
    "test_field_studies.py",
    "test_readers.py",
    "test_object_stores.py",
]


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    place = {name: at for at, name in enumerate(SLOWEST_FILES)}
    items.sort(key=lambda item: place.get(item.path.name, len(place)))


@pytest.fixture(scope="session")
def study():
    x, y = small_study()
    return x, y, gs.fold_map(y, 5)


@pytest.fixture(scope="session")
def ladder(study):
    """Arms "fine|m" and "coarse|m", with nested cross-validation."""
    x, y, folds = study
    return fit(x, y, folds=folds, interval="nested_cv")
