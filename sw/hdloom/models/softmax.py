"""The softmax function in NumPy."""

from __future__ import annotations

import numpy as np


def compute_softmax(logits: np.ndarray) -> np.ndarray:
    """Convert `logits`, shape `(row_count, class_count)`, to probabilities of the same shape and dtype."""
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)
