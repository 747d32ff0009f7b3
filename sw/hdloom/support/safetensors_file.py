"""Safetensors files with JSON metadata, a format version, and a checksum of the metadata and arrays."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors
import safetensors.numpy

from hdloom.support.atomic_write import write_atomically
from hdloom.support.errors import InputError

_Content = TypeVar("_Content")
# Exceptions raised while processing JSON that does not have the expected structure.
_MALFORMED_JSON_ERRORS = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)
_READ_ERRORS = (safetensors.SafetensorError, OSError, *_MALFORMED_JSON_ERRORS)


@dataclass(frozen=True)
class FileFormat:
    """One versioned file type, such as the model file or the catalogue file."""

    type_name: str  # used in the metadata key and in error messages
    version: int
    wrong_type_hint: str  # appended to the error for a safetensors file of another type

    @property
    def _metadata_key(self) -> str:
        # safetensors writes multiple metadata keys in a nondeterministic order, so a single key is used.
        return f"hdloom.{self.type_name}"

    def write_file(
        self, path: str | os.PathLike[str], metadata: dict[str, Any], arrays: dict[str, Any]
    ) -> None:
        """Write `arrays` and the JSON-serialisable `metadata` to `path` atomically."""
        arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        metadata = {**metadata, "format_version": self.version}
        metadata["sha256"] = _compute_checksum(metadata, arrays)
        write_atomically(
            path, safetensors.numpy.save(arrays, {self._metadata_key: _serialise_json(metadata)})
        )

    def read_file(
        self, path: str | os.PathLike[str], parse: Callable[[dict[str, Any], dict[str, Any]], _Content]
    ) -> _Content:
        """Return `parse(metadata, arrays)`. Errors, including those of `parse`, are reported with `path`."""
        Path(path).open("rb").close()  # safetensors' I/O errors include neither the path nor the cause
        try:
            with safetensors.safe_open(os.fspath(path), "numpy") as file:
                metadata = self._parse_header(file.metadata() or {})
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            if metadata.pop("sha256") != _compute_checksum(metadata, arrays):
                raise InputError(
                    "its checksum does not match, so it was corrupted or modified after it was saved"
                )
            return parse(metadata, arrays)
        except InputError as error:
            raise InputError(f"cannot load the {self.type_name} {path}: {error}") from error
        except _READ_ERRORS as error:
            raise InputError(
                f"{path} is truncated, corrupted or not a {self.type_name} file ({error})"
            ) from error

    def _parse_header(self, header: dict[str, str]) -> dict[str, Any]:
        if self._metadata_key not in header:
            raise InputError(f"it is not one of hdloom's {self.type_name} files. {self.wrong_type_hint}")
        metadata = json.loads(header[self._metadata_key])
        if metadata["format_version"] > self.version:
            raise InputError(
                f"it has format version {metadata['format_version']}, "
                f"and this hdloom reads up to version {self.version}. Install a newer hdloom"
            )
        return metadata


def _compute_checksum(metadata: dict[str, Any], arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(_serialise_json(metadata).encode())
    for name, array in sorted(arrays.items()):
        digest.update(_serialise_json([name, array.dtype.name, array.shape]).encode())
        digest.update(array.data)
    return digest.hexdigest()


def _serialise_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))
