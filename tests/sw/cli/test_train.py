import json

import numpy as np
import pytest

from hdloom import Model, TrainableHD
from support.cli_runner import run_cli, run_cli_expecting_error
from support.machine_table import HEADER, generate_machine_rows, write_csv

SMALL_MODEL_FLAGS = ("--dim", 64, "--epochs", 60)


def test_report_lists_excluded_columns_and_holdout_metrics(training_table_path, output_path, tmp_path):
    plot_path = tmp_path / "curve.png"
    flags = ("--label", "state", "--plot", plot_path, *SMALL_MODEL_FLAGS)
    stdout = run_cli("train", training_table_path, "-o", output_path, *flags)
    for expected in (
        "identifier: 'id'",
        "timestamp: 'date'",
        "all 90 rows",
        "on 18 rows",
        "recall",
        "is 33.33%",
    ):
        assert expected in stdout
    assert plot_path.read_bytes().startswith(b"\x89PNG")
    unseen_path = write_csv(tmp_path / "unseen.csv", [HEADER, *generate_machine_rows(seed=1)])
    assert json.loads(run_cli("evaluate", output_path, unseen_path, "--json"))["accuracy"] > 0.95


def test_holdout_does_not_change_saved_model(training_table_path, output_path, tmp_path):
    command = ("train", training_table_path, "--label", "state", *SMALL_MODEL_FLAGS)
    run_cli(*command, "-o", output_path)
    run_cli(*command, "-o", tmp_path / "without_holdout", "--holdout", 0)
    assert output_path.read_bytes() == (tmp_path / "without_holdout").read_bytes()


def test_paper_flags_are_passed_to_estimator(tmp_path, output_path):
    x, y = np.random.default_rng(0).normal(size=(40, 5)), np.arange(40) % 2
    np.savez(tmp_path / "a.npz", x_train=x, y_train=y)
    flags = (
        "--recipe paper --dim 32 --epochs 2 --seed 4 --weight-bits 4 --no-qat --optimiser adam --batch-size 8"
    )
    run_cli("train", tmp_path / "a.npz", "-o", output_path, *flags.split())
    settings = {"recipe": "paper", "qat": False, "optimiser": "adam", "batch_size": 8}
    expected_model = TrainableHD(32, epochs=2, random_state=4, weight_bits=4, **settings).fit(x, y).model_
    assert np.array_equal(Model.load(output_path).scores(x), expected_model.scores(x))


def test_grouped_holdout_detects_overfitting_to_groups(tmp_path, output_path):
    rng = np.random.default_rng(0)
    machine_ids = np.arange(600) // 10
    x = rng.normal(size=(60, 24))[machine_ids] + rng.normal(size=(600, 24)) / 20
    rows = [[f"m{machine_id}", *row, machine_id % 4] for machine_id, row in zip(machine_ids, x, strict=True)]
    header = ["machine", *(f"f{index}" for index in range(24)), "label"]
    table_path = write_csv(tmp_path / "a.csv", [header, *rows])

    def measure_holdout_accuracy(*flags):
        stdout = run_cli("train", table_path, "-o", output_path, "--json", *SMALL_MODEL_FLAGS, *flags)
        return json.loads(stdout)["held_out"]["accuracy"]

    assert measure_holdout_accuracy("--group", "machine") < 0.6
    assert measure_holdout_accuracy("--ignore", "machine") > 0.8


def test_spectrum_detects_rare_faults_in_vibration_windows(tmp_path, output_path):
    rng, angles = np.random.default_rng(0), 2 * np.pi * np.arange(128) / 128
    y = (np.arange(2000) % 33 == 0).astype(int)
    shaft_signal, bearing_signal = (
        np.sin(rng.normal(frequency, 0.3, (2000, 1)) * angles + rng.uniform(0, 7, (2000, 1)))
        for frequency in (6, 37)
    )
    x = shaft_signal + 0.4 * y[:, None] * bearing_signal + rng.normal(0, 0.4, (2000, 128))
    data_path = tmp_path / "a.npz"
    np.savez(data_path, x_train=x[:1000], y_train=y[:1000], x_test=x[1000:], y_test=y[1000:])

    def evaluate_fault_class(*flags):
        run_cli("train", data_path, "-o", output_path, "--dim", 64, "--holdout", 0, *flags)
        return json.loads(run_cli("evaluate", output_path, data_path, "--json"))["classes"][1]

    raw_metrics, spectrum_metrics = evaluate_fault_class(), evaluate_fault_class("--spectrum")
    assert spectrum_metrics["recall"] > 0.85 and spectrum_metrics["precision"] > 0.85
    assert raw_metrics["recall"] < spectrum_metrics["recall"] - 0.3


def test_report_lists_never_predicted_class(tmp_path, output_path):
    rows = [[0.5, "common"]] * 30 + [[0.5, "rare"]] * 5 + [[9.5, "other"]] * 30
    table_path = write_csv(tmp_path / "a.csv", [["a", "label"], *rows])
    stdout = run_cli("train", table_path, "-o", output_path, *SMALL_MODEL_FLAGS)
    assert "Never predicted: 'rare'" in stdout and "never predicts 'rare'" in stdout


def test_train_accepts_one_row_per_class(tmp_path, output_path):
    table_path = write_csv(tmp_path / "a.csv", [["a", "b", "label"], [1.5, 7, "x"], [4.5, 2, "y"]])
    assert "not measured" in run_cli("train", table_path, "-o", output_path, *SMALL_MODEL_FLAGS)
    assert run_cli("predict", output_path, table_path) == "label\nx\ny\n"


def test_model_from_headerless_table_accepts_rows_with_or_without_labels(tmp_path, output_path):
    rows = [[row[5], *row[2:4]] for row in generate_machine_rows()]
    labelled_path = write_csv(tmp_path / "a.csv", rows)
    run_cli("train", labelled_path, "-o", output_path, *SMALL_MODEL_FLAGS)
    assert json.loads(run_cli("evaluate", output_path, labelled_path, "--json"))["accuracy"] > 0.95
    unlabelled_path = write_csv(tmp_path / "b.csv", [row[1:] for row in rows])
    assert run_cli("predict", output_path, unlabelled_path) == run_cli("predict", output_path, labelled_path)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "--label"),
        (("--label", "status"), "no column 'status'"),
        (("--label", "state", "--dim", 20_000), "16,384"),
        (("--label", "state", "--features", "state"), "is the label"),
        (("--label", "state", "--spectrum"), "'site' is text"),
        (("--label", "state", "--batch-size", 4), "not of tuned"),
        (("--label", "state", "--plot", "curve.txt"), ".png"),
    ],
)
def test_train_writes_nothing_on_invalid_options(training_table_path, output_path, flags, message):
    assert message in run_cli_expecting_error("train", training_table_path, "-o", output_path, *flags)
    assert not output_path.exists()


def test_train_rejects_invalid_output_paths_and_preserves_data(training_table_path, tmp_path):
    original_content = training_table_path.read_bytes()
    (tmp_path / "link").symlink_to(training_table_path)
    command = ("train", training_table_path, "--label", "state")
    assert "would overwrite" in run_cli_expecting_error(*command, "-o", tmp_path / "link")
    assert "data file" in run_cli_expecting_error(*command, "-o", tmp_path / "other.csv")
    assert "no directory" in run_cli_expecting_error(*command, "-o", tmp_path / "missing" / "model")
    assert training_table_path.read_bytes() == original_content
