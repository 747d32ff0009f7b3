"""Generate Vivado's Tcl script, run it in batch mode, and parse its reports."""

import re
from collections.abc import Iterable
from pathlib import Path

from hdloom.support.errors import InputError, ToolError
from hdloom_hw.flow.build_plan import (
    CONSTRAINTS_FILE_NAME,
    RAW_BITSTREAM_FILE_NAME,
    TOP_MODULE_NAME,
    BuildPlan,
    ImplementationResult,
)
from hdloom_hw.flow.netlist import Resources
from hdloom_hw.flow.tools import find_tool_on_path

SCRIPT_FILE_NAME = "vivado.tcl"
_BATCH_ARGUMENTS = ("-mode", "batch", "-nojournal", "-source", SCRIPT_FILE_NAME)
_UTILISATION_REPORT_NAME = "utilization.rpt"
_TIMING_REPORT_NAME = "timing.rpt"
_RESOURCE_ROW_LABELS = ("Slice LUTs", "Slice Registers", "Block RAM Tile", "DSPs")


def generate_script(source_file_names: Iterable[str], plan: BuildPlan) -> str:
    """Return the Tcl script that synthesises, implements, and writes the reports and the bitstream."""
    return f"""\
# Run with: vivado {" ".join(_BATCH_ARGUMENTS)}
cd [file dirname [file normalize [info script]]]
file delete {RAW_BITSTREAM_FILE_NAME}
read_verilog {{{" ".join(source_file_names)}}}
read_xdc {CONSTRAINTS_FILE_NAME}
synth_design -top {TOP_MODULE_NAME} -part {plan.board.part}
if {{[llength [get_clocks]] == 0}} {{error "The clock is not constrained"}}
opt_design
place_design
phys_opt_design
route_design
report_utilization -file {_UTILISATION_REPORT_NAME}
report_timing_summary -file {_TIMING_REPORT_NAME}
write_bitstream -force {RAW_BITSTREAM_FILE_NAME}
"""


class Vivado:
    """The Vivado toolchain. The constructor raises `ToolError` if `vivado` is not on PATH."""

    def __init__(self) -> None:
        tool = find_tool_on_path("vivado")
        if tool is None:
            raise ToolError(
                "vivado is not on PATH. Install it from https://www.xilinx.com/support/download.html and run "
                "its settings64 script. 2025.2 needs no licence file for the Zynq-7010 and 7020. "
                "Or use --toolchain openxc7, or --until verilog to build on another machine."
            )
        self._tool = tool

    def implement_design(self, output_directory: Path, plan: BuildPlan) -> ImplementationResult:
        """Run the Tcl script in `output_directory`, and parse its reports."""
        self._tool.run_command(_BATCH_ARGUMENTS, output_directory, "Building with Vivado")
        return read_reports(output_directory, plan)


def read_reports(output_directory: Path, plan: BuildPlan) -> ImplementationResult:
    """Parse the utilisation and timing reports of a completed run. Raise `ToolError` on a hold violation."""
    if not (output_directory / RAW_BITSTREAM_FILE_NAME).is_file():
        raise InputError(
            f"{output_directory} has no {RAW_BITSTREAM_FILE_NAME}. "
            f"First run this in that directory: vivado {' '.join(_BATCH_ARGUMENTS)}"
        )

    def parse_values(report_name: str, pattern: str) -> list[float]:
        report_path = output_directory / report_name
        match = re.search(pattern, report_path.read_text(errors="replace"))
        if match is None:
            raise ToolError(f"cannot parse Vivado's report {report_path}: the expected values are missing")
        return [float(value) for value in match.groups()]

    luts, flip_flops, bram36, dsps = (
        parse_values(_UTILISATION_REPORT_NAME, rf"\|\s*{label}\*?\s*\|\s*([\d.]+)\s*\|")[0]
        for label in _RESOURCE_ROW_LABELS
    )
    # The first slack table covers the whole design. Its columns are WNS, TNS, two endpoint counts and WHS.
    slack_pattern = r"\s+(-?\d+\.\d+)"
    setup_slack_ns, hold_slack_ns = parse_values(
        _TIMING_REPORT_NAME,
        rf"Design Timing Summary[-|\s]+WNS\(ns\).*\n[- ]+{slack_pattern}(?:\s+\S+){{3}}{slack_pattern}",
    )
    if hold_slack_ns < 0:
        raise ToolError(
            f"Vivado reports a hold time violation of {-hold_slack_ns} ns, which a slower clock cannot fix: "
            f"see {_TIMING_REPORT_NAME}"
        )
    fmax_mhz = 1000 / (round(1000 / plan.clock_mhz, 3) - setup_slack_ns)
    safe_clock_mhz = plan.clock_mhz if setup_slack_ns >= 0 else fmax_mhz
    resources = Resources(int(luts), int(flip_flops), bram36, int(dsps))
    return ImplementationResult(resources, fmax_mhz, safe_clock_mhz)
