import json

import pytest

from support.cli_runner import run_cli, run_cli_expecting_error
from support.machine_table import HEADER, generate_machine_rows, write_csv
from support.paths import FILES_DIRECTORY

MODEL_PATH = FILES_DIRECTORY / "machines-v1.safetensors"


@pytest.fixture
def new_class_table_path(tmp_path):
    rows = [
        [*row[:2], float(row[2]) - 8, float(row[3]) + 900, row[4], "frozen"]
        for row in generate_machine_rows()[::3]
    ]
    return write_csv(tmp_path / "frozen.csv", [HEADER, *rows])


def test_update_adds_class_only_with_new_classes_flag(unseen_table_path, new_class_table_path, output_path):
    command = ("update", MODEL_PATH, new_class_table_path, "-o", output_path)
    assert "--new-classes" in run_cli_expecting_error(*command)
    result = json.loads(run_cli(*command, "--new-classes", "--json"))
    assert result["new_classes"] == ["frozen"]
    assert result["accuracy_before"] == 0 and result["accuracy_after"] > 0.9
    assert json.loads(run_cli("evaluate", output_path, unseen_table_path, "--json"))["accuracy"] > 0.9
    assert "would overwrite" in run_cli_expecting_error(
        "update", output_path, unseen_table_path, "-o", output_path
    )
