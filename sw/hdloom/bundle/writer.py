"""Write a bundle directory."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

import numpy as np

from hdloom.bundle.notebook import MODEL_FILE_NAME, SAMPLES_FILE_NAME, render_notebook
from hdloom.bundle.wheels import write_wheels
from hdloom.core.manifest import Manifest
from hdloom.driver.board.options import DEFAULT_BITSTREAM
from hdloom.models.classifier import Model
from hdloom.support.errors import InputError

NOTEBOOK_FILE_NAME = "hdloom.ipynb"


def write_bundle(
    output_directory: Path, model: Model, bitstream: Path, samples: np.ndarray | None = None
) -> None:
    """Create `output_directory` atomically. Raise `InputError` if the path already exists.

    `samples`, shape `(sample_count, input_count)`, are raw rows for the notebook to classify.
    """
    manifest = Manifest.read_sidecar(bitstream)
    if output_directory.exists() or output_directory.is_symlink():
        raise InputError(f"{output_directory} already exists: remove it, or choose another name")
    output_directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".hdloom-", dir=output_directory.parent) as temporary_directory:
        staging_directory = Path(temporary_directory).resolve() / "bundle"
        staging_directory.mkdir()
        shutil.copyfile(bitstream, staging_directory / DEFAULT_BITSTREAM)
        manifest.write_sidecar(staging_directory / DEFAULT_BITSTREAM)
        model.save(staging_directory / MODEL_FILE_NAME)
        if samples is not None:
            np.savez_compressed(staging_directory / SAMPLES_FILE_NAME, x=samples)
        (staging_directory / NOTEBOOK_FILE_NAME).write_bytes(render_notebook(samples is not None))
        write_wheels(staging_directory)
        staging_directory.rename(output_directory)
