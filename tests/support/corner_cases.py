"""Seeded models and samples at the boundary values of a hardware configuration."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np

from hdloom.core.config import BEAT_BYTES, BLOCK_LANES, BURST_BYTES, DIM_GROUP, TABLE_FEATURES, Config
from hdloom.core.integer_model import IntegerModel
from hdloom.core.limits import MAX_BIAS, MAX_CLASSES, WEIGHT_BITS
from hdloom.core.output_layout import WORD_BYTES
from hdloom.verification.random_jobs import generate_random_model, generate_random_samples

type ModelAndSamples = tuple[IntegerModel, np.ndarray]

_BURST_WORDS = BURST_BYTES // WORD_BYTES
_PAGE_BYTES = 4096
_INT32_LIMITS = np.iinfo(np.int32)


def make_seeded_job(
    feature_count: int = 7, dim: int = 8, class_count: int = 3, weight_bits: int = 8, sample_count: int = 2
) -> ModelAndSamples:
    """Return a random model and samples of shape `(sample_count, feature_count)`, seeded by the arguments."""
    rng = np.random.default_rng([feature_count, dim, class_count, weight_bits, sample_count])
    model = generate_random_model(rng, feature_count, dim, class_count, weight_bits)
    return model, generate_random_samples(rng, sample_count, feature_count)


def generate_feature_boundary_jobs(config: Config) -> Iterator[ModelAndSamples]:
    """Yield jobs with feature counts around the table, beat, tile, chunk and burst sizes."""
    tile_size, chunk_size = config.tile_features, config.chunk_features
    boundaries = (
        1,
        TABLE_FEATURES,
        BEAT_BYTES,
        tile_size - TABLE_FEATURES,
        tile_size,
        2 * tile_size,
        chunk_size,
        2 * chunk_size,
        BURST_BYTES,
    )
    # With an odd row length, 9 rows cover every byte offset within a beat.
    for feature_count, weight_bits in _expand_boundaries(*boundaries):
        yield make_seeded_job(feature_count=feature_count, weight_bits=weight_bits, sample_count=9)


def generate_dimension_boundary_jobs(config: Config) -> Iterator[ModelAndSamples]:
    """Yield jobs with `dim` around the group size, the scorer's width and the slice size."""
    boundaries = (1, DIM_GROUP, config.score_dims, config.slice_dims, 2 * config.slice_dims)
    for dim, weight_bits in _expand_boundaries(*boundaries):
        yield make_seeded_job(dim=dim, weight_bits=weight_bits)


def generate_sample_boundary_jobs(config: Config) -> Iterator[ModelAndSamples]:
    """Yield jobs with sample counts around the block, batch and burst sizes."""
    boundaries = (1, BLOCK_LANES, config.lanes, _BURST_WORDS, 3 * config.lanes)
    for sample_count, weight_bits in _expand_boundaries(*boundaries):
        yield make_seeded_job(sample_count=sample_count, weight_bits=weight_bits)


def generate_class_boundary_jobs(config: Config) -> Iterator[ModelAndSamples]:
    """Yield jobs with class counts around the minimum, the burst size and the maximum."""
    # A row of scores has class_count + 1 words, because it ends with the label.
    for class_count, weight_bits in _expand_boundaries(2, _BURST_WORDS - 1):
        yield make_seeded_job(class_count=class_count, weight_bits=weight_bits, sample_count=1)
    # This dim fills the class memory, so one more dimension needs a second slice.
    max_slice_dim = config.class_words // MAX_CLASSES * config.score_dims
    yield make_seeded_job(dim=max_slice_dim, class_count=MAX_CLASSES - 1, weight_bits=1, sample_count=1)
    yield make_seeded_job(dim=max_slice_dim + 1, class_count=MAX_CLASSES, weight_bits=1)


