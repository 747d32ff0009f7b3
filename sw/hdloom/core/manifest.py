"""A bitstream's build metadata and clock limit, stored in a sidecar JSON file with the same stem."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hdloom.core.clock import find_fastest_clock
from hdloom.core.config import Config
from hdloom.core.registers import HARDWARE_ID
from hdloom.support.atomic_write import write_atomically
from hdloom.support.errors import InputError

FORMAT_VERSION = 1
_MAX_FILE_BYTES = 1 << 20


@dataclass(frozen=True)
class Manifest:
    """Build metadata of one bitstream. The field names are keys of the JSON file."""

    config: Config
    board: str
    part: str
    toolchain: str
    clock_mhz: float  # highest safe clock frequency
    fmax_mhz: float | None  # maximum frequency reported by the toolchain
    resources: dict[str, Any]
    sha256: str  # of the bitstream: see `compute_file_sha256`

    def write_sidecar(self, bitstream: Path) -> None:
        """Write the manifest, with a checksum, next to `bitstream`."""
        content = {"format_version": FORMAT_VERSION, "hardware_id": HARDWARE_ID, **asdict(self)}
        content["checksum"] = _compute_checksum(content)
        write_atomically(get_manifest_path(bitstream), json.dumps(content, indent=2).encode() + b"\n")

    @classmethod
    def read_sidecar(cls, bitstream: Path) -> Manifest:
        """Return the manifest of `bitstream`. Raise `InputError` if either file is missing or modified."""
        path = get_manifest_path(bitstream)
        if bitstream == path:
            raise InputError(f"{path} is a manifest: pass the path of its bitstream")
        if not bitstream.is_file():
            raise InputError(f"there is no bitstream {bitstream}")
        if not path.is_file():
            raise InputError(f"{bitstream} has no manifest: copy {path.name} from its build directory too")
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InputError(f"{path} is not an hdloom manifest: it has more than {_MAX_FILE_BYTES:,} bytes")
        try:
            manifest = cls._from_dict(json.loads(path.read_bytes()))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
            raise InputError(f"{path} is truncated, or is not an hdloom manifest") from error
        if compute_file_sha256(bitstream) != manifest.sha256:
            raise InputError(
                f"{bitstream} does not match the sha256 in {path.name}: "
                "it is truncated, modified or from another build. Copy both files again"
            )
        return manifest

    @classmethod
    def _from_dict(cls, content: dict[str, Any]) -> Manifest:
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"format_version {content['format_version']} is from a newer hdloom, "
                f"and this one reads up to {FORMAT_VERSION}. Upgrade hdloom"
            )
        if content.pop("checksum") != _compute_checksum(content):
            raise InputError("checksum mismatch: the file was modified after `hdloom build` wrote it")
        del content["format_version"]
        if content.pop("hardware_id") != HARDWARE_ID:
            raise InputError(
                f"hardware_id is not 0x{HARDWARE_ID:08X}, so the bitstream is for another version of hdloom. "
                "Rebuild it with this version"
            )
        find_fastest_clock(content["clock_mhz"])  # raises if no clock satisfies the limit
        return cls(**{**content, "config": Config(**content["config"])})


def get_manifest_path(bitstream: Path) -> Path:
    """Return the path of the sidecar file of `bitstream`."""
    return bitstream.with_suffix(".json")


def compute_file_sha256(path: Path) -> str:
    """Return the SHA-256 of the file at `path`, in hexadecimal."""
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _compute_checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
