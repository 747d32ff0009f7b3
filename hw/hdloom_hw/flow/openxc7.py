"""The open toolchain: Yosys, nextpnr and Project X-Ray, as openXC7 packages them."""

import re
from pathlib import Path

from hdloom.support.errors import ToolError
from hdloom.support.progress import show_elapsed_time
from hdloom_hw.flow.build_plan import (
    CONSTRAINTS_FILE_NAME,
    RAW_BITSTREAM_FILE_NAME,
    TOP_MODULE_NAME,
    BuildPlan,
    ImplementationResult,
)
from hdloom_hw.flow.config_selection import SMALLER_CONFIG_HINT
from hdloom_hw.flow.openxc7_installation import Engine, find_installation
from hdloom_hw.flow.parts import get_device
from hdloom_hw.flow.placer.placer import place_netlist
from hdloom_hw.flow.tools import find_tool
from hdloom_hw.flow.utilisation import check_fit
from hdloom_hw.flow.yosys import NETLIST_FILE_NAME, run_synthesis

# nextpnr's timing omits the PS7 and clock skew and, in nextpnr-xilinx, block RAM,
# so its maximum frequency is derated by this factor.
_FMAX_DERATING_FACTOR = 0.8
# nextpnr-xilinx's own placer does not terminate on an array that uses a larger fraction of the LUTs.
_NEXTPNR_PLACER_MAX_LUT_FRACTION = 0.35

_PACKED_NETLIST_FILE_NAME = "packed.json"
_FASM_FILE_NAME = "hdloom.fasm"
_FRAMES_FILE_NAME = "hdloom.frames"


class OpenXC7:
    """The openXC7 toolchain. The constructor locates every program and database, to fail early."""

    def __init__(self, plan: BuildPlan) -> None:
        self._installation = find_installation(plan.board.part)
        self._yosys = find_tool("yosys")

    def implement_design(self, output_directory: Path, plan: BuildPlan) -> ImplementationResult:
        """Synthesise, place and route the sources in `output_directory`, and write the bitstream there."""
        resources = run_synthesis(self._yosys, output_directory, TOP_MODULE_NAME).count_resources()
        check_fit(plan.config, resources, plan.board.part, SMALLER_CONFIG_HINT)
        log = self._run_place_and_route(
            output_directory, plan, resources.luts / get_device(plan.board.part).luts
        )
        frequencies = re.findall(r"Max frequency for clock.*?: ([\d.]+) MHz", log)
        if not frequencies:
            raise ToolError(f"{self._installation.nextpnr.tool.path.name} reported no clock frequency")
        self._assemble_bitstream(output_directory, plan.board.part)
        fmax_mhz = float(frequencies[-1])
        return ImplementationResult(resources, fmax_mhz, _FMAX_DERATING_FACTOR * fmax_mhz)

    def _run_place_and_route(self, output_directory: Path, plan: BuildPlan, lut_fraction: float) -> str:
        """Run nextpnr, using hdloom's placer where it is required, and return nextpnr's log."""
        nextpnr, part = self._installation.nextpnr, plan.board.part
        common_arguments = [
            *("--chipdb", str(self._installation.chip_database)),
            *("--freq", f"{plan.clock_mhz / _FMAX_DERATING_FACTOR:g}", "--timing-allow-fail"),
        ]
        input_arguments = ["--json", NETLIST_FILE_NAME, "--xdc", CONSTRAINTS_FILE_NAME]
        if nextpnr.engine is Engine.HIMBAECHEL:
            # This engine ignores BEL attributes, so it cannot use hdloom's placement. On this design,
            # its electrostatic placer gives a third of the wirelength of its default placer.
            arguments = [
                *("--placer", "static", "--device", part, "--json", NETLIST_FILE_NAME),
                *("-o", f"xdc={CONSTRAINTS_FILE_NAME}", "-o", f"fasm={_FASM_FILE_NAME}"),
            ]
            # By default, carry chains compete with LUT RAM for the first slice of each tile.
            if nextpnr.has_himbaechel_option(part, "carry-both-slices"):
                arguments += ["-o", "carry-both-slices=1"]
        elif lut_fraction <= _NEXTPNR_PLACER_MAX_LUT_FRACTION:
            arguments = [*input_arguments, "--fasm", _FASM_FILE_NAME]
        else:
            nextpnr.tool.run_command(
                [*common_arguments, *input_arguments, "--pack-only", "--write", _PACKED_NETLIST_FILE_NAME],
                output_directory,
                "Packing",
            )
            with show_elapsed_time("Running hdloom's placer"):
                place_netlist(
                    output_directory / _PACKED_NETLIST_FILE_NAME, self._installation.xray_database, part
                )
            arguments = ["--json", _PACKED_NETLIST_FILE_NAME, "--no-pack", "--fasm", _FASM_FILE_NAME]
        return nextpnr.tool.run_command(
            [*common_arguments, *arguments], output_directory, "Placing and routing"
        )

    def _assemble_bitstream(self, output_directory: Path, part: str) -> None:
        # fpga-as is never used: released versions corrupt block RAM settings and omit Zynq features.
        installation, database = self._installation, self._installation.xray_database
        installation.fasm2frames.run_command(
            ["--part", part, "--db-root", str(database), _FASM_FILE_NAME],
            output_directory,
            "Assembling the bitstream",
            stdout_file_name=_FRAMES_FILE_NAME,
        )
        arguments = [
            *("--part_file", str(database / part / "part.yaml"), "--frm_file", _FRAMES_FILE_NAME),
            *("--output_file", RAW_BITSTREAM_FILE_NAME, "--part_name", part),
        ]
        installation.xc7frames2bit.run_command(arguments, output_directory, "Writing the bitstream")
