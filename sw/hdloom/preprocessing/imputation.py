"""Median imputation of missing values (NaN)."""

from __future__ import annotations

import numpy as np

_MEDIAN_SAMPLE_COUNT = 4096


def compute_fill_values(x: np.ndarray) -> np.ndarray:
    """Return the median of each column's finite values, or 0 if it has none: float64, `(input_count,)`.

    For a large `x`, the median is estimated from evenly spaced rows.
    """
    sorted_columns = x[:: max(1, len(x) // _MEDIAN_SAMPLE_COUNT)].T.astype(np.float64, order="C")
    is_finite = np.isfinite(sorted_columns)
    sorted_columns[~is_finite] = np.nan
    sorted_columns.sort(axis=1)
    medians = sorted_columns[np.arange(len(sorted_columns)), is_finite.sum(axis=1, dtype=np.intp) // 2]
    # The subsample can miss all the values of a sparse column.
    for column_index in np.flatnonzero(np.isnan(medians)):
        finite_values = x[np.isfinite(x[:, column_index]), column_index]
        medians[column_index] = np.median(finite_values) if len(finite_values) else 0
    return medians


def impute_missing_values(rows: np.ndarray, fill_values: np.ndarray) -> np.ndarray:
    """Return a copy of `rows` with each NaN replaced by its column's entry in `fill_values`."""
    return np.where(np.isnan(rows), fill_values, rows)
