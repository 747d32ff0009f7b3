"""Declare and validate output paths, so that an invalid path fails before any computation starts."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import click

from hdloom.support.errors import InputError

OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_DATA_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".npz")

output_option = click.option(
    "-o",
    "--output",
    "output_path",
    metavar="MODEL",
    type=OUTPUT_FILE,
    required=True,
    help="The model file to write, in safetensors format.",
)


def check_model_output(path: Path, *protected_paths: Path | None) -> None:
    """Apply `check_output_path`, and raise `InputError` if `path` has the suffix of a data file."""
    check_output_path(path, protected_paths)
    if path.suffix.lower() in _DATA_SUFFIXES:
        raise InputError(f"{path} has the suffix of a data file. Name the model {path.stem}.safetensors")


def check_plot_output(path: Path | None, *protected_paths: Path) -> None:
    """Apply `check_output_path`, and check the image suffix and that matplotlib imports. Accept None."""
    if path is not None:
        check_output_path(path, protected_paths)
        if path.suffix.lower() not in _PLOT_SUFFIXES:
            raise InputError(f"{path}: the suffix of --plot must be one of {', '.join(_PLOT_SUFFIXES)}")
        import matplotlib  # noqa: F401


def check_output_path(path: Path, protected_paths: Iterable[Path | None]) -> None:
    """Raise `InputError` if `path` has no parent directory, is a special file or is in `protected_paths`."""
    if not path.resolve().parent.is_dir():
        raise InputError(f"cannot write {path}: there is no directory {path.parent}")
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")
    for protected_path in filter(None, protected_paths):
        both_exist = path.exists() and protected_path.exists()
        if path.samefile(protected_path) if both_exist else path.resolve() == protected_path.resolve():
            raise InputError(f"writing {path} would overwrite {protected_path}. Choose another name")
