"""Update a model's class weights from new labelled samples, using only NumPy. The encoder is frozen.

Training on the new samples alone causes catastrophic forgetting: a new class would be predicted for every
row. The update therefore replays synthetic hypervectors, drawn around each existing class's prototype,
with the original model's probabilities as targets.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from hdloom.core.integer_model import IntegerModel
from hdloom.core.limits import check_shape
from hdloom.core.quantisation import quantise_class_weights
from hdloom.models.prototypes import compute_prototypes, estimate_prototypes
from hdloom.models.softmax import compute_softmax
from hdloom.support.chunking import iterate_chunks
from hdloom.support.progress import create_progress_bar

_STEP_COUNT = 150
# Coefficient of the L2 penalty on the distance from the initial weights.
_L2_COEFFICIENT = 0.01
# An existing class's prototype has the weight of this many new samples.
_PRIOR_SAMPLE_COUNT = 20
_MAX_BATCH_SIZE = 8192
_CURVATURE_SAMPLE_COUNT = 256
_CHUNK_ELEMENT_COUNT = 1 << 21


@dataclass(frozen=True, eq=False)
class UpdateResult:
    """The parts of a model that an update replaces. `Model` documents the attributes."""

    integer: IntegerModel
    score_scale: float
    prototypes: np.ndarray


def update_class_weights(
    integer: IntegerModel,
    score_scale: float,
    prototypes: np.ndarray | None,
    *,
    hypervectors: np.ndarray,
    class_indices: np.ndarray,
    class_count: int,
    verbose: bool = False,
) -> UpdateResult:
    """Train the class weights and bias of `integer` on new samples and replayed hypervectors.

    Args:
        integer: The model to update. It is not modified.
        score_scale: Factor from the scores of `integer` to logits.
        prototypes: int8, shape `(integer.class_count, dim)`, or None to estimate them from the weights.
        hypervectors: The new samples: int8 ±1, shape `(row_count, dim)`.
        class_indices: Shape `(row_count,)`. Indices from `integer.class_count` upwards are new classes.
        class_count: Number of classes after the update.
        verbose: Whether to show a progress bar.
    """
    check_shape(integer.feature_count, integer.dim, class_count, integer.weight_bits)
    old_class_count = integer.class_count
    new_class_count = class_count - old_class_count
    if prototypes is None:
        prototypes = estimate_prototypes(integer.class_weights)

    replay_codes = _generate_replay_codes(integer.encoder_weights, prototypes)
    old_weights = np.column_stack([integer.class_weights, integer.bias]) * score_scale
    old_weights *= _compute_logit_scale(_compute_logits(old_weights, replay_codes))
    initial_weights = np.vstack([old_weights, *[old_weights.mean(axis=0)] * new_class_count])

    one_hot_targets = np.eye(class_count, dtype=np.float32)[class_indices]
    replay_probabilities = compute_softmax(_compute_logits(old_weights, replay_codes))
    replay_targets = np.pad(replay_probabilities, ((0, 0), (0, new_class_count)))

    row_counts = np.bincount(class_indices, minlength=class_count)
    sample_weights = np.concatenate(
        [
            _compute_sample_weights(row_counts, old_class_count)[class_indices],
            np.full(len(replay_codes), old_class_count / len(replay_codes)),
        ]
    )
    weights = _minimise_cross_entropy(
        initial_weights.astype(np.float32),
        np.vstack([hypervectors, replay_codes]),
        np.vstack([one_hot_targets, replay_targets.astype(np.float32)]),
        (sample_weights / sample_weights.sum()).astype(np.float32),
        verbose,
    )

    class_weights, bias, step_size = quantise_class_weights(weights[:, :-1], weights[:, -1])
    sample_prototypes = compute_prototypes(hypervectors, class_indices, class_count)
    return UpdateResult(
        replace(integer, class_weights=class_weights, bias=bias),
        step_size,
        _merge_prototypes(prototypes, sample_prototypes, row_counts),
    )


def compute_cross_entropy_gradient(
    weights: np.ndarray, hypervectors: np.ndarray, targets: np.ndarray, sample_weights: np.ndarray
) -> np.ndarray:
    """Return the gradient of the weighted cross-entropy with respect to `weights`, `(class_count, dim + 1)`.

    The last column of `weights` is the bias. `hypervectors` has shape `(row_count, dim)`, the target
    probabilities `(row_count, class_count)`, and `sample_weights` `(row_count,)`.
    """
    gradient = np.zeros_like(weights)
    for chunk in iterate_chunks(len(hypervectors), max(64, _CHUNK_ELEMENT_COUNT // hypervectors.shape[1])):
        rows = hypervectors[chunk].astype(weights.dtype)
        probabilities = compute_softmax(_compute_logits(weights, rows))
        errors = (probabilities - targets[chunk]) * sample_weights[chunk, None]
        gradient[:, :-1] += errors.T @ rows
        gradient[:, -1] += errors.sum(axis=0)
    return gradient


def _compute_logits(weights: np.ndarray, hypervectors: np.ndarray) -> np.ndarray:
    return hypervectors @ weights[:, :-1].T + weights[:, -1]


def _generate_replay_codes(encoder_weights: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """Draw int8 ±1 hypervectors around `prototypes`, the same number for each class."""
    class_count = len(prototypes)
    class_indices = np.arange(class_count * max(16, 1024 // class_count)) % class_count
    # Projecting the noise through the encoder weights correlates the bit flips, as in real samples.
    encoder_weights = encoder_weights.astype(np.float32)
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((len(class_indices), len(encoder_weights)), np.float32) @ encoder_weights
    noise /= np.maximum(np.linalg.norm(encoder_weights, axis=0), 1)
    # Approximates the offset at which the mean of sign(offset + N(0, 1)) is prototypes / 127.
    offsets = (1.175 * np.arctanh(prototypes / 130)).astype(np.float32)
    return np.where(offsets[class_indices] + noise >= 0, np.int8(1), np.int8(-1))


def _compute_logit_scale(logits: np.ndarray) -> float:
    """Return the factor that clamps the median margin between the two largest logits to [1, 10].

    Imported weights have an arbitrary scale, and a uniform or saturated softmax prevents learning.
    """
    sorted_logits = np.sort(logits, axis=1)
    margin = float(np.median(sorted_logits[:, -1] - sorted_logits[:, -2:][:, 0]))
    return min(max(margin, 1), 10) / margin if margin else 1.0


def _compute_sample_weights(row_counts: np.ndarray, old_class_count: int) -> np.ndarray:
    """Return the weight of one new row of each class. An existing class's replay rows total 1."""
    old_row_counts, new_row_counts = row_counts[:old_class_count], row_counts[old_class_count:]
    sample_weights = np.full(len(row_counts), 1 / (_PRIOR_SAMPLE_COUNT + old_row_counts.max() / 4))
    # Regardless of its row count, a new class has about the total weight of an average existing class.
    sample_weights[old_class_count:] = (1 + sample_weights[0] * old_row_counts.mean()) / (new_row_counts + 2)
    return sample_weights


