"""The encoded catalogue.

A record's hypervector is a weighted sum of one bipolar vector per field. The catalogue stores the bipolar
vectors instead of the sums, at one bit per component and once per distinct value. This is lossless, uses
about 1/30 of the memory of float32 per free-text field, and allows scores to be decomposed or reweighted
by field.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hdloom.support.chunking import iterate_chunks
from hdloom.support.errors import InputError
from hdloom.taste.catalogue.hypervectors import HypervectorGenerator
from hdloom.taste.catalogue.records import Records
from hdloom.taste.catalogue.schema import Field, Schema

RowIndices = Sequence[int] | np.ndarray | slice

# A chunk of this many floats fits in the CPU cache.
_CHUNK_ELEMENT_COUNT = 1 << 18
_ENCODING_SETTINGS = ("id", "title", "colour_column", "dim", "seed", "missing")
_TEXT_MODEL_SETTINGS = ("text_model", "text_revision", "text_prefix")


@dataclass(frozen=True, eq=False)
class FieldVectors:
    """One field's hypervectors, stored once per distinct value."""

    bound_vectors: np.ndarray  # uint8, (value_count, byte_count): role ⊙ value, bit-packed
    value_indices: np.ndarray  # int32, (record_count,): each record's row of `bound_vectors`
    confidences: np.ndarray  # float64, (record_count,): multiplier of the field weight; 0 for a missing value


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Records and their hypervectors. Create one with `open_catalogue` or `encode_catalogue`.

    Attributes:
        schema: The schema used to encode the records.
        records: Record ids and titles, in table order.
        field_vectors: Bit-packed hypervectors of each field, in schema order.
        norms: Euclidean norm of each record's hypervector, float64 `(record_count,)`.
            It is 0 for a record with no values.
    """

    schema: Schema
    records: Records
    field_vectors: Sequence[FieldVectors]
    norms: np.ndarray

    @classmethod
    def from_field_vectors(
        cls, schema: Schema, records: Records, column_vectors: Mapping[str, FieldVectors]
    ) -> Catalogue:
        """Bind the pair fields and compute the norms. `column_vectors` holds all other fields, by name."""
        generator = HypervectorGenerator(schema.seed, schema.dim)
        field_vectors = [
            _bind_pair(generator, field, column_vectors)
            if field.kind == "pair"
            else column_vectors[field.name]
            for field in schema.fields
        ]
        unnormalised = cls(schema, records, field_vectors, np.ones(len(records)))
        norms = [np.linalg.norm(chunk, axis=1) for chunk in unnormalised.iterate_unit_vectors(slice(None))]
        return cls(schema, records, field_vectors, np.concatenate(norms))

    def __len__(self) -> int:
        return len(self.records)

    @property
    def generator(self) -> HypervectorGenerator:
        """The hypervector generator for the schema's `seed` and `dim`."""
        return HypervectorGenerator(self.schema.seed, self.schema.dim)

    def replace_schema(self, schema: Schema) -> Catalogue:
        """Return a copy that uses `schema`, without reading the source table or loading the text model.

        `schema` may change weights, pair fields and the rule, and may omit fields.
        Any other difference raises `InputError`.
        """
        if replace(schema, rule=self.schema.rule) == self.schema:
            return replace(self, schema=schema)
        encoded_fields = {
            replace(field, weight=1): vectors
            for field, vectors in zip(self.schema.fields, self.field_vectors, strict=True)
        }
        required_fields = [replace(field, weight=1) for field in schema.fields if field.kind != "pair"]
        has_text_field = any(field.kind == "text" for field in required_fields)
        keys = _ENCODING_SETTINGS + _TEXT_MODEL_SETTINGS * has_text_field
        differences = [key for key in keys if getattr(schema, key) != getattr(self.schema, key)]
        differences += [f"field {field.name!r}" for field in required_fields if field not in encoded_fields]
        if differences:
            raise InputError(
                f"the catalogue was encoded with another schema, which differs in: {', '.join(differences)}. "
                "Omit the schema, or re-encode the catalogue's source table"
            )
        column_vectors = {field.name: encoded_fields[field] for field in required_fields}
        return self.from_field_vectors(schema, self.records, column_vectors)

    @cached_property
    def coefficients(self) -> np.ndarray:
        """Coefficient of each field in each record's unit vector, float64 `(record_count, field_count)`."""
        weights = [
            field.weight * vectors.confidences
            for field, vectors in zip(self.schema.fields, self.field_vectors, strict=True)
        ]
        return np.stack(weights, axis=1) / np.where(self.norms > 0, self.norms, np.inf)[:, None]

    def get_packed_vectors(self, row_indices: RowIndices) -> np.ndarray:
        """Return the records' bit-packed field vectors, uint8 `(row_count, field_count, byte_count)`."""
        return np.stack(
            [vectors.bound_vectors[vectors.value_indices[row_indices]] for vectors in self.field_vectors],
            axis=1,
        )

    def compute_unit_vectors(self, row_indices: RowIndices) -> np.ndarray:
        """Return the records' unit vectors, float64 `(row_count, dim)`. A record with no values is zero."""
        return np.concatenate([np.empty((0, self.schema.dim)), *self.iterate_unit_vectors(row_indices)])

    def iterate_unit_vectors(self, row_indices: RowIndices) -> Iterator[np.ndarray]:
        """Yield the result of `compute_unit_vectors` in chunks of rows."""
        row_indices = np.arange(len(self))[row_indices] if isinstance(row_indices, slice) else row_indices
        chunk_size = max(1, _CHUNK_ELEMENT_COUNT // (self.schema.dim * len(self.field_vectors)))
        for chunk in iterate_chunks(len(row_indices), chunk_size):
            coefficients = self.coefficients[row_indices[chunk]]
            bits = self.generator.unpack_bits(self.get_packed_vectors(row_indices[chunk]))
            yield (
                coefficients.sum(axis=1, keepdims=True)
                - (2 * coefficients[:, None] @ bits.astype(np.float64))[:, 0]
            )

    def compute_dot_products(self, queries: np.ndarray) -> np.ndarray:
        """Multiply every record's unit vector by `queries`, shape `(query_count, dim)`.

        Returns float64 `(record_count, query_count)`.
        """
        dot_products = np.zeros((len(self), len(queries)))
        query_columns, query_sums = queries.T.astype(np.float32), queries.sum(axis=1)
        chunk_size = max(_CHUNK_ELEMENT_COUNT // self.schema.dim, len(queries))
        for vectors, coefficients in zip(self.field_vectors, self.coefficients.T, strict=True):
            if coefficients.any():
                # Sum of the query components where the value's vector is −1.
                masked_sums = np.concatenate(
                    [
                        self.generator.unpack_bits(vectors.bound_vectors[chunk]).astype(np.float32)
                        @ query_columns
                        for chunk in iterate_chunks(len(vectors.bound_vectors), chunk_size)
                    ]
                )
                dot_products += coefficients[:, None] * (query_sums - 2 * masked_sums)[vectors.value_indices]
        return dot_products


def _bind_pair(
    generator: HypervectorGenerator, pair_field: Field, column_vectors: Mapping[str, FieldVectors]
) -> FieldVectors:
    first, second = (column_vectors[name] for name in pair_field.of)
    joint_indices = first.value_indices.astype(np.int64) * len(second.bound_vectors) + second.value_indices
    _, unique_row_indices, value_indices = np.unique(joint_indices, return_index=True, return_inverse=True)
    bound_vectors = first.bound_vectors[first.value_indices[unique_row_indices]]
    bound_vectors ^= second.bound_vectors[second.value_indices[unique_row_indices]]
    bound_vectors ^= generator.generate_vector("role", pair_field.name)
    return FieldVectors(bound_vectors, value_indices.astype(np.int32), first.confidences * second.confidences)
