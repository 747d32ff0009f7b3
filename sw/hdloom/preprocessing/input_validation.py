"""Validate the arrays of samples that users pass."""

from __future__ import annotations

from typing import Any

import numpy as np

from hdloom.support.errors import InputError


def convert_to_matrix(x: Any) -> np.ndarray:
    """Return `x` with shape `(row_count, input_count)`, flattening multi-dimensional samples such as images.

    Boolean, integer and float dtypes are preserved. Strings and objects are converted to float64.
    """
    try:
        array = np.asarray(x)
        if array.dtype.kind in "OSU":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the features in x must be numbers: {error}") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"the features in x must be real numbers, not {array.dtype}")
    if array.ndim < 2:
        raise InputError(f"x must have one row for each sample, but its shape is {array.shape}")
    return array.reshape(len(array), int(np.prod(array.shape[1:], dtype=np.int64)))


def check_finite(rows: np.ndarray, first_row_index: int = 0, source: object = "x") -> None:
    """Raise `InputError` if the matrix `rows` contains infinity. NaN is a missing value, and is allowed.

    The message names `source`, in which `rows` starts at `first_row_index`.
    """
    if rows.dtype.kind == "f" and np.isinf(rows).any():
        row_index, column_index = np.argwhere(np.isinf(rows))[0]
        raise InputError(
            f"in {source}, the value at index [{first_row_index + row_index}, {column_index}] is infinity"
        )
