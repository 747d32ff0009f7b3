"""`hdloom import`."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

import click

from hdloom.cli.options import EXISTING_FILE, data_argument, json_option, label_option, weight_bits_option
from hdloom.cli.output_paths import check_model_output, output_option


@click.command("import")
@click.argument("weights_path", metavar="WEIGHTS", type=EXISTING_FILE)
@data_argument
@output_option
@label_option
@weight_bits_option
@json_option
def import_model(
    weights_path: Path, data_path: Path, output_path: Path, label: str | None, weight_bits: int, as_json: bool
) -> None:
    """Quantise an externally trained floating-point model.

    WEIGHTS is an .npz or safetensors file with the arrays B (features × D) and K (classes × D), and
    optionally thresholds, bias and labels. DATA contains representative rows, exactly as B multiplies them,
    which calibrate the input scaling; they need no labels. Reports the fractions of labels and of
    hypervector bits in which the quantised model agrees with the original.
    """
    from hdloom.datasets.batches import read_calibration_samples
    from hdloom.float_model import FloatModel
    from hdloom.models.classifier import Model

    check_model_output(output_path, weights_path, data_path)
    float_model = FloatModel.from_file(weights_path)
    x, feature_names, label_name = read_calibration_samples(data_path, len(float_model.bases), label)
    model = replace(Model.from_float_model(float_model, x, weight_bits, feature_names), label_name=label_name)
    model.save(output_path)
    result = {"samples": len(x), **float_model.agreement(model, x)}
    if as_json:
        click.echo(json.dumps(result))
        return
    click.echo(
        f"Saved {output_path}. On the {len(x):,} calibration rows, it agrees with the float model in "
        f"{result['label_agreement']:.2%} of the labels and "
        f"{result['code_agreement']:.2%} of the hypervector bits."
    )
