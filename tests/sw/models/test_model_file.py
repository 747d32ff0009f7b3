import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from hdloom import Model
from hdloom.models import model_file
from hdloom.support.errors import InputError
from support.paths import FILES_DIRECTORY

VERSION_1_PATH = FILES_DIRECTORY / "machines-v1.safetensors"


@pytest.fixture
def model():
    return Model.load(VERSION_1_PATH)


def test_load_and_save_round_trip_preserves_bytes(model, tmp_path):
    model.save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == VERSION_1_PATH.read_bytes()


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["007", "NA", "naïve ✓"]),
        np.array(["a", "b", "c"], object),
        np.array([-1, 0, 1 << 40]),
        np.array([0.1, 2, 3], np.float32),
    ],
)
def test_save_preserves_label_values_and_dtype(model, tmp_path, labels):
    replace(model, classes=labels).save(tmp_path / "model")
    loaded_labels = Model.load(tmp_path / "model").classes
    assert loaded_labels.dtype == labels.dtype and np.array_equal(loaded_labels, labels)


def test_load_rejects_bit_flips_and_truncation(tmp_path):
    content, path = VERSION_1_PATH.read_bytes(), tmp_path / "model"
    for offset in range(0, len(content), 3):
        for corrupted in (
            content[:offset],
            content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :],
        ):
            path.write_bytes(corrupted)
            with pytest.raises(InputError):
                Model.load(path)


def test_load_rejects_newer_format_and_reports_version(model, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", 2)
        model.save(tmp_path / "model")
    with pytest.raises(InputError, match="format version 2"):
        Model.load(tmp_path / "model")


def test_load_rejects_header_with_oversized_array(tmp_path):
    header = json.dumps({"bases": {"dtype": "I8", "shape": [1 << 40], "data_offsets": [0, 1 << 40]}}).encode()
    (tmp_path / "model").write_bytes(len(header).to_bytes(8, "little") + header)
    with pytest.raises(InputError, match="corrupted"):
        Model.load(tmp_path / "model")


@pytest.mark.parametrize(
    "overrides", [{"label_dtype": "U400000000"}, {"spectrum": 1 << 60}, {"weight_bits": 1 << 60}]
)
def test_load_rejects_invalid_metadata_with_valid_checksum(tmp_path, overrides):
    metadata, arrays = model_file._get_file_format().read_file(VERSION_1_PATH, lambda *contents: contents)
    model_file._get_file_format().write_file(tmp_path / "model", {**metadata, **overrides}, arrays)
    with pytest.raises(InputError, match="cannot load the model"):
        Model.load(tmp_path / "model")


def test_load_rejects_non_hdloom_safetensors_file(tmp_path):
    safetensors.numpy.save_file({"B": np.zeros((2, 2))}, tmp_path / "model")
    with pytest.raises(InputError, match="hdloom import"):
        Model.load(tmp_path / "model")
