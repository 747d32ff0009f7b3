"""Fit the outlier-robust affine scaling that maps each feature to 8 bits."""

from __future__ import annotations

import numpy as np

from hdloom.support.chunking import iterate_chunks

# An outlier deviates from the median by more than this multiple of the 90th-percentile deviation.
_OUTLIER_FACTOR = 8
# Gives a Gaussian column about 28 quantisation steps per standard deviation, saturating at 4.5 std.
_STEPS_PER_SPREAD = 70
_CHUNK_ELEMENT_COUNT = 1 << 20


def fit_column_scaling(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `offset` and `scale` for `clip(round((x - offset) * scale), -128, 127)`.

    `x` holds finite floats, shape `(row_count, feature_count)`, and is not modified. Both results have
    shape `(feature_count,)`. A constant column has scale 0.
    """
    chunks = iterate_chunks(x.shape[1], max(1, _CHUNK_ELEMENT_COUNT // len(x)))
    offset, scale = np.concatenate([_fit_chunk_scaling(x[:, chunk].T.copy()) for chunk in chunks], axis=1)
    return offset, scale


def fit_shared_scaling(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `offset` and `scale` as `fit_column_scaling` does, but with equal values for all columns."""
    offset, scale = fit_column_scaling(x[:: max(1, x.size // _CHUNK_ELEMENT_COUNT)].reshape(-1, 1))
    return offset.repeat(x.shape[1]), scale.repeat(x.shape[1])


def _fit_chunk_scaling(columns: np.ndarray) -> np.ndarray:
    """Return offsets and scales, `(2, column_count)`. Overwrites `columns`, `(column_count, row_count)`."""
    row_count = columns.shape[1]
    columns.sort(axis=1)
    median = columns[:, row_count // 2].copy()
    columns -= median[:, None]
    deviations = np.sort(np.abs(columns), axis=1)
    # The percentile excludes zero deviations. Otherwise every non-zero value of a sparse column would be
    # an outlier.
    nonzero_counts = np.count_nonzero(deviations, axis=1)
    percentile_indices = row_count - 1 - np.ceil(nonzero_counts / 10).astype(int) * (nonzero_counts > 4)
    percentile_deviation = deviations[np.arange(len(columns)), percentile_indices]
    is_varying = percentile_deviation > np.finfo(np.float64).tiny * 1e4
    percentile_deviation[~is_varying] = 1
    is_inlier = np.abs(columns) / _OUTLIER_FACTOR <= percentile_deviation[:, None]
    columns = np.where(is_inlier, columns, 0) / percentile_deviation[:, None]
    minimum, maximum = columns.min(axis=1), columns.max(axis=1)
    # Divide by sqrt(std * range): std over-amplifies near-constant columns, and range attenuates them.
    spread = np.sqrt(columns.std(axis=1) * (maximum - minimum))
    scale = _STEPS_PER_SPREAD / np.where(is_varying, spread, 1)
    # Centre on the midrange, so that skewed columns use both signs, but keep the median within ±100.
    centre = np.clip((minimum + maximum) / 2, -100 / scale, 100 / scale)
    return np.stack([median + centre * percentile_deviation, is_varying * scale / percentile_deviation])
