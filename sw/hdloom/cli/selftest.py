"""`hdloom selftest`."""

from __future__ import annotations

import json
import platform
from contextlib import closing
from importlib.metadata import distributions
from typing import Any

import click

from hdloom.cli.options import DEVICE_BACKENDS, board_options, config_option, json_option
from hdloom.cli.reports import format_report_line
from hdloom.core.config import Config
from hdloom.driver.board.options import BoardOptions
from hdloom.support.errors import DeviceError

_BOARD_SAMPLE_COUNT = 20_000
_SIMULATOR_BATCH_COUNT = 4


@click.command("selftest")
@click.option(
    "--backend",
    type=click.Choice(DEVICE_BACKENDS),
    help="The back end to test.  [default: pynq on a board, verilator elsewhere]",
)
@config_option
@board_options
@click.option(
    "--samples",
    "sample_count",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help="The number of samples in the throughput measurement.  "
    f"[default: {_BOARD_SAMPLE_COUNT} on pynq, {_SIMULATOR_BATCH_COUNT} per lane in a simulator]",
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    metavar="N",
    default=0,
    show_default=True,
    help="The seed of the random models and samples.",
)
@json_option
def run_selftest(
    backend: str | None,
    config: Config | None,
    sample_count: int | None,
    seed: int,
    as_json: bool,
    **board_settings: Any,
) -> None:
    """Verify and benchmark the accelerator on random models.

    Compares the outputs with the NumPy reference, then measures throughput and latency. Exits with status 1
    on a mismatch or a device error. Include the output in a bug report.
    """
    import numpy as np

    from hdloom.driver.backends import open_driver
    from hdloom.verification.selftest import check_models, measure_speed

    def print_line(label: str, text: str) -> None:
        if not as_json:
            click.echo(format_report_line(label, text))

    backend = backend or ("pynq" if platform.machine() == "armv7l" else "verilator")
    on_board = backend == "pynq"
    report: dict[str, Any] = {"backend": backend, "seed": seed, "checks": [], "speed": None, "error": None}
    # Print the environment before the first hardware access, which can hang the board.
    for key, text in _describe_environment(on_board, BoardOptions(**board_settings)).items():
        report[key] = text
        print_line(key.capitalize(), text)
    rng = np.random.default_rng(seed)
    try:
        # On a board, a progress bar would inflate the wall-clock times.
        with closing(open_driver(backend, config, progress=not on_board, **board_settings)) as driver:
            report.update(config=driver.config.name, clock_mhz=driver.clock_mhz)
            print_line(
                "Accelerator", f"{driver.config.name} on {backend} at {driver.clock_mhz:g} MHz, seed {seed}"
            )
            for check in check_models(driver, rng):
                report["checks"].append(check)
                print_line("Check", _format_check(check, check["name"], _list_failures(check)))
            default_count = _BOARD_SAMPLE_COUNT if on_board else _SIMULATOR_BATCH_COUNT * driver.config.lanes
            report["speed"] = measure_speed(driver, rng, sample_count or default_count, timed=on_board)
            for label, text in _format_speed_lines(report["speed"], on_board):
                print_line(label, text)
    except DeviceError as error:
        report["error"] = str(error)
        print_line("Error", str(error))
    results = [*report["checks"], report["speed"]]
    report["passed"] = not report["error"] and all(result["passed"] for result in results)
    print_line("Result", "passed" if report["passed"] else "FAILED")
    if as_json:
        click.echo(json.dumps(report))
    if not report["passed"]:
        raise SystemExit(1)


def _describe_environment(on_board: bool, options: BoardOptions) -> dict[str, str]:
    """Return descriptions of the `software`, the `system` and, if there is a manifest, the `bitstream`."""
    package_names = ("hdloom", "numpy", "pynq") if on_board else ("hdloom", "numpy")
    versions = {
        name: distribution.version
        for name in package_names
        for distribution in list(distributions(name=name))[:1]
    }
    versions["Python"] = platform.python_version()
    environment = {
        "software": ", ".join(f"{name} {version}" for name, version in versions.items()),
        "system": f"{platform.system()} {platform.release()} on {platform.machine()}",
    }
    manifest = options.read_manifest() if on_board else None
    if manifest:
        environment["bitstream"] = (
            f"{manifest.config.name} for {manifest.board} ({manifest.part}) by {manifest.toolchain}, "
            f"safe to {manifest.clock_mhz:g} MHz, SHA-256 {manifest.sha256[:16]}"
        )
    return environment


def _format_check(check: dict[str, Any], name: str, failures: list[str]) -> str:
    status = "ok  " if check["passed"] else "FAIL"
    shape = "f={features} D={dim} k={classes} bits={weight_bits} n={samples}".format(**check)
    return "; ".join([f"{status}  {name}: {shape}", *failures])


def _list_failures(check: dict[str, Any]) -> list[str]:
    mismatches = [f"{output} differ in {count}" for output, count in check["mismatches"].items() if count]
    return [*mismatches, check["error"]] if check["error"] else mismatches


def _format_speed_lines(speed: dict[str, Any], on_board: bool) -> list[tuple[str, str]]:
    """Return `(label, text)` pairs for the throughput and latency measurement `speed`."""
    failures = [f"labels differ in {speed['mismatches']}"] if speed["mismatches"] else []
    cycle_source = "by the accelerator's cycle counter" if on_board else "in simulated cycles"
    lines = [
        ("Check", _format_check(speed, "speed", failures)),
        (
            "Throughput",
            f"{speed['samples_per_second']:,.0f} samples per second {cycle_source} "
            f"({speed['macs_per_cycle']:,.0f} multiply-accumulates per cycle)",
        ),
        ("Latency", f"{speed['latency_us']:,.1f} us for one sample {cycle_source}"),
    ]
    if on_board:
        lines += [
            ("Throughput", f"{speed['timed_samples_per_second']:,.0f} samples per second, timed from Python"),
            ("Latency", f"{speed['timed_latency_us']:,.1f} us for one sample, timed from Python"),
        ]
    return lines
