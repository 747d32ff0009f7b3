"""Class prototypes: each class's mean hypervector, multiplied by 127."""

from __future__ import annotations

import numpy as np


def compute_prototypes(hypervectors: np.ndarray, class_indices: np.ndarray, class_count: int) -> np.ndarray:
    """Return int8 prototypes, shape `(class_count, dim)`. A class with no rows has a zero prototype.

    `hypervectors` is ±1, shape `(row_count, dim)`, and `class_indices` has shape `(row_count,)`.
    """
    sums = np.array(
        [hypervectors[class_indices == index].sum(axis=0, dtype=np.int64) for index in range(class_count)]
    )
    row_counts = np.maximum(np.bincount(class_indices, minlength=class_count), 1)
    return np.rint(127 * sums / row_counts[:, None]).astype(np.int8)


def estimate_prototypes(class_weights: np.ndarray) -> np.ndarray:
    """Approximate the prototypes from `class_weights` alone: float64, shape `(class_count, dim)`."""
    centred_weights = class_weights - class_weights.mean(axis=0)
    return 127 * np.tanh(0.6 * centred_weights / (centred_weights.std() or 1))
