"""`hdloom bundle`."""

from __future__ import annotations

from pathlib import Path

import click

from hdloom.cli.options import EXISTING_FILE, model_argument

_MAX_SAMPLE_COUNT = 1000


@click.command("bundle")
@model_argument
@click.option(
    "--bitstream",
    "bitstream_path",
    type=EXISTING_FILE,
    required=True,
    help="A bitstream from `hdloom build`, with its manifest in the same directory.",
)
@click.option(
    "-o",
    "--output",
    "output_directory",
    metavar="DIR",
    type=click.Path(path_type=Path),
    required=True,
    help="The directory to create. It must not exist.",
)
@click.option(
    "--samples",
    "samples_path",
    metavar="DATA",
    type=EXISTING_FILE,
    help=f"Include the first {_MAX_SAMPLE_COUNT:,} rows of this file, for the notebook to classify.",
)
def create_bundle(
    model_path: Path, bitstream_path: Path, output_directory: Path, samples_path: Path | None
) -> None:
    """Package MODEL in a directory for an offline board.

    It contains the model, the bitstream and its manifest, Python wheels and a Jupyter notebook.
    """
    from hdloom.bundle.writer import NOTEBOOK_FILE_NAME, write_bundle
    from hdloom.datasets.batches import read_samples
    from hdloom.models.classifier import Model

    model = Model.load(model_path)
    samples = read_samples(samples_path, model.schema, _MAX_SAMPLE_COUNT) if samples_path else None
    write_bundle(output_directory, model, bitstream_path, samples)
    click.echo(
        f"Wrote {output_directory}. "
        f"Copy it into the board's jupyter_notebooks directory, and open {NOTEBOOK_FILE_NAME}."
    )
