"""Run the other tests of this directory under each PYNQ image's Python, NumPy and pynq."""

import os
import platform
import subprocess
from pathlib import Path

import pytest

RUN_SCRIPT = Path(__file__).parents[2] / "scripts" / "run"


@pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"),
    reason="pynq installs on x86-64 Linux only",
)
@pytest.mark.parametrize("pynq_version", ["3.0.1", "3.1.2"])
def test_board_tests_pass(pynq_version, tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    command = [RUN_SCRIPT, "test-board", pynq_version, "-p", "no:cacheprovider", "--basetemp", tmp_path]
    completed_process = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL)
    assert completed_process.returncode == 0
