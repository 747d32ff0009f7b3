"""These tests run in the environments that `scripts/run test-board` creates. test_images.py starts them."""

import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from hdloom import Accelerator, Model
from hdloom.preprocessing.preprocessor import Preprocessor
from hdloom.verification.random_jobs import generate_random_model

collect_ignore = [
    path.name
    for path in Path(__file__).parent.glob("test_*.py")
    if (path.name == "test_images.py") == bool(find_spec("pynq"))
]


@pytest.fixture
def board(tmp_path_factory, tmp_path, monkeypatch):
    """A newly booted `FakeBoard`, with hdloom.bit in the working directory. Any violation fails the test."""
    # Deferred because it imports pynq, which only the board's environments have.
    from board.fake_board import FakeBoard, write_bitstream_with_manifest

    board = FakeBoard(tmp_path_factory.mktemp("board"), os.environ["HDLOOM_TINY_SIMULATOR"], monkeypatch)
    monkeypatch.chdir(tmp_path)
    write_bitstream_with_manifest(tmp_path / "hdloom.bit")
    yield board
    board.stop_simulation()
    assert board.violations == []


@pytest.fixture
def make_model():
    """A factory of random three-class models for uint8 inputs."""

    def make_random_model(feature_count=24, dim=16, weight_bits=8):
        integer_model = generate_random_model(
            np.random.default_rng(feature_count), feature_count, dim, 3, weight_bits
        )
        preprocessor = Preprocessor(
            np.full(feature_count, 128.0), np.ones(feature_count), np.zeros(feature_count)
        )
        return Model(integer_model, preprocessor, np.array(["oolong", "sencha", "assam"]))

    return make_random_model


@pytest.fixture
def model(make_model):
    return make_model()


@pytest.fixture
def make_samples():
    """A factory of uint8 arrays of shape `(sample_count, feature_count)`, seeded by `sample_count`."""

    def make_random_samples(sample_count, feature_count=24):
        return np.random.default_rng(sample_count).integers(0, 256, (sample_count, feature_count), np.uint8)

    return make_random_samples


@pytest.fixture
def accelerator(board, model):
    with Accelerator("pynq") as accelerator:
        yield accelerator.load(model)
