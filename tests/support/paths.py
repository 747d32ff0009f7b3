"""Directories that tests read."""

from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[2]
FILES_DIRECTORY = REPOSITORY_ROOT / "tests" / "files"
# Public data sets, which are too large or too restricted for the repository. Tests skip without them.
SHARED_DATA_DIRECTORY = REPOSITORY_ROOT.parent / "shared" / "data"
