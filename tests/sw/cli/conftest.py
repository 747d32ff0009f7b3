import pytest

from support.machine_table import HEADER, generate_machine_rows, write_csv


@pytest.fixture
def training_table_path(tmp_path):
    return write_csv(tmp_path / "machines.csv", [HEADER, *generate_machine_rows()])


@pytest.fixture
def unseen_rows():
    """30 rows whose noise is independent of the training table's."""
    return generate_machine_rows(30, seed=1)


@pytest.fixture
def unseen_table_path(tmp_path, unseen_rows):
    return write_csv(tmp_path / "unseen.csv", [HEADER, *unseen_rows])


@pytest.fixture
def output_path(tmp_path):
    return tmp_path / "model.safetensors"
