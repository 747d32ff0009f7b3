"""Pseudorandom bipolar hypervectors, determined only by a seed and a token.

Vectors are packed eight components per byte, with a set bit for −1, so binding is XOR.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hdloom.core.config import ceil_div

# Scales unit-norm embeddings to integers that are small enough for exact float32 summation in any order.
_EMBEDDING_SCALE = 1 << 17
_TAG_CACHE_SIZE = 2048


@dataclass(frozen=True)
class HypervectorGenerator:
    """Deterministic generator of bit-packed hypervectors with `dim` components."""

    seed: int
    dim: int

    @property
    def byte_count(self) -> int:
        """Size of one packed vector."""
        return ceil_div(self.dim, 8)

    def generate_bytes(self, count: int, *token: str | int) -> np.ndarray:
        """Return `count` pseudorandom bytes for `token`, as uint8.

        They come from SHAKE-256, because NumPy does not guarantee stable generators across versions.
        """
        message = json.dumps([self.seed, *token]).encode()
        return np.frombuffer(hashlib.shake_256(message).digest(count), np.uint8)

    def generate_vector(self, *token: str | int) -> np.ndarray:
        """Return the packed vector for `token`, uint8 `(byte_count,)`."""
        return self.generate_bytes(self.byte_count, *token)

    def unpack_bits(self, packed: np.ndarray) -> np.ndarray:
        """Unpack the last axis to `dim` uint8 components: 0 for +1, and 1 for −1."""
        return np.unpackbits(packed, axis=-1, count=self.dim)

    def unpack_signs(self, packed: np.ndarray) -> np.ndarray:
        """Unpack the last axis to `dim` float32 components of ±1."""
        return 1 - 2 * self.unpack_bits(packed).astype(np.float32)

    def encode_levels(self, field_name: str, level_indices: Sequence[int], level_count: int) -> np.ndarray:
        """Return packed level vectors, uint8 `(len(level_indices), byte_count)`.

        Level i copies the first `i / (level_count − 1)` of its components from the highest level's vector,
        and the rest from the lowest level's.
        """
        lowest, highest = (
            self.unpack_bits(self.generate_vector("level", field_name, endpoint))
            for endpoint in ("lowest", "highest")
        )
        highest_mask = np.arange(self.dim) < np.array(level_indices)[:, None] * self.dim // (level_count - 1)
        return np.packbits(np.where(highest_mask, highest, lowest), axis=1)

    def encode_tags(self, field_name: str, tags: Iterable[str]) -> np.ndarray:
        """Return the packed sign of the sum of the tags' vectors, uint8 `(byte_count,)`.

        The summed components have random magnitudes, which avoids ties with an even number of tags.
        """
        tag_vectors = [_generate_tag_vector(self, field_name, tag) for tag in tags]
        return np.packbits(np.sum(tag_vectors, axis=0, dtype=np.int32) < 0)

    def project_embeddings(self, embeddings: np.ndarray) -> np.ndarray:
        """Return the packed signs of a random projection of `embeddings`, uint8 `(row_count, byte_count)`.

        Each row of `embeddings` must have a norm of at most 1. All text fields use the same ±1 matrix.
        """
        quantised = np.rint(embeddings * _EMBEDDING_SCALE).astype(np.float32)
        return np.packbits(quantised @ _generate_projection_matrix(self, embeddings.shape[1]) < 0, axis=1)


@lru_cache(maxsize=_TAG_CACHE_SIZE)
def _generate_tag_vector(generator: HypervectorGenerator, field_name: str, tag: str) -> np.ndarray:
    return generator.generate_bytes(2 * generator.dim, "tag", field_name, tag).view("<i2") | 1


@lru_cache(maxsize=1)
def _generate_projection_matrix(generator: HypervectorGenerator, embedding_dim: int) -> np.ndarray:
    packed_rows = [generator.generate_vector("projection", row_index) for row_index in range(embedding_dim)]
    return generator.unpack_signs(np.stack(packed_rows))
