import json

from support.cli_runner import run_cli, run_cli_expecting_error
from support.machine_table import HEADER, write_csv
from support.paths import FILES_DIRECTORY

MODEL_PATH = FILES_DIRECTORY / "machines-v1.safetensors"


def test_evaluate_counts_errors_and_plots_confusion_matrix(tmp_path, unseen_rows):
    table_path = write_csv(tmp_path / "rows.csv", [HEADER, [*unseen_rows[0][:5], "Worn"], *unseen_rows[1:]])
    plot_path = tmp_path / "confusion.svg"
    result = json.loads(run_cli("evaluate", MODEL_PATH, table_path, "--json", "--plot", plot_path))
    assert (result["samples"], result["accuracy"]) == (30, 29 / 30)
    assert result["confusion"] == [[10, 0, 0], [0, 9, 0], [0, 1, 10]]
    assert "<svg" in plot_path.read_text()


def test_evaluate_rejects_table_without_labels(tmp_path, unseen_rows):
    table_path = write_csv(tmp_path / "rows.csv", [row[:5] for row in [HEADER, *unseen_rows]])
    assert "no column 'state'" in run_cli_expecting_error("evaluate", MODEL_PATH, table_path)
