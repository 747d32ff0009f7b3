from dataclasses import replace

import numpy as np
import pytest

from hdloom.support.errors import InputError
from hdloom.taste import TEA_SCHEMA, open_catalogue, read_profile, recommend, save_catalogue
from hdloom.taste.catalogue import catalogue_file
from support.teas import TASTINGS_PATH, VERSION_1_CATALOGUE_PATH


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.safetensors"


def test_version_1_file_gives_expected_recommendation():
    catalogue = open_catalogue(VERSION_1_CATALOGUE_PATH)
    assert catalogue.schema == replace(TEA_SCHEMA, dim=512).add_pair_field("class", "roast")
    top_recommendation = recommend(read_profile(TASTINGS_PATH, catalogue))[0]
    assert (top_recommendation.title, top_recommendation.score) == (
        "White Tip Oolong",
        pytest.approx(0.5908513, abs=1e-6),
    )


def test_save_reproduces_version_1_bytes(path):
    save_catalogue(open_catalogue(VERSION_1_CATALOGUE_PATH), path)
    assert path.read_bytes() == VERSION_1_CATALOGUE_PATH.read_bytes()


def test_save_round_trip_preserves_vectors(catalogue, path):
    save_catalogue(catalogue, path)
    assert np.array_equal(
        open_catalogue(path).compute_unit_vectors(slice(None)), catalogue.compute_unit_vectors(slice(None))
    )


def test_open_rejects_corrupted_and_truncated_files(path):
    content = VERSION_1_CATALOGUE_PATH.read_bytes()
    for offset in range(0, len(content), 41):
        for corrupted in (
            content[:offset],
            content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :],
        ):
            path.write_bytes(corrupted)
            with pytest.raises(InputError, match=path.name):
                open_catalogue(path)


def test_open_rejects_newer_format_version(catalogue, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(catalogue_file, "_FILE_FORMAT", replace(catalogue_file._FILE_FORMAT, version=2))
        save_catalogue(catalogue, path)
    with pytest.raises(InputError, match="format version 2"):
        open_catalogue(path)


@pytest.mark.parametrize(
    ("dim", "expected_message"), [(1 << 40, "16,384"), (1024, "do not match the stored schema")]
)
def test_open_rejects_schema_with_mismatched_dim(path, dim, expected_message):
    metadata, arrays = catalogue_file._FILE_FORMAT.read_file(
        VERSION_1_CATALOGUE_PATH, lambda *contents: contents
    )
    metadata["schema"]["dim"] = dim
    catalogue_file._FILE_FORMAT.write_file(path, metadata, arrays)
    with pytest.raises(InputError, match=expected_message):
        open_catalogue(path)


def test_open_rejects_model_file():
    with pytest.raises(InputError, match="not one of hdloom's catalogue files"):
        open_catalogue(VERSION_1_CATALOGUE_PATH.with_name("machines-v1.safetensors"))
