import csv
import shutil
from pathlib import Path

import pytest

from hdloom import taste
from support.teas import TAGS_SCHEMA, TASTINGS_PATH, TEAS_PATH


@pytest.fixture(scope="session")
def catalogue():
    return taste.encode_catalogue(TEAS_PATH, TAGS_SCHEMA)


@pytest.fixture
def profile(catalogue):
    return taste.read_profile(TASTINGS_PATH, catalogue)


@pytest.fixture
def tea_rows():
    with TEAS_PATH.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def working_directory(tmp_path, monkeypatch, catalogue):
    """A working directory that contains teas.csv, tastings.csv, tagged.toml and teas.safetensors."""
    monkeypatch.chdir(tmp_path)
    for path in (TEAS_PATH, TASTINGS_PATH):
        shutil.copyfile(path, path.name)
    Path("tagged.toml").write_text(taste.format_schema(TAGS_SCHEMA))
    taste.save_catalogue(catalogue, "teas.safetensors")
    return tmp_path
