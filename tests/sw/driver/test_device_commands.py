"""`compare`, `selftest` and `bundle`, on a host with no board."""

import json
import os
import re
import shlex
import zipfile
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from hdloom import Model
from hdloom.cli.main import main
from hdloom.core.config import CONFIGS
from hdloom.core.manifest import Manifest, compute_file_sha256
from hdloom.driver.driver import Driver
from hdloom.preprocessing.preprocessor import Preprocessor
from hdloom.support.errors import DeviceError
from hdloom.verification import selftest
from hdloom.verification.random_jobs import generate_random_model
from support.cli_runner import run_cli
from testbenches.settings import THOROUGH

COMPARE_COMMAND = "compare tea.safetensors rows.npz --backend verilator --config tiny"
BUNDLE_COMMAND = "bundle tea.safetensors --bitstream built.bit -o out"
SAFETENSORS_WHEEL = "safetensors-0.8-cp38-abi3-manylinux2014_armv7l"
COMPATIBLE_WHEELS = [
    "click-8.1-py3-none-any",
    "distlib-0.4-py3-none-any",
    "filelock-4.1-py3-none-any",
    SAFETENSORS_WHEEL,
    "tomli-2.0-py3-none-any",
    "tomlkit-0.13-py3-none-any",
    "tqdm-4.66-py3-none-any",
]
INCOMPATIBLE_WHEELS = [
    "safetensors-0.9-cp38-abi3-manylinux2014_x86_64",
    "safetensors-0.10-cp311-abi3-manylinux2014_armv7l",
]


def invoke_failing_cli(command_line, exit_code):
    """Run a command, assert its exact `exit_code`, and return click's `Result`, with both streams."""
    result = CliRunner().invoke(main, command_line, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1200, 6))
    Model(generate_random_model(rng, 6, 16, 2, 4), Preprocessor.fit(x), np.array(["a", "b"])).save(
        "tea.safetensors"
    )
    np.savez("rows.npz", x=x)
    bitstream = Path("built.bit")
    bitstream.write_bytes(b"frames")
    Manifest(
        CONFIGS["tiny"], "pynq-z2", "xc7", "vivado", 100, None, {}, compute_file_sha256(bitstream)
    ).write_sidecar(bitstream)


@pytest.fixture
def package_index(tmp_path_factory, monkeypatch):
    """A directory of empty wheels, which is pip's only package source."""
    wheel_directory = tmp_path_factory.mktemp("wheels")
    for stem in COMPATIBLE_WHEELS + INCOMPATIBLE_WHEELS:
        name, version, tag = stem.split("-", 2)
        with zipfile.ZipFile(wheel_directory / f"{stem}.whl", "w") as wheel:
            dist_info = f"{name}-{version}.dist-info"
            wheel.writestr(
                f"{dist_info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            )
            wheel.writestr(f"{dist_info}/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n")
    for name, value in {
        "CONFIG_FILE": os.devnull,
        "NO_INDEX": "1",
        "FIND_LINKS": str(wheel_directory),
    }.items():
        monkeypatch.setenv(f"PIP_{name}", value)
    return wheel_directory


@pytest.fixture
def corrupted_output(monkeypatch):
    def run_with_bit_flip(*arguments, original=Driver.run_inference, **options):
        rows = original(*arguments, **options)
        rows[-1, 0] ^= 1
        return rows

    monkeypatch.setattr(Driver, "run_inference", run_with_bit_flip)


def test_compare_reports_no_mismatches():
    report = json.loads(run_cli(*shlex.split(f"{COMPARE_COMMAND} --limit 40 --json")))
    assert (
        report.items() >= {"samples": 40, "mismatches": 0, "first_mismatch": None, "clock_mhz": 100}.items()
    )


def test_compare_locates_corrupted_value(corrupted_output):
    text_result = invoke_failing_cli(f"{COMPARE_COMMAND} --limit 40", exit_code=1)
    assert "The first:   sample 40, in the sums: dimension 0 is" in text_result.stdout
    json_result = invoke_failing_cli(f"{COMPARE_COMMAND} --limit 40 --json", exit_code=1)
    mismatch = json.loads(json_result.stdout)["first_mismatch"]
    assert (mismatch["sample"], mismatch["stage"]) == (40, "sums")
    assert mismatch["device"] ^ mismatch["reference"] == 1


@pytest.mark.parametrize("backend", ["verilator", "icarus"])
def test_compare_waveform_covers_whole_job(backend):
    command_line = f"compare tea.safetensors rows.npz --backend {backend} --config tiny --limit 3 --json"
    report = json.loads(run_cli(*shlex.split(f"{command_line} --waves 'my waves.vcd'")))
    definitions, changes = Path("my waves.vcd").read_text().split("$enddefinitions")
    signal_id = re.escape(re.search(r"\$var \w+ +32 (\S+) cycles ", definitions)[1])
    assert int(re.findall(rf"^b([01]+) {signal_id}$", changes, re.M)[-1], 2) == report["cycles"]


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ("--waves tea.safetensors", "must end in .vcd"),
        ("--waves missing/waves.vcd", "No such file"),
        ("--waves waves.vcd --backend pynq", "only a simulator"),
    ],
)
def test_compare_rejects_invalid_waveform_options(options, expected_message):
    original_files = {path: path.read_bytes() for path in Path().iterdir()}
    assert expected_message in invoke_failing_cli(f"{COMPARE_COMMAND} {options}", exit_code=1).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == original_files


