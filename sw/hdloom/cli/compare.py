"""`hdloom compare`."""

from __future__ import annotations

import json
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from hdloom.cli.options import (
    DEVICE_BACKENDS,
    board_options,
    config_option,
    data_argument,
    json_option,
    model_argument,
)
from hdloom.cli.output_paths import OUTPUT_FILE
from hdloom.core.config import Config


@click.command("compare")
@model_argument
@data_argument
@click.option(
    "--backend",
    type=click.Choice(DEVICE_BACKENDS),
    required=True,
    help="The back end to compare with the NumPy reference.",
)
@config_option
@board_options
@click.option(
    "--limit",
    "max_sample_count",
    type=click.IntRange(min=1),
    metavar="N",
    help="Use only the first N samples.",
)
@click.option(
    "--waves",
    "waveform_path",
    type=OUTPUT_FILE,
    metavar="FILE",
    help="Write the simulator's waveforms to this .vcd file. Each cycle adds kilobytes, so also set --limit.",
)
@json_option
def compare_backend(
    model_path: Path,
    data_path: Path,
    backend: str,
    config: Config | None,
    max_sample_count: int | None,
    waveform_path: Path | None,
    as_json: bool,
    **board_settings: Any,
) -> None:
    """Verify the accelerator against the NumPy reference.

    Runs MODEL on DATA, compares every score and label, and counts cycles. On a mismatch, reports the first
    sample and stage that differ, and exits with status 1.
    """
    from hdloom.datasets.batches import read_samples
    from hdloom.driver.backends import open_driver
    from hdloom.models.classifier import Model
    from hdloom.verification import comparison

    model = Model.load(model_path)
    samples = model.quantise(read_samples(data_path, model.schema, max_sample_count))
    with closing(
        open_driver(backend, config, progress=True, waveform_path=waveform_path, **board_settings)
    ) as driver:
        result = comparison.compare_with_reference(model.integer, samples, driver)
    cycle_source = "from the accelerator's cycle counter" if backend == "pynq" else f"simulated, on {backend}"
    click.echo(json.dumps(result.to_dict()) if as_json else f"{result}\nThe cycles are {cycle_source}.")
    if len(result.mismatched_indices):
        raise SystemExit(1)
