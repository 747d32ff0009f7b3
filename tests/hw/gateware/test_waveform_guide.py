"""Tests that docs/waveforms.md matches the design."""

import re

import numpy as np

from hdloom.core.registers import ACTIVITY_COUNTERS
from support.cli_runner import run_cli
from support.paths import REPOSITORY_ROOT

GUIDE_PATH = REPOSITORY_ROOT / "docs" / "waveforms.md"


def read_signal_names(vcd_path):
    """Return the hierarchical name of every signal that a VCD file declares."""
    definitions, _ = vcd_path.read_text().split("$enddefinitions")
    scopes, signal_names = [], set()
    for line in definitions.splitlines():
        match line.split():
            case ["$scope", _, scope, *_]:
                scopes.append(scope)
            case ["$upscope", *_]:
                scopes.pop()
            case ["$var", _, _, _, name, *_]:
                signal_names.add(".".join([*scopes, name]))
    return signal_names


def test_documented_signals_exist_in_verilator_vcd(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    np.savez("weights.npz", bases=rng.normal(size=(6, 16)), classes=rng.normal(size=(2, 16)))
    np.savez("samples.npz", x=rng.normal(size=(40, 6)), y=np.arange(40) % 2)
    run_cli("import", "weights.npz", "samples.npz", "-o", "model.safetensors")
    options = ["--backend", "verilator", "--config", "tiny", "--limit", 8, "--waves", "job.vcd"]
    run_cli("compare", "model.safetensors", "samples.npz", *options)

    documented_names = set(re.findall(r"^\| `([^`]+)` \|", GUIDE_PATH.read_text(), re.M))
    assert len(documented_names) >= 12
    assert documented_names - read_signal_names(tmp_path / "job.vcd") == set()


def test_documented_activity_values_match_register_offsets():
    rows = re.findall(r"^\| (0x\w+) \| (\w+) \|", GUIDE_PATH.read_text(), re.M)
    actual = {name: int(offset, 16) for offset, name in rows}
    assert actual == {register.name: register.value for register in ACTIVITY_COUNTERS}
