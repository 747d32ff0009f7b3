import json

import pytest

from hdloom import Model
from support.cli_runner import run_cli, run_cli_expecting_error
from support.machine_table import HEADER, generate_machine_rows, write_csv

SMALL_GRID_FLAGS = ("--label", "state", "--dims", "16,2048", "--weight-bits", "8,1", "--epochs", 20)


def test_explore_saves_fastest_model_above_accuracy_threshold(training_table_path, output_path, tmp_path):
    plot_path = tmp_path / "plot.svg"
    flags = ("--accuracy", "70%", "-o", output_path, "--plot", plot_path, "--json")
    result = json.loads(run_cli("explore", training_table_path, *SMALL_GRID_FLAGS, *flags))
    assert len(result["candidates"]) == 4
    assert result["saved"]["dim"] == Model.load(output_path).integer.dim == 16
    assert json.loads(run_cli("evaluate", output_path, training_table_path, "--json"))["accuracy"] > 0.7
    assert "<svg" in plot_path.read_text()


def test_explore_saves_nothing_when_no_model_reaches_threshold(output_path, tmp_path):
    rows = [[*row[:5], ("a", "b")[index // 3 % 2]] for index, row in enumerate(generate_machine_rows())]
    table_path = write_csv(tmp_path / "noise.csv", [HEADER, *rows])
    stderr = run_cli_expecting_error(
        "explore", table_path, *SMALL_GRID_FLAGS, "--accuracy", 100, "-o", output_path
    )
    assert "no model reaches 100.00%" in stderr
    assert not output_path.exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--accuracy", 0.9), "must be used together"),
        (("--dims", "8,x"), "--dims"),
        (("--dims", "20000"), "16,384"),
    ],
)
def test_explore_rejects_invalid_options(training_table_path, flags, message):
    assert message in run_cli_expecting_error("explore", training_table_path, "--label", "state", *flags)
