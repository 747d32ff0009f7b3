import pytest
from hypothesis import settings

from support.paths import SHARED_DATA_DIRECTORY

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def find_dataset():
    """Return a function that gives a public data set's path, or skips the test if the file is absent.

    The data sets are too large, or too restrictively licensed, for the repository.
    """

    def get_path(name):
        path = SHARED_DATA_DIRECTORY / f"{name}.npz"
        if not path.exists():
            pytest.skip(f"{path.name} is not in ../shared/data")
        return path

    return get_path
