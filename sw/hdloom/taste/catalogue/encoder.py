"""Encode a catalogue's field values as hypervectors."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from hdloom.support.chunking import iterate_chunks
from hdloom.support.formatting import format_truncated_list
from hdloom.support.optional_dependencies import explain_missing_extras
from hdloom.taste.catalogue.catalogue import Catalogue, FieldVectors
from hdloom.taste.catalogue.field_values import FieldValues, parse_catalogue
from hdloom.taste.catalogue.hypervectors import HypervectorGenerator
from hdloom.taste.catalogue.schema import Schema
from hdloom.taste.table_source import TableSource

# Maps phrases to unit-norm embeddings, shape (phrase_count, embedding_dim).
EmbeddingFunction = Callable[[Sequence[str]], np.ndarray]

_TEXT_CHUNK_SIZE = 256
_logger = logging.getLogger(__name__)


def encode_catalogue(
    source: TableSource,
    schema: Schema,
    *,
    embedding_function: EmbeddingFunction | None = None,
    progress: bool = False,
) -> Catalogue:
    """Encode each row of a table as a hypervector.

    Args:
        source: A table file, a list of dictionaries or a data frame, with at most 1,000,000 rows.
        schema: The columns to encode, and their kinds and weights.
        embedding_function: Replaces the schema's text model. It maps a list of phrases to unit-norm
            embeddings, shape `(phrase_count, embedding_dim)`.
        progress: Show a progress bar while embedding text.
    """
    parsed = parse_catalogue(source, schema)
    generator = HypervectorGenerator(schema.seed, schema.dim)
    text_fields = (values for values in parsed.field_values if values.field.kind == "text")
    phrases = sorted({phrase for values in text_fields for text in values.index_by_value for phrase in text})
    embeddings = {}
    if phrases:
        embedding_matrix = (
            embedding_function(phrases) if embedding_function else _run_text_model(schema, phrases, progress)
        )
        embeddings = dict(zip(phrases, embedding_matrix, strict=True))

    column_vectors = {
        values.field.name: _encode_field(values, generator, embeddings) for values in parsed.field_values
    }
    catalogue = Catalogue.from_field_vectors(schema, parsed.records, column_vectors)
    empty_ids = [parsed.records.ids[row_index] for row_index in np.flatnonzero(catalogue.norms == 0).tolist()]
    if empty_ids:
        _logger.warning(
            f"{parsed.source_name}: records with no values are never recommended: "
            f"{format_truncated_list(empty_ids)}."
        )
    return catalogue


def _run_text_model(schema: Schema, phrases: Sequence[str], progress: bool) -> np.ndarray:
    with explain_missing_extras():
        from hdloom.taste.catalogue.text_embedding import embed_phrases

        return embed_phrases(schema, phrases, progress)


def _encode_field(
    values: FieldValues, generator: HypervectorGenerator, embeddings: dict[str, np.ndarray]
) -> FieldVectors:
    bound_vectors = np.zeros((max(len(values.index_by_value), 1), generator.byte_count), np.uint8)
    if values.index_by_value:
        for value_index, vector in enumerate(_encode_distinct_values(values, generator, embeddings)):
            bound_vectors[value_index] = vector
    bound_vectors ^= generator.generate_vector("role", values.field.name)
    return FieldVectors(
        bound_vectors, np.array(values.value_indices, np.int32), np.array(values.confidences, np.float64)
    )


def _encode_distinct_values(
    values: FieldValues, generator: HypervectorGenerator, embeddings: dict[str, np.ndarray]
) -> Iterable[np.ndarray]:
    field, distinct_values = values.field, [*values.index_by_value]
    if field.kind == "category":
        return (generator.generate_vector("value", field.name, value) for value in distinct_values)
    if field.kind == "tags":
        return (generator.encode_tags(field.name, tags) for tags in distinct_values)
    if field.kind == "text":
        return _encode_texts(distinct_values, generator, embeddings)
    return generator.encode_levels(field.name, distinct_values, len(field.levels) or field.steps)


def _encode_texts(
    texts: Sequence[Sequence[str]], generator: HypervectorGenerator, embeddings: dict[str, np.ndarray]
) -> Iterator[np.ndarray]:
    for chunk in iterate_chunks(len(texts), _TEXT_CHUNK_SIZE):
        mean_embeddings = [
            np.mean([embeddings[phrase] for phrase in text], axis=0, dtype=np.float64)
            for text in texts[chunk]
        ]
        yield from generator.project_embeddings(np.stack(mean_embeddings))
