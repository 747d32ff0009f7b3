import json

import numpy as np
import pytest
import safetensors.numpy

from hdloom import Model
from support.cli_runner import run_cli, run_cli_expecting_error
from support.machine_table import write_csv


def train_float_model(x, standardise=False):
    """Return random encoder weights, mean class hypervectors, thresholds and the hypervectors of `x`.

    Row `i` has label `i % 3`.
    """
    encoder_weights = np.random.default_rng(0).normal(size=(x.shape[1], 400))
    encoder_weights /= x.std(axis=0)[:, None] if standardise else 1
    thresholds = x.mean(axis=0) @ encoder_weights
    hypervectors = np.where(x @ encoder_weights >= thresholds, 1, -1)
    class_weights = np.array([hypervectors[label::3].mean(axis=0) for label in range(3)])
    return encoder_weights, class_weights, thresholds, hypervectors


def generate_gaussian_clusters():
    """Return three interleaved clusters, shape `(600, 20)`."""
    rng = np.random.default_rng(1)
    return rng.normal(size=(600, 20)) + np.tile(rng.normal(size=(3, 20)), (200, 1)) + 5


@pytest.mark.parametrize(("weight_bits", "min_agreement"), [(8, 0.99), (4, 0.95), (2, 0.87), (1, 0.75)])
@pytest.mark.parametrize(
    "feature_scales", [1, np.geomspace(1e-4, 1e4, 20)], ids=["equal scales", "mixed scales"]
)
def test_quantised_model_matches_float_hypervectors_and_labels(weight_bits, min_agreement, feature_scales):
    x = generate_gaussian_clusters() * feature_scales
    encoder_weights, class_weights, thresholds, hypervectors = train_float_model(x, standardise=True)
    model = Model.from_arrays(
        encoder_weights,
        class_weights,
        x[:300],
        thresholds=thresholds,
        labels=list("abc"),
        weight_bits=weight_bits,
    )
    assert (model.codes(x[300:]) == hypervectors[300:]).mean() > min_agreement
    expected_labels = np.array(list("abc"))[(hypervectors @ class_weights.T).argmax(axis=1)]
    assert (model.predict(x) == expected_labels).mean() > 0.97


@pytest.mark.parametrize("standardise", [False, True])
def test_uint8_input_passes_through_unless_weights_are_standardised(standardise):
    x = np.random.default_rng(0).integers(0, [2] + [256] * 19, (300, 20)).astype(np.uint8)
    encoder_weights, class_weights, thresholds, hypervectors = train_float_model(x, standardise)
    model = Model.from_arrays(encoder_weights, class_weights, x, thresholds=thresholds)
    assert np.shares_memory(model.quantise(x), x) != standardise
    assert (model.codes(x) == hypervectors).mean() > 0.99


def test_import_reports_agreement_and_preserves_column_names(tmp_path):
    x = generate_gaussian_clusters()
    weights_path, output_path = tmp_path / "weights.safetensors", tmp_path / "model"
    encoder_weights, class_weights, thresholds, hypervectors = train_float_model(x)
    safetensors.numpy.save_file(
        {"B": encoder_weights, "K": class_weights, "thresholds": thresholds}, weights_path
    )
    header = ["id", *(f"f{index}" for index in range(20)), "label"]
    table_path = write_csv(
        tmp_path / "rows.csv", [header, *([index, *row, index % 3] for index, row in enumerate(x))]
    )
    report = json.loads(
        run_cli("import", weights_path, table_path, "-o", output_path, "--weight-bits", 1, "--json")
    )
    model = Model.load(output_path)
    assert model.feature_names == tuple(header[1:-1])
    assert report["code_agreement"] == pytest.approx((model.codes(x) == hypervectors).mean())
    expected_labels = (hypervectors @ class_weights.T).argmax(axis=1)
    assert report["label_agreement"] == (model.predict(x) == expected_labels).mean()
    assert json.loads(run_cli("evaluate", output_path, table_path, "--json"))["accuracy"] > 0.95


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"B": np.ones((9, 4)), "K": np.ones((2, 9))}, "transposed"),
        ({"B": np.ones((5, 9)), "K": np.ones((2, 9))}, "rows of 5 features"),
        ({"B": np.ones((4, 9)), "K": np.full((2, 9), np.nan)}, "finite"),
        ({"B": np.ones((4, 9)), "K": np.ones((2, 9)), "mean": np.ones(4)}, "'mean'"),
        ({"B": np.ones((4, 9)), "K": np.ones((300, 9))}, "256"),
    ],
)
def test_import_rejects_invalid_weights(tmp_path, arrays, message):
    np.savez(tmp_path / "weights.npz", **arrays)
    np.savez(tmp_path / "rows.npz", x=np.eye(4))
    assert message in run_cli_expecting_error(
        "import", tmp_path / "weights.npz", tmp_path / "rows.npz", "-o", tmp_path / "model"
    )
