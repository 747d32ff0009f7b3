import csv
import json
from dataclasses import replace

import numpy as np

from hdloom import Model
from support.cli_runner import run_cli, run_cli_expecting_error
from support.machine_table import HEADER, write_csv
from support.paths import FILES_DIRECTORY

MODEL_PATH = FILES_DIRECTORY / "machines-v1.safetensors"


def run_predict(*arguments):
    """Run `hdloom predict` and return its output as rows of cells, including the header."""
    return list(csv.reader(run_cli("predict", *arguments).splitlines()))


def test_predict_prints_label_before_passthrough_columns(unseen_table_path, unseen_rows):
    assert run_predict(MODEL_PATH, unseen_table_path) == [["state"], *([row[5]] for row in unseen_rows)]
    header, *rows = run_predict(MODEL_PATH, unseen_table_path, "--keep", "ID,state", "--probabilities")
    assert header == ["predicted state", "id", "state", "p(broken)", "p(ok)", "p(worn)"]
    assert rows[1][:3] == ["worn", "2", "worn"] and float(rows[1][5]) > 0.5


def test_predict_escapes_formulas_but_not_signed_numbers(tmp_path, unseen_rows):
    model_path = tmp_path / "model"
    replace(Model.load(MODEL_PATH), classes=np.array(["=1+1", "-1", "-"])).save(model_path)
    rows = [[cell, *row[1:]] for cell, row in zip(["@SUM(A1)", "-2.5", "-2+3"], unseen_rows, strict=False)]
    table_path = write_csv(tmp_path / "rows.csv", [HEADER, *rows])
    expected = [["-1", "'@SUM(A1)"], ["-", "-2.5"], ["'=1+1", "'-2+3"]]
    assert run_predict(model_path, table_path, "--keep", "id")[1:] == expected


def test_predict_preserves_labels_resembling_missing_values_or_numbers(tmp_path, unseen_rows):
    label_map = {"ok": "NA", "worn": "None", "broken": "007"}
    rows = [[*row[:5], label_map[row[5]]] for row in unseen_rows]
    table_path, model_path = write_csv(tmp_path / "rows.csv", [HEADER, *rows]), tmp_path / "model"
    model = Model.load(MODEL_PATH)
    replace(model, classes=np.array([label_map[label] for label in model.classes])).save(model_path)
    assert run_predict(model_path, table_path)[1:4] == [["NA"], ["None"], ["007"]]
    assert json.loads(run_cli("evaluate", model_path, table_path, "--json"))["accuracy"] == 1


def test_predict_saturates_out_of_range_values(tmp_path):
    rows = [[sign + value, sign + value, "Oslo"] for sign in "+-" for value in ("1e6", "4294967296", "1e308")]
    table_path = write_csv(tmp_path / "rows.csv", [HEADER[2:5], *rows])
    predictions = run_predict(MODEL_PATH, table_path, "--probabilities")[1:]
    assert predictions == [predictions[0]] * 3 + [predictions[3]] * 3
    assert (predictions[0][0], predictions[3][0]) == ("broken", "ok")


def test_predict_excludes_label_column_for_model_without_feature_names(tmp_path):
    model_path = tmp_path / "model"
    replace(Model.load(MODEL_PATH), feature_names=None, categories={}, label_name=None).save(model_path)
    five_feature_path = write_csv(tmp_path / "a.csv", [[*"abcde", "label"], [-4, 1500, 0, 0, 1, 7]])
    assert run_predict(model_path, five_feature_path) == [["label"], ["ok"]]
    four_feature_path = write_csv(tmp_path / "b.csv", [[*"abcd", "label"], [-4, 1500, 0, 0, 7]])
    assert "takes 5 features" in run_cli_expecting_error("predict", model_path, four_feature_path)
