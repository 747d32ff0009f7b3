"""`hdloom predict`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from hdloom.cli.options import backend_option, board_options, config_option, data_argument, model_argument
from hdloom.core.config import Config
from hdloom.tables.csv_writer import encode_csv, escape_formulas


@click.command("predict")
@model_argument
@data_argument
@click.option("--label", metavar="COLUMN", help="The label column to skip, in a table without a header.")
@click.option(
    "--keep",
    "passthrough_columns",
    metavar="COLUMNS",
    multiple=True,
    help="Copy these comma-separated columns, such as an identifier, to the output. Repeatable.",
)
@click.option(
    "--probabilities", "include_probabilities", is_flag=True, help="Add a probability column for each class."
)
@backend_option
@config_option
@board_options
def predict_labels(
    model_path: Path,
    data_path: Path,
    label: str | None,
    passthrough_columns: Sequence[str],
    include_probabilities: bool,
    backend: str,
    config: Config | None,
    **board_settings: Any,
) -> None:
    """Classify each row of DATA with MODEL, and print CSV.

    DATA is a CSV, TSV, xlsx, Parquet or .npz file. From an .npz file, reads the test split. The output
    columns are the predicted label, the --keep columns and the probabilities.
    """
    from hdloom.datasets.batches import read_batches
    from hdloom.driver.accelerator import Accelerator
    from hdloom.models.classifier import Model

    model = Model.load(model_path)
    label_name = model.label_name or "label"
    with Accelerator(backend, config, progress=True, **board_settings) as accelerator:
        accelerator.load(model)
        batches = read_batches(data_path, model.schema, label=label, keep=passthrough_columns)
        for batch_index, batch in enumerate(batches):
            scores = accelerator.scores(batch.x)
            column_names = [
                f"predicted {label_name}" if label_name in batch.passthrough_columns else label_name,
                *batch.passthrough_columns,
            ]
            labels = model.classes[scores.argmax(axis=1)].astype(str).tolist()
            columns = [escape_formulas(cells) for cells in (labels, *batch.passthrough_columns.values())]
            if include_probabilities:
                column_names += [f"p({class_label})" for class_label in model.classes]
                probability_columns = model.compute_probabilities(scores).T.tolist()
                columns += [
                    [f"{probability:.4f}" for probability in column] for column in probability_columns
                ]
            if batch_index == 0:
                click.echo(encode_csv([escape_formulas(column_names)]), nl=False)
            click.echo(encode_csv(zip(*columns, strict=True)), nl=False)
