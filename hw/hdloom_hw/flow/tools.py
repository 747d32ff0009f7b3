"""Find and run Verilator, Icarus and Yosys, installing them from conda-forge if necessary."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hdloom.support.errors import ToolError
from hdloom.support.progress import show_elapsed_time
from hdloom_hw.flow.cache import ensure_cache_directory

_LOG_TAIL_LINE_COUNT = 20


@dataclass(frozen=True)
class _Requirement:
    program: str
    version_flag: str
    min_version: str
    conda_spec: str
    dependencies: tuple[str, ...] = ()  # other programs that must be on PATH


_REQUIREMENTS = {
    "verilator": _Requirement("verilator", "--version", "5.036", "verilator 5.052.*", ("make", "c++")),
    "icarus": _Requirement("iverilog", "-V", "12.0", "iverilog 13.*", ("vvp",)),
    # Releases before mid-2026 silently drop four bits of a 72-bit block RAM.
    "yosys": _Requirement("yosys", "-V", "0.69", "yosys 0.69.*"),
}


@dataclass(frozen=True)
class Tool:
    """An external executable."""

    path: Path
    version: str = ""

    @property
    def environment(self) -> dict[str, str]:
        """`os.environ` with the tool's directory, which holds any conda-forge compiler, first on PATH."""
        return os.environ | {"PATH": os.pathsep.join([str(self.path.parent), *os.get_exec_path()])}

    def run_command(
        self,
        arguments: Sequence[str],
        working_directory: Path,
        progress_message: str,
        *,
        stdout_file_name: str | None = None,
    ) -> str:
        """Run the tool and return its log, which is saved as `<program>.out` in `working_directory`.

        The log holds stderr and, unless `stdout_file_name` redirects it, stdout.
        Raises `ToolError` if the exit status is not 0.
        """
        log_path = working_directory / f"{self.path.stem}.out"
        with show_elapsed_time(progress_message), log_path.open("wb") as log_file, ExitStack() as exit_stack:
            stdout_file = log_file
            if stdout_file_name:
                stdout_file = exit_stack.enter_context((working_directory / stdout_file_name).open("wb"))
            completed_process = subprocess.run(
                [self.path, *arguments],
                cwd=working_directory,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=stdout_file,
                stderr=log_file,
            )
        if completed_process.returncode:
            raise ToolError(
                f"{self.path.stem} failed with exit status {completed_process.returncode}. "
                f"Last lines of {log_path}:\n{format_log_tail(log_path.read_bytes())}"
            )
        return log_path.read_text(errors="replace")


def format_log_tail(log: bytes) -> str:
    """Return the last lines of `log` as text, for an error message."""
    return "\n".join(log.decode(errors="replace").splitlines()[-_LOG_TAIL_LINE_COUNT:])


def find_tool_on_path(program: str, directory: Path | None = None) -> Tool | None:
    """Return `program` from PATH or, if given, from `directory` instead. Return None if it is absent."""
    path = shutil.which(program, path=directory)
    return Tool(Path(path).absolute()) if path else None


@cache
def find_tool(name: str) -> Tool:
    """Return `"verilator"`, `"icarus"` or `"yosys"` from PATH if it meets the minimum version.

    Otherwise return the copy in the user's cache, which is installed from conda-forge on first use.
    """
    requirement = _REQUIREMENTS[name]
    if sys.platform == "win32":
        raise ToolError(f"hdloom runs {name} only on Linux and macOS. On Windows, use WSL.")
    system_tool = find_tool_on_path(requirement.program)
    if system_tool and all(map(shutil.which, requirement.dependencies)):
        tool = _probe_tool(system_tool.path, requirement)
        if _parse_version(tool.version) >= _parse_version(requirement.min_version):
            return tool
    prefix = ensure_cache_directory(
        re.sub(r"\W+", "-", requirement.conda_spec).strip("-"),
        lambda cache_directory: _install_package(requirement, cache_directory),
    )
    return _probe_tool(prefix / "bin" / requirement.program, requirement)


def _probe_tool(path: Path, requirement: _Requirement) -> Tool:
    """Return the tool at `path` with the version that it prints, or "0.0" if it prints none."""
    command = [str(path), requirement.version_flag]
    stdout = subprocess.run(command, env=Tool(path).environment, capture_output=True, text=True).stdout
    version_match = re.search(r"\d+\.\d+", stdout)
    return Tool(path, version_match[0] if version_match else "0.0")


def _parse_version(version: str) -> list[int]:
    return [int(component) for component in version.split(".")]


def _install_package(requirement: _Requirement, prefix: Path) -> None:
    import rattler

    async def install_environment() -> None:
        records = await rattler.solve(
            ["conda-forge"], [requirement.conda_spec], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=False)

    with show_elapsed_time(f"Installing {requirement.program} from conda-forge (once)"):
        try:
            # Use a separate thread, because a notebook's main thread already runs an event loop.
            with ThreadPoolExecutor(1) as executor:
                executor.submit(asyncio.run, install_environment()).result()
        except Exception as error:  # rattler's exceptions have no common base class
            raise ToolError(
                f"cannot install {requirement.program} from conda-forge: {error}\n"
                f"Check the network, or put {requirement.program} {requirement.min_version} or newer on PATH."
            ) from error
