"""Resolve a hardware configuration from its name or from a TOML file."""

from __future__ import annotations

import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from hdloom.core.config import CONFIGS, Config
from hdloom.support.errors import InputError
from hdloom.support.toml_file import normalise_keys, read_toml
from hdloom.support.validation import check_choice


def resolve_config(config: str | os.PathLike[str] | Config) -> Config:
    """Return `config` itself, the built-in configuration with that name, or the one in that TOML file."""
    if isinstance(config, Config):
        return config
    if isinstance(config, str) and config.lower() in CONFIGS:
        return CONFIGS[config.lower()]
    path = Path(config)
    if not path.is_file():
        raise InputError(
            f"there is no configuration {str(config)!r}: choose from {', '.join(CONFIGS)}, "
            "or name a TOML file"
        )
    return read_toml(path, lambda table: _parse_config(normalise_keys(table), default_name=path.name))


def _parse_config(table: dict[str, Any], default_name: str) -> Config:
    field_names = [field.name for field in fields(Config)]
    if unknown_keys := [key for key in table if key not in ("base", *field_names)]:
        raise InputError(f"unknown key {unknown_keys[0]!r}: the keys are base, {', '.join(field_names)}")
    values = {}
    if "base" in table:
        base_name = str(table.pop("base")).lower()
        check_choice("base", base_name, tuple(CONFIGS))
        values = asdict(CONFIGS[base_name])
    values |= {"name": default_name} | table
    if missing_keys := [name for name in field_names if name not in values]:
        raise InputError(
            f'missing {", ".join(missing_keys)}: set each, or inherit them with a line such as base = "z7020"'
        )
    return Config(**values)
