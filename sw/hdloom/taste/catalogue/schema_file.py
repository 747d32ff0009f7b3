"""Read and write schemas as TOML."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from hdloom.support.errors import InputError
from hdloom.support.toml_file import read_toml
from hdloom.taste.catalogue.schema import TEA_SCHEMA, Schema


def read_schema(source: str | os.PathLike[str] | Schema) -> Schema:
    """Return the built-in schema if `source` is `"tea"`, or read a TOML file. Return a `Schema` unchanged."""
    if isinstance(source, Schema):
        return source
    if source == TEA_SCHEMA.name:
        return TEA_SCHEMA
    path = Path(source)
    if not path.is_file():
        raise InputError(f"schema file {path} not found. Specify a TOML file, or the built-in schema: tea")
    return read_toml(path, lambda table: Schema.from_dict(table, path.parent))


def format_schema(schema: Schema) -> str:
    """Return `schema` as TOML text that `read_schema` accepts, including the default settings."""
    return tomlkit.dumps(_omit_empty_strings(schema.to_dict()))


def _omit_empty_strings(table: Mapping[str, Any]) -> dict[str, Any]:
    # An empty `separators` disables splitting, so it is kept. Any other empty string is a default.
    return {
        key: _omit_empty_strings(value) if isinstance(value, Mapping) else value
        for key, value in table.items()
        if value != "" or key == "separators"
    }