def test_selftest_passes_on_icarus(monkeypatch):
    if not THOROUGH:
        monkeypatch.setattr(
            selftest, "_list_test_cases", lambda config, cases=selftest._list_test_cases: cases(config)[:1]
        )
    report = json.loads(run_cli(*shlex.split("selftest --backend icarus --samples 1 --json")))
    assert (report["passed"], report["config"]) == (True, "tiny")


def test_selftest_omits_wall_clock_timing_on_simulator():
    report = json.loads(run_cli(*shlex.split("selftest --config tiny --json")))
    assert (report["passed"], report["backend"]) == (True, "verilator")
    assert {check["weight_bits"] for check in report["checks"]} == {1, 2, 4, 8}
    assert report["speed"]["cycles"] > 0
    assert "timed_latency_us" not in report["speed"]


def test_selftest_detects_corrupted_value(corrupted_output):
    stdout = invoke_failing_cli("selftest --config tiny", exit_code=1).stdout
    assert stdout.count("FAIL ") == 6
    assert "sums differ in 1" in stdout


def test_selftest_reports_device_errors(monkeypatch):
    def raise_timeout(*_, **__):
        raise DeviceError("still busy")

    monkeypatch.setattr(Driver, "run_inference", raise_timeout)
    stdout = invoke_failing_cli("selftest --config tiny", exit_code=1).stdout
    assert stdout.count("still busy") == 6
    assert stdout.endswith("FAILED\n")


def test_selftest_rejects_reference_backend():
    assert "--backend" in invoke_failing_cli("selftest --backend reference", exit_code=2).stderr


def test_pynq_backend_fails_without_board():
    command_line = "compare tea.safetensors rows.npz --backend pynq --bitstream built.bit"
    assert "runs on a PYNQ board" in invoke_failing_cli(command_line, exit_code=1).stderr


def test_bundle_contains_wheels_bitstream_model_and_notebook(package_index):
    run_cli(*shlex.split(f"{BUNDLE_COMMAND} --samples rows.npz"))
    wheels = sorted(path.stem for path in Path("out/wheels").iterdir())
    assert wheels.pop(3).startswith("hdloom-")
    assert wheels == COMPATIBLE_WHEELS
    assert Manifest.read_sidecar(Path("out/hdloom.bit")) == Manifest.read_sidecar(Path("built.bit"))
    bundled_scores = Model.load("out/model.safetensors").scores(np.load("out/samples.npz")["x"])
    assert np.array_equal(
        bundled_scores, Model.load("tea.safetensors").scores(np.load("rows.npz")["x"][:1000])
    )
    assert json.loads(Path("out/hdloom.ipynb").read_text())["nbformat"] == 4


def test_failed_bundle_leaves_no_files(package_index):
    (package_index / f"{SAFETENSORS_WHEEL}.whl").unlink()
    original_files = sorted(Path().iterdir())
    assert "safetensors" in invoke_failing_cli(BUNDLE_COMMAND, exit_code=1).stderr
    assert sorted(Path().iterdir()) == original_files


def test_bundle_does_not_overwrite_existing_directory(package_index):
    Path("out").mkdir()
    Path("out/hdloom.ipynb").write_text("user content")
    assert "already exists" in invoke_failing_cli(BUNDLE_COMMAND, exit_code=1).stderr
    assert Path("out/hdloom.ipynb").read_text() == "user content"


def test_bundle_rejects_truncated_bitstream(package_index):
    Path("built.bit").write_bytes(b"frame")
    assert "truncated" in invoke_failing_cli(BUNDLE_COMMAND, exit_code=1).stderr
