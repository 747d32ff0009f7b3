"""Fit λ and the field weights to tastings, by coordinate search with leave-one-out validation.

Each rated record is held out in turn and ranked among a sample of unrated records, using the remaining
tastings. The objective increases when likes rank high and dislikes rank low. A quadratic regulariser,
divided by the number of rated records, keeps the result for a short history near the schema's settings.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from hdloom.support.errors import InputError
from hdloom.taste.catalogue.schema import Schema
from hdloom.taste.history.tasting import DISLIKED, LIKED
from hdloom.taste.ranking.profile import Profile

MIN_RATED_COUNT = 4
MAX_RATED_COUNT = 150  # per profile; the most recent records are used
MAX_PROFILE_COUNT = 100
_NEGATIVE_SAMPLE_COUNT = 200
_PENALTY_GRID = (0, 0.1, 0.25, 0.5, 0.75, 1)
_LOG2_WEIGHT_GRID = (-3, -2, -1, 0, 1, 2, 3)
_SWEEP_COUNT = 3
# With n rated records, doubling a weight or changing λ by `_PENALTY_STEP` must improve the ranking accuracy
# by `_REGULARISATION / n`.
_REGULARISATION = 0.1
_PENALTY_STEP = 0.25


@dataclass(frozen=True)
class TuningResult:
    """The tuned schema, and the ranking accuracy before and after tuning.

    Ranking accuracy is the fraction of unrated records that score below a held-out like, or above a
    held-out dislike.
    """

    schema: Schema
    rated_count: int  # liked and disliked records used for tuning
    initial_accuracy: float
    tuned_accuracy: float


def tune_schema(profiles: Iterable[Profile]) -> TuningResult:
    """Fit one penalty and one set of field weights to `profiles`, which must share a catalogue.

    The search maximises the leave-one-out ranking accuracy of the baseline rule, without decay or multiple
    prototypes. It uses the first 100 profiles that have at least 4 liked or disliked records and one unrated
    record, and the 150 most recently rated records of each.

    The result has `schema`, `rated_count`, `initial_accuracy` and `tuned_accuracy`.
    """
    evaluators = list(
        islice(filter(None, map(_LeaveOneOutEvaluator.from_profile, profiles)), MAX_PROFILE_COUNT)
    )
    if not evaluators:
        raise InputError(
            f"tuning requires a profile with at least {MIN_RATED_COUNT} liked or disliked records, "
            "and at least one unrated record"
        )
    schema, rule = evaluators[0].profile.catalogue.schema, evaluators[0].profile.rule
    initial_weights = np.array([field.weight for field in schema.fields], np.float64)
    rated_count = sum(len(evaluator.like_weights) for evaluator in evaluators)
    accuracies: dict[tuple[float, ...], float] = {}

    def compute_objective(parameters: tuple[float, ...]) -> float:
        """Return the regularised accuracy. `parameters` is λ, then the log2 multiplier of each weight."""
        penalty, log2_multipliers = parameters[0], parameters[1:]
        if parameters not in accuracies:
            weights = initial_weights * np.exp2(log2_multipliers)
            weighted_accuracy = sum(
                evaluator.compute_accuracy(weights, penalty) * len(evaluator.like_weights)
                for evaluator in evaluators
            )
            accuracies[parameters] = weighted_accuracy / rated_count
        squared_distance = ((penalty - rule.penalty) / _PENALTY_STEP) ** 2
        squared_distance += sum(exponent * exponent for exponent in log2_multipliers)
        return accuracies[parameters] - _REGULARISATION * squared_distance / rated_count

    initial_parameters = best_parameters = (rule.penalty, *[0] * len(initial_weights))
    for _ in range(_SWEEP_COUNT):
        for index, grid in enumerate([_PENALTY_GRID, *[_LOG2_WEIGHT_GRID] * len(initial_weights)]):
            candidates = [(*best_parameters[:index], value, *best_parameters[index + 1 :]) for value in grid]
            best_parameters = max([best_parameters, *candidates], key=compute_objective)
    weights = initial_weights * np.exp2(best_parameters[1:])
    weights *= initial_weights.sum() / weights.sum()
    reweighted_schema = schema.replace_weights(
        {field.name: float(f"{weight:.4g}") for field, weight in zip(schema.fields, weights, strict=True)}
    )
    return TuningResult(
        replace(reweighted_schema, rule=replace(rule, penalty=best_parameters[0])),
        rated_count,
        accuracies[initial_parameters],
        accuracies[best_parameters],
    )


@dataclass(frozen=True, eq=False)
class _LeaveOneOutEvaluator:
    """Per-field similarities of one profile's rated records, followed by its negative samples.

    Vectors of different fields are nearly orthogonal, and are treated as exactly orthogonal.
    """

    profile: Profile
    like_weights: np.ndarray  # (rated_count,): total strength of each rated record's likes
    dislike_weights: np.ndarray  # (rated_count,)
    confidences: np.ndarray  # (field_count, record_count)
    similarities: np.ndarray  # (field_count, record_count, rated_count): cosine times both confidences

    @classmethod
    def from_profile(cls, profile: Profile) -> _LeaveOneOutEvaluator | None:
        """Return the profile's evaluator, or None if it has too few rated records or no unrated ones."""
        catalogue = profile.catalogue
        strengths: dict[int, dict[str, float]] = {}
        for row_index, tasting in zip(reversed(profile.row_indices), reversed(profile.tastings), strict=True):
            if tasting.verdict in (LIKED, DISLIKED) and tasting.strength and catalogue.norms[row_index]:
                strengths.setdefault(row_index, {LIKED: 0, DISLIKED: 0})[tasting.verdict] += tasting.strength
        rated_indices = [*strengths][:MAX_RATED_COUNT]
        unrated_indices = np.setdiff1d(np.flatnonzero(catalogue.norms), profile.row_indices)
        if len(rated_indices) < MIN_RATED_COUNT or not len(unrated_indices):
            return None
        random_bytes = catalogue.generator.generate_bytes(4 * len(unrated_indices), "rivals", *rated_indices)
        permutation = np.argsort(random_bytes.view("<u4"), kind="stable")
        row_indices = [*rated_indices, *unrated_indices[permutation[:_NEGATIVE_SAMPLE_COUNT]]]
        confidences = np.array(
            [vectors.confidences[row_indices] for vectors in catalogue.field_vectors], np.float32
        )
        packed_by_field = catalogue.get_packed_vectors(row_indices).swapaxes(0, 1)
        similarities = []
        for packed, field_confidences in zip(packed_by_field, confidences, strict=True):
            scaled_signs = catalogue.generator.unpack_signs(packed) * field_confidences[:, None]
            similarities.append(scaled_signs @ scaled_signs[: len(rated_indices)].T / catalogue.schema.dim)
        like_weights, dislike_weights = (
            np.array([strengths[row_index][verdict] for row_index in rated_indices], np.float64)
            for verdict in (LIKED, DISLIKED)
        )
        return cls(profile, like_weights, dislike_weights, confidences, np.stack(similarities))

    def compute_accuracy(self, field_weights: np.ndarray, penalty: float) -> float:
        """Return the leave-one-out ranking accuracy, from 0 to 1, weighted by tasting strength."""
        rated_count, squared_weights = len(self.like_weights), (field_weights**2).astype(np.float32)
        norms = np.sqrt(squared_weights @ self.confidences**2).astype(np.float64)
        cosines = np.tensordot(squared_weights, self.similarities, 1) / np.outer(norms, norms[:rated_count])
        like_cosines = _compute_leave_one_out_cosines(cosines, self.like_weights)
        dislike_cosines = _compute_leave_one_out_cosines(cosines, self.dislike_weights)
        scores = like_cosines - penalty * dislike_cosines
        # Fraction of the negative samples that score below each held-out record. A tie counts as 0.5.
        quantiles = (1 + np.sign(np.diagonal(scores) - scores[rated_count:]).mean(axis=0)) / 2
        correct_weight = float(self.like_weights @ quantiles + self.dislike_weights @ (1 - quantiles))
        return correct_weight / (self.like_weights + self.dislike_weights).sum()


def _compute_leave_one_out_cosines(cosines: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return `(record_count, rated_count)` cosines. Column t uses the prototype without rated record t."""
    dot_products = cosines @ weights
    rated_products = dot_products[: len(weights)]
    squared_norms = (
        weights @ rated_products - 2 * weights * rated_products + weights**2 * np.diagonal(cosines)
    )
    remaining_counts = np.count_nonzero(weights) - (weights > 0)
    inverse_norms = np.where(remaining_counts, 1 / np.sqrt(np.maximum(squared_norms, 1e-30)), 0)
    return (dot_products[:, None] - cosines * weights) * inverse_norms
