"""Quantise float weights to the integer values that the hardware supports."""

from __future__ import annotations

import numpy as np

from hdloom.core.limits import MAX_BIAS


def get_max_weight(bits: int) -> int:
    """Return the largest magnitude of a `bits`-bit weight. Below 8 bits, weights are odd integers."""
    return 127 if bits == 8 else (1 << bits) - 1


def quantise_weights(weights: np.ndarray, step_size: np.ndarray | float, bits: int) -> np.ndarray:
    """Return the `bits`-bit weights nearest to `weights / step_size`, as integer-valued floats."""
    max_weight = get_max_weight(bits)
    levels = np.rint(weights / step_size) if bits == 8 else 2 * np.floor(weights / (2 * step_size)) + 1
    return np.clip(levels, -max_weight, max_weight)


def quantise_columns(weights: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
    """Quantise the matrix `weights` with a separate step size for each column.

    Return integer-valued floats in the shape of `weights`, and the step sizes, shape `(column_count,)`.
    At 8 bits, no weight is clipped. Below 8 bits, clipping the largest weights reduces the total error,
    so each column takes the candidate step size with the least squared error.
    """
    max_weight = get_max_weight(bits)
    max_magnitudes = np.abs(weights).max(axis=0)
    max_magnitudes[max_magnitudes == 0] = 1
    if bits == 8:
        return quantise_weights(weights / max_magnitudes * max_weight, 1.0, bits), max_magnitudes / max_weight
    candidate_step_sizes = max_magnitudes / max_weight * np.geomspace(0.05, 1, 16)[:, None]
    squared_errors = [
        np.square(quantise_weights(weights, step_sizes, bits) * step_sizes - weights).sum(axis=0)
        for step_sizes in candidate_step_sizes
    ]
    best_step_sizes = candidate_step_sizes[np.argmin(squared_errors, axis=0), np.arange(len(max_magnitudes))]
    return quantise_weights(weights, best_step_sizes, bits), best_step_sizes


def quantise_class_weights(
    class_weights: np.ndarray, bias: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Centre `class_weights` and `bias` across the classes, and quantise them with one step size.

    Return int8 weights of shape `(class_count, dim)`, an int32 bias of shape `(class_count,)`, and the
    step size.
    """
    # The mean over the classes does not affect the argmax, and would occupy part of the 8-bit range.
    class_weights = class_weights - class_weights.mean(axis=0)
    bias = (bias - bias.mean()).astype(np.float64)
    step_size = float(np.abs(class_weights).max()) / get_max_weight(8) or 1.0
    integer_bias = np.clip(np.rint(bias / step_size), -MAX_BIAS, MAX_BIAS).astype(np.int32)
    return quantise_weights(class_weights, step_size, 8).astype(np.int8), integer_bias, step_size
