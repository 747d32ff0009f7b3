"""Load and save an encoded catalogue, with its schema, as a safetensors file."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from hdloom.support.errors import InputError
from hdloom.support.safetensors_file import FileFormat
from hdloom.taste.catalogue.catalogue import Catalogue, FieldVectors
from hdloom.taste.catalogue.encoder import encode_catalogue
from hdloom.taste.catalogue.field_values import parse_catalogue
from hdloom.taste.catalogue.records import Records
from hdloom.taste.catalogue.schema import Schema
from hdloom.taste.catalogue.schema_file import read_schema
from hdloom.taste.table_source import TableSource

CATALOGUE_SUFFIX = ".safetensors"
_FILE_FORMAT = FileFormat("catalogue", 1, "`hdloom taste encode` writes one")
# Maps each stored array's key to its `FieldVectors` attribute.
_FIELD_ARRAY_ATTRIBUTES = {
    "bound": "bound_vectors",
    "positions": "value_indices",
    "confidences": "confidences",
}


def open_catalogue(
    source: TableSource, schema: str | os.PathLike[str] | Schema | None = None, *, progress: bool = False
) -> Catalogue:
    """Load an encoded catalogue, or encode a table.

    Args:
        source: A `.safetensors` file, a table file, a list of dictionaries or a data frame.
        schema: `"tea"`, the path of a TOML file, or a `Schema`. Required for a table. For an encoded
            catalogue it replaces the stored schema, within the limits of `Catalogue.replace_schema`.
        progress: Show a progress bar while embedding text.
    """
    if not is_encoded_catalogue(source):
        return encode_catalogue(source, _read_required_schema(schema), progress=progress)
    catalogue = _FILE_FORMAT.read_file(source, _deserialise_catalogue)  # type: ignore[arg-type]
    return catalogue if schema is None else catalogue.replace_schema(read_schema(schema))


def open_records(
    source: TableSource, schema: str | os.PathLike[str] | Schema | None
) -> tuple[Records, Schema]:
    """Return a catalogue's ids and titles, and its schema, without loading the text model.

    The arguments are those of `open_catalogue`, but `schema` is ignored for an encoded catalogue.
    """
    if is_encoded_catalogue(source):
        catalogue = open_catalogue(source)
        return catalogue.records, catalogue.schema
    table_schema = _read_required_schema(schema)
    return parse_catalogue(source, table_schema).records, table_schema


def save_catalogue(catalogue: Catalogue, path: str | os.PathLike[str]) -> None:
    """Write `catalogue` and its schema atomically to `path`, which must end in `.safetensors`."""
    if not is_encoded_catalogue(path):
        raise InputError(f"path {path} must end in {CATALOGUE_SUFFIX}")
    records = catalogue.records
    # safetensors limits the header size, so the ids and titles are stored as an array.
    records_json = json.dumps([records.ids, records.titles, records.colour_groups], separators=(",", ":"))
    arrays = {"records": np.frombuffer(records_json.encode(), np.uint8), "lengths": catalogue.norms}
    for field_index, vectors in enumerate(catalogue.field_vectors):
        for key, attribute in _FIELD_ARRAY_ATTRIBUTES.items():
            arrays[f"{field_index}.{key}"] = getattr(vectors, attribute)
    settings = catalogue.schema.to_dict()
    # Metadata keys are written sorted, so the fields are stored as a list to preserve their order.
    _FILE_FORMAT.write_file(path, {"schema": {**settings, "fields": [*settings["fields"].items()]}}, arrays)


def is_encoded_catalogue(source: TableSource) -> bool:
    """Return whether `source` is a path that ends in `.safetensors`."""
    return isinstance(source, (str, os.PathLike)) and Path(source).suffix.lower() == CATALOGUE_SUFFIX


def _read_required_schema(schema: str | os.PathLike[str] | Schema | None) -> Schema:
    if schema is None:
        raise InputError(
            "a catalogue that is not encoded requires a schema: "
            "set --schema (in Python, schema) to tea or to a TOML file"
        )
    return read_schema(schema)


def _deserialise_catalogue(metadata: dict[str, Any], arrays: dict[str, Any]) -> Catalogue:
    schema = Schema.from_dict({**metadata["schema"], "fields": dict(metadata["schema"]["fields"])})
    records = Records(*json.loads(arrays["records"].tobytes()))
    field_vectors = [
        FieldVectors(
            **{name: arrays[f"{field_index}.{key}"] for key, name in _FIELD_ARRAY_ATTRIBUTES.items()}
        )
        for field_index in range(len(schema.fields))
    ]
    catalogue = Catalogue(schema, records, field_vectors, arrays["lengths"])
    per_record_arrays = [
        catalogue.norms,
        *(array for vectors in field_vectors for array in (vectors.value_indices, vectors.confidences)),
    ]
    if not (
        len(records) == len(records.titles) == len(records.colour_groups) > 0
        and all(array.shape == (len(records),) and (array >= 0).all() for array in per_record_arrays)
        and all(
            vectors.bound_vectors.dtype == np.uint8
            and vectors.bound_vectors.shape[1:] == (catalogue.generator.byte_count,)
            and vectors.value_indices.dtype == np.int32
            and vectors.value_indices.max() < len(vectors.bound_vectors)
            for vectors in field_vectors
        )
    ):
        raise InputError("the stored arrays do not match the stored schema")
    return catalogue
