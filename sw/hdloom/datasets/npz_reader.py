"""Read the arrays of one split from an .npz file, in full or in chunks of rows."""

from __future__ import annotations

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from hdloom.support.chunking import iterate_chunks
from hdloom.support.errors import InputError
from hdloom.support.formatting import format_truncated_list

_CHUNK_BYTE_COUNT = 1 << 23


def is_npz(path: Path) -> bool:
    """Return whether `path` has the suffix .npz, ignoring case."""
    return path.suffix.lower() == ".npz"


class NpzSplitReader:
    """Reads the arrays `x_{split}`, `y_{split}` and so on, or `x` and `y` if the file lacks that split.

    Attributes:
        row_count: Number of rows in x.
        feature_count: Number of values in a flattened row of x.
    """

    def __init__(self, path: Path, split: str) -> None:
        self.path = path
        with open_archive(path) as archive:
            self._members = {Path(member).stem.lower(): member for member in archive.namelist()}
        self.suffix = "" if "x" in self._members and f"x_{split}" not in self._members else f"_{split}"
        with self._open_array("x") as (_, shape, _, _):
            if len(shape) < 2 or 0 in shape:
                raise InputError(f"{path}: x{self.suffix} must be rows of features, but its shape is {shape}")
            self.row_count, self.feature_count = shape[0], math.prod(shape[1:])

    def read_column(self, name: str) -> np.ndarray:
        """Return an array that has one value for each row of x, with shape `(row_count,)`."""
        values = self.read_array(name)
        if values.shape not in ((self.row_count,), (self.row_count, 1)):
            raise InputError(
                f"{self.path}: {name}{self.suffix} must have one value for each of {self.row_count:,} rows, "
                f"but its shape is {values.shape}"
            )
        return values.ravel()

    def read_array(self, name: str) -> np.ndarray:
        """Return the split's array `name`, with its stored shape and dtype."""
        with self._open_array(name) as (file, _, _, _):
            file.seek(0)
            return np.lib.format.read_array(file)

    def iterate_x_chunks(self) -> Iterator[np.ndarray]:
        """Yield x in chunks of shape `(chunk_row_count, feature_count)`. Fortran order gives one chunk."""
        with self._open_array("x") as (file, _, is_fortran_order, dtype):
            if is_fortran_order:
                yield self.read_array("x").reshape(self.row_count, -1)
                return
            row_byte_count = self.feature_count * dtype.itemsize
            for chunk in iterate_chunks(self.row_count, max(1, _CHUNK_BYTE_COUNT // row_byte_count)):
                chunk_row_count = chunk.stop - chunk.start
                values = np.frombuffer(file.read(chunk_row_count * row_byte_count), dtype)
                yield values.reshape(chunk_row_count, self.feature_count)

    @contextmanager
    def _open_array(self, name: str) -> Iterator[tuple]:
        """Yield `(file, shape, is_fortran_order, dtype)`, with `file` positioned after the .npy header."""
        key = f"{name.lower()}{self.suffix}"
        member = self._members.get(key) or (name not in ("x", "y") and self._members.get(name.lower()))
        if not member:
            raise InputError(
                f"{self.path} has no array {key!r}. It has {format_truncated_list(list(self._members))}"
            )
        with open_archive(self.path) as archive, archive.open(member) as file:
            if np.lib.format.read_magic(file) == (1, 0):
                shape, is_fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
            else:
                shape, is_fortran_order, dtype = np.lib.format.read_array_header_2_0(file)
            if dtype.hasobject:
                raise InputError(
                    f"{self.path}: {key} contains pickled objects. Save it as numbers, or with astype(str)"
                )
            if math.prod(shape) * dtype.itemsize > archive.getinfo(member).file_size:
                raise ValueError(f"{key} is shorter than its header specifies")
            yield file, shape, is_fortran_order, dtype


@contextmanager
def open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open an .npz file, and convert decoding errors inside the `with` block to `InputError`."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise InputError(f"{path} is corrupt or is not an .npz file ({error})") from error
