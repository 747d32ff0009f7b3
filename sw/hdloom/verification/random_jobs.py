"""Generate seeded random models and samples, for checking a device against the reference."""

from __future__ import annotations

import numpy as np

from hdloom.core.config import Config
from hdloom.core.integer_model import IntegerModel
from hdloom.core.limits import WEIGHT_BITS
from hdloom.core.quantisation import get_max_weight


def generate_random_model(
    rng: np.random.Generator, feature_count: int, dim: int, class_count: int, weight_bits: int
) -> IntegerModel:
    """Return a model whose weights are uniformly distributed over their valid values."""
    levels = rng.integers(0, 1 << weight_bits, (feature_count, dim), np.int16)
    encoder_weights = levels - 128 if weight_bits == 8 else 2 * levels - get_max_weight(weight_bits)
    # The approximate standard deviation of the sums (that of a uniform byte is 74). With thresholds of this
    # scale, each hypervector element depends on both its sum and its threshold.
    mean_square_weight = np.mean(np.square(encoder_weights[0], dtype=np.float64))
    sum_std = int(74 * np.sqrt(feature_count * mean_square_weight)) + 1
    return IntegerModel(
        encoder_weights=encoder_weights.astype(np.int8),
        thresholds=rng.integers(-sum_std, sum_std, dim, np.int32),
        class_weights=rng.integers(-128, 128, (class_count, dim), np.int8),
        bias=rng.integers(-100, 100, class_count, np.int32),
        weight_bits=weight_bits,
    )


def generate_random_samples(rng: np.random.Generator, sample_count: int, feature_count: int) -> np.ndarray:
    """Return uniform samples, shape `(sample_count, feature_count)`. The dtype is randomly int8 or uint8."""
    samples = rng.integers(0, 256, (sample_count, feature_count), np.uint8)
    return samples.view(np.int8) if rng.integers(2) else samples


def generate_random_job(rng: np.random.Generator, config: Config) -> tuple[IntegerModel, np.ndarray]:
    """Return a model and samples with log-uniform sizes: up to 3 chunks, 3 slices, 64 classes, 4 batches."""
    limits = (3 * config.chunk_features, 3 * config.slice_dims, 64, 4 * config.lanes)
    feature_count, dim, class_count, sample_count = (round(limit ** rng.random()) for limit in limits)
    model = generate_random_model(rng, feature_count, dim, class_count, int(rng.choice(WEIGHT_BITS)))
    return model, generate_random_samples(rng, sample_count, feature_count)
