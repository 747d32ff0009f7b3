"""Build the design inside `MonitoredTop`, and run a cocotb test module on it in the working directory.

This runs as a subprocess, because cocotb's runner looks for the simulator on its own process's PATH.
"""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import cocotb
from cocotb_tools.runner import get_results, get_runner

from hdloom_hw.flow.tools import find_tool
from hdloom_sim.build_cache import MONITORED_TOP_NAME, generate_monitor_verilog, get_cached_build
from hdloom_sim.socket_device import WAVEFORM_PATH_VARIABLE
from hdloom_sim.verilator import LINT_WAIVERS

RESULTS_FILE_NAME = "results.xml"
# cocotb makes every signal public in Verilator, which slows compilation and simulation. It needs only ports.
_PUBLIC_PORTS_CONFIG = f'`verilator_config\npublic_flat_rw -module "{MONITORED_TOP_NAME}" -var "*"\n'
# The bus models dominate the run time, so -O0 suffices. -E makes Verilator's Python ignore cocotb's paths.
_MAKE_FLAGS = r"OPT_FAST=-O0 OPT_GLOBAL=-O0 PYTHON3=python3\ -E"


def make_cocotb_command(
    simulator: str, source_paths: Iterable[Path], test_module: str
) -> tuple[list[str], dict[str, str]]:
    """Return a command that runs `test_module`, and its environment. It exits non-zero if any test fails."""
    verilog_paths = [*generate_monitor_verilog(), *source_paths]
    command = [sys.executable, "-m", __name__, simulator, test_module, *map(str, verilog_paths)]
    return command, find_tool(simulator).environment


def _run_test_module(simulator: str, test_module: str, *source_paths: str) -> bool:
    """Return whether at least one test ran and none failed."""
    runner, waveform_path = get_runner(simulator), os.environ.get(WAVEFORM_PATH_VARIABLE)

    def build_simulator(build_directory: Path) -> None:
        arguments: list[str] = []
        if simulator == "verilator":
            (build_directory / "ports.vlt").write_text(_PUBLIC_PORTS_CONFIG)
            arguments = [*LINT_WAIVERS, "--no-public-flat-rw", "--output-split", "0", "ports.vlt"]
            os.environ["MAKEFLAGS"] = _MAKE_FLAGS
        runner.build(
            sources=source_paths,
            hdl_toplevel=MONITORED_TOP_NAME,
            build_args=arguments,
            build_dir=build_directory,
            timescale=("1ns", "1ps"),
            waves=bool(waveform_path),
        )

    # The cache key includes cocotb's path, because Verilator's executable links to its libraries by path.
    settings = f"{find_tool(simulator)} {cocotb.__version__} {cocotb.__file__} {bool(waveform_path)}"
    if waveform_path:
        # The runner passes -fst to Icarus, but the last format flag takes precedence.
        os.environ["SIM_CMD_SUFFIX"] = "-vcd"
    results_path = runner.test(
        test_module=test_module,
        hdl_toplevel=MONITORED_TOP_NAME,
        hdl_toplevel_lang="verilog",
        build_dir=get_cached_build(
            f"cocotb-{simulator}", map(Path, [__file__, *source_paths]), settings, build_simulator
        ),
        test_dir=Path.cwd(),
        results_xml=str(Path(RESULTS_FILE_NAME).resolve()),
        waves=bool(waveform_path),
        plusargs=[f"+dumpfile_path={waveform_path}"] if waveform_path else [],
    )
    test_count, failure_count = get_results(results_path)
    return test_count > 0 and failure_count == 0


if __name__ == "__main__":
    sys.exit(not _run_test_module(*sys.argv[1:]))
