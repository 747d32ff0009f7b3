"""Paths of the example tea data, and a schema for it that needs no text model."""

from dataclasses import replace
from pathlib import Path

import hdloom
from hdloom.taste import TEA_SCHEMA
from support.paths import FILES_DIRECTORY

_EXAMPLE_DIRECTORY = Path(hdloom.__file__).parent / "taste" / "example"
TEAS_PATH = _EXAMPLE_DIRECTORY / "teas.csv"
TASTINGS_PATH = _EXAMPLE_DIRECTORY / "tastings.csv"
VERSION_1_CATALOGUE_PATH = FILES_DIRECTORY / "teas-v1.safetensors"
TAGS_SCHEMA = replace(
    TEA_SCHEMA,
    fields=tuple(
        replace(field, kind="tags") if field.kind == "text" else field for field in TEA_SCHEMA.fields
    ),
)