def generate_page_boundary_jobs(config: Config) -> Iterator[ModelAndSamples]:
    """Yield a job whose samples cross a 4 KiB boundary, then one whose model does."""
    yield make_seeded_job(
        feature_count=config.chunk_features - 1,
        weight_bits=1,
        sample_count=_PAGE_BYTES // config.chunk_features + 5,
    )
    yield make_seeded_job(dim=_PAGE_BYTES // (8 * BEAT_BYTES), sample_count=1)


def generate_tie_jobs(config: Config) -> Iterator[ModelAndSamples]:
    """Yield jobs in which each sum equals its threshold or is 1 below it, and classes 1 to 3 tie."""
    for weight_bits in WEIGHT_BITS:
        model, samples = make_seeded_job(config.tile_features + 3, 16, 4, weight_bits, sample_count=1)
        thresholds = model.compute_sums(samples)[0] + np.arange(16, dtype=np.int32) % 2
        bias = np.array([0, 5, 5, 5], np.int32)
        yield (
            replace(model, thresholds=thresholds, class_weights=model.class_weights[[0] * 4], bias=bias),
            samples,
        )


def generate_extreme_value_jobs(config: Config) -> Iterator[ModelAndSamples]:
    """Yield jobs that maximise the magnitude of the sums, at each weight width, and of the scores."""
    for weight_bits in WEIGHT_BITS:
        yield make_max_sum_job(2 * config.tile_features, weight_bits)
    yield make_max_score_job(config.slice_dims)


def make_max_sum_job(
    feature_count: int, weight_bits: int, dim: int = 8, class_count: int = 2
) -> ModelAndSamples:
    """Return a job whose values are all at the limits of their ranges, or thresholds at the maximum sum."""
    min_weight, max_weight = (
        (-128, 127) if weight_bits == 8 else (1 - (1 << weight_bits), (1 << weight_bits) - 1)
    )
    max_sum = feature_count * 128 * -min_weight
    weight_row = np.resize(np.repeat(np.array([min_weight, max_weight], np.int8), 4), dim)
    threshold_pattern = np.array([max_sum, max_sum + 1, _INT32_LIMITS.min, _INT32_LIMITS.max], np.int32)
    model = IntegerModel(
        encoder_weights=np.tile(weight_row, (feature_count, 1)),
        thresholds=np.resize(threshold_pattern, dim),
        class_weights=np.resize(np.array([-128, 127], np.int8), (class_count, 1)).repeat(dim, axis=1),
        bias=np.resize(np.array([-MAX_BIAS, MAX_BIAS], np.int32), class_count),
        weight_bits=weight_bits,
    )
    return model, np.array([[-128], [127]], np.int8).repeat(feature_count, axis=1)


def make_max_score_job(dim: int, class_count: int = 2) -> ModelAndSamples:
    """Return a job whose two hypervectors are all -1 and all +1. Each class's weights have one sign."""
    model, samples = make_max_sum_job(1, 1, dim, class_count)
    return replace(
        model, encoder_weights=np.ones((1, dim), np.int8), thresholds=np.zeros(dim, np.int32)
    ), samples


def _expand_boundaries(*boundaries: int) -> Iterator[tuple[int, int]]:
    """Yield `(size, weight_bits)` for each boundary and its two neighbours, cycling through WEIGHT_BITS."""
    sizes = sorted({max(boundary + offset, 1) for boundary in boundaries for offset in (-1, 0, 1)})
    return zip(sizes, cycle(WEIGHT_BITS))


CORNER_CASES: dict[str, Callable[[Config], Iterator[ModelAndSamples]]] = {
    "feature_boundaries": generate_feature_boundary_jobs,
    "dimension_boundaries": generate_dimension_boundary_jobs,
    "sample_boundaries": generate_sample_boundary_jobs,
    "class_boundaries": generate_class_boundary_jobs,
    "page_boundaries": generate_page_boundary_jobs,
    "ties": generate_tie_jobs,
    "extreme_values": generate_extreme_value_jobs,
}
