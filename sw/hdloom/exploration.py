"""Design space exploration: measure accuracy and throughput over a grid of dimensions and weight widths."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone

from hdloom import TrainableHD
from hdloom.core.config import DEFAULT_ESTIMATE_SAMPLE_COUNT, Config
from hdloom.core.config_file import resolve_config
from hdloom.core.limits import TYPICAL_DIMS, WEIGHT_BITS, check_shape
from hdloom.datasets.splitting import split_holdout
from hdloom.models.classifier import Model
from hdloom.performance.estimate import Estimate, estimate_performance
from hdloom.support.errors import InputError
from hdloom.support.progress import create_progress_bar

# Cycle counts within this ratio are treated as equal, because the estimate cannot resolve the difference.
_CYCLE_TOLERANCE_FACTOR = 1.02


@dataclass(frozen=True)
class Candidate:
    """A trained model, with its validation accuracy and its estimated performance on the accelerator."""

    model: Model
    accuracy: float  # on the validation rows, which are excluded from training
    speed: Estimate

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object that `hdloom explore --json` prints for this candidate."""
        return {
            "dim": self.model.integer.dim,
            "weight_bits": self.model.integer.weight_bits,
            "accuracy": self.accuracy,
            "samples_per_second": self.speed.samples_per_second,
            "limited_by": self.speed.limited_by,
        }


def explore(
    estimator: TrainableHD,
    x: Any,
    y: Any,
    groups: Any = None,
    *,
    dims: Sequence[int] = TYPICAL_DIMS,
    weight_bits: Sequence[int] = WEIGHT_BITS,
    config: str | Config = "z7020",
    validation: float = 0.2,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> list[Candidate]:
    """Train a clone of `estimator` for each pair of `dims` and `weight_bits`, and return them fastest first.

    `x` has shape `(sample_count, feature_count)`; `y` and `groups` have shape `(sample_count,)`.
    `validation` is the fraction of each class, or of the `groups`, that is held out to measure accuracy,
    and `seed` seeds that split. Throughput is estimated for the hardware configuration `config`.
    joblib's active back end trains `n_jobs` models in parallel. `progress` shows a progress bar.
    """
    hardware_config = resolve_config(config)
    grid = sorted({(dim, bits) for bits in weight_bits for dim in dims}, reverse=True)
    for dim, bits in grid:
        check_shape(1, dim, 1, bits)
    y, groups = np.asarray(y), None if groups is None else np.asarray(groups)
    _, validation_indices = split_holdout(np.unique(y, return_inverse=True)[1], groups, validation, seed)
    if not len(validation_indices):
        raise InputError(
            "no row or group can be held out for validation without removing a class from training"
        )
    train_indices = np.setdiff1d(np.arange(len(y)), validation_indices)
    rows = x.iloc if hasattr(x, "iloc") else np.asarray(x)
    training_data = (rows[train_indices], y[train_indices], None if groups is None else groups[train_indices])
    validation_data = (rows[validation_indices], y[validation_indices])

    with create_progress_bar("Training", len(grid), "model", progress) as bar:

        def generate_tasks() -> Iterable[Any]:
            for dim, bits in grid:
                candidate_estimator = clone(estimator).set_params(dim=dim, weight_bits=bits)
                yield delayed(_train_candidate)(
                    candidate_estimator, training_data, validation_data, hardware_config
                )
                bar.update()

        candidates = Parallel(n_jobs, pre_dispatch="n_jobs")(generate_tasks())
    return sorted(candidates, key=lambda candidate: (candidate.speed.cycle_count, -candidate.accuracy))


def fastest_reaching(candidates: Sequence[Candidate], accuracy: float) -> Candidate | None:
    """Return the fastest of `candidates` whose accuracy is at least `accuracy`, or None if there is none.

    Among those within 2% of the lowest cycle count, return the most accurate.
    """
    eligible_candidates = [candidate for candidate in candidates if candidate.accuracy >= accuracy]
    min_cycle_count = min((candidate.speed.cycle_count for candidate in eligible_candidates), default=0)
    max_cycle_count = min_cycle_count * _CYCLE_TOLERANCE_FACTOR
    tied_candidates = [
        candidate for candidate in eligible_candidates if candidate.speed.cycle_count <= max_cycle_count
    ]
    return max(tied_candidates, key=lambda candidate: candidate.accuracy, default=None)


def _train_candidate(
    estimator: TrainableHD, training_data: tuple[Any, ...], validation_data: tuple[Any, ...], config: Config
) -> Candidate:
    model = estimator.fit(*training_data).model_
    accuracy = float(estimator.score(*validation_data))
    return Candidate(
        model, accuracy, estimate_performance(model.integer, config, DEFAULT_ESTIMATE_SAMPLE_COUNT)
    )
