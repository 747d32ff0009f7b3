"""The integer model, and the exact NumPy reference that the hardware must match bit for bit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hdloom.core.limits import MAX_BIAS, check_shape
from hdloom.core.quantisation import get_max_weight
from hdloom.support.chunking import iterate_chunks
from hdloom.support.errors import InputError

# float32 represents every integer up to 2**24, and a sum of 1,024 int8 products cannot exceed that.
# BLAS sums over at most that many features are therefore exact, in any order of addition.
_MAX_EXACT_SUM = 1 << 24
_MAX_EXACT_FEATURES = _MAX_EXACT_SUM // 128**2
_CHUNK_ELEMENT_COUNT = 1 << 20


@dataclass(frozen=True, eq=False)
class IntegerModel:
    """`scores = bias + class_weights · where(x · encoder_weights >= thresholds, 1, -1)`.

    `samples` always has shape `(sample_count, feature_count)`. Its dtype is int8, or uint8, in which case
    128 is subtracted from each value.
    """

    encoder_weights: np.ndarray  # int8, (feature_count, dim); all odd if weight_bits < 8
    thresholds: np.ndarray  # int32, (dim,)
    class_weights: np.ndarray  # int8, (class_count, dim)
    bias: np.ndarray  # int32, (class_count,)
    weight_bits: int = 8

    def __post_init__(self) -> None:
        if self.encoder_weights.ndim != 2 or self.class_weights.ndim != 2:
            raise InputError("encoder_weights and class_weights must be matrices")
        check_shape(self.feature_count, self.dim, self.class_count, self.weight_bits)
        for name, dtype, shape in (
            ("encoder_weights", "int8", (self.feature_count, self.dim)),
            ("thresholds", "int32", (self.dim,)),
            ("class_weights", "int8", (self.class_count, self.dim)),
            ("bias", "int32", (self.class_count,)),
        ):
            array = getattr(self, name)
            if array.dtype != dtype or array.shape != shape:
                raise InputError(f"{name} must be {dtype} {shape}, not {array.dtype} {array.shape}")
        if _get_max_magnitude(self.bias) > MAX_BIAS:
            raise InputError(f"a class bias exceeds the limit of ±{MAX_BIAS:,}")
        max_weight = get_max_weight(self.weight_bits)
        if self.weight_bits < 8 and (
            _get_max_magnitude(self.encoder_weights) > max_weight or not (self.encoder_weights & 1).all()
        ):
            raise InputError(f"{self.weight_bits}-bit encoder_weights must be odd and within ±{max_weight}")

    @property
    def feature_count(self) -> int:
        """Number of features per sample."""
        return self.encoder_weights.shape[0]

    @property
    def dim(self) -> int:
        """Number of dimensions per hypervector."""
        return self.encoder_weights.shape[1]

    @property
    def class_count(self) -> int:
        """Number of classes."""
        return self.class_weights.shape[0]

    def check_samples(self, samples: np.ndarray) -> None:
        """Raise `InputError` unless `samples` is int8 or uint8 with `feature_count` columns."""
        if samples.dtype not in (np.int8, np.uint8) or samples.shape[1:] != (self.feature_count,):
            raise InputError(
                f"samples must be int8 or uint8 rows of {self.feature_count} features, "
                f"not {samples.dtype} {samples.shape}"
            )

    def compute_sums(self, samples: np.ndarray) -> np.ndarray:
        """Return the matrix product before thresholding: int32, shape `(sample_count, dim)`."""
        return self._map_chunks(self._project_chunk, samples, (self.dim,), "int32")

    def compute_codes(self, samples: np.ndarray) -> np.ndarray:
        """Return the hypervectors: int8 ±1, shape `(sample_count, dim)`."""
        return self._map_chunks(self._encode_chunk, samples, (self.dim,), "int8")

    def compute_scores(self, samples: np.ndarray) -> np.ndarray:
        """Return the class scores: int32, shape `(sample_count, class_count)`."""
        return self._map_chunks(self._score_chunk, samples, (self.class_count,), "int32")

    def compute_labels(self, samples: np.ndarray) -> np.ndarray:
        """Return the index of the first class with the highest score: int32, shape `(sample_count,)`."""
        return self._map_chunks(lambda chunk: self._score_chunk(chunk).argmax(axis=1), samples, (), "int32")

    def _map_chunks(
        self,
        compute_chunk: Callable[[np.ndarray], np.ndarray],
        samples: np.ndarray,
        row_shape: tuple[int, ...],
        dtype: str,
    ) -> np.ndarray:
        """Apply `compute_chunk` to chunks of rows, to bound the size of temporary arrays."""
        self.check_samples(samples)
        result = np.empty((len(samples), *row_shape), dtype)
        chunk_size = max(256, _CHUNK_ELEMENT_COUNT // max(self.feature_count, self.dim))
        for rows in iterate_chunks(len(samples), chunk_size):
            result[rows] = compute_chunk(samples[rows])
        return result

    @cached_property
    def _float_encoder_weights(self) -> np.ndarray:
        return self.encoder_weights.astype(np.float32)

    @cached_property
    def _comparison_thresholds(self) -> np.ndarray:
        """`thresholds` in the dtype that `_project_chunk` returns."""
        if self.feature_count > _MAX_EXACT_FEATURES:
            return self.thresholds
        # A threshold just above the largest possible sum must not round down to that sum.
        return np.where(self.thresholds > _MAX_EXACT_SUM, np.inf, self.thresholds).astype(np.float32)

    @cached_property
    def _score_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """The score increments per +1 element, and the scores of a hypervector whose elements are all -1."""
        increments = 2 * self.class_weights.T.astype(np.float32)
        return increments, self.bias - self.class_weights.sum(axis=1, dtype=np.int32)

    def _project_chunk(self, samples: np.ndarray) -> np.ndarray:
        """Return the exact sums: float32 for up to `_MAX_EXACT_FEATURES` features, otherwise int32."""
        if samples.dtype == np.uint8:
            samples = (samples ^ 0x80).view(np.int8)
        if self.feature_count <= _MAX_EXACT_FEATURES:
            return samples.astype(np.float32) @ self._float_encoder_weights
        partial_sums = (
            (samples[:, columns].astype(np.float32) @ self._float_encoder_weights[columns]).astype(np.int32)
            for columns in iterate_chunks(self.feature_count, _MAX_EXACT_FEATURES)
        )
        return sum(partial_sums, next(partial_sums))

    def _threshold_chunk(self, samples: np.ndarray) -> np.ndarray:
        return self._project_chunk(samples) >= self._comparison_thresholds

    def _encode_chunk(self, samples: np.ndarray) -> np.ndarray:
        return self._threshold_chunk(samples).view(np.int8) * np.int8(2) - np.int8(1)

    def _score_chunk(self, samples: np.ndarray) -> np.ndarray:
        increments, base_scores = self._score_terms
        is_positive = self._threshold_chunk(samples).view(np.uint8).astype(np.float32)
        return (is_positive @ increments).astype(np.int32) + base_scores


def _get_max_magnitude(array: np.ndarray) -> int:
    return max(int(array.max()), -int(array.min()))
