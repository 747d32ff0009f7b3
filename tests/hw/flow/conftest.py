import json
import os
import sys

import pytest

from hdloom_hw.flow import build
from support.cli_runner import run_cli, run_cli_expecting_error


def _make_build_command(output_directory, arguments, config):
    config_option = ["--config", config] if config else []
    return ["build", "-o", output_directory, *config_option, "--json", *arguments]


@pytest.fixture
def output_directory(tmp_path):
    """Return a path that does not exist yet. It contains a space, to test quoting."""
    return tmp_path / "out put"


@pytest.fixture
def run_build(output_directory):
    """Return a function that runs `hdloom build` and returns its JSON report."""

    def run_command(*arguments, config="tiny"):
        return json.loads(run_cli(*_make_build_command(output_directory, arguments, config)))

    return run_command


@pytest.fixture
def run_failing_build(output_directory):
    """Return a function that runs `hdloom build`, asserts that it fails, and returns its stderr."""

    def run_command(*arguments, config="tiny"):
        return run_cli_expecting_error(*_make_build_command(output_directory, arguments, config))

    return run_command


@pytest.fixture
def stub_verilog(monkeypatch):
    """Skip Verilog generation, for tests of the later stages."""

    def generate_empty_verilog(top, module_name, open_toolchain):
        top._MustUse__used = True  # suppress Amaranth's UnusedElaboratable warning
        return {f"{module_name}.v": ""}

    monkeypatch.setattr(build, "generate_synthesis_verilog", generate_empty_verilog)


@pytest.fixture
def fake_program(tmp_path, monkeypatch):
    """Return a function that installs a Python script, by default on an otherwise empty PATH.

    The script appends its arguments to `<name>.arguments` in its working directory.
    """
    path_directory = tmp_path / "bin"
    path_directory.mkdir()
    monkeypatch.setenv("PATH", os.fspath(path_directory))
    monkeypatch.setenv("HOME", os.fspath(tmp_path))
    for variable in ("APIO_HOME", "APIO_PACKAGES", "PRJXRAY_DB_DIR", "ZYNQ7_CHIPDB"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.chdir(tmp_path)

    def install_program(name, body="", directory=path_directory):
        log_statement = f"open('{name}.arguments', 'a').write(' '.join(sys.argv[1:]) + '\\n')"
        directory.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(f"#!{sys.executable}\nimport sys\n{log_statement}\n{body}\n")
        (directory / name).chmod(0o755)

    return install_program
