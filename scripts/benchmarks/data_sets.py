"""Load the benchmarks' data: one .npz file per data set, as written by scripts/download_data.py.

A module named `datasets` would shadow Hugging Face's package for the scripts in this directory.
"""

from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

data_directory_argument = click.argument(
    "data_directory", type=click.Path(exists=True, file_okay=False, path_type=Path)
)


@dataclass(frozen=True)
class DataSet:
    """Train and test splits: samples of shape `(sample_count, feature_count)`, and their labels."""

    x_train: np.ndarray
    y_train: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray


def find_data_set(data_directory: Path, name: str) -> Path:
    """Return the path of data set `name`. Raise `ClickException` if the file does not exist."""
    path = data_directory / f"{name}.npz"
    if not path.is_file():
        raise click.ClickException(
            f"{path} is missing: scripts/download_data.py downloads the public data sets"
        )
    return path


def load_data_set(data_directory: Path, name: str) -> DataSet:
    """Read data set `name` into memory."""
    with np.load(find_data_set(data_directory, name)) as arrays:
        return DataSet(arrays["x_train"], arrays["y_train"], arrays["x_test"], arrays["y_test"])
