import json
import subprocess
import sys
import venv
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell

from board.cli_runner import invoke_cli
from hdloom.bundle import wheels
from hdloom.bundle.notebook import render_notebook
from hdloom.driver.board.processing_system import PynqBuffer


@pytest.fixture
def input_files(board, model, make_samples):
    model.save("model.safetensors")
    np.savez("samples.npz", x=make_samples(50), y=model.predict(make_samples(50)))
    np.savetxt("samples.csv", make_samples(50), "%d", ",")


def test_environment_matches_board_image():
    assert (sys.version_info[:2], np.__version__) == ((3, 10), "1.21.5")
    assert not any(map(find_spec, ("torch", "sklearn", "amaranth")))


def test_predict_matches_reference_on_board(input_files, board, model, make_samples):
    stdout = invoke_cli("predict model.safetensors samples.csv --backend pynq").stdout
    assert stdout.split()[1:] == model.predict(make_samples(50)).tolist()
    assert board.events[0] == ("download", 125)


def test_evaluate_reports_accuracy_on_board(input_files):
    stdout = invoke_cli("evaluate model.safetensors samples.npz --backend pynq --json").stdout
    assert json.loads(stdout)["accuracy"] == 1


def test_compare_reports_board_clock(input_files):
    stdout = invoke_cli("compare model.safetensors samples.npz --backend pynq --clock 50 --json").stdout
    assert json.loads(stdout).items() >= {"samples": 50, "mismatches": 0, "clock_mhz": 50}.items()


def test_selftest_defaults_to_board(board):
    stdout = invoke_cli("selftest --samples 200").stdout
    for expected in (
        f"pynq {version('pynq')}",
        "tiny for pynq-z2",
        "tiny on pynq at 125 MHz",
        "timed from",
        "passed",
    ):
        assert expected in stdout
    assert str(Path.cwd()) not in stdout


def test_selftest_fails_on_stale_results(board, monkeypatch):
    monkeypatch.setattr(PynqBuffer, "invalidate_cache", lambda *_: None)
    report = json.loads(invoke_cli("selftest --samples 20 --json", exit_code=1).stdout)
    assert not any(check["passed"] for check in [report, *report["checks"], report["speed"]])


def test_selftest_fails_without_bitstream(board):
    Path("hdloom.bit").unlink()
    assert "--bitstream" in invoke_cli("selftest", exit_code=1).stderr


@pytest.mark.parametrize(
    "command_line",
    [
        "selftest --backend verilator",
        "selftest --backend icarus",
        "train samples.npz -o new.safetensors",
        "explore samples.npz",
        "demo",
        "build -o fpga",
        "tools install",
    ],
)
def test_host_command_names_required_python(input_files, command_line):
    assert (
        "needs Python 3.14 or newer, and this is Python 3.10" in invoke_cli(command_line, exit_code=1).stderr
    )


def test_bundle_installs_without_package_index(input_files, monkeypatch, tmp_path):
    monkeypatch.setattr(wheels, "_download_dependencies", lambda directory: None)  # already installed
    invoke_cli("bundle model.safetensors --bitstream hdloom.bit --samples samples.csv -o 'my bundle'")
    venv.create(tmp_path / "image", system_site_packages=True)
    bin_directory = tmp_path / "image" / "bin"
    subprocess.run(["sh", "my bundle/install.sh", bin_directory / "python"], check=True)
    command = [bin_directory / "hdloom", "predict", "model.safetensors", "samples.npz"]
    stdout = subprocess.run(command, cwd="my bundle", check=True, capture_output=True, text=True).stdout
    assert stdout == invoke_cli("predict model.safetensors samples.csv").stdout
    assert list(tmp_path.glob("image/lib/*/site-packages/hdloom/driver/board/pynq_device.py"))


@pytest.mark.parametrize("has_samples", [True, False])
def test_bundle_notebook_runs(input_files, monkeypatch, tmp_path, has_samples):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell, commands = InteractiveShell.instance(), []
    # Record shell commands instead of running them: a subprocess would not have the fake board.
    shell.system = lambda command_line: commands.append(shell.var_expand(command_line, depth=1))
    for cell in json.loads(render_notebook(has_samples))["cells"]:
        if cell["cell_type"] == "code":
            shell.run_cell(cell["source"]).raise_error()
    assert len(shell.user_ns["labels"]) == (50 if has_samples else 1000)
    assert commands == [
        f"sh install.sh {sys.executable}",
        f"{sys.executable} -m hdloom selftest --backend pynq",
    ]
