"""Pin the names that users' programs depend on. The expected values are in files/public_interface.json."""

import inspect
import json
import re
import shutil
import tomllib
from functools import reduce
from importlib import import_module

import click
import numpy as np
import pytest
from safetensors import safe_open

from hdloom import taste
from hdloom.cli.main import main
from support.cli_runner import run_cli
from support.machine_table import HEADER, generate_machine_rows, write_csv
from support.paths import FILES_DIRECTORY
from support.teas import TAGS_SCHEMA, TASTINGS_PATH, TEAS_PATH

EXPECTED = json.loads((FILES_DIRECTORY / "public_interface.json").read_bytes())
pytestmark = pytest.mark.xdist_group("public interface")


def list_key_paths(value, prefix=""):
    """Return the dotted path of every key in a JSON value. List items share their list's path."""
    if isinstance(value, list):
        return sorted({path for item in value for path in list_key_paths(item, prefix)})
    if isinstance(value, dict):
        nested_paths = [list_key_paths(item, f"{prefix}{key}.") for key, item in value.items()]
        return sorted(set().union([prefix + key for key in value], *nested_paths))
    return []


def list_flags(command, name="hdloom"):
    if isinstance(command, click.Group):
        groups = (list_flags(child, f"{name} {child_name}") for child_name, child in command.commands.items())
        return {key: flags for group in groups for key, flags in group.items()}
    options = [parameter for parameter in command.params if isinstance(parameter, click.Option)]
    return {name: sorted(flag for option in options for flag in option.opts + option.secondary_opts)}


def list_stored_keys(path):
    if path.suffix == ".safetensors":
        with safe_open(path, "numpy") as file:
            metadata = {key: json.loads(text) for key, text in file.metadata().items()}
            return sorted(file.keys()) + list_key_paths(metadata)
    return list_key_paths((tomllib.loads if path.suffix == ".toml" else json.loads)(path.read_text()))


def list_parameters(qualified_name):
    module_name, attribute_path = qualified_name.split(":")
    function = reduce(getattr, attribute_path.split("."), import_module(module_name))
    return [name for name in inspect.signature(function).parameters if name != "self"]


def list_core_ports(directory):
    header = re.search(r"module hdloom_core\((.*?)\);", (directory / "hdloom_core.v").read_text(), re.S)
    return sorted(re.findall(r"\w+", header[1]))


def create_input_files(directory):
    write_csv(directory / "machines.csv", [HEADER, *generate_machine_rows()])
    rng = np.random.default_rng(0)
    np.savez(directory / "weights.npz", bases=rng.normal(size=(4, 32)), classes=rng.normal(size=(3, 32)))
    np.savez(directory / "samples.npz", x=rng.normal(size=(30, 4)), y=np.arange(30) % 3)
    for path in (TEAS_PATH, TASTINGS_PATH):
        shutil.copyfile(path, directory / path.name)
    (directory / "tagged.toml").write_text(taste.format_schema(TAGS_SCHEMA))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        for command in EXPECTED["setup_commands"]:
            run_cli(*command.split())


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("interface")
    create_input_files(directory)
    return directory


def test_flags():
    assert list_flags(main) == EXPECTED["flags"]


@pytest.mark.parametrize("command", EXPECTED["json_keys"])
def test_json_keys(command, input_directory, monkeypatch):
    monkeypatch.chdir(input_directory)
    assert list_key_paths(json.loads(run_cli(*command.split(), "--json"))) == EXPECTED["json_keys"][command]


@pytest.mark.parametrize("command", EXPECTED["csv_headers"])
def test_csv_headers(command, input_directory, monkeypatch):
    monkeypatch.chdir(input_directory)
    assert run_cli(*command.split()).splitlines()[0] == EXPECTED["csv_headers"][command]


@pytest.mark.parametrize("file_name", EXPECTED["stored_keys"])
def test_stored_keys(file_name, input_directory):
    assert list_stored_keys(input_directory / file_name) == EXPECTED["stored_keys"][file_name]


@pytest.mark.parametrize("qualified_name", EXPECTED["parameters"])
def test_python_parameters(qualified_name):
    assert list_parameters(qualified_name) == EXPECTED["parameters"][qualified_name]


def test_core_ports(input_directory):
    assert list_core_ports(input_directory / "core") == EXPECTED["core_ports"]
