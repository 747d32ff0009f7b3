"""The stages of `hdloom build`, which all write to one output directory."""

from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from amaranth.lib import wiring

from hdloom.core.clock import find_fastest_clock
from hdloom.core.config import Config
from hdloom.core.manifest import Manifest, compute_file_sha256, get_manifest_path
from hdloom.support.atomic_write import write_atomically
from hdloom.support.errors import ToolError
from hdloom.support.progress import show_elapsed_time
from hdloom_hw.flow import vivado
from hdloom_hw.flow.build_plan import (
    BITSTREAM_FILE_NAME,
    CONSTRAINTS_FILE_NAME,
    PLAN_FILE_NAME,
    RAW_BITSTREAM_FILE_NAME,
    TOP_MODULE_NAME,
    BuildPlan,
    ImplementationResult,
)
from hdloom_hw.flow.c_header import generate_c_header
from hdloom_hw.flow.config_selection import check_buildable, check_no_dsp_adders
from hdloom_hw.flow.netlist import LogicPath, Resources
from hdloom_hw.flow.openxc7 import OpenXC7
from hdloom_hw.flow.tools import Tool, find_tool
from hdloom_hw.flow.verilog import generate_synthesis_verilog
from hdloom_hw.flow.yosys import generate_yosys_files, run_synthesis
from hdloom_hw.zynq.ip_core import IPCore
from hdloom_hw.zynq.top import ZynqTop

_CORE_MODULE_NAME = "hdloom_core"


@dataclass(frozen=True)
class BuildReport:
    """The result of a build. A field that the last stage does not measure is None.

    The field names, and those of `Resources` and `LogicPath`, are the keys of `hdloom build --json`.
    """

    files: list[str]
    resources: Resources | None = None
    deepest_path: LogicPath | None = None
    fmax_mhz: float | None = None
    clock_mhz: float | None = None  # the highest frequency that the driver will use
    timing_met: bool | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the report as a JSON object, with the fields of `resources` at the top level."""
        report = asdict(self)
        resources = report.pop("resources") or dict.fromkeys(field.name for field in fields(Resources))
        return resources | report


def build_design(output_directory: Path, plan: BuildPlan, last_stage: str) -> BuildReport:
    """Build the Zynq top level up to `last_stage`: `"verilog"`, `"synth"` or `"bitstream"`."""
    open_toolchain = plan.toolchain == "openxc7"
    if open_toolchain and last_stage == "bitstream":
        check_no_dsp_adders(plan.config, plan.board.part)
    check_buildable(plan.config, plan.board.part, plan.toolchain)
    toolchain = (OpenXC7(plan) if open_toolchain else vivado.Vivado()) if last_stage == "bitstream" else None
    yosys = find_tool("yosys") if last_stage == "synth" else None

    top = ZynqTop(plan.config, len(plan.board.leds))
    sources = _generate_sources(top, TOP_MODULE_NAME, output_directory, open_toolchain=open_toolchain)
    files = sources | generate_yosys_files(sources, TOP_MODULE_NAME, io_pads=True, ramb18_only=open_toolchain)
    files |= {
        CONSTRAINTS_FILE_NAME: plan.board.generate_constraints(plan.clock_mhz),
        vivado.SCRIPT_FILE_NAME: vivado.generate_script(sources, plan),
        PLAN_FILE_NAME: plan.to_json(),
    }
    # Delete a stale bitstream, so that it cannot be published with this plan's manifest.
    (output_directory / RAW_BITSTREAM_FILE_NAME).unlink(missing_ok=True)
    _write_files(output_directory, files)
    if toolchain:
        return _publish_bitstream(output_directory, plan, toolchain.implement_design(output_directory, plan))
    return _make_report(output_directory, files, yosys, TOP_MODULE_NAME)


def build_core(output_directory: Path, config: Config, last_stage: str) -> BuildReport:
    """Build the IP core and its C header up to `last_stage`: `"verilog"` or `"synth"`."""
    yosys = find_tool("yosys") if last_stage == "synth" else None
    sources = _generate_sources(IPCore(config), _CORE_MODULE_NAME, output_directory, open_toolchain=False)
    files = sources | generate_yosys_files(sources, _CORE_MODULE_NAME, io_pads=False, ramb18_only=False)
    files["hdloom_registers.h"] = generate_c_header(config)
    _write_files(output_directory, files)
    return _make_report(output_directory, files, yosys, _CORE_MODULE_NAME)


def finish_build(output_directory: Path) -> BuildReport:
    """Publish the bitstream and manifest of a separate Vivado run, which may be from another machine."""
    plan = replace(BuildPlan.from_directory(output_directory), toolchain="vivado")
    return _publish_bitstream(output_directory, plan, vivado.read_reports(output_directory, plan))


def _generate_sources(
    top: wiring.Component, module_name: str, output_directory: Path, *, open_toolchain: bool
) -> dict[str, str]:
    """Create `output_directory`, then return the Verilog text by file name."""
    output_directory.mkdir(parents=True, exist_ok=True)
    with show_elapsed_time("Generating Verilog"):
        return generate_synthesis_verilog(top, module_name, open_toolchain=open_toolchain)


def _write_files(output_directory: Path, files: dict[str, str]) -> None:
    for file_name, text in files.items():
        write_atomically(output_directory / file_name, text.encode())


def _make_report(
    output_directory: Path, files: dict[str, str], yosys: Tool | None, module_name: str
) -> BuildReport:
    """List the generated files and, if `yosys` is not None, synthesise them and add the netlist's metrics."""
    if yosys is None:
        return BuildReport(sorted(files))
    netlist = run_synthesis(yosys, output_directory, module_name)
    return BuildReport(sorted(files), netlist.count_resources(), netlist.find_deepest_path())


def _publish_bitstream(output_directory: Path, plan: BuildPlan, result: ImplementationResult) -> BuildReport:
    """Copy the toolchain's bitstream to its final name, and write its manifest."""
    raw_bitstream_path = output_directory / RAW_BITSTREAM_FILE_NAME
    bitstream = raw_bitstream_path.read_bytes()
    if not bitstream:
        raise ToolError(f"{raw_bitstream_path} is empty")
    timing_met = result.safe_clock_mhz >= plan.clock_mhz
    clock_mhz = plan.clock_mhz if timing_met else find_fastest_clock(result.safe_clock_mhz)
    bitstream_path = output_directory / BITSTREAM_FILE_NAME
    write_atomically(bitstream_path, bitstream)
    Manifest(
        config=plan.config,
        board=plan.board.name,
        part=plan.board.part,
        toolchain=plan.toolchain,
        clock_mhz=clock_mhz,
        fmax_mhz=result.fmax_mhz,
        resources=asdict(result.resources),
        sha256=compute_file_sha256(bitstream_path),
    ).write_sidecar(bitstream_path)
    file_names = [bitstream_path.name, get_manifest_path(bitstream_path).name]
    return BuildReport(file_names, result.resources, None, result.fmax_mhz, clock_mhz, timing_met)
