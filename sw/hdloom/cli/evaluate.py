"""`hdloom evaluate`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from hdloom.cli.options import (
    backend_option,
    board_options,
    config_option,
    data_argument,
    json_option,
    label_option,
    model_argument,
)
from hdloom.cli.output_paths import OUTPUT_FILE, check_plot_output
from hdloom.core.config import Config


@click.command("evaluate")
@model_argument
@data_argument
@label_option
@backend_option
@config_option
@board_options
@click.option(
    "--plot", "plot_path", type=OUTPUT_FILE, help="Plot the confusion matrix in this .png, .svg or .pdf file."
)
@json_option
def evaluate_model(
    model_path: Path,
    data_path: Path,
    label: str | None,
    backend: str,
    config: Config | None,
    plot_path: Path | None,
    as_json: bool,
    **board_settings: Any,
) -> None:
    """Measure the accuracy of MODEL on labelled DATA.

    Reports the overall accuracy, the majority-class baseline, and each class's recall and precision. Labels
    that are not among the model's classes count as errors. From an .npz file, reads the test split.
    """
    from hdloom.datasets.batches import read_batches
    from hdloom.driver.accelerator import Accelerator
    from hdloom.evaluation.metrics import Evaluation
    from hdloom.models.classifier import Model

    check_plot_output(plot_path, model_path, data_path)
    model = Model.load(model_path)
    batches = read_batches(data_path, model.schema, labelled=True, label=label)
    with Accelerator(backend, config, progress=True, **board_settings) as accelerator:
        accelerator.load(model)
        evaluation = Evaluation.from_batches(
            model.classes, ((batch.labels, accelerator.predict(batch.x)) for batch in batches)
        )
    click.echo(json.dumps(evaluation.to_dict()) if as_json else str(evaluation))
    if plot_path:
        from hdloom.evaluation.plots import plot_confusion_matrix, save_figure

        save_figure(plot_confusion_matrix(evaluation), plot_path)
