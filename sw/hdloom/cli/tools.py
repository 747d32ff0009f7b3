"""`hdloom tools`."""

from __future__ import annotations

import click

_TOOL_NAMES = ("verilator", "icarus", "yosys")


@click.group("tools")
def manage_tools() -> None:
    """Manage the simulators and the synthesis tool."""


@manage_tools.command("install")
@click.argument("tool_names", nargs=-1, type=click.Choice(_TOOL_NAMES))
def install_tools(tool_names: tuple[str, ...]) -> None:
    """Install the named tools, or all three, from conda-forge.

    A tool is installed into the user's cache directory unless a recent enough version is on PATH. Prints
    each tool's version and path.
    """
    from hdloom_hw.flow.tools import find_tool

    for name in tool_names or _TOOL_NAMES:
        tool = find_tool(name)
        click.echo(f"{name} {tool.version}: {tool.path}")
