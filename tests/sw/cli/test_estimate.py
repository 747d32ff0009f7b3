import json

import pytest

from support.cli_runner import run_cli
from support.paths import FILES_DIRECTORY

MODEL_PATH = FILES_DIRECTORY / "machines-v1.safetensors"


def test_estimate_reports_cycles_throughput_and_bottleneck():
    result = json.loads(run_cli("estimate", MODEL_PATH, "--samples", 500, "--json"))
    assert result["samples_per_second"] == pytest.approx(500 * 1e8 / result["cycles"])
    assert result["limited_by"] == "encoder"
    assert "Limited by:  the encoder" in run_cli("estimate", MODEL_PATH)
