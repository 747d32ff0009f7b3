"""`hdloom build`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hdloom.cli.options import json_option, make_config_option
from hdloom.core.clock import find_fastest_clock
from hdloom.core.config import CLOCK_MHZ, CONFIGS, Config

if TYPE_CHECKING:
    from hdloom_hw.flow.build import BuildReport


@click.command("build")
@click.option(
    "-o",
    "--output",
    "output_directory",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The output directory.",
)
@click.option(
    "--board",
    "board_name",
    default="pynq-z2",
    show_default=True,
    metavar="pynq-z2|pynq-z1|zybo-z7-10|FILE",
    help="The target board: a built-in name, or a TOML file that describes another board.",
)
@make_config_option("the fastest that the toolchain can build for the board")
@click.option(
    "--toolchain",
    type=click.Choice(("vivado", "openxc7")),
    default="vivado",
    show_default=True,
    help="The toolchain that produces the bitstream: Vivado, or the open-source openXC7.",
)
@click.option(
    "--until",
    "last_stage",
    type=click.Choice(("verilog", "synth", "bitstream")),
    help="The last stage to run. `synth` always uses Yosys.  [default: bitstream; verilog with --core]",
)
@click.option(
    "--clock",
    "clock_mhz",
    type=float,
    default=CLOCK_MHZ,
    show_default=True,
    metavar="MHZ",
    help="The target clock frequency. It is rounded down to one that the Zynq can generate.",
)
@click.option(
    "--core",
    "core_only",
    is_flag=True,
    help="Build an IP core without the Zynq processing system (PS7), for integration into another design.",
)
@click.option(
    "--finish",
    "finish_only",
    is_flag=True,
    help="Only write the bitstream and manifest, from a directory that Vivado built on another machine.",
)
@json_option
def build_hardware(
    output_directory: Path,
    board_name: str,
    config: Config | None,
    toolchain: str,
    last_stage: str | None,
    clock_mhz: float,
    core_only: bool,
    finish_only: bool,
    as_json: bool,
) -> None:
    """Build the accelerator as Verilog, a netlist or a bitstream.

    One bitstream runs every model. Its manifest records the configuration and the clock frequency. If the
    design misses timing at --clock, the manifest records the highest safe frequency.
    """
    from hdloom_hw.flow import build as flow
    from hdloom_hw.flow.board import resolve_board
    from hdloom_hw.flow.build_plan import BuildPlan
    from hdloom_hw.flow.config_selection import select_default_config

    if finish_only:
        report = flow.finish_build(output_directory)
    elif core_only and last_stage == "bitstream":
        raise click.UsageError("--core omits the PS7, so it cannot become a bitstream by itself")
    elif core_only:
        config = config or CONFIGS["z7020-open" if toolchain == "openxc7" else "z7020"]
        report = flow.build_core(output_directory, config, last_stage or "verilog")
    else:
        board = resolve_board(board_name)
        config = config or select_default_config(board.part, toolchain)
        plan = BuildPlan(config, board, toolchain, find_fastest_clock(clock_mhz))
        report = flow.build_design(output_directory, plan, last_stage or "bitstream")

    click.echo(json.dumps(report.to_dict()) if as_json else _format_report(report, output_directory))
    if report.timing_met is False:
        click.echo(
            f"Timing was missed. The manifest records the fastest safe clock, {report.clock_mhz:.4g} MHz.",
            err=True,
        )


def _format_report(report: BuildReport, output_directory: Path) -> str:
    lines = [f"Wrote to {output_directory}: {', '.join(report.files)}"]
    if resources := report.resources:
        lines.append(
            f"{resources.luts:,} LUTs, {resources.flip_flops:,} flip-flops, "
            f"{resources.bram36:g} BRAM36, {resources.dsps} DSPs"
        )
    if path := report.deepest_path:
        lines.append(
            f"Deepest path: {path.luts} LUTs and {path.carry4s} CARRY4s, from {path.start} to {path.end}"
        )
    if report.fmax_mhz:
        lines.append(
            f"Routed at a reported {report.fmax_mhz:.1f} MHz. It will run at {report.clock_mhz:.4g} MHz."
        )
    return "\n".join(lines)
