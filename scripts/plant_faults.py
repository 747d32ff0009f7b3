"""Mutation testing: apply each mutation to a copy of the source tree, and check that its test fails."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

import click

from hdloom.support.errors import HdloomError
from hdloom_hw.flow.tools import find_tool, format_log_tail

REPOSITORY_ROOT = Path(__file__).resolve().parents[1]
_PACKAGE_DIRECTORIES = ("sw", "hw", "sim")
# A mutation that breaks importing or elaboration fails every test, so it proves nothing about its own.
_BUILD_CHECK_SOURCE = (
    "from hdloom.core.config import CONFIGS; import hdloom.driver.driver; "
    "from hdloom_sim.build_cache import generate_accelerator_verilog; "
    "generate_accelerator_verilog(CONFIGS['tiny'])"
)
_TESTS_FAILED_EXIT_CODE = 1


@dataclass(frozen=True)
class Mutation:
    """An entry of planted_faults.toml: `test` must fail when `original` becomes `mutated` in `file`."""

    name: str
    file: str
    original: str
    mutated: str
    test: str

    def mutate_source(self, source: str) -> str:
        """Return `source` with `original`, which must occur exactly once, replaced by `mutated`."""
        if source.count(self.original) != 1:
            raise click.ClickException(
                f"{self.file} must contain {self.original!r} exactly once, for mutation {self.name!r}"
            )
        return source.replace(self.original, self.mutated)


def read_mutations() -> list[Mutation]:
    """Return the mutations in planted_faults.toml."""
    entries = tomllib.loads(Path(__file__).with_name("planted_faults.toml").read_text())
    return [Mutation(name, **fields) for name, fields in entries.items()]


class Workspace:
    """A copy of the source tree in `directory`. It has its own cache, so no mutated build persists."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        for name in (*_PACKAGE_DIRECTORIES, "tests"):
            shutil.copytree(
                REPOSITORY_ROOT / name, directory / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        shutil.copy(REPOSITORY_ROOT / "pyproject.toml", directory)
        tool_directories = [str(find_tool(name).path.parent) for name in ("verilator", "icarus")]
        self._environment = os.environ | {
            "PATH": os.pathsep.join([*tool_directories, *os.get_exec_path()]),
            "PYTHONPATH": os.pathsep.join(str(directory / name) for name in _PACKAGE_DIRECTORIES),
            "PYTHONDONTWRITEBYTECODE": "1",
            "HDLOOM_CACHE": str(directory / "cache"),
        }

    def run_test(self, test: str) -> str | None:
        """Run `test`, a pytest node ID or a cocotb "module.name". Return its error, or None if it passes."""
        variables = {}
        if "::" not in test:
            variables["COCOTB_TEST_FILTER"] = rf"\.{re.escape(test)}$"
            test = f"tests/sim/test_cocotb.py::test_testbench_passes[{test.split('.')[0]}-icarus]"
        completed_process = self._run_python(
            "-m", "pytest", "-x", "--tb=short", test, allowed_exit_code=_TESTS_FAILED_EXIT_CODE, **variables
        )
        if not completed_process.returncode:
            return None
        stdout = completed_process.stdout.decode()
        errors = re.findall(r"^(?:E| ) +((?:\S*Error|Failed|assert)\b.*)", stdout, re.M)
        return next((error for error in errors if "returncode" not in error), "")

    def run_mutated_test(self, mutation: Mutation) -> str | None:
        """Apply `mutation`, run its test, and restore the file. Return the error, or None if it passes."""
        path = self._directory / mutation.file
        source = path.read_text()
        path.write_text(mutation.mutate_source(source))
        try:
            self._run_python("-c", _BUILD_CHECK_SOURCE)
            return self.run_test(mutation.test)
        finally:
            path.write_text(source)

    def _run_python(
        self, *arguments: str, allowed_exit_code: int = 0, **variables: str
    ) -> subprocess.CompletedProcess[bytes]:
        command, environment = [sys.executable, *arguments], self._environment | variables
        completed_process = subprocess.run(command, cwd=self._directory, env=environment, capture_output=True)
        if completed_process.returncode not in (0, allowed_exit_code):
            raise click.ClickException(
                f"Python exited with code {completed_process.returncode} in the copy of the source tree:\n"
                f"{format_log_tail(completed_process.stdout + completed_process.stderr)}"
            )
        return completed_process


@click.command(
    help=f"{__doc__}\n\nWith WORDS, apply only the mutations whose names contain one of them. "
    "Exits with 1 if any mutation is missed."
)
@click.argument("words", nargs=-1)
def main(words: tuple[str, ...]) -> None:
    """Check that the selected tests pass without mutations, then that each fails with its mutation."""
    mutations = [
        mutation for mutation in read_mutations() if not words or any(word in mutation.name for word in words)
    ]
    if not mutations:
        raise click.ClickException(
            "no mutation's name contains any of WORDS: see scripts/planted_faults.toml"
        )
    caught_count = 0
    with tempfile.TemporaryDirectory(prefix="hdloom-mutations-") as directory:
        try:
            workspace = Workspace(Path(directory))
        except HdloomError as error:
            raise click.ClickException(str(error)) from error
        click.echo("Running the tests without mutations")
        for test in dict.fromkeys(mutation.test for mutation in mutations):
            if (failure := workspace.run_test(test)) is not None:
                raise click.ClickException(f"{test} fails without a mutation: {failure}")
        for mutation in mutations:
            failure = workspace.run_mutated_test(mutation)
            caught_count += failure is not None
            click.echo(
                f"MISSED  {mutation.name}" if failure is None else f"caught  {mutation.name}: {failure[:100]}"
            )
    click.echo(f"{caught_count} of {len(mutations)} mutations caught")
    sys.exit(caught_count < len(mutations))


if __name__ == "__main__":
    main()
