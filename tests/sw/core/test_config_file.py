import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from hdloom import Model
from hdloom.core.config import CONFIGS
from hdloom.core.config_file import resolve_config
from hdloom.preprocessing.preprocessor import Preprocessor
from hdloom.support.errors import InputError
from hdloom.verification.random_jobs import generate_random_model
from support.cli_runner import run_cli, run_cli_expecting_error


@pytest.fixture
def write_config(tmp_path):
    def write_file(text):
        (tmp_path / "custom.toml").write_text(text, "utf-8")
        return tmp_path / "custom.toml"

    return write_file


def test_config_name_is_case_insensitive():
    assert resolve_config("Z7020-Small") is CONFIGS["z7020-small"]


def test_file_needs_no_base_when_every_field_is_set(write_config):
    text = "".join(f"{key} = {json.dumps(value)}\n" for key, value in asdict(CONFIGS["z7010"]).items())
    assert asdict(resolve_config(write_config(text))) == asdict(CONFIGS["z7010"])


def test_file_inherits_from_base_in_any_letter_case(write_config):
    config = resolve_config(str(write_config('\ufeffBase = "Z7020"\r\nLANES = 24\r\ndsp-adders = 4\r\n')))
    assert asdict(config) == asdict(replace(CONFIGS["z7020"], name="custom.toml", lanes=24, dsp_adders=4))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("lanes = 8", "missing tables, dsp_adders"),
        ('base = "z7020"\nlane = 8', "unknown key 'lane'"),
        ('base = "z7030"', "base must be one of z7020"),
        ('base = "z7020"\nlanes = 8\nLanes = 16', "'lanes' is set twice"),
        ('base = "z7020"\nlanes = 12', "lanes is 1 to 8 blocks of 8"),
        ('base = "z7020"\ntables = 0', "tables is 4, 8, 16 or 32"),
        ('base = "z7020"\nlanes = 16.0', "lanes must be an integer, not 16.0"),
        ('base = "z7020"\nlanes = "16"', "lanes must be an integer, not '16'"),
        ('base = "z7020"\ndsp_adders = true', "dsp_adders must be an integer, not True"),
        ('base = "z7020"\nname = "a\\nb"', "one line of text"),
        ("lanes = ", "is not TOML"),
        pytest.param("lanes = " + "[" * 100_000, "is not TOML", id="deep"),
        pytest.param("#" * (1 << 20) + "\n", "the limit is 1,048,576 bytes", id="large"),
    ],
)
def test_invalid_file_is_rejected_with_cause(write_config, text, expected):
    with pytest.raises(InputError, match=rf"custom\.toml.*{expected}"):
        resolve_config(write_config(text))


def test_commands_accept_config_file(write_config, tmp_path):
    integer_model = generate_random_model(np.random.default_rng(0), 784, 256, 2, 2)
    preprocessor = Preprocessor(np.zeros(784), np.ones(784), np.zeros(784))
    Model(integer_model, preprocessor, np.array(["a", "b"])).save(tmp_path / "model.safetensors")
    command = ("estimate", tmp_path / "model.safetensors", "--json", "--config")
    path = write_config('base = "z7020"\nlanes = 16\nscore_dims = 8\nrow_beats = 64')
    assert json.loads(run_cli(*command, path))["cycles"] == json.loads(run_cli(*command, "z7010"))["cycles"]
    assert "or name a TOML file" in run_cli_expecting_error(*command, "absent.toml")
