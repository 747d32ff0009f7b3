"""Read the TOML files that users write: configurations, boards and schemas."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import tomli

from hdloom.support.errors import InputError

MAX_TOML_BYTES = 1 << 20

_Parsed = TypeVar("_Parsed")


def read_toml(path: Path, parse: Callable[[dict[str, Any]], _Parsed]) -> _Parsed:
    """Return `parse` of the file's top-level table. Every `InputError` is prefixed with `path`."""
    if path.stat().st_size > MAX_TOML_BYTES:
        raise InputError(f"{path} is too large for a TOML file: the limit is {MAX_TOML_BYTES:,} bytes")
    try:
        table = tomli.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from error
    try:
        return parse(table)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def normalise_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return `table` with its keys in lower case, and with underscores for hyphens."""
    normalised: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name in normalised:
            raise InputError(f"{name!r} is set twice")
        normalised[name] = value
    return normalised
