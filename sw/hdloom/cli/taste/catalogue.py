"""The `hdloom taste encode` and `hdloom taste schema` commands."""

from __future__ import annotations

from pathlib import Path

import click

from hdloom.cli.output_paths import OUTPUT_FILE
from hdloom.cli.taste.options import catalogue_argument, check_output_file, load_catalogue, schema_option
from hdloom.cli.taste.reports import print_line


@click.command("encode")
@catalogue_argument
@schema_option
@click.option(
    "-o",
    "--output",
    "output_path",
    metavar="FILE",
    type=OUTPUT_FILE,
    required=True,
    help="Output .safetensors file.",
)
def encode_catalogue(catalogue_path: Path, schema_source: str | None, output_path: Path) -> None:
    """Save the hypervectors and schema of CATALOGUE in one file.

    The other commands can use this file without the text model, including on the board.
    """
    from hdloom.taste.catalogue.catalogue_file import CATALOGUE_SUFFIX, save_catalogue

    check_output_file(output_path, (CATALOGUE_SUFFIX,), catalogue_path)
    catalogue = load_catalogue(catalogue_path, schema_source)
    save_catalogue(catalogue, output_path)
    print_line(f"Wrote {output_path}: {len(catalogue):,} records, {output_path.stat().st_size / 1e6:,.1f} MB")


@click.command("schema")
@click.argument("source", metavar="[tea|FILE]", default="tea")
def print_schema(source: str) -> None:
    """Print a complete schema as TOML, for use as a template.

    FILE is a schema file or an encoded catalogue. The default is the built-in tea schema.
    """
    from hdloom import taste
    from hdloom.taste.catalogue.catalogue_file import is_encoded_catalogue

    schema = (
        taste.open_catalogue(source).schema if is_encoded_catalogue(source) else taste.read_schema(source)
    )
    click.echo(taste.format_schema(schema).encode(), nl=False)
