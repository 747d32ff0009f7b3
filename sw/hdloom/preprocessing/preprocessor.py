"""Convert rows of real inputs to the encoder's 8-bit features."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hdloom.core.limits import check_shape
from hdloom.preprocessing.imputation import compute_fill_values, impute_missing_values
from hdloom.preprocessing.input_validation import check_finite, convert_to_matrix
from hdloom.preprocessing.scaling import fit_column_scaling, fit_shared_scaling
from hdloom.signals.front_end import IDENTITY_FRONT_END, FrontEnd
from hdloom.support.chunking import iterate_chunks
from hdloom.support.errors import InputError

# Small enough for the temporary arrays to fit in the CPU cache.
_CHUNK_ELEMENT_COUNT = 1 << 16
_ZERO_POINT_BY_DTYPE = {"uint8": 128, "int8": 0}


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Imputation, then the front end, then `clip(round((x - offset) * scale), -128, 127)`.

    The arithmetic is element-wise float64, so the result is identical on every platform.

    Attributes:
        offset: float64, shape `(feature_count,)`.
        scale: float64, shape `(feature_count,)`.
        fill: The value imputed for NaN in each input: float64, shape `(input_count,)`.
        front_end: Converts `input_count` inputs to `feature_count` features.
    """

    offset: np.ndarray
    scale: np.ndarray
    fill: np.ndarray
    front_end: FrontEnd = IDENTITY_FRONT_END

    def __post_init__(self) -> None:
        for name, array, length in (
            ("fill", self.fill, self.input_count),
            ("offset", self.offset, self.feature_count),
            ("scale", self.scale, self.feature_count),
        ):
            if array.dtype != np.float64 or array.shape != (length,) or not np.isfinite(array).all():
                raise InputError(f"the preprocessor's {name} must be {length:,} finite float64 values")

    @classmethod
    def fit(
        cls, x: Any, *, front_end: FrontEnd = IDENTITY_FRONT_END, shared_scale: bool = False
    ) -> Preprocessor:
        """Fit the fill values and the scaling to training rows `x`, shape `(row_count, input_count)`.

        NaN is a missing value, and infinity raises `InputError`. `shared_scale` gives all features the
        same offset and scale, as image pixels require.
        """
        x = convert_to_matrix(x)
        feature_count = front_end.count_features(x.shape[1])
        check_shape(feature_count, 1, 1, 8)
        if not len(x):
            raise InputError("x has no rows to train on")
        fill = compute_fill_values(x)
        zero_point = _detect_8_bit_zero_point(x) if front_end.is_identity else None
        if zero_point is not None:
            offset = np.full(feature_count, zero_point, np.float64)
            return cls(offset, np.ones(feature_count, np.float64), fill)
        features = np.empty((len(x), feature_count), np.float64)
        for chunk, rows in _iterate_unscaled_features(x, fill, front_end):
            features[chunk] = rows
        offset, scale = fit_shared_scaling(features) if shared_scale else fit_column_scaling(features)
        return cls(offset.astype(np.float64), scale.astype(np.float64), fill, front_end)

    @property
    def input_count(self) -> int:
        """Number of values in an input row."""
        return self.fill.size

    @property
    def feature_count(self) -> int:
        """Number of values in an output row."""
        return self.front_end.count_features(self.input_count)

    def quantise(self, x: Any) -> np.ndarray:
        """Convert `x`, `(row_count, input_count)`, to C-contiguous int8, `(row_count, feature_count)`.

        Rows of `passthrough_dtype` are returned unchanged. A uint8 value represents that value minus 128.
        """
        x = convert_to_matrix(x)
        if x.shape[1] != self.input_count:
            raise InputError(f"the model takes {self.input_count:,} features, but x has {x.shape[1]:,}")
        if x.dtype.name == self.passthrough_dtype:
            return np.ascontiguousarray(x)
        quantised = np.empty((len(x), self.feature_count), np.int8)
        with np.errstate(over="ignore", invalid="ignore"):
            for chunk, rows in _iterate_unscaled_features(x, self.fill, self.front_end):
                rows -= self.offset
                rows *= self.scale
                # Unlike clip, fmin and fmax also replace the NaN that an overflow can produce.
                quantised[chunk] = np.fmin(np.fmax(np.rint(rows, out=rows), -128, out=rows), 127, out=rows)
        return quantised

    @cached_property
    def passthrough_dtype(self) -> str | None:
        """Name of the 8-bit dtype for which `quantise` is the identity, or None if there is none."""
        if not self.front_end.is_identity or (self.scale != 1).any():
            return None
        for dtype_name, zero_point in _ZERO_POINT_BY_DTYPE.items():
            if (self.offset == zero_point).all():
                return dtype_name
        return None


def _iterate_row_chunks(x: np.ndarray) -> Iterator[slice]:
    return iterate_chunks(len(x), max(1, _CHUNK_ELEMENT_COUNT // x.shape[1]))


def _iterate_unscaled_features(
    x: np.ndarray, fill: np.ndarray, front_end: FrontEnd
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield each chunk's row slice, and its features before scaling as a newly allocated float64 array."""
    for chunk in _iterate_row_chunks(x):
        rows = x[chunk].astype(np.float64, order="C")
        if x.dtype.kind == "f" and not np.isfinite(rows).all():
            check_finite(rows, chunk.start)
            rows = impute_missing_values(rows, fill)
        yield chunk, front_end.extract_features(rows)


def _detect_8_bit_zero_point(x: np.ndarray) -> int | None:
    """Return the zero point if `x` is 8-bit data, such as pixels or ADC samples, and otherwise None.

    8-bit data has an 8-bit dtype or, as when read from CSV, is integers that span most of an 8-bit range.
    """
    if x.dtype.name in _ZERO_POINT_BY_DTYPE:
        return _ZERO_POINT_BY_DTYPE[x.dtype.name]
    minimum, maximum = x.min(axis=0).astype(np.float64), x.max(axis=0).astype(np.float64)
    for zero_point in _ZERO_POINT_BY_DTYPE.values():
        is_in_range = minimum.min() >= zero_point - 128 and maximum.max() <= zero_point + 127
        # Columns such as ages and flags are also in range, but span too little of it to omit the scaling.
        if is_in_range and np.mean(maximum - minimum >= 224) >= 0.75:
            return zero_point if all((x[chunk] % 1 == 0).all() for chunk in _iterate_row_chunks(x)) else None
    return None
