"""Locate openXC7's programs and databases, as Nix, Docker, apio and the prebuilt releases install them."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from itertools import product
from pathlib import Path

from hdloom.support.errors import ToolError
from hdloom_hw.flow.parts import get_device
from hdloom_hw.flow.tools import Tool, find_tool_on_path

# This revision has nextpnr-xilinx 0.9.3, which accepts hdloom's placement.
PINNED_FLAKE = "github:openXC7/toolchain-nix/db39a956b6b7bfe60f7b566a2bc0802a44086010"

# `nextpnr-xilinx` is first because other toolchains ship a `nextpnr-himbaechel` for other FPGA families.
_NEXTPNR_NAMES = ("nextpnr-xilinx", "nextpnr-himbaechel-xilinx", "nextpnr-himbaechel")
_HELP_TIMEOUT_SECONDS = 60
_INSTALL_HINT = (
    "Install openXC7 with apio, put a prebuilt release's bin directory on PATH, "
    f"or run `nix develop {PINNED_FLAKE}`"
)


class Engine(Enum):
    """A nextpnr code base. Each value is an option that only that engine's `--help` lists."""

    HIMBAECHEL = "--device"
    XILINX = "--fasm"


@dataclass(frozen=True)
class Nextpnr:
    """A nextpnr executable and its engine."""

    tool: Tool
    engine: Engine

    @property
    def prefixes(self) -> list[Path]:
        """The program's installation prefixes, before and after resolving symbolic links."""
        return [self.tool.path.parent.parent, self.tool.path.resolve().parent.parent]

    def has_himbaechel_option(self, part: str, name: str) -> bool:
        """Return whether this release of nextpnr-himbaechel accepts `-o name=VALUE` for `part`."""
        return name in _read_help(self.tool, "--device", part, "-o", "help")


@dataclass(frozen=True)
class Installation:
    """The programs and databases that generate a bitstream for one part."""

    nextpnr: Nextpnr
    fasm2frames: Tool
    xc7frames2bit: Tool
    xray_database: Path  # Project X-Ray's zynq7 directory
    chip_database: Path


def find_installation(part: str) -> Installation:
    """Locate the programs and databases for `part`, or raise `ToolError` naming the first missing one."""
    nextpnr = find_nextpnr()
    if nextpnr is None:
        raise ToolError(f"cannot find a working nextpnr-xilinx or nextpnr-himbaechel. {_INSTALL_HINT}")
    return Installation(
        nextpnr,
        _require_program("fasm2frames"),
        _require_program("xc7frames2bit"),
        _find_xray_database(nextpnr, part),
        _find_chip_database(nextpnr, part),
    )


def find_nextpnr() -> Nextpnr | None:
    """Return the first nextpnr whose options identify its engine. Packages use one name for both engines."""
    for name in _NEXTPNR_NAMES:
        if (tool := _find_program(name)) and (engine := _detect_engine(tool)):
            return Nextpnr(tool, engine)
    return None


def _detect_engine(tool: Tool) -> Engine | None:
    """Return None for a program that lists neither engine's options, such as Nix's compatibility shim."""
    help_tokens = _read_help(tool, "--help").split()
    return next((engine for engine in Engine if engine.value in help_tokens), None)


def _read_help(tool: Tool, *arguments: str) -> str:
    """Return the program's stdout and stderr, whatever its exit status, or "" if it cannot run."""
    try:
        completed_process = subprocess.run(
            [tool.path, *arguments],
            env=tool.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_HELP_TIMEOUT_SECONDS,
        )
    except OSError, subprocess.TimeoutExpired:
        return ""
    return (completed_process.stdout + completed_process.stderr).decode(errors="replace")


def _find_program(name: str) -> Tool | None:
    """Search PATH, then apio's package, which apio does not add to PATH."""
    apio_home = Path(os.environ.get("APIO_HOME") or Path.home() / ".apio")
    apio_packages = Path(os.environ.get("APIO_PACKAGES") or apio_home / "packages")
    return find_tool_on_path(name) or find_tool_on_path(name, apio_packages / "openxc7" / "bin")


def _require_program(name: str) -> Tool:
    if tool := _find_program(name):
        return tool
    raise ToolError(f"cannot find {name}. {_INSTALL_HINT}")


def _find_xray_database(nextpnr: Nextpnr, part: str) -> Path:
    directories = [prefix / "share/nextpnr/external/prjxray-db" for prefix in nextpnr.prefixes]
    return _find_database_file("PRJXRAY_DB_DIR", directories, [f"zynq7/{part}/part.yaml"]).parents[1]


def _find_chip_database(nextpnr: Nextpnr, part: str) -> Path:
    file_names = [f"{part.partition('-')[0]}.bin"]
    if nextpnr.engine is Engine.HIMBAECHEL:
        # The engines' formats differ, and only himbaechel's has this name.
        file_names = [f"chipdb-{get_device(part).die}.bin", *file_names]
    # Prebuilt releases and apio; `cmake --install`; older releases and apio 1.6.
    subdirectories = ("share/nextpnr/himbaechel/xilinx", "share/himbaechel/xilinx", "chipdb")
    directories = [prefix / name for prefix, name in product(nextpnr.prefixes, subdirectories)]
    # Nix has a separate package. `nix shell` puts its script on PATH, and `nix build` links it as `result`.
    if script := shutil.which("get_chipdb_zynq7.sh"):
        directories.append(Path(script).resolve().parent.parent)
    directories.append(Path("result"))
    hint = ". With Nix, first run `nix build FLAKE#nextpnr-xilinx-chipdb.zynq7` here, for the shell's FLAKE"
    return _find_database_file("ZYNQ7_CHIPDB", directories, file_names, hint)


def _find_database_file(
    variable: str, default_directories: Iterable[Path], file_names: list[str], hint: str = ""
) -> Path:
    """Search the directory in the environment variable `variable` or, if it is unset, the defaults."""
    override = os.environ.get(variable)
    directories = [Path(override)] if override else list(dict.fromkeys(default_directories))
    for directory, file_name in product(directories, file_names):
        if (directory / file_name).is_file():
            return (directory / file_name).absolute()
    raise ToolError(
        f"cannot find {' or '.join(file_names)} in {', '.join(map(str, directories))}. "
        f"Set {variable} to the directory that contains it{hint}"
    )
