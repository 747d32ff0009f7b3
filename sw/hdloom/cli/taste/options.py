"""Options shared by the taste commands, and functions that open the catalogue and scorer they select."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hdloom.cli.options import EXISTING_FILE, backend_option, board_options, compose_decorators, config_option
from hdloom.cli.output_paths import check_output_path
from hdloom.core.config import Config
from hdloom.support.errors import InputError

if TYPE_CHECKING:
    from hdloom.taste import Catalogue
    from hdloom.taste.ranking.ranking import Scorer

catalogue_argument = click.argument("catalogue_path", metavar="CATALOGUE", type=EXISTING_FILE)
history_argument = click.argument("history_path", metavar="HISTORY", type=EXISTING_FILE)
record_argument = click.argument("record")
schema_option = click.option(
    "--schema",
    "schema_source",
    metavar="tea|FILE",
    help="Built-in schema or TOML file that describes the columns. Optional for an encoded catalogue.",
)
profile_option = click.option(
    "--profile", "profile_name", metavar="NAME", help="Profile to use, if HISTORY contains multiple profiles."
)
top_option = click.option(
    "--top",
    type=click.IntRange(min=1),
    default=10,
    show_default=True,
    metavar="N",
    help="Number of records to list.",
)
csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print the result as CSV.")
scorer_options = compose_decorators(
    backend_option,
    click.option(
        "--int8",
        is_flag=True,
        help="With --backend reference, score in INT8, bit-exact with the accelerator.",
    ),
    config_option,
    board_options,
)


@contextmanager
def open_scorer(
    catalogue: Catalogue, backend: str, int8: bool, config: Config | None, **board_settings: Any
) -> Iterator[Scorer]:
    """Yield the scorer selected by `scorer_options`, and close its driver on exit."""
    from hdloom.driver.backends import open_driver
    from hdloom.driver.board.options import BoardOptions
    from hdloom.taste import Int8Scorer

    if backend == "reference":
        BoardOptions(**board_settings).check_backend(backend)
        yield Int8Scorer(catalogue, progress=True) if int8 else catalogue
    else:
        with closing(open_driver(backend, config, progress=True, **board_settings)) as driver:
            yield Int8Scorer(catalogue, driver, progress=True)


def load_catalogue(path: Path, schema_source: str | None) -> Catalogue:
    """Call `open_catalogue` with progress bars enabled."""
    from hdloom import taste

    # Hugging Face's progress bars would overwrite hdloom's while the text model loads.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    return taste.open_catalogue(path, schema_source, progress=True)


def check_output_file(path: Path, suffixes: Sequence[str], *input_paths: Path) -> None:
    """Raise `InputError` unless `path` is a valid output path that ends in one of `suffixes`."""
    check_output_path(path, input_paths)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"--output {path} must end in {suffixes[0]}")


def check_single_format(as_json: bool, as_csv: bool) -> None:
    """Raise a usage error if both --json and --csv are given."""
    if as_json and as_csv:
        raise click.UsageError("--json and --csv are mutually exclusive")
