"""Measure the time and memory that functions and `hdloom` commands use."""

import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click


@dataclass(frozen=True)
class CommandResult:
    """Resource usage and output of a command that succeeded."""

    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float  # peak resident set size of the largest process
    stdout: bytes

    def parse_json(self) -> dict[str, Any]:
        """Parse the output of a command that ran with `--json`."""
        return json.loads(self.stdout)


def run_hdloom(*arguments: object, **environment: str) -> CommandResult:
    """Run `hdloom` in a subprocess with extra `environment` variables. Raise `ClickException` if it fails."""
    command = [sys.executable, "-m", "hdloom", *map(str, arguments)]
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start_time = time.perf_counter()
        process = subprocess.Popen(command, stdout=stdout, stderr=stderr, env=os.environ | environment)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - start_time
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode:
            raise click.ClickException(
                f"{' '.join(command)} failed:\n{(stdout.read() + stderr.read()).decode()}"
            )
        peak_kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
        return CommandResult(
            wall_seconds, usage.ru_utime + usage.ru_stime, peak_kilobytes / 1024, stdout.read()
        )


def time_call(function: Callable[..., object], *arguments: object) -> tuple[float, float]:
    """Return the CPU seconds and wall-clock seconds of one call. CPU time varies less on a shared machine."""
    cpu_start, wall_start = time.process_time(), time.perf_counter()
    function(*arguments)
    return time.process_time() - cpu_start, time.perf_counter() - wall_start


def measure_min_seconds(function: Callable[[], object]) -> float:
    """Return the wall-clock seconds per call in the fastest repetition.

    A warm-up repetition sets the call count. Three more follow, or one if the warm-up took 2 s or longer.
    """
    timer = timeit.Timer(function)
    call_count, warm_up_seconds = timer.autorange()
    return min(warm_up_seconds, *timer.repeat(3 if warm_up_seconds < 2 else 1, call_count)) / call_count
