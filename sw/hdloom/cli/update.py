"""`hdloom update`."""

from __future__ import annotations

import json
from pathlib import Path

import click

from hdloom.cli.options import data_argument, json_option, label_option, model_argument
from hdloom.cli.output_paths import check_model_output, output_option
from hdloom.support.errors import InputError
from hdloom.support.formatting import format_truncated_list


@click.command("update")
@model_argument
@data_argument
@output_option
@label_option
@click.option(
    "--new-classes",
    "allow_new_classes",
    is_flag=True,
    help="Add a class for each unknown label. Without this flag, an unknown label is an error.",
)
@json_option
def update_model(
    model_path: Path,
    data_path: Path,
    output_path: Path,
    label: str | None,
    allow_new_classes: bool,
    as_json: bool,
) -> None:
    """Update the class weights of MODEL from new labelled DATA.

    The encoder is not retrained. Requires only NumPy, so it also runs on the board. From an .npz file, reads
    the training split. Reports the accuracy on DATA before and after the update.
    """
    from hdloom.datasets.batches import read_labelled_samples
    from hdloom.datasets.labels import encode_labels
    from hdloom.models.classifier import Model

    check_model_output(output_path, model_path, data_path)
    model = Model.load(model_path)
    x, labels = read_labelled_samples(data_path, model.schema, label, split="train")
    true_indices, all_classes = encode_labels(labels, model.classes)
    new_classes = all_classes[len(model.classes) :].tolist()
    if new_classes and not allow_new_classes:
        raise InputError(
            f"{data_path} has unknown labels: {format_truncated_list(new_classes)}. "
            f"The model's classes are {format_truncated_list(model.classes.tolist())}. "
            "Correct the labels, or add them with --new-classes"
        )
    updated_model = model.update(x, labels, verbose=True)
    updated_model.save(output_path)
    accuracy_before = float((model.scores(x).argmax(axis=1) == true_indices).mean())
    accuracy_after = float((updated_model.scores(x).argmax(axis=1) == true_indices).mean())
    if as_json:
        result = {
            "samples": len(x),
            "new_classes": new_classes,
            "accuracy_before": accuracy_before,
            "accuracy_after": accuracy_after,
        }
        click.echo(json.dumps(result))
        return
    new_classes_text = f", with the new classes {format_truncated_list(new_classes)}" if new_classes else ""
    click.echo(
        f"Saved {output_path}{new_classes_text}.\n"
        f"On the {len(x):,} update rows, accuracy went from {accuracy_before:.2%} to {accuracy_after:.2%}.\n"
        "To measure held-out accuracy, run `hdloom evaluate` on other rows that include every class."
    )
