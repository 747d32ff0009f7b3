"""`hdloom estimate`."""

from __future__ import annotations

import json
from pathlib import Path

import click

from hdloom.cli.options import hardware_option, json_option, model_argument
from hdloom.cli.reports import format_report_line
from hdloom.core.config import CLOCK_MHZ, DEFAULT_ESTIMATE_SAMPLE_COUNT, Config


@click.command("estimate")
@model_argument
@hardware_option
@click.option(
    "--samples",
    "sample_count",
    type=click.IntRange(1, 1 << 32),
    default=DEFAULT_ESTIMATE_SAMPLE_COUNT,
    show_default=True,
    metavar="N",
    help="The number of samples classified in one call.",
)
@click.option(
    "--loaded",
    "is_loaded",
    is_flag=True,
    help="Assume that the model has already run, so that it may still be in on-chip memory.",
)
@json_option
def print_estimate(
    model_path: Path, config: Config, sample_count: int, is_loaded: bool, as_json: bool
) -> None:
    """Estimate a model's accelerator throughput without simulation.

    Reports the cycle count, the samples per second and the bottleneck for MODEL.
    """
    from hdloom.models.classifier import Model
    from hdloom.performance.estimate import BOTTLENECK_DESCRIPTIONS, estimate_performance

    result = estimate_performance(Model.load(model_path).integer, config, sample_count, is_loaded)
    if as_json:
        click.echo(json.dumps(result.to_dict()))
        return
    report = {
        "Samples": f"{sample_count:,}",
        "Cycles": f"{result.cycle_count:,} (estimated, on {config.name})",
        "Speed": f"{result.samples_per_second:,.0f} samples per second at {CLOCK_MHZ} MHz",
        "Limited by": f"{BOTTLENECK_DESCRIPTIONS[result.limited_by]}.",
    }
    for label, text in report.items():
        click.echo(format_report_line(label, text))
