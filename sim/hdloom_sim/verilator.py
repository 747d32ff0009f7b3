"""The Verilator back end, with a timing model of the board's memory. All published speeds come from it."""

import os
import shutil
from pathlib import Path

from hdloom.core.config import BEAT_BYTES, CLOCK_MHZ, OUTSTANDING_BURSTS, Config
from hdloom.core.timing import (
    MEMORY_BYTES_PER_CYCLE,
    MEMORY_LATENCY,
    MEMORY_SLOW_INTERVAL,
    MEMORY_SLOW_LATENCY,
)
from hdloom_hw import ACCELERATOR_MODULE_NAME
from hdloom_hw.flow.tools import find_tool
from hdloom_sim.build_cache import generate_accelerator_verilog, get_cached_build
from hdloom_sim.socket_device import Operation, SocketDevice

_HARNESS_PATH = Path(__file__).with_name("verilator_harness.cpp")
_TRACED_TOP_PATH = Path(__file__).with_name("traced_top.h")
_EXECUTABLE_NAME = "device"
# Prepended to the harness as C++ constants.
_HARNESS_CONSTANTS = {
    "kBeatBytes": BEAT_BYTES,
    "kMaxOutstandingBursts": OUTSTANDING_BURSTS,
    "kMemoryBytesPerCycle": MEMORY_BYTES_PER_CYCLE,
    "kMemoryLatencyCycles": MEMORY_LATENCY,
    "kSlowBurstLatencyCycles": MEMORY_SLOW_LATENCY,
    "kMeanSlowBurstInterval": MEMORY_SLOW_INTERVAL,
    **{operation.name: operation.value for operation in Operation},
}
# These modules contain most of the signals. Their ports are still traced in their parents.
_UNTRACED_MODULES = ("block", "lane", "score_lane")
_TRACING_ARGUMENTS = ("--trace", "--timescale", "1ns/1ns", "--output-split", "0", "untraced.vlt")

# Yosys writes Verilog that relies on implicit widths and on case statements with no default.
LINT_WAIVERS = ("-Wno-fatal", "-Wno-lint", "-Wno-style", "-Wno-ZERODLY", "--no-timing")


def open_verilator(config: Config, waveform_path: Path | None = None) -> SocketDevice:
    """Start a Verilator simulation of `config`, compiling it on a cache miss.

    If given, `waveform_path` is the VCD file to write. Tracing uses a separate, unoptimised build.
    """
    definitions = "".join(f"constexpr int {name} = {value};\n" for name, value in _HARNESS_CONSTANTS.items())
    harness_source = definitions + _HARNESS_PATH.read_text()
    class_name, tracing_files = ("Vdesign", _generate_tracing_files()) if waveform_path else ("Vtop", {})
    arguments = [
        *("--cc", "--exe", "--build", "-j", "0", "-O3", "--x-assign", "fast", "--x-initial", "0"),
        *(
            "--prefix",
            class_name,
            "--top-module",
            ACCELERATOR_MODULE_NAME,
            "--Mdir",
            "objects",
            "-o",
            f"../{_EXECUTABLE_NAME}",
        ),
        *("-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0" if waveform_path else "OPT_FAST=-O1", *LINT_WAIVERS),
        *(_TRACING_ARGUMENTS if waveform_path else ()),
    ]

    verilog_paths = generate_accelerator_verilog(config)

    def build_simulator(build_directory: Path) -> None:
        verilator = find_tool("verilator")
        for file_name, text in ({_HARNESS_PATH.name: harness_source} | tracing_files).items():
            (build_directory / file_name).write_text(text)
        sources = [*map(str, verilog_paths), str(build_directory / _HARNESS_PATH.name)]
        verilator.run_command(
            [*arguments, *sources], build_directory, f"Compiling the {config.name} simulator (once)"
        )
        shutil.rmtree(build_directory / "objects")

    settings = f"{harness_source} {arguments}{''.join(tracing_files.values())}"
    cache_directory = get_cached_build("verilator", verilog_paths, settings, build_simulator)
    return SocketDevice([str(cache_directory / _EXECUTABLE_NAME)], os.environ, waveform_path)


def _generate_tracing_files() -> dict[str, str]:
    directives = "".join(f'tracing_off -file "*hdloom_{module}.v"\n' for module in _UNTRACED_MODULES)
    return {
        "Vtop.h": f"constexpr int kHalfPeriodNs = {500 // CLOCK_MHZ};\n{_TRACED_TOP_PATH.read_text()}",
        "untraced.vlt": f"`verilator_config\n{directives}",
    }