def _merge_prototypes(
    old_prototypes: np.ndarray, sample_prototypes: np.ndarray, row_counts: np.ndarray
) -> np.ndarray:
    """Average the existing and the new samples' prototypes, weighted by sample count, as int8."""
    old_class_count, class_count = len(old_prototypes), len(sample_prototypes)
    is_old_class = np.arange(class_count) < old_class_count
    old_fraction = np.where(is_old_class, _PRIOR_SAMPLE_COUNT / (_PRIOR_SAMPLE_COUNT + row_counts), 0)
    padded = np.pad(old_prototypes, ((0, class_count - old_class_count), (0, 0)))
    merged = old_fraction[:, None] * padded + (1 - old_fraction[:, None]) * sample_prototypes
    return np.rint(merged).astype(np.int8)


def _minimise_cross_entropy(
    initial_weights: np.ndarray,
    hypervectors: np.ndarray,
    targets: np.ndarray,
    sample_weights: np.ndarray,
    verbose: bool,
) -> np.ndarray:
    """Run Nesterov's accelerated gradient, at the largest learning rate that the loss's curvature allows."""
    rng = np.random.default_rng(0)
    cumulative_weights = np.cumsum(sample_weights, dtype=np.float64)

    def draw_row_indices(count: int) -> np.ndarray:
        return np.searchsorted(cumulative_weights, rng.random(count) * cumulative_weights[-1])

    curvature_rows = hypervectors[draw_row_indices(_CURVATURE_SAMPLE_COUNT)].astype(np.float32)
    curvature = float(np.linalg.norm(curvature_rows, 2)) ** 2 / _CURVATURE_SAMPLE_COUNT + 1
    learning_rate = 1 / (0.6 * curvature + _L2_COEFFICIENT)
    weights = lookahead_weights = initial_weights
    batch = hypervectors, targets, sample_weights
    with create_progress_bar("Updating", _STEP_COUNT, " steps", verbose) as progress:
        for step in range(_STEP_COUNT):
            if len(hypervectors) > _MAX_BATCH_SIZE:
                row_indices = draw_row_indices(_MAX_BATCH_SIZE)
                uniform_weights = np.full(_MAX_BATCH_SIZE, 1 / _MAX_BATCH_SIZE, np.float32)
                batch = hypervectors[row_indices], targets[row_indices], uniform_weights
            penalty_gradient = _L2_COEFFICIENT * (lookahead_weights - initial_weights)
            gradient = compute_cross_entropy_gradient(lookahead_weights, *batch) + penalty_gradient
            previous_weights, weights = weights, lookahead_weights - learning_rate * gradient
            lookahead_weights = weights + step / (step + 3) * (weights - previous_weights)
            progress.update()
    return weights
